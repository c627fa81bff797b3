"""Cuts Dask collections into the partitions of each shard, and queries into batches."""

import math
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from bitvec.engine.checks import import_extra, whole_number
from bitvec.identify.cells import is_pandas

# By default a shard takes about this much of an array, and no more than this many partitions of unknown size.
SHARD_BYTES, SHARD_PARTITIONS = 1 << 30, 8
# A search of half the rows takes well over half the time, so a shard is copied rather than cut further if its
# patterns take no more than these bytes, or this share of a worker's memory. Its tables take a few times as much.
SMALL_SHARD_BYTES, SMALL_SHARD_SHARE = 1 << 26, 1 / 16
# Queries travel through the scheduler, which warns at 10 MB.
BATCH_BYTES = 1 << 22
FEWEST_IN_BATCH, SAMPLED_QUERIES = 256, 64


def is_collection(value: Any) -> bool:
    return hasattr(value, "to_delayed")


def partitions_of(collection: Any) -> list[Any]:
    """A delayed object for each run of whole rows."""
    if not is_collection(collection):
        raise TypeError(
            f"patterns must be a Dask array or DataFrame, not a {type(collection).__name__}: "
            "use bitvec.Identifier for data that fits in one process"
        )
    if not hasattr(collection, "chunks"):
        return list(collection.to_delayed())
    if collection.ndim not in (1, 2):
        raise ValueError(f"a Dask array of patterns must have one or two dimensions, not {collection.ndim}")
    whole_rows = collection.rechunk({1: -1}) if collection.numblocks[1:] > (1,) else collection
    return list(whole_rows.to_delayed().ravel())


def id_partitions(ids: Any, patterns: Any) -> list[Any]:
    """The ids, cut where the patterns are."""
    lengths = patterns.chunks[0] if hasattr(patterns, "chunks") else (math.nan,)
    if not math.isnan(sum(lengths)) and (hasattr(ids, "chunks") or not is_collection(ids)):
        if not is_collection(ids):
            # As objects, since NumPy would turn a mixture into text, and drop a text's last zero bytes.
            ids = np.asarray(ids) if hasattr(ids, "dtype") else np.array(ids, object)
            ids = import_extra("dask.array", "dask").from_array(ids, chunks=-1, name=False)
        if ids.shape != (sum(lengths),):
            raise ValueError(f"there are ids of shape {ids.shape} for {sum(lengths):,} patterns")
        ids = ids.rechunk((lengths,))
    parts = partitions_of(ids) if is_collection(ids) else []
    if len(parts) != (n_parts := patterns.numblocks[0] if hasattr(patterns, "chunks") else patterns.npartitions):
        raise ValueError(f"ids must be a column's name, or a Dask array or Series in the same {n_parts:,} partitions")
    return parts


def shard_ranges(patterns: Any, n_parts: int, n_shards: int | None, n_workers: int, worker_bytes: int) -> list[slice]:
    """Consecutive partitions for each shard. Every shard costs every query, so by default there are few."""
    if n_shards is None:
        n_bytes = patterns.nbytes if hasattr(patterns, "chunks") else math.nan
        least = n_parts / SHARD_PARTITIONS if math.isnan(n_bytes) else n_bytes / SHARD_BYTES
        small = min(SHARD_BYTES, max(SMALL_SHARD_BYTES, SMALL_SHARD_SHARE * worker_bytes))
        fewer = (n for n in range(1, n_workers) if n_workers % n == 0 and n_bytes <= n * small)
        n_shards = next(fewer, n_workers * max(1, math.ceil(least / n_workers)))
    n_shards = min(whole_number("n_shards", n_shards, 1), n_parts)
    return [slice(n_parts * i // n_shards, n_parts * (i + 1) // n_shards) for i in range(n_shards)]


def count_queries(queries: Any, kind: str) -> int | None:
    """How many queries there are; None for a single one that has no batch axis."""
    if isinstance(queries, str | bytes | bytearray) or not hasattr(queries, "__len__"):
        return None
    if kind == "sequences":
        return len(queries)
    if hasattr(queries, "ndim"):
        return len(queries) if queries.ndim > 1 or queries.shape == (0,) else None
    first = next(iter(queries), ())
    return len(queries) if np.ndim(first) or (kind == "bits" and isinstance(first, bytes)) else None


def batches_of(queries: Any, count: int, n_wanted: int, most: int) -> Iterator[tuple[slice, Any]]:
    """Batches of at most `most` queries, and `n_wanted` of them or more if there are enough queries."""
    rows = queries.iloc if is_pandas(queries, "DataFrame") or is_pandas(queries, "Series") else queries
    row_bytes = len(pickle.dumps(rows[:SAMPLED_QUERIES])) / max(1, min(count, SAMPLED_QUERIES))
    longest, n_wanted = max(1, min(most, int(BATCH_BYTES / row_bytes))), max(1, n_wanted)
    # Whole rounds of equal batches, so that the workers finish together.
    n_batches = n_wanted * max(1, -(-count // (longest * n_wanted)))
    length = min(longest, max(FEWEST_IN_BATCH, -(-count // n_batches)))
    for start in range(0, max(1, count), length):
        yield slice(start, start + length), rows[start : start + length]
