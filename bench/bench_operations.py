"""Every call of an Identifier beside a peer or a plain baseline, and its growth with the size of the store."""

import json
import signal
import subprocess
import sys
from functools import partial
from time import perf_counter

import faiss
import numkong
import numpy as np
import pandas
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import bitvec
from bench import workloads
from bench.bench_identify import batch
from bench.search_peers import byte_scans, flat_index, multi_hash
from bench.timing import format_ratio, format_seconds
from bitvec import Identifier
from bitvec.engine.memory import format_bytes
from tests.identify.twin import clustered

hamming = partial(numkong.cdist, metric="hamming", dtype="uint8")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module", params=[(300, 40), (20_000, 200)], ids=str)
def store(request):
    count, width = request.param
    patterns = clustered(np.random.default_rng(1), count, width, 50, count // 20, 0.03).astype(np.uint8)
    return f"{count:,} x {width} in clusters", patterns, Identifier(patterns)


def scanned_pairs(patterns, radius):
    parts = []
    for start in range(0, len(patterns), 256):
        i, j = np.nonzero(np.asarray(hamming(patterns[start : start + 256], patterns[start:])) <= radius)
        parts.append(np.stack([i, j])[:, i < j] + start)
    return np.hstack(parts)


def test_distances(race, store):
    name, patterns, index = store
    queries = patterns[:300]
    matrix = race(f"{name}, distances", batch(index.distances, queries), byte_scans(patterns, queries))
    assert (matrix == np.asarray(hamming(queries, patterns))).all()


def test_pairs_and_clusters(race, store):
    name, patterns, index = store
    radius = patterns.shape[1] // 12

    def scanned_clusters():
        pairs = scanned_pairs(patterns, radius)
        return connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (len(patterns),) * 2))[1]

    peer = {"NumKong": (partial(scanned_pairs, patterns, radius), 1)}
    chunks = race(f"{name}, pairs", (lambda: list(index.pairs(radius, threads=1)), 1), peer, 2)
    assert sum(map(len, chunks)) == scanned_pairs(patterns, radius).shape[1]
    peer = {"NumKong and SciPy": (scanned_clusters, 1)}
    labels = race(f"{name}, clusters", (partial(index.clusters, radius, threads=1), 1), peer, 2)
    assert (labels == scanned_clusters()).all()


def test_among(race, store, rng):
    name, patterns, index = store
    chosen, queries = np.arange(0, len(patterns), 10), workloads.replace_symbols(rng, patterns, 1000, 0.1, 50)
    peer = {"NumKong": (lambda: np.asarray(hamming(queries, patterns[chosen])).argmin(axis=1), len(queries))}
    result = race(f"{name}, among a tenth", batch(index.identify, queries, among=chosen), peer)
    assert (result.rows == chosen[peer["NumKong"][0]()]).all()


@pytest.mark.parametrize("n_queries", [1, 2000])
def test_records_of_text(race, rng, n_queries):
    words = np.array([f"word{i}" for i in range(5000)], object)
    frame = pandas.DataFrame(words[rng.integers(0, 5000, (50_000, 12))], columns=list("abcdefghijkl"), dtype="string")
    index, queries = Identifier(frame), frame.sample(n_queries, random_state=0).assign(c="typo")
    coded = [pandas.factorize(column) for _, column in frame.items()]
    codes = np.stack([column for column, _ in coded], axis=1).astype(np.uint16)

    def peer():
        given = [known.get_indexer(column) for (_, known), (_, column) in zip(coded, queries.items(), strict=True)]
        return np.asarray(numkong.cdist(np.stack(given, axis=1).astype(np.uint16), codes, metric="jaccard")).argmin(1)

    work = f"50,000 records of 12 texts, a DataFrame of {n_queries:,}"
    result = race(work, batch(index.identify, queries), {"pandas and NumKong": (peer, n_queries)}, 5)
    assert (result.rows == peer()).all()


def test_a_million_queries(race, rng):
    packed = workloads.random_bytes(rng, 30_000, 12)
    queries = workloads.flip_bits(rng, packed, 1_000_000, 0.05)
    peer = {"faiss flat": (partial(flat_index(packed).search, queries[:5000], 1), 5000)}
    result = race("30,000 x 96 bits, a million queries", batch(Identifier.from_bits(packed).identify, queries), peer, 2)
    assert (result.distances[:5000] == peer["faiss flat"][0]()[0][:, 0]).all()


def test_upkeep(race, rng, tmp_path):
    packed, path = workloads.random_bytes(rng, 300_000, 32), str(tmp_path / "index")
    name, peer = "300,000 x 256 bits", "faiss MultiHash 16x16"
    build = partial(multi_hash, packed, 16, 16, 1)
    index, hashed, flat = Identifier.from_bits(packed), build(), flat_index(packed)
    # Changes go first, since freeing faiss's tables slows the allocations that follow.
    ours, theirs = (
        lambda remove=remove: [remove(np.array([row])) for row in range(100)]
        for remove in (index.remove, flat.remove_ids)
    )
    race(f"{name}, remove 1", (ours, 100), {"faiss flat": (theirs, 100)}, 1)
    for count in (1000, 1):
        new = np.split(workloads.random_bytes(rng, 100 * count, 32), 100)
        ours, theirs = (lambda add=add, new=new: list(map(add, new)) for add in (index.add, hashed.add))
        race(f"{name}, add {count:,}", (ours, 100), {peer: (theirs, 100)}, 1)
    race(
        "400,000 x 256 bits, save",
        (partial(index.save, path), 1),
        {peer: (partial(faiss.write_index_binary, hashed, path + "2"), 1)},
    )
    race(
        "400,000 x 256 bits, load",
        (partial(bitvec.load, path), 1),
        {peer: (partial(faiss.read_index_binary, path + "2"), 1)},
    )
    race(f"{name}, build", (partial(Identifier.from_bits, packed, threads=1), 1), {peer: (build, 1)}, 2)


def test_a_lone_scan_beside_the_bandwidth(race, rng):
    patterns = workloads.random_bytes(rng, 2_000_000, 128)
    ours = partial(Identifier(patterns, memory=patterns.nbytes + 10**6).distances, patterns[:1]), 1
    race("2M x 128, one row of distances", ours, {"reading the bytes once": (patterns.view(np.uint64).max, 1)}, 5)


MEASURED_BUILD = """
import json, re, sys, time
import numpy as np, psutil, bitvec
from bench import workloads

count, width, bits, share = map(json.loads, sys.argv[1:])
rng = np.random.default_rng(0)
build = bitvec.Identifier.from_bits if bits else bitvec.Identifier
patterns = workloads.random_bytes(rng, count, width)
if bits:
    queries = workloads.flip_bits(rng, patterns, 1000, share)
else:
    queries = workloads.replace_symbols(rng, patterns, 1000, share, 256)
build(patterns[:1000], threads=1).identify(queries[:2])
before, began = psutil.Process().memory_info().rss, time.perf_counter()
index = build(patterns, threads=1)
built = time.perf_counter()
index.identify(queries, threads=1)
query = (time.perf_counter() - built) / len(queries)
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(built - began, query, index.footprint().total_bytes, psutil.Process().memory_info().rss - before, peak - before)
"""


@pytest.mark.parametrize(
    ("count", "width", "bits", "share"),
    [(1_000_000, 32, True, 0.08), (1_000_000, 128, False, 0.3), (100_000, 128, True, 0.08)],
)
def test_ten_times_the_rows(report, count, width, bits, share):
    """Each build has a process of its own, so that the system's count of its memory means something."""
    for n in (count, 10 * count):
        command = [sys.executable, "-c", MEASURED_BUILD, *map(json.dumps, (n, width, bits, share))]
        build, query, stated, resident, peak = map(float, subprocess.check_output(command).split())
        report(
            f"{n:,} x {f'{8 * width:,} bits' if bits else width}, {share:.0%} damaged",
            f"build {format_seconds(build)}, query {format_seconds(query)}",
            f"footprint {format_bytes(stated)}",
            f"resident {resident / stated:.2f} of it",
            f"peak {format_ratio(peak / stated)}",
        )


def test_interrupt(report, rng):
    packed, queries = workloads.random_bytes(rng, 5_000_000, 32), workloads.random_bytes(rng, 100_000, 32)
    index, waits = Identifier.from_bits(packed), []
    calls = [
        partial(index.search, queries, 10),
        partial(index.search, queries[:1000], 100_000),
        partial(index.clusters, 60),
    ]
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    for call in [*calls, partial(Identifier.from_bits, packed)]:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        began = perf_counter()
        with pytest.raises(KeyboardInterrupt):
            call()
        waits.append(perf_counter() - began - 0.3)
    signal.signal(signal.SIGALRM, previous)
    report("5M x 256 bits, longest wait for Ctrl-C in a search, clustering or build", format_seconds(max(waits)))
