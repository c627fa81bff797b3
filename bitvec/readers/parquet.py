"""Parquet, read by pyarrow. A table of integers stays numbers, and any other is read as text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from bitvec.readers.grid import BLOCK_CELLS, Block, Layout, Row, cells_of, sample_size
from bitvec.readers.source import ReadError, Source
from bitvec_ext.cells import Cells


class Parquet:
    format = "Parquet"
    header: bool | None = True

    def __init__(self, source: Source) -> None:
        self._source = source
        with self._naming_faults():
            # The table of contents is at the end, so a stream has to be read whole.
            seekable = source.is_regular and not source.is_compressed
            content = source.name if seekable else pa.py_buffer(source.stream.read())
            # Read a page at a time, rather than a row group, which may be the whole file.
            self._file = parquet.ParquetFile(content, buffer_size=1 << 14, pre_buffer=False)
            schema = self._file.schema_arrow
            # A DataFrame's index is stored last. It is shown first and unnamed, as in a CSV file.
            index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
            self._names = sorted(schema.names, key=lambda name: name not in index[:1])
            self.sample = [Row(0, ["" if name in index[:1] else name.strip() for name in self._names])]
            batch = next(self._file.iter_batches(sample_size(len(self._names)), use_threads=False), None)
            if batch is not None:
                columns = [_sampled(batch.column(name)) for name in self._names]
                self.sample += [Row(1, list(cells)) for cells in zip(*columns, strict=True)]

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        names = [self._names[column] for column in layout.wanted]
        start = 0
        with self._naming_faults():
            # No power of two, at which the columns would evict each other from the cache as they become rows.
            n_rows = max(1024, BLOCK_CELLS // max(len(names), 32)) | 8
            for batch in self._file.iter_batches(n_rows, columns=list(dict.fromkeys(names)), use_threads=False):
                yield partial(self._parse, [batch.column(name) for name in names], layout, start)
                start += batch.num_rows

    def _parse(self, columns: list[Any], layout: Layout, start: int) -> Block:
        with self._naming_faults():
            ids = None if layout.id_column is None else _text(columns.pop())
            cells = _numbers(columns) if len(columns) > 1 else None
            return Block(
                [_text(column) for column in columns] if cells is None else cells,
                ids,
                lambda row: f"row {start + row + 1}",
            )

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, ReadError):
            raise
        except (AttributeError, KeyError, OSError, ValueError, pa.ArrowException) as error:
            raise self._source.error(f"cannot be read as Parquet ({error})") from error


def _numbers(columns: list[Any]) -> Any:
    """The columns as one array, masked where null, if they are integers that one type can hold."""
    if not all(pa.types.is_integer(column.type) for column in columns):
        return None
    arrays = [(column.fill_null(0) if column.null_count else column).to_numpy() for column in columns]
    if np.result_type(*{array.dtype for array in arrays}).kind == "f":
        return None
    values = np.stack(arrays).T
    if not any(column.null_count for column in columns):
        return values
    nulls = np.stack([column.is_null().to_numpy(zero_copy_only=False) for column in columns])
    return np.ma.MaskedArray(values, nulls.T)


def _sampled(column: Any) -> list[str]:
    """Lists and raw bytes are no fault until their column is asked for."""
    with suppress(ValueError, pa.ArrowException):
        return _text(column).tolist()
    return ["[...]"] * len(column)


def _text(column: Any) -> Cells:
    if pa.types.is_nested(column.type):
        raise ValueError(f"a column holds {column.type}, not single values")
    if pa.types.is_floating(column.type):
        # Through NumPy, NaN becomes null. Whole numbers are spelt as integers, never with an exponent.
        column = pa.array(column.to_numpy(zero_copy_only=False), pa.float64(), from_pandas=True)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    column = column.cast(pa.string())
    column.validate(full=True)
    return cells_of(column.fill_null("") if column.null_count else column)
