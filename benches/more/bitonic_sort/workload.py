"""Sorting network: 46 barriers, and exchanges with a partner in shared memory."""

import numpy as np

from launch import Launch, Scale

KERNEL = "bitonic_sort"
BLOCK = 512


def make(scale: Scale) -> Launch:
    grid = {"small": 4, "large": 1200}[scale]
    keys = np.random.default_rng(30).random((grid, BLOCK), dtype=np.float32)
    return Launch(
        grid=(grid, 1, 1),
        block=(BLOCK, 1, 1),
        args=[keys, np.zeros_like(keys)],
        expected={1: np.sort(keys)},
    )
