"""Builds segments within the memory budget, and merges them as an index grows and shrinks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bitvec.engine.memory import format_bytes
from bitvec.engine.threads import Progress
from bitvec.identify import planner
from bitvec.identify.alphabet import Alphabet, choose_alphabet
from bitvec.identify.grouping import group_similar
from bitvec.identify.lists import ListPlan, Lists
from bitvec.identify.patterns import Patterns, encode_patterns
from bitvec.identify.schema import BitSchema, Schema
from bitvec.identify.segment import Batch, Segment, join_batches
from bitvec.identify.table import Table, TablePlan

DEFAULT_TABLE_BYTES, DEFAULT_TABLE_RATIO = 256_000_000, 2.5
# A segment is merged with the later ones unless it has this many times their rows. Each segment costs every
# query some time, so the ratio is high.
SEGMENT_RATIO = 10
TAIL_BYTES = 1 << 15  # a last segment below this size takes in any new rows
GROWTH_SHARE = 0.85  # of the room for tables; the rest is left for the rows that a growing index will get


class OverBudgetError(ValueError):
    pass


@dataclass(frozen=True)
class Builder:
    schema: Schema
    memory: int | None = None
    expected_distance: int | None = None
    threads: int | None = 1
    progress: Progress | None = None

    def build(self, batch: Batch, others: Sequence[Segment] = (), share: float = 1) -> Segment:
        """A segment that fits beside the others, with this share of the room that they leave for tables."""
        count, first_row = len(batch.rows), int(batch.rows[0])
        self.report(0)
        if isinstance(self.schema, BitSchema):
            alphabet = Alphabet(self.schema.n_positions, 1, packed=True)
        else:
            alphabet = choose_alphabet(batch.cells, self.threads)
        self.report(1)
        encoded = encode_patterns(alphabet, batch.cells, self.threads)
        rows = None if batch.rows[-1] - first_row + 1 == count else np.asarray(batch.rows)
        ids, directory = batch.ids, None if batch.ids is None else batch.ids.directory()
        pattern_bytes = encoded.stored_bytes + -(-count // 8)
        other_bytes = (
            alphabet.n_bytes + (0 if rows is None else 8 * count) + (0 if ids is None else ids.n_bytes + 8 * count)
        )
        room = self.room_for_tables(others, pattern_bytes, other_bytes)
        plan = planner.choose_plan(encoded, int(room * share), self.expected_distance) if share else None
        self.report(2)
        ranks = group_similar(encoded, self.threads) if isinstance(plan, TablePlan) else None
        strays = encoded.strays() if isinstance(plan, ListPlan) else None
        patterns = Patterns.interleave(encoded, ranks)
        del encoded  # before the tables take their memory
        self.report(3)
        segment = Segment(patterns, first_row, rows, ids, directory, count)
        if isinstance(plan, TablePlan):
            segment = replace(segment, table=Table.train(patterns, plan, self.threads))
        elif plan is not None and strays is not None:
            segment = replace(segment, lists=Lists.fill(patterns, plan, *strays, self.threads))
        self.report(4)
        return segment

    def report(self, stages_done: int) -> None:
        if self.progress is not None:
            self.progress(stages_done, 4)

    def room_for_tables(self, others: Sequence[Segment], pattern_bytes: int, other_bytes: int) -> float:
        parts = [segment.parts() for segment in others]
        tables = sum(part["tables"] for part in parts)
        if self.memory is None:
            data = pattern_bytes + sum(part["patterns"] for part in parts)
            return max(DEFAULT_TABLE_BYTES, DEFAULT_TABLE_RATIO * data) - tables
        needed = pattern_bytes + other_bytes + self.schema.n_bytes + sum(sum(part.values()) for part in parts)
        if needed > self.memory:
            raise OverBudgetError(
                f"memory={self.memory:,} is too little: these patterns need at least {needed:,} bytes "
                f"({format_bytes(needed)})"
            )
        return self.memory - needed

    def merge_from(self, segments: Sequence[Segment], n_kept: int, new: Batch | None = None) -> tuple[Segment, ...]:
        """The first segments as they are, then one of the rest's live rows and the new ones."""
        batches = [segment.batch(segment.live_ranks()) for segment in segments[n_kept:] if segment.n_live]
        batches += [] if new is None else [new]
        if not batches:
            return tuple(segments[:n_kept])
        batch = join_batches(batches)
        del batches
        return (
            *segments[:n_kept],
            self.build(batch, segments[:n_kept], GROWTH_SHARE if segments and new else 1),
        )

    def append(self, segments: Sequence[Segment], new: Batch) -> tuple[Segment, ...]:
        n_kept, n_rows = len(segments), len(new.rows)
        while n_kept and (
            segments[n_kept - 1].n_live <= SEGMENT_RATIO * n_rows
            or segments[n_kept - 1].patterns.blocks.nbytes < TAIL_BYTES
        ):
            n_kept -= 1
            n_rows += segments[n_kept].n_live
        try:
            return self.merge_from(segments, n_kept, new)
        except OverBudgetError:
            if not n_kept:
                raise
        # The earlier tables give way to the new rows.
        return self.merge_from(segments, 0, new)

    def renew(self, segments: Sequence[Segment]) -> tuple[Segment, ...]:
        """One segment in place of those whose caches were left out: without tables, if the budget has no room."""
        try:
            return self.merge_from(segments, 0)
        except OverBudgetError:
            batch = join_batches([segment.batch(segment.live_ranks()) for segment in segments])
            return (replace(self, memory=None).build(batch, share=0),)

    def tidy(self, segments: Sequence[Segment]) -> tuple[Segment, ...]:
        """Rebuild from the first segment that is mostly removed rows, if the budget allows."""
        segments = [segment for segment in segments if segment.n_live]
        sparse = (i for i, segment in enumerate(segments) if 2 * segment.n_live < segment.patterns.count)
        try:
            return self.merge_from(segments, next(sparse, len(segments)))
        except OverBudgetError:
            return tuple(segments)
