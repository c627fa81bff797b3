"""The committee of perceptrons of chapter 6."""

import math
import warnings
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.columns import aligned, column_names
from bitvec.encoding.keys import key_count
from bitvec.encoding.labels import Labels, joined_labels, labels_of, loaded_labels, read_labels, saved_labels
from bitvec.encoding.states import States, first_occurrences, read_matrix, rows_a_step
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, run_ranges
from bitvec.networks.confidence import Judge
from bitvec.networks.estimator import Estimator, stored_array
from bitvec.networks.perceptron import VectorPerceptron, accuracy
from bitvec.networks.planning import Trial, apparent_states, first_design
from bitvec.networks.weights import table_bytes
from bitvec.storage import State
from bitvec.theory.design import MOST_STATES, Design
from bitvec.theory.laws import Floats
from bitvec.theory.predictor import fraction, one_of
from bitvec.theory.tails import fisher_confidence

MOST_MEMBERS = 2**16
# A confidence that no random query reaches. Two members reach it only if their patterns are alike.
SURE = 20.0
Queries = ArrayLike | Mapping[int, ArrayLike]
"""Rows for every member that they fit, or rows for each member by its number."""


@dataclass(frozen=True, eq=False)
class Vote:
    """One entry a query."""

    rows: NDArray[np.int64]
    """-1 if the query is rejected, or no member names a pattern."""
    members: NDArray[np.int64]
    """The most confident member, or -1 likewise."""
    confidence: Floats
    """That member's, even if it is rejected; -inf if there is none."""


class Committee(Estimator):
    """Perceptrons on disjoint shares of the patterns; the most confident one answers.

    `fit` splits the patterns at random among `n_members`. The parameters from `kind` on are those of each
    member (see VectorPerceptron), except that `error_rate` is the whole committee's. `add_member` and
    `partial_fit` grow the committee. A member abstains if a query's length or states do not fit it.

    The "comparable" `confidence` is -ln of the chance that an unrelated input does as well; the "published"
    one, (31), misleads when members differ. A query is rejected unless an unrelated, uniformly random one
    would do as well, with any member, with a chance below `reject`.

    Attributes, once fitted: `members_`, `labels_`, `n_patterns_`, and the `measured_error_` of `fit`.
    """

    def __init__(
        self,
        n_states: int,
        *,
        n_members: int = 4,
        confidence: str = "comparable",
        reject: float | None = None,
        seed: int = 0,
        kind: str = "phaseless",
        binarized: bool | None = None,
        n_outputs: int | None = None,
        n_output_states: int | None = None,
        distortion: float = 0.3,
        error_rate: float = 0.01,
        proximity: ArrayLike | None = None,
        smooth: str = "weights",
    ) -> None:
        self.n_states, self.n_members, self.seed = n_states, n_members, seed
        self.confidence, self.reject = confidence, reject
        self.kind, self.binarized, self.n_outputs, self.n_output_states = (kind, binarized, n_outputs, n_output_states)
        self.distortion, self.error_rate, self.proximity, self.smooth = (distortion, error_rate, proximity, smooth)
        self._check_params()

    def _check_params(self) -> None:
        whole_number("n_members", self.n_members, 1, MOST_MEMBERS)
        whole_number("seed", self.seed)
        self._check_voting()
        self._new_member()

    def _check_voting(self) -> None:
        one_of("confidence", self.confidence, "comparable", "published")
        if self.reject is not None:
            fraction("reject", self.reject, 1e-300)
            if self.confidence == "published":
                raise ValueError("reject needs the comparable confidence, since (31) is not a probability")

    def _new_member(self, **changes: Any) -> VectorPerceptron:
        params = self.get_params(deep=False)
        for name in ("n_members", "confidence", "reject", "seed"):
            del params[name]
        return VectorPerceptron(**{**params, **changes})

    @classmethod
    def from_members(cls, members: Iterable[VectorPerceptron], **params: Any) -> "Committee":
        """A committee of copies of fitted perceptrons, of any sizes and kinds. Rows are numbered through them."""
        members = list(members)
        if not members:
            raise ValueError("members must hold at least one fitted VectorPerceptron")
        committee = cls(_fitted(members[0]).n_states, n_members=len(members), **params)
        for member in members:
            committee.add_member(member)
        return committee

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Committee":
        """Forget everything and share out the rows of X, with labels y."""
        self._check_params()
        patterns = States.read("X", X, self.n_states).check()
        count, length = patterns.values.shape
        if not count:
            raise ValueError("X must hold at least one pattern")
        labels, target = read_labels(y, count), self._new_member()._target()
        distinct = np.flatnonzero(first_occurrences(patterns) == np.arange(count))
        shuffled = np.random.default_rng(self.seed).permutation(distinct)
        shares = [np.sort(share) for share in np.array_split(shuffled, min(self.n_members, len(distinct)))]
        like = Design(length, self.n_states, 1, 2, self.kind, self.binarized, len(shares))
        design = first_design(like, len(distinct), target, self.n_outputs, self.n_output_states)
        if len(shares[0]) > key_count(design):
            raise ValueError(
                f"{len(shares):,} members with {key_count(design):,} keys each are too few for {len(distinct):,} "
                "patterns: raise n_members, n_outputs or n_output_states"
            )
        fresh, trial = self._like(reject=None), Trial(patterns, np.arange(count), like.phase, target)

        def fit(design: Design) -> float:
            require_memory(f"a committee of {len(shares):,} such members", len(shares) * table_bytes(design))
            members = []
            for share in shares:
                member = self._new_member(n_outputs=design.n_outputs, n_output_states=design.n_output_states)
                members.append(member._fit_unmeasured(patterns.take(share), threads))
                if progress is not None:
                    progress(len(members), len(shares))
            fresh._adopt(members, shares, count, labels)
            fresh.measured_error_ = trial.error(lambda queries: fresh.predict_rows(queries, threads=threads))
            return fresh.measured_error_

        if self.n_output_states is None:
            trial.fit_until_met(design, len(distinct), self.n_outputs, fit)
        else:
            fit(design)
        for member in fresh.members_:
            member.columns_ = column_names(X)
        self._adopt(fresh.members_, shares, count, labels)
        self.measured_error_: float = fresh.measured_error_
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Committee":
        """Store more rows, without limit: in the member added last while it has room, else in a new one."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, threads=threads, progress=progress)
        columns = self.members_[-1].columns_
        patterns = States.read("X", aligned("X", X, columns), self.n_states).check()
        count, length = patterns.values.shape
        if all(member.n_features_in_ != length for member in self.members_):
            raise ValueError(f"X has {length:,} values a row, like no member; add_member takes an unlike one")
        labels = joined_labels(self.labels_, self.n_patterns_, read_labels(y, count))
        members, shares, last = self.members_, self._shares, self.members_[-1]
        rows, total = self.n_patterns_ + np.arange(count), self.n_patterns_ + count
        if self._last_is_open and last.n_features_in_ == length and last.n_patterns_ + count <= last.capacity_:
            try:
                last.partial_fit(patterns.array(), threads=threads, progress=progress)
            finally:  # A member that is interrupted while it measures its error has already learnt.
                if last.n_patterns_ > len(shares[-1]):
                    self._adopt(members, [*shares[:-1], np.concatenate([shares[-1], rows])], total, labels, True)
        elif count:
            params = self._growth(count)
            parts = [slice(start, start + params["capacity"]) for start in range(0, count, params["capacity"])]
            added = [self._new_member(**params) for _ in parts]
            for member, part in zip(added, parts, strict=True):
                member.fit(patterns.take(part).array(), threads=threads, progress=progress)
                member.columns_ = columns if length == last.n_features_in_ else None
            if (self.proximity is not None or not member.design_.binarized) and apparent_states(
                patterns
            ) < self.n_states:
                warnings.warn(
                    "these patterns are more alike than random ones, so members of unlike loads may outvote each "
                    "other wrongly: fit them all at once, or use binarized weights without a proximity",
                    RuntimeWarning,
                    stacklevel=2,
                )
            self._adopt([*members, *added], [*shares, *(rows[part] for part in parts)], total, labels, True)
        return self

    def _growth(self, count: int) -> dict[str, Any]:
        """The parameters of the members that `partial_fit` adds."""
        if self.n_output_states is not None:
            # Sizes are the user's, so their own load is the only one known to be safe, beside one pattern an axis.
            last = self.members_[-1].design_
            design = Design(last.n_inputs, self.n_states, self.n_outputs or 32, self.n_output_states, self.kind)
            return {"capacity": min(max(design.output_axes, *map(len, self._shares)), key_count(design))}
        # Members grow with the committee, so that they stay few. Each has more rivals to outvote than alone.
        error_rate = max(self.error_rate / (len(self.members_) + 1), 1e-9)
        return {"capacity": max(count, self.n_patterns_ // 2), "error_rate": error_rate}

    def add_member(self, member: VectorPerceptron) -> "Committee":
        """Grow by a copy of a fitted perceptron, of any size and kind. Its rows are numbered on from the last."""
        members, shares, n_stored, labels = [], [], 0, None
        if self.__sklearn_is_fitted__():
            members, shares, n_stored, labels = self.members_, self._shares, self.n_patterns_, self.labels_
        labels = joined_labels(labels, n_stored, _fitted(member).labels_)
        rows = n_stored + np.arange(member.n_patterns_)
        self._adopt([*members, deepcopy(member)], [*shares, rows], n_stored + len(rows), labels)
        return self

    def _adopt(
        self,
        members: list[VectorPerceptron],
        shares: list[NDArray[np.int64]],
        n_patterns: int,
        labels: Labels,
        last_is_open: bool = False,
    ) -> None:
        self.members_, self.n_patterns_, self.labels_ = members, n_patterns, labels
        # Each member's rows, followed by -1, which is what its own answer of -1 picks.
        self._lookups = [np.append(share, -1) for share in shares]
        self._shares, self._last_is_open = [lookup[:-1] for lookup in self._lookups], last_is_open
        self._judges: dict[int, Judge] = {}
        self.n_features_in_ = members[0].n_features_in_

    def _ballots(self, Y: Queries) -> dict[int, tuple[States, NDArray[np.bool_] | None]]:
        """For each member that takes part, its queries and the rows whose states it lacks."""
        if names := column_names(Y):
            Y = self._by_name(Y, names)
        elif len(self._lengths()) == 1:
            Y = aligned("Y", Y, self.members_[0].columns_)
        if not isinstance(Y, Mapping):
            length = read_matrix("Y", Y, None)[0].shape[1] if len(self._lengths()) > 1 else self.n_features_in_
            numbers = [k for k, member in enumerate(self.members_) if member.n_features_in_ == length]
            if not numbers:
                raise ValueError(f"Y has {length:,} values a row, but members take {sorted(self._lengths())}")
            alphabets = {k: self.members_[k].design_.n_states for k in numbers}
            queries = States.read("Y", Y, max(alphabets.values()), length)
            narrowed = {n_states: _narrowed(queries, n_states) for n_states in set(alphabets.values())}
            return {k: narrowed[n_states] for k, n_states in alphabets.items()}
        ballots = {}
        for k in sorted(whole_number("a member's number", k, 0, len(self.members_) - 1) for k in Y):
            design, rows = self.members_[k].design_, aligned(f"Y[{k}]", Y[k], self.members_[k].columns_)
            ballots[k] = _narrowed(States.read(f"Y[{k}]", rows, MOST_STATES, design.n_inputs).check(), design.n_states)
        if len({len(queries.values) for queries, _ in ballots.values()}) != 1:
            raise ValueError("Y must give one or more members the same number of queries each")
        return ballots

    def _by_name(self, Y: Any, names: list[str]) -> Any:
        """Named rows in the members' order, or if those differ, for each member that finds its inputs in them."""
        takers = {
            k: Y
            for k, member in enumerate(self.members_)
            if (set(member.columns_) <= set(names) if member.columns_ else member.n_features_in_ == len(names))
        }
        columns = self.members_[0].columns_
        alike = all(member.columns_ == columns for member in self.members_)
        return aligned("Y", Y, columns) if alike or not takers else takers

    def _lengths(self) -> set[int]:
        return {member.n_features_in_ for member in self.members_}

    def vote(self, Y: Queries, *, threads: int | None = None, progress: Progress | None = None) -> Vote:
        """Each query's row, with the member that named it and its confidence. Ties go to the first member."""
        self._require_fitted()
        self._check_voting()
        ballots = self._ballots(Y)
        count = len(next(iter(ballots.values()))[0].values)
        vote = Vote(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))
        numbers = np.array(list(ballots))
        n_outputs = np.array([[self.members_[k].n_outputs_] for k in ballots])

        def poll(start: int, stop: int) -> None:
            part, shape = slice(start, stop), (len(ballots), stop - start)
            rows, confidence, evidence = np.empty(shape, np.int64), np.empty(shape), []
            for place, (k, (queries, unfit)) in enumerate(ballots.items()):
                keys, fields, known = self._answer(k, queries, part)
                judge = self._judges.get(k) or self._judges.setdefault(k, Judge(self.members_[k]._weights))
                rate = judge.surprise if self.confidence == "comparable" else judge.published
                rows[place] = self._lookups[k][self.members_[k]._rows_of(keys)]
                confidence[place] = rate(keys, fields, known)
                evidence.append(partial(judge.agreement, keys, fields, known))
                if unfit is not None:
                    rows[place, unfit[part]], confidence[place, unfit[part]] = -1, -np.inf
            if self.confidence == "comparable":
                confidence = np.where(rows < 0, -np.inf, fisher_confidence(confidence.clip(0), n_outputs))
            best = confidence.argmax(axis=0), np.arange(stop - start)
            sure = confidence > (SURE if self.confidence == "comparable" else np.inf)
            contested = sure.sum(axis=0) > 1
            if contested.any() and _differ_only_in_load([self.members_[k] for k in ballots]):
                agreements = np.where(sure, [agreement() for agreement in evidence], -np.inf)
                best[0][contested] = agreements.argmax(axis=0)[contested]
            vote.rows[part], vote.confidence[part] = rows[best], confidence[best]
            vote.members[part] = np.where(vote.rows[part] < 0, -1, numbers[best[0]])

        step = rows_a_step(sum(self.members_[k]._weights.query_bytes for k in ballots) // 8)
        run_ranges(poll, count, threads=threads, progress=progress, step=step)
        if self.reject is not None:
            doubtful = vote.confidence < math.log(len(ballots) / self.reject)
            vote.rows[doubtful] = vote.members[doubtful] = -1
        return vote

    def _answer(self, k: int, queries: States, part: slice) -> tuple[NDArray[np.int32], NDArray[np.int32], Any]:
        """A member's keys and winning fields, and the numbers of known inputs."""
        member, some = self.members_[k], queries.take(part)
        keys, fields = np.empty((2, len(some.values), member.n_outputs_), np.int32)
        try:
            member._weights.answer(some, keys, fields, None, 1, None)
        except ValueError:
            queries.check()  # To name the row within the whole batch.
            raise
        return keys, fields, some.known_counts()

    def predict_rows(
        self, Y: Queries, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.int64]:
        """The row numbers of the patterns, with -1 for none."""
        return self.vote(Y, threads=threads, progress=progress).rows

    def predict(self, Y: Queries, *, threads: int | None = None, progress: Progress | None = None) -> NDArray[Any]:
        """The labels of the patterns, else their row numbers. None gives -1, or "" among text."""
        return labels_of(self.predict_rows(Y, threads=threads, progress=progress), self.labels_)

    def score(self, Y: Queries, y: ArrayLike | None = None) -> float:
        """The share of queries that are given their label; without y, query i should name row i."""
        return accuracy(self, Y, y)

    def footprint(self) -> Footprint:
        """The sums over the members: (35) and (36) when they are alike."""
        self._require_fitted()
        footprints = [member.footprint() for member in self.members_]
        parts: dict[str, int] = {}
        own = {"rows": sum(share.nbytes for share in self._shares), "labels": getattr(self.labels_, "nbytes", 0)}
        for sizes in (*(footprint.parts for footprint in footprints), own):
            parts.update({name: parts.get(name, 0) + size for name, size in sizes.items() if size})
        return Footprint(
            formula_bytes=sum(footprint.formula_bytes for footprint in footprints),
            weight_bytes=parts["weights"],
            parts=parts,
            operations=sum(footprint.operations for footprint in footprints),
            word_operations=sum(footprint.word_operations for footprint in footprints),
        )

    def _learnt(self) -> State:
        return {
            "members": self.members_,
            "shares": self._shares,
            "n_patterns": self.n_patterns_,
            "labels": saved_labels(self.labels_),
            "last_is_open": self._last_is_open,
            "measured_error": getattr(self, "measured_error_", None),
        }

    def _restore(self, learnt: State) -> None:
        members, count = (list(map(_fitted, learnt["members"])), whole_number("n_patterns", learnt["n_patterns"]))
        shares = [
            stored_array("rows", share, np.int64, (member.n_patterns_,))
            for member, share in zip(members, learnt["shares"], strict=True)
        ]
        if any(((share < 0) | (share >= count)).any() for share in shares):
            raise ValueError("a member names a row that it does not hold")
        self._adopt(members, shares, count, loaded_labels(learnt["labels"], count), bool(learnt["last_is_open"]))
        if learnt["measured_error"] is not None:
            self.measured_error_ = fraction("measured_error", learnt["measured_error"])


def _fitted(member: Any) -> VectorPerceptron:
    if not isinstance(member, VectorPerceptron):
        raise TypeError(f"a member must be a fitted VectorPerceptron, not {type(member).__name__}")
    member._require_fitted()
    return member


def _differ_only_in_load(members: list[VectorPerceptron]) -> bool:
    """Whether all are plain binarized phaseless ones over the same inputs, so that their agreements compare."""
    designs = [member.design_ for member in members]
    return len({(design.n_inputs, design.n_states) for design in designs}) == 1 and all(
        member.design_.binarized and not member.design_.phase and member._weights.smoothing is None
        for member in members
    )


def _narrowed(queries: States, n_states: int) -> tuple[States, NDArray[np.bool_] | None]:
    """Queries that a member with fewer states can read, and the rows for which it must abstain."""
    if n_states == queries.n_states:
        return queries, None
    foreign = queries.check().values >= n_states
    if queries.unknown is not None:
        foreign &= ~queries.unknown
    unfit = np.asarray(foreign.any(axis=1))
    return queries._replace(values=np.where(foreign, 0, queries.values), n_states=n_states), unfit
