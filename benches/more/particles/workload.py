"""Particle step: an array of 28-byte structs, read and written whole."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "particles"
DT = 0.05


def make(scale: Scale) -> Launch:
    n = {"small": 10_000, "large": 3_000_000}[scale]
    before = np.random.default_rng(25).random((n, 7), dtype=np.float32)
    before[:, 3:6] -= 0.5
    before[:, 6] += 0.5
    after = before.copy()
    after[:, 3:6] *= 1 - 0.1 * DT / after[:, 6:]
    after[:, 4] -= 9.81 * DT
    after[:, :3] += after[:, 3:6] * DT
    after[after[:, 1] < 0, 4] *= -0.8
    after[:, 1] = abs(after[:, 1])
    return Launch(
        grid=(blocks(n, 128), 1, 1),
        block=(128, 1, 1),
        args=[before, np.zeros_like(before), np.int32(n), np.float32(DT)],
        expected={1: after},
        atol=1e-6,
        outliers=1e-6,  # One rounding decides whether a particle that grazes the floor bounces.
    )
