"""Binary search: a chain of dependent gathers, in blocks of 100 threads."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "binary_search"


def make(scale: Scale) -> Launch:
    size, n = {"small": (5000, 3000), "large": (100_000, 1_000_000)}[scale]
    rng = np.random.default_rng(27)
    table = np.sort(rng.integers(0, 2**30, size, dtype=np.int32))
    keys = rng.integers(0, 2**30, n, dtype=np.int32)
    return Launch(
        grid=(blocks(n, 100), 1, 1),
        block=(100, 1, 1),
        args=[table, np.int32(size), keys, np.zeros(n, np.int32), np.int32(n)],
        expected={3: np.searchsorted(table, keys)},
    )
