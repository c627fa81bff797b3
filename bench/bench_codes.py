"""Hashes, embeddings, sketches, barcodes and records beside the tools that their users run. One thread."""

import os
import re
from functools import partial

import numpy as np
import pandas
import pytest

from bench import workloads
from bench.bench_identify import batch
from bench.search_peers import exact_range_searches, flat_index, flat_searches, multi_hash
from bitvec import Identifier


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def hashes():
    packed = workloads.random_bytes(np.random.default_rng(1), 1_000_000, 32)
    return packed, Identifier.from_bits(packed)


def assert_same_matches(matches, peers):
    limits, _, rows = peers["faiss flat"][0]()
    for query in range(len(limits) - 1):
        assert sorted(rows[limits[query] : limits[query + 1]]) == sorted(matches.rows[matches.query_rows == query])


def test_hashes_within_31(race, hashes, rng):
    packed, index = hashes
    queries = rng.permutation(
        np.vstack([workloads.flip_bits(rng, packed, 2000, 0.08), workloads.random_bytes(rng, 2000, 32)])
    )
    peers = exact_range_searches(packed, queries[:200], [16, 11])(31)
    assert_same_matches(
        race("1M x 256 bits, radius 31, half unrelated", batch(index.within, queries, 31), peers, 2), peers
    )


def test_hashes_nearest(race, hashes, rng):
    packed, index = hashes
    queries = workloads.flip_bits(rng, packed, 4000, 0.08)
    nearest = flat_index(packed).search(queries, 1)[0][:, 0]
    peers = {}
    for n_hashes, key_bits, n_flips in [(16, 16, 0), (21, 12, 0), (12, 20, 1), (10, 24, 1), (10, 20, 1)]:
        search = partial(multi_hash(packed, n_hashes, key_bits, n_flips).search, queries, 1)
        if (search()[0][:, 0] == nearest).mean() >= 0.999:
            peers[f"faiss MultiHash {n_hashes}x{key_bits}"] = search, len(queries)
    result = race("1M x 256 bits, nearest, 8% flipped", batch(index.identify, queries), peers, 2)
    assert (result.distances == nearest).all()


def race_ten_nearest(race, work, packed, queries):
    index, flat = Identifier.from_bits(packed), flat_index(packed)
    result = race(f"{work}, k=10", batch(index.search, queries, 10), flat_searches(flat, queries[:256], 10))
    assert (result.distances == flat.search(queries, 10)[0]).all()


@pytest.mark.parametrize(("count", "n_bits"), [(1_000_000, 256), (100_000, 1024)])
def test_ten_nearest(race, rng, count, n_bits):
    packed, queries = (workloads.random_bytes(rng, n, n_bits // 8) for n in (count, 512))
    race_ten_nearest(race, f"{count:,} x {n_bits:,} bits, unrelated", packed, queries)


@pytest.mark.skipif("BITVEC_EMBEDDINGS" not in os.environ, reason="needs the file that bench.embed_glosses writes")
def test_sentence_embeddings(race, rng):
    packed = rng.permutation(np.load(os.environ["BITVEC_EMBEDDINGS"]))
    work = f"{len(packed) - 1000:,} sentence embeddings of {8 * packed.shape[1]} sign bits"
    race_ten_nearest(race, work, packed[1000:], packed[:1000])


def test_short_hashes(race, rng):
    """Run this alone: after other cases have churned the heap, faiss's hash tables are several times slower."""
    packed = workloads.random_bytes(rng, 10_000_000, 8)
    index, queries = Identifier.from_bits(packed), workloads.flip_bits(rng, packed, 4000, 0.05)
    peers_at = exact_range_searches(packed, queries[:200], [3])
    for radius in (4, 8):
        peers = peers_at(radius)
        assert_same_matches(race(f"10M x 64 bits, radius {radius}", batch(index.within, queries, radius), peers), peers)


@pytest.mark.skipif(not workloads.WORDNET.exists(), reason="needs Debian's wordnet-base")
def test_minhash(race, rng):
    from datasketch import MinHash, MinHashLSH

    words = [{word.encode() for word in re.findall(r"\w+", gloss.lower())} for gloss in workloads.glosses()]
    sketches = MinHash.bulk(words, num_perm=128)
    values = np.array([sketch.hashvalues for sketch in sketches])
    lsh = MinHashLSH(threshold=0.8, num_perm=128)
    with lsh.insertion_session() as session:
        for row, sketch in enumerate(sketches):
            session.insert(row, sketch)
    index, chosen = Identifier(values), rng.choice(len(values), 5000, replace=False)
    queries, radius = values[chosen], 128 - 103

    def peer():
        return [lsh.query(sketches[row]) for row in chosen]

    exact, candidates = index.within(queries, radius), peer()
    others = [(query, row) for query, row in zip(exact.query_rows, exact.rows, strict=True) if row != chosen[query]]
    recall = np.mean([row in candidates[query] for query, row in others])
    work = f"MinHash of {len(values):,} WordNet glosses, all with 80% agreeing"
    race(
        work,
        batch(index.within, queries, radius),
        {f"datasketch LSH, recall {recall:.2f}": (peer, len(chosen))},
        5,
    )
    for query in range(20):
        expected = np.flatnonzero((values != queries[query]).sum(axis=1) <= radius)
        assert sorted(exact.rows[exact.query_rows == query]) == expected.tolist()


def test_barcodes(race, data, rng):
    barcodes = workloads.barcodes(data)
    letters = np.frombuffer(b"ACGT", np.uint8)
    bases = letters.searchsorted(barcodes.view(np.uint8).reshape(-1, 16))
    reads = workloads.replace_symbols(rng, bases, 100_000, 0.03, 4)
    weights = 4 ** np.arange(16)
    table = pandas.Index(bases @ weights)
    neighbours = (reads @ weights)[:, None] ^ np.append(0, np.outer(weights, [1, 2, 3]))
    peer = partial(table.get_indexer, neighbours.ravel())
    ours = batch(Identifier(barcodes).identify, letters[reads].view("S16").ravel(), max_distance=1)
    result = race("737,280 barcodes, at most 1 mismatch", ours, {"pandas get_indexer": (peer, len(reads))}, 5)
    found = peer().reshape(neighbours.shape)
    first = np.where(found >= 0, found, len(barcodes)).min(axis=1)
    assert (result.rows == np.where(found[:, 0] >= 0, found[:, 0], np.where(first < len(barcodes), first, -1))).all()


def test_febrl_links(report, data):
    originals, copies = (
        pandas.read_csv(data / "records" / f"dataset4{part}.csv", dtype=str, index_col=0, skipinitialspace=True)
        for part in "ab"
    )
    result = Identifier(originals).identify(copies)
    right = result.ids.filled("") == copies.index.str.replace("dup-0", "org")
    unique = result.status == "unique"
    report(
        "FEBRL, 5,000 damaged records",
        f"{right.mean():.2%} linked right; {right[unique].mean():.2%} of the {unique.sum():,} unique",
    )
    assert right.mean() > 0.9
