"""Aligned and narrow arrays, and sizes in bytes as people write them."""

import math
import os
import re
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitvec.engine.checks import whole_number

LINE_BYTES = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.uint64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    n_bytes = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(n_bytes + LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % LINE_BYTES
    return buffer[start : start + n_bytes].view(dtype).reshape(shape)


def integer_type(lowest: int, highest: int) -> "np.dtype[np.integer]":
    """The narrowest type that holds both."""
    return np.min_scalar_type(highest if lowest >= 0 else min(lowest, -highest - 1))


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Integers in the smallest type that holds them, copied only if that is smaller."""
    if numbers.dtype == np.uint8:
        return numbers
    lowest = int(numbers.min(initial=0)) if numbers.dtype.kind == "i" else 0
    dtype = integer_type(lowest, int(numbers.max(initial=0)))
    return numbers.view(dtype) if dtype.itemsize == numbers.itemsize else numbers.astype(dtype)


def parse_bytes(name: str, size: int | str) -> int:
    """Bytes from a number or from text such as "2GB" (powers of 1,000) or "512 KiB" (powers of 1,024)."""
    if not isinstance(size, str):
        return whole_number(name, int(size) if isinstance(size, float) and math.isfinite(size) else size)
    match = re.fullmatch(r"\s*(\d+(?:\.\d*)?)\s*(?:([kmgt])(i?))?b?\s*", size.lower())
    if match is None:
        raise ValueError(f"{name} must be bytes or a size such as '2GB', not {size!r}")
    number, prefix, binary = match.groups()
    return int(Decimal(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def format_bytes(n_bytes: float) -> str:
    power = min(4, int(math.log10(max(n_bytes, 1))) // 3)
    return f"{n_bytes / 1000**power:,.1f} {' kMGT'[power]}B" if power else f"{n_bytes:.0f} B"


def require_memory(what: str, n_bytes: int) -> None:
    """Refuse at once what cannot fit, since the system would grant it and kill the process later."""
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if n_bytes > installed:
        raise ValueError(f"{what} needs {format_bytes(n_bytes)}, but this machine has {format_bytes(installed)}")
