"""What an index knows about its users' patterns, and the two simple kinds: bits and sequences."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.identify.cells import MAX_POSITIONS, Array, Cells, is_pandas
from bitvec.storage import State

UINT8 = np.dtype(np.uint8)


@dataclass(frozen=True)
class Schema(ABC):
    kind: ClassVar[str]
    n_positions: int

    def __post_init__(self) -> None:
        whole_number("the number of positions", self.n_positions, 1, MAX_POSITIONS)

    @abstractmethod
    def encode(self, queries: Any) -> Cells: ...

    def learn(self, patterns: Any) -> tuple["Schema", Cells]:
        """The cells of patterns that are to be stored, and the schema that knows their symbols."""
        return self, self.encode(patterns)

    def renewed(self, cells: Cells) -> tuple["Schema", Cells]:
        """A schema that knows only the symbols of these cells, and the cells in its terms."""
        return self, cells

    def outgrows(self, n_rows: int) -> bool:
        """Whether it knows many more symbols than this many rows can hold."""
        return False

    def learning(self) -> AbstractContextManager[None]:
        """A context that forgets what `learn` took in if the patterns are then not stored."""
        return nullcontext()

    @abstractmethod
    def state(self) -> State: ...

    @property
    def n_bytes(self) -> int:
        return 0


def as_rows(array: Array, width: int, unit: str) -> Array:
    """A 2-D array of this width. A 1-D one is a single row, or no rows if it is empty."""
    if array.ndim == 1:
        array = array[None] if len(array) else array.reshape(0, width)
    if array.ndim != 2:
        raise ValueError(f"patterns must have one or two dimensions, not shape {array.shape}")
    if array.shape[1] != width:
        raise ValueError(f"these patterns have {array.shape[1]:,} {unit}, but the index has {width:,}")
    return array


@dataclass(frozen=True)
class BitSchema(Schema):
    kind = "bits"
    bitorder: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bitorder not in ("big", "little"):
            raise ValueError(f"bitorder must be 'big' or 'little', not {self.bitorder!r}")

    def encode(self, queries: Any) -> Cells:
        if type(queries) is not np.ndarray or queries.dtype is not UINT8:
            queries = as_bytes(queries)
        packed = as_rows(queries, (self.n_positions + 7) // 8, "bytes")
        padding = -self.n_positions % 8
        if not padding:
            return Cells(packed)
        stray = packed[:, -1] & (2**padding - 1) if self.bitorder == "big" else packed[:, -1] >> (8 - padding)
        if stray.any():
            raise ValueError(
                f"pattern {stray.nonzero()[0][0]} has a bit set past the first {self.n_positions}: "
                f"check n_bits and bitorder={self.bitorder!r}"
            )
        if self.bitorder == "big":
            # The kernels want the padding last in their own order, which is little.
            packed = packed.copy()
            packed[:, -1] >>= padding
        return Cells(packed)

    def state(self) -> State:
        return {"n_positions": self.n_positions, "bitorder": self.bitorder}


def as_bytes(packed: Any) -> Array:
    if isinstance(packed, bytes | bytearray):
        return np.frombuffer(packed, np.uint8)
    if np.ma.is_masked(packed):
        raise TypeError("packed bits cannot be masked: give Identifier one 0 or 1 a position instead")
    if isinstance(packed, list | tuple) or getattr(packed, "dtype", None) == np.dtype(object):
        packed = list(packed)
        if packed and isinstance(packed[0], bytes):
            for number, row in enumerate(packed):
                if not isinstance(row, bytes) or len(row) != len(packed[0]):
                    raise ValueError(f"pattern {number} is {row!r}, but the first is {len(packed[0])} bytes")
            return np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), len(packed[0]))
    array = np.asarray(packed)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"packed bits must be bytes, as numpy.packbits gives them, not {array.dtype}")
    if array.size and array.dtype != np.uint8 and not 0 <= array.min() <= array.max() <= 255:
        raise ValueError(f"packed bits must be bytes, but these run from {array.min()} to {array.max()}")
    return array.astype(np.uint8, copy=False)


@dataclass(frozen=True)
class SequenceSchema(Schema):
    """Strings of one length. A symbol's value is its code point."""

    kind = "sequences"
    missing: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for letter in self.missing:
            if not (isinstance(letter, str) and len(letter) == 1):
                raise ValueError(f"for sequences, each missing value must be one character, not {letter!r}")

    def encode(self, queries: Any) -> Cells:
        values = code_points(queries, self.n_positions)
        if not self.missing:
            return Cells(values)
        unknown = values == ord(self.missing[0])
        for letter in self.missing[1:]:
            unknown |= values == ord(letter)
        return Cells(values, unknown.view(np.uint8))

    def state(self) -> State:
        return {"n_positions": self.n_positions, "missing": list(self.missing)}


def sequence_length(patterns: Any) -> int | None:
    """The length of the first pattern if the patterns are strings, else None."""
    if isinstance(patterns, str | bytes):
        return len(patterns)
    if isinstance(patterns, list | tuple) or getattr(patterns, "ndim", None) == 1:
        first = next(iter(patterns), None)
        if isinstance(first, str | bytes):
            return len(first)
        if first is None and isinstance(patterns, np.ndarray) and patterns.dtype.kind in "SU":
            return int(patterns.itemsize // (4 if patterns.dtype.kind == "U" else 1))
    return None


def code_points(sequences: Any, length: int) -> Array:
    if isinstance(sequences, str | bytes):
        if len(sequences) == length and sequences.isascii():
            return np.ndarray((1, length), UINT8, sequences.encode() if isinstance(sequences, str) else sequences)
        sequences = [sequences]
    if np.ma.is_masked(sequences) or is_pandas(sequences, "DataFrame") or getattr(sequences, "ndim", 1) != 1:
        raise TypeError("this index holds sequences, so give a string or a flat list of strings")
    if isinstance(sequences, np.ndarray) and sequences.dtype.kind in "SU":
        native = np.ascontiguousarray(sequences, sequences.dtype.newbyteorder("="))
        unit = np.dtype(np.uint32 if native.dtype.kind == "U" else np.uint8)
        values = native.view(unit).reshape(len(native), native.itemsize // unit.itemsize)
        # NumPy pads shorter strings with zeros.
        if values.shape[1] >= length and values[:, length - 1].all() and not values[:, length:].any():
            return values[:, :length]
    texts = sequences.tolist() if hasattr(sequences, "tolist") else list(sequences)
    try:
        data, starts = isa.search.pack_texts(texts)
    except TypeError:
        number = next(i for i, text in enumerate(texts) if not isinstance(text, str | bytes))
        raise TypeError(f"this index holds sequences, but pattern {number} is {texts[number]!r}") from None
    lengths = np.diff(starts)
    if data.max(initial=0) > 127:
        texts = [text.decode("latin-1") if isinstance(text, bytes) else text for text in texts]
        data, lengths = (
            np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32),
            np.array(list(map(len, texts))),
        )
    for number in np.flatnonzero(lengths != length)[:1]:
        raise ValueError(f"sequence {number} has {lengths[number]:,} letters, but the index has {length:,}")
    return data.reshape(len(texts), length)
