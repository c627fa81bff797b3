"""Turns the bad cells of a table's block into a message about the first."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitvec.readers.grid import Block, Layout, quote
from bitvec.readers.source import Source

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Faults:
    source: Source
    layout: Layout
    block: Block
    positions: list[int]
    """The block's columns that the (rows, columns) masks are about."""

    def reject(self, cells: Mask | None, cause: str) -> None:
        """Mark their rows invalid."""
        if cells is not None:
            self.block.reject(np.asarray(cells.any(axis=1)), lambda row: f"{self._first(cells, row)} {cause}")

    def ask(self, cells: Mask | None) -> None:
        """Stop at a cell that has two readings, even if invalid rows are being skipped."""
        if cells is not None and cells.any():
            row = int(cells.any(axis=1).argmax())
            choice = "choose --as alleles if it means missing, or --as table if it is a value"
            raise self.source.error(f"has {self._first(cells, row)}: {choice}", self.block.place(row))

    def _first(self, cells: Mask, row: int) -> str:
        position, table = self.positions[int(cells[row].argmax())], self.block.cells
        cell = str(table[row, position]) if isinstance(table, np.ndarray) else table[position][row]
        return f"{quote(cell)} in {self.layout.label(position)}"
