"""The client's side: it holds only futures, submits tasks and joins the answers of batches."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import itemgetter
from typing import Any
from uuid import uuid4

import numpy as np

from bitvec.distributed import folder, partitions, row_labels
from bitvec.distributed.answering import Answer, Place, Question, find_ids, joined_answers
from bitvec.distributed.cluster import Cluster, gathered
from bitvec.distributed.shard import Recipe, Summary, check_agreement, load_shard, summarise
from bitvec.engine.checks import whole_number
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import Progress, thread_count
from bitvec.identify import Identification, Matches, Neighbours
from bitvec.identify.arguments import distance_limits
from bitvec.identify.cells import MAX_PATTERNS, MAX_POSITIONS, Array
from bitvec.identify.ids import Ids
from bitvec.storage.atomic import FilePath

# A batch is cut so that all shards together can give it no more hits than this, except for `within`.
BATCH_HITS = 1 << 22
# Rounds of batches under way: one travels, one waits, one is searched and one is merged. More would only take memory.
ROUNDS_AT_ONCE = 4


class ShardedIdentifier:
    """An `Identifier` whose rows are spread over Dask workers, and which answers exactly as one index would.

    `patterns` is a Dask array or DataFrame, or a Dask Series of sequences. They never pass through the client.

    ids: a Dask array or Series, an array, or a column's name. By default a DataFrame's index, unless that only
        counts the rows, and else the row numbers.
    client: by default the current one.
    n_shards: at most one a partition. By default one for each worker, a multiple of that for large data, and
        fewer for an array that is small beside a worker's memory. Workers to spare hold copies of the shards, and
        share out the queries.
    memory: the budget of each shard.
    threads: for building each shard; by default those of its worker.
    The other arguments are those of `Identifier`.
    """

    def __init__(
        self,
        patterns: Any,
        ids: Any = None,
        *,
        client: Any = None,
        n_shards: int | None = None,
        columns: Sequence[str | int] | None = None,
        missing: Any = None,
        min_overlap: float = 0.5,
        memory: int | str | None = None,
        expected_distance: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        options = {"columns": columns, "missing": missing, "min_overlap": min_overlap}
        recipe = Recipe(False, options | {"memory": memory, "expected_distance": expected_distance})
        self._connect(client)._build(patterns, ids, recipe, n_shards, threads, progress)

    @classmethod
    def from_bits(
        cls,
        packed: Any,
        ids: Any = None,
        *,
        client: Any = None,
        n_shards: int | None = None,
        n_bits: int | None = None,
        bitorder: str = "big",
        memory: int | str | None = None,
        expected_distance: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> "ShardedIdentifier":
        """Shards of a Dask array of (M, bytes) uint8 codes. Distances are in bits."""
        options = {"n_bits": n_bits, "bitorder": bitorder}
        recipe = Recipe(True, options | {"memory": memory, "expected_distance": expected_distance})
        self = cls.__new__(cls)._connect(client)
        self._build(packed, ids, recipe, n_shards, threads, progress)
        return self

    @classmethod
    def from_files(
        cls,
        paths: Iterable[FilePath],
        *,
        client: Any = None,
        verify: bool = True,
        progress: Progress | None = None,
    ) -> "ShardedIdentifier":
        """Saved indexes as the shards, with their rows numbered on in this order. Every worker must see them."""
        if isinstance(paths, str | os.PathLike):
            raise TypeError(f"paths must be a list of files, not {paths!r}: a saved folder is opened by `load`")
        self = cls.__new__(cls)._connect(client)
        self._open([os.path.abspath(path) for path in paths], verify, progress)
        return self

    @classmethod
    def load(
        cls, directory: FilePath, *, client: Any = None, verify: bool = True, progress: Progress | None = None
    ) -> "ShardedIdentifier":
        """The index that `save` wrote. The workers map its files, on a cluster of any size."""
        self, directory = cls.__new__(cls)._connect(client), os.path.abspath(directory)
        names = self._cluster.submit("list", partial(folder.read_list, directory)).result()
        paths = [os.path.join(directory, name) for name in names]
        return cls.from_files(paths, client=self._cluster.client, verify=verify, progress=progress)

    def save(self, directory: FilePath, *, progress: Progress | None = None) -> None:
        """Each worker writes its shards to a folder that all share. If this fails, what was there stays whole."""
        directory, token = os.path.abspath(directory), uuid4().hex
        earlier = self._cluster.submit("list", partial(folder.earlier_names, directory)).result()
        if [os.path.join(directory, name) for name in earlier] == self._names:
            return  # These files are the shards, which Dask reads again if it loses one.
        names = [folder.shard_name(number, token) for number in range(self.n_shards)]
        saving = [
            self._cluster.submit(
                "save", partial(folder.save_shard, os.path.join(directory, name), place.fingerprint), shard
            )
            for name, place, shard in zip(names, self._places, self._shards, strict=True)
        ]
        try:
            gathered(saving, progress)
        except (Exception, KeyboardInterrupt):
            self._cluster.distributed.wait(saving)
            self._cluster.submit("discard", partial(folder.discard, directory, names)).result()
            raise
        self._cluster.submit("publish", partial(folder.publish, directory, names)).result()
        if not set(earlier).isdisjoint(map(os.path.basename, self._names)):
            # Some of its own files have just been deleted, so a lost shard must come from the new ones.
            self._open([os.path.join(directory, name) for name in names], False, None)

    def _connect(self, client: Any) -> "ShardedIdentifier":
        self._cluster = Cluster(client)
        return self

    def _open(self, paths: list[str], verify: bool, progress: Progress | None) -> None:
        calls = [(partial(load_shard, path, verify),) for path in paths]
        self._adopt(*self._cluster.deal(calls, len(calls), summarise, progress), paths)

    def _build(
        self,
        patterns: Any,
        ids: Any,
        recipe: Recipe,
        n_shards: int | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        workers = self._cluster.worker_threads()
        parts, id_parts = partitions.partitions_of(patterns), None
        if isinstance(ids, str | int):
            if ids not in getattr(patterns, "columns", ()):
                raise ValueError(f"ids={ids!r} names no column of the patterns")
            recipe = replace(recipe, id_column=ids)
        elif ids is not None:
            id_parts = partitions.id_partitions(ids, patterns)
        ranges = partitions.shard_ranges(
            patterns, len(parts), n_shards, max(1, len(workers)), self._cluster.worker_bytes()
        )
        threads = min(workers.values(), default=1) if threads is None else thread_count(threads)

        def calls(build: Callable[..., Any]) -> Iterator[tuple[Any, ...]]:
            """A generator, so that no future keeps a partition in memory once its shard is built."""
            futures = self._cluster.client.compute([*parts, *(id_parts or ())], optimize_graph=False)
            for chosen in ranges:
                yield build, futures[chosen], id_parts and futures[len(parts) :][chosen]

        def make(recipe: Recipe) -> tuple[list[list[Any]], list[Summary | None]]:
            return self._cluster.deal(calls(partial(recipe.build, threads=threads)), len(ranges), summarise, progress)

        shards, summaries = make(recipe)
        if row_labels.misread([summary.labels for summary in summaries if summary]):
            # Some partitions' indexes look like counts, but all together they are ids.
            del shards
            shards, summaries = make(replace(recipe, index_as_ids=True))
        self._adopt(shards, summaries, [f"the shard from partition {chosen.start}" for chosen in ranges])

    def _adopt(self, shards: list[list[Any]], summaries: list[Summary | None], names: list[str]) -> None:
        self._copies = [copies for copies, summary in zip(shards, summaries, strict=True) if summary]
        self._shards = [copies[0] for copies in self._copies]
        self._names = [name for name, summary in zip(names, summaries, strict=True) if summary]
        kept = [summary for summary in summaries if summary]
        if not kept:
            raise ValueError("there are no patterns to index")
        check_agreement(kept, self._names)
        first_rows = accumulate((summary.n_rows for summary in kept), initial=0)
        self._places = [Place(row, summary.fingerprint) for summary, row in zip(kept, first_rows, strict=False)]
        self._settings, self._length = kept[0].settings, sum(summary.n_live for summary in kept)
        self.shard_bytes = [summary.n_bytes for summary in kept]
        """The memory of one copy of each shard."""

    def identify(
        self,
        queries: Any,
        *,
        max_distance: Any = None,
        min_margin: int = 1,
        among: Any = None,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> Identification:
        """As `Identifier.identify`. `threads` is for each task, of which a worker runs several at once."""
        margin = min(whole_number("min_margin", min_margin), MAX_POSITIONS + 1)
        question = Question(0, thread_count(threads), margin=margin)
        return Identification(*self._answer(question, queries, "max_distance", max_distance, among, progress))

    def search(
        self,
        queries: Any,
        k: int,
        *,
        max_distance: Any = None,
        among: Any = None,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> Neighbours:
        """As `Identifier.search`."""
        question = Question(0, thread_count(threads), k=whole_number("k", k, 1, MAX_PATTERNS))
        return Neighbours(*self._answer(question, queries, "max_distance", max_distance, among, progress))

    def within(
        self, queries: Any, radius: Any, *, among: Any = None, threads: int = 1, progress: Progress | None = None
    ) -> Matches:
        """As `Identifier.within`."""
        return Matches(*self._answer(Question(0, thread_count(threads)), queries, "radius", radius, among, progress))

    def _answer(
        self, question: Question, queries: Any, name: str, limits: Any, among: Any, progress: Progress | None
    ) -> tuple[Array, Callable[[Array], Array]]:
        lazy = partitions.is_collection(queries)
        queries, count = (queries, None) if lazy else partitions.counted(queries, self.kind)
        if lazy and np.ndim(limits):
            raise ValueError(f"{name} must be one number when the queries are a Dask collection")
        limits = distance_limits(name, limits, 1 if count is None else count, self.n_positions)
        if question.k is not None:
            require_memory(f"an answer of k={question.k:,}", 48 * (count or 1) * question.k)
        subsets = [None] * self.n_shards if among is None else self._subsets(Ids.of(among).distinct())
        n_side_by_side = max(1, -(-sum(self._cluster.worker_threads().values()) // self.n_shards))
        waiting: deque[Any] = deque()
        answers: list[Answer] = []

        def receive() -> None:
            done = sum(answer.n_queries for answer in answers)
            try:
                answers.append(waiting.popleft().result().after(done))
            except ValueError as error:
                raise (ValueError(f"in the batch that begins at query {done:,}: {error}") if done else error) from None
            if progress is not None:
                progress(done + answers[-1].n_queries, count or done + answers[-1].n_queries)

        for turn, (chosen, batch) in enumerate(self._batches(queries, count, n_side_by_side, question.k or 2)):
            asked = replace(question, limits=limits[chosen] if isinstance(limits, np.ndarray) else limits)
            hits = [
                self._cluster.submit(
                    "ask", partial(asked.ask, place), copies[turn % len(copies)], batch, subset, priority=0
                )
                for place, copies, subset in zip(self._places, self._copies, subsets, strict=True)
            ]
            waiting.append(self._cluster.submit("merge", asked.merge, *hits))
            del hits, batch
            if len(waiting) == ROUNDS_AT_ONCE * n_side_by_side:
                receive()
        while waiting:
            receive()
        return joined_answers(answers, axis=2 if question.margin is not None else 1)

    def _batches(self, queries: Any, count: int | None, n_wanted: int, width: int) -> Iterator[tuple[slice, Any]]:
        """A future of each batch. Unlike scattered data, a task can be run again when its worker is lost."""
        if partitions.is_collection(queries):
            for part in partitions.query_partitions(queries, self.kind):
                yield slice(None), self._cluster.client.compute(part)
            return
        most = BATCH_HITS // (width * self.n_shards)
        batches = [(slice(None), queries)] if count is None else partitions.batches_of(queries, count, n_wanted, most)
        for chosen, batch in batches:
            yield chosen, self._cluster.submit("queries", partial(itemgetter(0), [batch]))

    def _subsets(self, wanted: Ids) -> list[Any]:
        """A future of each shard's share of these ids. An id that none has is a KeyError."""
        found = [
            self._cluster.submit("among", partial(find_ids, place, wanted), shard)
            for place, shard in zip(self._places, self._shards, strict=True)
        ]
        present = np.zeros(len(wanted), bool)
        for mask in [self._cluster.submit("present", itemgetter(0), future) for future in found]:
            present |= mask.result()
        for absent in wanted.at(np.flatnonzero(~present)[:1]).tolist():
            raise KeyError(f"no row has the id {absent!r}")
        return [self._cluster.submit("subset", itemgetter(1), future) for future in found]

    def __len__(self) -> int:
        return self._length

    @property
    def n_shards(self) -> int:
        return len(self._shards)

    @property
    def n_copies(self) -> int:
        """Of each shard."""
        return len(self._copies[0])

    @property
    def kind(self) -> str:
        return str(self._settings["kind"])

    @property
    def n_positions(self) -> int:
        return int(self._settings["n_positions"])

    def __repr__(self) -> str:
        return (
            f"<ShardedIdentifier of {len(self):,} patterns x {self.n_positions:,} positions ({self.kind}) "
            f"in {self.n_shards:,} shards>"
        )
