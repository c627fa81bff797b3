"""The finite-size error predictor. Unlike the published estimates, it agrees with simulation.

Given the loads and the damage, the fields of one output are independent, with known laws. Outputs are taken as
independent too, which overstates the error when they repeat each other. Patterns are independent and uniform.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import whole_number
from bitvec.theory.design import Design
from bitvec.theory.laws import Floats, Law, binomial_law, noise_terms, sum_law, true_field_terms
from bitvec.theory.tails import fisher_confidence

LOWEST_ERROR_RATE = 1e-9
# A wider law of a rival's field is sampled, in steps of under a hundredth of its deviation.
RIVAL_POINTS = 4096
# A committee member's surprise at each output is tallied in these steps, and counts as certain past the last.
SURPRISE_STEP, SURPRISE_STEPS = 0.125, 512


def fraction(name: str, value: Any, lowest: float = 0.0, highest: float = 1.0) -> float:
    if not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not lowest <= value <= highest:
        raise ValueError(f"{name} must be between {lowest:g} and {highest:g}, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def predicted_error(
    design: Design,
    n_patterns: int,
    *,
    distortion: float = 0.0,
    sign_flips: float = 0.0,
    fixed: bool = False,
    keys: str = "balanced",
    ties: str = "strict",
) -> float:
    """The chance that a perceptron or committee gets any part of a stored pattern's key wrong.

    `distortion` (b) moves inputs to another state or axis, and `sign_flips` (a) negates those of a phase
    model that stay. Each input is hit with that chance, or with `fixed` exactly that share of them.
    `keys` is "balanced" or "random". With "strict" `ties` a tie is an error; "random" ones are drawn.
    """
    one_of("keys", keys, "balanced", "random")
    one_of("ties", ties, "strict", "random")
    share = -(-whole_number("n_patterns", n_patterns, 1) // design.n_members)
    rival_loads, true_loads = _loads(share, design.output_axes, keys)
    rival = _Rival(design, rival_loads)
    moved, weights, flipped, flip_chance = _damage(design, distortion, sign_flips, fixed)
    wrong = np.zeros(len(moved))
    surprises = np.zeros((len(moved), SURPRISE_STEPS))
    for others, weight in _pairs(true_loads):
        fields, chances = sum_law(true_field_terms(design, others, moved, flipped, flip_chance), 512)
        scores = _scores(design, fields, others + 1)
        loses = rival.beats(scores, ties)
        wrong += weight * (chances * loses).sum(axis=1)
        if design.n_members > 1:
            steps = np.minimum(np.rint(rival.surprise(scores) / SURPRISE_STEP), SURPRISE_STEPS - 1)
            where = np.arange(len(moved))[:, None], steps.astype(np.intp)
            np.add.at(surprises, where, weight * chances * (1 - loses))
    error = _any_of(wrong, design.n_outputs)
    if design.n_members > 1:
        error = error + _outvoted(surprises, design)
    return min(1.0, float(weights @ error))


def predicted_network_error(
    n_patterns: int,
    n_neurons: int,
    n_states: int,
    *,
    kind: str = "phaseless",
    binarized: bool | None = None,
    **conditions: Any,
) -> float:
    """The chance that one step of a full network leaves any neuron wrong. Iteration repairs more."""
    whole_number("n_neurons", n_neurons, 2)
    design = replace(Design.network(n_neurons, n_states, kind, binarized), n_inputs=n_neurons - 1)
    return predicted_error(design, n_patterns, keys="random", **conditions)


def predicted_capacity(design: Design, error_rate: float = 0.01, **conditions: Any) -> int:
    """The most patterns within `error_rate`, whether or not there are keys for them all."""
    fraction("error_rate", error_rate, LOWEST_ERROR_RATE, 0.25)
    return largest_passing(lambda count: predicted_error(design, count, **conditions) <= error_rate)


def predicted_network_capacity(n_neurons: int, n_states: int, error_rate: float = 0.01, **conditions: Any) -> int:
    """The most patterns that one step of a full network keeps within `error_rate`."""
    fraction("error_rate", error_rate, LOWEST_ERROR_RATE, 0.25)
    return largest_passing(
        lambda count: predicted_network_error(count, n_neurons, n_states, **conditions) <= error_rate
    )


def largest_passing(passes: Callable[[int], bool], limit: int = 2**62) -> int:
    """The largest count up to `limit` that passes a test which fails from some point on; 0 if none does."""
    good, bad = 0, 1
    while bad <= limit and passes(bad):
        good, bad = bad, min(2 * bad, limit + 1)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    return good


def _any_of(chance: Floats, count: int) -> Floats:
    """1 - (1 - chance)**count, without cancellation."""
    result: Floats = -np.expm1(count * np.log1p(-np.minimum(chance, 1 - 1e-16)))
    return result


def _pairs(law: Law) -> Iterator[tuple[int, float]]:
    return ((int(value), float(chance)) for value, chance in zip(*law, strict=True) if chance > 0)


def _loads(n_patterns: int, n_channels: int, keys: str) -> tuple[Law, Law]:
    """The patterns in a rival channel, and the other patterns in the true one."""
    if keys == "random":
        law = binomial_law(n_patterns - 1, 1 / n_channels, 48)
        return law, law
    low, fuller = divmod(n_patterns, n_channels)
    rival, true = fuller / n_channels, (low + 1) * fuller / n_patterns
    return (
        Law(np.array([low, low + 1]), np.array([1 - rival, rival])),
        Law(np.array([low - 1, low]), np.array([1 - true, true])),
    )


def _damage(
    design: Design, distortion: float, sign_flips: float, fixed: bool
) -> tuple[NDArray[np.int64], Floats, NDArray[np.int64], float]:
    """The numbers of moved inputs, their chances, the numbers of flipped ones, and the chance of a flip."""
    fraction("distortion", distortion)
    if fraction("sign_flips", sign_flips) and not design.phase:
        raise ValueError(f"sign_flips applies to the phase kind, not to {design.kind!r}")
    if fixed:
        moved, weights = np.array([round(distortion * design.n_inputs)]), np.ones(1)
    else:
        moved, weights = binomial_law(design.n_inputs, distortion, 24)
    flipped = np.rint(sign_flips * fixed * (design.n_inputs - moved)).astype(np.int64)
    if design.phase and design.n_states == 2:  # With one axis, the only other state is the opposite one.
        moved, flipped = np.zeros_like(moved), moved + flipped
    return moved, weights, flipped, 0.0 if fixed else sign_flips


def _scores(design: Design, fields: NDArray[np.int64], load: int) -> NDArray[np.int64]:
    return design.n_states * fields - load * design.n_inputs if design.centred else fields


class _Rival:
    """The score of a channel that does not hold the queried pattern."""

    def __init__(self, design: Design, loads: Law) -> None:
        self.design = design
        values, chances = [], []
        for load, weight in _pairs(loads):
            fields, probabilities = sum_law([noise_terms(design, load, design.n_inputs)], RIVAL_POINTS)
            fields = fields[probabilities > 0]
            values.append(_scores(design, np.abs(fields) if design.phase else fields, load))
            chances.append(weight * probabilities[probabilities > 0])
        scores = np.concatenate(values)
        order = np.argsort(scores, kind="stable")
        self.scores = scores[order]
        self.tail = np.append(np.cumsum(np.concatenate(chances)[order][::-1])[::-1], 0.0)

    def reaches(self, scores: NDArray[np.int64]) -> Floats:
        return self.tail[np.searchsorted(self.scores, scores)]

    def beats(self, scores: NDArray[np.int64], ties: str) -> Floats:
        """The chance that an output whose true channel has these scores goes wrong."""
        channels, reaches = self.design.output_axes, self.reaches(scores)
        loses = _any_of(reaches, channels - 1)
        if ties == "random":
            exceeds = self.reaches(scores + 1)
            equal = reaches - exceeds
            drawn = (_any_of(reaches, channels) - _any_of(exceeds, channels)) / np.maximum(equal, 1e-300)
            loses = np.where(equal > 1e-7, 1 - drawn / channels, _any_of(exceeds + equal / 2, channels - 1))
        return np.where(scores > 0, loses, 1.0) if self.design.phase else loses

    def surprise(self, scores: NDArray[np.int64]) -> Floats:
        return -np.log(np.maximum(_any_of(self.reaches(scores), self.design.output_axes), 1e-300))


def _outvoted(surprises: Floats, design: Design) -> Floats:
    """The chance that the right member is right, yet less confident than one that sees an unrelated input."""
    length = SURPRISE_STEPS * design.n_outputs
    totals = np.fft.irfft(np.fft.rfft(surprises, length) ** design.n_outputs, length).clip(0)
    chance = np.exp(-fisher_confidence(SURPRISE_STEP * np.arange(length), design.n_outputs))
    outvoted: Floats = totals @ _any_of(chance, design.n_members - 1)
    return outvoted
