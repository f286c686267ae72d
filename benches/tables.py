"""Measurements as Markdown."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from comparison import PEERS, SETS, Result

type Figure = Callable[[Result], float | None]


@dataclass(frozen=True)
class Column:
    """A time, or else a ratio of times, for each workload."""

    heading: str
    figure: Figure
    is_ratio: bool = False


def _time(heading: str, *runners: str, figure: str = "launch") -> Column:
    return Column(heading, lambda result: result.seconds(*runners, figure=figure))


def _ratio(heading: str, dividend: Column, divisor: Column) -> Column:
    def figure(result: Result) -> float | None:
        above, below = dividend.figure(result), divisor.figure(result)
        return above / below if above and below else None

    return Column(heading, figure, is_ratio=True)


_SUNDA = _time("Sunda", "sunda")
_JAVA = _time("Java", "java")
_SUNDA_BUILD = _time("Sunda", "sunda", figure="build")
LEAD = _ratio("Lead over OpenCL", _time("OpenCL", *PEERS), _SUNDA)
LEAD_OVER_JAVA = _ratio("Lead over Java", _JAVA, _SUNDA)
LAUNCH_COLUMNS = (
    _time("PoCL", "pocl"),
    _time("Intel", "intel"),
    _JAVA,
    _SUNDA,
    LEAD,
    LEAD_OVER_JAVA,
    _ratio("Time on arrays", _time("Arrays", "sunda", figure="on_arrays"), _SUNDA),
    _ratio("Time on one thread", _time("One thread", "one-thread"), _SUNDA),
)
_HSAIL = _time("HSAIL", "hsail")
HSAIL_COLUMNS = (_time("PTX", "sunda"), _HSAIL, _ratio("HSAIL over PTX", _HSAIL, _SUNDA))
BUILD_COLUMNS = (
    _time("PoCL", "pocl", figure="build"),
    _time("Intel", "intel", figure="build"),
    _SUNDA_BUILD,
    _ratio("Lead over OpenCL", _time("OpenCL", *PEERS, figure="build"), _SUNDA_BUILD),
)


def duration(seconds: float | None) -> str:
    """A time to three digits, in the unit that suits it."""
    if seconds is None:
        return ""
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
    rounded = float(f"{seconds:.3g}")
    unit, size = next(((unit, size) for unit, size in units if rounded >= size), ("ns", 1e-9))
    return f"{rounded / size:.3g} {unit}"


def factor(ratio: float | None) -> str:
    """A ratio of times."""
    return "" if ratio is None else f"{ratio:.2f}x"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with names in its first column and figures in the rest."""
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def comparison_table(results: Sequence[Result], columns: Sequence[Column]) -> str:
    """A row for each workload and the means of each set, in the columns that were measured."""
    columns = [column for column in columns if any(map(column.figure, results))]
    rows = []
    for name in SETS:
        if members := [result for result in results if result.folder.parent.name == name]:
            rows += [[m.folder.name, *(_cell(c, [m]) for c in columns)] for m in members]
            rows.append([f"**Mean of `{name}`**", *(f"**{_cell(c, members)}**" for c in columns)])
    return table(["Workload", *(column.heading for column in columns)], rows)


def _cell(column: Column, results: Sequence[Result]) -> str:
    figures = [figure for figure in map(column.figure, results) if figure]
    if len(figures) < len(results):
        return "failed"
    mean = statistics.geometric_mean(figures)
    return factor(mean) if column.is_ratio else duration(mean)
