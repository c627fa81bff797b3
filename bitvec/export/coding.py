"""An index's symbols as C takes them, and its patterns as small codes in 32-bit planes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bitvec.engine.memory import integer_type, narrowed
from bitvec.export.source import Constants, c_type, joined_texts, utf8
from bitvec.identify.cells import Array, Cells
from bitvec.identify.schema import BitSchema, Schema, SequenceSchema
from bitvec.identify.symbol_schema import SymbolSchema
from bitvec.identify.symbols import HUGE, NEGATIVE, TEXT

LONGEST_LOOKUP = 1 << 16
# A lookup is much the quicker, so it may take this much more flash than sorted symbols would.
LOOKUP_ALLOWANCE, LOOKUP_ALLOWANCE_BYTES = 1.15, 256


@dataclass
class Store:
    n_positions: int
    planes: Array
    """uint32 [pattern, word, plane]. If any symbol is unknown, a last plane marks the known ones."""
    n_planes: int
    """Not counting that one."""
    symbol_type: str
    constants: Constants
    """What encoding.h needs."""
    search_steps: float = 0
    """Comparisons to find a symbol's code; 0 for a lookup."""

    @property
    def count(self) -> int:
        return len(self.planes)

    @property
    def n_words(self) -> int:
        return int(self.planes.shape[1])

    @property
    def incomplete(self) -> bool:
        return bool(self.planes.shape[2] > self.n_planes)

    @property
    def symbolic(self) -> bool:
        return self.constants.switches["SYMBOLS"]


def packed_words(bits: Array) -> Array:
    """Rows of bits as rows of uint32, lowest bit first."""
    return padded_words(np.packbits(bits, axis=1, bitorder="little"))


def padded_words(rows: Array) -> Array:
    words = np.zeros((len(rows), -(-rows.shape[1] // 4)), "<u4")
    words.view(np.uint8)[:, : rows.shape[1]] = rows
    return words


def code_store(schema: Schema, cells: Cells) -> Store:
    if isinstance(schema, BitSchema):
        return code_bits(schema, cells.values)
    known = np.broadcast_to(True, cells.values.shape) if cells.flags is None else cells.flags == 0
    if isinstance(schema, SymbolSchema) and (schema.traits & TEXT).any():
        return code_texts(schema, cells.values, known)
    return code_numbers(schema, cells.values, known)


def code_bits(schema: BitSchema, packed: Array) -> Store:
    padding, big = -schema.n_positions % 8, schema.bitorder == "big"
    mask = (2**padding - 1) << (0 if big else 8 - padding)
    constants = Constants({"SYMBOLS": False}, {"PADDING_MASK": mask, "PADDING_SHIFT": padding * big})
    return Store(schema.n_positions, padded_words(packed)[:, :, None], 1, "uint8_t", constants)


def symbol_store(codes: Array, known: Array, symbol_type: str, constants: Constants, steps: float) -> Store:
    n_planes = max(1, int(codes.max()).bit_length())
    planes = [packed_words(codes & (1 << plane) != 0) for plane in range(n_planes)]
    planes += [] if known.all() else [packed_words(known)]
    constants.switches |= {"SYMBOLS": True, "MARKERS": "markers" in constants.tables}
    return Store(codes.shape[1], np.stack(planes, axis=2), n_planes, symbol_type, constants, steps)


def rank_columns(values: Array, known: Array) -> tuple[Array, list[Array]]:
    """Each known cell's place among the sorted values of its column, and those values."""
    codes = np.zeros(values.shape, np.min_scalar_type(len(values)), order="F")
    alphabets = []
    for position, (column, present) in enumerate(zip(values.T, known.T, strict=True)):
        alphabet, codes[present, position] = np.unique(column[present], return_inverse=True)
        alphabets.append(alphabet)
    return codes, alphabets


def searched(alphabets: list[Any]) -> tuple[Array, float]:
    """Where each column's symbols start, and the mean steps of a binary search for one."""
    lengths = np.array([len(alphabet) for alphabet in alphabets])
    return narrowed(np.cumsum([0, *lengths])), float(np.maximum(1, np.log2(lengths + 1) - 1).mean())


def missing_numbers(schema: Schema) -> list[int]:
    if isinstance(schema, SequenceSchema):
        return [ord(letter) for letter in schema.missing]
    assert isinstance(schema, SymbolSchema)
    return [number for number in schema.coder.missing_numbers if isinstance(number, int)]


def number_type(schema: Schema, values: Array, known: Array) -> "np.dtype[np.integer]":
    """The narrowest type for the stored symbols and, as far as 64 bits allow, those that mean unknown."""
    if isinstance(schema, SymbolSchema) and (schema.traits & HUGE).any():
        return np.dtype(np.uint64)
    values = values.view(np.int64) if values.itemsize == 8 else values
    lowest, highest = int(values.min(initial=0, where=known)), int(values.max(initial=0, where=known))
    for marker in missing_numbers(schema):
        if integer_type(min(lowest, marker), max(highest, marker)).kind in "iu":
            lowest, highest = min(lowest, marker), max(highest, marker)
    if isinstance(schema, SequenceSchema) and highest > 127:
        return np.dtype(np.uint32)
    return integer_type(lowest, highest)


def code_numbers(schema: Schema, values: Array, known: Array) -> Store:
    dtype = number_type(schema, values, known)
    values, bounds = values.astype(dtype), np.iinfo(dtype)
    symbol_type = "char" if isinstance(schema, SequenceSchema) and dtype.itemsize == 1 else c_type(dtype)
    markers = [marker for marker in missing_numbers(schema) if bounds.min <= marker <= bounds.max]
    shared = Constants(types={"Entry": c_type(dtype)})
    if markers:
        shared |= Constants(defines={"N_MARKERS": len(markers)}, tables={"markers": np.array(markers, dtype)})
    codes, alphabets = rank_columns(values, known)
    starts, steps = searched(alphabets)
    sorting = Constants(tables={"symbols": np.concatenate(alphabets), "symbol_starts": starts})
    distinct = np.unique(sorting.tables["symbols"])
    if len(distinct) and int(distinct[-1]) - int(distinct[0]) < LONGEST_LOOKUP:
        lookup = lookup_constants(distinct)
        plane_bytes = 4 * len(values) * -(-values.shape[1] // 32)
        sorted_bytes = sorting.n_bytes + plane_bytes * max(1, int(codes.max()).bit_length())
        lookup_bytes = lookup.n_bytes + plane_bytes * max(1, (len(distinct) - 1).bit_length())
        if lookup_bytes <= LOOKUP_ALLOWANCE * sorted_bytes + LOOKUP_ALLOWANCE_BYTES:
            codes = codes.astype(np.promote_types(codes.dtype, np.min_scalar_type(len(distinct))), copy=False)
            for column, alphabet in zip(codes.T, alphabets, strict=True):
                column[:] = distinct.searchsorted(alphabet)[column] if len(alphabet) else 0
            return symbol_store(codes, known, symbol_type, shared | lookup, 0)
    return symbol_store(codes, known, symbol_type, shared | sorting, steps)


def lookup_constants(distinct: Array) -> Constants:
    """A table from each number of a short range to one more than its code, or to 0."""
    places = (distinct - distinct[0]).view(f"u{distinct.itemsize}")
    codes = np.zeros(int(places[-1]) + 1, np.min_scalar_type(len(distinct)))
    codes[places] = np.arange(1, len(distinct) + 1)
    bits = max(32, 8 * distinct.itemsize)
    defines: dict[str, int | str] = {"LOWEST_SYMBOL": f"UINT{bits}_C({int(distinct[0]) % 2**bits})"}
    return Constants(
        {"LOOKUP": True}, defines | {"N_CODES": len(codes)}, {"Unsigned": f"uint{bits}_t"}, {"codes": codes}
    )


def column_symbols(schema: SymbolSchema, position: int, values: Array, texts: list[str]) -> list[Any]:
    """The user's own symbols for some values of a column. `texts` is the vocabulary in order."""
    if schema.traits[position] & TEXT:
        return [texts[code] for code in values.tolist()]
    return list(values.astype(np.int64 if schema.traits[position] & NEGATIVE else np.uint64).tolist())


def code_texts(schema: SymbolSchema, values: Array, known: Array) -> Store:
    """With text in any column, C takes every symbol as a string, and numbers in decimal."""
    codes, alphabets = rank_columns(values, known)
    vocabulary, spellings = list(schema.coder.vocabulary), []
    for position, alphabet in enumerate(alphabets):
        spelt = [utf8(str(symbol)) for symbol in column_symbols(schema, position, alphabet, vocabulary)]
        order = sorted(range(len(spelt)), key=spelt.__getitem__)
        codes[:, position] = np.argsort(order)[codes[:, position]] if spelt else 0
        spellings += [spelt[i] for i in order]
    markers = [utf8(text) for text in sorted(schema.coder.missing_texts)]
    n_text_markers = len(markers)
    markers += [utf8(str(number)) for number in missing_numbers(schema)]
    distinct = list(dict.fromkeys(spellings + markers))
    for text in distinct:
        if b"\0" in text:
            raise ValueError(f"the symbol {text.decode(errors='replace')!r} has a zero byte, which ends a C string")
    texts, text_starts = joined_texts(distinct)
    start_of = dict(zip(distinct, text_starts.tolist(), strict=False))
    starts, steps = searched(alphabets)
    entries = np.array([start_of[text] for text in spellings + markers], text_starts.dtype)
    tables = {"texts": texts, "symbols": entries[: len(spellings)], "symbol_starts": starts}
    if markers:
        tables["markers"] = entries[len(spellings) :]
        tables["marker_counts"] = narrowed(np.where(schema.traits & TEXT, n_text_markers, len(markers)))
    constants = Constants({"TEXTS": True}, {}, {"Entry": c_type(entries.dtype)}, tables)
    return symbol_store(codes, known, "const char *", constants, steps)
