"""The mapping of binary patterns to Q-ary ones of chapter 7."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.bits import Bits
from bitvec.encoding.columns import aligned, column_names
from bitvec.encoding.states import States, state_dtype
from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.threads import Progress
from bitvec.networks.committee import Committee
from bitvec.networks.estimator import Estimator
from bitvec.networks.perceptron import VectorPerceptron
from bitvec.storage import State
from bitvec.theory.predictor import fraction
from bitvec.theory.proximity import bit_flip_proximity, checked_proximity

MOST_BITS = 30


class BinaryMapping(Estimator):
    """Reads each `r` bits of a binary pattern as one of 2**r states, the first bit highest.

    A short last fragment is padded with zeros, and a fragment with an unknown bit is unknown. Alone, this is
    a transformer. With a `model` (a VectorPerceptron or Committee of 2**r states) it fits a copy, `model_`, and
    predicts through it. `proximity` is then the chance that a bit flips, or any 2**r x 2**r matrix; a chance
    also sets the distortion that the model is sized for. If the chance is not known, guess high.
    """

    def __init__(
        self, r: int, model: VectorPerceptron | Committee | None = None, *, proximity: float | ArrayLike | None = None
    ) -> None:
        self.r, self.model, self.proximity = r, model, proximity
        self._check_params()

    def _check_params(self) -> None:
        self._new_model()

    @property
    def n_states(self) -> int:
        return 1 << whole_number("r", self.r, 1, MOST_BITS)

    def _new_model(self) -> VectorPerceptron | Committee | None:
        n_states, proximity = self.n_states, self.proximity
        if self.model is None:
            if proximity is not None:
                raise ValueError("proximity is applied by a model: give one, as in BinaryMapping(r, model)")
            return None
        if not isinstance(self.model, VectorPerceptron | Committee):
            raise TypeError(f"model must be a VectorPerceptron or a Committee, not {type(self.model).__name__}")
        if self.model.n_states != n_states:
            raise ValueError(f"with r={self.r} the model needs {n_states:,} states, not {self.model.n_states:,}")
        if proximity is None:
            return self.model._like()
        if np.ndim(proximity):
            return self.model._like(proximity=checked_proximity(proximity, n_states))
        chance = fraction("proximity, as the chance of a flip,", proximity, 0, 0.49)
        return self.model._like(proximity=bit_flip_proximity(self.r, chance), distortion=1 - (1 - chance) ** self.r)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "BinaryMapping":
        """Note the length and spelling of the patterns, and fit the model, if there is one."""
        return self._begin("fit", X, y, threads, progress)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "BinaryMapping":
        """Store more patterns in the model."""
        if not self.__sklearn_is_fitted__():
            return self._begin("partial_fit", X, y, threads, progress)
        states = self.transform(X)
        if self.model_ is not None:
            self.model_.partial_fit(states, y, threads=threads, progress=progress)
        return self

    def _begin(
        self, method: str, X: ArrayLike, y: ArrayLike | None, threads: int | None, progress: Progress | None
    ) -> "BinaryMapping":
        model, bits = self._new_model(), Bits.read("X", X)
        if model is not None:
            getattr(model, method)(_fragments(bits, int(self.r)), y, threads=threads, progress=progress)
        self.model_, self.r_, self._low = model, int(self.r), bits.low or 0
        self.n_features_in_, self.columns_ = bits.ones.shape[1], column_names(X)
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The states of binary patterns, which are 0/1 or -1/+1. This needs no `fit`."""
        if self.__sklearn_is_fitted__():
            return _fragments(Bits.read("X", aligned("X", X, self.columns_), self.n_features_in_), self.r_)
        self._check_params()
        return _fragments(Bits.read("X", X), int(self.r))

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> NDArray[Any]:
        return self.fit(X, y).transform(X)

    def inverse_transform(self, X: ArrayLike) -> NDArray[np.int8]:
        """The bits of states, with the length and spelling of the fitted patterns."""
        self._require_fitted()
        r, length = self.r_, self.n_features_in_
        states = States.read("X", X, 1 << r, -(-length // r)).check()
        bits = np.empty((*states.values.shape, r), np.int8)
        for bit in range(r):
            bits[:, :, bit] = states.values >> min(r - 1 - bit, 8 * states.values.itemsize) & 1
        bits = bits.reshape(len(bits), bits.shape[1] * r)[:, :length]
        bits = 2 * bits - 1 if self._low else bits
        if states.unknown is None:
            return bits
        return np.ma.MaskedArray(bits, states.unknown.repeat(r, axis=1)[:, :length])

    def _fitted_model(self) -> VectorPerceptron | Committee:
        self._require_fitted()
        if self.model_ is None:
            raise ValueError("this BinaryMapping has no model: give one, as in BinaryMapping(r, model)")
        return self.model_

    def predict_rows(
        self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int64]:
        """The row numbers of the patterns, with -1 for none."""
        return self._fitted_model().predict_rows(self.transform(Y), threads=threads, progress=progress)

    def predict(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The labels of the patterns, else their row numbers."""
        return self._fitted_model().predict(self.transform(Y), threads=threads, progress=progress)

    def score(self, Y: ArrayLike, y: ArrayLike | None = None) -> float:
        """The share of queries that are given their label; without y, query i should name row i."""
        return self._fitted_model().score(self.transform(Y), y)

    def footprint(self) -> Footprint:
        """The model's: (38) with its sizes rounded up. The mapping itself holds nothing."""
        self._require_fitted()
        return Footprint(0, 0, {}, 0, 0) if self.model_ is None else self.model_.footprint()

    def _learnt(self) -> State:
        return {"model": self.model_, "r": self.r_, "n_bits": self.n_features_in_, "low": self._low}

    def _restore(self, learnt: State) -> None:
        if not isinstance(learnt["model"], VectorPerceptron | Committee | None):
            raise ValueError("its model is neither a perceptron nor a committee")
        self.model_, self.r_ = learnt["model"], whole_number("r", learnt["r"], 1, MOST_BITS)
        self._low = whole_number("the low state", learnt["low"], -1, 0)
        self.n_features_in_ = whole_number("n_bits", learnt["n_bits"], 1)


def _fragments(bits: Bits, r: int) -> NDArray[Any]:
    def cut(ones: NDArray[np.bool_]) -> NDArray[Any]:
        states = np.empty((len(ones), -(-ones.shape[1] // r)), state_dtype(1 << r))
        isa.networks.cut_fragments(np.ascontiguousarray(np.packbits(ones, axis=1)), r, states)
        return states

    states = cut(bits.ones)
    return states if bits.unknown is None else np.ma.MaskedArray(states, cut(bits.unknown) != 0)
