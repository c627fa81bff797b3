"""The vector perceptron of chapter 5, in all six forms of Table 2."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.columns import aligned, column_names
from bitvec.encoding.keys import MOST_PATTERNS, KeyDirectory, balanced_keys, key_count
from bitvec.encoding.labels import Labels, joined_labels, labels_of, loaded_labels, read_labels, saved_labels
from bitvec.encoding.states import States, first_occurrences, row_hashes
from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.threads import Progress
from bitvec.networks.estimator import Estimator, stored_array
from bitvec.networks.planning import Target, Trial, design_for_more, first_design
from bitvec.networks.smoothing import Smoothing
from bitvec.networks.weights import Weights
from bitvec.storage import State
from bitvec.theory.design import MOST_STATES, Design, resolve_binarized, state_count
from bitvec.theory.predictor import LOWEST_ERROR_RATE, fraction, one_of
from bitvec.theory.proximity import checked_proximity

# With no capacity given, a first `partial_fit` plans for this many such batches, and this many patterns.
PLANNED_BATCHES, PLANNED_PATTERNS = 4, 1024
# Later patterns are measured once there are this many.
MEASURED_BATCH = 64


class VectorPerceptron(Estimator):
    """Names the stored pattern that a damaged one came from, in one pass and without keeping the patterns.

    Patterns are rows of states from 0 to `n_states` - 1; masked or NaN cells are unknown and add nothing.
    Each pattern has a key of `n_outputs` outputs with `n_output_states` states. Sizes left out are chosen so
    that `capacity` patterns (by default those of `fit`) err at `error_rate` when each input is replaced with
    chance `distortion`, and are enlarged if the real patterns do worse. Ties go to the lowest state.

    `proximity[k, l]` says how near a query's state l is to a stored state k. Binarized weights `smooth` by it
    either the "weights", at no cost to a query, or the "query", which holds more and costs Q times as much.

    Attributes, once fitted:
        design_: the kind and sizes; also as `n_features_in_`, `n_outputs_` and `n_output_states_`.
        table_: the weights, read-only. Binarized phaseless: uint64 [input, state, word], where state k of
            output i is column i * n_output_states_ + k, and column c is bit c % 64 of word c // 64.
        keys_: the user's keys, or None for balanced ones (see `bitvec.encoding.keys.balanced_keys`).
        labels_: y, or None.
        n_patterns_, capacity_: the patterns stored, and the most that can be.
        measured_error_: the error on damaged copies of a sample of the patterns last given.
    """

    labels_: Labels
    _unmeasured: tuple[States, NDArray[np.intp]] | None

    def __init__(
        self,
        n_states: int,
        *,
        kind: str = "phaseless",
        binarized: bool | None = None,
        n_outputs: int | None = None,
        n_output_states: int | None = None,
        capacity: int | None = None,
        distortion: float = 0.3,
        error_rate: float = 0.01,
        proximity: ArrayLike | None = None,
        smooth: str = "weights",
    ) -> None:
        self.n_states, self.kind, self.binarized = n_states, kind, binarized
        self.n_outputs, self.n_output_states, self.capacity = n_outputs, n_output_states, capacity
        self.distortion, self.error_rate = distortion, error_rate
        self.proximity, self.smooth = proximity, smooth
        self._check_params()

    def _check_params(self) -> None:
        binarized = resolve_binarized(self.kind, self.binarized)
        state_count("n_states", self.n_states, self.kind)
        if self.n_output_states is not None:
            state_count("n_output_states", self.n_output_states, self.kind)
        if self.n_outputs is not None:
            whole_number("n_outputs", self.n_outputs, 1, MOST_STATES)
        if self.capacity is not None:
            whole_number("capacity", self.capacity, 1, MOST_PATTERNS)
        one_of("smooth", self.smooth, "weights", "query")
        if self.smooth == "query" and not binarized:
            raise ValueError("smooth='query' is for binarized weights; on others it would change nothing")
        if self._target().proximity is not None and self.kind == "phase":
            raise ValueError("a proximity measure needs a kind other than 'phase'")

    def _target(self) -> Target:
        return Target(
            fraction("distortion", self.distortion),
            fraction("error_rate", self.error_rate, LOWEST_ERROR_RATE, 0.25),
            None if self.proximity is None else checked_proximity(self.proximity, self.n_states),
        )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        keys: ArrayLike | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "VectorPerceptron":
        """Forget everything and store the rows of X, with labels y. `keys`, one a row, replace balanced ones."""
        return self._begin(X, y, keys, False, threads, progress)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        keys: ArrayLike | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "VectorPerceptron":
        """Store more rows. Going past `capacity_` is an error that changes nothing."""
        if not self.__sklearn_is_fitted__():
            return self._begin(X, y, keys, True, threads, progress)
        design, first_row = self.design_, self.n_patterns_
        patterns = States.read("X", aligned("X", X, self.columns_), design.n_states, design.n_inputs).check()
        count = len(patterns.values)
        labels = joined_labels(self.labels_, first_row, read_labels(y, count))
        if (keys is None) != (self.keys_ is None):
            raise ValueError("keys must be given with every batch of patterns or with none")
        given = None if keys is None else _read_keys(keys, count, design.n_output_states, design.n_outputs)
        distinct = _distinct(patterns, given)
        if self._hashes is not None and len(self._hashes):
            hashes = row_hashes(patterns)[distinct]
            distinct = distinct[self._hashes[np.searchsorted(self._hashes[:-1], hashes)] != hashes]
        self._add(patterns, given, distinct, threads, progress)
        self.labels_ = labels
        if given is None:
            self._measure_later(patterns.take(distinct), first_row + distinct, threads)
        return self

    def _measure_later(self, patterns: States, rows: NDArray[np.intp], threads: int | None) -> None:
        """Short batches are put by until there are enough patterns to measure an error on."""
        if self._unmeasured is not None:
            patterns, rows = self._unmeasured[0].joined(patterns), np.concatenate([self._unmeasured[1], rows])
        self._unmeasured = (patterns, rows) if len(rows) < MEASURED_BATCH else None
        if self._unmeasured is None:
            trial = Trial(patterns, rows, self.design_.phase, self._target())
            self.measured_error_ = self._measure(trial, None, threads)
            if self.n_output_states is None:
                trial.warn_if_missed(self.measured_error_, self.design_, self.n_patterns_)

    def _begin(
        self,
        X: ArrayLike,
        y: ArrayLike | None,
        keys: ArrayLike | None,
        in_parts: bool,
        threads: int | None,
        progress: Progress | None,
    ) -> "VectorPerceptron":
        self._check_params()
        patterns = States.read("X", X, self.n_states).check()
        count, length = patterns.values.shape
        labels, target = read_labels(y, count), self._target()
        planned = int(self.capacity or 0) or (max(PLANNED_BATCHES * count, PLANNED_PATTERNS) if in_parts else count)
        n_outputs, n_output_states, given = self.n_outputs, self.n_output_states, None
        if keys is not None:
            given = _read_keys(keys, count, n_output_states or MOST_STATES, n_outputs)
            n_outputs, highest = given.shape[1], int(given.max(initial=1))
            n_output_states = n_output_states or (highest | (self.kind == "phase")) + 1
        like = Design(length, self.n_states, 1, 2, self.kind, self.binarized)
        design = first_design(like, max(1, planned), target, n_outputs, n_output_states)
        # A fresh model takes the patterns, so that a failure leaves this one as it was.
        fresh, distinct = self._like(), _distinct(patterns, given)
        trial = Trial(patterns, np.arange(count), like.phase, target) if count else None

        def fit(design: Design) -> float:
            limit = planned if n_output_states is None or self.capacity else None
            fresh._allocate(design, target, planned, limit, given is not None, in_parts or planned > count)
            fresh._hashes = np.empty(0, np.uint64) if given is None else None
            fresh._add(patterns, given, distinct, threads, progress)
            fresh.measured_error_ = fresh._measure(trial, given, threads) if trial else math.nan
            return fresh.measured_error_

        if trial and n_output_states is None:
            if planned > count:
                seen, alone = patterns.take(distinct), self._like(capacity=None)
                design = design_for_more(
                    design, seen, planned, target, n_outputs, lambda: alone.fit(seen.array(), threads=threads).design_
                )
            trial.fit_until_met(design, planned, n_outputs, fit)
        else:
            fit(design)
        fresh.labels_, fresh.columns_ = labels, column_names(X)
        self.__dict__.update(fresh.__dict__)
        return self

    def _fit_unmeasured(self, patterns: States, threads: int | None) -> "VectorPerceptron":
        """Store distinct, checked patterns at the sizes given, for a committee that measures itself."""
        count, length = patterns.values.shape
        like, target = Design(length, self.n_states, 1, 2, self.kind, self.binarized), self._target()
        design = first_design(like, count, target, self.n_outputs, self.n_output_states)
        self._allocate(design, target, count, None, False, False)
        self._add(patterns, None, np.arange(count), threads, None)
        return self

    def _allocate(
        self, design: Design, target: Target, planned: int, limit: int | None, own_keys: bool, growing: bool
    ) -> None:
        n_keys = MOST_PATTERNS if own_keys else key_count(design)
        if (self.capacity or 0) > n_keys:
            raise ValueError(
                f"{design.n_outputs} outputs of {design.n_output_states:,} states have {n_keys:,} keys, "
                f"too few for a capacity of {self.capacity:,}"
            )
        smoothing = None
        if target.proximity is not None:
            load = max(1, planned if own_keys else -(-planned // design.n_output_states))
            smoothing = Smoothing.of(target.proximity, design, self.smooth == "query", load)
        self._adopt(Weights.empty(design, growing=growing, smoothing=smoothing))
        self.n_patterns_, self.capacity_ = 0, n_keys if limit is None else limit
        self.keys_: NDArray[np.int32] | None = np.empty((0, design.n_outputs), np.int32) if own_keys else None
        self.labels_ = None
        self.measured_error_ = math.nan

    def _adopt(self, weights: Weights) -> None:
        self._weights, self.design_ = weights, weights.design
        self.n_outputs_, self.n_output_states_ = weights.design.n_outputs, weights.design.n_output_states
        self._directory: KeyDirectory | None = None
        # Sorted, and kept while there is room, so that a later copy of a pattern is known for one.
        self._hashes: NDArray[np.uint64] | None = None
        self._unmeasured = None
        self.n_features_in_ = weights.design.n_inputs

    def _add(
        self,
        patterns: States,
        given: NDArray[np.int32] | None,
        distinct: NDArray[np.intp],
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        design, count = self.design_, len(patterns.values)
        if self.n_patterns_ + count > self.capacity_:
            raise ValueError(
                f"{self.n_patterns_ + count:,} patterns are more than the capacity of {self.capacity_:,} "
                f"({design.n_outputs} outputs of {design.n_output_states:,} states): plan for them with "
                "capacity=, or use a Committee, which grows"
            )
        keys = balanced_keys(self.n_patterns_ + distinct, design) if given is None else given
        taught = patterns if len(distinct) == count else patterns.take(distinct)
        self._weights.learn(taught, States("keys", keys, None, design.n_output_states), threads, progress)
        if given is not None and self.keys_ is not None:
            self.keys_, self._directory = np.concatenate([self.keys_, given]), None
        self.n_patterns_ += count
        if self.n_patterns_ == self.capacity_:
            self._weights.counts = self._hashes = None
        if self._hashes is not None:
            # A stable sort merges two sorted runs in one pass.
            self._hashes = np.sort(np.concatenate([self._hashes, np.sort(row_hashes(taught))]), kind="stable")

    def _measure(self, trial: Trial, given: NDArray[np.int32] | None, threads: int | None) -> float:
        if given is None:
            return trial.error(lambda queries: self.predict_rows(queries, threads=threads))
        return float((self.predict_keys(trial.queries, threads=threads) != given[trial.rows]).any(axis=1).mean())

    @property
    def table_(self) -> NDArray[Any]:
        self._require_fitted()
        view = self._weights.table.view()
        view.flags.writeable = False
        return view

    def weights(self) -> NDArray[Any]:
        """A copy of the weights as numbers: [input, its state or axis, output, its state or axis]."""
        self._require_fitted()
        return self._weights.dense()

    def _read(self, Y: ArrayLike) -> States:
        self._require_fitted()
        return States.read("Y", aligned("Y", Y, self.columns_), self.design_.n_states, self.n_features_in_)

    def _rows_of(self, keys: NDArray[np.int32]) -> NDArray[np.int64]:
        if self.keys_ is None or not self.n_patterns_:
            rows = np.empty(len(keys), np.int64)
            isa.networks.balanced_rows(keys, self.n_output_states_, self.design_.phase, self.n_patterns_, rows)
            return rows
        self._directory = directory = self._directory or KeyDirectory(self.keys_, self.n_output_states_)
        return directory.find(keys)

    def predict_keys(
        self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int32]:
        """The states of the outputs, one row a query."""
        queries = self._read(Y)
        keys = np.empty((len(queries.values), self.n_outputs_), np.int32)
        self._weights.answer(queries, keys, None, None, threads, progress)
        return keys

    def predict_rows(
        self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int64]:
        """The row numbers of the patterns, with -1 for a key that no pattern has."""
        return self._rows_of(self.predict_keys(Y, threads=threads, progress=progress))

    def predict(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The labels of the patterns, else their row numbers. A key that none has gives -1, or "" among text."""
        return labels_of(self.predict_rows(Y, threads=threads, progress=progress), self.labels_)

    def fields(self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """[query, output, state or axis]: the sums of weights; with the linear term, Q times the centred sums."""
        queries = self._read(Y)
        return self._weights.fields(queries, threads, progress)

    def score(self, Y: ArrayLike, y: ArrayLike | None = None) -> float:
        """The share of queries that are given their label; without y, query i should name row i."""
        return accuracy(self, Y, y)

    def footprint(self) -> Footprint:
        """Bytes and operations by Table 2, beside the real ones."""
        self._require_fitted()
        smoothing = self._weights.smoothing
        return self._weights.footprint(
            self.design_.operations * (self.design_.n_states if smoothing and smoothing.on_query else 1),
            keys=0 if self.keys_ is None else self.keys_.nbytes,
            hashes=0 if self._hashes is None else self._hashes.nbytes,
            labels=0 if self.labels_ is None else self.labels_.nbytes,
        )

    def _learnt(self) -> State:
        return {
            "weights": self._weights.state(),
            "n_patterns": self.n_patterns_,
            "capacity": self.capacity_,
            "keys": self.keys_,
            "labels": saved_labels(self.labels_),
            "measured_error": self.measured_error_,
            **({} if self._hashes is None else {"hashes": self._hashes}),
        }

    def _restore(self, learnt: State) -> None:
        self._adopt(Weights.from_state(learnt["weights"]))
        self.capacity_ = whole_number("capacity", learnt["capacity"], 0, MOST_PATTERNS)
        self.n_patterns_ = whole_number("n_patterns", learnt["n_patterns"], 0, self.capacity_)
        keys, shape = learnt["keys"], (self.n_patterns_, self.n_outputs_)
        self.keys_ = None if keys is None else stored_array("keys", keys, np.int32, shape)
        self.labels_ = loaded_labels(learnt["labels"], self.n_patterns_)
        self.measured_error_ = float(learnt["measured_error"])
        if (hashes := learnt.get("hashes")) is not None:
            self._hashes = stored_array("hashes", hashes, np.uint64, (np.size(hashes),))


def accuracy(model: Any, Y: Any, y: ArrayLike | None) -> float:
    rows, labels = model.predict_rows(Y), model.labels_
    found, wanted = labels_of(rows, labels), read_labels(y, len(rows))
    if wanted is None:
        return float(np.mean(rows == np.arange(len(rows))))
    if (found.dtype.kind == "U") != (wanted.dtype.kind == "U"):
        raise TypeError(f"this model answers with {found.dtype}, but y holds {wanted.dtype}")
    right = found == wanted
    if labels is not None:  # No answer is right only for a stranger, even where -1 is some pattern's label.
        right[rows < 0] &= ~np.isin(wanted[rows < 0], labels)
    return float(right.mean())


def _read_keys(keys: ArrayLike, count: int, n_states: int, n_outputs: int | None) -> NDArray[np.int32]:
    if np.ndim(keys) == 1 and count > 1:
        keys = np.reshape(keys, (-1, 1))
    states = States.read("keys", keys, n_states, n_outputs).check()
    if len(states.values) != count or states.unknown is not None:
        raise ValueError(f"keys must have one complete row for each of {count:,} patterns")
    return states.values.astype(np.int32)


def _distinct(patterns: States, given: NDArray[np.int32] | None) -> NDArray[np.intp]:
    """The rows to teach. Copies would tie at every output and could spell a third key, so the first stands for all."""
    rows = np.arange(len(patterns.values))
    return rows if given is not None or len(rows) < 2 else rows[first_occurrences(patterns) == rows]
