"""One call of `anneal`: runs of replica blocks, shared among threads and cut into short slices.

A *run* cools one block once. With `sweeps`, a fixed list of runs is made, each with its own random stream. With
only a time limit, each thread climbs a ladder of ever longer runs, and the last is paced to end at the limit.
"""

import itertools
import math
import threading
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from bitvec.engine.threads import RANGE_SECONDS, WORTH_A_THREAD_SECONDS
from bitvec.optimize.problem import Problem
from bitvec.optimize.records import Records
from bitvec.optimize.refinement import affordable_donors, descent_is_cheap, descent_seconds, refined
from bitvec.optimize.schedules import FIRST_QUENCH, Knots, find_knots
from bitvec.optimize.settings import Settings
from bitvec.optimize.solution import Solution
from bitvec.optimize.target import Target
from bitvec.sampling.chains import NO_GOAL
from bitvec.sampling.couplings import Floats, as_spins
from bitvec.sampling.kernels import Kernel

if TYPE_CHECKING:
    from bitvec_ext.annealing import Replicas

LAST_QUENCH = 2
FIRST_RUNG, SET_UP_SECONDS_A_PAIR = 64, 2e-9
# Small steps find a target soonest; without one, only the last and longest run counts.
GROWTH_TO_TARGET, GROWTH_TO_LIMIT = 2, 4
# When a longer run finds nothing better, more tries are worth more than still longer ones.
GROWTH_IF_NO_BETTER = 1.1
# Culling is so many times as strict as population annealing's Boltzmann weights, in even and odd runs. Strict
# culling is faster on most problems, but on some it sends every replica down the wrong valley.
SELECTIONS = (0.3, 2.0)
# Sweeps between looks at the replicas. A long run must look often too, as it passes good states on its way.
MIN_INTERVAL, MAX_INTERVAL, CULLS_A_RUN = 5, 32, 256
# Kirkpatrick's rule: flips and sweeps at each temperature, and temperatures in a row that may fall short.
FLIPS_A_SPIN, SWEEPS_A_STAGE, SHORT_STAGES = 10, 100, 3


class Search:
    def __init__(self, problem: Problem, kernel: Kernel, settings: Settings, began: float) -> None:
        self.problem, self.kernel, self.settings, self.began = problem, kernel, settings, began
        limit = settings.time_limit or math.inf
        # The last descent comes after the runs, and must fit in the limit too.
        self.deadline = began + max(limit / 2, limit - descent_seconds(problem._couplings))
        self.kirkpatrick = settings.shape == "kirkpatrick"
        self.on_ladder = settings.sweeps is None and not self.kirkpatrick
        self.n_runs = 2 if settings.replicas is None else -(-settings.replicas // kernel.width)
        self.records = Records(settings.keep, began, settings.target is not None and not self.on_ladder)
        self.target = Target(problem, kernel, settings.target)
        self.selections = SELECTIONS if settings.shape == "auto" and settings.keep == 1 else (0, 0)
        self.run_numbers = itertools.count(1)
        # Runs past this one stop and are left out. Earlier ones go on, so that threads do not change the result.
        self.last_run = math.inf
        # The state with which that run met the target.
        self.on_target = b""
        self.stopped_by = ""
        # Whether the time limit cut a run's sweeps, even if that run then ended early.
        self.hurried = False
        self.errors: list[BaseException] = []
        self.sweeps_by_run: dict[int, int] = {}
        self.caller = threading.current_thread()
        self.helpers: list[threading.Thread] = []
        self.blocks: dict[int, Replicas] = {}

    def solve(self) -> Solution:
        try:
            self.begin()
            if not self.stopped_by:
                self.curve = self.settings.curve(1 / abs(self.problem._scale * self.kernel.unit), self.knots)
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

    def stop_at_target(self, run: int, spins: bytes) -> None:
        with self.records._lock:
            if run < self.last_run:
                self.last_run, self.on_target = run, spins
        self.stopped_by = self.stopped_by or "target"

    def halted(self, run: int) -> bool:
        if self.stopped_by == "target" and not self.on_ladder:
            return run >= self.last_run or bool(self.errors)
        return bool(self.stopped_by or self.errors)

    def start(self, blocks: dict[int, "Replicas"], run: int, width: int) -> "Replicas":
        settings = self.settings
        width = width if self.kernel.serial else self.kernel.width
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
        if self.target.met_by(*min(states)):
            self.stop_at_target(0, min(states)[1])
        if self.settings.keep > 1 and self.settings.time_limit:
            self.leave_time_to_evaluate(states[0][1])

    def leave_time_to_evaluate(self, spins: bytes) -> None:
        """The objective of each kept state is recomputed at the end, which can take as long as the search."""
        began = perf_counter()
        self.problem._evaluate(as_spins(spins))
        # A small problem has few states.
        n_states = min(self.settings.keep, 2 ** min(len(spins), 32))
        self.deadline -= min(n_states * (perf_counter() - began), (self.deadline - self.began) / 2)

    def knots(self) -> Knots:
        return find_knots(self.problem._couplings, as_spins(self.records.spins), self.kernel.unit)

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
        # A run that is shorter than the set-up would save little.
        sweep_seconds = self.kernel.sweep_seconds / (self.kernel.width if self.kernel.serial else 1)
        effort = max(FIRST_RUNG, SET_UP_SECONDS_A_PAIR * self.problem.n_pairs / sweep_seconds)
        seconds = effort * sweep_seconds
        while not self.halted(0):
            self.call_helpers(seconds)
            # A serial kernel spends its effort on longer runs first, and then on more replicas.
            width = min(64, int(math.sqrt(effort / 256)) or 1) if self.kernel.serial else 1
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
        n_threads = self.settings.threads if self.on_ladder else min(self.settings.threads, self.n_runs)
        # Runs are long and few, unlike the short ranges of run_ranges, so each thread slices its own.
        for _ in range(n_threads - 1):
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
                if self.target.met_by(*extra[0]):
                    self.stop_at_target(run, extra[0][1])
        finally:
            self.records.add(run, [*block.kept(), *extra])
        return extra[0][0] if extra else block.best_energy

    def cool(self, block: "Replicas", run: int, sweeps: int) -> bool:
        """Follow the curve, faster if time is short. False if the search stopped first."""
        interval = min(MAX_INTERVAL, max(MIN_INTERVAL if self.settings.keep == 1 else 1, sweeps // CULLS_A_RUN))
        done, pace, sweep_seconds = 0.0, 1.0, self.sweep_seconds(block)
        slice_seconds = min(RANGE_SECONDS, (self.deadline - self.began) / 16)
        while done < sweeps - 0.5 * pace:
            count = max(1, min(int(slice_seconds / sweep_seconds), round((sweeps - done) / pace)))
            at = (done + pace * np.arange(count)) / max(1, sweeps - 1)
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
            self.hurried |= pace > 1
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
            temperatures, interval, self.selections[run % 2], min(self.target.goal, max(before - 1, NO_GOAL))
        )
        self.sweeps_by_run[run] += made
        if block.best_energy < before and block.best_energy <= max(self.target.goal, self.records.energy - 1):
            best = min(block.kept())
            self.records.improve(*best)
            if self.target.met_by(*best):
                self.stop_at_target(run, best[1])
        self.report()
        return made

    def refine(self, block: "Replicas", sweeps: int) -> tuple[float, bytes]:
        """The best state of a run, improved by whatever costs little beside the run itself."""
        best, couplings, seconds = min(block.kept()), self.problem._couplings, sweeps * self.sweep_seconds(block)
        if self.target.met_by(*best):
            return best
        n_donors, latest = affordable_donors(couplings, seconds), self.deadline + (self.deadline - self.began) / 50
        record = [as_spins(self.records.spins)] if self.on_ladder and n_donors else []
        donors = itertools.chain(record, map(block.spins_of, range(min(block.width, n_donors))))
        in_time = itertools.takewhile(lambda _: perf_counter() < latest, donors)
        return refined(self.problem, self.kernel, *best, in_time, descent_is_cheap(couplings, seconds))

    def sweep_seconds(self, block: "Replicas") -> float:
        return self.kernel.sweep_seconds * block.width / self.kernel.width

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
            polished = refined(problem, self.kernel, entries[0][0], found[0])[1]
            if polished not in found:
                found.insert(0, polished)
        # Rounded weights may rank these two below a state that is in truth a little worse.
        for spins in self.on_target, b"" if self.settings.initial is None else self.settings.initial.tobytes():
            if spins and (state := refined(problem, self.kernel, 0, spins, descend=False)[1]) not in found:
                found.append(state)
        values = [problem._evaluate(as_spins(spins)) for spins in found]
        order = sorted(range(len(found)), key=values.__getitem__, reverse=problem.maximize)[: self.settings.keep]
        if self.stopped_by != "interrupt" and self.target.met_by_value(values[order[0]]):
            self.stopped_by = "target"
        seconds = perf_counter() - self.began
        ran_out = self.on_ladder or self.hurried or self.began + seconds >= self.deadline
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
