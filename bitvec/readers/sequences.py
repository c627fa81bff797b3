"""Sequences of one length, or one stretch of longer reads."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.checks import whole_number
from bitvec.readers.grid import MAX_COLUMNS, Block, quote
from bitvec.readers.headings import column_cells, mostly
from bitvec.readers.kinds import DNA
from bitvec.readers.list_layout import list_layout, records, usual_length
from bitvec.readers.task import Task, numbers_its_rows
from bitvec_ext.cells import Cells, read_letters

# Stands for N in a query. No stored DNA has it, so it differs even from a stored N.
NO_BASE = ord("?")
# Printable, but no letter and none of the signs of an alignment.
MARK = re.compile(r"(?![A-Za-z*.?-])[!-~]")


class Sequences:
    def __init__(self, task: Task) -> None:
        options, like = task.options, task.like
        length = options.length if like is None else like.n_positions
        if options.length not in (None, length):
            raise task.error(f"--length is {options.length:,}, but the index has {length:,} letters")
        self.layout = list_layout(task, "sequences", length)
        if any(map(task.grid.integer_bits, self.layout.columns)):
            raise task.error("holds numbers, not sequences")
        samples = [column_cells(records(task, self.layout), column) for column in self.layout.columns]
        self._offset = whole_number("the offset", options.offset or 0, 0, 2**31)
        # A read goes on after its barcode. Elsewhere a longer sequence is a fault, unless the user cuts it.
        reads = task.grid.format == "FASTQ" and like is not None
        self._cut = reads or options.offset is not None or options.length is not None
        if len(samples) > 1:
            if self._cut:
                raise task.error("sequences are joined from whole columns, with no --offset or --length")
            self._lengths = [usual_length(cells) or 0 for cells in samples]
            if length not in (None, sum(self._lengths)):
                raise task.error(f"its columns hold {sum(self._lengths):,} letters, but the index has {length:,}")
        else:
            self._lengths = [(usual_length(samples[0]) or 0) - self._offset if length is None else length]
        if min(self._lengths) < 1 and options.length is None:
            raise task.error("holds no sequences" + f" longer than {self._offset:,}" * bool(self._offset))
        self._length = whole_number("the length of a sequence", sum(self._lengths), 1)
        if self._length > MAX_COLUMNS:
            raise task.error(f"has sequences of {self._length:,} letters; the limit is {MAX_COLUMNS:,}")
        # An index that was built in Python has its letters as they were given, so its queries do too.
        self._capitals = like is None or bool(task.remembered)
        self._is_dna = bool(task.remembered.get("dna")) if like is not None else mostly(samples[0], DNA.fullmatch)
        self._missing = _missing_letters(task)
        if like is None and options.kind is None:
            self._refuse_marks(task)
        self._hides_n = self._is_dna and like is not None and not task.adding and "N" not in self._missing
        numbered = options.id_column is not None or (task.adding and like is not None and numbers_its_rows(like))
        self._names_itself = self.layout.id_column is None and not numbered
        if self._names_itself:
            task.notes.append("each its own id")

    def _refuse_marks(self, task: Task) -> None:
        """Such as the -1 after a cell barcode or the ^ before an adapter, which no read could match."""
        for row in records(task, self.layout):
            for column, length in zip(self.layout.columns, self._lengths, strict=True):
                cell = "".join(row.cells[column : column + 1])
                marks = MARK.findall(cell, self._offset, self._offset + length)
                if marks := [mark for mark in marks if mark not in self._missing]:
                    choice = "take a part with --length, or say --as sequences to compare it as it is"
                    raise task.error(f"{quote(cell)} holds {quote(marks[0])}, which is no letter: {choice}", row)

    def decode(self, block: Block) -> NDArray[np.uint8]:
        parts = [self._letters(block, *column) for column in zip(block.cells, self._lengths, strict=True)]
        letters = parts[0] if len(parts) == 1 else np.hstack(parts)
        if self._names_itself:
            block.ids = Cells.from_letters(letters)
        if self._is_dna:
            letters[letters == ord("U")] = ord("T")  # Guides are often listed as RNA, and always read as DNA.
        if self._hides_n:
            letters[letters == ord("N")] = NO_BASE
        return letters[~block.invalid] if block.first_fault else letters

    def _letters(self, block: Block, cells: Cells, length: int) -> NDArray[np.uint8]:
        letters, valid = read_letters(cells, self._offset, length, self._capitals)
        if not self._cut:
            valid &= cells.lengths() == length
        block.reject(~valid, lambda row: self._fault(cells[row], length))
        return letters

    def _fault(self, cell: str, length: int) -> str:
        if self._cut and len(cell) < self._offset + length:
            return f"the sequence has {len(cell):,} letters, too few for {length:,} at offset {self._offset:,}"
        if not self._cut and len(cell) != length:
            hint = " (--offset takes a part)" if len(cell) > length else ""
            return f"the sequence has {len(cell):,} letters, not {length:,}{hint}"
        return f"the sequence {quote(cell)} holds a space or a letter that is not ASCII"

    def join(self, pieces: Iterable[NDArray[np.uint8]]) -> NDArray[np.bytes_]:
        letters = np.concatenate([np.empty((0, self._length), np.uint8), *pieces])
        return letters.view(f"S{self._length}")[:, 0]

    def describe(self) -> str:
        missing = f" (missing: {', '.join(map(quote, self._missing))})" * bool(self._missing)
        return f"sequences of {self._length:,} letters" + f" at offset {self._offset:,}" * self._cut + missing

    def settings(self) -> dict[str, Any]:
        return {"kind": "sequences", "dna": self._is_dna, "missing": self._missing}


def _missing_letters(task: Task) -> list[str]:
    """Those that mean unknown. It is the index that passes over them, so its files cannot have others."""
    given = sorted({str(word).upper() for word in task.options.missing or ()})
    for word in given:
        if len(word) != 1 or not "!" <= word <= "~":
            raise task.error(f"is read as sequences, in which --missing takes one letter, not {quote(word)}")
    if task.like is None:
        return given
    stored = list(task.remembered.get("missing", ()))
    if not set(given) <= set(stored):
        raise task.error("--missing needs an index of sequences that was made with it")
    return stored
