"""One shard on a worker: how it is built or loaded, and what the client is told of it."""

import os
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bitvec.distributed.row_labels import Labels
from bitvec.identify import Identifier
from bitvec.identify.cells import Array, is_pandas
from bitvec.identify.symbol_schema import SymbolSchema
from bitvec.identify.symbols import NUMBER, TEXT
from bitvec.storage import load

FINGERPRINT_ROWS, FINGERPRINT_CELLS = 1024, 1 << 20


class Summary(NamedTuple):
    settings: dict[str, Any]
    """What all shards must agree on."""
    holds: Array | None
    """For symbols, whether each column has numbers or texts."""
    id_kind: str
    n_live: int
    n_rows: int
    """With the removed ones, which keep their numbers."""
    n_bytes: int
    fingerprint: tuple[int, ...]
    """Tells a shard that Dask made again from a source that has changed meanwhile."""
    labels: list[Labels]
    """Of each partition, if a pandas index had to be judged."""


class Shard:
    def __init__(self, index: Identifier, stamp: tuple[int, ...], labels: list[Labels]) -> None:
        snapshot, schema = index._snapshot, index._snapshot.schema
        missing = schema.coder.missing if isinstance(schema, SymbolSchema) else getattr(schema, "missing", ())
        names = ("kind", "n_positions", "columns", "bitorder", "min_overlap")
        self.index = index
        self.summary = Summary(
            {name: getattr(index, name) for name in names} | {"missing": set(missing)},
            schema.traits & (NUMBER | TEXT) if isinstance(schema, SymbolSchema) else None,
            snapshot.id_kind,
            len(index),
            snapshot.next_row,
            index.footprint().total_bytes,
            (snapshot.next_row, sample_checksum(index), *stamp),
            labels,
        )

    def __sizeof__(self) -> int:
        """Dask reads this, and so sends the queries to the shard rather than the shard to the queries."""
        return self.summary.n_bytes

    def checked(self, fingerprint: tuple[int, ...]) -> Identifier:
        if fingerprint != self.summary.fingerprint:
            raise ValueError(
                "a lost shard was made again, but its source has changed or gives its rows in another order: "
                "build the index again"
            )
        return self.index


def sample_checksum(index: Identifier) -> int:
    """Of the patterns and ids of some evenly spaced rows."""
    if not len(index):
        return 0
    count = max(1, min(FINGERPRINT_ROWS, FINGERPRINT_CELLS // index.n_positions))
    rows = index.rows[:: -(-len(index) // count)]
    values, flags = index._snapshot.cells_of(rows)
    cells = np.ascontiguousarray(values if flags is None else np.where(flags, 0, values), np.uint64)
    return zlib.crc32(ascii(index._snapshot.ids_of(rows).tolist()).encode(), zlib.crc32(cells.data))


def summarise(shard: Shard | None) -> Summary | None:
    return None if shard is None else shard.summary


def joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if is_pandas(parts[0], "DataFrame") or is_pandas(parts[0], "Series"):
        import pandas

        return pandas.concat(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


@dataclass(frozen=True)
class Recipe:
    """How partitions become a shard."""

    packed: bool
    options: dict[str, Any]
    id_column: str | int | None = None
    index_as_ids: bool = False
    """Take a pandas index for ids even where it only counts."""

    def build(self, parts: list[Any], id_parts: list[Any] | None, threads: int) -> Shard | None:
        """None if the partitions have no rows."""
        for part, part_ids in zip(parts, id_parts or (), strict=False):
            if len(part) != len(part_ids):
                raise ValueError(f"a partition has {len(part_ids):,} ids for {len(part):,} patterns")
        parts = [part for part in parts if len(part)]
        if not parts:
            return None
        patterns, ids, labels = joined(parts), None, []
        if id_parts is not None:
            ids = joined([part for part in id_parts if len(part)])
        elif self.id_column is not None:
            ids, patterns = patterns[self.id_column], patterns.drop(columns=self.id_column)
        elif is_pandas(patterns, "DataFrame") or is_pandas(patterns, "Series"):
            labels = [Labels.of(part.index) for part in parts]
            if self.index_as_ids or not all(label.counted for label in labels):
                ids = patterns.index
            else:
                patterns = patterns.reset_index(drop=True)
        make = Identifier.from_bits if self.packed else Identifier
        return Shard(make(patterns, ids, threads=threads, **self.options), (), labels)


def load_shard(path: str, verify: bool) -> Shard:
    status = os.stat(path)
    index = load(path, verify=verify)
    if not isinstance(index, Identifier):
        raise ValueError(f"{path} holds a {type(index).__name__}, not an index")
    return Shard(index, (status.st_size, status.st_mtime_ns), [])


def check_agreement(summaries: list[Summary], names: list[str]) -> None:
    """Refuse shards that could not have been one index."""
    first = next((i for i, summary in enumerate(summaries) if summary.n_rows), 0)
    model, held = summaries[first], np.zeros(1, np.uint8)
    for summary, name in zip(summaries, names, strict=True):
        settings = summary.settings | ({"kind of ids": summary.id_kind} if summary.n_rows else {})
        for setting, value in settings.items():
            if value != (wanted := model.settings.get(setting, model.id_kind)):
                raise ValueError(
                    f"the shards differ in {setting}: {names[first]} has {wanted!r:.200}, but {name} {value!r:.200}"
                )
        held = held if summary.holds is None else held | summary.holds
    for position in np.flatnonzero(held == NUMBER | TEXT)[:1].tolist():
        columns = model.settings["columns"]
        raise TypeError(f"column {columns[position] if columns else position!r} mixes numbers and text")
