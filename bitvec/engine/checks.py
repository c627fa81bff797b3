"""Argument checks that all models share."""

from importlib import import_module
from operator import index
from types import ModuleType
from typing import Any


def whole_number(name: str, value: Any, lowest: int = 0, highest: int = 2**63 - 1) -> int:
    """`value` as an int within the bounds, or an error that names it."""
    try:
        number = index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if number < lowest:
        raise ValueError(f"{name} must be at least {lowest:,}, not {number:,}")
    if number > highest:
        raise ValueError(f"{name} must be at most {highest:,}, not {number:,}")
    return number


def import_extra(module: str, extra: str) -> ModuleType:
    """An optional dependency, or an error that names the extra which installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from bitvec's `{extra}` extra: run pip install '.[{extra}]' in its checkout",
            name=error.name,
        ) from error
