"""The form in which every kernel takes an energy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Spins = NDArray[np.int8]


def as_spins(data: bytes) -> Spins:
    return np.frombuffer(data, np.int8)


class Couplings(NamedTuple):
    """E = sum over pairs of J s s, plus biases.s, where J is `direction` times a symmetric CSR matrix."""

    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    weights: Floats
    direction: float
    biases: Floats
    reach: Floats
    """The largest field that each spin can feel."""
    norms: Floats
    """The Euclidean norm of each row."""
    largest: Floats
    """The largest magnitude in each row."""
    least: Floats
