"""The laws of fields on independent uniform patterns. Every field is a sum of terms of +1, -1 or 0."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.theory.design import Design

Floats = NDArray[np.float64]


class Terms(NamedTuple):
    """`count` independent terms, each +1 with probability `up`, -1 with probability `down`, and otherwise 0."""

    count_: Any
    up: Any
    down: Any = 0.0


class Law(NamedTuple):
    values: NDArray[np.int64]
    probabilities: Floats


def sum_law(groups: list[Terms], most_points: int | None = None) -> Law:
    """The law of the sum of the groups, one row for each entry of their counts, to about 1e-15.

    A law wider than `most_points` is smooth, and is sampled at a stride.
    """
    groups = [Terms(np.reshape(count, (-1, 1)), up, down) for count, up, down in groups]
    mean = sum(count * (up - down) for count, up, down in groups)
    variance = sum(count * (up + down - (up - down) ** 2) for count, up, down in groups)
    period = 1 << int(18 * math.sqrt(max(np.max(variance), 0)) + 31).bit_length()
    points = min(period, most_points or period)
    # High frequencies vanish in a wide law, unless terms are so seldom 0 that the sum favours one parity.
    favours_parity = any(up and down and up + down > 0.5 for _, up, down in groups)
    angles = -2j * np.pi / period * np.arange((points if favours_parity else min(points, 256)) // 2 + 1)
    lowest = np.rint(mean).astype(np.int64) - period // 2
    exponent = -lowest * angles
    for count, up, down in groups:
        exponent = exponent + count * _log1p(up * np.expm1(angles) + down * np.expm1(-angles))
    probabilities = np.fft.irfft(np.exp(exponent), points)
    # What is left of rounding would otherwise add up to a false tail. It grows with the mean.
    rounding = 1e-14 * max(1, np.abs(lowest).max() / period)
    probabilities[probabilities < rounding * probabilities.max()] = 0
    return Law(lowest + np.arange(0, period, period // points), probabilities)


def _log1p(z: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """NumPy's own loses the real part of a small complex number, which a count of billions then magnifies."""
    squared = np.maximum(2 * z.real + z.real**2 + z.imag**2, 1e-16 - 1)
    size = np.where(squared > -0.5, np.log1p(squared) / 2, np.log(np.maximum(np.abs(1 + z), 1e-300)))
    return size + 1j * np.arctan2(z.imag, 1 + z.real)


def binomial_law(count: int, probability: float, most_points: int | None = None) -> Law:
    """The values of a binomial variable that matter, thinned to about `most_points`."""
    values, probabilities = (row[0] for row in sum_law([Terms(count, probability)]))
    kept = np.flatnonzero((probabilities > 1e-14) & (values >= 0) & (values <= count))
    kept = kept[:: max(1, len(kept) // (most_points or len(kept)))]
    return Law(values[kept], probabilities[kept] / probabilities[kept].sum())


def zero_and_one(count: int, each_sign: float) -> tuple[float, float]:
    """The chances that `count` terms, each +1 or -1 with probability `each_sign`, sum to 0 and to +1."""
    values, probabilities = sum_law([Terms(count, each_sign, each_sign)])
    return float(probabilities[values == 0][0]), float(probabilities[values == 1][0])


def noise_terms(design: Design, load: int, n_inputs: Any) -> Terms:
    """What `load` unrelated patterns add to a field through `n_inputs` inputs."""
    chance = 1 / design.n_states
    if not design.binarized:
        return Terms(load * n_inputs, chance, chance * design.phase)
    if not design.phase:
        return Terms(n_inputs, -math.expm1(load * math.log1p(-chance)))
    signed = max(0.0, 1 - zero_and_one(load, chance)[0]) / 2
    return Terms(n_inputs, signed, signed)


def true_field_terms(design: Design, others: int, moved: Any, flipped: Any, flip_chance: float) -> list[Terms]:
    """The field of the channel that holds the queried pattern and `others` more.

    `moved` inputs left their axis and `flipped` ones changed sign. Each of the rest did with `flip_chance`.
    """
    up, down = 1.0, 0.0
    if design.phase and design.binarized:
        zero, one = zero_and_one(others, 1 / design.n_states)
        up, down = (1 + zero) / 2, max(0.0, (1 - zero) / 2 - one)
    swapped = flip_chance * (up - down)
    return [
        Terms(design.n_inputs - moved - flipped, up - swapped, down + swapped),
        Terms(flipped, down, up),
        noise_terms(design, others, moved if design.binarized else design.n_inputs),
    ]
