"""Substring count: bytes, a loop that most threads leave at once, and a rare atomic."""

import numpy as np

from launch import Launch, Scale, blocks

KERNEL = "string_search"
PATTERN = b"thesis"


def make(scale: Scale) -> Launch:
    n = {"small": 30_000, "large": 12_000_000}[scale]
    rng = np.random.default_rng(22)
    letters = np.frombuffer(b"etaoinshrdlucmw ", np.uint8)
    pattern = np.frombuffer(PATTERN, np.uint8).copy()
    text = letters[rng.integers(0, letters.size, n, dtype=np.uint8)]
    planted = rng.integers(0, n - pattern.size, n // 1000)
    text[planted[:, None] + np.arange(pattern.size)] = pattern
    return Launch(
        grid=(blocks(n, 256), 1, 1),
        block=(256, 1, 1),
        args=[text, np.int32(n), pattern, np.int32(pattern.size), np.zeros(1, np.int32)],
        expected={4: np.array([text.tobytes().count(PATTERN)])},
    )
