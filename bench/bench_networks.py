"""The networks beside their 4-byte forms, the best NumPy formulations that we found, and `hopfieldnetwork`."""

from functools import cache, partial

import numpy as np
import pytest

from bench.timing import best_seconds, format_ratio, format_seconds
from bitvec import BinaryMapping, Committee, Hopfield, VectorNetwork, VectorPerceptron, Willshaw, readers, theory
from bitvec.encoding.keys import balanced_keys
from bitvec.engine import isa
from bitvec.networks import damage

KINDS = ["phaseless", "phase"]


def random_states(count, length, n_states):
    return np.random.default_rng(0).integers(n_states, size=(count, length), dtype=np.uint8)


def megabytes(model):
    return f"{model.footprint().weight_bytes / 1e6:.3g} MB"


def four_byte_name(plain, binarized):
    """With the ratio of the instructions that sum the rows: an addition a vector, against a carry-save adder."""
    adder = {"avx512": 2, "neon": 3}.get(isa.current(), 5)
    limit = 4 * plain.footprint().word_operations / (adder * 8 * binarized.footprint().word_operations)
    return f"4-byte kernel, {megabytes(plain)}, instruction limit {format_ratio(limit)}"


def one_hot(states, n_states, phase):
    """[row, input and axis] as float32, for BLAS."""
    axes = n_states >> phase
    vectors = np.zeros((len(states), states.shape[1] * axes), np.float32)
    signs = 1 - 2 * (states & phase).astype(np.float32)
    np.put_along_axis(vectors, (states >> phase) + axes * np.arange(states.shape[1]), signs, axis=1)
    return vectors


def numpy_passes(model, queries):
    """Ways to sum the fields of queries with 4-byte weights and pick the winners: {name: (call, n_queries)}."""
    from scipy import sparse

    design, few = model.design_, queries[:200]
    phase, shape = design.phase, (-1, design.n_outputs, design.output_axes)
    weights = model.weights().reshape(-1, design.n_columns).astype(np.float32)
    offsets = design.input_axes * np.arange(design.n_inputs)

    def decide(fields):
        return (np.abs(fields) if phase else fields).reshape(shape).argmax(axis=2)

    def terms(rows):
        return (rows >> phase) + offsets, 1 - 2 * (rows & phase).astype(np.float32)

    def gather():
        return decide(np.array([signs @ weights.take(rows, 0) for rows, signs in zip(*terms(few), strict=True)]))

    def product():
        rows, signs = terms(few)
        starts = design.n_inputs * np.arange(len(few) + 1)
        return decide(sparse.csr_array((signs.ravel(), rows.ravel(), starts), (len(few), len(weights))) @ weights)

    ways = {"NumPy gather": gather, "SciPy sparse product": product}
    if design.input_axes <= 32:
        ways["BLAS on one-hot rows"] = lambda: decide(one_hot(few, design.n_states, phase) @ weights)
    return {name: (call, len(few)) for name, call in ways.items()}


@pytest.mark.parametrize(
    ("kind", "length", "n_states", "n_outputs", "q"),
    [
        *((kind, 20, 32, 3, 32) for kind in KINDS),
        *((kind, 100, 32, 3, 32) for kind in KINDS),
        ("phaseless", 400, 128, 2, 256),
        ("phase", 400, 256, 2, 512),
        ("phaseless", 784, 256, 2, 256),
        ("phaseless", 200, 64, 2, 2048),
        ("phase", 200, 128, 2, 4096),
    ],
)
def test_predict(race, report, kind, length, n_states, n_outputs, q):
    X = random_states(2000, length, n_states)
    queries = damage(X, n_states, 0.3, phase=kind == "phase", seed=1)
    binarized, plain = (
        VectorPerceptron(n_states, kind=kind, binarized=flag, n_outputs=n_outputs, n_output_states=q).fit(X)
        for flag in (True, False)
    )
    work = f"predict, {kind}, N={length}, Q={n_states}, {n_outputs} x {q}"
    four_bytes = (lambda: plain.predict(queries, threads=1), len(queries))
    ours = (lambda: binarized.predict(queries, threads=1), len(queries))
    race(work, ours, {four_byte_name(plain, binarized): four_bytes}, 7)
    compare(report, "the same, 4-byte kernel", four_bytes, numpy_passes(plain, queries))


def compare(report, work, ours, peers):
    """A further row, since a benchmark has only one race."""
    seconds = best_seconds(ours[0]) / ours[1]
    times = {name: best_seconds(call) / count for name, (call, count) in peers.items()}
    fastest = min(times, key=times.get)
    report(
        work, format_seconds(seconds), fastest, format_seconds(times[fastest]), format_ratio(times[fastest] / seconds)
    )


def numpy_recall(weights, cues, phase):
    """Asynchronous recall of a whole batch at once, a neuron at a time, with BLAS."""
    length, axes = weights.shape[:2]
    vectors, rows = one_hot(cues, axes << phase, phase), np.arange(len(cues))
    weights, moved = weights.reshape(length, axes, -1), True
    while moved:
        moved = False
        for i in range(length):
            fields, own = vectors @ weights[i].T, vectors[:, i * axes : (i + 1) * axes]
            best = (np.abs(fields) if phase else fields).argmax(axis=1)
            winning = fields[rows, best]
            better = np.flatnonzero(np.abs(winning) > np.vecdot(fields, own))
            own[better] = 0
            own[better, best[better]] = np.sign(winning[better])
            moved |= len(better) > 0
    return vectors


@pytest.mark.parametrize(
    ("kind", "length", "n_states", "count"),
    [
        ("phaseless", 20, 32, 100),
        ("phase", 20, 32, 60),
        ("phaseless", 100, 32, 100),
        ("phase", 100, 32, 100),
        ("phaseless", 320, 16, 60),
        ("phase", 320, 32, 200),
        ("phaseless", 160, 64, 300),
        ("phase", 640, 32, 200),
    ],
)
def test_recall(race, report, kind, length, n_states, count):
    X = random_states(count, length, n_states)
    cues = damage(X[np.arange(200) % count], n_states, 0.3, phase=kind == "phase", seed=1)
    binarized, plain = (VectorNetwork(n_states, kind=kind, binarized=flag).fit(X) for flag in (True, False))
    four_bytes = (lambda: plain.recall(cues, threads=1), len(cues))
    ours = (lambda: binarized.recall(cues, threads=1), len(cues))
    race(f"recall, {kind}, N={length}, Q={n_states}", ours, {four_byte_name(plain, binarized): four_bytes}, 7)
    weights = plain.weights().astype(np.float32)
    peer = {"BLAS, batched": (lambda: numpy_recall(weights, cues, kind == "phase"), len(cues))}
    compare(report, "the same, 4-byte kernel", four_bytes, peer)


@cache
def hopfield_case(length):
    """N/20 patterns, and 500 cues with 15% of their bits flipped."""
    X = random_states(length // 20, length, 2)
    cues = damage(X[np.arange(500) % len(X)], 2, 0.15, seed=1)
    return 2 * X.astype(np.int8) - 1, 2 * cues.astype(np.int8) - 1


@pytest.mark.parametrize("length", [1024, 4096])
@pytest.mark.parametrize("mode", ["async", "sync"])
def test_hopfield_against_the_package(race, report, length, mode):
    from hopfieldnetwork import HopfieldNetwork

    X, cues = hopfield_case(length)
    network, peer = Hopfield().fit(X), HopfieldNetwork(length)
    peer.w = network.weights()

    def peer_recall():
        for cue in cues[:4]:
            peer.set_initial_neurons_state(cue.astype(float))  # As its weights are, which spares it a cast.
            peer.update_neurons(0, mode, run_max=True)

    options = {"synchronous": mode == "sync", "seed": 0, "threads": 1}
    peers = {"hopfieldnetwork": (peer_recall, 4)}
    race(f"Hopfield, {mode}, N={length:,}", (lambda: network.recall(cues, **options), len(cues)), peers)
    compare(
        report, "the same, one cue a call", (lambda: [network.recall(cue, **options) for cue in cues[:50]], 50), peers
    )


def blas_recall(cues, fields):
    """Synchronous steps on the cues that have neither stopped nor begun to oscillate."""
    states = earlier = cues.astype(np.float32)
    while len(states):
        updated = np.copysign(np.float32(1), fields(states))
        moving = (updated != states).any(axis=1) & (updated != earlier).any(axis=1)
        earlier, states = states[moving], updated[moving]


@pytest.mark.parametrize("length", [1024, 4096])
@pytest.mark.parametrize("rule", ["hebb", "clipped", "projection"])
def test_hopfield_against_blas(race, report, length, rule):
    X, cues = hopfield_case(length)
    network = Hopfield(rule=rule).fit(X)
    weights, spins, few = network.weights().astype(np.float32), X.astype(np.float32), cues[:250]
    ours = (lambda: network.recall(cues, synchronous=True, threads=1), len(cues))
    peer = {"float32 BLAS": (lambda: blas_recall(few, lambda states: states @ weights), len(few))}
    race(f"Hopfield, sync, {rule}, N={length:,}", ours, peer)
    if rule != "clipped":
        duals = spins if rule == "hebb" else np.linalg.solve(spins @ spins.T, spins)
        diagonal = (duals * spins).sum(axis=0)
        thin = partial(blas_recall, cues, lambda states: states @ spins.T @ duals - diagonal * states)
        compare(report, "the same", ours, {"float32 BLAS through the patterns": (thin, len(cues))})


def numpy_perceptron_fit(X, n_states, design):
    table = np.zeros((X.shape[1], n_states * design.n_columns), bool if design.binarized else np.int32)
    columns = balanced_keys(np.arange(len(X)), design) + design.n_output_states * np.arange(design.n_outputs)
    for row, states in zip(table, np.ascontiguousarray(X.T), strict=True):
        cells = (states.astype(np.intp)[:, None] * design.n_columns + columns).ravel()
        row[cells if design.binarized else ...] = True if design.binarized else np.bincount(cells, minlength=len(row))
    return table


@pytest.mark.parametrize(
    ("count", "length", "n_states", "kind"),
    [(150, 45, 11, "phaseless"), (300_000, 50, 200, "phaseless"), (20_000, 300, 21, "potts")],
)
def test_perceptron_fit(race, count, length, n_states, kind):
    X, model = random_states(count, length, n_states), VectorPerceptron(n_states, kind=kind)
    design = model.fit(X).design_
    peer = {"NumPy scatter, sizes given": (lambda: numpy_perceptron_fit(X, n_states, design), 1)}
    race(f"perceptron fit, {kind}, {count:,} x {length}, Q={n_states}", (lambda: model.fit(X, threads=1), 1), peer)


@pytest.mark.parametrize(("kind", "n_states"), [("phaseless", 9), ("potts", 9), ("potts", 3), ("phase", 6)])
def test_network_fit(race, kind, n_states):
    X, network = random_states(500, 300, n_states), VectorNetwork(n_states, kind=kind)

    def product():
        vectors = one_hot(X, n_states, kind == "phase")
        return vectors.T @ vectors

    work = f"network fit, {kind}, 500 x 300, Q={n_states}"
    race(work, (lambda: network.fit(X, threads=1), 1), {"BLAS on one-hot rows": (product, 1)})


def test_committee(race):
    X = random_states(20_000, 150, 21)
    committee, queries = Committee(21, n_members=8).fit(X), damage(X[:5000], 21, 0.3, seed=1)
    passes = numpy_passes(committee.members_[0], queries)
    peers = {f"{name}, no confidence": (call, count / 8) for name, (call, count) in passes.items()}
    race("committee of 8, 20,000 x 150, Q=21", (lambda: committee.predict(queries, threads=1), len(queries)), peers)


@pytest.mark.parametrize("smooth", ["weights", "query"])
def test_proximity(race, smooth):
    X = random_states(400, 996, 2)
    mapping = BinaryMapping(6, VectorPerceptron(64, smooth=smooth), proximity=0.25).fit(X)
    plain = BinaryMapping(6, VectorPerceptron(64, binarized=False), proximity=0.25).fit(X)
    queries = damage(np.tile(X, (25, 1)), 2, 0.25, seed=1)
    passes = numpy_passes(plain.model_, plain.transform(queries))
    peers = {f"{name}, smoothed floats": way for name, way in passes.items()}
    work = f"predict 996 bits, r=6, smoothed {smooth}"
    race(work, (lambda: mapping.predict(queries, threads=1), len(queries)), peers)


def test_mapping(race):
    X, mapping, powers = random_states(5000, 1001, 2), BinaryMapping(7), 1 << np.arange(6, -1, -1, dtype=np.uint8)
    peers = {
        "NumPy product": (lambda: X.reshape(len(X), -1, 7) @ powers, len(X)),
        "NumPy shifts": (lambda: sum(X[:, bit::7] * powers[bit] for bit in range(7)), len(X)),
    }
    race("mapping 1,001 bits, r=7", (lambda: mapping.transform(X), len(X)), peers)


def test_willshaw(race, report):
    from scipy import sparse

    X = np.random.default_rng(0).random((5000, 3000), np.float32) < 0.004
    memory, cues = Willshaw().fit(X), X[:1000]
    weights = memory.weights()

    def product():
        fields = sparse.csr_array(cues).astype(np.int8) @ weights
        return fields == fields.max(axis=1, keepdims=True)

    def learn():
        rows = sparse.csr_array(X)
        return (rows.T @ rows).toarray()

    peers = {
        "SciPy sparse product": (product, len(cues)),
        "NumPy AND of rows": (lambda: [weights[cue].all(axis=0) for cue in cues], len(cues)),
    }
    race("Willshaw recall, 12 of 3,000 units", (lambda: memory.recall(cues, threads=1), len(cues)), peers)
    compare(
        report, "Willshaw fit, 5,000 patterns", (lambda: Willshaw().fit(X), 1), {"SciPy sparse product": (learn, 1)}
    )


@pytest.mark.parametrize("rule", ["hebb", "clipped", "projection"])
@pytest.mark.parametrize(("count", "length"), [(7, 90), (150, 3000)])
def test_hopfield_fit(race, rule, count, length):
    X = 2 * random_states(count, length, 2).astype(np.int8) - 1

    def product():
        spins = X.astype(np.float32)
        weights = spins.T @ (np.linalg.solve(spins @ spins.T, spins) if rule == "projection" else spins)
        return np.sign(weights) if rule == "clipped" else weights

    race(f"Hopfield fit, {rule}, {count} x {length:,}", (lambda: Hopfield(rule=rule).fit(X), 1), {"BLAS": (product, 1)})


def one_at_a_time(call, queries):
    return lambda: [call(query) for query in queries], len(queries)


@pytest.mark.parametrize(("count", "length", "n_states"), [(150, 45, 11), (20_000, 300, 21)])
@pytest.mark.parametrize("n_members", [1, 4])
def test_one_query_a_call(race, count, length, n_states, n_members):
    X = random_states(count, length, n_states)
    model = (Committee(n_states, n_members=n_members) if n_members > 1 else VectorPerceptron(n_states)).fit(X)
    members, queries = getattr(model, "members_", [model]), damage(X[:100], n_states, 0.3, seed=1)
    weights = np.concatenate([member.weights() for member in members], axis=2).astype(np.float32)
    rows, offsets = weights.reshape(length * n_states, -1), n_states * np.arange(length)
    ones = np.ones(length, np.float32)

    def gather(query):
        return (ones @ rows.take(offsets + query, 0)).reshape(weights.shape[2:]).argmax(axis=1)

    work = f"one query, {type(model).__name__}, {count:,} x {length}, Q={n_states}"
    race(work, one_at_a_time(model.predict, queries), {"NumPy gather, keys only": one_at_a_time(gather, queries)})


@pytest.mark.parametrize(("count", "length", "n_states"), [(10, 45, 11), (300, 300, 21)])
def test_one_cue_a_call(race, count, length, n_states):
    X = random_states(count, length, n_states)
    network, cues = VectorNetwork(n_states).fit(X), damage(X[:10], n_states, 0.3, seed=1)
    weights = network.weights().astype(np.float32)
    peer = {"BLAS": one_at_a_time(lambda cue: numpy_recall(weights, cue[None], False), cues[:3])}
    race(f"one cue, VectorNetwork, N={length}, Q={n_states}", one_at_a_time(network.recall, cues), peer)


@pytest.mark.parametrize("rule", ["hebb", "clipped", "projection"])
@pytest.mark.parametrize("length", [90, 1500])
def test_one_hopfield_cue_a_call(race, rule, length):
    X, cues = hopfield_case(length)
    network = Hopfield(rule=rule).fit(X)
    weights = network.weights().astype(np.float32)
    ours = one_at_a_time(lambda cue: network.recall(cue, synchronous=True), cues[:50])
    peer = one_at_a_time(lambda cue: blas_recall(cue[None], lambda states: states @ weights), cues[:50])
    race(f"one cue, Hopfield, sync, {rule}, N={length:,}", ours, {"float32 BLAS, states only": peer})


@pytest.mark.parametrize(("count", "length", "n_states"), [(3000, 100, 32), (700, 60, 18), (20_000, 300, 22)])
def test_sizing(report, count, length, n_states):
    """The time to size a perceptron for 1% error, and the error that it then makes, in each of the six forms."""
    X, rows, errors = random_states(count, length, n_states), np.arange(20_000) % count, []
    queries = {kind: damage(X[rows], n_states, 0.3, phase=kind == "phase", seed=1) for kind in KINDS}
    for kind, binarized in [(kind, False) for kind in (*KINDS, "linear", "potts")] + [(kind, True) for kind in KINDS]:
        model = VectorPerceptron(n_states, kind=kind, binarized=binarized).fit(X)
        errors.append(f"{1 - model.score(queries.get(kind, queries['phaseless']), rows):.2%}")
    seconds = best_seconds(lambda: theory.size_perceptron.__wrapped__(count, length, n_states))
    report(f"sizing for {count:,} x {length}, Q={n_states}, errors {' '.join(errors)}", format_seconds(seconds))


def test_refusal(report):
    X = random_states(10, 100_000, 256)

    def refuse():
        with pytest.raises(ValueError, match=r"needs 81\.9 TB"):
            VectorNetwork(256).fit(X)

    report("refusing a network of 81.9 TB", format_seconds(best_seconds(refuse)))


def test_threads(report):
    X = random_states(20_000, 300, 21)
    cues, spins = damage(X, 21, 0.3, seed=1), hopfield_case(4096)
    for model, stored, queries in [
        (VectorPerceptron(21), X, cues),
        (Committee(21), X, cues),
        (VectorNetwork(21), X[:300], np.tile(cues[:300], (10, 1))),
        (Hopfield(), *spins),
    ]:
        predict = partial(model.fit(stored).predict, queries)
        one, two = ((partial(predict, threads=threads), len(queries)) for threads in (1, 2))
        compare(report, f"{type(model).__name__}.predict, two threads", two, {"one thread": one})


@pytest.mark.parametrize("q", [None, 256, 4096])
def test_mnist(report, data, q):
    X = np.asarray(readers.read(data / "mnist" / "train-images-idx3-ubyte.gz").patterns)
    model = VectorPerceptron(256, n_output_states=q)
    fitting = best_seconds(lambda: model.fit(X, threads=1), 1)
    queries = {"clean": X, "erased": damage(X, 256, erased=0.45, seed=1), "replaced": damage(X, 256, 0.45, seed=1)}
    errors = {name: int((model.predict(rows) != np.arange(len(X))).sum()) for name, rows in queries.items()}
    seconds = best_seconds(lambda: model.predict(queries["replaced"][:5000], threads=1)) / 5000
    work = f"MNIST, q={model.n_output_states_:,}, {megabytes(model)}, fit in {format_seconds(fitting)}, errors {errors}"
    report(work, format_seconds(seconds))
