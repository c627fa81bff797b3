"""Patterns as the kernels take them."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.memory import integer_type

Array = NDArray[Any]

UNKNOWN = 1
FOREIGN = 2
"""Flags a symbol that differs from every stored one, whatever its value."""

MAX_POSITIONS = 2**22
MAX_PATTERNS = 2**32 - 64


class Cells(NamedTuple):
    values: Array
    """(patterns, positions) native integers, compared as 64 bits; for bits, (patterns, bytes) uint8.

    Or, from `Snapshot.queries_of`, one slot a pattern.
    """
    flags: Array | None = None
    """One byte a cell, of which only the bits UNKNOWN and FOREIGN count. None when no cell has either."""

    def take(self, chosen: Array | slice) -> "Cells":
        return Cells(self.values[chosen], None if self.flags is None else self.flags[chosen])


def common_dtype(arrays: Sequence[Array]) -> np.dtype[Any]:
    """An integer type that keeps the 64 bits of every value."""
    dtype = np.result_type(*{array.dtype for array in arrays})
    return dtype if dtype.kind in "iu" else np.dtype(np.uint64)


def narrowest_dtype(values: Array) -> np.dtype[Any]:
    """The narrowest integer type that widens back to these 64-bit values."""
    signed = values.view(np.int64)
    return integer_type(int(signed.min(initial=0)), int(signed.max(initial=0)))


def join_cells(parts: Sequence[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    arrays = [part.values for part in parts]
    values = np.concatenate(arrays, dtype=common_dtype(arrays), casting="unsafe")
    if all(part.flags is None for part in parts):
        return Cells(values)
    flags = [np.broadcast_to(np.uint8(0), part.values.shape) if part.flags is None else part.flags for part in parts]
    return Cells(values, np.concatenate(flags))


def is_pandas(value: Any, class_name: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, class_name))


def checked_array(name: str, array: Any, dtype: Any, *shape: int | None) -> Array:
    """An array from a saved state, refused unless it has this type and shape; None stands for any length."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"the saved {name} must be a {np.dtype(dtype)} array of shape {shape}")
    return np.require(array, requirements=["C", "A"])


def checked_starts(name: str, starts: Any, count: int | None, end: int) -> Array:
    """Saved offsets of `count` parts that rise from 0 to `end`."""
    array = checked_array(name, starts, np.int64, None if count is None else count + 1)
    if not len(array) or array[0] != 0 or array[-1] != end or (array[1:] < array[:-1]).any():
        raise ValueError(f"the saved {name} must rise from 0 to {end}")
    return array


def array_bytes(*arrays: Array | None) -> int:
    return sum(array.nbytes for array in arrays if array is not None)
