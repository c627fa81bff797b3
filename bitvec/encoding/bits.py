"""Binary patterns, given as 0/1 or as -1/+1."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.states import read_matrix, refuse_first
from bitvec.engine import isa
from bitvec.engine.synapses import LINE_WORDS, row_words


class Bits(NamedTuple):
    ones: NDArray[np.bool_]
    unknown: NDArray[np.bool_] | None
    low: int | None
    """How the other value was spelt, 0 or -1; None if it never occurs."""

    @classmethod
    def read(cls, name: str, data: ArrayLike, length: int | None = None) -> "Bits":
        values, unknown = read_matrix(name, data, length)
        if unknown is not None:
            values = np.where(unknown, values.dtype.type(1), values)
        if values.dtype.kind == "b" or (values.dtype == np.uint8 and values.max(initial=0) <= 1):
            ones = values.view(np.bool_)
            return cls(ones, unknown, None if ones.all() else 0)
        ones = np.empty(values.shape, np.bool_)
        binary, low = isa.networks.mark_ones(values, ones)
        if not binary:
            low = -1 if values.flat[ones.argmin()] == -1 else 0
            rule = "binary patterns hold 0 and 1, or -1 and 1 (mask a cell that is unknown)"
            refuse_first(name, values, ~ones & (values != low), rule)
        return cls(ones, unknown, low)

    def complete(self, name: str) -> "Bits":
        if self.unknown is not None:
            row, column = np.argwhere(self.unknown)[0]
            raise ValueError(f"{name}[{row}, {column}] is unknown, but these patterns must be complete")
        return self


def line_words(n_bits: int) -> int:
    """Words in whole cache lines, from which a kernel may read whole vectors."""
    return max(LINE_WORDS, row_words(n_bits))


def pack(ones: NDArray[Any], n_words: int) -> NDArray[np.uint64]:
    packed = np.packbits(ones, axis=1, bitorder="little")
    if packed.shape[1] < 8 * n_words or not packed.flags.c_contiguous:
        padded = np.zeros((len(ones), 8 * n_words), np.uint8)
        padded[:, : packed.shape[1]] = packed
        packed = padded
    return packed.view(np.uint64)


def unpack(words: NDArray[np.uint64], length: int, low: int = 0) -> NDArray[np.int8]:
    values = np.unpackbits(words.view(np.uint8), -1, length, "little").view(np.int8)
    if low:
        values += values
        values -= 1
    return values
