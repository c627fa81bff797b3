"""Chooses a perceptron's sizes: by the predictor at first, then by the error measured on the real patterns."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.damage import damage
from bitvec.encoding.states import States, equal_rows
from bitvec.engine.synapses import row_words
from bitvec.networks.weights import table_bytes
from bitvec.theory.design import Design
from bitvec.theory.laws import Floats
from bitvec.theory.proximity import ProximityPredictor
from bitvec.theory.sizing import UnreachableError, key_length, one_state_each, size_perceptron, smallest_design

# Measurement alone enlarges a table up to this size.
MOST_GROWN_BYTES = 256 * 10**6
# More patterns mean more rivals, so each output state bears fewer than it does in a first batch.
LOAD_MARGIN = 4
SAMPLE_QUERIES, SAMPLE_CELLS = 2000, 2**21
# Fixed, so that a fit repeats, and unusual, so that samples are unrelated to patterns made from a small seed.
SAMPLE_SEED = 0x9E3779B97F4A7C15


class Target(NamedTuple):
    distortion: float
    error_rate: float
    proximity: Floats | None


def first_design(
    like: Design, n_patterns: int, target: Target, n_outputs: int | None, n_output_states: int | None
) -> Design:
    """`like` with the output sizes that were given, and the rest predicted for independent uniform patterns."""
    if n_output_states is not None:
        length = n_outputs or key_length(-(-n_patterns // like.n_members), n_output_states)
        return replace(like, n_outputs=length, n_output_states=n_output_states)
    try:
        if target.proximity is None:
            return size_perceptron(
                n_patterns,
                like.n_inputs,
                like.n_states,
                distortion=target.distortion,
                error_rate=target.error_rate,
                kind=like.kind,
                binarized=like.binarized,
                n_outputs=n_outputs,
                n_members=like.n_members,
            )
        predictor = ProximityPredictor(target.proximity, target.distortion)
        return smallest_design(
            like, n_patterns, lambda design: predictor.error(design, n_patterns), target.error_rate, n_outputs
        )
    except UnreachableError:
        return one_state_each(replace(like, n_outputs=n_outputs or 1), n_patterns)


def larger_design(design: Design, n_patterns: int, n_outputs: int | None) -> Design | None:
    """Twice the output states, unless the design is already exact or that would be too large."""
    exact = one_state_each(replace(design, n_outputs=n_outputs or 1), n_patterns)
    states = 2 * design.n_output_states
    length = n_outputs or key_length(-(-n_patterns // design.n_members), states)
    if design.binarized:  # The padding of a row of bits is there anyway.
        states = 64 * row_words(length * states >> design.phase) // length << design.phase
    larger = replace(design, n_outputs=length, n_output_states=states)
    if larger.n_columns >= exact.n_columns:
        larger = exact
    return None if larger == design or design.n_members * table_bytes(larger) > MOST_GROWN_BYTES else larger


def design_for_more(
    design: Design, seen: States, n_patterns: int, target: Target, n_outputs: int | None, fit_seen: Callable[[], Design]
) -> Design:
    """Enlarged for patterns still to come, which cannot be measured, if the distinct ones `seen` are alike.

    It grows by as much as a design for random patterns would, if they had so few states as to agree as often.
    That overrates some patterns, such as images, so it stops well under the load that `fit_seen` finds them to bear.
    """
    n_states = max(2, apparent_states(seen) >> design.phase << design.phase)
    if n_states == design.n_states:
        return design
    plain = target._replace(proximity=None)
    alike, unlike = (
        first_design(replace(design, n_states=states), n_patterns, plain, n_outputs, None)
        for states in (n_states, design.n_states)
    )
    n_columns = design.n_columns * alike.n_columns // unlike.n_columns
    safe_load = len(seen.values) / fit_seen().output_axes / LOAD_MARGIN
    while design.n_columns < n_columns and n_patterns / design.output_axes > safe_load:
        if not (larger := larger_design(design, n_patterns, n_outputs)):
            break
        design = larger
    return design


def apparent_states(patterns: States) -> int:
    """One over the chance that two patterns agree at an input. For a lone pattern, that two of its inputs agree."""
    sample = patterns.take(slice(max(2, SAMPLE_CELLS // patterns.values.shape[1])))
    values, known = sample.values, np.ones(sample.values.shape, bool) if sample.unknown is None else ~sample.unknown
    if len(values) > 1:
        compared = known[1:] & known[:-1]
        pairs, agreements = int(compared.sum()), int((compared & (values[1:] == values[:-1])).sum())
    else:
        pairs = math.comb(int(known.sum()), 2)
        agreements = sum(math.comb(count, 2) for count in np.unique(values[known], return_counts=True)[1].tolist())
    return round(pairs / agreements) if _beyond_luck(agreements, pairs / patterns.n_states) else patterns.n_states


def _beyond_luck(count: float, expected: float) -> bool:
    return count > expected + 3 * math.sqrt(expected) + 1


class Trial:
    """Damaged copies of a sample of the patterns, which are stored as the ascending row `numbers`."""

    def __init__(self, patterns: States, numbers: NDArray[np.intp], phase: bool, target: Target) -> None:
        count, length = patterns.values.shape
        size = min(SAMPLE_QUERIES, 8 * count, max(100, SAMPLE_CELLS // length))
        rng = np.random.default_rng(SAMPLE_SEED)
        self.patterns, self.numbers, self.target = patterns, numbers, target
        self.rows = rng.choice(count, size, replace=size > count)
        sample = patterns.take(self.rows).array()
        self.queries = damage(
            sample, patterns.n_states, target.distortion, phase=phase, proximity=target.proximity, seed=rng
        )

    def error(self, predict_rows: Callable[[NDArray[Any]], NDArray[np.int64]]) -> float:
        """The share of the queries that are answered with neither their pattern nor a copy of it."""
        found = predict_rows(self.queries)
        wrong = np.flatnonzero(found != self.numbers[self.rows])
        places = np.minimum(np.searchsorted(self.numbers, found[wrong]), len(self.numbers) - 1)
        copies = (self.numbers[places] == found[wrong]) & equal_rows(self.patterns, places, self.rows[wrong])
        return (len(wrong) - int(copies.sum())) / len(found)

    def refutes(self, error: float) -> bool:
        """Whether an error is too far above the target to be the luck of the sample."""
        return _beyond_luck(error * len(self.rows), self.target.error_rate * len(self.rows))

    def fit_until_met(
        self, design: Design, n_patterns: int, n_outputs: int | None, fit: Callable[[Design], float]
    ) -> None:
        """Call `fit`, which returns the measured error, on larger designs until one meets the target."""
        error = fit(design)
        if not self.refutes(error):
            return
        while error > self.target.error_rate and (larger := larger_design(design, n_patterns, n_outputs)):
            design = larger
            error = fit(design)
        self.warn_if_missed(error, design, n_patterns)

    def warn_if_missed(self, error: float, design: Design, n_patterns: int) -> None:
        if self.refutes(error) and design.n_members * design.output_axes < n_patterns:
            warnings.warn(
                f"{error:.1%} of these patterns are misidentified at distortion {self.target.distortion:.2g}, "
                f"against a target of {self.target.error_rate:.2%}. They are more alike than random ones: set "
                f"n_output_states above {design.n_output_states:,}, or use bitvec.Identifier, which is exact",
                RuntimeWarning,
                stacklevel=5,
            )
