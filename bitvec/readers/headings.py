"""What the first rows of a table are (a title, a header or data), and what its column names mean."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from bitvec.readers.grid import Row, quote

NUMBER = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]*)?(?:[eE][-+][0-9]+)?")
GAP = re.compile(r"[\s_-]+")
ID_NAMES = {
    *("id", "ids", "identifier", "index", "key", "name", "accession", "uuid", "unnamed:_0"),
    *("file", "filename", "file_name", "filepath", "file_path", "path", "url"),
    *("sample", "sample_name", "sampleid", "isolate", "strain", "genome"),
}
# A vote on the header looks at no more columns than this.
VOTING_COLUMNS = 100


def name_key(name: str) -> str:
    """What two spellings of one column's name share."""
    return GAP.sub("_", name.casefold().removesuffix(".fasta").lstrip("# "))


def is_id_name(name: str) -> bool:
    key = name_key(name)
    return key in ID_NAMES or key.endswith(("_id", ".id"))


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def column_cells(rows: Sequence[Row], column: int) -> list[str]:
    """The cells of a column that are not blank."""
    return [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]


def mostly(cells: Sequence[str], test: Callable[[str], object], share: float = 0.5) -> bool:
    return bool(cells) and len(list(filter(test, cells))) >= share * len(cells)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields. In a tie, that of the earlier row."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def table_top(rows: Sequence[Row]) -> int:
    """The first row that is no title, comment or sparse row of group names."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    fullest = max(filled[len(rows) // 2 :])
    widths = {len(row.cells) for row in rows[len(rows) // 2 :]}
    for top, row in enumerate(rows[:-1]):
        following = rows[top + 1]
        apart = row.cells[0].startswith("# ") or following.line > row.line + 1
        above_header = header_vote(following, rows[top + 2 :]) if filled[top] != fullest else False
        # pandas leaves the name of the ids blank, and R leaves it out.
        unnamed_ids = not row.cells[0] or (len(row.cells) == filled[top] > 1 and not (apart or above_header))
        is_header = (filled[top] == fullest - 1 and unnamed_ids) or (is_id_name(row.cells[0]) and not above_header)
        sparse = filled[top] < fullest and filled[top] <= max(2, fullest // 2) and not is_header
        is_title = is_id_name(following.cells[0]) and not is_id_name(row.cells[0])
        if is_title and header_vote(following, rows[top + 2 :]):
            continue
        if not (sparse or (len(row.cells) not in widths and (apart or above_header))):
            return top
    return len(rows) - 1


def header_vote(row: Row, below: Sequence[Row], is_value: Callable[[str], bool] = is_number) -> bool | None:
    """True if `row` stands out from its columns, False if it is like them, None if that is not clear."""
    unlike = alike = 0
    for column, cell in enumerate(row.cells[:VOTING_COLUMNS]):
        if not cell:
            continue
        if is_value(cell) or cell in (cells := column_cells(below, column)):
            alike += 1
        elif mostly(cells, is_value, 0.8) or 0 < 2 * len(set(cells)) <= len(cells):
            unlike += 1
        elif re.search("[0-9]", cell) and mostly(list(map(_shape, cells)), _shape(cell).__eq__):
            alike += 1
    return True if unlike > 2 * alike else False if alike > unlike else None


def _shape(cell: str) -> str:
    return re.sub("[0-9]+", "0", cell)


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(map(quote, names[:3]))
    return shown if len(names) <= 3 else f"{shown} and {len(names) - 3:,} more"
