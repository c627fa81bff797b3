"""Logarithms of tail probabilities that are far too small for a float."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.theory.laws import Floats


def log_normal_tail(z: Floats) -> Floats:
    """ln Pr[Z >= z], by Börjesson and Sundberg's ratio, which is within 0.3% everywhere."""
    size = np.abs(z)
    ratio = 0.661 * size + 0.339 * np.sqrt(size**2 + 5.51)
    beyond = -(size**2) / 2 - np.log(math.sqrt(2 * math.pi) * ratio)
    tail: Floats = np.where(z >= 0, beyond, np.log1p(-np.exp(beyond)))
    return tail


def log_tail(count: Any, up: Any, down: Any, value: Any) -> Floats:
    """ln Pr[a sum of `count` terms of +1, -1 or 0 reaches `value`], by the saddle-point approximation.

    Terms are +1 with chance `up` and -1 with chance `down`. The error is a few per cent, however far out.
    """
    with np.errstate(all="ignore"):
        mean, zero = (value - 0.5) / count, np.maximum(1 - up - down, 1e-12)
        # The tilt that moves the mean of one term to `mean` solves a quadratic.
        root = np.sqrt((mean * zero) ** 2 + 4 * up * down * (1 - mean**2))
        growth = (mean * zero + root) / (2 * up * (1 - mean))
        tilt, total = np.log(growth), zero + up * growth + down / growth
        deviance = np.sign(tilt) * np.sqrt(np.maximum(2 * count * (tilt * mean - np.log(total)), 0))
        wald = 2 * np.sinh(tilt / 2) * np.sqrt(count * (1 - zero / total - mean**2))
        z = np.where(np.abs(deviance) > 1e-3, deviance + np.log(wald / deviance) / deviance, 0.0)
        tail = np.where(value >= count, count * np.log(up), log_normal_tail(z))
    # No term can miss, or there are no terms, or nothing positive is asked of them.
    return np.where(np.isfinite(tail) & (value > 0) & (up < 1 - 1e-12), tail, 0.0)


def log_any_of(log_chance: Floats, count: int) -> Floats:
    """ln(1 - (1 - p)**count) from ln p."""
    chance = np.exp(np.clip(log_chance, -30, -1e-15))
    result: Floats = np.log(-np.expm1(count * np.log1p(-chance))) + np.minimum(log_chance + 30, 0)
    return result


def fisher_confidence(surprise: NDArray[Any], n_outputs: Any) -> Floats:
    """-ln of the chance that `n_outputs` independent p-values have a sum of -ln p this large."""
    term, series = np.ones(surprise.shape), np.ones(surprise.shape)
    shifted = np.zeros(surprise.shape)
    for power in range(1, np.max(n_outputs)):
        term *= surprise * ((power < n_outputs) / power)
        series += term
        if power % 16 == 0:  # Rescaled now and then, so that long keys do not overflow.
            shifted += np.log(series)
            term /= series
            series[...] = 1
    result: Floats = np.maximum(surprise - shifted - np.log(series), 0.0)
    return result
