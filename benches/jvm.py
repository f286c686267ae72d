"""Run the Java side of the benchmarks, each measurement in a new JVM."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from job import ArrayFile, Job, Times

PROJECT = Path(__file__).resolve().parents[1]
JAVA = Path(os.environ["JAVA_HOME"], "bin", "java") if os.environ.get("JAVA_HOME") else "java"
TIMEOUT_SECONDS = 600


def run(main_class: str, args: Sequence[str], options: Sequence[str] = ()) -> str:
    """What a class on the benchmarks' class path prints. Its errors pass through."""
    command = [
        str(JAVA),
        "--enable-native-access=ALL-UNNAMED",
        "-Dsunda.device=cpu",
        *options,
        "--class-path=build/bench/lib/*",
        main_class,
        *args,
    ]
    return subprocess.check_output(command, cwd=PROJECT, text=True, timeout=TIMEOUT_SECONDS)


def version() -> str:
    """The JVM's name and version."""
    return subprocess.check_output([JAVA, "--version"], text=True).splitlines()[0]


def sunda(job: Job) -> Times:
    """Time `kernel.ptx` on every core."""
    return _time_kernel(job, "kernel.ptx", [])


def sunda_on_one_thread(job: Job) -> Times:
    """Time `kernel.ptx` on one core."""
    return _time_kernel(job, "kernel.ptx", ["-Dsunda.threads=1"])


def sunda_from_hsail(job: Job) -> Times:
    """Time `kernel.hsail` on every core."""
    return _time_kernel(job, "kernel.hsail", [])


def parallel_stream(job: Job) -> Times:
    """Time the kernel's Java twin."""
    answer = run("dev.sunda.bench.TimeTwin", [job.kernel, *map(_argument, job.args)])
    return Times(launch=float(answer))


def jmh(benchmark_class: str) -> dict[tuple[str, ...], float]:
    """Seconds a call, by the name of each benchmark method followed by its parameters."""
    with tempfile.NamedTemporaryFile("r") as report:
        effort = ["-f", "1", "-wi", "3", "-w", "400ms", "-i", "4", "-r", "400ms"]
        output = ["-bm", "avgt", "-tu", "s", "-foe", "true", "-rf", "json", "-rff", report.name]
        run("org.openjdk.jmh.Main", [benchmark_class, *effort, *output])
        scores = {}
        for entry in json.load(report):
            method = entry["benchmark"].rpartition(".")[2]
            scores[method, *entry.get("params", {}).values()] = entry["primaryMetric"]["score"]
        return scores


def _time_kernel(job: Job, source: str, options: Sequence[str]) -> Times:
    geometry = ",".join(map(str, [*job.grid, *job.block, job.shared_bytes]))
    args = [str(job.folder / source), job.kernel, geometry, *map(_argument, job.args)]
    launch, on_arrays, build = map(float, run("dev.sunda.bench.TimeKernel", args, options).split())
    return Times(launch=launch, on_arrays=on_arrays, build=build)


def _argument(arg: ArrayFile | np.generic) -> str:
    """The form that Arguments.java reads. Java has no unsigned types."""
    java_type = f"{'f' if arg.dtype.kind == 'f' else 'i'}{arg.dtype.itemsize}"
    if isinstance(arg, ArrayFile):
        return f"{java_type}[]\t{arg.source}\t{arg.result or ''}"
    return f"{java_type}\t{np.asarray(arg).view(java_type).item()!r}"
