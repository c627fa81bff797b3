"""Annealing, tours, the two-bit descent and the Boltzmann machine. docs/performance/annealing.md has the method."""

import gzip
from time import perf_counter

import dimod
import numpy as np
import pytest
import scipy.sparse
from dimod.serialization import coo

import bitvec
from bench import annealing_peers as peers
from bench.annealing_cases import CASES, FILES, GENERATED, TOURS, case, tsplib_distances
from bench.timing import format_ratio, format_seconds
from bitvec.engine import isa
from bitvec.optimize import BinarizedFunctional, TourEncoding
from bitvec.optimize.binarized import MAX_SWEEPS
from bitvec.optimize.sampler import SimulatedAnnealingSampler
from bitvec.reproduce.figure1 import random_matrix, random_spins

LONG_RUNS = ("G14", "G32", "G55", "G70", "G81", "K2000")
# The best of five settings that take about the same time.
SKLEARN_SETTINGS = {"learning_rate": 0.1, "batch_size": 128, "n_iter": 8}
RBM_STEPS = 2000


def our_runs(problem, target, min_seeds, start=lambda seed: None):
    """(seconds, reached) for each seed. Every run lays out the weights for its kernel anew."""
    runs = []
    while len(runs) < min_seeds or (len(runs) < peers.MAX_SEEDS and sum(seconds for seconds, _ in runs) < 4):
        vars(problem).pop("_kernel", None)
        began = perf_counter()
        found = bitvec.anneal(problem, target=target, seed=len(runs), initial=start(len(runs)), threads=1)
        runs.append((perf_counter() - began, found.stopped_by == "target"))
    return runs


def peer_seconds(peer, setting, problem, target):
    bqm, energy = peers.as_bqm(problem, target)
    if peer == peers.TABU:
        return peers.time_to_solution(peers.tabu_runs(bqm, energy, 3, 5))
    a_call, a_read = peers.costs(peers.annealer(peer, bqm), setting["sweeps"])
    return a_call + a_read * peers.reads_needed(setting["hits"], setting["reads"])


@pytest.mark.parametrize("name", CASES)
def test_time_to_solution(data, report, name):
    problem, target = case(data, name)
    settings = peers.tuned(name, problem, target)
    ours = peers.time_to_solution(our_runs(problem, target, 5 if name in GENERATED else peers.MIN_SEEDS))
    times = {peer: peer_seconds(peer, settings[peer], problem, target) for peer in peers.contenders(settings)}
    if times:
        peer = min(times, key=times.get)
        setting, seconds, over = settings[peer], times[peer], ""
        if "sweeps" in setting:
            peer += f", {setting['sweeps']:,} sweeps, {setting['hits']} of {setting['reads']:,}"
    else:
        peer, seconds, over = "no hit", peers.seconds_a_setting(name, problem), "over "
    figures = format_seconds(ours), peer, over + format_seconds(seconds), over + format_ratio(seconds / ours)
    report(f"{name} to {target:,}", *figures)


@pytest.mark.parametrize("name", LONG_RUNS)
def test_a_minute_on_two_threads(data, report, name):
    best = FILES[name][1]
    found = bitvec.anneal(case(data, name)[0], time_limit=60, target=best, seed=0, threads=2)
    seconds, cuts = found.trace
    near = seconds[cuts >= 0.997 * best]
    when = f"{found.objective:,.0f} after {format_seconds(seconds[cuts.argmax()])}"
    report(f"{name}, best known {best:,}", when, "within 0.3% after", format_seconds(near[0]) if len(near) else "never")


@pytest.mark.parametrize("name", TOURS)
def test_tours(data, report, name):
    encoding = TourEncoding(tsplib_distances(data / "tsplib" / f"{name}.tsp"))
    runs = [bitvec.anneal(encoding.problem, time_limit=10, target=TOURS[name], seed=seed) for seed in range(5)]
    lengths = ", ".join(f"{encoding.length(encoding.decode(run.state)):.0f}" for run in runs)
    report(f"{name}, shortest {TOURS[name]}", lengths, "slowest run", format_seconds(max(run.seconds for run in runs)))


@pytest.mark.parametrize("form", ["arrays", "matrix", "dict", "file"])
@pytest.mark.parametrize(("n", "density"), [(20, 1), (2000, 0.01), (1000, 1)])
def test_building(race, tmp_path, n, density, form):
    rng = np.random.default_rng(0)
    matrix = np.triu(rng.normal(size=(n, n)) * (rng.random((n, n)) < density), 1).round(6)
    entries, path = scipy.sparse.coo_array(matrix), tmp_path / "problem.coo"
    vectors = entries.row, entries.col, entries.data
    pairs = {(i, j): weight for i, j, weight in zip(*(vector.tolist() for vector in vectors), strict=True)}
    if form == "file":
        path.write_text("# vartype=BINARY\n" + "".join(f"{i} {j} {w:f}\n" for (i, j), w in pairs.items()))
    qubo = bitvec.Problem.qubo
    ours, theirs = {
        "arrays": (lambda: qubo(entries), lambda: dimod.BQM.from_numpy_vectors(np.zeros(n), vectors, 0, "BINARY")),
        "matrix": (lambda: qubo(matrix), lambda: dimod.BQM(matrix, "BINARY")),
        "dict": (lambda: qubo(pairs), lambda: dimod.BQM.from_qubo(pairs)),
        "file": (lambda: bitvec.read_problem(path), lambda: coo.loads(path.read_text())),
    }[form]
    rounds = 50 if n < 100 else 1 if (density, form) == (1, "file") else 3
    assert race(f"build {len(pairs):,} pairs from {form}", (ours, 1), {"dimod": (theirs, 1)}, rounds).n_pairs


@pytest.mark.parametrize("n_reads", [1, 30])
@pytest.mark.parametrize("name", ["qubo_20", "G43", "bqp500_1"])
def test_the_dimod_sampler(data, race, report, name, n_reads):
    """The same call, with default temperatures and 1,000 sweeps."""
    from dwave.samplers import SimulatedAnnealingSampler as Theirs

    bqm, means = peers.as_bqm(*case(data, name))[0], {}

    def call(sampler, **options):
        return lambda: means.update({sampler: sampler().sample(bqm, num_reads=n_reads, seed=0, **options)}), 1

    work = f"sample {name}, {n_reads} reads"
    race(work, call(SimulatedAnnealingSampler, threads=1), {"dwave SA": call(Theirs)}, 3 if n_reads == 1 else 1)
    ours, theirs = (f"{means[sampler].record.energy.mean():,.1f}" for sampler in (SimulatedAnnealingSampler, Theirs))
    report("  mean energy", ours, "", theirs)


@pytest.mark.parametrize("continued", [False, True])
def test_two_bit_descent(race, report, continued):
    rng, n = np.random.default_rng(0), 4096
    T, starts = random_matrix(rng, "gaussian", n).astype(np.float32), random_spins(rng, 16, n)
    functional = BinarizedFunctional(T)

    def true_descent(states):
        """Without the checks of T that the public call makes."""
        spins = states.astype(np.int8)
        isa.annealing.descend_floats(T, spins.astype(np.float32) @ T, spins, MAX_SWEEPS)
        return spins

    def drop(ends):
        return sum(sign * np.sum(states @ T * states) for sign, states in ((1, ends), (-1, starts)))

    def two_bit_descent():
        ends = functional.descend(starts, threads=1)
        return true_descent(ends) if continued else ends

    work = "two-bit, then true descent" if continued else "two-bit descent"
    ends = race(work, (two_bit_descent, len(starts)), {"float32": (lambda: true_descent(starts), len(starts))})
    report("  share of the drop", f"{drop(ends) / drop(true_descent(starts)):.3f}")
    if not continued:
        sizes = f"{functional.nbytes:,}", "float32", f"{T.nbytes:,}"
        report("  matrix bytes", *sizes, format_ratio(T.nbytes / functional.nbytes))


def test_annealing_from_a_two_bit_minimum(data, report):
    problem, target = case(data, "dense_1500")
    parts, n = problem._state(), problem.n_variables
    T = -scipy.sparse.coo_array((parts["weights"], (parts["first"], parts["second"])), (n, n)).toarray()
    functional = BinarizedFunctional(T + T.T)

    def minimum(seed):
        return functional.descend(random_spins(np.random.default_rng(seed), n), threads=1)

    plain, warm = (peers.time_to_solution(our_runs(problem, target, 20, *start)) for start in ((), (minimum,)))
    times = format_seconds(plain), "from a two-bit minimum", format_seconds(warm)
    report("dense_1500 from a random state", *times, format_ratio(warm / plain))


def test_restricted_machine(data, report):
    from sklearn.neural_network import BernoulliRBM

    def images(prefix):
        raw = gzip.decompress((data / "mnist" / f"{prefix}-images-idx3-ubyte.gz").read_bytes())
        return (np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784) > 127).astype(np.float32)

    def fitted(model, **options):
        began = perf_counter()
        return model.fit(train, **options), perf_counter() - began

    train, held_out = images("train"), images("t10k")[:1000]
    rbm, their_seconds = fitted(BernoulliRBM(128, random_state=0, **SKLEARN_SETTINGS))
    machine, seconds = fitted(bitvec.BoltzmannMachine(784, 128, restricted=True, seed=0), steps=RBM_STEPS)
    # Its weights are for units of 0 and 1. Turned into ours, one exact measure serves both.
    theirs, W = bitvec.BoltzmannMachine(784, 128, restricted=True), rbm.components_.T
    theirs.weights[:] = W / 4
    theirs.biases[:] = np.append(rbm.intercept_visible_ / 2 + W.sum(1) / 4, rbm.intercept_hidden_ / 2 + W.sum(0) / 4)
    times = format_seconds(seconds), "BernoulliRBM", format_seconds(their_seconds)
    report("RBM, MNIST, 128 hidden", *times, format_ratio(their_seconds / seconds))
    ours, theirs = (f"{model.pseudo_log_likelihood(held_out).mean():.1f}" for model in (machine, theirs))
    report("  held-out pseudo-log-likelihood", ours, "", theirs)
