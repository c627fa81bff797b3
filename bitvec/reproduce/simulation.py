"""Monte Carlo measurements on independent uniform patterns."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.networks import Committee, VectorNetwork, VectorPerceptron, damage
from bitvec.theory import Design

LEAST_MODELS = 10


def random_patterns(rng: np.random.Generator, count: int, length: int, n_states: int) -> NDArray[Any]:
    return rng.integers(n_states, size=(count, length), dtype=np.uint8 if n_states <= 256 else np.int32)


def mean_error(trial: Callable[[int], NDArray[Any]], n_queries: int, n_models: int = LEAST_MODELS) -> float:
    """The share of errors over new models. `trial(n)` trains one and marks the errors of about n queries."""
    errors: list[NDArray[Any]] = []
    asked = 0
    while len(errors) < n_models or asked < n_queries:
        errors.append(trial(-(-n_queries // n_models)))
        asked += len(errors[-1])
    return float(np.concatenate(errors).mean())


def strict_errors(fields: NDArray[Any], states: NDArray[Any], phase: bool) -> NDArray[np.bool_]:
    """Whether any neuron's right state fails to beat all others. A tie is an error."""
    right = np.take_along_axis(fields, (states >> phase)[:, :, None].astype(np.intp), axis=2)
    if phase:
        right, fields = right * np.where(states & 1, -1, 1)[:, :, None], np.abs(fields)
    # The right state reaches its own field; any other that does is one too many.
    reached = np.count_nonzero((fields >= right).reshape(len(fields), -1), axis=1)
    wrong: NDArray[np.bool_] = (reached > states.shape[1]) | (phase & (right <= 0).any(axis=(1, 2)))
    return wrong


def one_step_error(
    rng: np.random.Generator,
    network: VectorNetwork,
    n_neurons: int,
    n_patterns: int,
    n_queries: int,
    n_models: int = LEAST_MODELS,
) -> float:
    """The strict error of one step from the stored patterns themselves."""

    def trial(count: int) -> NDArray[np.bool_]:
        patterns = random_patterns(rng, n_patterns, n_neurons, network.n_states)
        asked = patterns[:count]
        return strict_errors(network.fit(patterns).fields(asked), asked, network.kind == "phase")

    return mean_error(trial, n_queries, n_models)


def converged_error(
    rng: np.random.Generator, network: VectorNetwork, n_neurons: int, n_patterns: int, n_queries: int, **harm: Any
) -> float:
    """The share of damaged patterns that do not settle back exactly."""

    def trial(count: int) -> NDArray[Any]:
        patterns = random_patterns(rng, n_patterns, n_neurons, network.n_states)
        cues = damage(patterns, network.n_states, phase=network.kind == "phase", fixed=True, seed=rng, **harm)
        wrong: NDArray[Any] = (network.fit(patterns).predict(cues) != patterns).any(axis=1)
        return wrong

    return mean_error(trial, n_queries)


def identification_error(
    rng: np.random.Generator,
    design: Design,
    n_patterns: int,
    n_queries: int,
    distortion: float,
    *,
    keys: Callable[[], NDArray[Any]] | None = None,
    confidence: str = "comparable",
) -> float:
    """The error of a perceptron or committee when exactly `distortion` of each query is replaced."""
    params: dict[str, Any] = {
        "kind": design.kind,
        "binarized": design.binarized,
        "n_outputs": design.n_outputs,
        "n_output_states": design.n_output_states,
    }

    def trial(count: int) -> NDArray[Any]:
        patterns = random_patterns(rng, n_patterns, design.n_inputs, design.n_states)
        model: Committee | VectorPerceptron
        if design.n_members > 1:
            model = Committee(design.n_states, n_members=design.n_members, confidence=confidence, **params).fit(
                patterns
            )
        else:
            model = VectorPerceptron(design.n_states, **params).fit(patterns, keys=None if keys is None else keys())
        rows = rng.integers(n_patterns, size=count if distortion else min(count, n_patterns))
        queries = damage(patterns[rows], design.n_states, distortion, phase=design.phase, fixed=True, seed=rng)
        wrong: NDArray[Any] = model.predict_rows(queries) != rows
        return wrong

    return mean_error(trial, n_queries)


def measured_capacity(
    error: Callable[[int], float],
    guess: float,
    target: Callable[[int], float] = lambda count: 0.01,
    least: int = 2,
    most: int = 2**40,
) -> int | None:
    """Where the measured error crosses the target, searched from a guess; None if outside [least, most]."""
    excess: dict[int, float] = {}

    def passes(count: int) -> bool:
        if count not in excess:
            excess[count] = math.log(max(error(count) / target(count), 0.02))
        return excess[count] <= 0

    good = bad = min(max(round(guess), least), most)
    while passes(bad):
        if bad == most:
            return None
        good, bad = bad, min(most, math.ceil(bad * 1.15))
    while not passes(good):
        if good == least:
            return None
        good, bad = max(least, int(good / 1.15)), good
    return round(good + (bad - good) * excess[good] / (excess[good] - excess[bad]))
