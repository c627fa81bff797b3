"""Chooses a kernel from the weights, and lays them out for it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.engine import isa
from bitvec.engine.memory import LINE_BYTES, aligned_zeros, require_memory
from bitvec.sampling.couplings import Couplings, Floats

if TYPE_CHECKING:
    from bitvec_ext.annealing import Replicas

KERNELS = ("planes", "signs", "lanes", "rows", "lists")

# The largest field that lanes of 2 and 4 bytes may hold, and the largest energy in lanes of 8.
MAX_REACH = {2: 32_000, 4: 2**30 - 2**24, 8: 2**59}
# Rounded weights get wider lanes if a tenth of them would have fewer units than this.
MIN_UNITS = 1024
# Planes take a weight w as |w| terms, and thresholds of 8 bits.
MAX_MEAN_TERMS, MAX_TERMS, MAX_TERMS_A_WEIGHT = 200, 2**22, 5
MIN_ROW_DEGREE = 128
# Past this a cache line for each spin overflows the cache, and one replica with many sweeps beats many with few.
MAX_SPINS_IN_LINES = 30_000


class Kernel(NamedTuple):
    name: str
    unit: float
    """The energy that the kernel counts as 1."""
    rounding: float
    """A bound, in units, on the error of an energy. It is 0 if every weight is a whole number of units."""
    width: int
    """Replicas in a block. A serial kernel can have any other number too."""
    sweep_seconds: float
    """A rough time for one sweep of a block, for planning that must not depend on the clock."""
    replicas: Callable[[int], "Replicas"]
    """Makes a block, given the width wanted."""

    @property
    def serial(self) -> bool:
        """Whether replicas are swept one after another, so that each costs time."""
        return self.name not in ("planes", "lanes")


def make_kernel(couplings: Couplings, name: str | None = None) -> Kernel:
    """The kernel of that name, or the one that suits the weights."""
    if name is not None and name not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}")
    n, n_entries = len(couplings.biases), len(couplings.weights)
    magnitudes = couplings.largest if n_entries > 32 * n and _rows_are_even(couplings) else couplings.weights
    unit = isa.annealing.common_unit(couplings.biases, isa.annealing.common_unit(magnitudes, 0)) or 1.0
    reach, total = float(couplings.reach.max()), float(couplings.reach.sum())
    fits = {
        "planes": total / unit <= MAX_MEAN_TERMS * n and reach / unit <= MAX_TERMS,
        "signs": couplings.largest.max() <= unit and reach / unit <= MAX_REACH[2],
    }
    if name is None:
        small_integers = fits["planes"] and total / unit <= MAX_TERMS_A_WEIGHT * (n_entries + n)
        if fits["signs"] and n_entries > n * max(MAX_MEAN_TERMS, n / 16):
            name = "signs"
        elif n_entries > n * max(MIN_ROW_DEGREE, n / 12) and not small_integers:
            name = "rows"
        elif n > MAX_SPINS_IN_LINES:
            name = "lists"
        else:
            name = "planes" if small_integers else "lanes"
    elif not fits.get(name, True):
        needs = (
            "small whole multiples of one weight"
            if name == "planes"
            else "couplings of one magnitude, and small fields"
        )
        raise ValueError(f"the {name} kernel needs {needs}; leave `kernel` out to have it chosen")
    if name == "planes":
        return _planes(couplings, unit, total / unit)
    if name == "signs":
        return _signs(couplings, unit)
    size, lane_unit = _lane_size(couplings, unit, reach, total)
    rounding = 0 if lane_unit == unit else n_entries / 4 + n / 2
    return {"lanes": _lanes, "rows": _rows, "lists": _lists}[name](couplings, lane_unit, rounding, size)


def _rows_are_even(couplings: Couplings) -> bool:
    return bool((couplings.least == couplings.largest).all())


def _lane_size(couplings: Couplings, unit: float, reach: float, total: float) -> tuple[int, float]:
    """The narrowest lanes that hold the weights exactly, or else finely enough, and their unit."""
    for size, needed in (2, reach), (4, reach), (8, total):
        if needed / unit <= MAX_REACH[size]:
            return size, unit
    step = 1 + len(couplings.weights) // 4096
    for values in couplings.weights[::step], couplings.biases:
        if 10 * np.count_nonzero((abs(values) < MIN_UNITS * reach / MAX_REACH[4]) & (values != 0)) > len(values):
            return 8, total / MAX_REACH[8]
    return 4, reach / MAX_REACH[4]


def in_units(values: Floats, unit: float, size: int) -> NDArray[Any]:
    return np.rint(values / unit).astype(f"i{size}")


def _planes(couplings: Couplings, unit: float, n_terms: float) -> Kernel:
    n = len(couplings.biases)
    require_memory(f"annealing {n:,} variables", int(128 * n + 20 * n_terms))
    degrees = in_units(couplings.reach, unit, 8)
    order = np.lexsort((isa.annealing.colour_greedily(couplings), degrees))
    kernels = isa.annealing
    terms = kernels.PlaneTerms(couplings, unit, degrees, order)
    return Kernel("planes", unit, 0, 512, 1e-6 + 1e-8 * n + 4e-9 * n_terms, lambda _: kernels.PlaneReplicas(terms))


def _signs(couplings: Couplings, unit: float) -> Kernel:
    n, kernels = len(couplings.biases), isa.annealing
    require_memory(f"the sign rows of {n:,} variables", n * n // 4)
    positive, present = aligned_zeros((2, n, -(-n // 512) * 8))
    kernels.pack_signs(couplings, positive, present)
    layout = positive, present, in_units(couplings.biases, unit, 2), len(couplings.weights) == n * (n - 1)
    seconds = 4 * (3e-7 + 3e-9 * n + 5e-13 * n * n)
    return Kernel("signs", unit, 0, 4, seconds, lambda width: kernels.SignReplicas(*layout, width))


def _sparse_layout(couplings: Couplings, unit: float, size: int) -> tuple[Any, Any, Any, Any]:
    weights = in_units(couplings.weights, unit * couplings.direction, size)
    return couplings.starts, couplings.neighbours, weights, in_units(couplings.biases, unit, size)


def _lanes(couplings: Couplings, unit: float, rounding: float, size: int) -> Kernel:
    n, kernels = len(couplings.biases), isa.annealing
    require_memory(f"annealing {n:,} variables", 256 * n)
    layout = _sparse_layout(couplings, unit, size)
    seconds = 2e-7 + 2e-8 * n + 1e-9 * len(couplings.weights)
    return Kernel("lanes", unit, rounding, LINE_BYTES // size, seconds, lambda _: kernels.LaneReplicas(*layout))


def _lists(couplings: Couplings, unit: float, rounding: float, size: int) -> Kernel:
    layout, kernels = _sparse_layout(couplings, unit, size), isa.annealing
    seconds = 2e-7 + 6e-9 * len(couplings.biases) + 3e-10 * len(couplings.weights)
    return Kernel("lists", unit, rounding, 1, seconds, lambda width: kernels.ListReplicas(*layout, width))


def _rows(couplings: Couplings, unit: float, rounding: float, size: int) -> Kernel:
    n, kernels = len(couplings.biases), isa.annealing
    require_memory(f"the dense matrix of {n:,} variables", size * n * n)
    matrix = aligned_zeros((n, math.ceil(n * size / LINE_BYTES) * LINE_BYTES // size), f"i{size}")
    kernels.fill_rows(couplings, unit, matrix)
    biases = in_units(couplings.biases, unit, size)
    seconds = 4 * (2e-7 + 3e-9 * n + 6e-12 * matrix.nbytes)
    return Kernel("rows", unit, rounding, 4, seconds, lambda width: kernels.RowReplicas(matrix, biases, width))
