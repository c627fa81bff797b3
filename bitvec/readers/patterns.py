"""What reading a file gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import bitvec
from bitvec.readers.alleles import UNKNOWN
from bitvec.readers.grid import quote
from bitvec.readers.kinds import POSITIVE
from bitvec.readers.numbers import whole_number_of
from bitvec.readers.symbols import Named
from bitvec.readers.task import METADATA_KEY, numbers_its_rows
from bitvec_ext.cells import Cells

if TYPE_CHECKING:
    from bitvec.identify import Identifier


@dataclass(frozen=True, eq=False)
class Patterns:
    """The records of a file, or one batch of them."""

    _decoded: Any
    numbers: NDArray[np.int64]
    """The place of each among the file's records, from 0. Skipped records count."""
    id_cells: list[Cells] | None
    settings: dict[str, Any]
    """The kind of the file and what else its index remembers."""
    description: str
    """How the file was read, in one line."""
    n_skipped: int
    """The invalid records that were skipped, in this batch and before it."""
    are_queries: bool

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @cached_property
    def patterns(self) -> Any:
        """An array, masked where unknown; a DataFrame; a 1-D array of sequences; or (M, bytes) packed bits."""
        return self._decoded.as_frame() if isinstance(self._decoded, Named) else self._decoded

    @cached_property
    def ids(self) -> list[str] | None:
        """None if the file has none."""
        return None if self.id_cells is None else [name for cells in self.id_cells for name in cells.tolist()]

    def _in_parts(self, n_rows: int) -> Iterator["Patterns"]:
        """One batch of a Reader, at most `n_rows` at a time."""
        if len(self) <= n_rows:
            yield self
            return
        for start in range(0, len(self), n_rows):
            rows = slice(start, min(start + n_rows, len(self)))
            ids = self.id_cells and [self.id_cells[0].take(np.arange(rows.start, rows.stop))]
            yield replace(self, _decoded=self.patterns[rows], numbers=self.numbers[rows], id_cells=ids)

    def index(self, **options: Any) -> "Identifier":
        """An Identifier of these patterns, which remembers how they were read. `options` are its own."""
        settings = dict(self.settings)
        if self.ids is None and self.n_skipped and "ids" not in options:
            # The index would number the rows without a gap, and so point at the wrong ones of the file.
            options["ids"], settings["next_number"] = self.numbers, int(self.numbers.max(initial=-1)) + 1
        options = {"ids": self.ids, **options}
        if "n_bits" in self.settings:
            options.pop("min_overlap", None)  # Every bit is known, so any overlap is met.
            bits = {name: self.settings[name] for name in ("n_bits", "bitorder")}
            index = bitvec.Identifier.from_bits(self.patterns, **bits, **options)
        else:
            if self.kind == "alleles":
                options["missing"] = UNKNOWN
            elif self.kind == "sequences":
                options.setdefault("missing", self.settings["missing"])
            if isinstance(self._decoded, Named):
                index = bitvec.Identifier(self._decoded.symbols.as_array(), columns=self._decoded.names, **options)
            else:
                index = bitvec.Identifier(self._decoded, **options)
        index.metadata[METADATA_KEY] = settings
        return index

    def add_to(self, index: "Identifier", **options: Any) -> None:
        """Add these patterns to the index that they were read for, with `adding=True`."""
        if self.are_queries:
            raise ValueError("these patterns were read as queries: read them with adding=True to store them")
        if not len(self):
            return
        ids: list[Any] | None = self.ids
        remembered = index.metadata.get(METADATA_KEY, {})
        if ids is None and not numbers_its_rows(index):
            raise ValueError("the index has ids and the file has none: name their column with --id-column")
        if ids is not None and len(index) and numbers_its_rows(index):
            raise ValueError("the file has ids and the index numbers its rows: add with --id-column none")
        if ids is not None and index.has_ids and index.ids.dtype.kind in "iu":
            ids = list(map(_integer_id, ids))
        if ids is None and index.has_ids:
            first = remembered["next_number"]
            ids, remembered["next_number"] = list(range(first, first + len(self))), first + len(self)
        index.add(self.patterns, ids, **options)
        if remembered.get("kind") == POSITIVE:  # This file may have settled what the index's own left open.
            remembered.update(kind=self.kind, missing=self.settings["missing"])


def _integer_id(name: str) -> int:
    if (number := whole_number_of(name)) is None:
        raise ValueError(f"the index's ids are numbers, and {quote(name)} is not one")
    return number
