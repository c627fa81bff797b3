"""Rows of states, as users give them and as the kernels read them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.engine import isa
from bitvec.engine.threads import Progress, run_ranges


def state_dtype(n_states: int) -> np.dtype[Any]:
    return np.min_scalar_type(n_states - 1)


def read_matrix(name: str, data: ArrayLike, length: int | None) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """A matrix of numbers, in which a 1-D array is one row, and its masked or NaN cells, if any."""
    unknown = None
    if type(data) is not np.ndarray:
        if hasattr(data, "toarray"):
            data = data.toarray()
        elif isinstance(data, list | tuple) and data and any(hasattr(row, "mask") for row in data):
            data = np.ma.array(data)
        if isinstance(data, np.ndarray) and np.ndim(getattr(data, "mask", False)):
            unknown = np.ma.getmaskarray(data)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} must be a matrix, with rows of one length") from error
    if values.dtype.kind == "O" and not any(isinstance(cell, str | bytes) for cell in values.flat):
        # None, or a DataFrame's missing value, makes an array of objects.
        table: Any = data
        if not values.ndim:
            raise TypeError(f"{name} must be a matrix of numbers, not {type(data).__name__}")
        values = table.to_numpy(float, na_value=np.nan) if hasattr(data, "to_numpy") else values.astype(float)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, not {values.dtype}")
    if values.ndim == 1:
        values = values[None]
    if values.ndim != 2 or not values.shape[1]:
        raise ValueError(f"{name} must be a matrix with one pattern a row, not of shape {np.shape(data)}")
    if length is not None and values.shape[1] != length:
        raise ValueError(f"{name} must have {length:,} values a row, not {values.shape[1]:,}")
    if unknown is not None:
        unknown = unknown.reshape(values.shape)
    if values.dtype.kind == "f":
        unknown = np.isnan(values) if unknown is None else unknown | np.isnan(values)
    return values, np.ascontiguousarray(unknown) if unknown is not None and unknown.any() else None


def refuse_first(name: str, values: NDArray[Any], bad: NDArray[np.bool_], rule: str) -> None:
    if bad.any():
        row, column = divmod(int(bad.argmax()), values.shape[1])
        raise ValueError(f"{name}[{row}, {column}] is {values[row, column]}, but {rule}") from None


class States(NamedTuple):
    """C-ordered native integers. Their range is checked by `check`, or by the kernel that reads them."""

    name: str
    values: NDArray[Any]
    unknown: NDArray[np.bool_] | None
    n_states: int

    @classmethod
    def read(cls, name: str, data: ArrayLike, n_states: int, length: int | None = None) -> "States":
        values, unknown = read_matrix(name, data, length)
        if values.dtype.kind == "f":
            known = values if unknown is None else np.where(unknown, 0, values)
            with np.errstate(invalid="ignore"):
                values = known.astype(state_dtype(n_states))
            if not np.array_equal(values, known):
                cls(name, known, None, n_states).refuse(values != known)
        elif values.dtype.kind == "b" or not values.dtype.isnative:
            values = values.astype(np.uint8 if values.dtype.kind == "b" else values.dtype.newbyteorder("="))
        if not (values.flags.c_contiguous and values.flags.aligned):
            values = values.copy(order="C")
        return cls(name, values, unknown, n_states)

    def refuse(self, bad: NDArray[np.bool_]) -> None:
        rule = f"states are whole numbers from 0 to {self.n_states - 1:,} (mask a cell that is unknown)"
        refuse_first(self.name, self.values, bad if self.unknown is None else bad & ~self.unknown, rule)

    def check(self) -> "States":
        if self.values.size and (self.values.min() < 0 or int(self.values.max()) >= self.n_states):
            self.refuse((self.values < 0) | (self.values >= self.n_states))
        return self

    def take(self, rows: Any) -> "States":
        unknown = None if self.unknown is None else self.unknown[rows]
        return States(self.name, self.values[rows], unknown, self.n_states)

    def joined(self, other: "States") -> "States":
        """A copy of these rows, followed by the other's."""
        rows = np.ma.concatenate([self.array(), other.array()])  # type: ignore[no-untyped-call, unused-ignore]
        return States.read(self.name, rows, self.n_states)

    def array(self) -> NDArray[Any]:
        return self.values if self.unknown is None else np.ma.MaskedArray(self.values, self.unknown)

    def known_counts(self) -> Any:
        """The known cells of each row, or one number for all."""
        length = self.values.shape[1]
        return length if self.unknown is None else length - np.count_nonzero(self.unknown, axis=1)

    def batch(self) -> "isa.networks.Batch":
        return isa.networks.Batch(self.values, self.unknown, self.n_states)

    def run(
        self, kernel: Callable[[int, int], None], row_cost: int, threads: int | None, progress: Progress | None
    ) -> None:
        """Run a kernel that reads these rows. `row_cost` is about the bytes of weights that one touches."""
        try:
            run_ranges(kernel, len(self.values), threads=threads, progress=progress, step=rows_a_step(row_cost))
        except isa.networks.StateOutOfRange:
            self.check()
            raise


def rows_a_step(row_cost: int) -> int:
    """Enough rows that a call to a kernel is worth its overhead."""
    return max(1, 2**22 // (row_cost + 2048))


def _hashes(states: States, seed: int) -> NDArray[np.uint64]:
    """The states must be in range. Hashes are saved, so the salts are a raw stream, which NumPy keeps stable."""
    count, length = states.values.shape
    salts = np.random.PCG64(seed).random_raw((2, (length + 1) // 2)).astype(np.uint32)
    hashes = np.empty(count, np.uint64)
    isa.networks.hash_rows(states.batch(), salts, hashes)
    return hashes


def row_hashes(states: States) -> NDArray[np.uint64]:
    """Strong enough to stand for the rows. On few states one pass has little over 32 bits, so two are mixed."""
    return _hashes(states, 0) + np.uint64(0x9E3779B97F4A7C15) * _hashes(states, 1)


def first_occurrences(states: States) -> NDArray[np.intp]:
    """For each row, the first row equal to it. The states must be in range."""
    hashes, first = _hashes(states, 0), np.arange(len(states.values))
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return first
    _, index, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(index[inverse] != first)
    repeats = repeats[equal_rows(states, repeats, index[inverse[repeats]])]
    first[repeats] = index[inverse[repeats]]
    return first


def equal_rows(states: States, left: NDArray[np.intp], right: NDArray[np.intp]) -> NDArray[np.bool_]:
    same = states.values[left] == states.values[right]
    if states.unknown is not None:
        same = (same | states.unknown[left]) & (states.unknown[left] == states.unknown[right])
    result: NDArray[np.bool_] = np.all(same, axis=1)
    return result
