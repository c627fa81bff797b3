"""Checks of the arguments that the annealer, its readers and the Boltzmann machine share."""

import math
import os
from numbers import Real
from typing import Any

from bitvec.engine.checks import whole_number
from bitvec.optimize.weights import real_array
from bitvec.sampling.couplings import Floats


def checked_seed(seed: int | None) -> int:
    return int.from_bytes(os.urandom(4), "little") if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def finite_number(name: str, value: Any) -> float:
    if not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def positive_number(name: str, value: Any) -> float | None:
    if value is not None and finite_number(name, value) <= 0:
        raise ValueError(f"{name} must be above zero, not {value}")
    return None if value is None else float(value)


def checked_schedule(schedule: Any) -> Floats:
    temperatures = real_array("schedule", schedule)
    if temperatures.ndim != 1 or not len(temperatures) or not (temperatures >= 0).all():
        raise ValueError("a schedule must be a name, or a sequence of temperatures that are zero or more")
    return temperatures
