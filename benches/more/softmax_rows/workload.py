"""Softmax: three serial loops, in blocks of one thread."""

import numpy as np

from launch import Launch, Scale

KERNEL = "softmax_rows"
COLUMNS = 100


def make(scale: Scale) -> Launch:
    rows = {"small": 100, "large": 50_000}[scale]
    scores = np.random.default_rng(36).standard_normal((rows, COLUMNS), dtype=np.float32)
    powers = np.exp(scores.astype(np.float64))
    return Launch(
        grid=(rows, 1, 1),
        block=(1, 1, 1),
        args=[scores, np.zeros_like(scores), np.int32(COLUMNS)],
        expected={1: powers / powers.sum(axis=1, keepdims=True)},
        rtol=1e-5,
    )
