"""The proximity measure of chapter 7, and the error of a perceptron that uses one."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bitvec.engine.checks import whole_number
from bitvec.theory.design import Design
from bitvec.theory.laws import Floats
from bitvec.theory.predictor import fraction

MOST_PROXIMITY_BITS = 12
# Signs of centred weights keep this share of the signal-to-noise ratio, squared, as in Table 1.
BINARIZED_EFFICIENCY = 2 / math.pi


def bit_flip_proximity(r: int, flip_probability: float) -> Floats:
    """W of (40): the chance that independent bit flips turn r-bit state k into state l."""
    p = fraction("flip_probability", flip_probability)
    states = np.arange(1 << whole_number("r, for a proximity measure,", r, 1, MOST_PROXIMITY_BITS), dtype=np.uint16)
    flips = np.arange(r + 1)
    by_distance = p**flips * (1 - p) ** (r - flips)
    matrix: Floats = by_distance[np.bitwise_count(states[:, None] ^ states)]
    return matrix


def checked_proximity(proximity: ArrayLike, n_states: int) -> Floats:
    matrix = np.asarray(proximity)
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"proximity must be a matrix of numbers, not of {matrix.dtype}")
    if matrix.shape != (n_states, n_states):
        raise ValueError(f"proximity must have shape ({n_states}, {n_states}), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("proximity must be finite, but holds NaN or infinity")
    if (matrix == matrix[:, :1]).all():
        raise ValueError("proximity must tell states apart, but each of its rows is constant")
    return matrix.astype(np.float64)


def confusion_matrix(proximity: Floats, distortion: float) -> Floats:
    """The damage that a measure describes: a state moves with chance `distortion`, to near states more often."""
    moves = proximity - min(0.0, proximity.min())
    np.fill_diagonal(moves, 0)
    isolated = moves.sum(axis=1) == 0
    moves[isolated] = 1 - np.eye(len(moves))[isolated]
    moves *= distortion / moves.sum(axis=1, keepdims=True)
    np.fill_diagonal(moves, 1 - distortion)
    return moves


class ProximityPredictor:
    """A Gaussian estimate of the error with a proximity measure on the input side, and equal loads."""

    def __init__(self, proximity: Floats, distortion: float) -> None:
        centred = proximity - proximity.mean(axis=1, keepdims=True)
        chances = confusion_matrix(proximity, distortion) / len(proximity)
        self.signal = float((chances * centred).sum())
        self.signal_variance = max(0.0, float((chances * centred**2).sum()) - self.signal**2)
        self.noise_variance = float(chances.sum(axis=0) @ centred.var(axis=0))

    def error(self, design: Design, n_patterns: int) -> float:
        load = max(1.0, n_patterns / (design.n_members * design.n_output_states))
        noise = design.n_inputs * self.noise_variance / (BINARIZED_EFFICIENCY if design.binarized else 1)
        draws = np.linspace(-7, 7, 113)
        spread = math.sqrt((load - 1) * noise + design.n_inputs * self.signal_variance)
        margins = (design.n_inputs * self.signal + draws * spread) / math.sqrt(max(load * noise, 1e-300))
        rivals = design.n_members * design.n_output_states - 1
        loses: Any = 1 - np.array([math.erfc(-margin / math.sqrt(2)) / 2 for margin in margins]) ** rivals
        return 1 - (1 - float(np.average(loses, weights=np.exp(-(draws**2) / 2)))) ** design.n_outputs
