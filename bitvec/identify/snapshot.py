"""One whole state of an index, which any number of threads may query."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bitvec.engine import isa
from bitvec.engine.threads import Progress, run_ranges, thread_count
from bitvec.identify.building import Builder
from bitvec.identify.cells import Array, Cells, join_cells
from bitvec.identify.ids import Ids
from bitvec.identify.schema import Schema
from bitvec.identify.segment import Segment, join_batches

if TYPE_CHECKING:
    from bitvec_ext.search import Searcher

ID_KINDS = ("rows", "integers", "strings")
# A call that would scan fewer bytes than this is too short to be worth sharing out.
BRIEF_BYTES = 1 << 26
FIRST_QUERIES = 4
# A subset this much smaller than the index is copied out and scanned, since tables would mostly find other rows.
SMALL_SUBSET = 32


class Snapshot:
    def __init__(self, schema: Schema, segments: tuple[Segment, ...], id_kind: str, next_row: int) -> None:
        self.schema, self.segments, self.id_kind, self.next_row = schema, segments, id_kind, next_row
        self.n_live = sum(segment.n_live for segment in segments)
        self.n_brief = max(1, BRIEF_BYTES // (sum(s.patterns.blocks.nbytes for s in segments) + 4096))
        self._kernels: object = None

    @property
    def searcher(self) -> "Searcher":
        if self._kernels is not isa.search:
            self._searcher = isa.search.Searcher(self.segments)
            self._kernels = isa.search
        return self._searcher

    def with_segments(self, segments: tuple[Segment, ...]) -> "Snapshot":
        return Snapshot(self.schema, segments, self.id_kind, self.next_row)

    def share_out(
        self, kernel: Callable[[int, int], int], n: int, threads: int | None, progress: Progress | None
    ) -> None:
        """Run a kernel over n queries, in ranges long enough to share scans."""
        n_threads = thread_count(threads)
        if n <= self.n_brief:
            run_ranges(kernel, n, threads=1, progress=progress, step=max(1, n))
        elif n_threads == 1:
            run_ranges(kernel, n, threads=1, progress=progress, step=16 * isa.search.QUERIES_A_SCAN)
        else:
            # A few queries go first, to learn whether the rest are worth threads.
            first = 1 if n < 8 * FIRST_QUERIES else FIRST_QUERIES
            step = min(isa.search.QUERIES_A_SCAN, -(-(n - first) // n_threads))
            run_ranges(kernel, n, threads=n_threads, progress=progress, step=step, first=first)

    def nearest(
        self,
        cells: Cells,
        limits: int | Array,
        min_overlap: float,
        out: Array,
        margin: int,
        threads: int | None,
        progress: Progress | None,
        mutual: bool = False,
    ) -> None:
        """Fill out[field, query, hit] with the nearest or, given a margin, with the best and its rival."""
        searcher, (values, flags) = self.searcher, cells
        if len(values) == 1 and threads in (None, 1) and progress is None:
            searcher.answer(values, flags, limits, min_overlap, 0, 1, out, margin, mutual)
            return

        def find(start: int, stop: int) -> int:
            return searcher.answer(values, flags, limits, min_overlap, start, stop, out, margin, mutual)[0]

        self.share_out(find, len(values), threads, progress)

    def within(
        self,
        cells: Cells,
        limits: int | Array,
        min_overlap: float,
        threads: int | None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Array:
        """[field, hit]: the row, distance, compared count and query of every match."""
        searcher, (values, flags) = self.searcher, cells
        parts: dict[int, Array] = {}

        def find(start: int, stop: int) -> int:
            reached, parts[start] = searcher.answer(values, flags, limits, min_overlap, start, stop, None, **options)
            return reached

        if len(values) <= 1 and threads in (None, 1) and progress is None:
            find(0, len(values))
        else:
            self.share_out(find, len(values), threads, progress)
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.empty((4, 0), np.int64), *(parts[start] for start in sorted(parts))], axis=1)

    def distances(self, cells: Cells, out: Array, threads: int | None, progress: Progress | None) -> None:
        """Fill out[query, pattern], with a column for each removed row too."""
        searcher = self.searcher
        self.share_out(lambda start, stop: searcher.distances(*cells, out, start, stop), len(out), threads, progress)

    @cached_property
    def first_rows(self) -> Array:
        return np.array([segment.first_row for segment in self.segments], np.int64)

    def live_rows(self) -> Array:
        return np.concatenate([np.empty(0, np.int64), *(s.rows_of(s.live_ranks()) for s in self.segments)])

    def split(self, rows: Array) -> Iterator[tuple[Segment, Array, Array]]:
        """Each segment, with the places of its rows among these and their ranks. Negative rows are in none."""
        homes = self.first_rows.searchsorted(rows, side="right") - 1
        for number, segment in enumerate(self.segments):
            places = np.flatnonzero(homes == number)
            yield segment, places, segment.ranks_of(rows[places])

    def ids_of(self, rows: Array) -> Array:
        if self.id_kind == "rows":
            return rows.copy()
        return self.searcher.ids_of(np.ascontiguousarray(rows, np.int64), self.id_kind == "strings")

    def cells_of(self, rows: Array) -> Cells:
        """The patterns of some rising rows, at least one."""
        return join_cells([segment.patterns.decode(ranks) for segment, _, ranks in self.split(rows) if len(ranks)])

    def queries_of(self, rows: Array) -> Cells:
        """The same, only as queries. A lone segment takes them by their slots, which saves coding them again."""
        if len(self.segments) > 1:
            return self.cells_of(rows)
        return Cells(self.segments[0].patterns.slots_of(self.segments[0].ranks_of(rows)))

    def rows_with(self, ids: Any) -> Array:
        """The live rows that have any of these ids, rising. An id that none has is a KeyError."""
        wanted = Ids.of(ids).distinct()
        found = np.zeros(len(wanted), bool)
        rows = [np.empty(0, np.int64)]
        for segment in self.segments if (wanted.kind == "strings") == (self.id_kind == "strings") else ():
            places, ranks = segment.find(wanted)
            found[places] = True
            rows.append(segment.rows_of(ranks))
        if not found.all():
            raise KeyError(f"no row has the id {wanted.at(np.flatnonzero(~found)[:1]).tolist()[0]!r}")
        ordered = np.sort(np.concatenate(rows))
        return ordered[np.diff(ordered, prepend=-1) > 0]

    def masked(self, rows: Array) -> "Snapshot":
        """Just these rising live rows, under live masks of their own."""
        return self.with_segments(tuple(segment.only(ranks) for segment, _, ranks in self.split(rows) if len(ranks)))

    def copied(self, rows: Array) -> "Snapshot":
        """Just these rising live rows, copied to be scanned."""
        batches = [segment.batch(ranks) for segment, _, ranks in self.split(rows) if len(ranks)]
        return self.with_segments((Builder(self.schema).build(join_batches(batches), share=0),) if batches else ())

    def among(self, ids: Any) -> "Snapshot":
        rows = self.rows_with(ids)
        return self.copied(rows) if SMALL_SUBSET * len(rows) < self.n_live else self.masked(rows)
