"""A proximity measure as a perceptron applies it: to the input side only, since keys are never damaged."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.networks.estimator import stored_array
from bitvec.storage import State
from bitvec.theory.design import Design
from bitvec.theory.laws import Floats

FINEST = 2**14
# A smoothed query is summed once for each distinct value of the measure.
MOST_QUERY_LEVELS = 127


class Smoothing(NamedTuple):
    matrix: NDArray[np.int32]
    """[stored state, query state], in whole numbers. Each row is centred, so an unrelated input adds nothing."""
    on_query: bool
    """Whether the query is smoothed, over weights that are the signs of plain counts."""

    @classmethod
    def of(cls, proximity: Floats, design: Design, on_query: bool, load: int) -> "Smoothing":
        """As fine as 4-byte fields allow, with `load` patterns in each output state."""
        centred = proximity - proximity.mean(axis=1, keepdims=True)
        centred /= np.abs(centred).max()
        summed = design.n_inputs * (design.n_states if on_query else load)
        matrix = np.rint(centred * max(1, min(FINEST, 2**29 // summed)))
        if on_query and len(np.unique(matrix)) > MOST_QUERY_LEVELS:
            matrix = np.rint(centred * (MOST_QUERY_LEVELS // 2))
        return cls(matrix.astype(np.int32), on_query)

    @classmethod
    def from_state(cls, state: State, design: Design) -> "Smoothing":
        shape = design.n_states, design.n_states
        smoothing = cls(stored_array("proximity", state["matrix"], np.int32, shape), bool(state["on_query"]))
        too_fine = smoothing.on_query and len(np.unique(smoothing.matrix)) > MOST_QUERY_LEVELS
        if design.phase or too_fine or (smoothing.on_query and not design.binarized):
            raise ValueError("its proximity measure does not fit its kind")
        return smoothing

    @property
    def largest(self) -> int:
        return int(np.abs(self.matrix).max())

    def applied(self, counts: NDArray[Any]) -> NDArray[Any]:
        """(40) on [input, state, column]. Floats reach BLAS, and are exact at these sizes."""
        exact = np.float32 if int(counts.sum(axis=1).max()) * self.largest < 2**24 else np.float64
        sums: NDArray[Any] = self.matrix.T.astype(exact) @ counts.astype(exact)
        return sums

    def neighbours(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
        """For each query state, the stored states in order of weight and where each weight begins; the weights."""
        weights = np.unique(self.matrix)
        order = np.argsort(self.matrix.T, axis=1, kind="stable")
        edges = np.append(weights, weights[-1] + 1)
        bounds = [np.searchsorted(row, edges) for row in np.take_along_axis(self.matrix.T, order, axis=1)]
        return np.ascontiguousarray(order, np.int32), np.array(bounds, np.int32), weights
