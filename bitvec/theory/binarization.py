"""Chapter 2: how closely the field of a binarized matrix follows the true one.

Entries are independent, with standard deviation 1, so `mean` is T0 / sigma.
"""

import math

ENTRIES = ("uniform", "gaussian", "laplace")


def mean_magnitude(mean: float = 0, entries: str = "uniform") -> float:
    """The mean of |T|. At a mean of zero this is the A of (7)."""
    mean = abs(mean)
    if entries == "uniform":
        return (3 + mean**2) / (2 * math.sqrt(3)) if mean < math.sqrt(3) else mean
    if entries == "gaussian":
        return math.sqrt(2 / math.pi) * math.exp(-(mean**2) / 2) + mean * math.erf(mean / math.sqrt(2))
    if entries == "laplace":
        return mean + math.exp(-mean * math.sqrt(2)) / math.sqrt(2)
    raise ValueError(f"entries must be one of {', '.join(ENTRIES)}, not {entries!r}")


def field_correlation(mean: float = 0, *, entries: str = "uniform", centred: bool = True) -> float:
    """(8), the correlation of the two fields. With no biases, the efficiency of descent is close to it."""
    spread = math.hypot(mean, mean_magnitude(0, entries)) if centred else mean_magnitude(mean, entries)
    return spread / math.hypot(mean, 1)


def field_agreement(mean: float = 0, bias: float = 0, *, entries: str = "uniform", centred: bool = True) -> float:
    """(4), the chance that the two fields have one sign at a random state. Each |B| is `bias` sqrt(N) sigma."""
    rho = min(1, field_correlation(mean, entries=entries, centred=centred))
    if not bias:
        return 0.5 + math.asin(rho) / math.pi
    from scipy.special import owens_t

    # Owen's formula for two correlated normal fields, whose means are u and u / rho deviations from zero.
    # In this ratio the term of the larger one vanishes.
    u = abs(bias) / math.hypot(mean, 1)
    return float(1 - 2 * owens_t(u, math.sqrt(1 - rho**2) / rho))
