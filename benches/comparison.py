"""Check and time workloads on Sunda, on the OpenCL runtimes and in plain Java."""

import runpy
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jvm
import opencl
from job import Runner, Times, save
from launch import Launch, Scale

BENCHES = Path(__file__).resolve().parent
SETS = ("workloads", "more")
PEERS = ("pocl", "intel")
RUNNERS: dict[str, Runner] = {
    "pocl": partial(opencl.measure, "Portable Computing Language"),
    "intel": partial(opencl.measure, "Intel(R) OpenCL"),
    "java": jvm.parallel_stream,
    "sunda": jvm.sunda,
    "one-thread": jvm.sunda_on_one_thread,
}
# Only some workloads have HSAIL, so that is no runner to choose.
_ALL_RUNNERS: dict[str, Runner] = {**RUNNERS, "hsail": jvm.sunda_from_hsail}


@dataclass(frozen=True)
class Result:
    """One workload's times by runner. A runner that failed or was wrong has none."""

    folder: Path
    times: dict[str, Times]
    failed: bool

    def seconds(self, *runners: str, figure: str = "launch") -> float | None:
        """The least time that any of `runners` took."""
        found = (getattr(self.times[name], figure) for name in runners if name in self.times)
        return min(found, default=None)


def workloads() -> list[Path]:
    """The folders of both sets."""
    return [path.parent for name in SETS for path in sorted(BENCHES.glob(f"{name}/*/workload.py"))]


def measure(folder: Path, scale: Scale, runners: Sequence[str]) -> Result:
    """Run the workload in `folder` on each runner, and report progress and failures on stderr."""
    print(f"{folder.name}, {scale}", file=sys.stderr)
    workload = runpy.run_path(str(folder / "workload.py"))
    launch: Launch = workload["make"](scale)
    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        job = save(folder, workload["KERNEL"], launch, Path(scratch))
        for name in runners:
            try:
                measured = _ALL_RUNNERS[name](job)
                problems = launch.check(job.take_results())
            except Exception as error:  # noqa: BLE001 - one failure must not end the whole run
                problems = [f"{type(error).__name__}: {error}"]
            for problem in problems:
                print(f"FAILED on {name}: {problem}", file=sys.stderr)
            if not problems:
                times[name] = measured
    return Result(folder, times, failed=len(times) < len(runners))
