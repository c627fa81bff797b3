"""Finds the patterns, the ids and the first record in a list of hashes or sequences."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bitvec.readers.grid import Layout, Row, column_label
from bitvec.readers.headings import column_cells, is_id_name, is_number, mostly, name_key, table_top, usual_width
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
        columns = task.find_columns(task.options.columns, named, width)
    else:
        columns = _columns_named(named, task.remembered.get("column_names", ()))
        ignored = set(task.find_columns(task.options.ignore_columns, named, width))
        if not columns or ignored & set(columns) or _length_of(rows, columns) != length:
            columns = [_pattern_column(task, kind, named, width, length, ignored)]
    if task.header is None:
        start = _first_record(rows, kind, columns[0], width)
        header = rows[start - 1] if start and _is_header(rows[start - 1], rows[-1], columns[0]) else None
    else:
        start = task.header + (top if task.grid.header is None else 0)
        header = rows[start - 1] if task.header else None
    body = rows[start:]
    if header and width > 1:
        width = 1 + max([*columns, *(column for column, name in enumerate(header.cells) if name)])
    while header is None and width - 1 > max(columns) and not column_cells(body, width - 1):
        width -= 1  # A separator at the end of each line makes no column.
    if task.options.id_column is None:
        remembered = set(_columns_named(header, [task.remembered.get("id_name")])) - set(columns)
        id_column = remembered.pop() if remembered else _id_column(header, body, columns, width)
    else:
        id_column = task.chosen_id_column(header, width)
    first_line = body[0].line if body else rows[-1].line + 1
    return Layout(first_line, width, header, id_column, columns, None, has_comments=columns[0] == 0)


def usual_length(cells: Iterable[str]) -> int | None:
    """The commonest length. In a tie, that of the earlier cell."""
    lengths = Counter(map(len, cells)).most_common(1)
    return lengths[0][0] if lengths else None


def records(task: Task, layout: Layout) -> list[Row]:
    return [row for row in task.grid.sample if row.line >= layout.first_line]


def _columns_named(header: Row | None, names: Sequence[str | None]) -> list[int]:
    """Those that the index's own file had, if all are here."""
    keys = list(map(name_key, header.cells)) if header else []
    found = [keys.index(name) for name in names if name and name in keys]
    return found if len(found) == len(names) else []


def _length_of(rows: list[Row], columns: list[int]) -> int:
    """Of the pattern that those columns would make, by the later rows."""
    later = (column_cells(rows[len(rows) // 2 :], column) for column in columns)
    return sum(usual_length(cell.removeprefix("0x") for cell in cells) or 0 for cells in later)


def _pattern_column(task: Task, kind: str, top: Row | None, width: int, length: int | None, ignored: set[int]) -> int:
    rows = task.grid.sample
    later = {column: column_cells(rows[len(rows) // 2 :], column) for column in range(width) if column not in ignored}
    if not later:
        raise task.error("has no columns to compare", top)
    names = dict(enumerate(top.cells)) if top else {}
    telling, alphabet = list_columns(rows, kind, width), HEX if kind == "hex" else DNA
    # Each narrows the choice, unless it would leave nothing.
    hints = (
        lambda column: later[column],
        lambda column: column in telling,
        lambda column: _length_of(rows, [column]) == length,
        lambda column: LIST_NAMES[kind].fullmatch(name_key(names.get(column, ""))),
        lambda column: mostly(later[column], alphabet.fullmatch),
        lambda column: not is_id_name(names.get(column, "")) or (kind == "sequences" and column in telling),
        lambda column: not mostly(later[column], is_number),
    )
    columns = list(later)
    for hint in hints:
        if len(columns) > 1:
            columns = list(filter(hint, columns)) or columns
    if len(columns) > 2 and not telling:
        raise task.error(f"has no column of {'hashes' if kind == 'hex' else kind}: name one with --column")
    if len(columns) > 1:
        header = top if top and not list_columns([top], kind, width) else None
        labels = " or in ".join(column_label(header, column) for column in columns[:2])
        raise task.error(f"the {'hashes' if kind == 'hex' else kind} may be in {labels}: choose with --column")
    return columns[0]


def _first_record(rows: list[Row], kind: str, column: int, width: int) -> int:
    """The first row that resembles a record at all, so that a damaged one is never taken for a title."""
    later = column_cells(rows[len(rows) // 2 :], column)
    length = usual_length(later) or 0
    letters = "0123456789abcdefx" if kind == "hex" else "acgtun" if mostly(later, DNA.fullmatch) else "".join(later)
    alphabet = set(letters.lower())

    def is_name(cell: str) -> bool:
        return bool(LIST_NAMES[kind].fullmatch(name_key(cell))) or is_id_name(cell)

    def resembles(cell: str, in_place: bool) -> bool:
        if not cell or " " in cell or is_name(cell):
            return False
        share = sum(map(alphabet.__contains__, cell.lower())) / len(cell)
        is_long = len(cell) >= max(6, length / 2)
        if in_place:
            return share == 1 or (share >= 0.75 and is_long) or (share >= 0.5 and len(cell) == length)
        return share == 1 and is_long

    for number, row in enumerate(rows):
        cell = row.cells[column] if column < len(row.cells) else ""
        if len(row.cells) == width > 1 and is_name(cell):
            return number + 1
        if len(cell) >= length:
            break
    for number, row in enumerate(rows):
        places = [column] if len(row.cells) == width else range(len(row.cells))
        if any(resembles(row.cells[place], place == column) for place in places) and not _is_comment(row):
            above = rows[number - 1]
            lacks_pattern = len(above.cells) == width and not above.cells[column]
            return number - (lacks_pattern and above.line + 1 == row.line and not _is_comment(above))
    return int(any(map(is_name, rows[0].cells)) or _is_comment(rows[0]))


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("# ") or (row.cells[0].startswith("#") and not "".join(row.cells[1:]))


def _is_header(row: Row, record: Row, column: int) -> bool:
    """Whether the row above the records names their columns, or is only a title."""
    n_names, n_cells = (sum(map(bool, one.cells)) for one in (row, record))
    has_name = column < len(row.cells) and bool(row.cells[column]) and not row.cells[0].startswith("# ")
    return has_name and n_names + (not row.cells[0]) >= min(n_cells, 3)


def _id_column(header: Row | None, body: list[Row], columns: list[int], width: int) -> int | None:
    names = dict(enumerate(header.cells)) if header else {}
    cells = {column: column_cells(body, column) for column in range(width) if column not in columns}
    full = [column for column in cells if len(cells[column]) >= 0.5 * len(body)]
    distinct = [column for column in full if len(set(cells[column])) == len(body)]
    # A word that every row has, as in "pdq HASH", is no id: rows of one id are never ambiguous.
    varied = [column for column in full if column in distinct or len(set(cells[column])) > 1]
    text = [column for column in varied if column == 0 or not mostly(cells[column], is_number)]
    candidates = [column for column in full if is_id_name(names.get(column, ""))]
    candidates += [column for column in text if column in distinct] + text
    if width == 2 and not header:
        candidates += distinct
    return candidates[0] if candidates else None
