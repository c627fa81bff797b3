"""A block of a table's symbols, as numbers or as words, and how blocks join into arrays and DataFrames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.readers.grid import arrow_of
from bitvec_ext.cells import Cells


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

        words, codes = distinct(pa.array(self.values.ravel()))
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

        vocabulary = None if self.words is None else pd.Index(self.words.to_pandas())
        columns = []
        for j, values in enumerate(self.values.T):
            unknown = None if self.unknown is None or not self.unknown[:, j].any() else self.unknown[:, j]
            if vocabulary is not None:
                known = slice(None) if unknown is None else ~unknown
                codes = np.full(len(values), -1, np.int32)
                codes[known], used = pd.factorize(values[known])
                columns.append(pd.Categorical.from_codes(codes, vocabulary.take(used), validate=False))
            else:
                columns.append(values if unknown is None else pd.arrays.IntegerArray(values, unknown))
        return columns


def distinct(array: Any) -> tuple[Any, NDArray[np.int32]]:
    """The different values of a pyarrow array that has no nulls, and the index among them of each item."""
    encoded = array.dictionary_encode()
    return encoded.dictionary, np.frombuffer(encoded.indices.buffers()[1] or b"", np.int32, len(array))


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Integers in the smallest type that holds them."""
    lowest = int(values.min(initial=0)) if values.dtype.kind == "i" else 0
    highest = int(values.max(initial=0))
    dtype = np.min_scalar_type(min(lowest, -highest - 1) if lowest else highest)
    return values.view(dtype) if dtype.itemsize == values.itemsize else values.astype(dtype)


class Pile:
    """Joins blocks as they come. Numbers go into one array that grows in place, never held twice."""

    def __init__(self, width: int, zero_is_unknown: bool) -> None:
        self._zero_is_unknown = zero_is_unknown
        self._numbers = np.empty((0, width), np.uint8)
        self._unknown: NDArray[np.bool_] | None = None
        self._texts: list[Symbols] = []

    def add(self, block: Symbols) -> None:
        if not len(block.values):
            return
        dtype = None if self._texts or block.words is not None else _common_type(self._numbers, block.values)
        if dtype is None:
            self._texts.append(block.as_words())
            return
        self._numbers = _grown(self._numbers.astype(dtype, copy=False), block.values)
        if not self._zero_is_unknown and (block.unknown is not None or self._unknown is not None):
            if self._unknown is None:
                self._unknown = np.zeros((len(self._numbers) - len(block.values), block.values.shape[1]), bool)
            unknown = np.zeros_like(block.values, bool) if block.unknown is None else block.unknown
            self._unknown = _grown(self._unknown, unknown)

    def joined(self, as_words: bool) -> Symbols:
        """Words if any block was, or if asked for. With `zero_is_unknown`, numbers come with no mask."""
        if not (as_words or self._texts):
            return Symbols(self._numbers, self._unknown)
        import pyarrow as pa

        unknown = self._numbers == 0 if self._zero_is_unknown else self._unknown
        blocks = [Symbols(self._numbers, unknown).as_words(), *self._texts] if len(self._numbers) else self._texts
        vocabularies = [block.words for block in blocks] or [arrow_of(Cells.from_list([]))]
        words, codes = distinct(pa.concat_arrays([part.cast("large_string") for part in vocabularies]))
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


def _grown(array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """`array`, which nothing else may view, with more rows."""
    start = len(array)
    array.resize((start + len(rows), array.shape[1]), refcheck=False)
    array[start:] = rows
    return array
