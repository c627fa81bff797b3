"""The Hopfield network."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.bits import Bits, line_words, pack, unpack
from bitvec.encoding.states import rows_a_step
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, run_ranges
from bitvec.networks.estimator import Estimator, stored_array
from bitvec.networks.hopfield_rules import RULES, Order, Packed
from bitvec.networks.recall import MOST_SWEEPS, Recall
from bitvec.storage import State
from bitvec.theory.laws import Floats
from bitvec.theory.predictor import one_of


class Hopfield(Estimator):
    """An associative memory of binary patterns, given as 0/1 or as -1/+1.

    `rule` is "hebb", "clipped" (the signs of Hebb's weights) or "projection", which also holds patterns that
    are alike. Neuron i becomes +1 when its field reaches `thresholds[i]`, so sgn(0) is +1.
    """

    def __init__(self, *, rule: str = "hebb", thresholds: ArrayLike = 0.0) -> None:
        self.rule, self.thresholds = rule, thresholds
        self._check_params()

    def _check_params(self) -> None:
        one_of("rule", self.rule, *RULES)
        thresholds = np.asarray(self.thresholds)
        if thresholds.dtype.kind not in "iuf" or thresholds.ndim > 1 or not np.isfinite(thresholds).all():
            raise ValueError(f"thresholds must be a finite number, or one a neuron, not {self.thresholds!r}")

    def fit(self, X: ArrayLike, y: None = None, *, progress: Progress | None = None) -> "Hopfield":
        """Forget everything and store the rows of X."""
        self._check_params()
        bits = Bits.read("X", X).complete("X")
        length = bits.ones.shape[1]
        if np.shape(self.thresholds) not in ((), (length,)):
            raise ValueError(f"thresholds has {np.size(self.thresholds):,} entries for {length:,} neurons")
        thresholds = np.broadcast_to(np.asarray(self.thresholds, np.float64), length).copy()
        self._adopt(self.rule, pack(bits.ones, line_words(length)), thresholds, bits.low, progress)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, *, progress: Progress | None = None) -> "Hopfield":
        """Store more rows. The weights are those that one `fit` of all the rows would give."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, progress=progress)
        bits = self._read("X", X).complete("X")
        patterns = np.concatenate([self._rule.patterns[:, 0], self._pack(bits.ones)])
        self._adopt(self.rule_, patterns, self.thresholds_, bits.low if self._low is None else self._low, progress)
        return self

    def _adopt(
        self, rule: str, patterns: Packed, thresholds: Floats, low: int | None, progress: Progress | None
    ) -> None:
        self._rule = RULES[rule](patterns, len(thresholds), thresholds, progress)
        self.rule_, self.thresholds_, self._low, self.n_patterns_ = rule, thresholds, low, len(patterns)
        self._biased, self.n_features_in_ = bool(thresholds.any()), len(thresholds)

    def _read(self, name: str, rows: ArrayLike) -> Bits:
        self._require_fitted()
        return Bits.read(name, rows, self.n_features_in_)

    def _pack(self, ones: NDArray[Any]) -> Packed:
        return pack(ones, line_words(self.n_features_in_))

    def _complete(self, rows: ArrayLike) -> Packed:
        ones = self._read("Y", rows).complete("Y").ones
        return self._pack(ones)

    def recall(
        self,
        Y: ArrayLike,
        *,
        synchronous: bool = False,
        max_sweeps: int = 100,
        seed: int | None = None,
        trajectory: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Recall:
        """Let each cue settle; the states come back spelt as the cues were.

        Neurons are updated in order, or with a `seed` in a new random order each sweep, or if `synchronous`
        all at once. Masked or NaN neurons start from the field of the known ones.
        """
        max_sweeps = whole_number("max_sweeps", max_sweeps, 1, MOST_SWEEPS)
        seed = None if seed is None else whole_number("seed", seed)
        cues = self._read("Y", Y)
        states, count = self._start(cues), len(cues.ones)
        alignments, sweeps = np.empty(count), np.empty(count, np.int64)
        converged, oscillating = np.zeros((2, count), np.bool_)
        history = [states.copy()] if trajectory else None

        def settle(start: int, stop: int) -> None:
            sweep, rows = self._rule.sweeper(), np.arange(start, stop)
            current = earlier = states[start:stop].copy()
            for number, order in zip(range(1, max_sweeps + 1), self._orders(synchronous, seed), strict=False):
                updated = current.copy()
                alignments[rows], sweeps[rows] = sweep(updated, order), number
                states[rows] = updated
                if history is not None:
                    history.append(states.copy())
                converged[rows] = stopped = (updated == current).all(axis=1)
                if synchronous and number > 1:
                    oscillating[rows] = cycled = (updated == earlier).all(axis=1)
                    stopped |= cycled
                earlier, current = current, updated
                if stopped.all():
                    break
                if stopped.any():
                    rows, earlier, current = rows[~stopped], earlier[~stopped], current[~stopped]
            if not converged[start:stop].all():
                unsettled = start + np.flatnonzero(~converged[start:stop])
                alignments[unsettled] = sweep(states[unsettled], None)

        step = max(1, count) if trajectory else max(16, rows_a_step(self._rule.patterns.nbytes))
        run_ranges(settle, count, threads=threads, progress=progress, step=step)
        low = next((low for low in (cues.low, self._low) if low is not None), -1)
        steps = None if history is None else unpack(np.array(history), self.n_features_in_, low)
        energy = self._energy(states, alignments)
        return Recall(unpack(states, self.n_features_in_, low), energy, sweeps, converged, oscillating, steps)

    def _orders(self, synchronous: bool, seed: int | None) -> Iterator[Order]:
        """The same for every cue, so that an answer does not depend on the rest of its batch."""
        if synchronous or seed is None:
            return repeat(None if synchronous else np.arange(self.n_features_in_))
        return map(np.random.default_rng(seed).permutation, repeat(self.n_features_in_))

    def _start(self, cues: Bits) -> Packed:
        if cues.unknown is None:
            return self._pack(cues.ones)
        return self._pack(np.where(cues.unknown, self._fields(cues) >= self.thresholds_, cues.ones))

    def _fields(self, bits: Bits) -> Floats:
        fields = self._rule.fields(self._pack(bits.ones))
        if bits.unknown is None:
            return fields
        # Unknown neurons were read as +1. Their part cancels against the same as -1.
        return (fields + self._rule.fields(self._pack(bits.ones & ~bits.unknown))) / 2

    def _energy(self, states: Packed, alignments: Floats) -> Floats:
        if not self._biased:
            return -0.5 * alignments
        return np.einsum("ri,i->r", unpack(states, self.n_features_in_, -1), self.thresholds_) - 0.5 * alignments

    def predict(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The states that `recall` reaches."""
        return self.recall(Y, threads=threads, progress=progress).states

    def fields(self, Y: ArrayLike) -> Floats:
        """[row, neuron]: the weighted sums of the other spins, before the threshold is taken off."""
        return self._fields(self._read("Y", Y))

    def energy(self, Y: ArrayLike) -> Floats:
        """(2.8) for each row, with the thresholds' term."""
        states = self._complete(Y)
        return self._energy(states, self._rule.sweeper()(states.copy(), None))

    def overlap(self, Y: ArrayLike) -> Floats:
        """[row, stored pattern]: (2.14), from -1 for the opposite pattern to 1 for the pattern itself."""
        states = self._complete(Y)
        return self._rule.overlaps(states) / self.n_features_in_

    def weights(self) -> Floats:
        """The n x n matrix, formed anew: recall does not need it."""
        self._require_fitted()
        require_memory(f"a matrix of {self.n_features_in_:,} squared weights", 8 * self.n_features_in_**2)
        weights = self._rule.dense()
        np.fill_diagonal(weights, 0)
        return weights

    def footprint(self) -> Footprint:
        """By formula, n^2 weights of 4 bytes, or of 2 bits if clipped, and n(n - 1) additions a sweep."""
        self._require_fitted()
        n, rule = self.n_features_in_, self._rule
        parts = {name: array.nbytes for name, array in rule.arrays.items()}
        read = rule.patterns if self.rule_ == "hebb" else rule.arrays["weights"]
        return Footprint(
            formula_bytes=-(-n * n // 4) if self.rule_ == "clipped" else 4 * n * n,
            weight_bytes=parts["weights"],
            parts={**parts, "patterns": rule.patterns.nbytes, "thresholds": 12 * n},
            operations=n * (n - 1),
            word_operations=read.size,
        )

    def _learnt(self) -> State:
        patterns = np.ascontiguousarray(self._rule.patterns[:, 0])
        return {"rule": self.rule_, "patterns": patterns, "thresholds": self.thresholds_, "low": self._low}

    def _restore(self, learnt: State) -> None:
        one_of("rule", learnt["rule"], *RULES)
        length = whole_number("the number of neurons", len(learnt["thresholds"]), 1)
        thresholds = stored_array("thresholds", learnt["thresholds"], np.float64, (length,))
        shape = len(learnt["patterns"]), line_words(length)
        patterns = stored_array("patterns", learnt["patterns"], np.uint64, shape)
        if learnt["low"] not in (None, 0, -1) or not np.isfinite(thresholds).all():
            raise ValueError("its thresholds or its spelling of states are not valid")
        self._adopt(learnt["rule"], pack(unpack(patterns, length), shape[1]), thresholds, learnt["low"], None)
