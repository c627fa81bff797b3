"""Finds the header, the ids and the compared columns of an allele table or a general table."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from bitvec.readers import alleles
from bitvec.readers.grid import Layout, Row, column_label, quote
from bitvec.readers.headings import (
    column_cells,
    header_vote,
    is_id_name,
    is_number,
    listing,
    mostly,
    name_key,
    table_top,
    usual_width,
)
from bitvec.readers.task import Task

# So many different values in a row do not come about by chance in a column of symbols.
TELLING_ROWS = 20
TELLING_RISE = 8  # Nor do so many that each exceed the last.
OWN_ID_NAMES = ("id", "rec_id", "record_id", "row_id")


def table_layout(task: Task, of_alleles: bool) -> Layout:
    return _Table(task, of_alleles).layout()


class _Table:
    def __init__(self, task: Task, of_alleles: bool) -> None:
        self.task, self.of_alleles, self.like = task, of_alleles, task.like
        self.is_value: Callable[[str], bool] = (
            (lambda cell: alleles.allele_of(cell) is not None) if of_alleles else is_number
        )
        self.stored_names: list[Any] | None = None if self.like is None else self.like.columns
        self.header, self.body = self._split_sample()
        self.width = self._width()

    def layout(self) -> Layout:
        names = self._names()
        if self.like is None:
            id_column = self._id_column()
            columns = self._own_columns(id_column)
            stored_names = None if names is None else [names[column] for column in columns]
        elif names is not None and self.stored_names is not None:
            id_column, columns, stored_names = self._by_name(names, self.stored_names)
        else:
            id_column, columns = self._by_position(self.like.n_positions)
            stored_names = self.stored_names
        first_line = self.body[0].line if self.body else self.task.grid.sample[-1].line + 1
        return Layout(first_line, self.width, self.header, id_column, columns, stored_names)

    def _split_sample(self) -> tuple[Row | None, list[Row]]:
        rows = self.task.grid.sample
        top = 0 if self.task.grid.header is not None else table_top(rows)
        below = [row for row in rows[top + 1 :] if row.cells != rows[top].cells]
        if self._is_header(rows[top], below or rows[top + 1 :]):
            return rows[top], below if self.task.grid.header is None else rows[top + 1 :]
        # With no header below it, a sparse row is data, unless it is a comment or stands apart.
        titles = [
            number + 1
            for number, (row, following) in enumerate(pairwise(rows[: top + 1]))
            if row.cells[0].startswith(("#", "sep=")) or (following.line > row.line + 1 and not any(row.cells[1:]))
        ]
        return None, rows[max(titles, default=0) :]

    def _is_header(self, row: Row, below: list[Row]) -> bool:
        if self.task.header is not None:
            return self.task.header
        first, cells = row.cells[0], [cell for cell in row.cells if cell]
        recurs = any(other.cells[0] == first and sorted(other.cells) != sorted(row.cells) for other in below)
        if (is_id_name(first) or first.lower() in alleles.FIRST_HEADERS) and not recurs:
            return True
        keys = {name_key(str(name)) for name in self.stored_names or ()}
        if mostly(cells, lambda cell: name_key(cell) in keys and not is_number(cell)):
            return True
        # Names that are numbers tell only all together.
        if len(keys) > 2 and cells[-len(keys) :] == list(map(str, self.stored_names or ())):
            return True
        # pandas names columns 0, 1, 2... and leaves the corner blank.
        numbered = len(cells) > 2 and cells == list(map(str, range(len(cells))))
        if numbered and not first:
            return True
        vote = None if numbered and len(cells) >= 8 else header_vote(row, below, self.is_value)
        if vote is False and self.like is not None:
            return False
        if vote is None and self.like is not None and self.stored_names is None and not numbered:
            return False
        if vote is None and len(set(cells)) == len(cells) and not any(map(self.is_value, cells)):
            return True
        if vote is None or _are_years(row.cells):
            raise self.task.error("may be a header or data: choose --header or --no-header", row)
        return vote

    def _width(self) -> int:
        if self.header is None:
            width = usual_width(self.body)
            # A separator at the end of each line makes no column.
            trailing = width > 1 and self.task.grid.header is None and not column_cells(self.body, width - 1)
            needed = self.like is not None and width <= self.like.n_positions + self.task.remembered.get("ids", 0)
            return width - (trailing and not needed)
        names = self.header.cells
        shifted = all(len(row.cells) == len(names) + 1 for row in self.body) and len(self.body) > 1
        if shifted and column_cells(self.body, len(names)) and not is_id_name(names[0]) and self._are_distinct(0):
            names = ["", *names]  # R writes no name above its row names.
        while len(names) > 1 and not names[-1]:
            names = names[:-1]
        self.header = Row(self.header.line, names)
        return len(names)

    def _names(self) -> list[str] | None:
        if self.header is None:
            return None
        names = [name or f"column {column + 1}" for column, name in enumerate(self.header.cells)]
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise self.task.error(f"the column {quote(name)} appears {count} times", self.header)
        return names

    def _are_distinct(self, column: int) -> bool:
        cells = column_cells(self.body, column)
        return len(set(cells)) == len(cells) == len(self.body)

    def _id_column(self) -> int | None:
        if self.task.options.id_column is not None:
            return self.task.chosen_id_column(self.header, self.width)
        names = self.header.cells if self.header else []
        compared = self._chosen(self.task.options.columns)
        free = sorted(set(range(self.width)) - compared - self._chosen(self.task.options.ignore_columns))
        if self.width == 1 or not free or self.task.grid.header is False:
            return None
        named = [c for c in free if names and names[c][-2:].lower() == "id" and name_key(names[c]) in OWN_ID_NAMES]
        # Beside a row's own id, a first column such as customer_id is data.
        outranked = bool(named) and named[0] != 0 and name_key(names[0]).endswith("_id")
        first = names[0] if names and free[0] == 0 else None
        if self._has_row_numbers() and 1 in free:
            return 1
        if first is not None and (not first or self._is_allele_id(first) or (is_id_name(first) and not outranked)):
            return 0
        if not named and free[0] == 0 and (compared or self._starts_with_ids()):
            return 0
        named += [c for c in free if names and is_id_name(names[c]) and self._are_distinct(c)]
        named += [c for c in free if names and self._is_allele_id(names[c]) and not self._holds_values(c)]
        return named[0] if named else None

    def _has_row_numbers(self) -> bool:
        """Whether pandas or R has put them, with no name, before the table's own ids."""
        if self.header is None or self.width < 3 or self.header.cells[0]:
            return False
        name = self.header.cells[1]
        are_ids = name_key(name) in OWN_ID_NAMES or self._is_allele_id(name)
        are_ids |= is_id_name(name) and self._are_distinct(1)
        return are_ids and (not self.body or self._holds_values(0))

    def _is_allele_id(self, name: str) -> bool:
        return self.of_alleles and name.lower() in alleles.FIRST_HEADERS

    def _holds_values(self, column: int) -> bool:
        return mostly(column_cells(self.body, column), self.is_value)

    def _starts_with_ids(self) -> bool:
        """By the cells of the first column, whose name says nothing."""
        cells = column_cells(self.body, 0)
        if not cells:
            return False
        if self._holds_values(0):
            second = column_cells(self.body, 1)
            unclear = len(cells) >= TELLING_RISE and _rise(cells) and not _rise(second)
            unclear |= len(cells) >= TELLING_ROWS and self._are_distinct(0) and 2 * len(set(second)) <= len(second)
            unclear |= self.of_alleles and len(cells) > 2 and self._are_distinct(0) and not self._are_distinct(1)
        elif self.of_alleles:
            return True
        elif len(set(cells)) < 0.9 * len(cells):
            # Ids may repeat, but not as often as symbols do.
            unclear = mostly(cells, self._is_code) and 2 * len(set(cells)) > len(cells)
        else:
            numbers = all(self._holds_values(column) for column in range(1, min(self.width, 10)))
            if numbers or mostly(cells, self._is_code) or len(cells) >= TELLING_ROWS:
                return True
            unclear = max(map(len, cells)) > 1
        if unclear:
            cause = f"{column_label(self.header, 0)} may be ids or data: choose --id-column 1 or --id-column none"
            raise self.task.error(cause)
        return False

    @staticmethod
    def _is_code(cell: str) -> bool:
        return bool(re.search("[0-9]", cell))

    def _chosen(self, choices: Sequence[str | int]) -> set[int]:
        return set(self.task.find_columns(choices, self.header, self.width))

    def _allowed(self, id_column: int | None) -> list[int]:
        options = self.task.options
        columns = self._chosen(options.columns) or set(range(self.width)) - {id_column}
        return sorted(columns - self._chosen(options.ignore_columns))

    def _own_columns(self, id_column: int | None) -> list[int]:
        """The compared columns, where no index says which they are."""
        allowed = self._allowed(id_column)
        columns = allowed if self.task.options.columns else list(filter(self._is_compared, allowed))
        self._note_unused(sorted(set(allowed) - set(columns)))
        if not columns:
            raise self.task.error("has no columns to compare", self.header)
        is_lone = len(columns) == 1 and not (self.of_alleles or self.task.options.kind)
        if is_lone and mostly(column_cells(self.body, columns[0]), lambda cell: len(cell) > 10):
            # Such as hashes in base64, or lists in brackets, which would all be 0 or 1 apart.
            cause = f"{column_label(self.header, columns[0])} is all there is to compare"
            choice = "choose --as sequences to compare its letters, or --as table to compare whole cells"
            raise self.task.error(f"{cause}: {choice}")
        return columns

    def _is_compared(self, column: int) -> bool:
        if self.header is None:
            return True
        name = self.header.cells[column]
        if not name:
            return bool(column_cells(self.body, column)) and not (column == 0 and self._has_row_numbers())
        if not self.of_alleles:
            return True
        # A column of text with no allele in it describes the isolate.
        calls = set()
        for cell in (row.cells[column] for row in self.body if column < len(row.cells) and row.cells[column]):
            if call := alleles.allele_of(cell):
                return alleles.is_locus(name)
            calls.add(call)
        return alleles.is_locus(name) and (None not in calls or len(self.body) < 2 or alleles.UNKNOWN in calls)

    def _by_name(self, names: list[str], stored: list[str]) -> tuple[int | None, list[int], list[str]]:
        id_column = self.task.chosen_id_column(self.header, self.width)
        exact = {str(name): position for position, name in enumerate(stored)}
        keys = list(map(name_key, map(str, stored)))
        counts = Counter(keys)
        loose = {key: position for position, key in enumerate(keys) if counts[key] == 1}
        found: dict[int, int] = {}
        allowed = self._allowed(id_column)
        for column in allowed:
            position = exact[names[column]] if names[column] in exact else loose.get(name_key(names[column]))
            if position in found:
                twins = f"{quote(names[found[position]])} and {quote(names[column])}"
                raise self.task.error(f"the columns {twins} are the same column of the index", self.header)
            if position is not None:
                found[position] = column
        if not found:
            hint = " (if it has no header, say --no-header)" * (0 <= len(names) - len(stored) <= 1)
            both = f"it has {listing(names)}; the index has {listing(list(exact))}"
            raise self.task.error(f"shares no columns with the index: {both}{hint}", self.header)
        if 2 * len(found) < min(len(stored), len(allowed) - 1):
            # Likelier another scheme than a part of this one, and a few columns match almost anything.
            shared = listing([names[column] for column in found.values()])
            cause = f"shares only {len(found):,} of the index's {len(stored):,} columns ({shared}), and has others"
            raise self.task.error(f"{cause}: if that is meant, name the shared ones with --column", self.header)
        spare = sorted(set(range(self.width)) - set(found.values()) - self._chosen(self.task.options.ignore_columns))
        if self.task.options.id_column is None:
            id_name = self.task.remembered.get("id_name")
            candidates = [column for column in spare if name_key(names[column]) == id_name]
            candidates += [column for column in spare if column == 0 or is_id_name(names[column])]
            id_column = candidates[0] if candidates else None
        self._note_unused([column for column in spare if column != id_column])
        if len(found) < len(stored):
            self.task.notes.append(f"{len(stored) - len(found):,} of the index's columns absent, so unknown")
        positions = sorted(found)
        return (id_column, [found[position] for position in positions], [stored[position] for position in positions])

    def _by_position(self, n_positions: int) -> tuple[int | None, list[int]]:
        id_column = self.task.chosen_id_column(self.header, self.width)
        if self.task.options.id_column is None and self.task.grid.header is not False:
            named = self.header is not None and is_id_name(self.header.cells[0])
            if named or len(self._allowed(None)) == n_positions + 1:
                id_column = 0
            # With no names to go by, a file as wide as the index's own is laid out as that was.
            if self.header is None and self.width == n_positions + 1 == self.task.remembered.get("bare_width"):
                id_column = self.task.remembered.get("id_place")
        columns = self._allowed(id_column)
        if len(columns) != n_positions:
            cause = (
                f"has {len(columns):,} column{'s' * (len(columns) != 1)} to compare, but the index has {n_positions:,}"
            )
            raise self.task.error(cause, self.header or self.body[0])
        return id_column, columns

    def _note_unused(self, columns: list[int]) -> None:
        if names := [name for column in columns if self.header and (name := self.header.cells[column])]:
            self.task.notes.append(f"left out {listing(names)}")


def _rise(cells: list[str]) -> bool:
    are_numbers = all(cell.isdecimal() and len(cell) < 32 for cell in cells)
    return are_numbers and all(int(a) < int(b) for a, b in pairwise(cells))


def _are_years(cells: list[str]) -> bool:
    """Whether a row reads like "country, 2019, 2020, 2021": a word, and then numbers that count up."""
    first, *rest = cells
    counting = len(rest) > 2 and all(map(str.isdecimal, rest)) and max(map(len, rest)) < 10
    return first.isalpha() and len(first) > 1 and counting and all(int(b) == int(a) + 1 for a, b in pairwise(rest))
