"""Threads, forks and interruptions."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bitvec import Identifier

PATTERNS = np.random.default_rng(0).integers(0, 256, (20_000, 64), np.uint8)


def test_callers_on_several_threads_get_their_own_answers():
    index = Identifier(PATTERNS)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda first: index.identify(PATTERNS[first::8], threads=2).rows, range(8))
    assert [rows.tolist() for rows in answers] == [list(range(first, 20_000, 8)) for first in range(8)]


def test_a_search_beside_adds_sees_a_whole_state():
    texts = PATTERNS[:3000, :8].astype(str)
    index = Identifier(texts[:100])
    with ThreadPoolExecutor(2) as pool:
        adding = pool.submit(lambda: [index.add(texts[start : start + 100]) for start in range(100, 3000, 100)])
        finished = False
        while not finished:
            finished = adding.done()
            rows = index.identify(texts[::10], max_distance=0).rows
            n_found = int((rows >= 0).sum())
            assert n_found % 10 == 0
            assert rows.tolist() == [*range(0, 10 * n_found, 10), *[-1] * (300 - n_found)]
    adding.result()
    assert n_found == 300


def test_adds_from_several_threads_lose_nothing():
    index = Identifier(PATTERNS[:0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: index.add(PATTERNS[i : i + 50], np.arange(i, i + 50)), range(0, 2000, 50)))
    assert index.identify(PATTERNS[:2000]).ids.tolist() == list(range(2000))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_an_add_can_search_and_add():
    index, context = Identifier(PATTERNS), multiprocessing.get_context("fork")
    index.identify(PATTERNS, threads=2)

    def child():
        index.add(PATTERNS[:1] + 1)
        assert index.identify(PATTERNS + 1, max_distance=0, threads=2).rows.max() == 20_000

    with index._writing:
        process = context.Process(target=child)
        process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interruption_stops_a_call_and_harms_nothing(threads):
    index, reports = Identifier(PATTERNS), []

    def interrupt(done, total):
        reports.append(done / total)
        if len(reports) % 2 == 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.search(np.broadcast_to(PATTERNS[0] + 1, (10**6, 64)), 2, threads=threads, progress=interrupt)
    assert 0 < reports[0] < reports[1] < 1
    with pytest.raises(KeyboardInterrupt):
        index.add(PATTERNS, progress=interrupt)
    assert len(index) == 20_000
