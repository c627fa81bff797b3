"""Every plan, on every instruction set, answers as brute force does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitvec import Identifier
from bitvec.identify.lists import ListPlan
from bitvec.identify.table import TablePlan
from tests.identify.twin import Twin, clustered, damaged, forced

pytestmark = pytest.mark.usefixtures("each_isa")

LENGTHS = st.sampled_from([1, 2, 7, 15, 16, 17, 31, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513])
COUNTS = st.sampled_from([0, 1, 2, 7, 8, 9, 31, 32, 33, 255, 257, 511, 513, 1030])
SEEDS = st.integers(0, 2**32 - 1)


def any_plan(rng, form):
    def choose(encoded):
        n_positions, n_planes = encoded.alphabet.n_positions, encoded.alphabet.n_planes
        if form == "lists" and n_planes <= 8:
            width = int(rng.integers(1, min(n_positions, 14 // n_planes) + 1))
            n_lists = int(rng.integers(-(-(n_positions // width) // 2), n_positions // width + 1))
            return ListPlan(n_lists, width, n_positions <= 64 and bool(rng.integers(2)))
        if form != "scan":
            return TablePlan(int(rng.choice([8, 16, 40])), int(rng.integers(1, min(8, n_planes) + 1)))
        return None

    return forced(choose)


def make_patterns(rng, count, n_positions, n_symbols, missing_share):
    if rng.integers(2):
        patterns = clustered(rng, count, n_positions, n_symbols, 1 + count // 8, rng.choice([0, 0.02, 0.2]))
    else:
        patterns = rng.integers(0, n_symbols, (count, n_positions))
    patterns[:, rng.random(n_positions) < 0.1] = n_symbols - 1
    return with_gaps(rng, patterns, missing_share)


def with_gaps(rng, patterns, share):
    shares = share * rng.choice([0, 1, 1, 8], (len(patterns), 1))
    return np.where(rng.random(patterns.shape) < shares, -1, patterns)


@settings(max_examples=120)
@given(
    SEEDS,
    COUNTS,
    LENGTHS,
    st.sampled_from([1, 2, 3, 4, 17, 256, 257, 70_000, 2**62]),
    st.sampled_from(["scan", "table", "lists"]),
    st.sampled_from([0, 0, 0.01, 0.15]),
)
def test_symbols(seed, count, n_positions, n_symbols, form, missing_share):
    rng = np.random.default_rng(seed)
    patterns = make_patterns(rng, count, n_positions, n_symbols, missing_share)
    queries = damaged(rng, patterns, 9, rng.choice([0, 0.03, 0.3, 1]), n_symbols + 1)
    queries = with_gaps(rng, queries, rng.choice([0, 0.02]))
    ids = rng.integers(0, count // 2 + 1, count) if rng.integers(2) else None
    overlap = rng.choice([0, 0.5, 0.7, 1])
    with any_plan(rng, form):
        index = Identifier(patterns, ids, missing=-1, min_overlap=overlap)
    twin = Twin(patterns, ids, -1, overlap)
    for limit in (None, int(rng.integers(n_positions // 4 + 1))):
        twin.check(index, queries, limit=limit, k=int(rng.choice([1, 3, 50])), margin=int(rng.choice([0, 1, 2, 9])))
    assert index.distances(queries).tolist() == [twin.counts(query)[0].tolist() for query in queries]


@settings(max_examples=50)
@given(SEEDS, COUNTS, LENGTHS, st.sampled_from(["scan", "table", "lists"]), st.sampled_from(["big", "little"]))
def test_bits(seed, count, n_bits, form, bitorder):
    rng = np.random.default_rng(seed)
    bits = make_patterns(rng, count, n_bits, 2, 0)
    queries = damaged(rng, bits, 9, rng.choice([0, 0.05, 0.3, 1]), 2)
    with any_plan(rng, form):
        index = Identifier.from_bits(np.packbits(bits, 1, bitorder), n_bits=n_bits, bitorder=bitorder)
    for limit in (None, int(rng.integers(n_bits // 4 + 1))):
        Twin(bits).check(index, queries, np.packbits(queries, 1, bitorder), limit, margin=int(rng.integers(1, 4)))


@settings(max_examples=40)
@given(
    SEEDS,
    st.sampled_from([200, 255, 513, 1030]),
    st.sampled_from([3, 16, 17, 33, 49, 64, 97, 130, 512, 600]),
    st.sampled_from([2, 2, 2, 3, 8, 16, 17, 100, 256, 2**20]),
    st.sampled_from([0, 0, 0.1]),
)
def test_many_queries_share_a_scan_by_tiles(seed, count, n_positions, n_symbols, missing_share):
    rng = np.random.default_rng(seed)
    patterns = make_patterns(rng, count, n_positions, n_symbols, missing_share)
    queries = damaged(rng, patterns, 12, rng.choice([0.05, 0.5, 1]), n_symbols + rng.integers(2))
    queries[:2] = np.arange(2)[:, None]
    queries = with_gaps(rng, queries, rng.choice([0, 0.02]))
    ids, removed = rng.integers(0, count // 2, count), rng.choice([0, 30])
    with any_plan(rng, rng.choice(["scan", "scan", "table"])):
        index = Identifier(patterns, ids, missing=-1)
        index.remove(ids[:removed])
    live = ~np.isin(ids, ids[:removed])
    twin = Twin(patterns[live], ids[live], -1, rows=np.flatnonzero(live))
    for limit in (None, n_positions // 2):
        k, margin = int(rng.choice([1, 10])), int(rng.choice([1, 3]))
        twin.check(index, queries, np.tile(queries, (10, 1)), limit, k, margin, threads=1)


@settings(max_examples=40)
@given(
    SEEDS,
    st.sampled_from([1, 9, 520, 4100]),
    LENGTHS,
    st.sampled_from([2, 50, 1000]),
    st.sampled_from([0, 0.01, 0.2]),
)
def test_a_groups_bound_never_exceeds_a_distance(seed, count, n_positions, n_symbols, missing_share):
    rng = np.random.default_rng(seed)
    patterns = make_patterns(rng, count, n_positions, n_symbols, missing_share)
    with any_plan(rng, "table"):
        snapshot = Identifier(patterns, missing=-1)._snapshot
    segment = snapshot.segments[0]
    query = damaged(rng, patterns, 1, 0.2, n_symbols + 1)
    distances = Twin(patterns, missing=-1).counts(query[0])[0][segment.patterns.ranks]
    bounds = snapshot.searcher.bounds(*snapshot.schema.encode(query))
    assert (np.repeat(bounds, segment.table.group_size)[:count] <= distances).all()


def test_the_bound_is_the_perceptrons_count_of_misses():
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 256, (4800, 70), np.uint8)
    with forced(TablePlan(8, 8)):
        snapshot = Identifier(patterns)._snapshot
    groups = patterns[snapshot.segments[0].patterns.ranks].reshape(600, 8, 70)
    misses = (groups != patterns[0]).all(axis=1).sum(axis=1)
    assert snapshot.searcher.bounds(patterns[:1], None).tolist() == misses.tolist()


@pytest.mark.parametrize(
    ("n_positions", "n_symbols", "plan"),
    [
        (64, 2, ListPlan(5, 12)),
        (64, 2, ListPlan(4, 16, True)),
        (100, 2, ListPlan(7, 14)),
        (16, 4, ListPlan(2, 8, True)),
        (30, 5, ListPlan(6, 5)),
        (40, 256, ListPlan(20, 2)),
        (40, 256, TablePlan(16, 8)),
    ],
)
def test_searches_that_prune_are_exact_at_every_radius(n_positions, n_symbols, plan):
    """Large enough that a search is cheaper than a scan, with a row at each distance from each query."""
    rng = np.random.default_rng(n_positions)
    patterns = rng.integers(0, n_symbols, (60_000, n_positions), np.uint8)
    queries = patterns[:20].copy()
    for row in range(20, 1000):
        changed = rng.choice(n_positions, row // 20 % 15 + 1, replace=False)
        patterns[row] = queries[row % 20]
        patterns[row, changed] = (patterns[row, changed] + rng.integers(1, n_symbols, len(changed))) % n_symbols
    with forced(plan):
        index = Identifier(patterns[20:])
    distances = np.array([(patterns[20:] != query).sum(axis=1) for query in queries])
    for radius in range(min(15, n_positions // 2)):
        expected = np.argwhere(distances <= radius)
        for found in (index.within(queries, radius), index.within(queries[:1], radius)):
            pairs = sorted(zip(found.query_rows.tolist(), found.rows.tolist(), strict=True))
            assert pairs == [
                (query, row) for query, row in expected.tolist() if query <= found.query_rows.max(initial=0)
            ]
    assert (index.search(queries, 5).rows == np.argsort(distances, kind="stable")[:, :5]).all()


@pytest.mark.parametrize("n_positions", [4095, 4097, 65_535, 65_537])
@pytest.mark.parametrize("plan", [None, TablePlan(8, 2)])
def test_counters_past_each_width(n_positions, plan):
    rng = np.random.default_rng(n_positions)
    patterns = np.repeat(np.arange(4, dtype=np.uint8), 9)[:, None] * np.ones(n_positions, np.uint8)
    patterns[::2] = rng.integers(0, 4, patterns[::2].shape)
    with forced(plan):
        index = Identifier(patterns)
    Twin(patterns).check(index, np.vstack([patterns[:2], np.full(n_positions, 9, np.uint8)]))


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "<i2", ">i4", "u4", ">i8", "u8", "f4", ">f8", "O"])
@pytest.mark.parametrize("layout", ["C", "F", "strided", "reversed", "unaligned"])
def test_memory_layout_does_not_matter(dtype, layout):
    rng = np.random.default_rng(1)
    patterns = rng.integers(0, 100, (300, 70)) * (1 if np.dtype(dtype).itemsize == 1 else 300)
    queries = np.where(rng.random((5, 70)) < 0.2, 7, patterns[:5])

    def laid_out(array):
        array = array.astype(dtype, order="F" if layout == "F" else "C")
        if layout == "strided":
            array = array.repeat(2, 0).repeat(3, 1)[::2, ::3]
        elif layout == "reversed":
            array = array[::-1, ::-1].copy()[::-1, ::-1]
        elif layout == "unaligned" and dtype != "O":
            array = np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1).reshape(array.shape)
        array.flags.writeable = False
        return array

    Twin(patterns).check(Identifier(laid_out(patterns)), queries, laid_out(queries), limit=30)
    Twin(patterns).check(Identifier(patterns), queries, laid_out(queries), limit=30)


@pytest.mark.parametrize("threads", [1, 3])
def test_many_queries_with_default_plans(threads):
    rng = np.random.default_rng(2)
    patterns = clustered(rng, 6000, 64, 200, 500, 0.3)
    queries = np.vstack([damaged(rng, patterns, 150, share, 200) for share in (0.2, 1)])[rng.permutation(300)]
    index, distances = Identifier(patterns, threads=threads), (patterns != queries[:, None]).sum(axis=2)
    assert index.footprint().weight_bytes
    assert (index.identify(queries, threads=threads).rows == distances.argmin(axis=1)).all()
    assert (index.distances(queries, threads=threads) == distances).all()
    radii = rng.integers(10, 63, 300)
    found = index.within(queries, radii, threads=threads)
    assert np.bincount(found.query_rows, minlength=300).tolist() == (distances <= radii[:, None]).sum(axis=1).tolist()
    assert (found.distances == distances[found.query_rows, found.rows]).all()


@settings(max_examples=20)
@given(
    SEEDS,
    st.sampled_from([0, 1, 40, 330]),
    st.sampled_from(["scan", "table", "lists"]),
    st.sampled_from([0, 0.03]),
)
def test_pairs_and_clusters(seed, count, form, missing_share):
    rng = np.random.default_rng(seed)
    patterns = clustered(rng, count, 30, 4, int(rng.choice([2, 30])), rng.choice([0.03, 0.1]))
    patterns, radius = with_gaps(rng, patterns, missing_share), int(rng.integers(4))
    with any_plan(rng, form):
        index = Identifier(patterns, missing=-1, min_overlap=0.8)
    twin = Twin(patterns, missing=-1, min_overlap=0.8)
    chunks = [np.stack([c.query_rows, c.rows, c.distances, c.compared], axis=1) for c in index.pairs(radius)]
    assert [tuple(pair) for chunk in chunks for pair in chunk.tolist()] == twin.pairs(radius)
    assert index.clusters(radius).tolist() == twin.clusters(radius).tolist()


@pytest.mark.parametrize("missing_share", [0, 0.002])
def test_near_matches_in_long_patterns_are_screened_exactly(missing_share):
    rng = np.random.default_rng(3)
    patterns = with_gaps(rng, rng.integers(0, 200, (1500, 300)), missing_share)
    patterns[1::50] = damaged(rng, patterns[:1], 30, 0.3, 200)
    queries = np.vstack([damaged(rng, patterns, 12, 0.1, 201), patterns[:2]])
    with forced(TablePlan(40, 8)):
        index = Identifier(patterns, missing=-1)
    Twin(patterns, missing=-1).check(index, queries, k=2, margin=40)


def test_a_few_incomplete_rows_do_not_widen_the_search_of_lists():
    rng = np.random.default_rng(4)
    patterns = rng.integers(0, 4, (60_000, 16))
    queries = patterns[:30].copy()
    patterns[:30][rng.random((30, 16)) < 0.3] = -1
    with forced(ListPlan(2, 8)):
        index = Identifier(patterns, missing=-1)
    assert index._snapshot.segments[0].lists.most_missing == 0
    Twin(patterns, missing=-1).check(index, queries, limit=1)
