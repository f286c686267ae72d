"""Distances on the globe: the maths library's sines, cosines and arc tangents in doubles."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "haversine"


def make(scale: Scale) -> Launch:
    n = {"small": 3000, "large": 1_500_000}[scale]
    rng = np.random.default_rng(33)
    latitudes, longitudes = rng.uniform(-90, 90, n), rng.uniform(-180, 180, n)
    latitude, longitude = np.float64(-6.1), np.float64(105.4)
    north = np.sin(np.radians(latitudes - latitude) / 2)
    east = np.sin(np.radians(longitudes - longitude) / 2)
    a = north**2 + np.cos(np.radians(latitude)) * np.cos(np.radians(latitudes)) * east**2
    return Launch(
        grid=(blocks(n, 256), 1, 1),
        block=(256, 1, 1),
        args=[latitudes, longitudes, latitude, longitude, np.zeros(n), np.int32(n)],
        expected={4: 2 * 6371 * np.arcsin(np.sqrt(a))},
        rtol=1e-10,
    )
