"""What `anneal` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import import_extra
from bitvec.optimize.problem import Problem
from bitvec.sampling.couplings import Floats, Spins

Improvement = tuple[float, NDArray[np.uint8]]
"""When a better state was found, and its packed spins."""


class Trace(NamedTuple):
    """The best objective so far, at the times when it improved."""

    seconds: Floats
    objectives: Floats


@dataclass(frozen=True, eq=False)
class Solution:
    objective: float
    """The value of `state`, recomputed from the original weights."""
    seconds: float
    sweeps: int
    """Sweeps made, summed over blocks of replicas."""
    stopped_by: str
    """"sweeps", "time_limit", "target" or "interrupt"."""
    kernel: str
    seed: int
    objectives: Floats = field(repr=False)
    """The values of `states`."""
    _problem: Problem = field(repr=False)
    _spins: list[Spins] = field(repr=False)
    _improvements: list[Improvement] = field(repr=False)

    @cached_property
    def state(self) -> Any:
        """The best state: an array, or a dict for labelled variables."""
        return self._problem._to_state(self._spins[0])

    @cached_property
    def states(self) -> list[Any]:
        """Up to `keep` distinct states, best first."""
        return [self._problem._to_state(spins) for spins in self._spins]

    @cached_property
    def trace(self) -> Trace:
        problem = self._problem
        seconds = np.array([*(when for when, _ in self._improvements), self.seconds])
        values = [
            problem._evaluate(2 * np.unpackbits(packed, count=problem.n_variables).view(np.int8) - 1)
            for _, packed in self._improvements
        ]
        best = np.maximum if problem.maximize else np.minimum
        # No point may pass the result: a thread can find more after another has reached the target.
        worst = np.minimum if problem.maximize else np.maximum
        return Trace(seconds, worst(best.accumulate([*values, self.objective]), self.objective))

    def plot(self, ax: Any = None) -> Any:
        """Draw the trace on a matplotlib Axes, by default a new one, and return it."""
        if ax is None:
            ax = import_extra("matplotlib.pyplot", "plot").subplots()[1]
        ax.step(*self.trace, where="post")
        ax.set(xscale="log", xlabel="seconds", ylabel="best objective so far")
        return ax
