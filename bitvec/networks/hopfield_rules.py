"""The learning rules of a Hopfield network. Each gives the fields of packed states, and sweeps them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.bits import pack, unpack
from bitvec.engine import isa
from bitvec.engine.memory import aligned_zeros, require_memory
from bitvec.engine.synapses import synapse_table
from bitvec.engine.threads import Progress, run_ranges
from bitvec.theory.laws import Floats

Packed = NDArray[np.uint64]
Order = NDArray[np.int64] | None
Sweep = Callable[[Packed, Order], Floats]
"""Updates states in place, in an order or else all at once, and returns their former sums of spin times field."""

DOT_LANES = 16
# A float field this close below its threshold is a tie, which fires.
ROUNDING = 1e-5


class Rule(ABC):
    arrays: dict[str, NDArray[Any]]
    """What it holds beside the patterns, by name."""

    def __init__(self, patterns: Packed, n_neurons: int) -> None:
        self.n_neurons, self.n_patterns = n_neurons, len(patterns)
        self.patterns = aligned_zeros((self.n_patterns, 2, patterns.shape[1]))
        self.patterns[:, 0], self.patterns[:, 1] = patterns, ~patterns

    def overlaps(self, states: Packed, width: int | None = None) -> NDArray[np.int32]:
        products = np.zeros((len(states), width or self.n_patterns), np.int32)
        isa.networks.overlaps(self.patterns, states, self.n_neurons, products)
        return products

    def spins(self, dtype: Any = np.float32) -> NDArray[Any]:
        return unpack(self.patterns[:, 0], self.n_neurons, -1).astype(dtype, copy=False)

    def by_neuron(self, rows: NDArray[Any]) -> NDArray[Any]:
        """[neuron, pattern], padded with zeros as the kernels take it."""
        columns = aligned_zeros((self.n_neurons, -(-self.n_patterns // DOT_LANES) * DOT_LANES), rows.dtype)
        columns[:, : self.n_patterns] = rows.T
        return columns

    @abstractmethod
    def sweeper(self) -> Sweep:
        """For the use of one thread."""

    @abstractmethod
    def fields(self, states: Packed) -> Floats: ...

    @abstractmethod
    def dense(self) -> Floats:
        """The weights, before the diagonal is cleared."""


class WholeRule(Rule):
    """Weights that are whole numbers over `divisor`, and so exact."""

    divisor = 1

    def set_thresholds(self, thresholds: Floats) -> None:
        scaled = np.ceil(np.round(thresholds * self.divisor, 6))
        self.thresholds = scaled.clip(-(2**31), 2**31 - 1).astype(np.int32)

    @abstractmethod
    def compiled(self) -> "isa.networks.WholeWeights": ...

    def sweeper(self) -> Sweep:
        weights = self.compiled()

        def sweep(states: Packed, order: Order) -> Floats:
            alignments = np.empty(len(states), np.int64)
            weights.sweep(states, self.thresholds, order, alignments)
            return alignments / self.divisor

        return sweep

    def fields(self, states: Packed) -> Floats:
        fields = np.empty((len(states), self.n_neurons), np.int32)
        self.compiled().all_fields(states, fields)
        return fields / self.divisor


class Hebb(WholeRule):
    """(2.13): w = X'X / n."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, progress: Progress | None) -> None:
        if len(patterns) * (n_neurons + 1) >= 2**30:
            raise ValueError(
                f"{len(patterns):,} patterns of {n_neurons:,} neurons are past the limit of 2**30 values in all"
            )
        super().__init__(patterns, n_neurons)
        self.divisor, self.columns = n_neurons, self.by_neuron(self.spins(np.int8))
        self.arrays = {"weights": self.columns}
        self.set_thresholds(thresholds)

    def compiled(self) -> "isa.networks.WholeWeights":
        return isa.networks.HebbWeights(self.patterns, self.columns)

    def dense(self) -> Floats:
        spins = self.spins(np.float64)
        return spins.T @ spins / self.n_neurons


class Clipped(WholeRule):
    """The signs of Hebb's weights, in two bits each."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, progress: Progress | None) -> None:
        super().__init__(patterns, n_neurons)
        self.table = synapse_table(n_neurons, 2, n_neurons)
        self.arrays = {"weights": self.table}
        self.set_thresholds(thresholds)
        spins = self.spins(np.float32 if self.n_patterns < 2**24 else np.float64)

        def clip(start: int, stop: int) -> None:
            sums = spins[:, start:stop].T @ spins
            np.fill_diagonal(sums[:, start:], 0)
            for state, marked in enumerate((sums > 0, sums < 0)):
                self.table[start:stop, state] = pack(marked, self.table.shape[2])

        run_ranges(clip, n_neurons, threads=1, progress=progress, step=256)  # BLAS brings its own threads.

    def compiled(self) -> "isa.networks.WholeWeights":
        return isa.networks.ClippedWeights(isa.networks.Table(self.table, self.n_neurons, 1, True, None))

    def dense(self) -> Floats:
        marks = unpack(self.table, self.n_neurons)
        return (marks[:, 0] - marks[:, 1]).astype(np.float64)


class Projection(Rule):
    """w = pinv(X) X, which makes any linearly independent patterns fixed points."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, progress: Progress | None) -> None:
        require_memory(f"projecting on {len(patterns):,} patterns of {n_neurons:,}", 32 * len(patterns) * n_neurons)
        super().__init__(patterns, n_neurons)
        spins = self.spins(np.float64)
        if self.n_patterns <= n_neurons:
            duals = np.linalg.pinv(spins @ spins.T, 1e-11, hermitian=True) @ spins
        else:
            duals = spins @ np.linalg.pinv(spins.T @ spins, 1e-11, hermitian=True)
        self.diagonal = np.einsum("pi,pi->i", duals, spins).astype(np.float32)
        if n_neurons > 1 and self.diagonal.min() > 1 - ROUNDING:
            raise ValueError(
                f"these {self.n_patterns:,} patterns span all {n_neurons:,} neurons, "
                "so the projection rule would leave no weights"
            )
        self.duals, self.columns = (self.by_neuron(duals.astype(np.float32)), self.by_neuron(self.spins(np.int8)))
        self.thresholds = (thresholds - ROUNDING).astype(np.float32)
        self.arrays = {"weights": self.duals, "diagonal": self.diagonal, "patterns by neuron": self.columns}

    def _fields(self, spins: NDArray[np.int8], overlaps: NDArray[np.int32]) -> NDArray[np.float32]:
        fields: NDArray[np.float32] = overlaps.astype(np.float32) @ self.duals.T
        fields -= self.diagonal * spins
        return fields

    def fields(self, states: Packed) -> Floats:
        overlaps = self.overlaps(states, self.duals.shape[1])
        return self._fields(unpack(states, self.n_neurons, -1), overlaps).astype(np.float64)

    def sweeper(self) -> Sweep:
        return self._sweep

    def _sweep(self, states: Packed, order: Order) -> Floats:
        spins, overlaps = unpack(states, self.n_neurons, -1), self.overlaps(states, self.duals.shape[1])
        fields = self._fields(spins, overlaps)
        updated = pack(fields >= self.thresholds, states.shape[1])
        if order is None:
            states[...] = updated
        elif len(moving := np.flatnonzero((updated != states).any(axis=1))):
            updated = states[moving]
            weights = self.columns, self.duals, self.diagonal, self.thresholds
            isa.networks.project_in_turn(*weights, order, overlaps[moving], updated)
            states[moving] = updated
        alignments: Floats = np.vecdot(fields, spins.astype(np.float32)).astype(np.float64)
        return alignments

    def dense(self) -> Floats:
        return self.duals.astype(np.float64) @ self.columns.T


RULES: dict[str, Callable[[Packed, int, Floats, Progress | None], Rule]] = {
    "hebb": Hebb,
    "clipped": Clipped,
    "projection": Projection,
}
