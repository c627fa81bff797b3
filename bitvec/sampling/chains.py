"""Independent Markov chains, a block at a time."""

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING

from bitvec.engine.threads import RANGE_SECONDS, Progress, run_ranges
from bitvec.sampling.couplings import Floats, Spins

if TYPE_CHECKING:
    from bitvec_ext.annealing import Replicas

NO_GOAL = -(2**63)


def sweep_plainly(block: "Replicas", temperatures: Floats) -> None:
    """Sweep at each temperature, with no replica measured or culled."""
    block.advance(temperatures, 2**62, 0, NO_GOAL)


def sweep_through(block: "Replicas", temperatures: Floats, stopped: Callable[[], bool]) -> None:
    """Sweep at each temperature, in slices short enough for Ctrl-C."""
    done, count = 0, 1
    while done < len(temperatures) and not stopped():
        began = perf_counter()
        sweep_plainly(block, temperatures[done : done + count])
        done += count
        count = max(1, int(count * RANGE_SECONDS / max(perf_counter() - began, 1e-6)))


def run_blocks(
    prepare: Callable[[int], "Replicas"],
    collect: Callable[[int, "Replicas"], None],
    n_blocks: int,
    temperatures: Floats,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> None:
    """For each number: `prepare` a block, take it through the temperatures, and `collect` from it."""
    failed: list[bool] = []

    def run(start: int, _: int) -> int:
        try:
            block = prepare(start)
            sweep_through(block, temperatures, lambda: bool(failed))
            collect(start, block)
        except BaseException:
            failed.append(True)
            raise
        return start + 1

    run_ranges(run, n_blocks, threads=threads, progress=progress)


def run_chains(
    make_block: Callable[[int], "Replicas"],
    width: int,
    states: Spins,
    temperatures: Floats,
    seed: int,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Take each row of `states` through the temperatures, in place. `make_block` gets its first row's number."""

    def prepare(number: int) -> "Replicas":
        block = make_block(number * width)
        block.seed(seed, number)
        block.load(states[number * width :][:width])
        return block

    def collect(number: int, block: "Replicas") -> None:
        block.store(states[number * width :][:width])

    run_blocks(prepare, collect, -(-len(states) // width), temperatures, threads=threads, progress=progress)
