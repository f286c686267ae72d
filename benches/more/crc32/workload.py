"""Packet checksums: each thread walks its own bytes, with a table look-up for each."""

import zlib

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "crc32"
PACKET_SIZE = 188


def make(scale: Scale) -> Launch:
    n = {"small": 380, "large": 150_000}[scale]
    packets = np.random.default_rng(34).integers(0, 256, (n, PACKET_SIZE), dtype=np.uint8)
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table[:] = (table >> 1) ^ ((table & 1) * 0xEDB88320)
    return Launch(
        grid=(blocks(n, 128), 1, 1),
        block=(128, 1, 1),
        args=[packets, np.int32(PACKET_SIZE), np.int32(n), table, np.zeros(n, np.uint32)],
        expected={4: np.array([zlib.crc32(packet.data) for packet in packets], np.uint32)},
    )
