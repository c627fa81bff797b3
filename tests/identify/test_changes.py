"""Adding, removing and saving, against a plain list."""

import pickle
import re
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import bitvec
from bitvec import Identifier
from bitvec.identify import building, clustering
from tests.identify.test_exactness import SEEDS, any_plan, with_gaps
from tests.identify.twin import Twin, clustered, damaged

N = 20


class AgainstAList(RuleBasedStateMachine):
    @initialize(seed=SEEDS, id_kind=st.sampled_from(["rows", "integers", "strings"]), text=st.booleans())
    def begin(self, seed, id_kind, text):
        self.rng, self.id_kind, self.text = np.random.default_rng(seed), id_kind, text
        self.index = Identifier(np.empty((0, N)), missing=[-1, "-1"])
        self.patterns, self.rows, self.ids, self.next_row = np.empty((0, N), int), [], [], 0

    def given(self, patterns):
        return patterns.astype(str) if self.text else patterns

    def planned(self):
        return any_plan(self.rng, self.rng.choice(["scan", "table", "lists"]))

    def twin(self, chosen=slice(None)):
        return Twin(self.patterns[chosen], np.array(self.ids)[chosen], -1, rows=np.array(self.rows, int)[chosen])

    @rule(
        count=st.sampled_from([0, 1, 3, 25, 300]),
        n_symbols=st.sampled_from([2, 5, 300, 2**40]),
        gaps=st.booleans(),
    )
    def add(self, count, n_symbols, gaps):
        new = with_gaps(self.rng, damaged(self.rng, self.patterns, count, 0.2, n_symbols), 0.03 * gaps)
        rows = list(range(self.next_row, self.next_row + count))
        numbers = self.rng.integers(0, 60, count).tolist()
        ids = {"rows": rows, "integers": numbers, "strings": [f"é{n}" for n in numbers]}[self.id_kind]
        with self.planned(), mock.patch.multiple(building, TAIL_BYTES=0, SEGMENT_RATIO=2):
            self.index.add(self.given(new), None if self.id_kind == "rows" else ids)
        self.patterns, self.next_row = np.vstack([self.patterns, new]), self.next_row + count
        self.rows += rows
        self.ids += ids

    def some_ids(self, share):
        return [id_ for id_ in sorted(set(self.ids)) if self.rng.random() < share]

    @rule(share=st.sampled_from([0.05, 0.6, 1]))
    def remove(self, share):
        gone = self.some_ids(share)
        with self.planned():
            self.index.remove(gone + gone[:1])
        kept = [i for i, id_ in enumerate(self.ids) if id_ not in set(gone)]
        self.patterns, self.rows, self.ids = (
            self.patterns[kept],
            [self.rows[i] for i in kept],
            [self.ids[i] for i in kept],
        )
        with pytest.raises(KeyError):
            self.index.remove(
                self.ids[:1] + (gone[:1] or ["never there"] if self.id_kind == "strings" else gone[:1] or [-5])
            )

    @rule()
    def compact(self):
        with self.planned():
            self.index.compact()

    @rule()
    def reopen(self):
        self.index = pickle.loads(pickle.dumps(self.index))

    @rule(share=st.sampled_from([0, 0.02, 0.5]))
    def search_among(self, share):
        ids, queries = self.some_ids(share), damaged(self.rng, self.patterns, 3, 0.1, 5)
        self.twin(np.isin(self.ids, ids)).check(self.index, queries, self.given(queries), among=ids)

    @precondition(lambda self: len(self.rows) < 150)
    @rule()
    def compare_all(self):
        assert self.index.clusters(3).tolist() == self.twin().clusters(3).tolist()
        expected = [self.twin().counts(pattern)[0].tolist() for pattern in self.patterns]
        assert self.index.distances().tolist() == expected
        assert self.index.distances(slice(1, 9, 2)).tolist() == expected[1:9:2]

    @invariant()
    def agrees(self):
        assert (self.index.rows.tolist(), self.index.ids.tolist(), len(self.index)) == (
            self.rows,
            self.ids,
            len(self.rows),
        )
        queries = damaged(self.rng, self.patterns, 3, 0.1, 5)
        self.twin().check(self.index, queries, self.given(queries), self.rng.choice([None, 4]), margin=2)


TestAgainstAList = AgainstAList.TestCase
TestAgainstAList.settings = settings(max_examples=40, stateful_step_count=15)


@pytest.mark.parametrize(
    ("ids", "new", "new_ids", "error"),
    [
        (["a"], [["y"]], None, ValueError),
        (["a"], [["y"]], [1], TypeError),
        (None, [["y"]], ["b"], ValueError),
        (None, [["y"], [1]], None, TypeError),
        (None, [["y", "z"]], None, ValueError),
    ],
)
def test_a_failed_add_changes_nothing(ids, new, new_ids, error):
    index = Identifier([["x"]], ids)
    before = pickle.dumps(index)
    with pytest.raises(error):
        index.add(new, new_ids)
    assert pickle.dumps(index) == before


def test_the_index_does_not_share_its_input():
    patterns, ids = np.arange(20, dtype=np.uint8).reshape(10, 2), np.arange(10) + 100
    index = Identifier(patterns, ids)
    patterns[:], ids[:] = 0, 0
    assert index.identify([6, 7], max_distance=0).ids[0] == 103


def test_compacting_leaves_no_trace_of_removed_rows():
    index = Identifier(
        [["kept", "a"], ["secret", "b"], ["also", "c"], ["more", "d"]], ["one", "private", "three", "four"]
    )
    index.remove("private")
    index.compact()
    assert not re.search(b"secret|private", pickle.dumps(index))
    assert index.identify([["also", "c"], ["secret", "b"]], max_distance=0).ids.tolist() == ["three", None]


@pytest.mark.parametrize("bits", [False, True])
def test_memory_is_a_hard_budget(bits):
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 256, (30_000, 64), np.uint8)
    make = Identifier.from_bits if bits else Identifier
    with pytest.raises(ValueError, match="at least") as refusal:
        make(patterns, memory="1kB")
    least = int(re.search(r"at least ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    with pytest.raises(ValueError, match="too little"):
        make(patterns, memory=least - 1)
    for budget in (least, 2 * least):
        index = make(patterns, memory=budget)
        assert index.footprint().total_bytes <= budget
        assert bool(index.footprint().weight_bytes) == (budget > least)
        assert index.identify(patterns[::999] ^ np.eye(1, 64, dtype=np.uint8)).rows.tolist() == list(
            range(0, 30_000, 999)
        )
    with pytest.raises(ValueError, match="too little"):
        for _ in range(40):
            index.add(patterns[:1000])
            assert index.footprint().total_bytes <= budget
    assert len(index) >= 59_000


@pytest.mark.parametrize(
    ("dtype", "top", "missing"), [("u1", 256, None), ("u4", 2**31, None), ("i8", 4, 0), ("f8", 900, 0)]
)
def test_the_footprint_and_the_peak_of_a_build(dtype, top, missing):
    patterns = np.random.default_rng(0).integers(0, top, (60_000, 128)).astype(dtype)
    Identifier(patterns[:5000], missing=missing)  # loads the modules
    tracemalloc.start()
    index = Identifier(patterns, missing=missing)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert index.footprint().total_bytes == pytest.approx(held, rel=0.03)
    assert peak <= 2 * held + patterns.nbytes


def test_tables_of_another_layout_are_rebuilt(tmp_path):
    rng = np.random.default_rng(0)
    patterns, ids = clustered(rng, 5000, 64, 200, 500), [f"p{i}" for i in range(5000)]
    index = Identifier(patterns, ids)
    with mock.patch("bitvec.identify.segment.CACHE_LAYOUT", 0):
        index.save(tmp_path / "old")
    loaded = bitvec.load(tmp_path / "old")
    assert loaded.footprint() == index.footprint()
    Twin(patterns, ids).check(loaded, patterns[:5], limit=10)
    loaded.remove("p7")
    assert len(loaded) == 4999


def test_a_crowd_clusters_without_listing_its_pairs():
    rng = np.random.default_rng(0)
    patterns = np.repeat(rng.integers(0, 200, (2, 64), np.uint8), 50_000, axis=0)
    patterns[np.arange(100_000), rng.integers(64, size=100_000)] = 255
    index = Identifier(patterns)
    tracemalloc.start()
    labels = index.clusters(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert labels.tolist() == [0] * 50_000 + [1] * 50_000
    assert peak < 500 * len(patterns)


def test_pairs_come_in_bounded_chunks():
    index = Identifier(np.repeat([[1, 2], [3, 4]], [3, 200], axis=0), ids=np.arange(203) + 1000)
    with mock.patch.object(clustering, "MATCHES_A_CHUNK", 500):
        chunks = list(index.pairs(0))
    assert max(map(len, chunks)) <= 2000
    pairs = [pair for chunk in chunks for pair in zip(chunk.query_ids.tolist(), chunk.ids.tolist(), strict=True)]
    assert pairs == [(i, j) for i in range(1000, 1203) for j in range(i + 1, 1203) if (i < 1003) == (j < 1003)]


def test_an_incomplete_row_joins_one_cluster_but_never_links_two():
    patterns = [[1] * 10, [1] * 6 + [0] * 4, [1] * 6 + [2] * 4]
    index = Identifier(patterns, missing=0)
    assert index.clusters(1).tolist() == [0, 0, 1]
    assert index.clusters(1, min_known=0.5).tolist() == [0, 0, 0]


def test_a_progress_callback_may_look_but_not_change():
    index, sizes = Identifier([[1, 2]]), []
    index.add([[3, 4]], progress=lambda *_: sizes.append(index.footprint().total_bytes))
    with pytest.raises(RuntimeError, match="progress callback"):
        index.add([[5, 6]], progress=lambda *_: index.remove(0))
    assert sizes
    assert len(index) == 2


@pytest.mark.parametrize("extreme", [-1, -128, -129, -(2**63)])
def test_negative_symbols_survive_merges_in_a_narrow_type(extreme):
    patterns = np.random.default_rng(0).choice([extreme, 127], (640, 40))
    index = Identifier(patterns[:600])
    index.add(patterns[600:])
    assert index._snapshot.cells_of(index.rows).values.dtype == np.min_scalar_type(extreme)
    index.compact()
    Twin(patterns).check(index, patterns[::100])
