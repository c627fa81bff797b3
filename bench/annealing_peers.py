"""The other annealers, and the search for their best number of sweeps.

`python -m bench.annealing_peers DATA [CASE...]` tunes ahead of time. Success rates do not depend on the load, and
tuning counts processor time, so it may share the machine. The rates are kept in .benchmarks/, and the benchmark
then times only a call and a read.
"""

import itertools
import json
import math
import os
import sys
from pathlib import Path
from time import perf_counter, process_time

import dimod
import numpy as np

from bench.annealing_cases import CASES, HEADLINE, case

TUNED = Path(__file__).parent.parent / ".benchmarks" / "annealing_peers.json"
TABU = "dwave tabu"
SWEEPS = (3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000)
ENOUGH_HITS, MIN_SEEDS, MAX_SEEDS = 20, 20, 400
# A setting whose mean energy is this many deviations short of the target is not worth more reads.
HOPELESS = 4


def as_bqm(problem, target):
    """The problem as dimod minimises it, and the energy that meets the target."""
    state, sign = problem._state(), -1 if problem.maximize else 1
    weights, offset = sign * state["weights"], sign * problem.offset
    if problem.kind == "max_cut":
        weights, offset = -weights / 2, weights.sum() / 2
    pairs = state["first"], state["second"], weights
    vartype = "BINARY" if problem.kind == "qubo" else "SPIN"
    return dimod.BQM.from_numpy_vectors(sign * state["linear"], pairs, offset, vartype), sign * target + 1e-9


def annealer(peer, bqm):
    """A function of (sweeps, reads) that returns the energy of each read, with a new seed at each call."""
    seeds = itertools.count(1)
    if peer == "OpenJij":
        import openjij

        sampler, options = openjij.SASampler(), {"sparse": bqm.num_interactions < bqm.num_variables**2 / 4}
        bqm = openjij.BinaryQuadraticModel(dict(bqm.linear), dict(bqm.quadratic), bqm.offset, bqm.vartype, **options)
    else:
        from dwave.samplers import SimulatedAnnealingSampler

        # Finding its default temperatures is slow, so that is done once and not charged.
        sampler = SimulatedAnnealingSampler()
        options = {"beta_range": sampler.sample(bqm, num_sweeps=1).info["beta_range"]}
    return lambda sweeps, reads: (
        sampler.sample(bqm, num_sweeps=sweeps, num_reads=reads, seed=next(seeds), **options).record.energy
    )


def reads_needed(hits, reads):
    """Reads for 99% confidence. With no hit, one is granted."""
    return 1 if hits == reads else math.ceil(math.log(0.01) / math.log(1 - max(hits, 1) / max(reads, 2)))


def costs(sample, sweeps, clock=perf_counter):
    """The seconds of a call and of each read in it."""

    def least(reads):
        times = []
        while len(times) < 5 and sum(times) < 0.15:
            began = clock()
            sample(sweeps, reads)
            times.append(clock() - began)
        return min(times)

    one = least(1)
    more = max(1, min(20, int(0.3 / one)))
    a_read = max((least(1 + more) - one) / more, 1e-7)
    return max(0, one - a_read), a_read


def count_hits(sample, energy, setting, budget):
    """Add reads to a setting until it has enough hits or has spent the budget, and update its time to solution."""
    stop = process_time() + budget
    while (left := stop - process_time()) > 0 and setting["hits"] < ENOUGH_HITS:
        batch = min(max(MIN_SEEDS, setting["reads"]), 2000, max(2, int(left / setting["a_read"])))
        began = process_time()
        energies = sample(setting["sweeps"], batch)
        setting["a_read"] = max(process_time() - began - setting["a_call"], 1e-3 * setting["a_call"], 1e-6) / batch
        setting["hits"] += int((energies <= energy).sum())
        setting["reads"] += batch
        if not setting["hits"] and batch >= MIN_SEEDS and energies.mean() - energy > HOPELESS * energies.std():
            break
    setting["seconds"] = setting["a_call"] + reads_needed(setting["hits"], setting["reads"]) * setting["a_read"]


def tune_annealer(sample, energy, rival_seconds, budget):
    """The setting with the least time to solution, climbing in sweeps while it could still beat the rival's."""
    best = setting = None
    a_call, a_read = costs(sample, 100, process_time)
    a_sweep = a_read / 100
    for sweeps in SWEEPS:
        to_beat = min(rival_seconds, best["seconds"] if best else math.inf)
        if setting and sweeps * a_sweep > min(budget, to_beat - a_call):
            break
        setting = {"sweeps": sweeps, "hits": 0, "reads": 0, "a_call": a_call, "a_read": sweeps * a_sweep}
        # A setting as good as the one to beat has 4.6 hits in that one's time.
        count_hits(sample, energy, setting, min(budget, max(0.2, 200 * sweeps * a_sweep), 6 * to_beat))
        a_sweep = min(a_sweep, setting["a_read"] / sweeps)
        if setting["hits"] and (best is None or setting["seconds"] < best["seconds"]):
            best = setting
        elif best and setting["seconds"] > 2 * best["seconds"]:
            break
    return best or setting


def tabu_runs(bqm, energy, limit, budget, clock=perf_counter):
    """(seconds, reached) for each seed that fits in the budget. Tabu search stops at the target, as we do."""
    from dwave.samplers import TabuSampler

    # It compares its threshold with the energy of the binary model, less that model's offset.
    runs, threshold = [], energy - bqm.change_vartype("BINARY", inplace=False).offset
    while len(runs) < MAX_SEEDS and sum(seconds for seconds, _ in runs) < budget:
        began = clock()
        found = TabuSampler().sample(bqm, timeout=int(1000 * limit), energy_threshold=threshold, seed=len(runs) + 1)
        runs.append((clock() - began, bool(found.first.energy <= energy)))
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


def seconds_a_setting(name, problem):
    """Hits on G22 are rare, and G81 needs long reads."""
    return {"G22": 12, "G81": 3}.get(name, 3 if name in HEADLINE else max(1, problem.n_variables / 50_000))


def tune(name, problem, target):
    bqm, energy = as_bqm(problem, target)
    peers, samplers = {}, {}
    budget = seconds_a_setting(name, problem)
    # Tabu search makes the matrix dense, and OpenJij's model takes minutes to build past this size.
    if problem.n_variables <= 2000:
        runs = tabu_runs(bqm, energy, 2, 1, process_time)
        peers[TABU] = {"hits": sum(hit for _, hit in runs), "reads": len(runs), "seconds": time_to_solution(runs)}
    for peer in ["OpenJij"] * (problem.n_variables <= 20_000) + ["dwave SA"]:
        rival_seconds = min((known["seconds"] for known in peers.values() if known["hits"]), default=math.inf)
        samplers[peer] = annealer(peer, bqm)
        peers[peer] = tune_annealer(samplers[peer], energy, rival_seconds, budget)
    # The rate of each annealer that may be the fastest is then measured better.
    for peer, sample in samplers.items():
        rivals = (known["seconds"] for known in peers.values() if known["hits"])
        if peers[peer]["seconds"] <= 1.5 * min(rivals, default=math.inf):
            count_hits(sample, energy, peers[peer], budget * (5 if name in HEADLINE else 1))
            while peers[peer]["hits"] and peers[peer]["reads"] < MIN_SEEDS:
                count_hits(sample, energy, peers[peer], budget)
    return peers


def contenders(peers):
    """Those worth timing: the fastest that reached the target."""
    times = {peer: setting["seconds"] for peer, setting in peers.items() if setting["hits"]}
    return [peer for peer in times if times[peer] <= 1.5 * min(times.values())]


def tuned(name, problem, target):
    """{peer: its best setting} for a case."""
    known = json.loads(TUNED.read_text()) if TUNED.exists() else {}
    if known.get(name, {}).get("target") != target:
        known[name] = {"target": target, "peers": tune(name, problem, target)}
        TUNED.parent.mkdir(exist_ok=True)
        TUNED.write_text(json.dumps(known, indent=1))
    return known[name]["peers"]


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for name in sys.argv[2:] or CASES:
        print(name, tuned(name, *case(Path(sys.argv[1]), name)), flush=True)
