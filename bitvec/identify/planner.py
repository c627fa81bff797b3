"""Chooses a segment's table or lists from a sample of its patterns and the memory that they may take.

Each candidate gets an expected cost at several amounts of two kinds of damage, in cache lines read by a shared scan.
The lowest geometric mean wins, which favours plans that keep pruning as the damage grows. Nothing is timed, so the
same patterns always get the same plan.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.identify.cells import Array
from bitvec.identify.lists import MAX_KEY_BITS, ListPlan, step_counts
from bitvec.identify.patterns import BLOCK, Encoded
from bitvec.identify.sample import Sample, take_sample
from bitvec.identify.table import LINE_BITS, TablePlan

Plan = TablePlan | ListPlan | None

FEWEST_LINES = 1024  # a smaller segment is scanned in less time than a search takes to start
SCAN_LINE = 3  # a scan's cost for each line, between the shared and the unshared
ROW_LINE, VISITED_LINE = 8, 5
QUERY_START = 200
SAMPLE_LISTS = 8
WORTH_OF_DOUBLING = 1.06  # a plan of twice the size must be this much faster
GOOD_SPEEDUP = 200


class Candidate(NamedTuple):
    plan: Plan
    n_bytes: int
    costs: Array
    """At each of the sample's distances."""


def choose_plan(encoded: Encoded, budget: int, expected_distance: int | None) -> Plan:
    if encoded.stored_bytes < 64 * FEWEST_LINES:
        return None
    sample = take_sample(encoded, expected_distance)

    def score(candidate: Candidate, good_enough: float = 0) -> float:
        doublings = np.log2(1 + candidate.n_bytes / encoded.stored_bytes)
        return float(np.log(candidate.costs + good_enough).mean() + np.log(WORTH_OF_DOUBLING) * doublings)

    scan = Candidate(None, 0, np.array([0.8 * scan_cost(sample)]))
    finalists = [min((scan, *plans(sample, budget)), key=score) for plans in (table_plans, list_plans)]
    # Between the two forms, to keep pruning further counts for more than to be quicker still at little damage.
    return min(finalists, key=lambda finalist: score(finalist, scan_cost(sample) / GOOD_SPEEDUP)).plan


def scan_cost(sample: Sample) -> float:
    return SCAN_LINE * sample.count * sample.pattern_lines


def table_plans(sample: Sample, budget: int) -> Iterator[Candidate]:
    count, (n_sampled, width) = sample.count, sample.codes.shape
    # The smallest size, and those that fill the rows' last cache line.
    lines = {max(1, round(count / LINE_BITS / size)) for size in BLOCK * 2 ** np.arange(0, 8, 0.5)}
    sizes = sorted({BLOCK} | {BLOCK * -(-count // (n_lines * LINE_BITS * BLOCK)) for n_lines in lines})
    widest = min(8, sample.n_planes)
    for symbol_bits in range(widest, max(0, widest - 5), -1):
        symbols = (sample.codes & (2**symbol_bits - 1)) + (np.arange(width) << symbol_bits)
        counts = np.bincount(symbols[sample.known], minlength=width << symbol_bits)
        # A query's own occurrence says nothing about the other patterns.
        shares = np.maximum(0, counts[symbols[sample.queries]] - 1).astype(np.float32) / n_sampled
        repeats = np.bincount(counts) / len(counts)
        for size in sizes:
            plan = TablePlan(size, symbol_bits)
            n_bytes = plan.n_bytes(count, sample.n_positions)
            if n_bytes <= budget:
                # Near copies stand together, and set few more bits than one of them would.
                unlike = min(size, 2 + size / min(sample.copies, 8))
                fill = repeats @ (1 - (1 - np.arange(len(repeats)) / n_sampled) ** unlike)
                yield Candidate(plan, n_bytes, table_costs(sample, plan, (1 - shares) ** unlike, fill))


def table_costs(sample: Sample, plan: TablePlan, clear: Array, fill: float) -> Array:
    """`clear[query, position]` is the chance that a group misses; `fill`, that it hits a random symbol."""
    n, noise, distances = sample.n_positions, sample.noise[:, None], sample.distances[:, None]
    clear, lacking = clear * sample.known[sample.queries], 1 - sample.known.mean()
    allowance = 0.0
    if (1 - lacking) ** plan.group_size < 0.75:
        allowance = n * lacking + np.sqrt(2 * np.log(plan.group_size) * n * lacking * (1 - lacking))
    misses = n * ((1 - noise) * clear.mean(axis=1) + noise * (1 - fill) * (1 - lacking)) - allowance
    variance = n * ((1 - noise) * (clear * (1 - clear)).mean(axis=1) + noise * fill * (1 - fill))
    variance += distances * np.maximum(0, 1 - distances / n)  # the damage itself varies from query to query
    z = (misses - distances - 0.5) / np.sqrt(variance + 0.25)
    surviving = 1 / (1 + np.exp(np.clip(1.6 * z + 0.07 * z**3, -50, 50)))  # close to the normal tail
    sparse_rows_miss = (clear**2).sum() / (clear.sum() + 1e-9)
    rows = np.minimum(n, 1.1 * (distances + allowance) / (sparse_rows_miss + 1e-3) + 32)
    counting = QUERY_START + 4 * n + ROW_LINE * rows * plan.n_lines(sample.count)
    visited = 1.5 * plan.group_size + sample.copies + surviving * sample.count
    costs: Array = counting + np.minimum(VISITED_LINE * sample.pattern_lines * visited, scan_cost(sample))
    mean_costs: Array = costs.mean(axis=1)
    return mean_costs


def list_plans(sample: Sample, budget: int) -> Iterator[Candidate]:
    n_positions, n_planes, ideal_bits = sample.n_positions, sample.n_planes, sample.count.bit_length()
    fewest_bits, most_bits = (
        min(ideal_bits - 6, n_positions * n_planes // 4),
        min(MAX_KEY_BITS, ideal_bits + 2),
    )
    widths = range(max(1, fewest_bits // n_planes), min(sample.codes.shape[1], most_bits // n_planes) + 1)
    for key_width in widths if n_planes <= 8 else ():
        list_bytes = ListPlan(1, key_width).n_bytes(sample.count, n_planes)
        n_lists = min(n_positions // key_width, budget // list_bytes)
        for interleaved in (False, True)[: (n_lists > 0) + (n_lists > 1 and n_positions <= 64)]:
            plan = ListPlan(n_lists, key_width, interleaved)
            yield Candidate(plan, n_lists * list_bytes, list_costs(sample, plan))


def meeting_chance(keys: Array) -> float:
    """The chance that two patterns have the same key, from keys[pattern, list]."""
    n_patterns, n_lists = keys.shape
    repeats = np.unique(keys * n_lists + np.arange(n_lists), return_counts=True)[1]
    # Two pairs are discounted, since so few may meet by chance.
    return float(max(0, (repeats * (repeats - 1)).sum() - 4) / (n_lists * n_patterns**2))


def list_costs(sample: Sample, plan: ListPlan) -> Array:
    lookup, entry, candidate = isa.search.LIST_COSTS
    width, key_bits = sample.codes.shape[1], plan.key_width * sample.n_planes
    sampled = plan if width == sample.n_positions else plan._replace(n_lists=width // plan.key_width)
    positions = sampled.positions(width)[:SAMPLE_LISTS]
    keys = (sample.codes[:, positions] @ 2.0 ** (sample.n_planes * np.arange(plan.key_width))).astype(np.int64)
    uniform_bucket = sample.count / 2**key_bits
    own_bucket = max(uniform_bucket, sample.count * meeting_chance(keys))
    near_bucket = np.sqrt(own_bucket * uniform_bucket) if own_bucket > 2 * uniform_bucket else own_bucket
    # Patterns that share the next key too pass the fingerprint, as do a few of the rest.
    passing = sample.count * meeting_chance(keys << key_bits | np.roll(keys, -1, axis=1))
    entry_cost = entry + candidate * (0.005 if plan.n_lists > 1 else 1)
    own_cost = entry_cost * (own_bucket - near_bucket) + passing * (candidate + 8 * sample.pattern_lines)
    counts = np.array(step_counts(plan.key_width, sample.n_planes))
    list_cost = counts * (lookup + entry_cost * near_bucket) + (counts > 0) * own_cost
    quotas = np.maximum(1, (np.round(sample.distances) + sample.most_missing + 1) / plan.n_lists)
    proving = plan.n_lists * np.interp(quotas, np.arange(len(counts)), list_cost, right=np.inf)
    costs: Array = np.minimum(proving, scan_cost(sample)) + QUERY_START + 10 * plan.n_lists
    return costs
