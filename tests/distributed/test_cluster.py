"""ShardedIdentifier on two worker processes, against one index of the same rows."""

import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bitvec import Identifier, VectorPerceptron
from bitvec.distributed import ShardedIdentifier, partitions
from tests.distributed.cluster import kill_workers, worker_processes
from tests.identify.twin import clustered, damaged

da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

RNG = np.random.default_rng(0)
PATTERNS = clustered(RNG, 300, 16, 6, share=0.15)
QUERIES = damaged(RNG, PATTERNS, 60, 0.2, 7)
NAMES = [f"sample {number}" for number in RNG.integers(40, size=300)]
FRAME = pd.DataFrame(PATTERNS).add_prefix("locus")


def assert_same(found, expected):
    assert type(found) is type(expected)
    for name in ("rows", "distances", "compared", "query_rows", "ids"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist()
    assert found.to_frame().equals(expected.to_frame())


def assert_alike(sharded, single, queries, limit=3, **options):
    assert len(sharded) == len(single)
    for ask in (
        lambda index: index.identify(queries, max_distance=limit, min_margin=2, **options),
        lambda index: index.search(queries, 4, **options),
        lambda index: index.within(queries, limit, **options),
    ):
        assert_same(ask(sharded), ask(single))


@pytest.fixture(scope="module")
def pair(shared_client):
    sharded = ShardedIdentifier(da.from_array(PATTERNS, (70, 5)), NAMES, client=shared_client, n_shards=3, missing=0)
    return sharded, Identifier(PATTERNS, NAMES, missing=0)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(partitions, "BATCH_BYTES", 2000)


def test_answers_equal_those_of_one_index(pair, small_batches):
    assert pair[0].n_shards == 3
    assert set(pair[0].identify(QUERIES, max_distance=2).status) == {"unique", "ambiguous", "none"}
    assert_alike(*pair, QUERIES, RNG.integers(5, size=len(QUERIES)))


@pytest.mark.parametrize("queries", [QUERIES[0], QUERIES[0].tolist(), QUERIES[:2].tolist(), QUERIES[:0], []])
def test_every_form_of_queries(pair, queries):
    assert_same(*(index.identify(queries) for index in pair))


def test_records_are_each_a_query(client):
    frame = FRAME.rename(columns={"locus0": "chunks", "locus1": "to_delayed"})
    sharded, single, few = ShardedIdentifier(dd.from_pandas(frame, npartitions=2)), Identifier(frame), frame[:3]
    records = few.to_dict("records")
    for queries in few, records, records[0], few.to_dict("list"), list(few.itertuples(index=False)):
        assert_same(sharded.identify(queries), single.identify(queries))


def test_queries_that_are_a_dask_array(pair):
    assert_same(pair[0].identify(da.from_array(QUERIES[0], 8)), pair[1].identify(QUERIES[0]))
    assert_same(pair[0].within(da.from_array(QUERIES, (25, 8)), 1), pair[1].within(QUERIES, 1))


def test_among(pair, client):
    assert_same(*(index.search(QUERIES, 3, among=NAMES[:2]) for index in pair))
    with pytest.raises(KeyError, match="no row has the id 'nobody'"):
        pair[0].identify(QUERIES, among=[NAMES[0], "nobody"])
    numbered = ShardedIdentifier(da.from_array(PATTERNS, 100), n_shards=2), Identifier(PATTERNS)
    assert_same(*(index.identify(QUERIES, among=[205, 299]) for index in numbered))


def test_workers_to_spare_hold_copies(client, small_batches):
    sharded = ShardedIdentifier(da.from_array(PATTERNS, 100))
    assert (sharded.n_shards, sharded.n_copies) == (1, 2)
    assert_same(sharded.identify(QUERIES), Identifier(PATTERNS).identify(QUERIES))


@pytest.mark.parametrize(
    "megabytes, limit, n_shards",
    [(1, 0, 1), (100, 0, 2), (300, 0, 6), (300, 2e9, 3), (300, 1e10, 1), (6000, 1e12, 6), (7000, 0, 12)],
)
def test_the_shards_of_six_workers(megabytes, limit, n_shards):
    patterns = da.empty((1000 * megabytes, 1000), dtype=np.uint8, chunks=-1)
    assert len(partitions.shard_ranges(patterns, 100, None, 6, limit)) == n_shards


def test_bits(client):
    packed = np.packbits(clustered(RNG, 500, 45, 2), axis=1, bitorder="little")
    ids, options = RNG.integers(50, size=500), {"n_bits": 45, "bitorder": "little"}
    sharded = ShardedIdentifier.from_bits(da.from_array(packed, 99), da.from_array(ids, 7), n_shards=2, **options)
    assert_alike(sharded, Identifier.from_bits(packed, ids, **options), packed[:30] ^ 1)
    assert sharded.identify(pd.Series(map(bytes, packed[:3]))).distances.tolist() == [0, 0, 0]


def test_sequences_with_an_empty_shard(client):
    reads = pd.Series(["".join(row) for row in RNG.choice(list("ACGT"), (90, 6))])
    series = dd.from_pandas(reads, npartitions=3).map_partitions(lambda part: part[part.index // 30 != 1])
    sharded = ShardedIdentifier(series, n_shards=3)
    single = Identifier(pd.concat([reads[:30], reads[60:]]))
    assert sharded.n_shards == 2
    assert_same(sharded.search(reads.tolist(), 2), single.search(reads.tolist(), 2))
    assert_same(sharded.identify(pa.array(reads)), single.identify(reads))
    assert_same(sharded.identify(reads[70]), single.identify(reads[70]))


def test_an_array_with_named_columns(client):
    sharded = ShardedIdentifier(da.from_array(PATTERNS, 150), n_shards=2, columns=list(FRAME))
    assert_same(sharded.identify(FRAME.iloc[:, ::-1]), Identifier(FRAME).identify(FRAME))


def test_a_frame_with_texts_and_an_id_column(client):
    frame = FRAME.assign(colour=RNG.choice(["red", "blue", None], 300), name=NAMES)
    sharded = ShardedIdentifier(dd.from_pandas(frame, npartitions=4), "name", client=client)
    assert_alike(sharded, Identifier(frame.set_index("name")), frame.iloc[:40, ::-2])


@pytest.mark.parametrize(
    "index",
    [
        range(300),
        range(7, 607, 2),
        pd.RangeIndex(1, 301, name="ST"),
        RNG.permutation(300),
        pd.Index(np.r_[:150, 200:350]),
    ],
)
def test_a_frames_index_means_what_it_does_to_one_index(client, index):
    frame = FRAME.set_axis(index)
    sharded = ShardedIdentifier(dd.from_pandas(frame, npartitions=2, sort=False), client=client)
    assert_same(sharded.identify(FRAME), Identifier(frame).identify(FRAME))


def test_the_counts_of_separate_files_are_not_ids(client, tmp_path):
    for number in range(3):
        FRAME[100 * number : 100 * number + 100].to_csv(tmp_path / f"{number}.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    assert_same(ShardedIdentifier(frame, client=client).identify(FRAME), Identifier(FRAME).identify(FRAME))
    filtered = frame[frame["locus0"] != PATTERNS[0, 0]]
    for doubtful in filtered, frame.repartition(npartitions=2), frame.repartition(npartitions=6):
        with pytest.raises(ValueError, match="index starts again"):
            ShardedIdentifier(doubtful, client=client)
    assert len(ShardedIdentifier(filtered, filtered.index, client=client)) == len(filtered)


def test_shard_files_keep_the_numbers_of_removed_rows(client, tmp_path):
    single, paths = Identifier(PATTERNS), [tmp_path / name for name in "abc"]
    single.remove([5, 199])
    for path, part, removed in zip(paths, np.split(PATTERNS, [200, 200]), ([5, 199], [], []), strict=True):
        shard = Identifier(part)
        shard.remove(removed)
        shard.save(path)
    assert_alike(ShardedIdentifier.from_files(paths, client=client), single, QUERIES)


def test_save_and_load(pair, client, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ShardedIdentifier(da.from_array(PATTERNS[:9], 5), client=client).save(tmp_path)
    pair[0].save(tmp_path)
    loaded = ShardedIdentifier.load(tmp_path, client=client)
    files = sorted(tmp_path.iterdir())
    loaded.save(tmp_path)
    assert sorted(tmp_path.iterdir()) == files
    assert len(files) == 5
    assert_alike(loaded, pair[1], QUERIES)


def test_an_interrupted_save_leaves_nothing_and_a_whole_one_restores_a_lost_file(pair, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pair[0].save(tmp_path, progress=interrupt)
    assert list(tmp_path.iterdir()) == []
    pair[0].save(tmp_path)
    loaded = ShardedIdentifier.load(tmp_path)
    next(tmp_path.glob("*.bv")).unlink()
    loaded.save(tmp_path)
    assert_same(ShardedIdentifier.load(tmp_path).identify(QUERIES), pair[1].identify(QUERIES))


def test_an_index_saved_over_its_own_files_can_still_recover(client, tmp_path):
    ShardedIdentifier(da.from_array(PATTERNS[:200], 100)).save(tmp_path)
    Identifier(PATTERNS[200:]).save(tmp_path / "z.bv")
    grown = ShardedIdentifier.from_files(sorted(tmp_path.glob("*.bv")))
    grown.save(tmp_path)
    kill_workers(client)
    assert_same(grown.identify(QUERIES), Identifier(PATTERNS).identify(QUERIES))


@pytest.mark.parametrize("text", ["", "[1]", '{"bitvec_shards": 1, "files": ["../other.bv"]}', '{"bitvec_shards": 2}'])
def test_a_foreign_list_is_neither_loaded_nor_replaced(pair, tmp_path, text):
    (tmp_path / "shards.json").write_text(text)
    for use in ShardedIdentifier.load, pair[0].save:
        with pytest.raises(ValueError, match=r"not a list of shards|needs a newer bitvec"):
            use(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize(
    "other, message",
    [
        (Identifier(PATTERNS[:, :5]), "differ in n_positions"),
        (Identifier(PATTERNS, missing=0), "differ in missing"),
        (Identifier(PATTERNS, NAMES), "differ in kind of ids"),
        (Identifier(PATTERNS.astype(str)), "column 0 mixes numbers and text"),
        (VectorPerceptron(6, n_outputs=2, n_output_states=8).fit(PATTERNS[:9]), "holds a VectorPerceptron"),
    ],
)
def test_shards_that_could_not_be_one_index(client, tmp_path, other, message):
    Identifier(PATTERNS).save(tmp_path / "a")
    other.save(tmp_path / "b")
    with pytest.raises((TypeError, ValueError), match=message):
        ShardedIdentifier.from_files([tmp_path / "a", tmp_path / "b"], client=client)


def test_bad_arguments(pair, client, small_batches):
    array, late = da.from_array(PATTERNS, 100), np.vstack([QUERIES, np.full(16, 0.5)])
    for call, message in [
        (lambda: ShardedIdentifier(PATTERNS), "must be a Dask array or DataFrame"),
        (lambda: ShardedIdentifier(array, [1, 2]), "for 300 patterns"),
        (lambda: ShardedIdentifier(array, np.ma.masked_equal(np.arange(300), 7)), "ids are masked"),
        (lambda: ShardedIdentifier(dd.from_pandas(FRAME, npartitions=2).to_bag()), "not a Bag"),
        (lambda: ShardedIdentifier(array, "name"), "names no column"),
        (lambda: ShardedIdentifier(array[:0]), "no patterns"),
        (lambda: ShardedIdentifier(array, client="a cluster"), "must be a distributed.Client"),
        (lambda: ShardedIdentifier.from_files("shards"), "list of files"),
        (lambda: pair[0].identify(QUERIES[:, :3]), "have 3 positions, but the index has 16"),
        (lambda: pair[0].identify(late), r"batch that begins at query \d+: 0.5 is not a symbol"),
        (lambda: pair[0].within(QUERIES, [1, 2]), "one for each of 60 queries"),
        (lambda: pair[0].search(QUERIES, 2**31), "needs"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_the_patterns_never_reach_the_client(client):
    patterns = da.random.default_rng(0).integers(0, 256, (20_000, 1000), np.uint8, chunks=(5000, -1))
    ShardedIdentifier(patterns[:9]).identify(patterns[:1])  # What Dask imports on first use is not to be counted.
    tracemalloc.start()
    try:
        index = ShardedIdentifier(patterns, client=client, n_shards=2, memory="12MB")
        assert index.identify(patterns[-3:]).rows.tolist() == [19_997, 19_998, 19_999]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < patterns.nbytes / 4
    assert len(set().union(*client.who_has(index._shards).values())) == 2


def test_workers_killed_during_a_query_change_nothing(pair, client, small_batches, tmp_path):
    np.save(tmp_path / "patterns", PATTERNS)
    fickle = ShardedIdentifier(
        da.from_array(np.arange(2), 1).map_blocks(
            lambda _: np.load(tmp_path / "patterns.npy"), new_axis=1, chunks=(300, 16), dtype=int
        )
    )
    np.save(tmp_path / "patterns", PATTERNS[::-1])
    killed = []

    def kill_once(done, total):
        if not killed:
            killed.extend(kill_workers(client))

    queries = np.tile(QUERIES, (3, 1))
    assert_same(pair[0].identify(queries, progress=kill_once), pair[1].identify(queries))
    assert killed
    with pytest.raises(ValueError, match="its source has changed"):
        fickle.identify(QUERIES)


def test_losing_every_worker_during_a_build_is_an_error(client, monkeypatch):
    monkeypatch.setattr("bitvec.distributed.cluster.PATIENCE_SECONDS", 0.1)
    processes = worker_processes(client)

    def fatal(part):
        """The first worker to read a partition takes the other with it, so no clock has to hit the moment."""
        if os.getpid() in processes:
            for process in sorted(processes, key=os.getpid().__eq__):
                os.kill(process, signal.SIGKILL)
        return part

    with pytest.raises(RuntimeError, match="every worker was lost"):
        ShardedIdentifier(da.from_array(PATTERNS, -1).map_blocks(fatal, meta=PATTERNS[:0]))


def test_a_closed_client_is_named(client):
    with type(client)(client.scheduler.address, set_as_default=False) as second:
        index = ShardedIdentifier(da.from_array(PATTERNS), client=second)
    with pytest.raises(RuntimeError, match="client is closed"):
        index.identify(QUERIES)


def test_without_dask_the_error_names_the_extra():
    code = "import sys, bitvec; sys.modules['distributed'] = None; bitvec.distributed.ShardedIdentifier([[1]])"
    assert "`dask` extra" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
