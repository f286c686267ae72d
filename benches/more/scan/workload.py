"""Prefix sums in shared memory: 17 barriers, with a value live across every other one."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "scan"
BLOCK = 256


def make(scale: Scale) -> Launch:
    n = {"small": 10_000, "large": 5_000_000}[scale]
    values = np.random.default_rng(29).integers(0, 1000, n, dtype=np.int32)
    grid = blocks(n, BLOCK)
    sums = np.pad(values, (0, -n % BLOCK)).reshape(grid, BLOCK).cumsum(axis=1)
    return Launch(
        grid=(grid, 1, 1),
        block=(BLOCK, 1, 1),
        args=[values, np.zeros_like(values), np.zeros(grid, np.int32), np.int32(n)],
        expected={1: sums.ravel()[:n], 2: sums[:, -1]},
    )
