"""Chapter 2: the agreement of binarized and true fields, and the efficiency of descent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.optimize import BinarizedFunctional, descend
from bitvec.reproduce.result import Claim, Result, Row, Settings, cell, column
from bitvec.theory.binarization import field_agreement, field_correlation

MATRICES = ("uniform", "gaussian", "hebbian", "ising")
# (centred, bias in units of sqrt(N) sigma)
CURVES = ((True, 0), (True, 1), (True, 2), (True, 6), (False, 0))


def random_spins(rng: np.random.Generator, *shape: int) -> NDArray[np.int64]:
    return 2 * rng.integers(2, size=shape) - 1


def random_matrix(rng: np.random.Generator, kind: str, n: int, mean: float = 0) -> NDArray[np.float64]:
    """Symmetric, with a zero diagonal. Hebbian stores about n / 5 patterns; Ising is a torus of Gaussian bonds."""
    if kind == "hebbian":
        patterns = random_spins(rng, n // 5 | 1, n).astype(float)
        entries = patterns.T @ patterns
    elif kind == "uniform":
        entries = rng.uniform(-(3**0.5), 3**0.5, (n, n)) + mean
    else:
        entries = rng.normal(mean, 1, (n, n))
    if kind == "ising":
        line = np.eye(round(n**0.5))
        ring = np.roll(line, 1, 0) + np.roll(line, -1, 0)
        entries *= np.kron(ring, line) + np.kron(line, ring)
    upper = np.triu(entries, 1)
    return np.asarray(upper + upper.T)


def measured_agreement(
    rng: np.random.Generator, kind: str, mean: float, bias: float, centred: bool, n_states: int, n: int = 400
) -> float:
    T, B = random_matrix(rng, kind, n, mean), bias * n**0.5 * random_spins(rng, n)
    states = random_spins(rng, n_states, n)
    return float(np.mean((states @ T + B) * BinarizedFunctional(T, B, centred=centred).fields(states) > 0))


def efficiencies(
    rng: np.random.Generator, kind: str, n: int, n_matrices: int = 3, centred: bool | None = None
) -> tuple[float, float]:
    """The drop of E by binarized descent, and by true descent after it, over that by true descent alone."""
    drops = np.zeros(3)
    for _ in range(n_matrices):
        T, starts = random_matrix(rng, kind, n), random_spins(rng, 40, n)
        rough = BinarizedFunctional(T, centred=centred).descend(starts)
        ends = starts, rough, descend(T, rough), descend(T, starts)
        energies = np.array([-np.sum(states @ T * states) / 2 for states in ends])
        drops += energies[0] - energies[1:]
    return float(drops[0] / drops[2]), float(drops[1] / drops[2])


def figure1(settings: Settings) -> Result:
    rng, n_states = settings.rng(), 300 if settings.quick else 1500
    rows: list[Row] = [
        {
            "entries": kind,
            "centred": centred,
            "bias": bias,
            "mean": mean,
            "predicted": field_agreement(mean, bias, entries=kind, centred=centred),
            "measured": measured_agreement(rng, kind, mean, bias, centred, n_states),
        }
        for kind in MATRICES[:2]
        for centred, bias in CURVES
        for mean in ((0, 1, 2) if settings.quick else (0, 0.25, 0.5, 1, 1.5, 2, 3))
    ]

    def claim(what: str, published: Any, entries: str, centred: bool, mean: float) -> Claim:
        where = {"entries": entries, "centred": centred, "bias": 0, "mean": mean}
        return Claim(what, published, cell(rows, "predicted", **where), cell(rows, "measured", **where))

    claims = [
        claim("least agreement, centred, uniform entries", 0.83, "uniform", True, 0),
        claim("least agreement, direct, uniform entries", 0.80, "uniform", False, 1),
        claim("least agreement, Gaussian entries", "above 0.83", "gaussian", True, 0),
    ]
    for kind in MATRICES:
        predicted = field_correlation(entries=kind) if kind in MATRICES[:2] else None
        for n in (64, 256) if settings.quick else (64, 256, 1024):
            alone, continued = efficiencies(rng, kind, n)
            claims.append(Claim(f"efficiency, {kind}, N={n}", "above 0.80", predicted, alone))
        claims.append(Claim(f"the same at N={n}, continued on the true matrix", None, None, continued))

    def draw(figure: Any) -> None:
        for kind, axes in zip(MATRICES, figure.subplots(1, 2, sharey=True), strict=False):
            for number, (centred, bias) in enumerate(CURVES):
                where = {"entries": kind, "centred": centred, "bias": bias}
                means = np.linspace(0, max(column(rows, "mean")), 60)
                curve = [field_agreement(mean, bias, entries=kind, centred=centred) for mean in means]
                axes.plot(means, curve, f"C{number}", label=f"centred, k = {bias}" if centred else "direct")
                axes.plot(column(rows, "mean", **where), column(rows, "measured", **where), f"C{number}o")
            axes.set(title=f"{kind} entries", xlabel="mean entry / its deviation")
        figure.axes[0].set(ylabel="chance that the fields agree")
        axes.legend()

    return Result(
        "Figure 1: binarizing a quadratic functional",
        "Lines are theory and points are measured at N = 400, with biases of k sqrt(N) deviations. The published "
        "least agreements hold for uniform entries, but Gaussian ones give 0.79. Descent on the binarized matrix "
        "gains 80% or more of the true descent's drop on dense matrices, and less on a lattice of Gaussian bonds.",
        rows,
        claims,
        draw,
    )
