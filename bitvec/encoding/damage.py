"""The distortions of the dissertation, for measuring a model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.states import States, state_dtype
from bitvec.theory.design import state_count
from bitvec.theory.predictor import fraction
from bitvec.theory.proximity import checked_proximity, confusion_matrix

Seed = int | np.random.Generator | None


def damage(
    patterns: ArrayLike,
    n_states: int,
    distortion: float = 0.0,
    *,
    phase: bool = False,
    sign_flips: float = 0.0,
    erased: float = 0.0,
    fixed: bool = False,
    proximity: ArrayLike | None = None,
    seed: Seed = None,
) -> NDArray[Any]:
    """A copy of `patterns` in which each input moves to a different state with chance `distortion`.

    A `phase` input moves to another axis, and one that stays changes sign with chance `sign_flips`. Inputs
    are masked with chance `erased`. With `fixed`, exactly those shares of each pattern are hit.
    With a `proximity` matrix, an input moves to near states more often.
    """
    n_states = state_count("n_states", n_states, "phase" if phase else "phaseless")
    states = States.read("patterns", patterns, n_states).check()
    if fraction("sign_flips", sign_flips) and not phase:
        raise ValueError("sign_flips needs phase=True")
    rng, shape = np.random.default_rng(seed), states.values.shape

    def draws() -> NDArray[Any]:
        """Numbers below the length, of which a share falls below that share of it."""
        if fixed:
            return rng.permuted(np.broadcast_to(np.arange(shape[1], dtype=np.int32), shape), axis=1)
        return rng.random(shape, np.float32) * np.float32(shape[1])

    def part(share: float, whole: float) -> float:
        return round(share * whole) if fixed else share * whole

    result = states.values.astype(state_dtype(n_states))
    if states.unknown is not None:
        result[states.unknown] = 0
    if fraction("distortion", distortion) or sign_flips:
        drawn, n_moved = draws(), part(distortion, shape[1])
        if sign_flips:
            result ^= (drawn >= n_moved) & (drawn < n_moved + part(sign_flips, shape[1] - n_moved))
        cells, moved = result.reshape(-1), np.flatnonzero(drawn < n_moved)
        cells[moved] = _other_states(cells[moved].astype(np.int64), n_states, phase, proximity, rng)
    unknown = states.unknown
    if fraction("erased", erased):
        unknown = (draws() < part(erased, shape[1])) | (False if unknown is None else unknown)
    return states._replace(values=result, unknown=unknown).array()


def _other_states(
    states: NDArray[np.int64], n_states: int, phase: bool, proximity: ArrayLike | None, rng: np.random.Generator
) -> NDArray[Any]:
    if proximity is not None:
        # Row s of the running sum spans (s, s + 1], so one search serves every state.
        running = confusion_matrix(checked_proximity(proximity, n_states), 1.0).cumsum()
        found = np.searchsorted(running, states + rng.random(len(states)), side="right")
        near: NDArray[Any] = np.clip(found - states * n_states, 0, n_states - 1)
        return near
    if phase and n_states > 2:
        states, nearest = states & ~1, 2
    else:
        nearest = 1
    states += rng.integers(nearest, n_states, len(states), dtype=np.int32)
    return states - n_states * (states >= n_states)
