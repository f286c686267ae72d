"""Run Sunda's benchmarks and print their tables. docs/performance.md gives the method."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import chart
import comparison
import jvm
from comparison import BENCHES, PEERS, RUNNERS
from launch import Scale
from tables import (
    BUILD_COLUMNS,
    HSAIL_COLUMNS,
    LAUNCH_COLUMNS,
    comparison_table,
    duration,
    factor,
    table,
)

PAGE = jvm.PROJECT / "docs" / "performance.md"
CHARTS = jvm.PROJECT / "build" / "bench"
SMALL_KERNELS = 5000


@dataclass(frozen=True)
class Selection:
    """The workloads to compare, and on what."""

    folders: Sequence[Path]
    runners: Sequence[str]


@dataclass(frozen=True)
class Report:
    """What one part found. `sections` holds Markdown by the name of its place on the page."""

    sections: dict[str, str]
    charts: list[Path] = field(default_factory=list)
    failed: bool = False


def compare(scale: Scale, selection: Selection) -> Report:
    """Both sets of workloads at one scale."""
    runners = [name for name in selection.runners if scale == "large" or name != "one-thread"]
    results = [comparison.measure(folder, scale, runners) for folder in selection.folders]
    sections: dict[str, str] = {scale: comparison_table(results, LAUNCH_COLUMNS)}
    if scale == "small" and runners != ["java"]:
        # A build is timed with the first launch, whose own time is least in the way here.
        sections["build"] = comparison_table(results, BUILD_COLUMNS)
    picture = CHARTS / f"performance-{scale}.svg"
    chart.draw(results, f"Sunda's lead at {scale} scale", picture)
    return Report(sections, [picture], any(result.failed for result in results))


def launch_paths(selection: Selection) -> Report:
    """An empty launch beside the peers', and each way to launch from Java."""
    runners = [name for name in selection.runners if name in (*PEERS, "sunda")]
    empty = comparison.measure(BENCHES / "latency" / "empty", "small", runners)
    beside_peers = [duration(empty.seconds(name)) for name in (*PEERS, "sunda")]
    scores = jvm.jmh("LaunchBenchmark")
    cases = {
        "None": ("Empty",),
        "Four, with arrays": ("Four", "ARRAY"),
        "Four, with direct buffers": ("Four", "DIRECT_BUFFER"),
        "Four, with `DeviceBuffer`s": ("Four", "DEVICE_BUFFER"),
    }
    rows = [
        [label, *(duration(scores[path + count, *memory]) for path in ("launch", "execute"))]
        for label, (count, *memory) in cases.items()
    ]
    tables = [
        table(["Kernel", "PoCL", "Intel", "Sunda"], [["Empty", *beside_peers]]),
        table(["Arguments", "`Kernel.launch`", "`executeKernel0`"], rows),
    ]
    return Report({"launch": "\n\n".join(tables)}, failed=empty.failed)


def many_kernels(_: Selection) -> Report:
    """Many different kernels, each launched once."""
    seconds = float(jvm.run("dev.sunda.bench.ManyKernels", [str(SMALL_KERNELS)]))
    row = [f"{SMALL_KERNELS:,}", duration(seconds), duration(seconds / SMALL_KERNELS)]
    return Report({"kernels": table(["Kernels", "In all", "Each"], [row])})


def warp_operations(_: Selection) -> Report:
    """Shuffles and `mma` beside plain Java."""
    scores = jvm.jmh("WarpBenchmark")
    rows = []
    for label, name in {"Sums by `shfl`": "shuffle", "Product by `mma`": "mma"}.items():
        java, sunda = scores[name + "Java",], scores[name + "Kernel",]
        rows.append([label, duration(java), duration(sunda), factor(java / sunda)])
    return Report({"warp": table(["Kernel", "Java", "Sunda", "Lead"], rows)})


def java_methods(_: Selection) -> Report:
    """Compiled Java methods beside their twins, and the cost of an image."""
    scores = jvm.jmh("MethodBenchmark")
    pairs = {
        ("Ten million `long`s", "Its native twin"): ("arraysMethod", "arraysNative"),
        ("The same, with one deoptimization", "With none"): ("arraysDeoptimized", "arraysMethod"),
        ("N-body over `Body[]`", "A parallel stream"): ("bodiesMethod", "bodiesJava"),
    }
    rows = []
    for (label, twin), names in pairs.items():
        own, other = (scores[name,] for name in names)
        rows.append([label, duration(own), twin, duration(other), factor(own / other)])
    images = [
        [f"{int(key[1]):,}", duration(seconds), duration(seconds / int(key[1]))]
        for key, seconds in scores.items()
        if key[0] == "image"
    ]
    tables = [
        table(["Method", "Time", "Beside", "Time", "Ratio"], rows),
        table(["Nodes in a list", "A launch", "A node"], images),
    ]
    return Report({"methods": "\n\n".join(tables)})


def hsail_beside_ptx(selection: Selection) -> Report:
    """The workloads that are written in both languages, at large scale."""
    folders = [folder for folder in selection.folders if (folder / "kernel.hsail").exists()]
    results = [comparison.measure(folder, "large", ["sunda", "hsail"]) for folder in folders]
    failed = any(result.failed for result in results)
    return Report({"hsail": comparison_table(results, HSAIL_COLUMNS)}, failed=failed)


PARTS: dict[str, Callable[[Selection], Report]] = {
    "large": partial(compare, "large"),
    "small": partial(compare, "small"),
    "launch": launch_paths,
    "kernels": many_kernels,
    "warp": warp_operations,
    "methods": java_methods,
    "hsail": hsail_beside_ptx,
}


def machine() -> str:
    """The hardware and the versions that are measured."""
    listing = subprocess.check_output(["lscpu", "--json"], env={**os.environ, "LC_ALL": "C"})
    cpu = {entry["field"]: entry["data"] for entry in json.loads(listing)["lscpu"]}
    vectors = [name for name in ("avx2", "avx512f", "asimd") if name in cpu["Flags:"].split()]
    records = sorted(Path(sys.prefix, "conda-meta").glob("*.json"))
    versions = dict(record.stem.rsplit("-", 2)[:2] for record in records)
    return (
        f"- Processor: {cpu['Model name:']} ({', '.join(vectors)}), "
        f"{os.process_cpu_count()} logical cores\n"
        f"- Java: {jvm.version()}\n"
        f"- OpenCL: PoCL {versions['pocl-cpu']} and Intel's runtime {versions['intel-opencl-rt']}"
    )


def publish(report: Report) -> None:
    """Replace what lies between each section's marks on the page, and the charts beside it."""
    page = PAGE.read_text(encoding="utf-8")
    for name, text in report.sections.items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, after = re.split(f"{start}|{end}", page)
        page = f"{before}{start}\n{text}\n{end}{after}"
    PAGE.write_text(page, encoding="utf-8")
    for picture in report.charts:
        shutil.copy(picture, PAGE.parent)


def parse_options() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = [*comparison.SETS, *(folder.name for folder in comparison.workloads())]
    parser.add_argument("parts", nargs="*", choices=PARTS, help="what to run; by default, all")
    parser.add_argument(
        "--only", nargs="+", choices=names, metavar="NAME", help="workloads or sets"
    )
    parser.add_argument("--runners", nargs="+", choices=RUNNERS, help="what to compare")
    parser.add_argument("--publish", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    if options.publish and (options.only or options.runners):
        parser.error("--publish needs whole tables, so it goes with neither --only nor --runners")
    return options


def main() -> int:
    """Return 1 if a result was wrong or missing. Such a part is not published."""
    options = parse_options()
    only = set(options.only or comparison.SETS)
    folders = [folder for folder in comparison.workloads() if only & set(folder.parts[-2:])]
    selection = Selection(folders, options.runners or list(RUNNERS))
    hardware = machine()
    print(f"{hardware}\n- Load average: {os.getloadavg()[0]:.2f}", flush=True)
    failed = False
    for part in options.parts or PARTS:
        report = PARTS[part](selection)
        for name, text in report.sections.items():
            print(f"\n## {name}\n\n{text}", flush=True)
        for picture in report.charts:
            print(f"\nChart: {picture}", flush=True)
        if options.publish and not report.failed:
            publish(report)
            publish(Report({"machine": hardware}))
        failed |= report.failed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
