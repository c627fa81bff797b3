"""NumPy's .npy and MNIST's IDX. The first axis counts the patterns, and the others are flattened."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bitvec.readers.grid import BLOCK_CELLS, MAX_COLUMNS, SAMPLE_ROWS, Block, Grid, Layout, Row
from bitvec.readers.source import Source
from bitvec_ext.cells import Cells

IDX_START = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x08]")
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
READ_BYTES = 1 << 24


def starts_as_array(source: Source) -> bool:
    return source.start.startswith(npy.MAGIC_PREFIX) or bool(IDX_START.match(source.start))


class Array(Grid):
    header = False

    def __init__(self, source: Source) -> None:
        self._source = source
        self.format = ".npy" if source.start.startswith(npy.MAGIC_PREFIX) else "IDX"
        self.shape, self._by_column, self.dtype = self._read_header()
        if self.dtype.kind not in "biufSU" or not self.dtype.itemsize:
            raise source.error(f"holds {self.dtype} values, not numbers or strings")
        if not self.shape or min(self.shape) < 0 or 0 in self.shape[1:]:
            raise source.error(f"has the shape {self.shape}, which holds no patterns")
        self.width = math.prod(self.shape[1:])
        if self.width > MAX_COLUMNS:
            raise source.error(f"has {self.width:,} columns; the limit is {MAX_COLUMNS:,}")
        self.expected_rows = self.shape[0]
        self._chunks = self._read_chunks()
        self._first = next(self._chunks, np.empty((0, self.width), self.dtype))
        self.sample = [Row(1, list(self._text(row))) for row in self._first[: SAMPLE_ROWS if self.width == 1 else 2]]

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        start = 0
        for chunk in chain([self._first], self._chunks):
            yield partial(self._parse, chunk, layout, start)
            start += len(chunk)

    def _parse(self, chunk: NDArray[Any], layout: Layout, start: int) -> Block:
        ids = None if layout.id_column is None else self._text(chunk[:, layout.id_column])
        if layout.columns != list(range(self.width)):
            chunk = chunk[:, layout.columns]
        cells = [self._text(column) for column in chunk.T] if self.dtype.kind in "SU" else chunk
        return Block(cells, ids, lambda row: f"row {start + row + 1}")

    def _read_header(self) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        stream = self._source.stream
        if self.format == "IDX":
            _, _, code, n_axes = self._read(4)
            shape = np.frombuffer(self._read(4 * n_axes), ">u4")
            return tuple(shape.tolist()), False, np.dtype(IDX_TYPES[code])
        try:
            read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            return read(stream)
        except (SyntaxError, TokenError, TypeError, ValueError) as error:
            raise self._source.error(f"has a damaged header ({str(error)[:80]})") from error

    def _read_chunks(self) -> Iterator[NDArray[Any]]:
        n_rows, step = self.shape[0], max(1, BLOCK_CELLS // max(self.width, 32))
        if self._by_column:
            whole = self._values(n_rows).reshape(self.shape, order="F").reshape(n_rows, self.width)
        for start in range(0, n_rows, step):
            size = min(step, n_rows - start)
            yield whole[start : start + size] if self._by_column else self._values(size).reshape(size, -1)
        if self._source.stream.read(1):
            raise self._source.error(f"holds more data than its shape, {self.shape}, says")

    def _values(self, n_rows: int) -> NDArray[Any]:
        values = np.frombuffer(self._read(n_rows * self.width * self.dtype.itemsize), self.dtype)
        if self.dtype.kind == "b":
            return values.view(np.uint8).astype(bool)
        return values.astype(self.dtype.newbyteorder("="), copy=False)

    def _read(self, n_bytes: int) -> bytes:
        """Piece by piece, so that a size which a damaged header claims is never allocated."""
        pieces = []
        while n_bytes:
            pieces.append(self._source.stream.read(min(n_bytes, READ_BYTES)))
            if not pieces[-1]:
                raise self._source.error("is cut short")
            n_bytes -= len(pieces[-1])
        return b"".join(pieces)

    def _text(self, values: NDArray[Any]) -> Cells:
        try:
            if values.dtype.kind == "S":
                return Cells.from_list([value.decode() for value in values.tolist()])
            if values.dtype.kind == "U":
                np.ascontiguousarray(values).tobytes().decode("utf-32-le")  # NumPy trusts its code points.
            return Cells.from_list(list(map(str, values.tolist())))
        except UnicodeError:
            raise self._source.error("holds strings that are not valid Unicode") from None
