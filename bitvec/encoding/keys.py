"""The keys that a perceptron gives its patterns, and the way back from a key to a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.theory.design import Design

MOST_PATTERNS = 2**32


def key_count(design: Design) -> int:
    """The patterns that can have balanced keys of their own."""
    return int(min(design.n_output_states ** min(design.n_outputs, 32), MOST_PATTERNS))


def balanced_keys(rows: NDArray[Any], design: Design) -> NDArray[np.int32]:
    """With d0, d1, ... the base-q digits of a row number, output 0 gets d0 and output i gets (di + d0) mod q.

    The loads of an output's states then differ by at most one, however many rows are stored. For phase
    outputs the digits run through the positive states before the negative ones, which balances the axes.
    """
    base = design.n_output_states
    keys = np.empty((len(rows), design.n_outputs), np.int32)
    rest = rows.astype(np.uint32)
    for output in range(design.n_outputs):
        higher = rest // base  # NumPy vectorises this, but neither divmod nor a remainder.
        digit = (rest - higher * base).astype(np.int32) + (keys[:, 0] if output else 0)
        keys[:, output], rest = digit - np.int32(base) * (digit >= base), higher
    return (2 * (keys % (base // 2)) + keys // (base // 2)).astype(np.int32) if design.phase else keys


class KeyDirectory:
    """Finds the first row of a key among keys that the user gave."""

    def __init__(self, keys: NDArray[np.int32], n_output_states: int) -> None:
        self.base = n_output_states
        self.codes, self.rows = np.unique(self.code(keys), return_index=True)

    def code(self, keys: NDArray[np.int32]) -> NDArray[Any]:
        length = keys.shape[1]
        if length * self.base.bit_length() < 63:
            return keys @ self.base ** np.arange(length)
        return keys.view(f"V{4 * length}")[:, 0]

    def find(self, keys: NDArray[np.int32]) -> NDArray[np.int64]:
        codes = self.code(keys)
        at = np.minimum(np.searchsorted(self.codes, codes), len(self.codes) - 1)
        return np.where(self.codes[at] == codes, self.rows[at], -1)
