"""Parquet, read by pyarrow. A table of integers stays numbers, and any other is read as text.

A column of lists, as sketches are often kept, is as many columns as its first list is long.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from bitvec.readers.grid import BLOCK_CELLS, MAX_COLUMNS, Block, Grid, Layout, Row, cells_of, quote, sample_size
from bitvec.readers.source import ReadError, Source
from bitvec_ext.cells import Cells

# Columns of integers hold no codes to look for, so a few rows show all that there is to see.
INTEGER_SAMPLE_ROWS = 24


class _Column(NamedTuple):
    field: str
    item: int | None
    """Its place in each list, if the field holds lists."""


class Parquet(Grid):
    format = "Parquet"
    header = True

    def __init__(self, source: Source, use_threads: bool) -> None:
        self._source, self._use_threads = source, use_threads
        with self._naming_faults():
            # The table of contents is at the end, so a stream has to be read whole.
            seekable = source.is_regular and not source.is_compressed
            content = source.name if seekable else pa.py_buffer(source.stream.read())
            # Read a page at a time, rather than a row group, which may be the whole file.
            self._file = parquet.ParquetFile(content, buffer_size=1 << 14, pre_buffer=False)
            self.expected_rows = self._file.metadata.num_rows
            self._read_sample(self._file.schema_arrow)

    def _read_sample(self, schema: Any) -> None:
        types = dict(zip(schema.names, schema.types, strict=True))
        if len(types) < len(schema.names):
            raise self._source.error(f"the column {quote(max(types, key=schema.names.count))} appears more than once")
        # A DataFrame's index is stored last. It is shown first and unnamed, as in a CSV file.
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)][:1]
        item_types = {name: _item_type(kind) or kind for name, kind in types.items()}
        self._bits = {name: kind.bit_width for name, kind in item_types.items() if pa.types.is_integer(kind)}
        n_rows = INTEGER_SAMPLE_ROWS if len(self._bits) >= len(types) - 1 else sample_size(len(types))
        batch = next(self._file.iter_batches(n_rows, use_threads=False), None)
        fields = {} if batch is None else dict(zip(batch.schema.names, batch.columns, strict=True))
        self._lengths = {name: _first_length(fields.get(name)) for name, kind in types.items() if _item_type(kind)}
        if (width := len(types) + sum(length - 1 for length in self._lengths.values())) > MAX_COLUMNS:
            raise self._source.error(f"has {width:,} columns; the limit is {MAX_COLUMNS:,}")
        self._columns = [
            _Column(name, item)
            for name in sorted(types, key=lambda name: name not in index)
            for item in (range(self._lengths[name]) if name in self._lengths else [None])
        ]
        self._raw = {name for name, column in fields.items() if _holds_raw_bytes(column)}
        self.sample = [Row(0, ["" if column.field in index else _name(column) for column in self._columns])]
        if fields:
            columns = map(_sampled, self._chosen(fields, self._columns)[0])
            self.sample += [Row(1, list(cells)) for cells in zip(*columns, strict=True)]

    def integer_bits(self, column: int) -> int | None:
        return self._bits.get(self._columns[column].field)

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        wanted, start = [self._columns[column] for column in layout.wanted], 0
        names = list(dict.fromkeys(column.field for column in wanted))
        with self._naming_faults():
            # No power of two, at which the columns would evict each other from the cache as they become rows.
            n_rows = max(1024, BLOCK_CELLS // max(len(wanted), 32)) | 8
            for batch in self._file.iter_batches(n_rows, columns=names, use_threads=self._use_threads):
                yield partial(self._parse, {name: batch.column(name) for name in names}, wanted, layout, start)
                start += batch.num_rows

    def _parse(self, fields: dict[str, Any], wanted: list[_Column], layout: Layout, start: int) -> Block:
        with self._naming_faults():
            columns, lengths = self._chosen(fields, wanted)
            ids = None if layout.id_column is None else _text(columns.pop())
            cells = _numbers(columns) if len(columns) > 1 else None
            block = Block(list(map(_text, columns)) if cells is None else cells, ids, lambda r: f"row {start + r + 1}")
        for name, found in lengths.items():
            block.reject(found != self._lengths[name], partial(self._wrong_length, name, found))
        return block

    def _wrong_length(self, name: str, lengths: NDArray[np.integer], row: int) -> str:
        return f"the list in column {quote(name)} has {lengths[row]:,} items, not {self._lengths[name]:,}"

    def _chosen(self, fields: dict[str, Any], wanted: list[_Column]) -> tuple[list[Any], dict[str, NDArray[Any]]]:
        """The arrays of these columns, and the length of every list. One of a wrong length gives nulls."""
        lengths, items = {}, {}
        fields = {name: _as_hex(column) if name in self._raw else column for name, column in fields.items()}
        for name in filter(self._lengths.__contains__, fields):
            from pyarrow import compute

            lengths[name] = compute.list_value_length(fields[name]).fill_null(0).to_numpy()
            items[name] = _items(fields[name].flatten(), lengths[name], self._lengths[name])
        return [fields[name] if item is None else items[name][item] for name, item in wanted], lengths

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, ReadError):
            raise
        except (AttributeError, KeyError, OSError, ValueError, pa.ArrowException) as error:
            raise self._source.error(f"cannot be read as Parquet ({error})") from error


def _name(column: _Column) -> str:
    return column.field.strip() + ("" if column.item is None else f"[{column.item}]")


def _item_type(kind: Any) -> Any:
    """None unless the type is a list."""
    return kind.value_type if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) else None


def _first_length(lists: Any) -> int:
    return next((len(one.values) for one in lists or () if one.is_valid and len(one.values)), 1)


def _items(flat: Any, lengths: NDArray[np.integer], length: int) -> list[Any]:
    """An array for each place in the lists, whose items stand one after another in `flat`."""
    starts, wrong = np.cumsum(lengths, dtype=np.int64) - lengths, lengths != length
    return [flat.take(pa.array(starts + item, mask=wrong if wrong.any() else None)) for item in range(length)]


def _numbers(columns: list[Any]) -> Any:
    """The columns as one array, masked where null, if they are integers that one type can hold."""
    if not all(pa.types.is_integer(column.type) for column in columns):
        return None
    arrays = [np.from_dlpack(column.fill_null(0) if column.null_count else column) for column in columns]
    if np.result_type(*{array.dtype for array in arrays}).kind == "f":
        return None
    values = np.stack(arrays).T
    if not any(column.null_count for column in columns):
        return values
    nulls = np.stack([column.is_null().to_numpy(zero_copy_only=False) for column in columns])
    return np.ma.MaskedArray(values, nulls.T)


def _sampled(column: Any) -> list[str]:
    """Nested values are no fault until their column is asked for."""
    with suppress(ValueError, pa.ArrowException):
        return _text(column).tolist()
    return ["[...]"] * len(column)


def _text(column: Any) -> Cells:
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"a column holds {kind}, not single values")
    if pa.types.is_floating(kind):
        # Through NumPy, NaN becomes null. Whole numbers are spelt as integers, never with an exponent.
        column = pa.array(column.to_numpy(zero_copy_only=False), pa.float64(), from_pandas=True)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    column = column.cast(pa.string())
    column.validate(full=True)
    return cells_of(column.fill_null("") if column.null_count else column)


def _holds_raw_bytes(column: Any) -> bool:
    """Some programs store text as bytes too."""
    kind = column.type
    if not (pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)):
        return False
    return not all(value.decode(errors="surrogateescape").isprintable() for value in column.to_pylist() if value)


def _as_hex(column: Any) -> Any:
    """With 0x in front, so that the digits are never taken for a number."""
    return pa.array([value and "0x" + value.hex() for value in column.to_pylist()], pa.string())
