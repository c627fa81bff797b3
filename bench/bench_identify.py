"""Identification of symbol patterns beside the fastest exact scans. One thread, default settings."""

from functools import partial

import numpy as np
import pytest

from bench import workloads
from bench.search_peers import byte_scans, faiss_generalized, numkong_scans
from bench.timing import best_seconds, format_ratio, format_seconds
from bitvec import Identifier
from bitvec.engine import isa
from bitvec.engine.memory import format_bytes
from tests.identify.twin import Twin

PEER_QUERIES = 32


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def mnist(data):
    patterns = workloads.mnist(data, "train")
    return patterns, Identifier(patterns)


@pytest.fixture(scope="module")
def uniform():
    patterns = workloads.random_bytes(np.random.default_rng(1), 1_000_000, 128)
    return patterns, Identifier(patterns)


@pytest.fixture
def using():
    before = isa.current()
    yield lambda name: isa.select(name) if name in isa.usable() else pytest.skip(f"no {name} here")
    isa.select(before)


def batch(method, queries, *arguments, **options):
    return partial(method, queries, *arguments, threads=1, **options), len(queries)


def singly(method, queries, *arguments, **options):
    rows = list(queries)

    def call():
        for query in rows:
            method(query, *arguments, **options)

    return call, len(rows)


def assert_nearest(index, patterns, queries):
    """Against a full scan. A tie may fall to another row there, so distances are compared."""
    result = index.identify(queries)
    assert (result.distances == faiss_generalized(patterns, queries)[0][:, 0]).all()
    assert ((patterns[result.rows] != queries).sum(axis=1) == result.distances).all()


@pytest.mark.parametrize("share", [0.1, 0.45])
@pytest.mark.parametrize("mode", ["batch", "budget", "one a call", "avx2", "portable"])
def test_mnist_damaged(race, mnist, rng, using, share, mode):
    patterns, index = mnist
    queries = workloads.replace_symbols(rng, patterns, 10_000, share, 256)
    if mode == "budget":
        index = Identifier(patterns, memory=int(3.5 * patterns.nbytes))
    if mode in ("avx2", "portable"):
        using(mode)
    ours = (singly if mode == "one a call" else batch)(index.identify, queries)
    race(f"MNIST, {share:.0%} replaced, {mode}", ours, byte_scans(patterns, queries[:PEER_QUERIES]))
    assert_nearest(index, patterns, queries[:100])


@pytest.mark.parametrize("share", [0.1, 0.45])
def test_mnist_every_answer_is_exact(mnist, rng, share):
    patterns, index = mnist
    assert_nearest(index, patterns, workloads.replace_symbols(rng, patterns, 10_000, share, 256))


def test_mnist_build(race, mnist):
    patterns, index = mnist
    peers = {name: (call, n / 500) for name, (call, n) in byte_scans(patterns, patterns[:PEER_QUERIES]).items()}
    work = f"MNIST build ({format_bytes(index.footprint().parts['tables'])} table) against 500 queries"
    race(work, (partial(Identifier, patterns, threads=1), 1), peers)


@pytest.mark.parametrize("mode", ["batch", "one a call", "avx2", "portable"])
def test_uniform_damaged(race, uniform, rng, using, mode):
    patterns, index = uniform
    queries = workloads.replace_symbols(rng, patterns, 4000, 0.5, 256)
    if mode in ("avx2", "portable"):
        using(mode)
    ours = (singly if mode == "one a call" else batch)(index.identify, queries)
    race(f"random 1M x 128, 50% replaced, {mode}", ours, byte_scans(patterns, queries[:16]), rounds=2)
    assert_nearest(index, patterns, queries[:50])


def test_uniform_unrelated(race, uniform, rng):
    patterns, index = uniform
    queries = workloads.random_bytes(rng, 4000, 128)
    ours = batch(index.identify, queries, max_distance=64)
    result = race("random 1M x 128, unrelated, max_distance=64", ours, byte_scans(patterns, queries[:16]), rounds=2)
    assert (result.status == "none").all()


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize(("store", "k"), [("uniform", 1), ("uniform", 10), ("mnist", 1), ("mnist", 10)])
def test_no_pruning(race, request, rng, store, k, single):
    patterns, index = request.getfixturevalue(store)
    if store == "mnist":
        work, queries = "MNIST test images", workloads.mnist(request.getfixturevalue("data"), "t10k")[:512]
    else:
        work, queries = "random 1M x 128, unrelated", workloads.random_bytes(rng, 256, 128)
    ours = singly(index.search, queries[:8], k) if single else batch(index.search, queries, k)
    peers = byte_scans(patterns, queries[: 1 if single else 16 if store == "uniform" else PEER_QUERIES], k)
    race(f"{work}, k={k}, {'one a call' if single else 'batch'}", ours, peers, rounds=2)
    assert (index.search(queries[:16], k).distances == faiss_generalized(patterns, queries[:16], k)[0]).all()


@pytest.mark.parametrize("work", ["10% replaced", "45% replaced", "test images"])
def test_two_threads(race, mnist, data, rng, work):
    patterns, index = mnist
    if work == "test images":
        queries = workloads.mnist(data, "t10k")[:2000]
    else:
        queries = workloads.replace_symbols(rng, patterns, 40_000, int(work[:2]) / 100, 256)
    ours = partial(index.identify, queries, threads=2), len(queries)
    race(f"MNIST, {work}, two threads", ours, {"one thread": batch(index.identify, queries)})


def test_uniform_incomplete(race, uniform, rng):
    complete = uniform[0]
    gaps = rng.random(complete.shape, np.float32) < 0.05
    index = Identifier(np.ma.MaskedArray(complete, gaps))
    queries = workloads.replace_symbols(rng, complete, 4000, 0.3, 256)
    work = "random 1M x 128, 5% of the store missing, 30% replaced"
    result = race(work, batch(index.identify, queries), byte_scans(complete, queries[:16]), rounds=2)
    for query, row in zip(queries[:5], result.rows, strict=False):
        assert row == ((complete != query) & ~gaps).sum(axis=1).argmin()


@pytest.mark.parametrize("radius", [None, 10])
def test_salmonella(race, data, rng, radius):
    table = workloads.salmonella(data)
    order = rng.permutation(len(table))
    patterns, queries = table[np.sort(order[1000:])], table[order[:1000]]
    index = Identifier(patterns, missing=0)
    codes = np.stack([np.unique(column, return_inverse=True)[1] for column in table.T], axis=1).astype(np.uint16)
    peers = numkong_scans(codes[np.sort(order[1000:])], codes[order[:64]], metric="jaccard")
    ours = batch(index.identify, queries) if radius is None else batch(index.within, queries, radius)
    race(f"Salmonella, rows left out, {'nearest' if radius is None else 'radius 10'}", ours, peers, rounds=5)
    Twin(patterns, missing=0).check(index, queries[:10], limit=radius)


@pytest.mark.parametrize("count", [100, 1000, 10_000])
@pytest.mark.parametrize("width", [16, 128])
def test_small_stores(race, report, rng, count, width):
    patterns = workloads.random_bytes(rng, count, width)
    index = Identifier(patterns)
    queries = np.vstack(
        [workloads.replace_symbols(rng, patterns, 500, 0.3, 256), workloads.random_bytes(rng, 500, width)]
    )
    race(
        f"{count:,} x {width}, half unrelated, batch",
        batch(index.identify, queries),
        byte_scans(patterns, queries),
    )
    ours = best_seconds(singly(index.identify, queries)[0]) / len(queries)
    times = {name: best_seconds(call, 200) for name, (call, _) in byte_scans(patterns, queries[:1]).items()}
    peer = min(times, key=times.get)
    work = f"{count:,} x {width}, half unrelated, one a call"
    report(work, format_seconds(ours), peer, format_seconds(times[peer]), format_ratio(times[peer] / ours))


@pytest.mark.parametrize("step", [10, 100])
def test_grown_in_small_batches(race, report, mnist, rng, step):
    patterns = mnist[0][: 6000 * 10 if step == 100 else 12_000]
    grown = Identifier(patterns[:0])
    seconds = best_seconds(
        lambda: [grown.add(patterns[i : i + step], threads=1) for i in range(0, len(patterns), step)], 1
    )
    queries = workloads.replace_symbols(rng, patterns, 4000, 0.1, 256)
    adding = f"added {step} at a time ({format_seconds(seconds / len(patterns))} a row)"
    work = f"{len(patterns):,} MNIST images {adding}, 10% replaced"
    race(work, batch(grown.identify, queries), {"built at once": batch(Identifier(patterns).identify, queries)})
