"""How one segment turns values into codes of as few bits as is worthwhile."""

from dataclasses import dataclass, field

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.threads import run_ranges
from bitvec.identify.cells import UNKNOWN, Array, Cells, array_bytes, checked_array, checked_starts, narrowest_dtype
from bitvec.storage import State

NO_CODE = 255
# Below this many patterns, looking a query's symbols up costs more than the planes that it saves.
FEWEST_FOR_A_DICTIONARY = 256
DICTIONARY_ENTRY_BITS = 8 * 20
COLUMNS_AT_ONCE = 16


@dataclass
class Alphabet:
    """Codes come from `byte_codes` if it is given, else from each column's `values`, else from the value itself."""

    n_positions: int
    n_planes: int
    packed: bool = False
    byte_codes: Array | None = None
    values: Array | None = None
    value_starts: Array | None = None
    slots: Array | None = field(init=False, default=None)
    slot_starts: Array | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.n_words = -(-self.n_positions // 64)
        # Short planes share words, `span` bits each, so that they take `depth` words in place of n_planes.
        self.span = min(64, 1 << (self.n_positions - 1).bit_length()) if self.n_planes > 1 else 64
        self.depth = -(-self.n_planes * self.span // 64)
        if self.value_starts is not None:
            # Powers of two, at most half full.
            sizes = 2 ** np.ceil(np.log2(2 * np.diff(self.value_starts) + 2)).astype(np.int64)
            self.slot_starts = np.concatenate([[0], np.cumsum(sizes)])
            self.slots = np.zeros(self.slot_starts[-1], np.uint32)
            isa.search.fill_slots(self)

    @property
    def n_bytes(self) -> int:
        return array_bytes(self.byte_codes, self.values, self.value_starts, self.slots, self.slot_starts)

    @property
    def value_dtype(self) -> np.dtype[np.generic]:
        """A narrow type that holds every value."""
        return np.min_scalar_type(2**self.n_planes - 1) if self.values is None else narrowest_dtype(self.values)

    def state(self) -> State:
        names = ("n_planes", "byte_codes", "values", "value_starts")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: State, n_positions: int, packed: bool) -> "Alphabet":
        if packed:
            return cls(n_positions, 1, packed=True)
        if state["byte_codes"] is not None:
            byte_codes = checked_array("byte codes", state["byte_codes"], np.uint8, 256)
            return cls(n_positions, whole_number("n_planes", state["n_planes"], 1, 7), byte_codes=byte_codes)
        if state["values"] is None:
            return cls(n_positions, whole_number("n_planes", state["n_planes"], 1, 64))
        values = checked_array("dictionary", state["values"], np.uint64, None)
        starts = checked_starts("dictionary starts", state["value_starts"], n_positions, len(values))
        return cls(
            n_positions,
            whole_number("n_planes", state["n_planes"], 1, 32),
            values=values,
            value_starts=starts,
        )


def planes_for(n_codes: int) -> int:
    return max(1, (n_codes - 1).bit_length())


def choose_alphabet(cells: Cells, threads: int | None) -> Alphabet:
    count, n_positions = cells.values.shape
    seen, unions = np.zeros(256, np.uint8), [0]
    run_ranges(
        lambda start, stop: unions.append(isa.search.mark_values(*cells, seen, start, stop)),
        count,
        threads=threads,
        step=max(1, 2**18 // n_positions),
    )
    direct = Alphabet(n_positions, planes_for(max(unions) + 1))
    if direct.n_planes <= 8:
        present = np.flatnonzero(seen)
        if planes_for(len(present)) >= direct.n_planes:
            return direct
        byte_codes = np.full(256, NO_CODE, np.uint8)
        byte_codes[present] = np.arange(len(present))
        return Alphabet(n_positions, planes_for(len(present)), byte_codes=byte_codes)
    return (dictionary_alphabet(cells, direct.n_planes) if count >= FEWEST_FOR_A_DICTIONARY else None) or direct


def dictionary_alphabet(cells: Cells, direct_planes: int) -> Alphabet | None:
    """A dictionary for each column, or None if that would not save a fifth of the direct codes' memory."""
    count, n_positions = cells.values.shape
    columns: list[Array] = []
    n_entries = n_planes = 0
    for first in range(0, n_positions, COLUMNS_AT_ONCE):
        part = slice(first, first + COLUMNS_AT_ONCE)
        block = (
            np.ascontiguousarray(cells.values[:, part]).T if cells.values.flags.c_contiguous else cells.values.T[part]
        )
        known = None if cells.flags is None else cells.flags[:, part].T & UNKNOWN == 0
        for j, stored in enumerate(block):
            column = (stored if known is None else stored[known[j]]).astype(np.uint64)
            columns.append(column[: isa.search.keep_distinct(column)].copy())
            n_entries += len(columns[-1])
            n_planes = max(n_planes, planes_for(len(columns[-1])))
        if n_planes + DICTIONARY_ENTRY_BITS * n_entries / (count * len(columns)) > 0.8 * direct_planes:
            return None
    starts = np.cumsum([0, *map(len, columns)])
    return Alphabet(n_positions, n_planes, values=np.concatenate(columns), value_starts=starts)
