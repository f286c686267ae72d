"""Rays against spheres: a call that is not inlined, in blocks of 8 x 8."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "raycast"
SPHERES = 24


def make(scale: Scale) -> Launch:
    width, height = {"small": (50, 36), "large": (1000, 700)}[scale]
    rng = np.random.default_rng(32)
    spheres = rng.uniform((-4, -3, 6, 0.3), (4, 3, 12, 1), (SPHERES, 4)).astype(np.float32)
    y, x = np.indices((height, width)).reshape(2, -1)
    rays = np.stack([(x - width / 2) / height, (y - height / 2) / height, np.ones(x.size)])
    rays /= np.linalg.norm(rays, axis=0)
    depths = np.full(x.size, 100.0)
    for sphere in spheres.astype(np.float64):
        centre, radius = sphere[:3], sphere[3]
        along = centre @ rays
        inside = along**2 - centre @ centre + radius**2
        hit = inside >= 0
        depths[hit] = np.minimum(depths[hit], along[hit] - np.sqrt(inside[hit]))
    return Launch(
        grid=(blocks(width, 8), blocks(height, 8), 1),
        block=(8, 8, 1),
        args=[
            spheres,
            np.int32(SPHERES),
            np.zeros(x.size, np.float32),
            np.int32(width),
            np.int32(height),
        ],
        expected={2: depths},
        atol=1e-3,
        outliers=0.001,  # Rays that graze a sphere.
    )
