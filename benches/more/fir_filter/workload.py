"""Fixed-point sound filter: shorts, constant memory and a grid-stride loop."""

import numpy as np

from launch import Launch, Scale

KERNEL = "fir_filter"
TAPS = (-120, -310, -240, 620, 2400, 4700, 6700, 7500, 6700, 4700, 2400, 620, -240, -310, -120)


def make(scale: Scale) -> Launch:
    n, grid = {"small": (16_000, 16), "large": (6_000_000, 1000)}[scale]
    sound = np.random.default_rng(23).integers(-(2**15), 2**15, n + len(TAPS) - 1, dtype=np.int16)
    sums = np.full(n, 2**14, np.int32)
    for t, tap in enumerate(TAPS):
        sums += np.int32(tap) * sound[t : t + n]
    return Launch(
        grid=(grid, 1, 1),
        block=(256, 1, 1),
        args=[sound, np.zeros(n, np.int16), np.int32(n)],
        expected={1: (sums >> 15).clip(-(2**15), 2**15 - 1)},
    )
