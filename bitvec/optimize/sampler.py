"""A dimod sampler that stands in for `dwave.samplers.SimulatedAnnealingSampler`."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bitvec.engine.checks import import_extra, whole_number
from bitvec.engine.memory import require_memory
from bitvec.optimize.annealer import anneal
from bitvec.optimize.arguments import checked_schedule, checked_seed, one_of
from bitvec.optimize.problem import Problem
from bitvec.optimize.schedules import Knots, end_points, freezing_knots
from bitvec.optimize.weights import from_pairs, real_array
from bitvec.sampling.chains import run_blocks, run_chains
from bitvec.sampling.couplings import Floats, Spins
from bitvec.sampling.kernels import Kernel, make_kernel

if TYPE_CHECKING:
    import dimod

    from bitvec_ext.annealing import Replicas
else:
    dimod = import_extra("dimod", "dimod")

MAX_SWEEPS = 10**8


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):  # type: ignore[misc]
    """Simulated annealing of a binary quadratic model, with the arguments of D-Wave's sampler of this name."""

    properties: ClassVar[dict[str, Any]] = {"beta_schedule_options": ("linear", "geometric", "custom")}
    parameters: ClassVar[dict[str, list[str]]] = {
        "beta_schedule_type": ["beta_schedule_options"],
        **{
            name: []
            for name in (
                "beta_range",
                "num_reads",
                "num_sweeps",
                "num_sweeps_per_beta",
                "beta_schedule",
                "seed",
                "interrupt_function",
                "initial_states",
                "initial_states_generator",
                "randomize_order",
                "proposal_acceptance_criteria",
                "time_limit",
                "energy_threshold",
                "threads",
            )
        },
    }

    def sample(
        self,
        bqm: Any,
        beta_range: Any = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str | None = None,
        seed: int | None = None,
        interrupt_function: Callable[[], Any] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        *,
        time_limit: float | None = None,
        energy_threshold: float | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> Any:
        """A SampleSet of `num_reads` rows.

        Replicas come in whole blocks. If you give no temperatures and no initial states, the best `num_reads` of
        them are returned; otherwise the reads are unselected, independent chains. With `time_limit` (seconds) or
        `energy_threshold`, `bitvec.anneal` searches instead, and the rows are its best distinct states.
        `interrupt_function` is called between blocks, and a true result ends the sampling.
        """
        began = perf_counter_ns()
        self.remove_unknown_kwargs(**unknown)
        variables, seed = list(bqm.variables), checked_seed(seed)
        problem = _as_problem(bqm, variables)
        heat_bath = one_of("the criteria", proposal_acceptance_criteria.lower(), ("metropolis", "gibbs")) == "gibbs"
        n_reads = 1 if num_reads is None else whole_number("num_reads", num_reads, 1)
        require_memory(f"{n_reads:,} reads", 3 * n_reads * (len(variables) + 8))
        starts = None
        if initial_states is not None:
            given = self.parse_initial_states(
                bqm, initial_states, initial_states_generator, num_reads, seed % 2**32
            ).initial_states
            columns = [given.variables.index(variable) for variable in variables]
            starts = np.where(given.record.sample[:, columns] > 0, np.int8(1), np.int8(-1)).copy("C")
        temperatures = _given_temperatures(
            problem, beta_range, beta_schedule_type, beta_schedule, num_sweeps, num_sweeps_per_beta
        )
        knots = None
        if temperatures is None:
            knots = freezing_knots(problem)
            temperatures = knots.temperatures
        prepared = perf_counter_ns()
        if time_limit is not None or energy_threshold is not None:
            if interrupt_function is not None:
                raise ValueError("interrupt_function cannot go with time_limit or energy_threshold")
            cooling: dict[str, Any] = {} if knots else {"schedule": temperatures}
            if not knots and beta_schedule_type in (None, "geometric") and (temperatures[:1] > temperatures[-1:]).any():
                # The ends alone leave the length open, so that all the time is used.
                cooling = {"hot": temperatures[0], "cold": temperatures[-1]}
            found = anneal(
                problem,
                time_limit=time_limit,
                sweeps=num_sweeps,
                target=energy_threshold,
                seed=seed,
                initial=None if starts is None else problem._to_state(starts[0]),
                keep=n_reads,
                rule="heat_bath" if heat_bath else "metropolis",
                order="random" if randomize_order else "sweep",
                threads=threads,
                **cooling,
            )
            spins = np.array(found._spins)
        elif not variables:
            spins = np.empty((n_reads, 0), np.int8)
        else:
            kernel = _kernel_for(problem, n_reads if starts is None else len(starts))
            reads = _Reads(problem, kernel, heat_bath, randomize_order, seed, threads, interrupt_function)
            plan = temperatures if knots is None else _automatic(knots, _sweep_count(num_sweeps))
            spins = reads.make(n_reads, starts, plan, knots is not None)
        sampled = perf_counter_ns()
        samples = spins if bqm.vartype is dimod.SPIN else (spins > 0).view(np.int8)
        info = {
            "beta_range": [
                1 / end if end else np.inf for end in (*temperatures[:1].tolist(), *temperatures[-1:].tolist())
            ],
            "beta_schedule_type": beta_schedule_type or ("geometric" if knots is None else "auto"),
            "seed": seed,
        }
        result = dimod.SampleSet.from_samples_bqm((samples, variables), bqm, info=info)
        result.info["timing"] = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": perf_counter_ns() - sampled,
        }
        return result


def _as_problem(bqm: Any, variables: list[Any]) -> Problem:
    linear, (first, second, values), offset = bqm.to_numpy_vectors(variables)
    weights = from_pairs(first, second, real_array("the model's biases", values), len(variables))[0]
    weights.diagonal[:] = linear
    return Problem("ising" if bqm.vartype is dimod.SPIN else "qubo", weights, offset)


def _sweep_count(num_sweeps: int | None) -> int:
    return 1000 if num_sweeps is None else whole_number("num_sweeps", num_sweeps, 0, MAX_SWEEPS)


def _given_temperatures(
    problem: Problem, beta_range: Any, shape: str | None, betas: Any, num_sweeps: int | None, repeats: int
) -> Floats | None:
    """One temperature a sweep, or None if the caller left them all to us."""
    repeats = whole_number("num_sweeps_per_beta", repeats, 1, MAX_SWEEPS)
    if shape is not None:
        one_of("beta_schedule_type", shape, ("linear", "geometric", "custom"))
    if (betas is None) == (shape == "custom"):
        raise ValueError("beta_schedule and beta_schedule_type='custom' go together")
    if betas is None:
        if beta_range is None and shape is None:
            return None
        if beta_range is None:
            beta_range = 1 / np.array(end_points(freezing_knots(problem), None, None))
        ends = real_array("beta_range", beta_range)
        if ends.shape != (2,) or not (ends >= 0 if shape == "linear" else ends > 0).all():
            raise ValueError(f"beta_range must be two positive numbers, not {beta_range!r}")
        spaced = np.linspace if shape == "linear" else np.geomspace
        betas = spaced(ends[1], ends[0], _sweep_count(num_sweeps) // repeats)[::-1]
    betas = real_array("beta_schedule", betas)
    if num_sweeps not in (None, betas.size * repeats) or betas.size * repeats > MAX_SWEEPS:
        raise ValueError(f"num_sweeps must be the number of betas times num_sweeps_per_beta, up to {MAX_SWEEPS:,}")
    with np.errstate(divide="ignore"):
        return np.repeat(checked_schedule(1 / betas), repeats) if betas.size else betas


def _automatic(knots: Knots, sweeps: int) -> Floats:
    temperatures = np.interp(np.linspace(0, 1, sweeps), *knots)
    temperatures[-2:] = 0
    return temperatures


def _kernel_for(problem: Problem, n_reads: int) -> Kernel:
    """A few reads are cheaper one by one than in a whole block."""
    kernel = problem._kernel
    if n_reads >= kernel.width:
        return kernel
    if kernel.serial:
        return kernel._replace(width=1)
    single = make_kernel(problem._couplings, "lists")
    return single if n_reads * single.sweep_seconds < kernel.sweep_seconds else kernel


class _InterruptError(Exception):
    """Its argument is the number of blocks that were finished."""


@dataclass
class _Reads:
    problem: Problem
    kernel: Kernel
    heat_bath: bool
    random_sites: bool
    seed: int
    threads: int | None
    interrupt: Callable[[], Any] | None

    def block(self, _: int) -> "Replicas":
        block = self.kernel.replicas(self.kernel.width)
        block.heat_bath, block.random_sites = self.heat_bath, self.random_sites
        return block

    def make(self, n_reads: int, starts: Spins | None, temperatures: Floats, best: bool) -> Spins:
        temperatures = temperatures / abs(self.problem._scale * self.kernel.unit)
        spins = np.empty((n_reads, self.problem.n_variables), np.int8) if starts is None else starts
        # One thread finishes blocks in order, so an interrupt leaves no gaps.
        options: dict[str, Any] = {"threads": 1, "progress": self.ask} if self.interrupt else {"threads": self.threads}
        try:
            if starts is None:
                self.from_random(spins, temperatures, best, options)
            else:
                run_chains(self.block, self.kernel.width, spins, temperatures, self.seed, **options)
        except _InterruptError as interrupt:
            return spins[: interrupt.args[0] * self.kernel.width]
        return spins

    def ask(self, done: int, _: int) -> None:
        if self.interrupt and self.interrupt():
            raise _InterruptError(done)

    def from_random(self, spins: Spins, temperatures: Floats, best: bool, options: dict[str, Any]) -> None:
        width = self.kernel.width

        def prepare(number: int) -> "Replicas":
            block = self.block(number)
            block.seed(self.seed, number)
            block.start()
            return block

        def collect(number: int, block: "Replicas") -> None:
            rows = spins[number * width :][:width]
            if best and len(rows) < width:
                order = np.argsort(block.present_energies(), kind="stable")
                rows[:] = [block.spins_of(replica) for replica in order[: len(rows)]]
            else:
                block.store(rows)

        run_blocks(prepare, collect, -(-len(spins) // width), temperatures, **options)
