"""Patterns of bits: hashes in hex or decimal, FPS fingerprints and packed arrays."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import whole_number
from bitvec.readers.arrays import Array
from bitvec.readers.grid import MAX_COLUMNS, Block, Layout, quote
from bitvec.readers.headings import column_cells, mostly
from bitvec.readers.kinds import HEX
from bitvec.readers.list_layout import list_layout, records, usual_length
from bitvec.readers.numbers import whole_number_of
from bitvec.readers.task import Task
from bitvec_ext.cells import NUMBER, Cells, read_hex, read_numbers

MAX_BITS = 8 * MAX_COLUMNS
DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,19}")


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
            if kind != "fps":
                self.layout = list_layout(task, "hex", n_bits and -(-n_bits // 4))
            if len(self.layout.columns) > 1:
                raise task.error("a hash is in one column, but several were chosen")
            cells = column_cells(records(task, self.layout), self.layout.columns[0])
            if kind == "hex" and task.options.kind is None and _are_decimal(task, self.layout, cells):
                self._kind = "decimal"
            digits = (cell.lower().removeprefix("0x") for cell in cells if HEX.fullmatch(cell))
            found = 4 * (usual_length(digits) or 0)
            if self._kind == "decimal":
                found = n_bits or task.grid.integer_bits(self.layout.columns[0]) or 64
                if found not in range(8, 65, 8):
                    raise task.error(f"a decimal hash has 1 to 8 whole bytes, not {found:,} bits")
        if n_bits is None and not found:
            raise task.error("holds no hashes", next(iter(records(task, self.layout)), None))
        self._n_bits = whole_number("the number of bits", found if n_bits is None else n_bits, 1)
        if self._n_bits > MAX_BITS:
            raise task.error(f"has patterns of {self._n_bits:,} bits; the limit is {MAX_BITS:,}")
        self._n_bytes = -(-self._n_bits // 8)
        # Bits that end in the first half of a byte may be written with or without its second digit.
        whole_bytes = self._bitorder == "little" or found == 8 * self._n_bytes
        self._n_digits = 2 * self._n_bytes if whole_bytes else -(-self._n_bits // 4)
        if kind == "bits" and -(-found // 8) != self._n_bytes:
            raise task.error(f"has {found:,} bits a pattern, not {self._n_bits:,}")

    def decode(self, block: Block) -> NDArray[np.uint8]:
        if isinstance(block.cells, np.ndarray):
            packed = self._packed(block.cells)
        elif self._kind == "decimal":
            packed = self._packed(_decimal_hashes(block, block.cells[0], self._n_bits))[:, -self._n_bytes :]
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
        noun = {"fps": "fingerprints", "bits": "packed patterns"}.get(self._kind, f"{self._kind} hashes")
        return f"{noun} of {self._n_bits:,} bits"

    def settings(self) -> dict[str, Any]:
        return {"kind": self._kind, "n_bits": self._n_bits, "bitorder": self._bitorder}


def _are_decimal(task: Task, layout: Layout, cells: list[str]) -> bool:
    """Whether hashes are whole numbers, as databases keep them, where nobody has said."""
    if task.grid.integer_bits(layout.columns[0]):
        return True
    if not mostly(cells, DECIMAL.fullmatch) or any(re.search("^0.|[a-fA-F]", cell) for cell in cells):
        return False
    if task.like is not None:
        return task.remembered.get("kind") == "decimal"
    if set("".join(cells)) <= set("01"):
        return False  # Binary digits are as far apart when they are read as hex.
    raise task.error(f"the hashes in {layout.label(0)} have no letters: choose --as decimal or --as hex")


def _decimal_hashes(block: Block, cells: Cells, n_bits: int) -> NDArray[np.uint64]:
    """A negative number has the bits of its two's complement."""
    negative = cells.initials() == ord("-")
    values, forms = read_numbers([cells.without_sign() if negative.any() else cells])
    fits = np.where(negative, values[:, 0] <= 2 ** (n_bits - 1), values[:, 0] <= 2**n_bits - 1)
    block.reject(~fits | (forms[:, 0] != NUMBER), lambda row: f"{quote(cells[row])} is no integer of {n_bits} bits")
    return np.where(negative[:, None], -values, values)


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
