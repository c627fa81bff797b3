"""A segment's patterns as bit-planes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.memory import aligned_zeros, require_memory
from bitvec.engine.threads import run_ranges
from bitvec.identify.alphabet import Alphabet
from bitvec.identify.cells import MAX_PATTERNS, UNKNOWN, Array, Cells, array_bytes, checked_array, narrowest_dtype
from bitvec.storage import State

BLOCK = 8
MOST_STRAYS = 64
WORDS_AT_ONCE = 1 << 17


class Encoded(NamedTuple):
    """Patterns one after another, as the planner and the grouping read them."""

    alphabet: Alphabet
    planes: Array
    """[pattern, word, plane]"""
    known: Array | None
    """[pattern, word]; None when every position is known."""

    @property
    def stored_bytes(self) -> int:
        depth = self.alphabet.depth + (self.known is not None)
        return 8 * -(-len(self.planes) // BLOCK) * BLOCK * self.alphabet.n_words * depth

    def missing_counts(self) -> Array:
        assert self.known is not None
        counts: Array = self.alphabet.n_positions - np.bitwise_count(self.known).sum(axis=1, dtype=np.int64)
        return counts

    def strays(self) -> tuple[Array, int]:
        """The few patterns that lack more symbols than any other, and the most that another lacks."""
        if self.known is None:
            return np.empty(0, np.uint32), 0
        counts = self.missing_counts()
        place = max(0, len(counts) - 1 - MOST_STRAYS)
        most_missing = int(np.partition(counts, place)[place])
        return np.flatnonzero(counts > most_missing).astype(np.uint32), most_missing


def encode_patterns(alphabet: Alphabet, cells: Cells, threads: int | None) -> Encoded:
    shape = (len(cells.values), alphabet.n_words, alphabet.n_planes)
    require_memory(f"building an index of {shape[0]:,} patterns", 2 * 8 * shape[0] * shape[1] * shape[2])
    planes = np.empty(shape, np.uint64)
    known = (
        np.empty(shape[:2], np.uint64)
        if cells.flags is not None and np.bitwise_or.reduce(cells.flags, None) & UNKNOWN
        else None
    )
    run_ranges(
        lambda start, stop: isa.search.encode_rows(alphabet, *cells, planes, known, start, stop),
        len(planes),
        threads=threads,
        step=max(1, 4096 // alphabet.n_words),
    )
    return Encoded(alphabet, planes, known)


def share_words(planes: Array, span: int) -> Array:
    offsets = np.arange(planes.shape[2], dtype=np.uint64) * np.uint64(span) % np.uint64(64)
    shared: Array = np.bitwise_or.reduceat(planes << offsets, np.flatnonzero(offsets == 0), axis=2)
    return shared


@dataclass
class Patterns:
    alphabet: Alphabet
    count: int
    blocks: Array
    """[block, word, plane, pattern in the block]. If any symbol is missing, a last plane marks the known ones."""
    ranks: Array | None
    """For each slot, the order in which its pattern was added. None when they stand in that order."""
    slots: Array | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.incomplete = self.blocks.shape[2] > self.alphabet.depth
        if self.ranks is not None:
            self.slots = np.full(self.count, self.count, np.uint32)
            if self.ranks.max() < self.count:
                self.slots[self.ranks] = np.arange(self.count, dtype=np.uint32)
            if self.slots.max() == self.count:
                raise ValueError("the saved order of the patterns is not a permutation")

    @classmethod
    def interleave(cls, encoded: Encoded, ranks: Array | None) -> "Patterns":
        alphabet, planes, known = encoded
        count, n_words, _ = planes.shape
        blocks = aligned_zeros((-(-count // BLOCK), n_words, alphabet.depth + (known is not None), BLOCK))
        step = BLOCK * max(1, WORDS_AT_ONCE // blocks[0].size)
        for start in range(0, count, step):
            chosen = slice(start, start + step) if ranks is None else ranks[start : start + step]
            part = planes[chosen] if alphabet.span == 64 else share_words(planes[chosen], alphabet.span)
            part = part if known is None else np.dstack([part, known[chosen]])
            target = blocks[start // BLOCK : (start + step) // BLOCK].transpose(0, 3, 1, 2)
            whole = len(part) // BLOCK
            target[:whole] = part[: whole * BLOCK].reshape(whole, *target.shape[1:])
            target[whole:, : len(part) % BLOCK] = part[whole * BLOCK :]
        return cls(alphabet, count, blocks, ranks)

    @property
    def order_bytes(self) -> int:
        return array_bytes(self.ranks, self.slots)

    def slots_of(self, ranks: Array) -> Array:
        return ranks if self.slots is None else self.slots[ranks].astype(np.int64)

    def plane(self, number: int, slots: Array) -> Array:
        """One plane of the patterns in these slots, as [pattern, word]."""
        return self.blocks[slots // BLOCK, :, number, slots % BLOCK]

    def n_known(self, slots: Array) -> Array:
        if not self.incomplete:
            return np.full(len(slots), self.alphabet.n_positions)
        counts: Array = np.bitwise_count(self.plane(-1, slots)).sum(axis=1, dtype=np.int64)
        return counts

    def decode(self, ranks: Array) -> Cells:
        slots, n_positions = self.slots_of(ranks), self.alphabet.n_positions
        if self.alphabet.packed:
            return Cells(np.ascontiguousarray(self.plane(0, slots)).view(np.uint8)[:, : (n_positions + 7) // 8])
        values = np.empty((len(slots), n_positions), self.alphabet.value_dtype)
        run_ranges(
            lambda start, stop: isa.search.decode_rows(self, slots[start:stop], values[start:stop]),
            len(slots),
            threads=1,
            step=max(1, 4096 // self.alphabet.n_words),
        )
        if self.alphabet.n_planes == 64:
            # A few small negative numbers must not widen all the rows that they are merged with.
            values = values.astype(narrowest_dtype(values), copy=False)
        if not self.incomplete:
            return Cells(values)
        unknown = np.ascontiguousarray(~self.plane(-1, slots)).view(np.uint8)
        return Cells(values, np.unpackbits(unknown, axis=1, count=n_positions, bitorder="little"))

    def state(self) -> State:
        return {
            "alphabet": self.alphabet.state(),
            "count": self.count,
            "blocks": self.blocks,
            "ranks": self.ranks,
        }

    @classmethod
    def from_state(cls, state: State, n_positions: int, packed: bool) -> "Patterns":
        alphabet = Alphabet.from_state(state["alphabet"], n_positions, packed)
        count = whole_number("count", state["count"], 1, MAX_PATTERNS)
        blocks = checked_array(
            "patterns", state["blocks"], np.uint64, -(-count // BLOCK), alphabet.n_words, None, BLOCK
        )
        if blocks.shape[2] - alphabet.depth not in (0, 1 - packed):
            raise ValueError(f"the saved patterns have {blocks.shape[2]} planes, but their codes {alphabet.depth}")
        ranks = None if state["ranks"] is None else checked_array("order", state["ranks"], np.uint32, count)
        return cls(alphabet, count, blocks, ranks)
