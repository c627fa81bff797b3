"""ShardedIdentifier on a cluster of one-thread processes on this machine."""

import threading
from contextlib import contextmanager
from functools import partial
from time import perf_counter, sleep

import dask.array as da
import numpy as np
import psutil
import pytest

from bench.timing import best_seconds, format_ratio, format_seconds
from bench.workloads import flip_bits, random_bytes, replace_symbols
from bitvec import Identifier
from bitvec.distributed import ShardedIdentifier
from tests.distributed.cluster import kill_workers, local_client

ROUNDS, WORKER_MEMORY = 2, "8GB"


def random_rows(count, width):
    """Drawn by the workers, a chunk at a time."""
    return da.random.default_rng(7).integers(0, 256, (count, width), np.uint8, chunks=(min(count // 4, 500_000), -1))


def hashes(rng):
    packed = random_rows(2_000_000, 32)
    queries = np.vstack([flip_bits(rng, packed[:10_000].compute(), 15_000, 0.08), random_bytes(rng, 135_000, 32)])
    return "2M x 256 bits, 150,000 queries within 31", packed, rng.permutation(queries), 31, True


def symbols(rng):
    patterns = random_rows(400_000, 128)
    queries = replace_symbols(rng, patterns.compute(), 200_000, 0.5, 256)
    return "400,000 x 128, Q=256, 200,000 queries half replaced", patterns, queries, 80, False


def strangers(rng):
    """Nothing prunes, so the time is in proportion to the rows."""
    name = "2M x 256 bits, the nearest to 4,000 unrelated queries"
    return name, random_rows(2_000_000, 32), random_bytes(rng, 4000, 32), None, True


def build(kind, patterns, bits, **options):
    return (kind.from_bits if bits else kind)(patterns, **options)


@pytest.mark.parametrize("case", [hashes, symbols, strangers])
def test_distributed_scaling(report, case):
    name, patterns, queries, limit, bits = case(np.random.default_rng(7))
    answers, seconds = [], []

    def measure(index):
        seconds.append(
            best_seconds(lambda: answers.append(index.identify(queries, max_distance=limit, threads=1)), ROUNDS)
            / len(queries)
        )

    def compare(how, two, peer, one):
        report(f"{name}: {how}", format_seconds(two), peer, format_seconds(one), format_ratio(one / two))

    single = build(Identifier, patterns.compute(), bits, expected_distance=limit)
    measure(single)
    threaded = best_seconds(lambda: single.identify(queries, max_distance=limit, threads=2), ROUNDS) / len(queries)
    with local_client(1, WORKER_MEMORY):
        measure(build(ShardedIdentifier, patterns, bits, expected_distance=limit))
    with local_client(2, WORKER_MEMORY):
        for n_shards in 2, None:
            index = build(ShardedIdentifier, patterns, bits, n_shards=n_shards, expected_distance=limit)
            measure(index)
        latency = best_seconds(lambda: index.identify(queries[0], max_distance=limit), 10)
    assert all(answer.to_frame().equals(answers[0].to_frame()) for answer in answers)
    alone, one, cut, default = seconds
    compare("an Identifier on two threads", threaded, "one thread", alone)
    compare("two shards", cut, "one worker", one)
    compare(f"by default, {index.n_shards} x {index.n_copies} copies", default, "one worker", one)
    report(f"{name}: a single query", format_seconds(latency))


def test_distributed_recovery(report):
    _, packed, queries, limit, _ = hashes(np.random.default_rng(7))
    with local_client(2, WORKER_MEMORY) as client:
        index = ShardedIdentifier.from_bits(packed, n_shards=2, expected_distance=limit)
        expected, killing = index.identify(queries, max_distance=limit), threading.Timer(0.2, kill_workers, (client, 1))
        began = perf_counter()
        killing.start()
        found = index.identify(queries, max_distance=limit)
        seconds = perf_counter() - began
        assert not killing.is_alive()
    assert found.to_frame().equals(expected.to_frame())
    report("the same hashes, one worker killed during the call: the same answers after", format_seconds(seconds))


@contextmanager
def peak_growth():
    """A list that ends up with the most that this process grew, in bytes. The scheduler is in it too."""
    process, done, growth = psutil.Process(), threading.Event(), [0]
    before = process.memory_info().rss

    def watch():
        while not done.is_set():
            growth[0] = max(growth[0], process.memory_info().rss - before)
            sleep(0.01)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield growth
    finally:
        done.set()
        watcher.join()


@pytest.mark.parametrize("count", [1_000_000, 4_000_000, 16_000_000])
def test_distributed_size(report, count):
    """What the estimate for 10^9 hashes rests on. The sizes lie on both sides of where copies give way to shards."""
    queries, seconds = random_bytes(np.random.default_rng(7), 400_000_000_000 // (count + 2_000_000), 32), []
    for n_workers in 1, 2:
        with local_client(n_workers, WORKER_MEMORY):
            ShardedIdentifier.from_bits(random_rows(8, 32)).identify(queries[:1])
            with peak_growth() as growth:
                began = perf_counter()
                index = ShardedIdentifier.from_bits(random_rows(count, 32), expected_distance=31)
                building = perf_counter() - began
            seconds.append(best_seconds(partial(index.identify, queries, max_distance=31), ROUNDS) / len(queries))
        facts = f"{index.n_shards} x {index.n_copies} copies; built in {format_seconds(building)}, while the client "
        facts += f"grew by {growth[0] / 1e6:.1f} MB; {sum(index.shard_bytes) / count:.0f} bytes a hash; "
        name = f"{count:,} x 256 bits, {len(queries):,} queries within 31, {n_workers} workers"
        report(name, facts + format_seconds(seconds[-1]), "one worker", "", format_ratio(seconds[0] / seconds[-1]))
