"""Improves one state on the original weights, by descent and by taking the best regions of other states."""

from collections.abc import Iterable

from bitvec.engine import isa
from bitvec.optimize.problem import Problem
from bitvec.sampling.couplings import Couplings, Spins, as_spins
from bitvec.sampling.kernels import Kernel

MAX_DESCENT_SWEEPS = 1000
# Clusters of differing spins stay apart only where a spin has this few strong couplings.
MAX_STRONG_DEGREE, STRONG = 6.5, 0.3
# The time given to recombining, as a share of the run's.
DONOR_SHARE = 0.25


def affordable_donors(couplings: Couplings, run_seconds: float) -> int:
    if couplings.norms @ couplings.norms > MAX_STRONG_DEGREE * (couplings.largest @ couplings.largest):
        return 0
    return int(run_seconds * DONOR_SHARE / (3e-8 * len(couplings.biases) + 6e-9 * len(couplings.weights)))


def descent_is_cheap(couplings: Couplings, run_seconds: float) -> bool:
    return run_seconds > 1e-7 * len(couplings.weights)


def descent_seconds(couplings: Couplings) -> float:
    """A rough time for a descent, which waits on memory once the fields outgrow the cache."""
    return len(couplings.weights) * (2e-9 + 7e-8 * min(1, len(couplings.biases) / 1e6))


def refined(
    problem: Problem, kernel: Kernel, energy: float, state: bytes, donors: Iterable[Spins] = (), descend: bool = True
) -> tuple[float, bytes]:
    """The energy, in the kernel's units, and the spins of a state that is no worse."""
    spins, change = as_spins(state).copy(), 0.0
    for donor in donors:
        change += isa.annealing.recombine(problem._couplings, spins, donor, STRONG)
    if descend:
        change += isa.annealing.descend(problem._couplings, spins, MAX_DESCENT_SWEEPS)
    if problem.kind == "max_cut" and spins[0] < 0:
        spins = -spins
    change /= kernel.unit
    return energy + (change if kernel.rounding else round(change)), spins.tobytes()
