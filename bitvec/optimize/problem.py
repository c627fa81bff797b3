"""Ising, QUBO and Max-Cut problems, each in its own convention."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bitvec.engine import isa
from bitvec.optimize.weights import Weights, from_pairs, real_array, to_weights
from bitvec.sampling.couplings import Couplings, Floats, Spins
from bitvec.sampling.kernels import Kernel, make_kernel
from bitvec.storage import Model, State

SCALES = {"ising": 1.0, "qubo": 0.25, "max_cut": -0.5}
KINDS = tuple(SCALES)
# Squares of weights within these bounds neither overflow nor vanish.
MIN_TOTAL, MAX_TOTAL = 1e-100, 1e100


class Problem(Model):
    """A quadratic objective over binary variables. Make one with `ising`, `qubo`, `max_cut` or `read_problem`."""

    def __init__(self, kind: str, weights: Weights, offset: float = 0, maximize: bool = False) -> None:
        """The diagonal of `weights` holds the linear terms."""
        self.kind, self.maximize, self.offset = kind, bool(maximize), float(offset)
        self._weights = weights
        # The kernels minimise an Ising energy, and the objective is `_constant + _scale * energy`.
        direction = -1.0 if (SCALES[kind] > 0) == self.maximize else 1.0
        rows, pairs, singles, self._total = isa.annealing.summarise(
            weights.starts, weights.values, weights.diagonal, kind == "qubo", direction
        )
        if not (MIN_TOTAL <= self._total <= MAX_TOTAL or self._total == 0):
            raise ValueError(self._why_out_of_range())
        if not abs(self.offset) <= MAX_TOTAL:
            raise ValueError(f"offset must be finite and at most {MAX_TOTAL:g} in size, not {offset}")
        self._constant = self.offset + {"ising": 0, "qubo": pairs / 8 + singles / 2, "max_cut": pairs / 4}[kind]
        self._scale = SCALES[kind] * direction
        self._couplings = Couplings(*weights[:3], direction, *rows)

    @classmethod
    def ising(cls, J: Any, *, h: Any = None, offset: float = 0) -> "Problem":
        """Minimise offset + h.s + the sum over pairs of J s s, for s of +1 and -1.

        J is a symmetric or triangular matrix, dense or sparse, or `{(u, v): w}`. h is a vector or `{u: w}`.
        """
        if isinstance(J, Mapping) and not hasattr(J, "tocoo") and h is not None:
            h = _by_label(h, J)
        weights = without_loops("J", to_weights("J", J, False, h if isinstance(h, Mapping) else ()))
        if h is not None:
            weights.diagonal[:] = _biases(h, weights)
        return cls("ising", weights, offset)

    @classmethod
    def qubo(cls, Q: Any, *, maximize: bool = False, offset: float = 0) -> "Problem":
        """Minimise, or maximise, offset + x'Qx for x of 0 and 1, with Q exactly as given."""
        return cls("qubo", to_weights("Q", Q, True), offset, maximize)

    @classmethod
    def max_cut(cls, W: Any) -> "Problem":
        """Maximise the weight of the edges between the sides +1 and -1. W is given as J is to `ising`."""
        return cls("max_cut", without_loops("W", to_weights("W", W, False)), maximize=True)

    @property
    def labels(self) -> list[Hashable] | None:
        """The variables in order, if they came with labels."""
        return None if self._weights.labels is None else list(self._weights.labels)

    @property
    def n_variables(self) -> int:
        return len(self._weights.diagonal)

    @property
    def n_pairs(self) -> int:
        """Pairs with a weight other than zero."""
        return len(self._weights.values) // 2

    def objective(self, state: Any) -> float:
        """The value of a state, from the original weights."""
        return self._evaluate(self._to_spins(state))

    def __repr__(self) -> str:
        sense = "maximise" if self.maximize else "minimise"
        return f"<Problem: {sense} {self.kind}, {self.n_variables:,} variables, {self.n_pairs:,} pairs>"

    @cached_property
    def _kernel(self) -> Kernel:
        return make_kernel(self._couplings)

    def _evaluate(self, spins: Spins) -> float:
        values = (spins > 0).view(np.int8) if self.kind == "qubo" else spins
        return isa.annealing.evaluate(*self._weights[:4], self.offset, values, self.kind == "max_cut")

    def _to_state(self, spins: Spins) -> Any:
        # Wide integers, since x @ Q @ x would wrap around in bytes.
        values = (spins > 0 if self.kind == "qubo" else spins).astype(np.int64)
        labels = self._weights.labels
        return values if labels is None else dict(zip(labels, values.tolist(), strict=True))

    def _to_spins(self, state: Any) -> Spins:
        if isinstance(state, Mapping) or (self._weights.labels and hasattr(state, "keys")):
            try:
                state = [state[label] for label in self._weights.labels or range(self.n_variables)]
            except KeyError as error:
                raise ValueError(f"the state has no value for the variable {error}") from None
        values = real_array("the state", state)
        if values.shape != (self.n_variables,):
            raise ValueError(f"the state must have {self.n_variables:,} values, not the shape {values.shape}")
        low = 0 if self.kind == "qubo" or (self.kind == "max_cut" and not values.all()) else -1
        wrong = values[(values != 1) & (values != low)]
        if len(wrong):
            raise ValueError(f"the values of a {self.kind} state are {low} and 1, not {wrong[0]:g}")
        return np.where(values > 0, np.int8(1), np.int8(-1))

    def _why_out_of_range(self) -> str:
        weights, every = self._weights, np.arange(self.n_variables)
        for values, first, second in (
            (weights.diagonal, every, every),
            (weights.values, weights.rows(), weights.neighbours),
        ):
            for k in np.flatnonzero(~np.isfinite(values))[:1]:
                return f"the weight of {weights.name(first[k], second[k])} is {values[k]}; it must be finite"
        return f"the weights total {self._total:g} in size; scale them to within {MIN_TOTAL:g} to {MAX_TOTAL:g}"

    def _state(self) -> State:
        weights = self._weights
        rows = weights.rows()
        upper = rows < weights.neighbours
        return {
            "kind": self.kind,
            "maximize": self.maximize,
            "offset": self.offset,
            "first": rows[upper].astype(np.int32),
            "second": weights.neighbours[upper],
            "weights": weights.values[upper],
            "linear": weights.diagonal,
            "labels": None if weights.labels is None else [_plain(label) for label in weights.labels],
        }

    @classmethod
    def _from_state(cls, state: State) -> "Problem":
        first, second, values, linear = (np.asarray(state[key]) for key in ("first", "second", "weights", "linear"))
        labels = None if state["labels"] is None else [_hashable(label) for label in state["labels"]]
        if (
            state["kind"] not in KINDS
            or not first.shape == second.shape == values.shape == (values.size,)
            or linear.ndim != 1
            or (labels is not None and len(set(labels)) != len(linear))
        ):
            raise ValueError("the parts of the problem do not fit together")
        weights = from_pairs(first, second, real_array("weights", values), len(linear))[0]
        weights = Weights(*weights[:3], real_array("linear", linear), labels)
        return cls(state["kind"], weights, state["offset"], state["maximize"])


def without_loops(name: str, weights: Weights) -> Weights:
    if np.count_nonzero(weights.diagonal):
        i = int(np.flatnonzero(weights.diagonal)[0])
        raise ValueError(f"{name} has {weights.diagonal[i]} at {weights.name(i, i)}, but its diagonal must be zero")
    return weights


def _by_label(h: Any, pairs: Mapping[Any, Any]) -> dict[Hashable, Any]:
    """A pandas Series has labels, as a dict does. Those of a vector are its positions."""
    if hasattr(h, "keys"):
        return dict(h)
    vector = real_array("h", h)
    if vector.ndim != 1:
        raise ValueError(f"h must be a vector or a dict, not of shape {vector.shape}")
    numbered = dict[Hashable, Any](enumerate(vector.tolist()))
    for label in isa.annealing.number_ends("J", pairs)[0] if numbered else ():
        if label not in numbered:
            raise ValueError(f"h is a vector for the variables 0 to {len(vector) - 1}, but J has {label!r}: use a dict")
    return numbered


def _biases(h: Any, weights: Weights) -> Floats:
    n = len(weights.diagonal)
    if isinstance(h, Mapping):
        if weights.labels is None:
            for stranger in (label for label in h if label not in range(n)):
                raise ValueError(f"h has the variable {stranger!r}, which is out of range for {n:,} variables")
        h = [h.get(label, 0) for label in weights.labels or range(n)]
    biases = real_array("h", h)
    if biases.shape != (n,):
        raise ValueError(f"h must have one value for each of {n:,} variables, not the shape {biases.shape}")
    return biases


def _plain(label: Any) -> Any:
    if type(label) is tuple:
        return [_plain(part) for part in label]
    return label.item() if isinstance(label, np.generic) else label


def _hashable(label: Any) -> Any:
    return tuple(map(_hashable, label)) if isinstance(label, list) else label
