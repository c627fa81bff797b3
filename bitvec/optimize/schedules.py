"""Temperatures: the range that a problem needs, and the ways of going through it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.optimize.problem import Problem
from bitvec.sampling.couplings import Couplings, Floats, Spins, as_spins

SCHEDULES = ("auto", "geometric", "kirkpatrick", "logarithmic")

Curve = Callable[[Floats, float], Floats]
"""Temperatures at some fractions of a run, given the run's length in sweeps."""

# Sweeps at zero temperature that give the local minimum from which temperatures are found.
FIRST_QUENCH = 5
# In a spin glass, a spin freezes between these multiples of the norm of its row.
THAW, FREEZE = 0.8, 0.2
# In a local minimum of a glass, the lower quartile of field / norm is about 0.75. Smaller fields are the steps of
# a penalty, and freezing then follows the height of the low steps.
GLASS_QUARTILE, PENALTY_QUARTILE = 0.65, 0.55
# Penalties also leave a mean field below this many norms or, on variables of 0 and 1, biases above this many.
PENALTY_MEAN, PENALTY_BIAS = 1, 2
# The low steps as a share of the mean field: at least, with such biases, and as a rule without them. The lowest
# fields alone would mislead, since they may be ties that a small term has split.
MIN_STEP, UNBIASED_STEP = 0.3, 0.7
# Under penalties, spins freeze as in a glass whose norm is this times the mean field times the low step.
STEP_SHARE = 0.7
# The mean of field / norm in a glass, what a bias of one norm adds to it, and how far that lowers the temperatures.
GLASS_MEAN, BIAS_FIELD, PINNING_POWER, MIN_PINNED_RATIO = 1.3, 1.4, 3, 0.4
# The share of a run that goes on from the main freezing down to the smallest field.
TAIL, TAIL_KNOTS = 0.06, 4
# Below 1, so that a small group of spins with its own scale still gets time.
SHARE_POWER = 0.75
# Bins of the logarithm of temperature.
BINS_A_DOUBLING = 3
# How much one spin needs each bin from its thaw down. The warm ones decide more.
FREEZING = 2 ** -np.arange(0, math.log2(THAW / FREEZE), 1 / BINS_A_DOUBLING)
SAMPLED_ENTRIES, MIN_SAMPLED_SPINS = 100_000, 200


class Knots(NamedTuple):
    """Fractions of a run, and the temperatures there in the kernel's units."""

    fractions: Floats
    temperatures: Floats


def freezing_knots(problem: Problem) -> Knots:
    """The automatic schedule of a problem, in the objective's units."""
    if not problem.n_variables:
        return Knots(np.arange(2.0), np.ones(2))
    kernel = problem._kernel
    block = kernel.replicas(1)
    block.seed(0, 0)
    block.start()
    block.quench(FIRST_QUENCH)
    fractions, temperatures = find_knots(problem._couplings, as_spins(block.kept()[0][1]), kernel.unit)
    return Knots(fractions, temperatures * abs(problem._scale * kernel.unit))


def find_knots(couplings: Couplings, minimum: Spins, unit: float) -> Knots:
    """A schedule that spends its time where spins freeze, and skips the gaps between scales of weights."""
    typical, smallest = _fields(couplings, minimum, unit)
    logs = np.log2(typical / unit)
    top = float(logs.max())
    counts = np.bincount(((top - logs) * BINS_A_DOUBLING + 0.5).astype(np.intp))
    freezing = np.convolve(counts, FREEZING)
    shares = np.cumsum(freezing**SHARE_POWER)
    main = THAW * 2 ** (top - np.arange(len(shares) + 1) / BINS_A_DOUBLING)
    drop = min(0.5, max(smallest / unit / 4 / main[-1], 0.001))
    tail = np.arange(1, TAIL_KNOTS + 1) / TAIL_KNOTS
    return Knots(
        np.concatenate(([0], shares * ((1 - TAIL) / shares[-1]), 1 - TAIL + TAIL * tail)),
        np.concatenate((main, main[-1] * drop**tail)),
    )


def _fields(couplings: Couplings, minimum: Spins, unit: float) -> tuple[Floats, float]:
    """The norm of each coupled spin's row, scaled to how it freezes, and the weakest field.

    They are judged in a local minimum, since penalty terms cancel there and leave far less than their weights.
    """
    step = 1 + min(len(couplings.weights) // SAMPLED_ENTRIES, len(minimum) // MIN_SAMPLED_SPINS)
    fields, norms = abs(isa.annealing.fields_at(couplings, minimum, step)), couplings.norms[::step]
    felt = (fields > unit / 2) & (norms > 0)
    fields = fields[felt]
    if not len(fields):
        smallest = max(float(couplings.largest.max()), unit)
        return np.array([smallest]), smallest
    ratios = np.sort(fields / norms[felt])
    mean, bias = float(ratios.sum()) / len(ratios), float(abs(couplings.biases).sum() / couplings.norms.sum())
    if bias > PENALTY_BIAS:
        ratio = STEP_SHARE * min(mean, GLASS_MEAN) * max(ratios[len(ratios) // 10], MIN_STEP * mean)
    elif mean < PENALTY_MEAN:
        # The quartile of a few hundred spins is noisy, so it counts only beside this other sign of penalties.
        penalised = STEP_SHARE * UNBIASED_STEP * mean**2
        ratio = np.interp(ratios[len(ratios) // 4], (PENALTY_QUARTILE, GLASS_QUARTILE), (penalised, 1))
    else:
        ratio = 1
    # Spins that their biases pin take no part, so the others freeze later than their couplings suggest.
    pinned_mean = min(max(mean, GLASS_MEAN), math.hypot(GLASS_MEAN, BIAS_FIELD * bias))
    ratio *= max((GLASS_MEAN / pinned_mean) ** PINNING_POWER, MIN_PINNED_RATIO)
    return ratio * couplings.norms[couplings.norms > 0], float(fields.min())


def auto(knots: Knots, warm_start: bool) -> Curve:
    # Starting hot would melt the state that was given.
    skipped = 0.4 if warm_start else 0
    return lambda at, _: np.interp(skipped + (1 - skipped) * at, *knots)


def end_points(knots: Knots, hot: float | None, cold: float | None) -> tuple[float, float]:
    """What was given, with the rest from the problem."""
    if hot is None:
        hot = max(float(knots.temperatures[0]), cold or 0)
    return hot, min(hot, float(knots.temperatures[-1])) if cold is None else cold


def geometric(hot: float, cold: float) -> Curve:
    return lambda at, _: hot * (cold / hot) ** at


def logarithmic(hot: float) -> Curve:
    """Geman's T0 / ln(1 + k) at sweep k, with T0 such that the first sweep is at `hot`."""
    return lambda at, sweeps: hot * math.log(2) / np.log(2 + at * (sweeps - 1))


def given(temperatures: Floats) -> Curve:
    """Each temperature for an equal share of the run."""
    last = len(temperatures) - 1
    return lambda at, sweeps: temperatures[
        np.minimum(((at * (sweeps - 1) + 0.5) * ((last + 1) / sweeps)).astype(np.intp), last)
    ]
