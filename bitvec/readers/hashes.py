"""Patterns of bits: hex hashes, FPS fingerprints and packed arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import whole_number
from bitvec.readers.arrays import Array
from bitvec.readers.grid import MAX_COLUMNS, Block, Layout, quote
from bitvec.readers.headings import column_cells
from bitvec.readers.kinds import HEX
from bitvec.readers.list_layout import list_layout, records, usual_length
from bitvec.readers.numbers import whole_number_of
from bitvec.readers.task import Task
from bitvec_ext.cells import read_hex

MAX_BITS = 8 * MAX_COLUMNS


class Hashes:
    def __init__(self, task: Task, kind: str) -> None:
        self._task, self._kind = task, kind
        like, stated = task.like, task.options.length
        self._bitorder = like.bitorder if like is not None else "little" if kind == "fps" else "big"
        if kind == "fps":
            self.layout, stated = _fps_layout(task, stated)
        if like is not None and stated not in (None, like.n_positions):
            raise task.error(f"has {stated:,} bits a pattern, but the index has {like.n_positions:,}")
        n_bits = like.n_positions if like is not None else stated
        if isinstance(task.grid, Array) and kind == "bits":
            self.layout, found = _array_layout(task, task.grid)
        else:
            if kind == "hex":
                self.layout = list_layout(task, kind, n_bits and -(-n_bits // 4))
            if len(self.layout.columns) > 1:
                raise task.error("a hash is in one column, but several were chosen")
            cells = column_cells(records(task, self.layout), self.layout.columns[0])
            digits = (cell.lower().removeprefix("0x") for cell in cells if HEX.fullmatch(cell))
            found = 4 * (usual_length(digits) or 0)
        if n_bits is None and not found:
            raise task.error("holds no hashes", next(iter(records(task, self.layout)), None))
        self._n_bits = whole_number("the number of bits", found if n_bits is None else n_bits, 1, MAX_BITS)
        self._n_bytes = -(-self._n_bits // 8)
        # Bits that end in the first half of a byte may be written with or without its second digit.
        whole_bytes = self._bitorder == "little" or found == 8 * self._n_bytes
        self._n_digits = 2 * self._n_bytes if whole_bytes else -(-self._n_bits // 4)
        if kind == "bits" and -(-found // 8) != self._n_bytes:
            raise task.error(f"has {found:,} bits a pattern, not {self._n_bits:,}")

    def decode(self, block: Block) -> NDArray[np.uint8]:
        if isinstance(block.cells, np.ndarray):
            packed = self._packed(block.cells)
        else:
            cells = block.cells[0]
            packed, valid = read_hex(cells, self._n_digits)
            block.reject(~valid, lambda row: self._fault(cells[row]))
        if spare := -self._n_bits % 8:
            padding = 0xFF >> (8 - spare) if self._bitorder == "big" else 0xFF00 >> spare & 0xFF
            block.reject(packed[:, -1] & padding != 0, lambda row: f"sets a bit past the {self._n_bits:,} of a pattern")
        return packed[~block.invalid] if block.first_fault else packed

    def _packed(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        if values.dtype.kind == "b":
            return np.packbits(values, axis=1, bitorder="big" if self._bitorder == "big" else "little")
        # The high byte comes first, so that a number and its hex digits are the same pattern.
        return np.ascontiguousarray(values, values.dtype.newbyteorder(">")).view(np.uint8)

    def _fault(self, cell: str) -> str:
        if not HEX.fullmatch(cell):
            return f"{quote(cell)} is not a hex hash" if cell else "has no hash"
        return f"the hash has {len(cell.lower().removeprefix('0x')):,} digits, not {self._n_digits:,}"

    def join(self, pieces: Iterable[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        return np.concatenate([np.empty((0, self._n_bytes), np.uint8), *pieces])

    def describe(self) -> str:
        noun = {"hex": "hex hashes", "fps": "fingerprints", "bits": "packed patterns"}[self._kind]
        return f"{noun} of {self._n_bits:,} bits"

    def settings(self) -> dict[str, Any]:
        return {"kind": self._kind, "n_bits": self._n_bits, "bitorder": self._bitorder}


def _fps_layout(task: Task, n_bits: int | None) -> tuple[Layout, int | None]:
    rows = task.grid.sample
    for row in rows:
        key, _, value = row.cells[0].partition("=")
        if key.strip().lower() == "#num_bits":
            n_bits = whole_number_of(value.strip())
            if n_bits is None or not 1 <= n_bits <= MAX_BITS:
                raise task.error(f"num_bits is {quote(value)}, not a number from 1 to {MAX_BITS:,}", row)
    body = [row for row in rows if not row.cells[0].startswith("#")]
    has_ids = bool(column_cells(body, 1)) and task.options.id_column != "none"
    first_line = body[0].line if body else rows[-1].line + 1
    return Layout(first_line, 1 + has_ids, None, 1 if has_ids else None, [0], None, has_comments=True), n_bits


def _array_layout(task: Task, array: Array) -> tuple[Layout, int]:
    if array.dtype.kind == "f":
        raise task.error(f"holds {array.dtype} values, but packed bits are integers")
    bits_a_value = 1 if array.dtype.kind == "b" else 8 * array.dtype.itemsize
    return Layout(1, array.width, None, None, list(range(array.width)), None), array.width * bits_a_value
