"""A block of a table's symbols, as numbers or as words, and how blocks join into arrays and DataFrames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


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
    return values.astype(dtype, copy=False)


def share_a_type(pieces: list[Symbols]) -> bool:
    """Whether they are all numbers, and not both negative and past 2^63."""
    if any(piece.words is not None for piece in pieces):
        return False
    dtypes = {piece.values.dtype for piece in pieces}
    return np.result_type(*dtypes).kind != "f" or all(piece.values.max(initial=0) < 2**63 for piece in pieces)


def joined(pieces: list[Symbols], as_words: bool) -> Symbols:
    unknown = None
    if any(piece.unknown is not None for piece in pieces):
        masks = [np.zeros_like(p.values, bool) if p.unknown is None else p.unknown for p in pieces]
        unknown = masks[0] if len(masks) == 1 else np.concatenate(masks)
    if not as_words:
        blocks = [piece.values for piece in pieces]
        dtype = np.result_type(*{block.dtype for block in blocks})
        dtype = np.dtype(np.int64) if dtype.kind == "f" else dtype
        return Symbols(
            blocks[0] if len(blocks) == 1 else np.concatenate(blocks, dtype=dtype, casting="unsafe"), unknown
        )
    import pyarrow as pa

    pieces = [piece.as_words() for piece in pieces]
    words, codes = distinct(pa.concat_arrays([piece.words.cast(pa.large_string()) for piece in pieces]))
    values = np.empty(
        (sum(len(piece.values) for piece in pieces), pieces[0].values.shape[1]), np.int32, order="F"
    )
    row = word = 0
    for piece in pieces:
        values[row : row + len(piece.values)] = codes[word:].take(piece.values)
        row, word = row + len(piece.values), word + len(piece.words)
    return Symbols(values, unknown, words)
