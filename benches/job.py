"""A launch as files, so that each runner can read it in a process of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from launch import Array, Dim3, Launch


@dataclass(frozen=True)
class ArrayFile:
    """An array argument. If the kernel writes to it, a runner saves the first result."""

    source: Path
    dtype: np.dtype[np.generic]
    result: Path | None


@dataclass(frozen=True, kw_only=True)
class Job:
    """The kernel called `kernel` of the workload in `folder`, with its geometry and arguments."""

    folder: Path
    kernel: str
    grid: Dim3
    block: Dim3
    shared_bytes: int
    args: list[ArrayFile | np.generic]

    def take_results(self) -> dict[int, Array]:
        """Read and delete what a runner saved, so that the next cannot pass on its merit."""
        results = {}
        for index, arg in enumerate(self.args):
            if isinstance(arg, ArrayFile) and arg.result:
                results[index] = np.fromfile(arg.result, arg.dtype)
                arg.result.unlink()
        return results


@dataclass(frozen=True, kw_only=True)
class Times:
    """What a runner measured, in seconds."""

    launch: float
    """The median launch, with the data where the runner keeps it."""
    on_arrays: float | None = None
    """The median launch on Java arrays."""
    build: float | None = None
    """Source to machine code in a new process, with caches off."""


type Runner = Callable[[Job], Times]


def save(folder: Path, kernel: str, launch: Launch, scratch: Path) -> Job:
    """Write the arrays of `launch` into `scratch`."""
    args: list[ArrayFile | np.generic] = []
    for index, arg in enumerate(launch.args):
        if isinstance(arg, np.ndarray):
            source = scratch / f"{index}.in"
            arg.tofile(source)
            result = scratch / f"{index}.out" if index in launch.expected else None
            args.append(ArrayFile(source, arg.dtype, result))
        else:
            args.append(arg)
    return Job(
        folder=folder,
        kernel=kernel,
        grid=launch.grid,
        block=launch.block,
        shared_bytes=launch.shared_bytes,
        args=args,
    )
