"""The Hopfield network."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.bits import Bits, line_words, pack, unpack
from bitvec.encoding.columns import aligned, column_names
from bitvec.encoding.states import rows_a_step
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, run_ranges, thread_count
from bitvec.networks.estimator import Estimator, stored_array
from bitvec.networks.hopfield_rules import RULES, Packed
from bitvec.networks.recall import MOST_SWEEPS, Recall
from bitvec.storage import State
from bitvec.theory.laws import Floats
from bitvec.theory.predictor import one_of

CONVERGED, OSCILLATING = 1, 2  # How the kernel says that a cue ended.


@lru_cache(maxsize=4)
def _order(n_neurons: int, seed: int | None) -> NDArray[np.int64]:
    """Kept, since drawing an order takes longer than recalling one cue."""
    return np.arange(n_neurons) if seed is None else np.random.default_rng(seed).permutation(n_neurons)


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

    def fit(
        self, X: ArrayLike, y: None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Hopfield":
        """Forget everything and store the rows of X."""
        self._check_params()
        bits = Bits.read("X", X).complete("X")
        length = bits.ones.shape[1]
        if np.shape(self.thresholds) not in ((), (length,)):
            raise ValueError(f"thresholds has {np.size(self.thresholds):,} entries for {length:,} neurons")
        thresholds = np.broadcast_to(np.asarray(self.thresholds, np.float64), length).copy()
        self._adopt(self.rule, pack(bits.ones, line_words(length)), thresholds, bits.low, threads, progress)
        self.columns_ = column_names(X)
        return self

    def partial_fit(
        self, X: ArrayLike, y: None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Hopfield":
        """Store more rows. The weights are those that one `fit` of all the rows would give."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, threads=threads, progress=progress)
        bits = self._read("X", X).complete("X")
        patterns = np.concatenate([self._rule.patterns[:, 0], self._pack(bits.ones)])
        low = bits.low if self._low is None else self._low
        self._adopt(self.rule_, patterns, self.thresholds_, low, threads, progress)
        return self

    def _adopt(
        self,
        rule: str,
        patterns: Packed,
        thresholds: Floats,
        low: int | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        run = partial(run_ranges, threads=thread_count(threads), progress=progress)
        self._rule = RULES[rule](patterns, len(thresholds), thresholds, run)
        self.rule_, self.thresholds_, self._low, self.n_patterns_ = rule, thresholds, low, len(patterns)
        self._rows_a_step = rows_a_step(self._rule.arrays["weights"].nbytes)
        self._biased, self.n_features_in_ = bool(thresholds.any()), len(thresholds)

    def _read(self, name: str, rows: ArrayLike) -> Bits:
        self._require_fitted()
        return Bits.read(name, aligned(name, rows, self.columns_), self.n_features_in_)

    def _pack(self, ones: NDArray[Any]) -> Packed:
        return pack(ones, line_words(self.n_features_in_))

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

        Neurons are updated in order, or with a `seed` in one random order that every cue and sweep shares,
        or if `synchronous` all at once. Masked or NaN neurons start from the field of the known ones.
        """
        max_sweeps = whole_number("max_sweeps", max_sweeps, 1, MOST_SWEEPS)
        cues, seed = self._read("Y", Y), None if seed is None else whole_number("seed", seed)
        order = None if synchronous else _order(self.n_features_in_, seed)
        ones = cues.ones
        if cues.unknown is not None:
            ones = np.where(cues.unknown, self._fields(cues, threads, None) >= self.thresholds_, ones)
        low = cues.low if cues.low is not None else self._low if self._low is not None else -1
        result = self._settle(ones, order, max_sweeps, low, threads, progress)
        if not trajectory:
            return result
        steps = [np.where(ones, np.int8(1), np.int8(low))]
        for done in range(result.sweeps.max(initial=0)):
            updated = self._settle(steps[-1] > 0, order, 1, low, threads, None).states
            steps.append(np.where(result.sweeps[:, None] > done, updated, steps[-1]))
        return replace(result, trajectory=np.array(steps))

    def _settle(
        self,
        ones: NDArray[np.bool_],
        order: NDArray[np.int64] | None,
        max_sweeps: int,
        low: int,
        threads: int | None,
        progress: Progress | None,
    ) -> Recall:
        rule, count = self._rule, len(ones)
        states, alignments = np.empty(ones.shape, np.int8), np.empty(count)
        sweeps, endings = np.empty(count, np.int64), np.empty(count, np.uint8)
        cues = np.ascontiguousarray(ones).view(np.uint8)

        def settle(start: int, stop: int) -> None:
            rule.compiled().settle(cues, order, max_sweeps, low, states, alignments, sweeps, endings, start, stop)

        run_ranges(settle, count, threads=threads, progress=progress, step=self._rows_a_step)
        energy = alignments / (-2 * rule.divisor)
        if self._biased:
            energy += np.einsum("ri,i->r", np.where(states > 0, np.int8(1), np.int8(-1)), self.thresholds_)
        return Recall(states, energy, sweeps, endings == CONVERGED, endings == OSCILLATING)

    def _fields(self, bits: Bits, threads: int | None, progress: Progress | None) -> Floats:
        if bits.unknown is not None:
            # Unknown neurons were read as +1. Their part cancels against the same as -1.
            readings = bits.ones, bits.ones & ~bits.unknown
            high, low = (self._fields(Bits(ones, None, None), threads, progress) for ones in readings)
            return (high + low) / 2
        states, fields = self._pack(bits.ones), np.empty(bits.ones.shape)
        run_ranges(
            lambda start, stop: self._rule.compiled().all_fields(states, fields, start, stop),
            len(states),
            threads=threads,
            progress=progress,
            step=self._rows_a_step,
        )
        fields /= self._rule.divisor
        return fields

    def predict(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The states that `recall` reaches."""
        return self.recall(Y, threads=threads, progress=progress).states

    def fields(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> Floats:
        """[row, neuron]: the weighted sums of the other spins, before the threshold is taken off."""
        return self._fields(self._read("Y", Y), threads, progress)

    def energy(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> Floats:
        """(2.8) for each row, with the thresholds' term."""
        return self._settle(self._read("Y", Y).complete("Y").ones, None, 0, -1, threads, progress).energy

    def overlap(self, Y: ArrayLike) -> Floats:
        """[row, stored pattern]: (2.14), from -1 for the opposite pattern to 1 for the pattern itself."""
        states = self._pack(self._read("Y", Y).complete("Y").ones)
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
        self._adopt(learnt["rule"], pack(unpack(patterns, length), shape[1]), thresholds, learnt["low"], None, None)
