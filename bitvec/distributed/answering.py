"""The tasks of a query: each shard answers a batch, and one task merges their hits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bitvec.distributed.partitions import counted
from bitvec.distributed.shard import Shard
from bitvec.engine import isa
from bitvec.identify.cells import Array
from bitvec.identify.ids import Ids
from bitvec.identify.results import KnownIds, Result


class Place(NamedTuple):
    """What the client knows a shard by."""

    first_row: int
    fingerprint: tuple[int, ...]


class Hits(NamedTuple):
    fields: Array
    """[hit, field]: row, distance, compared and query. Within a query, ties are in the order of their rows."""
    ids: Array | None
    """None when the ids are the rows."""
    n_queries: int


class Answer(NamedTuple):
    """To one batch."""

    fields: Array
    """As the result holds them."""
    ids: Array | None
    """For each entry of a field."""
    n_queries: int

    def after(self, n_earlier: int) -> "Answer":
        """With its queries, if a field names them, numbered on from those of earlier batches."""
        if len(self.fields) < 4:
            return self
        return self._replace(fields=self.fields + np.array([[0], [0], [0], [n_earlier]]))


@dataclass(frozen=True)
class Question:
    """`identify` has a margin, `search` has k, and `within` has neither."""

    limits: int | Array
    threads: int
    margin: int | None = None
    k: int | None = None

    def ask(self, place: Place, shard: Shard, queries: Any, among: Any) -> Hits:
        index, options = shard.checked(place.fingerprint), {"among": among, "threads": self.threads}
        queries, count = counted(queries, index.kind)
        found: Result
        if self.margin is not None:
            # A shard's best hit just past the limit can be the rival of another shard's.
            limits = self.limits + max(0, self.margin - 1)
            found = index.identify(queries, max_distance=limits, min_margin=self.margin, **options)
            fields = flattened(found._fields.transpose(0, 2, 1))
        elif self.k is not None:
            found = index.search(queries, min(self.k, max(1, len(index))), max_distance=self.limits, **options)
            fields = flattened(found._fields)
        else:
            found = index.within(queries, self.limits, **options)
            fields = found._fields.T.copy()
        ids = None if shard.summary.id_kind == "rows" else found._ids_of(fields[:, 0])
        fields[:, 0] += place.first_row
        return Hits(fields, ids, 1 if count is None else count)

    def merge(self, *parts: Hits) -> Answer:
        """The parts come in the order of their rows, so a hit's place among them breaks ties as its row would."""
        n_queries = parts[0].n_queries
        hits = np.concatenate([part.fields for part in parts])
        named = [part.ids for part in parts if part.ids is not None]
        rows, ids = hits[:, 0].copy(), np.concatenate(named) if named else None
        hits[:, 0] = places = np.arange(len(hits))
        hits = hits.take(hits[:, 3].argsort(kind="stable"), axis=0)
        labels = numbered(ids) if self.margin and ids is not None else places
        limits = np.full(n_queries, self.limits, np.int64)
        fields: Array | None
        out: Array | None
        if self.margin is not None:
            fields = np.full((3, 2, n_queries), -1, np.int64)
            out = fields.swapaxes(1, 2)[:, :, : 2 if self.margin else 1]
        else:
            fields = out = None if self.k is None else np.empty((3, n_queries, self.k), np.int64)
        flat = isa.search.merge_hits(hits, places, labels, n_queries, out, self.margin or 0, limits)
        fields = flat if fields is None else fields
        # The place -1, of no hit, takes what is appended.
        ids = None if ids is None else np.append(ids, [None if ids.dtype == object else -1])[fields[0]]
        fields[0] = np.append(rows, -1)[fields[0]]
        return Answer(fields, ids, n_queries)


def flattened(fields: Array) -> Array:
    """[field, query, hit], less its padding, as [hit, field] with the query last."""
    found = fields[0] >= 0
    hits = np.empty((np.count_nonzero(found), 4), np.int64)
    for number, field in enumerate(fields):
        hits[:, number] = field[found]
    hits[:, 3] = np.repeat(np.arange(len(found)), np.count_nonzero(found, axis=1))
    return hits


def numbered(ids: Array) -> Array:
    """Integers that are equal where the ids are."""
    if ids.dtype != object:
        return ids
    numbers: dict[str, int] = {}
    return np.fromiter(map(numbers.setdefault, ids.tolist(), range(len(ids))), np.int64, len(ids))


def find_ids(place: Place, wanted: Ids, shard: Shard) -> tuple[Array, Array]:
    """Which of these ids a shard has, and those as its own index knows them."""
    snapshot = shard.checked(place.fingerprint)._snapshot
    present = np.zeros(len(wanted), bool)
    if (wanted.kind == "strings") == (snapshot.id_kind == "strings"):
        wanted = Ids(wanted.data - place.first_row) if snapshot.id_kind == "rows" else wanted
        for segment in snapshot.segments:
            present[segment.find(wanted)[0]] = True
    return present, wanted.at(np.flatnonzero(present))


def joined_answers(answers: list[Answer], axis: int) -> tuple[Array, Callable[[Array], Array]]:
    """The arguments of a result, whose fields have their queries along this axis."""
    fields = np.concatenate([answer.fields for answer in answers], axis)
    ids = [answer.ids for answer in answers if answer.ids is not None]
    return fields, EntryIds(fields[0], np.concatenate(ids, axis - 1)) if ids else np.copy


class EntryIds:
    """A result's way from rows to ids, made from the id of each entry."""

    def __init__(self, rows: Array, ids: Array) -> None:
        self.rows, self.ids = rows, ids

    @cached_property
    def known(self) -> KnownIds:
        rows, firsts = np.unique(self.rows, return_index=True)
        return KnownIds(rows, self.ids.ravel()[firsts])

    def __call__(self, rows: Array) -> Array:
        # A result's own rows are all the entries or, for an Identification, the first half.
        for own, ids in ((self.rows, self.ids), (self.rows[:1].ravel(), self.ids[:1].ravel())):
            if np.array_equal(rows, own):
                return ids
        return self.known(rows)
