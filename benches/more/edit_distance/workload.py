"""Fuzzy search: a local array indexed in nested loops, the outer of uneven length."""

import numpy as np

from launch import Array, Launch, Scale, blocks

KERNEL = "edit_distance"
MAX_LENGTH = 32


def distances(words: Array, lengths: Array, query: Array) -> Array:
    row = np.repeat(np.arange(query.size + 1, dtype=np.int8)[:, None], lengths.size, axis=1)
    found: Array = row[-1].copy()
    for i, letters in enumerate(words.T.copy(), start=1):
        above = row.copy()
        row[0] = i
        for j, wanted in enumerate(query):
            row[j + 1] = np.minimum(
                above[j] + (letters != wanted), np.minimum(above[j + 1], row[j]) + 1
            )
        found = np.where(lengths == i, row[-1], found)
    return found


def make(scale: Scale) -> Launch:
    n = {"small": 250, "large": 120_000}[scale]
    rng = np.random.default_rng(26)
    bases = np.frombuffer(b"ACGT", np.uint8)
    words, query = rng.choice(bases, (n, MAX_LENGTH)), rng.choice(bases, 24)
    lengths = rng.integers(12, MAX_LENGTH + 1, n, dtype=np.int32)
    return Launch(
        grid=(blocks(n, 64), 1, 1),
        block=(64, 1, 1),
        args=[words, lengths, np.int32(n), query, np.int32(query.size), np.zeros(n, np.int32)],
        expected={5: distances(words, lengths, query)},
    )
