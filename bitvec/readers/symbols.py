"""A block of a table's symbols, as numbers or as words, and how blocks join into arrays and DataFrames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.readers.grid import arrow_of
from bitvec_ext.cells import Cells

# The most address space that is set aside for expected rows. Past it, an array grows as they really come.
MAX_RESERVED_BYTES = 1 << 29


@dataclass(frozen=True)
class Symbols:
    values: NDArray[Any]
    """(rows, columns): the numbers themselves, or indices of `words`."""
    unknown: NDArray[np.bool_] | None
    words: Any = None
    """A pyarrow array of strings, which may repeat."""

    def rows(self, kept: NDArray[np.bool_]) -> "Symbols":
        return Symbols(self.values[kept], None if self.unknown is None else self.unknown[kept], self.words)

    def as_words(self) -> "Symbols":
        if self.words is not None:
            return self
        import pyarrow as pa

        words, codes = _distinct(pa.array(self.values.ravel()))
        return Symbols(codes.reshape(self.values.shape), self.unknown, words.cast(pa.string()))

    def as_array(self) -> NDArray[Any]:
        """Numbers, masked where unknown; or strings, None where unknown."""
        if self.words is not None:
            codes = self.values if self.unknown is None else np.where(self.unknown, -1, self.values)
            return np.array([*self.words.to_pylist(), None], object).take(codes)
        return self.values if self.unknown is None else np.ma.MaskedArray(self.values, self.unknown)

    def as_columns(self) -> list[Any]:
        """For a DataFrame: categorical, nullable or plain."""
        import pandas as pd

        # The columns share one list of categories, which saves finding the words that each of them uses.
        dtype = None if self.words is None else pd.CategoricalDtype(pd.Index(self.words.to_pandas()))
        columns = []
        for j, values in enumerate(self.values.T):
            unknown = None if self.unknown is None or not self.unknown[:, j].any() else self.unknown[:, j]
            if dtype is not None:
                codes = values if unknown is None else np.where(unknown, -1, values)
                columns.append(pd.Categorical.from_codes(codes, dtype=dtype, validate=False))
            else:
                columns.append(values if unknown is None else pd.arrays.IntegerArray(values, unknown))
        return columns


@dataclass(frozen=True)
class Named:
    """Symbols with their column names. A new index takes the two apart, and so never waits for pandas to load."""

    symbols: Symbols
    names: list[str]

    def as_frame(self) -> Any:
        if self.symbols.words is None and self.symbols.unknown is not None:
            return frame_of(self.symbols.as_columns(), self.names)
        import pandas as pd

        values = self.symbols.as_array()
        return pd.DataFrame(values, columns=self.names, dtype=values.dtype, copy=False)


def frame_of(columns: list[Any], names: list[str] | None) -> Any:
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = pd.RangeIndex(len(columns)) if names is None else names
    return frame


def _distinct(array: Any) -> tuple[Any, NDArray[np.int32]]:
    """The different values of a pyarrow array that has no nulls, and the index among them of each item."""
    encoded = array.dictionary_encode()
    return encoded.dictionary, np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(array))


class Pile:
    """Joins blocks as they come. Numbers go into one array that grows in place, never held twice."""

    def __init__(self, width: int, zero_is_unknown: bool, expected_rows: int) -> None:
        self._zero_is_unknown, self._expected_rows = zero_is_unknown, expected_rows
        self._n_rows = 0
        self._numbers = np.empty((0, width), np.uint8)
        self._unknown: NDArray[np.bool_] | None = None
        self._texts: list[Symbols] = []

    def add(self, block: Symbols) -> None:
        if not len(block.values):
            return
        start, stop = self._n_rows, self._n_rows + len(block.values)
        dtype = None if self._texts or block.words is not None else _common_type(self._numbers[:start], block.values)
        if dtype is None:
            self._texts.append(block.as_words())
            return
        if not start or dtype != self._numbers.dtype:
            before, width = self._numbers[:start], self._numbers.shape[1]
            reserved = min(self._expected_rows, MAX_RESERVED_BYTES // (width * dtype.itemsize))
            self._numbers = np.empty((max(stop, reserved), width), dtype)
            self._numbers[:start] = before
        _resize(self._numbers, max(stop, len(self._numbers)))
        self._numbers[start:stop], self._n_rows = block.values, stop
        if block.unknown is not None and not self._zero_is_unknown:
            if self._unknown is None:
                self._unknown = np.zeros(self._numbers.shape, bool)
            _resize(self._unknown, len(self._numbers))
            self._unknown[start:stop] = block.unknown

    def joined(self, as_words: bool) -> Symbols:
        """Words if any block was, or if asked for. With `zero_is_unknown`, numbers come with no mask."""
        for array in (self._numbers, self._unknown):
            if array is not None:
                _resize(array, self._n_rows)
        if not (as_words or self._texts):
            return Symbols(self._numbers, self._unknown)
        import pyarrow as pa

        unknown = self._numbers == 0 if self._zero_is_unknown else self._unknown
        blocks = [Symbols(self._numbers, unknown).as_words(), *self._texts] if len(self._numbers) else self._texts
        vocabularies = [block.words for block in blocks] or [arrow_of(Cells.from_list([]))]
        words, codes = _distinct(pa.concat_arrays([part.cast("large_string") for part in vocabularies]))
        shape = sum(len(block.values) for block in blocks), self._numbers.shape[1]
        values, unknown = np.empty(shape, np.int32, order="F"), np.zeros(shape, bool, order="F")
        row = word = 0
        for block in blocks:
            rows = slice(row, row + len(block.values))
            values[rows] = codes[word:].take(block.values)
            if block.unknown is not None:
                unknown[rows] = block.unknown
            row, word = rows.stop, word + len(block.words)
        return Symbols(values, unknown, words)


def _common_type(one: NDArray[Any], other: NDArray[Any]) -> np.dtype[Any] | None:
    """None if they hold both negative numbers and numbers past 2^63."""
    dtype = np.promote_types(one.dtype, other.dtype)
    if dtype.kind != "f":
        return dtype
    return np.dtype(np.int64) if max(int(one.max(initial=0)), int(other.max(initial=0))) < 2**63 else None


def _resize(array: NDArray[Any], n_rows: int) -> None:
    """In place, so nothing else may view the array. New rows are zero."""
    array.resize((n_rows, array.shape[1]), refcheck=False)
