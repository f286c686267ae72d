"""Time a job on the CPU device of an OpenCL platform."""

import multiprocessing
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyopencl as cl

from job import ArrayFile, Job, Times

WARM_UP_SECONDS = 0.1
SAMPLE_SECONDS = 0.25
SAMPLE_RUNS = 5


def measure(platform: str, job: Job) -> Times:
    """Build and time `kernel.cl` on the platform whose name contains `platform`.

    A new process makes the build cold, and keeps one runtime's spinning worker
    threads from taking cores while another is timed.
    """
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(_measure, platform, job, cache).result()


def _cpu_device(platform_name: str) -> cl.Device:
    for platform in cl.get_platforms():
        if platform_name in platform.name:
            for device in platform.get_devices():
                if device.type & cl.device_type.CPU:
                    return device
    raise LookupError(f"no OpenCL platform named {platform_name!r} has a CPU device")


def _build_options(device: cl.Device) -> list[str]:
    """Ask for IEEE division and square root, as nvcc does, where the device has the option."""
    if device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
        return ["-cl-fp32-correctly-rounded-divide-sqrt"]
    return []


def _upload(context: cl.Context, array: ArrayFile) -> cl.Buffer:
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(context, flags, hostbuf=np.memmap(array.source, mode="r"))


def _measure(platform: str, job: Job, cache: str) -> Times:
    os.environ.update(POCL_KERNEL_CACHE="0", POCL_CACHE_DIR=cache)
    warnings.simplefilter("ignore", cl.CompilerWarning)
    device = _cpu_device(platform)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    args = [_upload(context, arg) if isinstance(arg, ArrayFile) else arg for arg in job.args]
    shared = [cl.LocalMemory(job.shared_bytes)] if job.shared_bytes else []
    global_size = tuple(g * b for g, b in zip(job.grid, job.block, strict=True))

    program = cl.Program(context, (job.folder / "kernel.cl").read_text())
    build = _seconds(lambda: program.build(_build_options(device), cache_dir=False))
    kernel = cl.Kernel(program, job.kernel)
    for index, arg in enumerate(args + shared):
        kernel.set_arg(index, arg)

    def run() -> None:
        cl.enqueue_nd_range_kernel(queue, kernel, global_size, job.block)
        queue.finish()

    first = _seconds(run)
    for array, buffer in zip(job.args, args, strict=True):
        if isinstance(array, ArrayFile) and array.result:
            result = np.empty(buffer.size, np.uint8)
            cl.enqueue_copy(queue, result, buffer)
            result.tofile(array.result)

    _sample(run, 1, WARM_UP_SECONDS)
    launch = statistics.median(_sample(run, SAMPLE_RUNS, SAMPLE_SECONDS))
    # PoCL generates its machine code at the first launch, once it knows the block size.
    return Times(launch=launch, build=build + max(first - launch, 0.0))


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _sample(action: Callable[[], object], min_runs: int, min_seconds: float) -> list[float]:
    deadline = time.perf_counter() + min_seconds
    times: list[float] = []
    while len(times) < min_runs or time.perf_counter() < deadline:
        times.append(_seconds(action))
    return times
