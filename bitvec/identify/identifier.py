"""The public face of exact identification."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import parse_bytes, require_memory
from bitvec.engine.threads import Progress, thread_count
from bitvec.identify import saving
from bitvec.identify.accounting import account
from bitvec.identify.arguments import distance_limit, distance_limits, fraction
from bitvec.identify.building import Builder, OverBudgetError
from bitvec.identify.cells import MAX_PATTERNS, MAX_POSITIONS, Array
from bitvec.identify.clustering import find_clusters, find_pairs
from bitvec.identify.labelling import new_ids
from bitvec.identify.results import Identification, Matches, Neighbours, Pairs
from bitvec.identify.schema import BitSchema, Schema, SequenceSchema, as_bytes, sequence_length
from bitvec.identify.segment import Batch, join_batches
from bitvec.identify.snapshot import Snapshot
from bitvec.identify.symbol_schema import SymbolSchema
from bitvec.identify.symbols import TEXT, listed_missing
from bitvec.storage import Model, State

_ALL: "weakref.WeakSet[Identifier]" = weakref.WeakSet()


class Identifier(Model):
    """Stores patterns and says, exactly, which of them a damaged or partial one is.

    `patterns` is an (M, N) array, a DataFrame, or strings of one length. The distance between two patterns is
    the number of positions, known in both, at which they differ. Ties go to the row added first.

    ids: integers or strings, which may repeat. By default a DataFrame's index, else the insertion numbers.
    columns: names for an array's positions, by which later DataFrames align.
    missing: the value or values that mean unknown. NaN, None and masked cells always do.
    min_overlap: a match must know at least this share of the query's known positions.
    memory: a hard budget for the whole index, in bytes or as text such as "2GB".
    expected_distance: the distance to plan for. It changes speed only.
    """

    metadata: dict[str, Any]
    """The user's own notes, saved with the index."""

    def __init__(
        self,
        patterns: Any,
        ids: Any = None,
        *,
        columns: Sequence[str | int] | None = None,
        missing: Any = None,
        min_overlap: float = 0.5,
        memory: int | str | None = None,
        expected_distance: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        length, markers = sequence_length(patterns), listed_missing(missing)
        schema = SymbolSchema.blank(patterns, markers) if length is None else SequenceSchema(length, markers)  # type: ignore[arg-type]
        if columns is not None:
            if not isinstance(schema, SymbolSchema) or schema.columns is not None:
                raise TypeError("columns= names the positions of an array; these patterns are strings or have names")
            schema = schema.named(columns)
        self._begin(Snapshot(schema, (), "rows", 0), min_overlap, memory, expected_distance)
        self.add(patterns, ids, threads=threads, progress=progress)

    @classmethod
    def from_bits(
        cls,
        packed: Any,
        ids: Any = None,
        *,
        n_bits: int | None = None,
        bitorder: str = "big",
        memory: int | str | None = None,
        expected_distance: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "Identifier":
        """An index of (M, bytes) uint8 codes, as numpy.packbits gives them. Distances are in bits."""
        shape = as_bytes(packed).shape
        if len(shape) != 2:
            raise ValueError(f"packed bits must have the shape (patterns, bytes), not {shape}")
        most = 8 * shape[1]
        n_bits = most if n_bits is None else whole_number(f"n_bits of {shape[1]} bytes", n_bits, most - 7, most)
        self = cls.__new__(cls)
        self._begin(Snapshot(BitSchema(n_bits, bitorder), (), "rows", 0), 0.5, memory, expected_distance)
        self.add(packed, ids, threads=threads, progress=progress)
        return self

    def _begin(
        self, snapshot: Snapshot, min_overlap: float, memory: int | str | None, expected_distance: int | None
    ) -> None:
        self._snapshot = snapshot
        self._min_overlap = fraction("min_overlap", min_overlap)
        self._memory = None if memory is None else parse_bytes("memory", memory)
        self._expected_distance = expected_distance
        if expected_distance is not None:
            self._expected_distance = distance_limit(
                "expected_distance", expected_distance, snapshot.schema.n_positions
            )
        self.metadata = {}
        self._writing, self._busy = threading.RLock(), False
        _ALL.add(self)

    def identify(
        self,
        queries: Any,
        *,
        max_distance: Any = None,
        min_margin: int = 1,
        among: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Identification:
        """The nearest row within `max_distance` of each query.

        Its status is "ambiguous" if a row with another id is less than `min_margin` further away.
        """
        snapshot = self._snapshot if among is None else self._snapshot.among(among)
        cells = snapshot.schema.encode(queries)
        n = len(cells.values)
        limits = distance_limits("max_distance", max_distance, n, snapshot.schema.n_positions)
        margin = 1 if min_margin == 1 else min(whole_number("min_margin", min_margin), MAX_POSITIONS + 1)
        out = np.empty((3, 2, n), np.int64)
        if margin:
            snapshot.nearest(cells, limits, self._min_overlap, out.swapaxes(1, 2), margin, threads, progress)
        else:
            out[:, 1] = -1
            snapshot.nearest(cells, limits, self._min_overlap, out[:, 0, :, None], 0, threads, progress)
        return Identification(out, snapshot.ids_of)

    def search(
        self,
        queries: Any,
        k: int,
        *,
        max_distance: Any = None,
        among: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Neighbours:
        """The k nearest rows within `max_distance` of each query."""
        snapshot = self._snapshot if among is None else self._snapshot.among(among)
        cells = snapshot.schema.encode(queries)
        n, k = len(cells.values), whole_number("k", k, 1, MAX_PATTERNS)
        limits = distance_limits("max_distance", max_distance, n, snapshot.schema.n_positions)
        if n * k > 1 << 20:
            require_memory(f"an answer of k={k:,} for {n:,} queries", 24 * n * k)
        out = np.empty((3, n, k), np.int64)
        snapshot.nearest(cells, limits, self._min_overlap, out, 0, threads, progress)
        return Neighbours(out, snapshot.ids_of)

    def within(
        self,
        queries: Any,
        radius: Any,
        *,
        among: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Every row at most `radius` from each query. The radius is one number, or one a query."""
        snapshot = self._snapshot if among is None else self._snapshot.among(among)
        cells = snapshot.schema.encode(queries)
        limits = distance_limits("radius", radius, len(cells.values), snapshot.schema.n_positions)
        return Matches(snapshot.within(cells, limits, self._min_overlap, threads, progress), snapshot.ids_of)

    def distances(
        self,
        queries: Any = None,
        *,
        among: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """The int32 matrix of distances, whatever the overlap, to the rows in the order of `self.rows`.

        Without queries, those rows are the queries too. A slice takes some of them, to get the matrix in parts.
        """
        snapshot = self._snapshot
        if among is not None:
            snapshot = snapshot.copied(snapshot.rows_with(among))
        if queries is None or isinstance(queries, slice):
            rows = snapshot.live_rows()[queries or slice(None)]
            if (rows[1:] < rows[:-1]).any():
                raise ValueError(f"a slice of the rows must rise, which {queries} does not")
            cells = snapshot.queries_of(rows) if len(rows) else snapshot.schema.encode([])
        else:
            cells = snapshot.schema.encode(queries)
        shape = (len(cells.values), sum(segment.patterns.count for segment in snapshot.segments))
        require_memory(f"a matrix of {shape[0]:,} x {shape[1]:,} distances", 4 * shape[0] * shape[1])
        out = np.empty(shape, np.int32)
        snapshot.distances(cells, out, threads, progress)
        if snapshot.n_live == shape[1]:
            return out
        live = np.concatenate([s.is_live(np.arange(s.patterns.count)) for s in snapshot.segments])
        return out.compress(live, axis=1)

    def pairs(
        self, radius: int, *, among: Any = None, threads: int | None = None, progress: Progress | None = None
    ) -> Iterator[Pairs]:
        """Every pair of rows at most `radius` apart that overlap enough both ways, in chunks."""
        snapshot = self._snapshot if among is None else self._snapshot.among(among)
        radius = distance_limit("radius", radius, snapshot.schema.n_positions)
        chunks = find_pairs(snapshot, radius, self._min_overlap, thread_count(threads), progress)
        return (Pairs(chunk, snapshot.ids_of) for chunk in chunks)

    def clusters(
        self,
        radius: int,
        *,
        min_known: float = 0.9,
        among: Any = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Array:
        """Single-linkage labels for the rows in the order of `self.rows`, numbered from 0 as they first appear.

        A row that knows less than `min_known` of the positions joins its nearest cluster but never links two.
        """
        snapshot = self._snapshot if among is None else self._snapshot.among(among)
        radius, min_known = (
            distance_limit("radius", radius, snapshot.schema.n_positions),
            fraction("min_known", min_known),
        )
        return find_clusters(snapshot, radius, self._min_overlap, min_known, thread_count(threads), progress)

    def add(
        self, patterns: Any, ids: Any = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> None:
        """Store more patterns, searchable at once. If this fails, nothing changes."""
        with self._changing():
            before = self._snapshot
            with before.schema.learning():
                schema, cells = before.schema.learn(patterns)
                rows = range(before.next_row, before.next_row + len(cells.values))
                whole_number("the number of patterns", before.n_live + len(rows), 0, MAX_PATTERNS)
                labels, id_kind = new_ids(before, patterns, ids, len(rows))
                builder = self._builder(schema, threads, progress)
                segments = builder.append(before.segments, Batch(cells, rows, labels)) if rows else before.segments
            self._snapshot = Snapshot(schema, segments, id_kind, rows.stop)

    def remove(self, ids: Any, *, threads: int | None = None) -> None:
        """Drop every row that has one of these ids. An unknown id is a KeyError, and then nothing changes."""
        with self._changing():
            before = self._snapshot
            parts = before.split(before.rows_with(ids))
            segments = [segment.without(ranks) if len(ranks) else segment for segment, _, ranks in parts]
            if before.schema.outgrows(sum(segment.n_live for segment in segments)):
                with suppress(OverBudgetError):
                    self._snapshot = self._compacted(before.with_segments(tuple(segments)), threads, None)
                    return
            self._snapshot = before.with_segments(self._builder(before.schema, threads, None).tidy(segments))

    def compact(self, *, threads: int | None = None, progress: Progress | None = None) -> None:
        """Rebuild as if the live rows had been given at once, which erases the removed ones.

        Rows keep their insertion numbers.
        """
        with self._changing():
            self._snapshot = self._compacted(self._snapshot, threads, progress)

    def _compacted(self, before: Snapshot, threads: int | None, progress: Progress | None) -> Snapshot:
        batches = [segment.batch(segment.live_ranks()) for segment in before.segments if segment.n_live]
        batch = join_batches(batches) if batches else None
        schema, cells = before.schema.renewed(batch.cells if batch else before.schema.encode([]))
        builder = self._builder(schema, threads, progress)
        segments = (builder.build(batch._replace(cells=cells)),) if batch else ()
        return Snapshot(schema, segments, before.id_kind, before.next_row)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._writing:
            if self._busy:
                raise RuntimeError("an index cannot be changed from the progress callback of another change")
            self._busy = True
            try:
                yield
            finally:
                self._busy = False

    def _builder(self, schema: Schema, threads: int | None, progress: Progress | None) -> Builder:
        return Builder(schema, self._memory, self._expected_distance, thread_count(threads), progress)

    def __len__(self) -> int:
        return self._snapshot.n_live

    @property
    def rows(self) -> Array:
        """The insertion numbers of the live rows, rising."""
        return self._snapshot.live_rows()

    @property
    def ids(self) -> Array:
        """The ids of the live rows, in the same order."""
        snapshot = self._snapshot
        return snapshot.ids_of(snapshot.live_rows())

    @property
    def kind(self) -> str:
        """One of "symbols", "sequences" and "bits"."""
        return self._snapshot.schema.kind

    @property
    def n_positions(self) -> int:
        return self._snapshot.schema.n_positions

    @property
    def min_overlap(self) -> float:
        return self._min_overlap

    @property
    def columns(self) -> list[str | int] | None:
        """The column names, if the index was made with any."""
        schema = self._snapshot.schema
        return list(schema.columns) if isinstance(schema, SymbolSchema) and schema.columns is not None else None

    @property
    def text_columns(self) -> Array:
        """Whether each position holds text."""
        schema = self._snapshot.schema
        if isinstance(schema, SymbolSchema):
            return (schema.traits & TEXT).astype(bool)
        return np.full(schema.n_positions, isinstance(schema, SequenceSchema))

    @property
    def has_ids(self) -> bool:
        """False while the ids are the insertion numbers."""
        return self._snapshot.id_kind != "rows"

    @property
    def bitorder(self) -> str | None:
        schema = self._snapshot.schema
        return schema.bitorder if isinstance(schema, BitSchema) else None

    def footprint(self) -> Footprint:
        with self._writing:
            return account(self._snapshot)

    def __repr__(self) -> str:
        return f"<Identifier of {len(self):,} patterns x {self.n_positions:,} positions ({self.kind})>"

    def _state(self) -> State:
        with self._writing:
            settings = {
                "min_overlap": self._min_overlap,
                "memory": self._memory,
                "expected_distance": self._expected_distance,
            }
            return saving.snapshot_state(self._snapshot) | {"settings": settings, "metadata": self.metadata}

    @classmethod
    def _from_state(cls, state: State) -> "Identifier":
        self, settings = cls.__new__(cls), state["settings"]
        snapshot, stale = saving.snapshot_from_state(state)
        self._begin(snapshot, settings["min_overlap"], settings["memory"], settings["expected_distance"])
        self.metadata = dict(state["metadata"])
        if stale:
            self._snapshot = snapshot.with_segments(self._builder(snapshot.schema, None, None).renew(snapshot.segments))
        return self


def _unlock_after_fork() -> None:
    """A thread that was adding does not exist in the child, whose snapshot is the whole earlier one."""
    for identifier in _ALL:
        identifier._writing, identifier._busy = threading.RLock(), False


os.register_at_fork(after_in_child=_unlock_after_fork)
