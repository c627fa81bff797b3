"""Numbers and texts to 64-bit values, such that two different symbols never count as equal.

A cell's traits say what its value stands for. Equal bits can be a text's code, a negative number or a number
past 2^63, so a column keeps to one of those, and a query's cell of another is told apart by its traits.
"""

import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.identify.cells import UNKNOWN, Array

# Traits extend a cell's flags, and an ordinary number has none. Only a column has the trait NUMBER.
NEGATIVE, HUGE, TEXT, NUMBER = 4, 8, 16, 32
LARGEST_EXACT_FLOAT = 2**53
CELLS_AT_ONCE = 1 << 17
BYTES_A_CODE = 40  # an int object, and the allocator's rounding of its text

Symbol = str | int | float


class Coded(NamedTuple):
    values: Array
    traits: Array
    """Of each cell. An unknown one has no other trait."""


def listed_missing(missing: Any) -> tuple[Symbol, ...]:
    """The `missing` argument as plain values, less None and NaN, which are always missing."""
    values = missing if np.iterable(missing) and not isinstance(missing, str | bytes) else [missing]
    plain = [value.item() if isinstance(value, np.generic) else value for value in values if not is_null(value)]
    for value in plain:
        if not isinstance(value, str | bytes | int | float):
            raise TypeError(f"missing values must be numbers or strings, not {value!r}")
    return tuple(value.decode() if isinstance(value, bytes) else value for value in plain)


def is_null(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    pandas = sys.modules.get("pandas")
    return cell is None or cell is np.ma.masked or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))


def not_a_symbol(number: Any) -> ValueError:
    return ValueError(f"{number} is not a symbol: a float must be a whole number no larger than 2^53")


@dataclass
class Coder:
    missing: tuple[Symbol, ...]
    vocabulary: dict[str, int]
    """The code of each stored text. It only grows, so earlier snapshots can share it."""
    _n_weighed: int = 0
    _text_bytes: int = 0

    @property
    def n_bytes(self) -> int:
        """The vocabulary as Python holds it. Only texts that are new since the last call are weighed."""
        newest = list(islice(reversed(self.vocabulary), len(self.vocabulary) - self._n_weighed))
        self._n_weighed += len(newest)
        self._text_bytes += sum(map(sys.getsizeof, newest)) + len(newest) * BYTES_A_CODE
        return self._text_bytes + sys.getsizeof(self.vocabulary)

    @cached_property
    def missing_texts(self) -> frozenset[str]:
        return frozenset(value for value in self.missing if isinstance(value, str))

    @cached_property
    def missing_numbers(self) -> tuple[int | float, ...]:
        numbers = [value for value in self.missing if not isinstance(value, str)]
        return tuple(int(value) if isinstance(value, int) or value.is_integer() else value for value in numbers)

    def forget_since(self, n_texts: int) -> None:
        """Drop the texts that a failed `add` taught."""
        while len(self.vocabulary) > n_texts:
            self.vocabulary.popitem()
        self._n_weighed = self._text_bytes = 0

    def marked_missing(self, numbers: Array) -> Array | None:
        """Where the numbers are among the missing values; None if no number is missing."""
        marked = None
        for value in self.missing_numbers:
            if numbers.dtype.kind == "f":
                equal = numbers == np.float64(value)  # a narrower type would round the value
            elif isinstance(value, int):
                equal = numbers == value
            else:
                continue
            marked = equal if marked is None else marked | equal
        return marked

    def code(self, cells: Array, unknown: Array | None, learn: bool) -> Coded:
        """Code an array of any shape and type. `unknown` marks cells to pass over."""
        if cells.dtype.kind in "biuf":
            return self.code_numbers(cells, unknown)
        if cells.dtype.kind not in "OSUT":
            raise TypeError(f"symbols must be integers or strings, not {cells.dtype}")
        values, traits = np.empty(cells.shape, np.uint64), np.empty(cells.shape, np.uint8)
        for part in parts_of(cells):
            objects = cells[part].astype(object)
            if unknown is not None:
                objects[unknown[part]] = None
            coded = isa.search.code_objects(
                objects.ravel().tolist(), self.vocabulary, self.missing_texts, learn, self.as_symbol
            )
            values[part], traits[part] = (array.reshape(objects.shape) for array in coded)
        return Coded(values.astype(np.min_scalar_type(values.max(initial=0)), copy=False), traits)

    def code_numbers(self, numbers: Array, unknown: Array | None) -> Coded:
        numbers = np.require(numbers, np.uint8 if numbers.dtype.kind == "b" else numbers.dtype.newbyteorder("="), "A")
        for marked in (
            self.marked_missing(numbers),
            np.isnan(numbers) if numbers.dtype.kind == "f" else None,
        ):
            if marked is not None:
                unknown = marked if unknown is None else unknown | marked
        if numbers.dtype.kind == "f":
            assert unknown is not None
            numbers = whole_numbers(numbers, unknown)
        traits: Array = np.broadcast_to(np.uint8(0), numbers.shape) if unknown is None else unknown.view(np.uint8)
        signed = numbers.dtype.kind == "i"
        if numbers.min(initial=0) < 0 if signed else numbers.itemsize == 8 and numbers.max(initial=0) >= 2**63:
            traits = (numbers < 0 if signed else numbers >= 2**63).view(np.uint8)
            traits *= np.uint8(NEGATIVE if signed else HUGE)
            if unknown is not None:
                np.copyto(traits, UNKNOWN, where=unknown)
        return Coded(numbers, traits)

    def as_symbol(self, cell: Any) -> str | int | None:
        if type(cell) is not int:
            if isinstance(cell, str):
                return str.__str__(cell)
            if isinstance(cell, bytes):
                return cell.decode()
            if is_null(cell):
                return None
            if not isinstance(cell, Real | Decimal | np.bool_):
                raise TypeError(f"symbols must be integers or strings, not {cell!r}")
        if cell in self.missing_numbers:
            return None
        if (isinstance(cell, float | np.floating) and abs(float(cell)) > LARGEST_EXACT_FLOAT) or cell != int(cell):
            raise not_a_symbol(cell)
        if not -(2**63) <= int(cell) < 2**64:
            raise ValueError(f"{cell} does not fit in 64 bits: give such symbols as strings")
        return int(cell)


def whole_numbers(floats: Array, unknown: Array) -> Array:
    """Floats as integers, a part at a time and in their own memory order. Unknown cells become 0."""
    if floats.flags.f_contiguous and not floats.flags.c_contiguous:
        return whole_numbers(floats.T, unknown.T).T
    numbers: Array = np.empty(floats.shape, np.uint16)
    for part in parts_of(floats):
        known = np.where(unknown[part], 0, floats[part])
        lowest, highest = float(known.min(initial=0)), float(known.max(initial=0))
        if max(-lowest, highest) > LARGEST_EXACT_FLOAT:
            raise not_a_symbol(lowest if -lowest > highest else highest)
        extremes = np.min_scalar_type(int(lowest)), np.min_scalar_type(int(highest))
        wide = np.result_type(numbers.dtype, *extremes)
        numbers = numbers.astype(np.int64 if wide.itemsize == 8 else wide, copy=False)
        numbers[part] = known
        if (numbers[part] != known).any():
            raise not_a_symbol(known[numbers[part] != known][0])
    return numbers


def parts_of(array: Array) -> list[slice]:
    step = max(1, CELLS_AT_ONCE // max(1, math.prod(array.shape[1:])))
    return [slice(start, start + step) for start in range(0, len(array), step)]
