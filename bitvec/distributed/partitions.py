"""Cuts Dask collections into the partitions of each shard, and queries into batches."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bitvec.engine.checks import import_extra, whole_number
from bitvec.identify.cells import is_pandas
from bitvec.identify.frames import framed
from bitvec.identify.schema import as_bytes

# By default a shard takes about this much of an array, and no more than this many partitions of unknown size.
SHARD_BYTES, SHARD_PARTITIONS = 1 << 30, 8
# A search of half the rows takes well over half the time, so a shard is copied rather than cut further if its
# patterns take no more than these bytes, or this share of a worker's memory. Its tables take a few times as much.
SMALL_SHARD_BYTES, SMALL_SHARD_SHARE = 1 << 26, 1 / 16
# Queries travel through the scheduler, which warns at 10 MB.
BATCH_BYTES = 1 << 22
FEWEST_IN_BATCH, SAMPLED_QUERIES = 256, 64


def is_collection(value: Any) -> bool:
    """A Dask array, DataFrame or Series. The class is asked, since a frame's columns are attributes too."""
    return hasattr(type(value), "to_delayed") and hasattr(value, "ndim")


def is_array(collection: Any) -> bool:
    return hasattr(type(collection), "chunks")


def partitions_of(collection: Any) -> list[Any]:
    """A delayed object for each run of whole rows."""
    if not is_collection(collection):
        raise TypeError(
            f"patterns must be a Dask array or DataFrame, not a {type(collection).__name__}: "
            "use bitvec.Identifier for data that fits in one process"
        )
    if not is_array(collection):
        return list(collection.to_delayed())
    if collection.ndim not in (1, 2):
        raise ValueError(f"a Dask array of patterns must have one or two dimensions, not {collection.ndim}")
    whole_rows = collection.rechunk({1: -1}) if collection.numblocks[1:] > (1,) else collection
    return list(whole_rows.to_delayed().ravel())


def id_partitions(ids: Any, patterns: Any) -> list[Any]:
    """The ids, cut where the patterns are."""
    lengths = patterns.chunks[0] if is_array(patterns) else (math.nan,)
    if not math.isnan(sum(lengths)) and (is_array(ids) or not is_collection(ids)):
        if not is_collection(ids):
            # As objects, since NumPy would turn a mixture into text, and drop a text's last zero bytes.
            ids = np.asanyarray(ids) if hasattr(ids, "dtype") else np.array(ids, object)
            ids = import_extra("dask.array", "dask").from_array(ids, chunks=-1, name=False)
        if ids.shape != (sum(lengths),):
            raise ValueError(f"there are ids of shape {ids.shape} for {sum(lengths):,} patterns")
        ids = ids.rechunk((lengths,))
    parts = partitions_of(ids) if is_collection(ids) else []
    if len(parts) != (n_parts := patterns.numblocks[0] if is_array(patterns) else patterns.npartitions):
        raise ValueError(f"ids must be a column's name, or a Dask array or Series in the same {n_parts:,} partitions")
    return parts


def shard_ranges(patterns: Any, n_parts: int, n_shards: int | None, n_workers: int, worker_bytes: int) -> list[slice]:
    """Consecutive partitions for each shard. Every shard costs every query, so by default there are few."""
    if n_shards is None:
        n_bytes = patterns.nbytes if is_array(patterns) else math.nan
        least = n_parts / SHARD_PARTITIONS if math.isnan(n_bytes) else n_bytes / SHARD_BYTES
        small = min(SHARD_BYTES, max(SMALL_SHARD_BYTES, SMALL_SHARD_SHARE * worker_bytes))
        fewer = (n for n in range(1, n_workers) if n_workers % n == 0 and n_bytes <= n * small)
        n_shards = next(fewer, n_workers * max(1, math.ceil(least / n_workers)))
    n_shards = min(whole_number("n_shards", n_shards, 1), n_parts)
    return [slice(n_parts * i // n_shards, n_parts * (i + 1) // n_shards) for i in range(n_shards)]


def counted(queries: Any, kind: str) -> tuple[Any, int | None]:
    """The queries in a form that can be sliced, and their number; None for a single one that has no batch axis."""
    if isinstance(queries, Iterable) and not hasattr(queries, "__getitem__"):
        queries = list(queries)
    if kind == "bits":
        queries = as_bytes(queries)
    elif kind == "symbols":
        queries = framed(queries)
    if isinstance(queries, str | bytes) or not np.iterable(queries):
        return queries, None
    if not hasattr(queries, "ndim") and not isinstance(queries, list | tuple):
        queries = queries.tolist() if hasattr(queries, "tolist") else list(queries)
    if kind == "sequences" or not len(queries):
        return queries, len(queries)
    has_rows = queries.ndim > 1 if hasattr(queries, "ndim") else np.ndim(queries[0])
    return queries, len(queries) if has_rows else None


def query_partitions(queries: Any, kind: str) -> list[Any]:
    """A flat array of symbols or bytes is one query, however it is chunked."""
    flat = is_array(queries) and queries.ndim == 1 and kind != "sequences"
    return partitions_of(queries.rechunk(-1) if flat else queries)


def batches_of(queries: Any, count: int, n_wanted: int, most: int) -> Iterator[tuple[slice, Any]]:
    """Batches of at most `most` queries, and `n_wanted` of them or more if there are enough queries."""
    rows = queries.iloc if is_pandas(queries, "DataFrame") or is_pandas(queries, "Series") else queries
    # Dask's own pickler, which also takes the rows of `itertuples`.
    row_bytes = len(import_extra("cloudpickle", "dask").dumps(rows[:SAMPLED_QUERIES])) / max(
        1, min(count, SAMPLED_QUERIES)
    )
    longest, n_wanted = max(1, min(most, int(BATCH_BYTES / row_bytes))), max(1, n_wanted)
    # Whole rounds of equal batches, so that the workers finish together.
    n_batches = n_wanted * max(1, -(-count // (longest * n_wanted)))
    length = min(longest, max(FEWEST_IN_BATCH, -(-count // n_batches)))
    for start in range(0, max(1, count), length):
        yield slice(start, start + length), rows[start : start + length]
