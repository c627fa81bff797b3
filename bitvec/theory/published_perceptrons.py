"""Chapters 5 to 7 as published. For reporting: size models with the predictor.

The RAM and OP of Table 2, (30), (35) and (36) are exact counts, and are properties of `Design`.
"""

import math

from bitvec.theory.design import Design
from bitvec.theory.sizing import key_length


def _signal(design: Design, distortion: float) -> float:
    return design.n_members * design.n_inputs * design.n_states * design.n_output_states * (1 - distortion) ** 2


def _logarithm(design: Design, error_rate: float) -> float:
    return math.log(design.n_members * design.n_outputs * design.n_output_states / error_rate)


def committee_capacity(design: Design, error_rate: float = 0.01, *, distortion: float = 0.0) -> float:
    """(34). For one member it is M0 of (30)."""
    return _signal(design, distortion) / (4 * _logarithm(design, error_rate))


def committee_snr(design: Design, n_patterns: int, *, distortion: float = 0.0) -> float:
    """gamma of (33)."""
    return math.sqrt(_signal(design, distortion) / (2 * n_patterns))


def committee_error(design: Design, n_patterns: int, *, distortion: float = 0.0) -> float:
    """(32)."""
    snr = committee_snr(design, n_patterns, distortion=distortion)
    rivals = design.n_members * design.n_outputs * design.n_output_states
    return rivals * math.exp(-(snr**2) / 2) / (snr * math.sqrt(2 * math.pi))


def perceptron_critical_size(design: Design, error_rate: float = 0.01, *, distortion: float = 0.0) -> float:
    """Nc of (30). Binarizing is said to help below it."""
    return 10 * _logarithm(design, 2 * error_rate) / (1 - distortion) ** 2


def perceptron_capacity(design: Design, error_rate: float = 0.01, *, distortion: float = 0.0) -> float:
    """The capacity in Table 2. The phase rows are at least twice too high.

    The cell for large binarized phaseless perceptrons is lost in print, and is filled by analogy with (27).
    """
    basic = committee_capacity(design, error_rate, distortion=distortion)
    critical = perceptron_critical_size(design, error_rate, distortion=distortion)
    if design.centred:
        return basic
    if not design.binarized:
        return basic / 2 if design.phase else basic / (1 + design.n_inputs / design.n_states)
    if design.phase:
        return basic if design.n_inputs < critical else basic / math.pi
    if design.n_inputs < critical / 2:
        return 2 * basic
    pairs = design.n_members * design.n_states * design.n_output_states
    return pairs * math.log1p(2 * basic / pairs)


def mapped_design(n_bits: int, r: int, n_patterns: int, *, binarized: bool = False) -> Design:
    """(37): the perceptron behind a mapping of r bits a fragment, with N and n rounded up."""
    return Design(-(-n_bits // r), 2**r, key_length(n_patterns, 2**r), 2**r, "phaseless", binarized)


def mapped_distortion(r: int, flip_probability: float) -> float:
    """b of (37): the chance that a fragment changes."""
    return 1 - (1 - flip_probability) ** r


def mapped_capacity(n_bits: int, r: int, flip_probability: float, error_rate: float = 0.01) -> float:
    """M of (38). It grows with r for ever, but the real capacity peaks."""
    return n_bits * (2 * (1 - flip_probability)) ** (2 * r) / (4 * r * math.log(2**r / error_rate))


def mapped_operations(n_bits: int, r: int, n_patterns: int) -> float:
    """OP of (38)."""
    return (1 << r) * n_bits * math.log2(n_patterns) / r**2


def mapped_bytes(n_bits: int, r: int, n_patterns: int) -> float:
    """RAM of (38), for 4-byte weights."""
    return (1 << 2 * (r + 1)) * n_bits * math.log2(n_patterns) / r**2


def longest_fragment(n_bits: int, flip_probability: float) -> float:
    """The bound on r in (39). `mapped_error_floor` is the real limit, and is much tighter."""
    return math.log2(n_bits) / -math.log1p(-flip_probability)


def mapped_error_floor(n_bits: int, r: int, flip_probability: float) -> float:
    """The chance that no fragment survives, below which no plain mapping can err. Not in the source."""
    return mapped_distortion(r, flip_probability) ** (n_bits // r)


def proximity_capacity(n_bits: int, r: int, flip_probability: float, error_rate: float = 0.01) -> float:
    """(41), as far as its print can be read."""
    gain = (1 + (flip_probability / (1 - flip_probability)) ** 2) ** r
    return gain * mapped_capacity(n_bits, r, flip_probability, error_rate)
