"""The other annealers, and the search for their best number of sweeps.

`python -m bench.annealing_peers DATA [CASE...]` tunes ahead of time. Tuning counts processor time, so it may
share the machine; its success rates are kept in .benchmarks/, and only the cost of a read is timed again.
"""

import json
import math
import os
import sys
from pathlib import Path
from time import perf_counter, process_time

import dimod
import numpy as np

from bench.annealing_cases import CASES, HEADLINE, case
from bitvec.optimize.annealer import freezing_knots

TUNED = Path(__file__).parent.parent / ".benchmarks" / "annealing_peers.json"
SWEEPS = (3, 10, 30, 100, 300, 1000, 3000, 10_000)
SECONDS_A_SETTING, ENOUGH_HITS, MIN_READS = 5, 20, 20


def as_bqm(problem, target):
    """The problem as dimod minimises it, and the energy that meets the target."""
    state, sign = problem._state(), -1 if problem.maximize else 1
    weights, offset = sign * state["weights"], sign * problem.offset
    if problem.kind == "max_cut":
        weights, offset = -weights / 2, weights.sum() / 2
    pairs = state["first"], state["second"], weights
    vartype = "BINARY" if problem.kind == "qubo" else "SPIN"
    return dimod.BQM.from_numpy_vectors(sign * state["linear"], pairs, offset, vartype), sign * target


def dwave_annealer(bqm, beta_range=None):
    from dwave.samplers import SimulatedAnnealingSampler

    sampler = SimulatedAnnealingSampler()
    # Finding its default temperatures is slow, so that is done once and not charged.
    beta_range = beta_range or sampler.sample(bqm, num_sweeps=1).info["beta_range"]
    return lambda sweeps, reads: (
        sampler.sample(
            bqm, num_sweeps=sweeps, num_reads=reads, beta_range=beta_range, seed=sweeps + reads
        ).record.energy
    )


def openjij_annealer(bqm):
    import openjij

    sampler = openjij.SASampler()
    sparse = bqm.num_interactions < bqm.num_variables**2 / 4
    model = openjij.BinaryQuadraticModel(
        dict(bqm.linear), dict(bqm.quadratic), bqm.offset, bqm.vartype, sparse=sparse
    )
    schedule = sampler.sample(model, num_sweeps=10, sparse=sparse).info["schedule"]
    betas = {end: schedule[end] for end in ("beta_min", "beta_max")}
    # A seed would make all its reads the same.
    return lambda sweeps, reads: (
        sampler.sample(model, num_sweeps=sweeps, num_reads=reads, sparse=sparse, **betas).record.energy
    )


def dwave_with_our_temperatures(bqm, problem):
    return dwave_annealer(bqm, list(1 / freezing_knots(problem).temperatures[[0, -1]]))


def annealer(peer, bqm, problem):
    """A function of (sweeps, reads) that returns the energy of each read."""
    if peer == "dwave SA, our temperatures":
        return dwave_with_our_temperatures(bqm, problem)
    return dwave_annealer(bqm) if peer == "dwave SA" else openjij_annealer(bqm)


def reads_needed(hits, reads):
    """Reads for 99% confidence. With no hit, one is granted, so the time is a lower bound."""
    return 1 if hits == reads else math.ceil(math.log(0.01) / math.log(1 - max(hits, 1) / max(reads, 2)))


def costs(sample, sweeps, reads, clock=perf_counter):
    """The seconds of a call and of each read in it."""
    seconds = []
    for count in 1, 1 + reads:
        times = []
        while len(times) < 5 and sum(times) < 0.3:
            began = clock()
            sample(sweeps, count)
            times.append(clock() - began)
        seconds.append(min(times))
    a_read = max((seconds[1] - seconds[0]) / reads, 1e-7)
    return max(0, seconds[0] - a_read), a_read


def tune_annealer(sample, energy):
    """The setting with the least time to solution, climbing in sweeps while that can still fall."""
    best, longest = None, None
    a_call, a_read = costs(sample, 30, 3, process_time)
    a_sweep = a_read / 30
    for sweeps in SWEEPS:
        if sweeps * a_sweep > min(SECONDS_A_SETTING / 2, best["seconds"] - a_call if best else math.inf):
            break
        hits = reads = spent = 0
        budget = min(
            SECONDS_A_SETTING, max(0.5, 300 * sweeps * a_sweep), 30 * best["seconds"] if best else math.inf
        )
        while (spent < budget and hits < ENOUGH_HITS) or (hits and reads < MIN_READS and spent < 2 * budget):
            batch = min(max(4, reads), max(2, int(budget / 3 / (sweeps * a_sweep))), 2000)
            began = process_time()
            energies = sample(sweeps, batch)
            spent += process_time() - began
            hits, reads = hits + int((energies <= energy + 1e-9).sum()), reads + batch
            a_sweep = max(process_time() - began - a_call, 1e-3 * a_call, 1e-6) / batch / sweeps
        seconds = a_call + reads_needed(hits, reads) * sweeps * a_sweep
        longest = {"sweeps": sweeps, "hits": hits, "reads": reads, "seconds": seconds}
        if hits and (best is None or seconds < best["seconds"]):
            best = longest
        elif best and seconds > 2 * best["seconds"]:
            break
    return best or longest


def tabu_times(bqm, energy, limit, n_seeds, budget, clock=perf_counter):
    """(seconds, reached) for each seed that fits in the budget. Tabu search stops at the target, as we do."""
    from dwave.samplers import TabuSampler

    runs = []
    while len(runs) < n_seeds and sum(seconds for seconds, _ in runs) < budget:
        began = clock()
        found = TabuSampler().sample(
            bqm, timeout=int(1000 * limit), energy_threshold=energy + 1e-9, seed=len(runs) + 1
        )
        runs.append((clock() - began, bool(found.first.energy <= energy + 1e-9)))
    return runs


def time_to_solution(runs):
    """From (seconds, reached): the least time to 99% confidence when runs are cut off and restarted."""
    solved = np.sort([seconds for seconds, reached in runs if reached])
    if not len(solved):
        return math.log(100) * sum(seconds for seconds, _ in runs)
    # The k-th of n times has k / (n + 1) of the distribution below it. Rates from a few runs are too noisy.
    ranks = np.arange(1, len(solved) + 1)
    restarts = np.maximum(1, math.log(0.01) / np.log(1 - ranks / (len(runs) + 1)))
    return float((solved * restarts)[len(solved) // 2 :].min())


def tuned(data, name):
    """{peer: its best setting} for a case."""
    known = json.loads(TUNED.read_text()) if TUNED.exists() else {}
    problem, target = case(data, name)
    peers = known[name]["peers"] if known.get(name, {}).get("target") == target else {}
    # Tabu search makes the matrix dense, and OpenJij's model takes minutes to build past this size.
    applies = {
        "dwave SA": True,
        "OpenJij": problem.n_variables <= 20_000,
        "dwave tabu": problem.n_variables <= 3000,
        "dwave SA, our temperatures": name in HEADLINE,
    }
    for peer in (peer for peer in applies if applies[peer] and peer not in peers):
        bqm, energy = as_bqm(problem, target)
        if peer == "dwave tabu":
            runs = tabu_times(bqm, energy, 2, 20, SECONDS_A_SETTING, process_time)
            hits = sum(reached for _, reached in runs)
            peers[peer] = {"hits": hits, "reads": len(runs), "seconds": time_to_solution(runs)}
        else:
            peers[peer] = tune_annealer(annealer(peer, bqm, problem), energy)
        known[name] = {"target": target, "peers": peers}
        TUNED.parent.mkdir(exist_ok=True)
        TUNED.write_text(json.dumps(known, indent=1))
    return peers


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for name in sys.argv[2:] or CASES:
        print(name, tuned(Path(sys.argv[1]), name), flush=True)
