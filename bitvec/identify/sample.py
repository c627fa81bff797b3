"""What the planner knows of a segment: some of its patterns, and the distances that queries may have."""

from dataclasses import dataclass

import numpy as np

from bitvec.identify.cells import Array
from bitvec.identify.patterns import Encoded

DAMAGES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
SAMPLE_PATTERNS, SAMPLE_WORDS, SAMPLE_QUERIES = 2048, 6, 32


@dataclass
class Sample:
    count: int
    n_positions: int
    n_planes: int
    pattern_lines: float
    most_missing: int
    codes: Array
    """[pattern, position]: the low byte of the codes in some words of some patterns."""
    known: Array
    queries: slice
    """The sampled patterns that stand in for queries."""
    copies: float
    """How many patterns are near copies of a typical one, itself included."""
    distances: Array
    noise: Array
    """For each distance, the share of random symbols. Other damage draws symbols as the data does."""


def unpacked(words: Array, width: int) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, count=width, bitorder="little")


def take_sample(encoded: Encoded, expected_distance: int | None) -> Sample:
    (count, n_words, n_planes), n_positions = encoded.planes.shape, encoded.alphabet.n_positions
    chosen = np.random.default_rng(0).choice(count, min(count // 4 + 1, SAMPLE_PATTERNS), replace=False)
    words = np.unique((np.arange(SAMPLE_WORDS) * 2 + 1) * n_words // (2 * SAMPLE_WORDS))
    width = 64 * len(words) - max(0, 64 * (words[-1] + 1) - n_positions)
    planes = encoded.planes[chosen[:, None], words, :8]
    codes = np.zeros((len(chosen), width), np.uint8)
    for p in range(planes.shape[2]):
        codes |= unpacked(planes[:, :, p], width) << p
    queries = slice(SAMPLE_QUERIES)
    differing = np.zeros((len(planes[queries]), *planes.shape[:2]), np.uint64)
    for plane in np.moveaxis(planes, 2, 0).copy():
        differing |= plane[queries, None] ^ plane
    known, most_missing = np.ones(codes.shape, bool), 0
    if encoded.known is not None:
        known_words = encoded.known[chosen[:, None], words]
        differing &= known_words[queries, None] & known_words
        known, most_missing = unpacked(known_words, width).view(bool), encoded.strays()[1]
    apart = np.bitwise_count(differing).sum(axis=2) * (n_positions / width)
    copies = 1 + np.median((apart <= apart.mean() / 4).sum(axis=1) - 1) * count / len(chosen)

    noisy = DAMAGES * n_positions * (1 - 0.5**n_planes) * known.mean()
    distances = np.concatenate([noisy, DAMAGES * apart.mean()])
    if expected_distance is not None:
        distances = np.tile(np.array([0.5, 1, 1, 1.1]) * expected_distance, 2)
    noise = np.minimum(1, distances / n_positions) * np.repeat([1, 0], len(distances) // 2)
    lines = encoded.stored_bytes / count / 64
    return Sample(count, n_positions, n_planes, lines, most_missing, codes, known, queries, copies, distances, noise)
