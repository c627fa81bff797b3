"""The tasks of a query, called in this process, against brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest

from bitvec import Identifier
from bitvec.distributed.answering import Place, Question, joined_answers
from bitvec.distributed.row_labels import Labels, misread
from bitvec.distributed.shard import Shard
from bitvec.identify import Identification, Matches, Neighbours
from tests.identify.twin import Twin, clustered, damaged


class InProcess:
    def __init__(self, patterns, ids, cuts, **options):
        self.n_positions, self.shards = patterns.shape[1], []
        for start, stop in zip([0, *cuts], [*cuts, len(patterns)], strict=True):
            shard = Shard(Identifier(patterns[start:stop], ids and ids[start:stop], **options), (), [])
            self.shards.append((Place(start, shard.summary.fingerprint), shard))

    def answer(self, queries, limit, axis, **settings):
        question = Question(self.n_positions if limit is None else limit, 1, **settings)
        first, second = (
            question.merge(*(question.ask(place, shard, batch, None) for place, shard in self.shards))
            for batch in (queries[:7], queries[7:])
        )
        return joined_answers([first, second.after(first.n_queries)], axis)

    def identify(self, queries, max_distance=None, min_margin=1):
        return Identification(*self.answer(queries, max_distance, 2, margin=min_margin))

    def search(self, queries, k, max_distance=None):
        return Neighbours(*self.answer(queries, max_distance, 1, k=k))

    def within(self, queries, radius):
        return Matches(*self.answer(queries, radius, 1))


@pytest.mark.parametrize("seed", range(12))
def test_merged_answers_are_those_of_brute_force(each_isa, seed):
    rng = np.random.default_rng(seed)
    patterns = clustered(rng, 90, 12, 4, share=0.15)
    numbers = rng.integers(-3, 3, 90).tolist()
    ids = [None, numbers, [f"id {number}" for number in numbers]][seed % 3]
    index = InProcess(patterns, ids, sorted(rng.choice(np.arange(1, 90), 1 + seed % 5, replace=False)), missing=3)
    twin, queries = Twin(patterns, ids, missing=3), damaged(rng, patterns, 20, 0.2, 4)
    for limit, k, margin in [(None, 1, 1), (0, 3, 2), (1, 100, 3), (2, 5, 0)]:
        twin.check(index, queries, limit=limit, k=k, margin=margin)


def test_a_hit_past_the_limit_in_one_shard_is_the_rival_of_another_shards():
    index = InProcess(np.array([[1, 1, 1, 1], [1, 1, 2, 2]]), None, [1])
    queries = np.ones((8, 4), int)
    assert set(index.identify(queries, max_distance=0, min_margin=3).status) == {"ambiguous"}
    assert set(index.identify(queries, max_distance=0, min_margin=2).status) == {"unique"}


def test_a_result_pickles_with_its_ids():
    index = InProcess(np.array([[1, 1], [1, 2], [3, 3]]), ["a", "b", "c"], [1])
    queries = np.array([[1, 2], [4, 4], [3, 3], [1, 5]] * 2)
    for found in index.identify(queries, 1), index.search(queries, 2, 1), index.within(queries, 1):
        assert pickle.loads(pickle.dumps(found)).to_frame().equals(found.to_frame())


@pytest.mark.parametrize(
    "ranges, are_ids",
    [
        ([range(3), range(5)], False),
        ([range(4, 5), range(7, 14, 3)], False),
        ([range(9, 5, -1), range(5, 0, -1)], False),
        ([range(3), range(4, 9)], True),
        ([range(0, 5, 2), range(5, 9)], True),
    ],
)
def test_ranges_are_a_count_if_each_or_all_together_are_one(ranges, are_ids):
    assert misread([[Labels.of(pd.RangeIndex(part))] for part in ranges]) == are_ids
