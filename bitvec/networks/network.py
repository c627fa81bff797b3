"""The recurrent vector networks of chapters 3 and 4."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.columns import aligned, column_names
from bitvec.encoding.states import States, state_dtype
from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.threads import Progress
from bitvec.networks.estimator import Estimator
from bitvec.networks.recall import MOST_SWEEPS, Recall
from bitvec.networks.weights import Weights
from bitvec.storage import State
from bitvec.theory.design import Design, resolve_binarized, state_count


class VectorNetwork(Estimator):
    """An associative memory that repairs a damaged or partial pattern of states from 0 to `n_states` - 1.

    Neurons are updated one at a time, in order, and move only to a strictly better state. So in a binarized
    phaseless network every stored pattern is a fixed point at any load: judge it on damaged cues.

    `capacity` limits the patterns. A binarized phase network can learn more only while it keeps its counts,
    which it does below a given capacity, or if begun by `partial_fit`.
    """

    def __init__(
        self, n_states: int, *, kind: str = "phaseless", binarized: bool | None = None, capacity: int | None = None
    ) -> None:
        self.n_states, self.kind, self.binarized, self.capacity = n_states, kind, binarized, capacity
        self._check_params()

    def _check_params(self) -> None:
        resolve_binarized(self.kind, self.binarized)
        state_count("n_states", self.n_states, self.kind)
        if self.capacity is not None:
            whole_number("capacity", self.capacity, 1)

    def fit(
        self, X: ArrayLike, y: None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "VectorNetwork":
        """Forget everything and store the rows of X."""
        return self._begin(X, False, threads, progress)

    def partial_fit(
        self, X: ArrayLike, y: None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "VectorNetwork":
        """Store more rows."""
        if not self.__sklearn_is_fitted__():
            return self._begin(X, True, threads, progress)
        return self._add(self._weights, self.n_patterns_, self._read("X", X).check(), threads, progress)

    def _begin(self, X: ArrayLike, in_parts: bool, threads: int | None, progress: Progress | None) -> "VectorNetwork":
        self._check_params()
        patterns = States.read("X", X, self.n_states).check()
        count, length = patterns.values.shape
        growing = in_parts or not count if self.capacity is None else self.capacity > count
        design = Design.network(length, self.n_states, self.kind, self.binarized)
        self._add(Weights.empty(design, growing=growing, recurrent=True), 0, patterns, threads, progress)
        self.columns_ = column_names(X)
        return self

    def _add(
        self, weights: Weights, n_stored: int, patterns: States, threads: int | None, progress: Progress | None
    ) -> "VectorNetwork":
        total = n_stored + len(patterns.values)
        if self.capacity is not None and total > self.capacity:
            raise ValueError(f"{total:,} patterns are more than the capacity of {self.capacity:,}")
        weights.learn(patterns, patterns, threads, progress)
        if total == self.capacity:
            weights.counts = None
        self._adopt(weights, total)
        return self

    def _adopt(self, weights: Weights, n_patterns: int) -> None:
        self._weights, self.design_, self.n_patterns_ = weights, weights.design, n_patterns
        self.n_features_in_ = weights.design.n_inputs

    def _read(self, name: str, rows: ArrayLike) -> States:
        self._require_fitted()
        return States.read(name, aligned(name, rows, self.columns_), self.design_.n_states, self.n_features_in_)

    def recall(
        self,
        Y: ArrayLike,
        *,
        max_sweeps: int = 100,
        clamp: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Recall:
        """Let each cue settle. Masked or NaN neurons add nothing until their turn; `clamp` holds the others fixed."""
        max_sweeps = whole_number("max_sweeps", max_sweeps, 1, MOST_SWEEPS)
        return self._relax(self._read("Y", Y), clamp, max_sweeps, threads, progress)

    def predict(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The states that `recall` reaches."""
        return self.recall(Y, threads=threads, progress=progress).states

    def energy(
        self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.float64]:
        """(9) for each row, which must be complete."""
        states = self._read("Y", Y)
        if states.unknown is not None:
            raise ValueError("Y has unknown neurons, but only a complete state has an energy")
        return self._relax(states, False, 0, threads, progress).energy

    def _relax(
        self, cues: States, clamp: bool, max_sweeps: int, threads: int | None, progress: Progress | None
    ) -> Recall:
        count = len(cues.values)
        states = np.empty(cues.values.shape, np.int32)
        sweeps, alignments = np.empty((2, count), np.int64)
        converged, oscillating = np.zeros((2, count), np.bool_)
        outputs = states, sweeps, converged.view(np.uint8), alignments
        kernel = partial(isa.networks.relax, self._weights.compiled()[0], cues.batch(), clamp, max_sweeps, *outputs)
        cues.run(kernel, 4 * self._weights.query_bytes, threads, progress)
        energy = self._energy(states, alignments)
        return Recall(states.astype(state_dtype(cues.n_states)), energy, sweeps, converged, oscillating)

    def _energy(self, states: NDArray[np.int32], alignments: NDArray[np.int64]) -> NDArray[np.float64]:
        energy: NDArray[Any] = -0.5 * alignments
        n, q = self.n_features_in_, self.design_.n_states
        if not self.design_.centred:
            return energy
        energy += (n - 1) / q * self._weights.loads[states + q * np.arange(n)].sum(axis=1)
        if self.design_.kind == "linear":
            return energy
        # Two Potts vectors have the product Q^2 - Q if equal, and otherwise -Q.
        energy *= q**4
        energy -= q**2 * self.n_patterns_ * n * (n - 1) / 2
        return energy

    def fields(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """[row, neuron, state or axis]: (11) or (22); with the linear term, Q times the centred sums."""
        states = self._read("Y", Y)
        return self._weights.fields(states, threads, progress)

    def weights(self) -> NDArray[Any]:
        """A copy of the weights as numbers: [neuron, its state or axis, neuron, its state or axis]."""
        self._require_fitted()
        return self._weights.dense()

    def footprint(self) -> Footprint:
        """Bytes, and the additions of one sweep, by the formulas and as they really are."""
        self._require_fitted()
        return self._weights.footprint(self.design_.operations // self.n_features_in_ * (self.n_features_in_ - 1))

    def _learnt(self) -> State:
        return {"weights": self._weights.state(), "n_patterns": self.n_patterns_}

    def _restore(self, learnt: State) -> None:
        weights = Weights.from_state(learnt["weights"], recurrent=True)
        design = weights.design
        if weights.smoothing or (design.n_outputs, design.n_output_states) != (design.n_inputs, design.n_states):
            raise ValueError("its weights are not those of a recurrent network")
        self._adopt(weights, whole_number("n_patterns", learnt["n_patterns"]))
