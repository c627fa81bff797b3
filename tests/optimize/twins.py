"""Plain NumPy versions of what the annealing kernels compute, and problems that suit each kernel."""

import numpy as np

from bitvec import Problem
from bitvec.sampling.kernels import make_kernel

# name: (kernel, bytes a lane or None)
LAYOUTS = {
    "planes": ("planes", None),
    "signs": ("signs", None),
    "complete signs": ("signs", None),
    **{f"{kernel} {size}": (kernel, size) for kernel in ("lanes", "rows", "lists") for size in (2, 4, 8)},
}


def weights_for(layout, n, seed=0):
    """(J as an upper triangle, h), in whole numbers that lead to this layout."""
    rng = np.random.default_rng(seed)
    if layout == "complete signs":
        return np.triu(rng.choice([-1, 1], (n, n)), 1), rng.integers(-2, 3, n)
    size = LAYOUTS[layout][1]
    top = {"planes": 2, "signs": 1}.get(layout) or {2: 50, 4: 10**6, 8: 10**12}[size]
    J, h = np.triu(rng.integers(-top, top + 1, (n, n)), 1), rng.integers(-top, top + 1, n)
    h[0] = 1
    return J, h


def block_for(layout, J, h):
    kernel = make_kernel(Problem.ising(J, h=h)._couplings, LAYOUTS[layout][0])
    assert kernel.unit == 1
    return kernel.replicas(5)


def all_spins(n):
    return 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1) - 1


def energies(J, h, spins):
    return (spins @ J * spins).sum(-1) + spins @ h


def cold_sweep(J, h, spins, order):
    """Metropolis at zero temperature: flip unless the energy would rise."""
    spins, both = spins.astype(np.int64), J + J.T
    for i in order:
        spins[spins[:, i] * (spins @ both[i] + h[i]) >= 0, i] *= -1
    return spins


def descent(T, B, spins):
    spins = spins.copy()
    while (spins * (T @ spins + B) < 0).any():
        for i in range(len(spins)):
            if spins[i] * (T[i] @ spins + B[i]) < 0:
                spins[i] *= -1
    return spins


def distance_from(law, spins):
    """Total variation between a law over `all_spins` and some rows."""
    counts = np.bincount((spins > 0) @ (1 << np.arange(spins.shape[1])), minlength=len(law))
    return abs(counts / len(spins) - law / law.sum()).sum() / 2
