"""`anneal`: its arguments and their defaults."""

import math
import os
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, thread_count
from bitvec.optimize.problem import Problem
from bitvec.optimize.records import as_spins
from bitvec.optimize.schedules import SCHEDULES, Knots, find_knots
from bitvec.optimize.search import FIRST_QUENCH, Search, Settings
from bitvec.optimize.solution import Solution
from bitvec.optimize.weights import real_array
from bitvec.sampling.couplings import Floats
from bitvec.sampling.kernels import Kernel, make_kernel

RULES = ("metropolis", "heat_bath")
ORDERS = ("sweep", "random")
MAX_KEEP = 10_000
MAX_REPLICAS = 2**30
# How long a target is sought when nothing else limits the search.
TARGET_SECONDS = 10.0


def anneal(
    problem: Problem,
    *,
    time_limit: float | None = None,
    sweeps: int | None = None,
    target: float | None = None,
    seed: int | None = None,
    initial: Any = None,
    keep: int = 1,
    replicas: int | None = None,
    schedule: Any = "auto",
    hot: float | None = None,
    cold: float | None = None,
    cooling: float = 0.9,
    rule: str = "metropolis",
    order: str = "sweep",
    kernel: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Search for the best state by simulated annealing. Ctrl-C returns the best so far.

    time_limit: seconds. Without `sweeps`, all of it is used, on runs of growing length.
    sweeps: the length of one cooling. With a seed, the result is the same on any thread count and processor.
        With no limit at all, it is chosen from the problem's size.
    target: stop at an objective this good. Alone, it is sought for 10 seconds.
    initial: a state to start from. The result is never worse.
    keep: how many distinct best states to return in `states`.
    replicas: how many to cool for `sweeps`, rounded up to whole blocks; by default two blocks.
    schedule: "auto", "geometric", "kirkpatrick" (geometric by the factor `cooling`, with his rule for the
        length of a stage and for the end), "logarithmic", or a sequence of temperatures.
    hot, cold: the first and last temperature, in the objective's units; by default found from the problem.
    rule: "metropolis" or "heat_bath". order: "sweep" or "random" sites.
    kernel: "planes", "signs", "lanes" or "rows"; by default chosen from the weights.
    """
    began = perf_counter()
    if not isinstance(problem, Problem):
        raise TypeError(f"anneal takes a Problem, such as Problem.qubo(Q), not {type(problem).__name__}")
    settings = Settings(
        time_limit=positive_number("time_limit", time_limit),
        sweeps=None if sweeps is None else whole_number("sweeps", sweeps, 1, 2**50),
        target=None if target is None else _finite("target", target),
        seed=checked_seed(seed),
        replicas=None if replicas is None else whole_number("replicas", replicas, 1, MAX_REPLICAS),
        keep=whole_number("keep", keep, 1, MAX_KEEP),
        initial=None if initial is None else problem._to_spins(initial),
        schedule=one_of("schedule", schedule, SCHEDULES)
        if isinstance(schedule, str)
        else checked_schedule(schedule),
        hot=positive_number("hot", hot),
        cold=positive_number("cold", cold),
        cooling=_finite("cooling", cooling),
        heat_bath=one_of("rule", rule, RULES) == "heat_bath",
        random_sites=one_of("order", order, ORDERS) == "random",
        threads=thread_count(threads),
        progress=progress,
    )
    _check_together(settings)
    if not problem.n_variables:
        empty, values = np.empty(0, np.int8), np.array([problem.offset])
        return Solution(problem.offset, 0, 0, "sweeps", "none", settings.seed, values, problem, [empty], [])
    if keep > 1:
        require_memory(f"keeping {keep:,} states", 3 * keep * problem.n_variables * settings.threads)
    chosen = problem._kernel if kernel is None else make_kernel(problem._couplings, kernel)
    _fill_limits(settings, problem.n_variables, chosen)
    return Search(problem, chosen, settings, began).solve()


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


def checked_seed(seed: int | None) -> int:
    return (
        int.from_bytes(os.urandom(4), "little") if seed is None else whole_number("seed", seed, 0, 2**64 - 1)
    )


def one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def default_sweeps(n_variables: int, kernel: Kernel) -> int:
    """Longer for more variables, until a run would take about a second."""
    return max(100, min(100 + 4 * n_variables, int(1 / kernel.sweep_seconds)))


def _finite(name: str, value: Any) -> float:
    if not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def positive_number(name: str, value: Any) -> float | None:
    if value is not None and _finite(name, value) <= 0:
        raise ValueError(f"{name} must be above zero, not {value}")
    return None if value is None else float(value)


def checked_schedule(schedule: Any) -> Floats:
    temperatures = real_array("schedule", schedule)
    if temperatures.ndim != 1 or not len(temperatures) or not (temperatures >= 0).all():
        raise ValueError("a schedule must be a name, or a sequence of temperatures that are zero or more")
    return temperatures


def _check_together(settings: Settings) -> None:
    if not 0 < settings.cooling < 1:
        raise ValueError(f"cooling must be between 0 and 1, not {settings.cooling}")
    if settings.hot and settings.cold and settings.hot < settings.cold:
        raise ValueError(f"hot ({settings.hot:g}) is below cold ({settings.cold:g})")
    if not isinstance(settings.schedule, str):
        if settings.hot or settings.cold:
            raise ValueError("a sequence of temperatures leaves no use for hot and cold")
    elif settings.schedule == "kirkpatrick" and settings.sweeps:
        raise ValueError(
            "Kirkpatrick's rule sets its own length; for a number of sweeps use schedule='geometric'"
        )
    elif settings.schedule == "logarithmic" and settings.cold:
        raise ValueError("the logarithmic schedule has no use for cold: it ends where its sweeps do")


def _fill_limits(settings: Settings, n_variables: int, kernel: Kernel) -> None:
    if settings.sweeps is not None:
        return
    if not isinstance(settings.schedule, str):
        settings.sweeps = len(settings.schedule)
    elif settings.schedule == "kirkpatrick":
        return
    elif settings.replicas is not None or (settings.time_limit is None and settings.target is None):
        settings.sweeps = default_sweeps(n_variables, kernel)
    elif settings.time_limit is None:
        settings.time_limit = TARGET_SECONDS
