"""Chooses a segment's table or lists from a sample of its patterns and the memory that they may take.

Each candidate gets an expected cost at several amounts of damage, in cache lines read by a shared scan. The
lowest geometric mean wins, which favours plans that keep pruning as the damage grows. Nothing is timed, so the
same patterns always get the same plan.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitvec.identify.cells import Array
from bitvec.identify.lists import MAX_KEY_BITS, ListPlan, step_counts
from bitvec.identify.patterns import BLOCK, Encoded
from bitvec.identify.table import LINE_BITS, TablePlan

Plan = TablePlan | ListPlan | None

DAMAGES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
SAMPLE_PATTERNS, SAMPLE_WORDS, SAMPLE_QUERIES, SAMPLE_LISTS = 2048, 6, 32, 8
FEWEST_LINES = 1024  # a smaller segment is scanned in less time than a search takes to start
LONE_SCAN = 3  # a scan's cost for each line, between the shared and the unshared
RANDOM_LINE = 8
LOOKUP, ENTRY, CANDIDATE = 40, 2, 120  # as in lists.pxi
# A plan of twice the size must be this much faster.
WORTH_OF_DOUBLING = 1.06
GOOD_SPEEDUP = 200


class Candidate(NamedTuple):
    plan: Plan
    n_bytes: int
    costs: Array
    """At each damage."""


@dataclass
class Sample:
    count: int
    n_positions: int
    n_planes: int
    pattern_lines: float
    codes: Array
    """[pattern, position]: the low byte of the codes in some words of some patterns."""
    most_missing: int
    damages: Array

    @property
    def scan_cost(self) -> float:
        return LONE_SCAN * self.count * self.pattern_lines


def take_sample(encoded: Encoded, expected_distance: int | None) -> Sample:
    count, n_words, n_planes = encoded.planes.shape
    n_positions = encoded.alphabet.n_positions
    chosen = np.random.default_rng(0).choice(count, min(count // 4 + 1, SAMPLE_PATTERNS), replace=False)
    words = np.unique(
        np.linspace(0, n_words, SAMPLE_WORDS + 2)[1:-1].astype(int)
        if n_words > SAMPLE_WORDS
        else range(n_words)
    )
    codes = np.zeros((len(chosen), 64 * len(words)), np.uint8)
    for p in range(min(8, n_planes)):
        plane = np.ascontiguousarray(encoded.planes[chosen[:, None], words, p])
        codes |= np.unpackbits(plane.view(np.uint8), axis=1, bitorder="little") << p
    codes = codes[:, : codes.shape[1] - max(0, 64 * (words[-1] + 1) - n_positions)]
    damages = DAMAGES * (1 - 0.5**n_planes)
    if expected_distance is not None:
        damages = np.minimum(1, np.array([0.5, 1, 1, 1.1]) * expected_distance / n_positions)
    most_missing = 0 if encoded.known is None else int(encoded.missing_counts().max())
    return Sample(
        count, n_positions, n_planes, encoded.stored_bytes / count / 64, codes, most_missing, damages
    )


def choose_plan(encoded: Encoded, budget: int, expected_distance: int | None) -> Plan:
    if encoded.stored_bytes < 64 * FEWEST_LINES:
        return None
    sample = take_sample(encoded, expected_distance)

    def score(candidate: Candidate, good_enough: float = 0) -> float:
        doublings = np.log2(1 + candidate.n_bytes / encoded.stored_bytes)
        return float(np.log(candidate.costs + good_enough).mean() + np.log(WORTH_OF_DOUBLING) * doublings)

    scan = Candidate(None, 0, np.array([0.8 * sample.scan_cost]))
    finalists = [min((scan, *plans(sample, budget)), key=score) for plans in (table_plans, list_plans)]
    # Between the two forms, to keep pruning further counts for more than to be quicker still at little damage.
    return min(finalists, key=lambda finalist: score(finalist, sample.scan_cost / GOOD_SPEEDUP)).plan


def table_plans(sample: Sample, budget: int) -> Iterator[Candidate]:
    count, width = sample.count, sample.codes.shape[1]
    # Sizes that fill the rows' last cache line.
    lines = {max(1, round(count / LINE_BITS / size)) for size in BLOCK * 2 ** np.arange(0, 8, 0.5)}
    sizes = sorted({BLOCK * -(-count // (n_lines * LINE_BITS * BLOCK)) for n_lines in lines})
    widest = min(8, sample.n_planes)
    for symbol_bits in range(widest, max(0, widest - 5), -1):
        symbols = (sample.codes & (2**symbol_bits - 1)) + (np.arange(width) << symbol_bits)
        counts = np.bincount(symbols.ravel(), minlength=width << symbol_bits)
        # A query's own occurrence says nothing about the other patterns.
        query_shares = (counts[symbols[:SAMPLE_QUERIES]] - 1) / max(1, len(symbols) - 1)
        repeats = np.bincount(counts) / len(counts)
        for size in sizes:
            plan = TablePlan(size, symbol_bits)
            n_bytes = plan.n_bytes(count, sample.n_positions)
            if n_bytes <= budget:
                fill = repeats @ (1 - (1 - np.arange(len(repeats)) / len(symbols)) ** size)
                clear = (1 - query_shares.astype(np.float32)) ** size
                yield Candidate(plan, n_bytes, table_costs(sample, plan, clear, fill))


def table_costs(sample: Sample, plan: TablePlan, clear: Array, fill: float) -> Array:
    """By damage. clear[query, position] is the chance that a group misses; `fill`, that it hits a random symbol."""
    n, damage = sample.n_positions, sample.damages[:, None]
    misses = n * ((1 - damage) * clear.mean(axis=1) + damage * (1 - fill))
    variance = n * ((1 - damage) * (clear * (1 - clear)).mean(axis=1) + damage * fill * (1 - fill))
    z = (misses - damage * n - 0.5) / np.sqrt(variance + 0.25)
    surviving = 1 / (1 + np.exp(np.clip(1.6 * z + 0.07 * z**3, -50, 50)))  # close to the normal tail
    rows = np.minimum(n, 1.1 * damage * n / (1.001 - fill) + 32)
    counting = 4 * n + 200 + RANDOM_LINE * rows * plan.n_lines(sample.count)
    visiting = RANDOM_LINE * sample.pattern_lines * (1.5 * plan.group_size + surviving * sample.count)
    costs: Array = (counting + np.minimum(visiting, sample.scan_cost)).mean(axis=1)
    return costs


def list_plans(sample: Sample, budget: int) -> Iterator[Candidate]:
    if sample.n_planes > 8:
        return
    ideal_bits = sample.count.bit_length()
    for key_width in range(
        1, min(sample.codes.shape[1], min(MAX_KEY_BITS, ideal_bits + 2) // sample.n_planes) + 1
    ):
        list_bytes = ListPlan(1, key_width).n_bytes(sample.count, sample.n_planes)
        n_lists = min(sample.n_positions // key_width, budget // list_bytes)
        if n_lists < 1 or (key_width + 1) * sample.n_planes < min(
            ideal_bits - 6, sample.n_positions * sample.n_planes // 4
        ):
            continue
        for interleaved in (False, True)[: 1 + (sample.n_positions <= 64 and n_lists > 1)]:
            plan = ListPlan(n_lists, key_width, interleaved)
            yield Candidate(plan, n_lists * list_bytes, list_costs(sample, plan))


def list_costs(sample: Sample, plan: ListPlan) -> Array:
    n_patterns, width = sample.codes.shape
    sampled = plan if width == sample.n_positions else plan._replace(n_lists=width // plan.key_width)
    positions = sampled.positions(width)[:: -(-sampled.n_lists // SAMPLE_LISTS)]
    keys = sample.codes[:, positions] @ (2.0 ** (sample.n_planes * np.arange(plan.key_width)))
    repeats = np.unique(keys * len(positions) + np.arange(len(positions)), return_counts=True)[1]
    # Two pairs are discounted, since so few may meet by chance.
    meeting = ((repeats * (repeats - 1)).sum() - 4) / (len(positions) * n_patterns**2)
    uniform = 0.5 ** (plan.key_width * sample.n_planes)
    own_bucket = sample.count * max(meeting, uniform)
    near_bucket = (
        np.sqrt(own_bucket * sample.count * uniform)
        if own_bucket > 2 * sample.count * uniform
        else own_bucket
    )
    entry_cost = ENTRY + CANDIDATE * (0.01 if plan.n_lists > 1 else 1)
    counts = np.array(step_counts(plan.key_width, sample.n_planes))
    list_cost = counts * (LOOKUP + entry_cost * near_bucket) + (counts > 0) * entry_cost * (
        own_bucket - near_bucket
    )
    quotas = (np.round(sample.damages * sample.n_positions) + sample.most_missing + 1) / plan.n_lists
    proving = plan.n_lists * np.interp(np.maximum(quotas, 1), np.arange(len(counts)), list_cost, right=np.inf)
    costs: Array = np.minimum(proving, sample.scan_cost) + 200 + 10 * plan.n_lists
    return costs
