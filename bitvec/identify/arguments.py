"""Checks on the arguments of queries."""

from numbers import Real
from typing import Any

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.identify.cells import Array


def distance_limit(name: str, limit: Any, n_positions: int) -> int:
    """One inclusive limit on the distance. None is no limit, and a whole float will do."""
    if limit is None or (isinstance(limit, Real) and limit > n_positions):  # type: ignore[operator]
        return n_positions
    whole = isinstance(limit, float | np.floating) and float(limit).is_integer()
    return whole_number(name, int(limit) if whole else limit)


def distance_limits(name: str, limits: Any, n_queries: int, n_positions: int) -> int | Array:
    """One limit for all the queries, or one each."""
    if limits is None:
        return n_positions
    if type(limits) is int and 0 <= limits <= n_positions:
        return limits
    if np.ndim(limits) == 0:
        return distance_limit(name, limits, n_positions)
    array = np.asarray(limits)
    if array.shape != (n_queries,):
        raise ValueError(
            f"{name} must be one number or one for each of {n_queries:,} queries, not of shape {array.shape}"
        )
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    for odd in array[(array < 0) | (array != np.floor(array))][:1]:
        distance_limit(name, odd, 2**63)
    return np.minimum(array.astype(np.float64), n_positions).astype(np.int64)


def fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number from 0 to 1, not {value!r}")
    if not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value}")
    return float(value)
