"""One round of k-means: float and integer atomics, all on a few cache lines."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "kmeans"
CENTRES = 16


def make(scale: Scale) -> Launch:
    n = {"small": 1000, "large": 400_000}[scale]
    rng = np.random.default_rng(31)
    # On this lattice distances are exact, so no rounding moves a point to another centre.
    points = (rng.integers(0, 1024, (n, 2)) / 1024).astype(np.float32)
    centres = points[:CENTRES].copy()
    nearest = np.argmin([(points[:, 0] - x) ** 2 + (points[:, 1] - y) ** 2 for x, y in centres], 0)
    sums = np.stack([np.bincount(nearest, axis, CENTRES) for axis in points.T], axis=1)
    return Launch(
        grid=(blocks(n, 256), 1, 1),
        block=(256, 1, 1),
        args=[
            points,
            np.int32(n),
            centres,
            np.int32(CENTRES),
            np.zeros_like(centres),
            np.zeros(CENTRES, np.int32),
        ],
        expected={4: sums, 5: np.bincount(nearest, minlength=CENTRES)},
        rtol=1e-4,
    )
