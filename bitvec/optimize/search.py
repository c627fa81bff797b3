"""One call of `anneal`: runs of replica blocks, shared among threads and cut into short slices.

A *run* cools one block once. With `sweeps`, a fixed list of runs is made, each with its own random stream. With
only a time limit, each thread climbs a ladder of ever longer runs, and the last is paced to end at the limit.
"""

import itertools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from bitvec.engine import isa
from bitvec.engine.threads import RANGE_SECONDS, WORTH_A_THREAD_SECONDS, Progress
from bitvec.optimize import schedules
from bitvec.optimize.problem import Problem
from bitvec.optimize.records import Records, as_spins
from bitvec.optimize.solution import Solution
from bitvec.sampling.couplings import Floats, Spins
from bitvec.sampling.kernels import Kernel

if TYPE_CHECKING:
    from bitvec_ext.annealing import Replicas

NO_GOAL = -(2**63)
FIRST_QUENCH, LAST_QUENCH = 5, 2
FIRST_RUNG = 64
# Small steps find a target soonest; without one, only the last and longest run counts.
GROWTH_TO_TARGET, GROWTH_TO_LIMIT = 2, 4
# When a longer run finds nothing better, more tries are worth more than still longer ones.
GROWTH_IF_NO_BETTER = 1.1
# Culling is so many times as strict as population annealing's Boltzmann weights, in even and odd runs. Strict
# culling is faster on most problems, but on some it sends every replica down the wrong valley.
SELECTIONS = (0.3, 2.0)
MIN_INTERVAL, CULLS_A_RUN = 5, 256
MAX_DESCENT_SWEEPS = 1000
# Clusters of differing spins stay apart only where a spin has this few strong couplings.
MAX_STRONG_DEGREE, STRONG = 6.5, 0.3
# The time given to recombining, as a share of the run's.
DONOR_SHARE = 0.25
# Kirkpatrick's rule: flips and sweeps at each temperature, and temperatures in a row that may fall short.
FLIPS_A_SPIN, SWEEPS_A_STAGE, SHORT_STAGES = 10, 100, 3


@dataclass
class Settings:
    """The arguments of `anneal`, checked. Temperatures are in the objective's units."""

    time_limit: float | None
    sweeps: int | None
    target: float | None
    seed: int
    replicas: int | None
    keep: int
    initial: Spins | None
    schedule: str | Floats
    hot: float | None
    cold: float | None
    cooling: float
    heat_bath: bool
    random_sites: bool
    threads: int
    progress: Progress | None


def find_curve(
    settings: Settings, degree: float, find_knots: Callable[[], schedules.Knots]
) -> schedules.Curve:
    """The schedule in the kernel's units, of which there are `degree` in one of the objective's."""
    if not isinstance(settings.schedule, str):
        return schedules.given(settings.schedule * degree)
    hot, cold = (None if end is None else end * degree for end in (settings.hot, settings.cold))
    if hot is None or cold is None:
        if settings.schedule == "auto" and hot is cold:
            return schedules.auto(find_knots(), settings.initial is not None)
        hot, cold = schedules.end_points(find_knots(), hot, cold)
    return (
        schedules.logarithmic(hot) if settings.schedule == "logarithmic" else schedules.geometric(hot, cold)
    )


class Search:
    def __init__(self, problem: Problem, kernel: Kernel, settings: Settings, began: float) -> None:
        self.problem, self.kernel, self.settings, self.began = problem, kernel, settings, began
        self.deadline = began + (math.inf if settings.time_limit is None else settings.time_limit)
        self.kirkpatrick = isinstance(settings.schedule, str) and settings.schedule == "kirkpatrick"
        self.on_ladder = settings.sweeps is None and not self.kirkpatrick
        self.n_runs = 2 if settings.replicas is None else -(-settings.replicas // kernel.width)
        self.records = Records(settings.keep, began, settings.target is not None and not self.on_ladder)
        self.goal = self.find_goal()
        automatic = isinstance(settings.schedule, str) and settings.schedule == "auto"
        self.selections = SELECTIONS if automatic and settings.keep == 1 else (0, 0)
        self.run_numbers = itertools.count(1)
        # Runs past this one stop and are left out. Earlier ones go on, so that threads do not change the result.
        self.last_run = math.inf
        self.stopped_by = ""
        self.errors: list[BaseException] = []
        self.sweeps_by_run: dict[int, int] = {}
        self.caller = threading.current_thread()
        self.helpers: list[threading.Thread] = []
        self.blocks: dict[int, Replicas] = {}

    def solve(self) -> Solution:
        try:
            self.begin()
            if not self.stopped_by:
                self.curve = find_curve(
                    self.settings, 1 / abs(self.problem._scale * self.kernel.unit), self.knots
                )
                self.work()
                for helper in self.helpers:
                    while helper.is_alive():
                        helper.join(RANGE_SECONDS)
                        self.report()
        except KeyboardInterrupt:
            self.stopped_by = "interrupt"
            if not self.records.spins:
                raise
        except BaseException as error:
            self.errors.insert(0, error)
        for helper in self.helpers:
            helper.join()
        if self.errors:
            raise self.errors[0]
        return self.conclude()

    def find_goal(self) -> int:
        """The highest energy, in the kernel's units, that may meet the target."""
        problem, target = self.problem, self.settings.target
        if target is None:
            return NO_GOAL
        # Only the rounding of the weights and their sum is forgiven, and never a whole unit.
        step = abs(problem._scale * self.kernel.unit)
        self.tolerance = 2**-51 * (problem._total + abs(problem.offset))
        if not self.kernel.rounding:
            self.tolerance = min(self.tolerance, step / 4)
        energy = (target - problem._constant) / problem._scale / self.kernel.unit
        return math.floor(min(max(energy + self.tolerance / step + self.kernel.rounding, NO_GOAL), 2**62))

    def meets_target(self, energy: float, spins: bytes) -> bool:
        if energy > self.goal or self.settings.target is None:
            return False
        if not self.kernel.rounding:
            return True
        miss = self.problem._evaluate(as_spins(spins)) - self.settings.target
        return (-miss if self.problem.maximize else miss) <= self.tolerance

    def stop_at_target(self, run: int) -> None:
        with self.records._lock:
            self.last_run = min(self.last_run, run)
        self.stopped_by = self.stopped_by or "target"

    def halted(self, run: int) -> bool:
        if self.stopped_by == "target" and not self.on_ladder:
            return run >= self.last_run or bool(self.errors)
        return bool(self.stopped_by or self.errors)

    def start(self, blocks: dict[int, "Replicas"], run: int, width: int) -> "Replicas":
        settings = self.settings
        width = width if self.kernel.name == "rows" else self.kernel.width
        if width not in blocks:
            blocks.clear()
            blocks[width] = self.kernel.replicas(width)
        block = blocks[width]
        block.heat_bath, block.random_sites = settings.heat_bath, settings.random_sites
        block.counts_flips = self.kirkpatrick
        block.seed(settings.seed, run)
        block.start(settings.initial, settings.keep, self.problem.kind == "max_cut")
        return block

    def begin(self) -> None:
        """Run 0 is a quench. It gives a first answer, and the local minimum that temperatures are found from."""
        block = self.start(self.blocks, 0, 1)
        if self.settings.initial is not None:
            block.quench(0)
        block.quench(FIRST_QUENCH)
        self.sweeps_by_run[0] = FIRST_QUENCH
        states = block.kept()
        self.records.add(0, states)
        if self.meets_target(*min(states)):
            self.stop_at_target(0)

    def knots(self) -> schedules.Knots:
        return schedules.find_knots(self.problem._couplings, as_spins(self.records.spins), self.kernel.unit)

    def work(self) -> None:
        on_caller = threading.current_thread() is self.caller
        blocks = self.blocks if on_caller else {}
        if self.on_ladder:
            self.climb(blocks)
            return
        sweeps = self.settings.sweeps or SWEEPS_A_STAGE
        self.call_helpers(sweeps * self.kernel.sweep_seconds)
        while (run := next(self.run_numbers)) <= self.n_runs and not self.halted(run):
            self.run(self.start(blocks, run, self.kernel.width), run, sweeps)

    def climb(self, blocks: dict[int, "Replicas"]) -> None:
        growth = GROWTH_TO_LIMIT if self.settings.target is None else GROWTH_TO_TARGET
        effort, seconds = float(FIRST_RUNG), FIRST_RUNG * self.kernel.sweep_seconds
        while not self.halted(0):
            self.call_helpers(seconds)
            # The rows kernel spends its effort on longer runs first, and then on more replicas.
            width = min(64, int(math.sqrt(effort / 256)) or 1) if self.kernel.name == "rows" else 1
            run, began = next(self.run_numbers), perf_counter()
            is_last = began + seconds * (1 + growth / 2) > self.deadline
            sweeps = effort * max(1, 2 * (self.deadline - began) / seconds if is_last else 0) / width
            record = self.records.energy
            reached = self.run(self.start(blocks, run, width), run, int(sweeps))
            if is_last and self.deadline - perf_counter() < (self.deadline - self.began) / 20:
                return
            if not is_last:
                step = GROWTH_IF_NO_BETTER if reached >= record - self.kernel.rounding**0.5 else growth
                effort, seconds = effort * step, (perf_counter() - began) * step

    def call_helpers(self, seconds: float) -> None:
        if self.helpers or seconds < WORTH_A_THREAD_SECONDS:
            return
        # Runs are long and few, unlike the short ranges of run_ranges, so each thread slices its own.
        for _ in range(min(self.settings.threads, math.inf if self.on_ladder else self.n_runs) - 1):
            helper = threading.Thread(target=self.help)
            self.helpers.append(helper)
            helper.start()

    def help(self) -> None:
        try:
            self.work()
        except BaseException as error:
            self.errors.append(error)

    def run(self, block: "Replicas", run: int, sweeps: int) -> float:
        """Cool a block, record its states, and return the least energy."""
        self.sweeps_by_run[run] = 0
        extra: list[tuple[float, bytes]] = []
        try:
            if (self.cool_by_stages if self.kirkpatrick else self.cool)(block, run, sweeps):
                block.quench(LAST_QUENCH)
                extra.append(self.refine(block, self.sweeps_by_run[run]))
                if self.meets_target(*extra[0]):
                    self.stop_at_target(run)
        finally:
            self.records.add(run, [*block.kept(), *extra])
        return extra[0][0] if extra else block.best_energy

    def cool(self, block: "Replicas", run: int, sweeps: int) -> bool:
        """Follow the curve, faster if time is short. False if the search stopped first."""
        interval = (
            max(MIN_INTERVAL, sweeps // CULLS_A_RUN) if self.settings.keep == 1 else 1 + sweeps // CULLS_A_RUN
        )
        done, pace, sweep_seconds = 0.0, 1.0, self.kernel.sweep_seconds
        slice_seconds = min(RANGE_SECONDS, (self.deadline - self.began) / 16)
        while done < sweeps - 0.5 * pace:
            count = max(1, min(int(slice_seconds / sweep_seconds), round((sweeps - done) / pace)))
            at = np.arange(count) * (pace / max(1, sweeps - 1)) + done / max(1, sweeps - 1)
            if pace == 1:
                at = np.arange(done, done + count) / max(1, sweeps - 1)
            began = perf_counter()
            made = self.advance(block, run, self.curve(np.minimum(at, 1), sweeps), int(interval / pace) or 1)
            now = perf_counter()
            if self.halted(run):
                return False
            if now >= self.deadline:
                self.stopped_by = self.stopped_by or "time_limit"
                return True
            done, sweep_seconds = done + made * pace, (now - began) / made
            affordable = (self.deadline - now) / sweep_seconds * 0.97 - LAST_QUENCH
            pace = max(1.0, (sweeps - done) / max(affordable, 1))
        return True

    def cool_by_stages(self, block: "Replicas", run: int, _: int) -> bool:
        """Kirkpatrick's rule. It also ends at the cold temperature, as flips of no cost may never cease."""
        temperature, cold = self.curve(np.array([0.0, 1.0]), 2)
        short = 0
        while short < SHORT_STAGES and temperature >= cold and perf_counter() < self.deadline:
            wanted, short = block.flips + FLIPS_A_SPIN * block.n * block.width, short + 1
            for _ in range(SWEEPS_A_STAGE // 2):
                self.advance(block, run, np.full(2, temperature), MIN_INTERVAL)
                if self.halted(run):
                    return False
                if block.flips >= wanted or perf_counter() >= self.deadline:
                    short = 0
                    break
            temperature *= self.settings.cooling
        return True

    def advance(self, block: "Replicas", run: int, temperatures: Floats, interval: int) -> int:
        before = block.best_energy
        made = block.advance(
            temperatures, interval, self.selections[run % 2], min(self.goal, max(before - 1, NO_GOAL))
        )
        self.sweeps_by_run[run] += made
        if block.best_energy < before and block.best_energy <= max(self.goal, self.records.energy - 1):
            best = min(block.kept())
            self.records.improve(*best)
            if self.meets_target(*best):
                self.stop_at_target(run)
        self.report()
        return made

    def refine(self, block: "Replicas", sweeps: int) -> tuple[float, bytes]:
        """The best state of a run, improved by whatever costs little beside the run itself."""
        couplings, (energy, best) = self.problem._couplings, min(block.kept())
        n_entries, change = len(couplings.weights), 0.0
        if self.meets_target(energy, best):
            return energy, best
        spins = as_spins(best).copy()
        if self.has_clusters:
            n_donors = min(
                block.width,
                int(sweeps * self.kernel.sweep_seconds / (1e-8 * block.n + 2e-9 * n_entries) * DONOR_SHARE),
            )
            donors = map(block.spins_of, range(n_donors))
            for donor in itertools.chain([as_spins(self.records.spins)] * self.on_ladder, donors):
                if perf_counter() > self.deadline + (self.deadline - self.began) / 50:
                    break
                change += isa.annealing.recombine(couplings, spins, donor, STRONG)
        if sweeps * self.kernel.sweep_seconds > 3e-8 * n_entries:
            change += isa.annealing.descend(couplings, spins, MAX_DESCENT_SWEEPS)
        return self.entry(energy, change, spins)

    @cached_property
    def has_clusters(self) -> bool:
        couplings = self.problem._couplings
        return bool(
            couplings.norms @ couplings.norms <= MAX_STRONG_DEGREE * (couplings.largest @ couplings.largest)
        )

    def entry(self, energy: float, change: float, spins: Spins) -> tuple[float, bytes]:
        if self.problem.kind == "max_cut" and spins[0] < 0:
            spins = -spins
        change /= self.kernel.unit
        return energy + (change if self.kernel.rounding else round(change)), spins.tobytes()

    def report(self) -> None:
        progress = self.settings.progress
        if progress is None or threading.current_thread() is not self.caller:
            return
        if self.on_ladder:
            total = math.ceil(1000 * (self.deadline - self.began))
            progress(min(total, int(1000 * (perf_counter() - self.began))), total)
        elif self.kirkpatrick:
            progress(min(self.n_runs, max(0, len(self.sweeps_by_run) - 2 - len(self.helpers))), self.n_runs)
        else:
            total = self.n_runs * (self.settings.sweeps or 0)
            progress(min(total, sum(self.sweeps_by_run.copy().values()) - FIRST_QUENCH), total)

    def conclude(self) -> Solution:
        problem = self.problem
        last_run = math.inf if self.on_ladder else self.last_run
        if self.stopped_by == "interrupt":
            self.records.add(0, [(self.records.energy, self.records.spins)])
        entries = self.records.best(last_run)
        found = [spins for _, _, spins in entries]
        if self.stopped_by != "target":
            spins = as_spins(found[0]).copy()
            change = isa.annealing.descend(problem._couplings, spins, MAX_DESCENT_SWEEPS)
            energy, polished = self.entry(entries[0][0], change, spins)
            if polished not in found:
                found.insert(0, polished)
                if not self.stopped_by and self.meets_target(energy, polished):
                    self.stopped_by = "target"
        if self.settings.initial is not None:
            # Rounded weights may rank it below a state that is in truth a little worse.
            found = list(dict.fromkeys([*found, self.entry(0, 0, self.settings.initial)[1]]))
        values = [problem._evaluate(as_spins(spins)) for spins in found]
        order = sorted(range(len(found)), key=values.__getitem__, reverse=problem.maximize)[
            : self.settings.keep
        ]
        seconds = perf_counter() - self.began
        ran_out = self.on_ladder or self.began + seconds >= self.deadline
        return Solution(
            values[order[0]],
            seconds,
            sum(sweeps for run, sweeps in self.sweeps_by_run.items() if run <= last_run),
            self.stopped_by or ("time_limit" if ran_out else "sweeps"),
            self.kernel.name,
            self.settings.seed,
            np.array([values[k] for k in order]),
            problem,
            [as_spins(found[k]) for k in order],
            self.records.improvements,
        )
