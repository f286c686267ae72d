"""Sunda's leads as a bar chart."""

import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from comparison import Result
from tables import LEAD, LEAD_OVER_JAVA

SERIES = (
    (LEAD, "over the faster of PoCL and Intel's OpenCL", "#1f6fb2"),
    (LEAD_OVER_JAVA, "over a Java parallel stream", "#e8a33d"),
)
BAR = 0.4


def draw(results: Sequence[Result], title: str, file: Path) -> None:
    """Write an SVG with a pair of bars for each workload, from 1x on a logarithmic axis."""
    ranked = sorted(results, key=lambda result: LEAD.figure(result) or 0, reverse=True)
    figure = Figure(figsize=(8, 1.5 + 0.3 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    for index, (column, label, colour) in enumerate(SERIES):
        leads = [column.figure(result) or math.nan for result in ranked]
        places = [row + (index - 0.5) * BAR for row in range(len(ranked))]
        bars = axes.barh(places, [lead - 1 for lead in leads], BAR, 1, color=colour, label=label)
        axes.bar_label(bars, [f"{lead:.1f}" for lead in leads], padding=2, fontsize=7)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.use_sticky_edges = False
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(ranked)), [result.folder.name for result in ranked])
    axes.set_ylim(len(ranked) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title)
    figure.legend(loc="outside lower center", ncols=len(SERIES), frameon=False)
    # Text stays text, and the same figures give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sunda"}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})
