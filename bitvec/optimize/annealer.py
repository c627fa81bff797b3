"""`anneal`: its arguments and their defaults."""

from time import perf_counter
from typing import Any

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, thread_count
from bitvec.optimize.arguments import checked_schedule, checked_seed, finite_number, one_of, positive_number
from bitvec.optimize.problem import Problem
from bitvec.optimize.schedules import SCHEDULES
from bitvec.optimize.search import Search
from bitvec.optimize.settings import Settings
from bitvec.optimize.solution import Solution
from bitvec.sampling.kernels import make_kernel

RULES = ("metropolis", "heat_bath")
ORDERS = ("sweep", "random")
MAX_KEEP = 10_000
MAX_REPLICAS = 2**30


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
    kernel: "planes", "signs", "lanes", "rows" or "lists"; by default chosen from the weights.
    """
    began = perf_counter()
    if not isinstance(problem, Problem):
        raise TypeError(f"anneal takes a Problem, such as Problem.qubo(Q), not {type(problem).__name__}")
    settings = Settings(
        time_limit=positive_number("time_limit", time_limit),
        sweeps=None if sweeps is None else whole_number("sweeps", sweeps, 1, 2**50),
        target=None if target is None else finite_number("target", target),
        seed=checked_seed(seed),
        replicas=None if replicas is None else whole_number("replicas", replicas, 1, MAX_REPLICAS),
        keep=whole_number("keep", keep, 1, MAX_KEEP),
        initial=None if initial is None else problem._to_spins(initial),
        schedule=one_of("schedule", schedule, SCHEDULES) if isinstance(schedule, str) else checked_schedule(schedule),
        hot=positive_number("hot", hot),
        cold=positive_number("cold", cold),
        cooling=finite_number("cooling", cooling),
        heat_bath=one_of("rule", rule, RULES) == "heat_bath",
        random_sites=one_of("order", order, ORDERS) == "random",
        threads=thread_count(threads),
        progress=progress,
    )
    if not problem.n_variables:
        empty, values = np.empty(0, np.int8), np.array([problem.offset])
        met = target is not None and (problem.offset >= target if problem.maximize else problem.offset <= target)
        ending = "target" if met else "sweeps"
        return Solution(problem.offset, 0, 0, ending, "none", settings.seed, values, problem, [empty], [])
    if keep > 1:
        require_memory(f"keeping {keep:,} states", 3 * keep * problem.n_variables * settings.threads)
    chosen = problem._kernel if kernel is None else make_kernel(problem._couplings, kernel)
    settings.fill_limits(problem.n_variables, chosen.sweep_seconds)
    return Search(problem, chosen, settings, began).solve()
