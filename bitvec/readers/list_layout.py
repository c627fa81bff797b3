"""Finds the patterns, the ids and the first record in a list of hashes or sequences."""

from collections import Counter
from collections.abc import Iterable

from bitvec.readers.grid import Layout, Row, column_label
from bitvec.readers.headings import (
    column_cells,
    is_id_name,
    is_number,
    mostly,
    name_key,
    table_top,
    usual_width,
)
from bitvec.readers.kinds import DNA, HEX, LIST_NAMES, list_columns
from bitvec.readers.task import Task


def list_layout(task: Task, kind: str, length: int | None) -> Layout:
    """`length` is the number of characters that a pattern should have, if known."""
    rows = task.grid.sample
    top = 0 if task.grid.header else table_top(rows)
    width, named = usual_width(rows[top:]), None if task.header is False else rows[top]
    if task.grid.format in ("FASTA", "FASTQ"):
        columns = [1]
    elif task.options.columns:
        columns = [task.find_column(choice, named, width) for choice in task.options.columns]
    else:
        columns = [_pattern_column(task, kind, named, width, length)]
    start = _first_record(task, kind, columns[0], width)
    header = (
        rows[start - 1]
        if start and task.header is not False and len(rows[start - 1].cells) >= width - 1
        else None
    )
    if (
        header
        and not task.header
        and (
            header.cells[0].startswith("# ")
            or not all(header.cells[1 : columns[0] + 1])
            or 2 * sum(map(bool, header.cells)) < sum(map(bool, rows[-1].cells))
        )
    ):
        header = None
    body = rows[start:]
    if header and width > 1:
        width = max(
            *(column + 1 for column, name in enumerate(header.cells) if name), *(c + 1 for c in columns)
        )
    while width - 1 > max(columns) and header is None and not column_cells(body, width - 1):
        width -= 1
    if task.options.id_column is None:
        id_column = _id_column(header, body, columns, width)
    else:
        id_column = task.chosen_id_column(header, width)
    return Layout(body[0].line if body else rows[-1].line + 1, width, header, id_column, columns, None)


def usual_length(cells: Iterable[str]) -> int | None:
    """The commonest length. In a tie, that of the earlier cell."""
    lengths = Counter(map(len, cells)).most_common(1)
    return lengths[0][0] if lengths else None


def records(task: Task, layout: Layout) -> list[Row]:
    return [row for row in task.grid.sample if row.line >= layout.first_line]


def _pattern_column(task: Task, kind: str, top: Row | None, width: int, length: int | None) -> int:
    rows = task.grid.sample
    later = rows[len(rows) // 2 :]
    columns = [column for column in range(width) if column_cells(later, column)] or [0]
    names = dict(enumerate(top.cells)) if top else {}
    alphabet = HEX if kind == "hex" else DNA
    hints = (
        list_columns(rows, kind, width),
        [
            c
            for c in columns
            if usual_length(cell.removeprefix("0x") for cell in column_cells(later, c)) == length
        ],
        [c for c in columns if LIST_NAMES[kind].fullmatch(name_key(names.get(c, "")))],
        [c for c in columns if mostly(column_cells(later, c), alphabet.fullmatch)],
        [c for c in columns if not is_id_name(names.get(c, ""))],
        [c for c in columns if not mostly(column_cells(later, c), is_number)],
    )
    for hint in hints:
        columns = [column for column in columns if column in hint] or columns
    if len(columns) > 1:
        header = top if top and not list_columns([top], kind, width) else None
        labels = " or in ".join(column_label(header, column) for column in columns[:2])
        raise task.error(
            f"the {'hashes' if kind == 'hex' else kind} may be in {labels}: choose with --column"
        )
    return columns[0]


def _first_record(task: Task, kind: str, column: int, width: int) -> int:
    """The first row that resembles a record at all, so that a damaged one is never taken for a title."""
    rows = task.grid.sample
    if task.grid.header is not None:
        return int(task.grid.header)
    if task.header is not None:
        return table_top(rows) + task.header
    later = column_cells(rows[len(rows) // 2 :], column)
    alphabet = set(
        "0123456789abcdefx"
        if kind == "hex"
        else "acgtun"
        if mostly(later, DNA.fullmatch)
        else "".join(later).lower()
    )
    length = usual_length(later) or 0

    def resembles(cell: str, in_place: bool) -> bool:
        if not cell or cell.startswith("#") or LIST_NAMES[kind].fullmatch(name_key(cell)):
            return False
        share = sum(letter in alphabet for letter in cell.lower()) / len(cell)
        if in_place and (share == 1 or (len(cell) == length and " " not in cell and len(rows) > 1)):
            return True
        return share >= (0.75 if in_place else 1) and len(cell) >= max(6, length / 2) and " " not in cell

    for number, row in enumerate(rows):
        cell = row.cells[column] if column < len(row.cells) else ""
        if LIST_NAMES[kind].fullmatch(name_key(cell)) and len(row.cells) == width > 1:
            return number + 1
        if len(cell) >= length:
            break
    for number, row in enumerate(rows):
        if row.cells[0].startswith("#") and column == 0:
            continue
        if any(
            resembles(cell, place == column)
            for place, cell in enumerate(row.cells)
            if place == column or len(row.cells) != width
        ):
            above = rows[number - 1]
            lacks_pattern = (
                len(above.cells) == width and not above.cells[column] and above.line + 1 == row.line
            )
            return number - (number > 0 and lacks_pattern)
    headed = any(LIST_NAMES[kind].fullmatch(name_key(cell)) for cell in rows[0].cells)
    return int(headed or rows[0].cells[0].startswith("#"))


def _id_column(header: Row | None, body: list[Row], columns: list[int], width: int) -> int | None:
    others = [column for column in range(width) if column not in columns]
    names = dict(enumerate(header.cells)) if header else {}
    full = [column for column in others if len(column_cells(body, column)) >= 0.9 * len(body)]
    distinct = [column for column in full if len(set(column_cells(body, column))) == len(body)]
    text = [column for column in full if column == 0 or not mostly(column_cells(body, column), is_number)]
    candidates = [column for column in full if is_id_name(names.get(column, ""))]
    candidates += [column for column in text if column in distinct] + text
    if width == 2 and not header:
        candidates += distinct
    return candidates[0] if candidates else None
