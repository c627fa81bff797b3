"""Tells whether a state meets the caller's target, mostly from the kernel's own energy."""

import math

from bitvec.optimize.problem import Problem
from bitvec.sampling.chains import NO_GOAL
from bitvec.sampling.couplings import as_spins
from bitvec.sampling.kernels import Kernel


class Target:
    """`goal` is the highest energy, in the kernel's units, that may meet it."""

    def __init__(self, problem: Problem, kernel: Kernel, objective: float | None) -> None:
        self.problem, self.objective, self.goal = problem, objective, NO_GOAL
        if objective is None:
            return
        step, error = abs(problem._scale * kernel.unit), 2**-51 * (problem._total + abs(problem.offset))
        self.exact = not kernel.rounding and 8 * error < step
        # Only the rounding of the weights and their sum is forgiven, and never a unit of whole weights.
        self.tolerance = min(error, step / 4) if not kernel.rounding and step >= 0.25 else error
        energy = (objective - problem._constant) / problem._scale / kernel.unit
        self.goal = math.floor(
            min(max(energy + (1 if self.exact else 4) * error / step + kernel.rounding, NO_GOAL), 2**62)
        )

    def met_by(self, energy: float, spins: bytes) -> bool:
        if energy > self.goal:
            return False
        return self.exact or self.met_by_value(self.problem._evaluate(as_spins(spins)))

    def met_by_value(self, value: float) -> bool:
        if self.objective is None:
            return False
        miss = value - self.objective
        return (-miss if self.problem.maximize else miss) <= self.tolerance
