"""Edge filter: neighbouring bytes, widened and saturated."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "sobel"


def make(scale: Scale) -> Launch:
    width, height = {"small": (250, 150), "large": (5000, 3000)}[scale]
    image = np.random.default_rng(21).integers(64, 160, (height, width), dtype=np.uint8)
    wide = image.astype(np.int16)
    across, down = wide[:, 2:] - wide[:, :-2], wide[2:] - wide[:-2]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return Launch(
        grid=(blocks(width, 32), blocks(height, 8), 1),
        block=(32, 8, 1),
        args=[image, np.zeros_like(image), np.int32(width), np.int32(height)],
        expected={1: np.pad(np.minimum(abs(gx) + abs(gy), 255), 1)},
    )
