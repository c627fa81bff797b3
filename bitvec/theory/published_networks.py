"""Chapters 3 and 4 as published, and the Hopfield estimates. For reporting: size models with the predictor.

In the phase formulas Q counts axes, each of which has two states.
"""

import math

import numpy as np

from bitvec.theory.laws import zero_and_one


def phase_weight_chances(n_patterns: int, n_axes: int) -> tuple[float, float]:
    """w0 and w1: the chances that the other patterns add exactly 0, and exactly +1, to a weight."""
    return zero_and_one(n_patterns - 1, 1 / (2 * n_axes**2))


def phase_error(snr: float, n_neurons: int, n_axes: int) -> float:
    """(17), from the signal-to-noise ratio gamma. It ignores the noise of rival axes, and is far too low."""
    return n_neurons * n_axes * math.exp(-(snr**2) / 2) / (snr * math.sqrt(2 * math.pi))


def binarized_phase_snr(
    n_patterns: int,
    n_neurons: int,
    n_axes: int,
    *,
    distortion: float = 0.0,
    sign_flips: float = 0.0,
    with_rival: bool = False,
) -> float:
    """gamma of (18). `with_rival` adds the noise of the rival axis, which the source leaves out."""
    zero, one = phase_weight_chances(n_patterns, n_axes)
    variance = (1 - distortion) * (1 - one - (zero + one) ** 2) + (distortion + with_rival) * (1 - zero)
    signal = (1 - distortion) * abs(1 - 2 * sign_flips) * (zero + one)
    return signal * math.sqrt(n_neurons / variance) if variance > 1e-15 else math.inf


def phase_snr(
    n_patterns: int,
    n_neurons: int,
    n_axes: int,
    *,
    distortion: float = 0.0,
    sign_flips: float = 0.0,
    with_rival: bool = False,
) -> float:
    """gamma0 of (19). `with_rival` adds the noise of the rival axis, which doubles the variance."""
    signal = n_axes * (1 - distortion) * abs(1 - 2 * sign_flips)
    return signal * math.sqrt(n_neurons / (n_patterns * (1 + with_rival)))


def phase_capacity(n_neurons: int, n_axes: int, *, distortion: float = 0.0, sign_flips: float = 0.0) -> float:
    """M0 of (19). The 2 in its denominator should be 4."""
    signal = n_axes * (1 - distortion) * (1 - 2 * sign_flips)
    return n_neurons * signal**2 / (2 * math.log(n_neurons * n_axes))


def binarized_phase_capacity(n_neurons: int, n_axes: int, *, distortion: float = 0.0, sign_flips: float = 0.0) -> float:
    """Table 1: 2 M0 if M0 is below Q^2, else 2 M0 / pi. The doubling is not observed."""
    plain = phase_capacity(n_neurons, n_axes, distortion=distortion, sign_flips=sign_flips)
    return 2 * plain if plain < n_axes**2 else 2 * plain / math.pi


def phase_critical_size(n_axes: int) -> float:
    """Nc of (20), the root of N = 5 ln(NQ). Binarizing is said to help below it."""
    size = 50.0
    for _ in range(60):
        size = 5 * math.log(size * n_axes)
    return size


def binarized_phaseless_tie_chance(n_patterns: int, n_neurons: int, n_states: int) -> float:
    """P1 of (26): the chance that one wrong state of one neuron ties with the right one, on a clean input."""
    loads = np.arange(1, n_patterns)
    ways = np.cumsum(np.log((n_patterns - loads) / loads))
    miss = math.log1p(-1 / n_states)
    load_chances = ways - loads * math.log(n_states) + (n_patterns - 1 - loads) * miss
    return float(np.exp(load_chances + (n_neurons - 1) * np.log(-np.expm1(loads * miss))).sum())


def binarized_phaseless_error(n_patterns: int, n_neurons: int, n_states: int) -> float:
    """PN of (25): the chance of any tie."""
    tie = min(binarized_phaseless_tie_chance(n_patterns, n_neurons, n_states), 1 - 1e-16)
    return -math.expm1(n_neurons * (n_states - 1) * math.log1p(-tie))


def binarized_phaseless_capacity(n_neurons: int, n_states: int, error_rate: float = 0.01) -> float:
    """(27), as far as its print can be read."""
    return n_states**2 * math.log1p(n_neurons / (2 * math.log(n_neurons * n_states / error_rate)))


def phaseless_capacity(n_neurons: int, n_states: int, error_rate: float = 0.01) -> float:
    """(28). The factor 1 + N/Q comes from unequal loads."""
    logarithm = math.log(n_neurons * n_states / error_rate)
    return n_neurons * n_states**2 / (4 * (1 + n_neurons / n_states) * logarithm)


def potts_capacity(n_neurons: int, n_states: int, error_rate: float = 1.0) -> float:
    """MP of chapter 4. As printed it has no error rate, which is a rate of 1 here."""
    return n_neurons * n_states * (n_states - 1) / (4 * math.log(n_neurons * n_states / error_rate))


def hopfield_bit_error(n_patterns: int, n_neurons: int) -> float:
    """The chance that one step flips one bit of a stored pattern. This is what "0.15 n patterns" bounds."""
    return math.erfc(math.sqrt((n_neurons - 1) / (2 * (n_patterns - 1)))) / 2 if n_patterns > 1 else 0.0


def hopfield_capacity(n_neurons: int) -> float:
    """n / (2 ln n): about the most random patterns that Hebb's rule recalls exactly."""
    return n_neurons / (2 * math.log(n_neurons))
