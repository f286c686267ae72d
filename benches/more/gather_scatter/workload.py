"""Indexed copy: 64-bit indices, a gather and a scatter of doubles in a grid-stride loop."""

import numpy as np

from launch import Launch, Scale

KERNEL = "gather_scatter"
WINDOW = 4000


def make(scale: Scale) -> Launch:
    n, grid = {"small": (20_000, 16), "large": (6_000_000, 1000)}[scale]
    rng = np.random.default_rng(24)
    table = rng.random(n // 100)
    source = rng.integers(0, table.size, n)
    target = rng.permuted(np.arange(n).reshape(-1, WINDOW), axis=1).ravel()
    moved = np.empty(n)
    moved[target] = 1.5 * table[source]
    return Launch(
        grid=(grid, 1, 1),
        block=(256, 1, 1),
        args=[table, source, target, np.zeros(n), np.float64(1.5), np.int64(n)],
        expected={3: moved},
    )
