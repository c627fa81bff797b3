"""An immutable run of rows: their patterns, their ids, and what makes them quick to search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.identify.cells import Array, Cells, array_bytes, checked_array, join_cells
from bitvec.identify.ids import Ids
from bitvec.identify.lists import Lists
from bitvec.identify.patterns import Patterns
from bitvec.identify.table import Table
from bitvec.storage import State

# Raise this when the meaning of a saved table, lists or id directory changes: files then rebuild them.
CACHE_LAYOUT = 2


class Batch(NamedTuple):
    """Rows on their way into a segment, in the order in which they were added."""

    cells: Cells
    rows: Array | range
    ids: Ids | None


def join_batches(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    rows = [np.arange(b.rows.start, b.rows.stop) if isinstance(b.rows, range) else b.rows for b in batches]
    ids = [batch.ids for batch in batches if batch.ids is not None]
    return Batch(join_cells([batch.cells for batch in batches]), np.concatenate(rows), Ids.join(ids) if ids else None)


@dataclass(frozen=True)
class Segment:
    patterns: Patterns
    first_row: int
    gapped_rows: Array | None
    """The row of each rank; None when they count up from first_row."""
    ids: Ids | None
    id_directory: Array | None
    n_live: int
    live: Array | None = None
    """A bit for each slot; None when all are live."""
    table: Table | None = None
    lists: Lists | None = None

    def rows_of(self, ranks: Array) -> Array:
        return ranks + self.first_row if self.gapped_rows is None else self.gapped_rows[ranks]

    def ranks_of(self, rows: Array) -> Array:
        """The rank of each row that is here, and of a neighbour for any other."""
        ranks = rows - self.first_row if self.gapped_rows is None else self.gapped_rows.searchsorted(rows)
        return np.minimum(np.maximum(ranks, 0), self.patterns.count - 1)

    def is_live(self, ranks: Array) -> Array:
        if self.live is None:
            return np.ones(len(ranks), bool)
        slots = self.patterns.slots_of(ranks)
        live: Array = self.live[slots >> 3] >> (slots & 7) & 1 == 1
        return live

    def live_ranks(self) -> Array:
        ranks = np.arange(self.patterns.count)
        return ranks if self.live is None else ranks[self.is_live(ranks)]

    def find(self, wanted: Ids) -> tuple[Array, Array]:
        """Every live row with one of these ids, as the id's place in `wanted` and the row's rank."""
        if self.ids is None or self.id_directory is None:
            ranks = self.ranks_of(wanted.data)
            places = np.flatnonzero(self.rows_of(ranks) == wanted.data)
            ranks = ranks[places]
        else:
            places, ranks = self.ids.find(self.id_directory, wanted)
        live = self.is_live(ranks)
        return places[live], ranks[live]

    def without(self, ranks: Array) -> "Segment":
        """This segment less some distinct live rows."""
        live = np.full(-(-self.patterns.count // 8), 255, np.uint8) if self.live is None else self.live.copy()
        slots = self.patterns.slots_of(ranks)
        np.bitwise_and.at(live, slots >> 3, ~(1 << (slots & 7)).astype(np.uint8))
        return replace(self, live=live, n_live=self.n_live - len(ranks))

    def only(self, ranks: Array) -> "Segment":
        """This segment with just some distinct live rows."""
        chosen = np.zeros(self.patterns.count, bool)
        chosen[self.patterns.slots_of(ranks)] = True
        return replace(self, live=np.packbits(chosen, bitorder="little"), n_live=len(ranks))

    def batch(self, ranks: Array) -> Batch:
        """The rows of these rising ranks."""
        return Batch(
            self.patterns.decode(ranks),
            self.rows_of(ranks),
            None if self.ids is None else self.ids.take(ranks),
        )

    def parts(self) -> dict[str, int]:
        """Bytes by part. The live mask counts before it exists, so that `remove` never exceeds a budget."""
        searched = self.table or self.lists
        return {
            "patterns": self.patterns.blocks.nbytes + -(-self.patterns.count // 8),
            "symbols": self.patterns.alphabet.n_bytes,
            "ids": array_bytes(self.gapped_rows, self.id_directory) + (0 if self.ids is None else self.ids.n_bytes),
            "tables": self.patterns.order_bytes + (0 if searched is None else searched.n_bytes),
        }

    def state(self) -> State:
        return {
            "patterns": self.patterns.state(),
            "first_row": self.first_row,
            "rows": self.gapped_rows,
            "ids": None if self.ids is None else self.ids.state(),
            "live": self.live,
            "cache": {
                "layout": CACHE_LAYOUT,
                "id_directory": self.id_directory,
                "table": None if self.table is None else self.table.state(),
                "lists": None if self.lists is None else self.lists.state(),
            },
        }

    @classmethod
    def from_state(cls, state: State, n_positions: int, packed: bool) -> "Segment":
        """The saved segment; without its cache if that has another layout."""
        patterns = Patterns.from_state(state["patterns"], n_positions, packed)
        count, first_row = patterns.count, whole_number("first_row", state["first_row"], 0, 2**62)
        rows = None if state["rows"] is None else checked_array("rows", state["rows"], np.int64, count)
        if rows is not None and (rows[0] != first_row or (rows[1:] <= rows[:-1]).any()):
            raise ValueError("the saved rows do not rise from the first")
        ids = None if state["ids"] is None else Ids.from_state(state["ids"], count)
        live = None if state["live"] is None else checked_array("live mask", state["live"], np.uint8, -(-count // 8))
        n_live = count if live is None else int(np.unpackbits(live, count=count, bitorder="little").sum())
        segment, cache = cls(patterns, first_row, rows, ids, None, n_live, live), state["cache"]
        if cache["layout"] != CACHE_LAYOUT:
            return segment
        return replace(
            segment,
            id_directory=None
            if ids is None
            else checked_array("id directory", cache["id_directory"], np.uint64, count),
            table=None if cache["table"] is None else Table.from_state(cache["table"], patterns),
            lists=None if cache["lists"] is None else Lists.from_state(cache["lists"], patterns),
        )
