"""Checks the matrices, dicts and edge lists that users bring, and puts them in one sparse form."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.engine import isa
from bitvec.engine.memory import require_memory
from bitvec.sampling.couplings import Floats

MAX_VARIABLES = 50_000_000
MAX_EXACT_INTEGER = 2**53
# A large matrix with under one entry in so many is read as a list of pairs, which saves transposing its zeros.
SPARSE, MIN_ROWS_TO_SAMPLE = 8, 64
EACH_PAIR_ONCE = "give each pair once, in a symmetric or a triangular matrix"


class Weights(NamedTuple):
    """A symmetric CSR matrix, with sorted rows and no zeros, of each pair's whole weight."""

    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    values: Floats
    diagonal: Floats
    labels: list[Hashable] | None = None

    def name(self, i: int, j: int) -> str:
        return repr((int(i), int(j)) if self.labels is None else (self.labels[i], self.labels[j]))

    def rows(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.diagonal)), np.diff(self.starts))


def real_array(name: str, values: Any) -> Floats:
    """`values` as contiguous doubles, which must not round an integer."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    array = np.asarray(values)
    if array.dtype.kind not in "biufO" or (array.dtype == object and any(isinstance(v, str) for v in array.flat)):
        raise TypeError(f"{name} must be real numbers, not {'text' if array.dtype.kind in 'OSU' else array.dtype}")
    try:
        doubles = np.asarray(array, np.float64, order="C")
    except (TypeError, OverflowError) as error:
        raise TypeError(f"{name} must be real numbers that a double can hold: {error}") from None
    # A list that mixes integers and floats has been rounded already, so look at the list itself.
    may_round = array is not values if array.dtype.kind == "f" else array.itemsize == 8
    if may_round and doubles.size and max(doubles.max(), -doubles.min()) >= MAX_EXACT_INTEGER:
        for value in np.asarray(values, object)[abs(doubles) >= MAX_EXACT_INTEGER]:
            if isinstance(value, int | np.integer) and float(value) != int(value):
                raise ValueError(f"{name} has the integer {value}, which a double would round; scale it down")
    return doubles


def check_size(n: int) -> None:
    if n > MAX_VARIABLES:
        raise ValueError(f"a problem may have at most {MAX_VARIABLES:,} variables, not {n:,}")
    if n > 1_000_000:
        require_memory(f"a problem of {n:,} variables", 100 * n)


def from_pairs(first: Any, second: Any, values: Floats, n: int) -> tuple[Weights, tuple[int, int] | None]:
    """The weights with repeats summed, and a pair that was repeated."""
    check_size(n)
    linked = isa.annealing.link_pairs(np.asarray(first, np.int64), np.asarray(second, np.int64), values, n)
    return Weights(*linked[:4]), linked[4]


def to_weights(name: str, source: Any, summed: bool, more_labels: Collection[Hashable] = ()) -> Weights:
    """If `summed`, a pair weighs the sum of its two entries. If not, it must be given once."""
    # SciPy's DOK matrices are dicts too.
    if hasattr(source, "tocoo"):
        return _from_sparse(name, source, summed)
    if isinstance(source, Mapping):
        return _from_dict(name, source, summed, more_labels)
    if hasattr(source, "loc") and source.ndim == 2 and source.columns.is_unique:
        # A DataFrame's entry belongs to its two labels, in whatever order its columns stand.
        source = source[source.index] if set(source.index) == set(source.columns) else source
    matrix = real_array(name, source)
    _check_square(name, matrix.shape)
    n = len(matrix)
    if n > MIN_ROWS_TO_SAMPLE and SPARSE * np.count_nonzero(sample := matrix[:: n // 8]) < sample.size:
        first, second = np.divmod(np.flatnonzero(matrix != 0), n)
        values = matrix[first, second]
        symmetric = not summed and np.array_equal(matrix[second, first], values)
        triangular = bool((first <= second).all() or (first >= second).all())
        weights = from_pairs(first, second, values, n)[0]
    else:
        starts, neighbours, values, symmetric, triangular = isa.annealing.link_matrix(matrix)
        weights = Weights(starts, neighbours, values, matrix.diagonal().copy())
    if symmetric and not summed:
        np.multiply(weights.values, 0.5, out=weights.values)
    # What is not finite has its own message, later.
    elif not (summed or triangular) and np.isfinite(values).all():
        raise _unequal(name, matrix, *np.argwhere(matrix != matrix.T)[0])
    return weights


def _check_square(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"{name} must be a square matrix or a dict of pairs, not of shape {shape}")
    check_size(shape[0])


def _unequal(name: str, matrix: Any, i: int, j: int) -> ValueError:
    return ValueError(f"{name} has {matrix[i, j]} at ({i}, {j}) but {matrix[j, i]} at ({j}, {i}): {EACH_PAIR_ONCE}")


def _from_sparse(name: str, matrix: Any, summed: bool) -> Weights:
    _check_square(name, matrix.shape)
    entries = matrix.tocoo()
    first, second, values = entries.row, entries.col, real_array(name, entries.data)
    if not summed and values[first > second].any() and values[first < second].any():
        rows = type(entries)((values, (first, second)), matrix.shape).tocsr()
        unequal = (rows != rows.T).nonzero()
        if not len(unequal[0]):
            upper = first <= second
            first, second, values = first[upper], second[upper], values[upper]
        elif np.isfinite(values).all():
            raise _unequal(name, rows, unequal[0][0], unequal[1][0])
    return from_pairs(first, second, values, matrix.shape[0])[0]


def _from_dict(name: str, pairs: Mapping[Any, Any], summed: bool, more_labels: Collection[Hashable]) -> Weights:
    as_seen, ends = isa.annealing.number_ends(name, pairs)
    for label in more_labels:
        as_seen.setdefault(label, len(as_seen))
    labels = _in_order(as_seen)
    ranks = np.array([as_seen[label] for label in labels], np.int64).argsort()
    first, second = ranks[ends]
    values = real_array(name, list(pairs.values()))
    if values.ndim != 1:
        raise TypeError(f"each value of {name} must be one number")
    weights, repeated = from_pairs(first, second, values, len(labels))
    weights = Weights(*weights[:4], labels)
    if repeated and not summed:
        raise ValueError(f"{name} has both {weights.name(*repeated)} and {weights.name(*repeated[::-1])}: give one")
    return weights


def _in_order(labels: Collection[Any]) -> list[Hashable]:
    """Sorted, so that the order of a dict never changes a result."""
    try:
        ordered = sorted(labels)
        # Sets compare without an error, but in no total order.
        if not ordered or type(ordered[0]) in (int, str) or all(map(lambda a, b: a < b, ordered, ordered[1:])):
            return ordered
    except TypeError:
        pass
    return sorted(labels, key=lambda label: repr(sorted(map(repr, label)) if isinstance(label, frozenset) else label))
