"""Allele tables and general tables, from their cells to what an Identifier takes.

A table of whole numbers stays one block of numbers. Any other is text throughout, so that a column which
happens to hold only numbers today can take a word tomorrow. Each different cell is given its meaning once.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.memory import narrowed
from bitvec.readers.faults import Faults, Mask
from bitvec.readers.grid import Block, arrow_of, cells_of, quote
from bitvec.readers.kinds import POSITIVE
from bitvec.readers.meanings import AlleleMeanings, Mark, Meaning, TableMeanings, UndecidedMeanings
from bitvec.readers.symbols import Named, Pile, Symbols, frame_of
from bitvec.readers.table_layout import table_layout
from bitvec.readers.task import Task
from bitvec_ext.cells import BLANK, NUMBER, OTHER, Cells, distinct_cells, read_numbers

MEANINGS = {"alleles": AlleleMeanings, "table": TableMeanings, POSITIVE: UndecidedMeanings}
# Stands for a query's word in a column of numbers, where it can only be a mismatch. The digits are arbitrary.
NO_NUMBER = 0x7A3C_59E1_D0B6_842F
# Up to so many rows of text go to an index as plain strings, since pandas is slow to make each column.
FEW_ROWS = 1 << 14


class Table:
    def __init__(self, task: Task, kind: str) -> None:
        self._task, self._kind = task, kind
        options, like = task.options, task.like
        self.layout = table_layout(task, kind == "alleles")
        missing = task.remembered.get("missing", ["?"]) if options.missing is None else options.missing
        self._missing = [str(word).strip() for word in missing]
        self._ignore_case = options.ignore_case or bool(task.remembered.get("ignore_case"))
        if like is not None and self._ignore_case and not task.remembered.get("ignore_case"):
            raise task.error("--ignore-case needs an index that was made with it")
        self._meanings = MEANINGS[kind](self._missing, self._ignore_case)
        if like is None:
            is_text = np.full(len(self.layout.columns), options.as_text)
        elif "text" in task.remembered:
            is_text = np.full(len(self.layout.columns), bool(task.remembered["text"]))
        else:
            position_of = {name: position for position, name in enumerate(like.columns or ())}
            is_text = np.asarray(like.text_columns)[[position_of[name] for name in self.layout.names or ()] or ...]
        # The positions that are read as numbers, and those that are read as text.
        self._groups = {text: found for text in (False, True) if (found := np.flatnonzero(is_text == text).tolist())}
        self._met_words = False

    def decode(self, block: Block) -> list[Symbols]:
        groups = [self._decode_group(block, positions, text) for text, positions in self._groups.items()]
        return [symbols.rows(~block.invalid) for symbols in groups] if block.first_fault else groups

    def _decode_group(self, block: Block, positions: list[int], text: bool) -> Symbols:
        faults = Faults(self._task.source, self.layout, block, positions)
        if isinstance(block.cells, np.ndarray):
            array = block.cells if len(self._groups) == 1 else block.cells[:, positions]
            return self._from_array(array, faults)
        columns = [block.cells[position] for position in positions]
        numbers = None if text or self._met_words else self._as_numbers(columns, faults)
        return numbers or self._as_words(columns, faults)

    def _from_array(self, array: NDArray[Any], faults: Faults) -> Symbols:
        values, unknown = np.ma.getdata(array), np.ma.getmask(array)
        if values.dtype.kind == "f":
            unknown = np.isnan(values)
            whole = (values == np.floor(values)) & (np.abs(values) <= np.float64(2**53))
            faults.reject(~(whole | unknown), "is not a whole number of at most 2^53")
            values = np.where(whole, values, 0).astype(np.int64)
        return self._finished(values.view(np.uint8) if values.dtype.kind == "b" else values, unknown, faults)

    def _finished(self, values: NDArray[Any], unknown: Any, faults: Faults) -> Symbols:
        values = narrowed(values)
        marked = self._meanings.marked_numbers(values)
        if marked is not None and self._meanings.numbers_mark is Mark.UNDECIDED:
            faults.ask(marked & ~unknown)
        elif marked is not None:
            unknown = marked | unknown if np.ndim(unknown) else marked
            values = narrowed(values * ~unknown)
        return Symbols(values, unknown if unknown.any() else None)

    def _as_numbers(self, columns: list[Cells], faults: Faults) -> Symbols | None:
        """None if the columns hold a word and are free to be text, or if no integer type holds them."""
        values, forms = read_numbers(columns)
        if (forms == NUMBER).all():
            return self._finished(values, np.False_, faults)
        unknown, others = forms == BLANK, forms == OTHER
        places = np.flatnonzero(others)
        if not len(places):
            return self._finished(values, unknown, faults)
        words, codes = distinct_cells(columns, others)
        meanings = []
        for word in words.tolist():
            meanings.append(self._meanings.of(word))
            if isinstance(meanings[-1], str) and self._task.like is None:
                self._met_words = True
                return None
        numbers = [m if isinstance(m, int) else NO_NUMBER if isinstance(m, str) else 0 for m in meanings]
        if min(numbers) < 0:
            if max(*numbers, int(values.max())) >= 2**63:
                return None
            values = values.view(np.int64)
        values.reshape(-1)[places] = np.array(numbers, values.dtype)[codes]

        def where(chosen: list[bool]) -> Mask | None:
            if not any(chosen):
                return None
            mask = np.zeros(values.shape, bool)
            mask.reshape(-1)[places] = np.array(chosen)[codes]
            return mask

        if self._task.adding:
            cause = "is text, but the index holds only numbers there (make it again with --as-text)"
            faults.reject(where([isinstance(meaning, str) for meaning in meanings]), cause)
        if self._kind == "alleles" and not self._task.adding:
            n_hashed = np.array([isinstance(meaning, str) for meaning in meanings])[codes].sum()
            if n_hashed > 0.9 * max(values.size - unknown.sum(), values.shape[1]):
                raise self._task.error("holds hashed alleles, but the index holds allele numbers, so none can match")
        marked = _apply_marks(meanings, where, faults)
        return self._finished(values, unknown if marked is None else unknown | marked, faults)

    def _as_words(self, columns: list[Cells], faults: Faults) -> Symbols:
        from pyarrow import compute

        cells, codes = distinct_cells(columns)
        words, codes = arrow_of(cells), codes.reshape(-1, len(columns))
        special = self._meanings.special_words(words)
        meanings = [self._meanings.of(word) for word in cells_of(words.filter(special))]
        spellings = arrow_of(Cells.from_list(["" if isinstance(m, Mark) else str(m) for m in meanings]))

        def where(chosen: list[bool]) -> Mask | None:
            if not any(chosen):
                return None
            of_word = np.zeros(len(words), bool)
            of_word[np.from_dlpack(special.cast("uint8")).view(bool)] = chosen
            return of_word.take(codes)

        unknown = _apply_marks(meanings, where, faults)
        return Symbols(codes, unknown, compute.replace_with_mask(words, special, spellings))

    def join(self, pieces: Iterable[list[Symbols]]) -> Any:
        like, names = self._task.like, self.layout.names
        # A new index of alleles is told that 0 is missing, and so needs no mask.
        zero_is_unknown = like is None and self._kind == "alleles"
        piles = [
            Pile(len(positions), zero_is_unknown, self._task.grid.expected_rows) for positions in self._groups.values()
        ]
        for piece in pieces:
            for pile, block in zip(piles, piece, strict=True):
                pile.add(block)
        groups = [pile.joined(text) for pile, text in zip(piles, self._groups, strict=True)]
        if like is None:
            # An index that starts empty must be able to take any symbol.
            self._met_words |= groups[0].words is not None or not len(groups[0].values)
        elif False in self._groups and groups[0].words is not None:
            raise self._task.error("holds both negative numbers and numbers past 2^63")
        symbols, is_text = groups[0], groups[0].words is not None
        if len(groups) > 1 or (is_text and len(symbols.values) > FEW_ROWS):
            return self._frame(groups)
        if names is None or (like is not None and len(names) == like.n_positions):
            return symbols.as_array()
        return Named(symbols, names)

    def _frame(self, groups: list[Symbols]) -> Any:
        columns: dict[int, Any] = {}
        for positions, symbols in zip(self._groups.values(), groups, strict=True):
            columns.update(zip(positions, symbols.as_columns(), strict=True))
        return frame_of([columns[position] for position in sorted(columns)], self.layout.names)

    def describe(self) -> str:
        n_columns = len(self.layout.columns)
        if self._kind == "alleles":
            return f"alleles at {n_columns:,} {'locus' if n_columns == 1 else 'loci'}"
        shape = f"a table of {n_columns:,} column{'s' * (n_columns != 1)}"
        if self._task.grid.header is False:
            return shape
        missing = ", ".join(["blank", *(quote(word) for word in self._missing if word)])
        case = "letter case ignored" if self._ignore_case else "letter case counts without --ignore-case"
        return f"{shape} (missing: {missing}; {case})"

    def settings(self) -> dict[str, Any]:
        settings = {"missing": self._missing, "ignore_case": self._ignore_case}
        return {"kind": self._kind, "text": self._met_words or False not in self._groups, **settings}


def _apply_marks(meanings: list[Meaning], where: Callable[[list[bool]], Mask | None], faults: Faults) -> Mask | None:
    """Report the cells that make no sense, and return the unknown ones. `where` finds the cells."""
    marked = {mark: where([meaning is mark for meaning in meanings]) for mark in Mark}
    faults.ask(marked[Mark.UNDECIDED])
    cause = "is not an allele number, a hash or a code for a missing allele (see --missing and --ignore-column)"
    faults.reject(marked[Mark.INVALID], cause)
    return marked[Mark.UNKNOWN]
