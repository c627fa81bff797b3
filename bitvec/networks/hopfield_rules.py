"""The learning rules of a Hopfield network. Each holds its weights as the kernels take them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.bits import unpack
from bitvec.encoding.states import rows_a_step
from bitvec.engine import isa
from bitvec.engine.memory import aligned_zeros, require_memory
from bitvec.engine.synapses import synapse_table
from bitvec.theory.laws import Floats

Packed = NDArray[np.uint64]
Runner = Callable[..., None]
"""`run_ranges`, with the caller's threads and progress."""

DOT_LANES = 16
# A float field this close below its threshold is a tie, which fires.
ROUNDING = 1e-5


class Rule(ABC):
    arrays: dict[str, NDArray[Any]]
    """What it holds beside the patterns, by name."""
    divisor = 1
    """What the kernels' fields must be divided by."""

    def __init__(self, patterns: Packed, n_neurons: int) -> None:
        self.n_neurons, self.n_patterns = n_neurons, len(patterns)
        self.patterns = aligned_zeros((self.n_patterns, 2, patterns.shape[1]))
        self.patterns[:, 0], self.patterns[:, 1] = patterns, ~patterns

    def overlaps(self, states: Packed) -> NDArray[np.int32]:
        products = np.empty((len(states), self.n_patterns), np.int32)
        isa.networks.overlaps(self.patterns, states, self.n_neurons, products)
        return products

    def spins(self, dtype: Any) -> NDArray[Any]:
        return unpack(self.patterns[:, 0], self.n_neurons, -1).astype(dtype, copy=False)

    def by_neuron(self, rows: NDArray[Any]) -> NDArray[Any]:
        """[neuron, pattern], padded with zeros as the kernels take it."""
        columns = aligned_zeros((self.n_neurons, -(-self.n_patterns // DOT_LANES) * DOT_LANES), rows.dtype)
        columns[:, : self.n_patterns] = rows.T
        return columns

    @abstractmethod
    def compiled(self) -> "isa.networks.Couplings":
        """For the use of one thread."""

    @abstractmethod
    def dense(self) -> Floats:
        """The weights, before the diagonal is cleared."""


def whole_thresholds(thresholds: Floats) -> NDArray[np.int32]:
    """The least whole fields that reach the thresholds."""
    return np.ceil(np.round(thresholds, 6)).clip(-(2**31), 2**31 - 1).astype(np.int32)


class Hebb(Rule):
    """(2.13): w = X'X / n, held as whole numbers and so exact."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, run: Runner) -> None:
        if len(patterns) * (n_neurons + 1) >= 2**30:
            raise ValueError(
                f"{len(patterns):,} patterns of {n_neurons:,} neurons are past the limit of 2**30 values in all"
            )
        super().__init__(patterns, n_neurons)
        self.divisor, self.columns = n_neurons, self.by_neuron(self.spins(np.int8))
        self.arrays = {"weights": self.columns}
        self.thresholds = whole_thresholds(thresholds * n_neurons)

    def compiled(self) -> "isa.networks.Couplings":
        return isa.networks.HebbWeights(self.patterns, self.columns, self.thresholds)

    def dense(self) -> Floats:
        spins = self.spins(np.float64)
        weights: Floats = spins.T @ spins / self.n_neurons
        return weights


class Clipped(Rule):
    """The signs of Hebb's weights, in two bits each."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, run: Runner) -> None:
        super().__init__(patterns, n_neurons)
        self.table = synapse_table(n_neurons, 2, n_neurons)
        self.arrays = {"weights": self.table}
        self.thresholds = whole_thresholds(thresholds)
        clip = partial(isa.networks.clip_weights, self.patterns, self.table)
        run(clip, n_neurons, step=rows_a_step(self.patterns.nbytes))

    def compiled(self) -> "isa.networks.Couplings":
        table = isa.networks.Table(self.table, self.n_neurons, 1, True, None)
        return isa.networks.ClippedWeights(table, self.thresholds)

    def dense(self) -> Floats:
        marks = unpack(self.table, self.n_neurons)
        return (marks[:, 0] - marks[:, 1]).astype(np.float64)


class Projection(Rule):
    """w = pinv(X) X, which makes any linearly independent patterns fixed points."""

    def __init__(self, patterns: Packed, n_neurons: int, thresholds: Floats, run: Runner) -> None:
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

    def compiled(self) -> "isa.networks.Couplings":
        return isa.networks.ProjectionWeights(self.patterns, self.columns, self.duals, self.diagonal, self.thresholds)

    def dense(self) -> Floats:
        weights: Floats = self.duals.astype(np.float64) @ self.columns.T
        return weights


RULES: dict[str, Callable[[Packed, int, Floats, Runner], Rule]] = {
    "hebb": Hebb,
    "clipped": Clipped,
    "projection": Projection,
}
