"""Collatz sequences: 64-bit integers in a loop whose length varies wildly."""

import numpy as np

from launch import Array, Launch, Scale, blocks

KERNEL = "collatz"


def steps_to_one(n: int) -> Array:
    steps = np.zeros(n, np.int32)
    alive = np.arange(1, n)
    values = alive + 1
    while alive.size:
        values = np.where(values & 1, 3 * values + 1, values >> 1)
        steps[alive] += 1
        alive, values = alive[values != 1], values[values != 1]
    return steps


def make(scale: Scale) -> Launch:
    n = {"small": 1000, "large": 250_000}[scale]
    return Launch(
        grid=(blocks(n, 256), 1, 1),
        block=(256, 1, 1),
        args=[np.zeros(n, np.int32), np.int32(n)],
        expected={0: steps_to_one(n)},
    )
