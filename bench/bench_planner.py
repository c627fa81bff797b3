"""The planner's choice beside the best forced plan and a peer, on kinds of data that no target names."""

from functools import partial

import numpy as np
import pytest

from bench.bench_identify import batch
from bench.search_peers import byte_scans
from bench.timing import best_seconds, format_ratio, format_seconds
from bitvec import Identifier
from bitvec.identify.lists import ListPlan
from bitvec.identify.table import TablePlan
from tests.identify.twin import clustered, forced

MISSING = 255
DAMAGES = (0.03, 0.1, 0.2, 0.35)


def uniform(count, width, n_symbols, rng):
    return rng.integers(0, n_symbols, (count, width), np.uint8)


def skewed(count, width, rng):
    return np.minimum(rng.zipf(1.5, (count, width)) - 1, 254).astype(np.uint8)


def sorted_rows(count, width, rng):
    patterns = uniform(count, width, 20, rng)
    return patterns[np.lexsort(patterns.T[::-1])]


def incomplete(count, width, rng):
    return np.where(rng.random((count, width)) < 0.3, MISSING, uniform(count, width, 100, rng)).astype(np.uint8)


STORES = {
    "50,000 x 1,000, Q=4": partial(uniform, 50_000, 1000, 4),
    "200,000 x 96, Q=16": partial(uniform, 200_000, 96, 16),
    "100,000 x 200, Q=50": partial(uniform, 100_000, 200, 50),
    "500,000 x 24, Q=200": partial(uniform, 500_000, 24, 200),
    "3,000 x 400, Q=100": partial(uniform, 3000, 400, 100),
    "100,000 x 256, skewed": partial(skewed, 100_000, 256),
    "200,000 x 64, Q=20, sorted": partial(sorted_rows, 200_000, 64),
    "200,000 x 64, 100 copies of each": lambda rng: rng.permutation(uniform(2000, 64, 250, rng).repeat(100, 0)),
    "100,000 x 128, 30% missing": partial(incomplete, 100_000, 128),
    "40,000 x 1,000, Q=4, in 200 clusters": lambda rng: clustered(rng, 40_000, 1000, 4, 200, 0.02).astype(np.uint8),
    "50,000 x 1,024, 5% ones": lambda rng: (rng.random((50_000, 1024)) < 0.05).astype(np.uint8),
}


def candidate_plans(patterns):
    count, n_positions = patterns.shape
    n_planes = int(patterns[patterns != MISSING].max()).bit_length()
    tables = [TablePlan(size, n_planes) for size in (8, 24, 64)]
    widths = {max(1, bits // n_planes) for bits in (count.bit_length() - 3, count.bit_length())}
    lists = [ListPlan(n_positions // width, width) for width in widths]
    plans = [plan for plan in tables if plan.n_bytes(count, n_positions) <= 256e6]
    return [None, *plans, *(plan for plan in lists if plan.n_bytes(count, n_planes) <= 256e6)]


@pytest.mark.parametrize("name", STORES)
def test_planner(report, name):
    """Times are geometric means over the damages. Damage copies symbols from another row, as real errors do."""
    rng = np.random.default_rng(0)
    patterns = STORES[name](rng)
    own, other = (patterns[rng.choice(len(patterns), 300)] for _ in range(2))
    queries = [np.where(rng.random(own.shape) < damage, other, own) for damage in DAMAGES]

    def seconds(index):
        return np.exp(np.mean([np.log(best_seconds(batch(index.identify, q)[0], 2) / len(q)) for q in queries]))

    chosen, others = seconds(Identifier(patterns, missing=MISSING)), []
    for plan in candidate_plans(patterns):
        with forced(plan):
            others.append(seconds(Identifier(patterns, missing=MISSING)))
    peers = {peer: best_seconds(call, 2) / n for peer, (call, n) in byte_scans(patterns, queries[1][:16]).items()}
    peer = min(peers, key=peers.get)
    work = f"{name} ({format_ratio(chosen / min(others))} the best forced plan's time)"
    report(work, format_seconds(chosen), peer, format_seconds(peers[peer]), format_ratio(peers[peer] / chosen))
