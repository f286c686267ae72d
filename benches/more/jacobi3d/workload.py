"""Six-neighbour stencil: doubles, 64-bit indices and blocks of 8 x 8 x 4."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "jacobi3d"


def make(scale: Scale) -> Launch:
    nx, ny, nz = {"small": (36, 30, 20), "large": (250, 200, 150)}[scale]
    field = np.random.default_rng(35).random((nz, ny, nx))
    around = field[1:-1, 1:-1, :-2] + field[1:-1, 1:-1, 2:]
    around += field[1:-1, :-2, 1:-1] + field[1:-1, 2:, 1:-1]
    around += field[:-2, 1:-1, 1:-1] + field[2:, 1:-1, 1:-1]
    return Launch(
        grid=(blocks(nx, 8), blocks(ny, 8), blocks(nz, 4)),
        block=(8, 8, 4),
        args=[field, np.zeros_like(field), np.int32(nx), np.int32(ny), np.int32(nz)],
        expected={1: np.pad(around / 6, 1)},
        rtol=1e-14,
    )
