"""Tells from a file, or from the index that it must fit, what its cells mean."""

import re
from itertools import filterfalse, islice
from pathlib import PurePath

from bitvec.readers import alleles
from bitvec.readers.arrays import Array
from bitvec.readers.grid import Row, column_label
from bitvec.readers.headings import (
    column_cells,
    header_vote,
    is_id_name,
    is_number,
    mostly,
    name_key,
    table_top,
    usual_width,
)
from bitvec.readers.options import KINDS
from bitvec.readers.task import Task

POSITIVE = "positive numbers"
"""A table that reads the same as alleles and as a general table, so that nobody has had to choose."""
INDEX_KINDS = {
    "symbols": ("table", "alleles"),
    "bits": ("hex", "decimal", "fps", "bits"),
    "sequences": ("sequences",),
}
FORMAT_KINDS = {"FASTA": "sequences", "FASTQ": "sequences", "FPS": "fps"}
ALLELE_EXTENSIONS = {".profile", ".profiles", ".alleles"}

HEX = re.compile(r"(?:0[xX])?[0-9a-fA-F]+")
PLAIN_NUMBER = re.compile(r"[1-9][0-9]{0,18}")
LONG_NUMBER = re.compile(r"-?[0-9]{8,20}")
DNA = re.compile(r"[ACGTUNacgtun]+")
# For the two kinds that are one column of a list: its usual names, what its cells can be under such a name,
# and cells that tell by themselves. Up to 20 decimal digits are likelier a number, and A and C alone DNA.
LIST_NAMES = {
    "hex": re.compile(r".*(?:hash|pdq|fingerprint|signature|digest).*|hex|fp"),
    "sequences": re.compile(r".*(?:sequence|barcode|spacer|peptide).*|(?:.*_)?seq|guides?|s?grna|reads?|umi"),
}
LIST_CELLS = {
    "hex": re.compile(r"(?:0[xX])?[0-9a-fA-F]{2,}|-[0-9]{8,}"),
    "sequences": re.compile(r"[A-Za-z]{3,}"),
}
TELLING_CELLS = {
    "hex": re.compile(r"0x[0-9a-f]{4,}|(?![0-9]{0,20}$|[ac]*$)[0-9a-f]{8,}", re.IGNORECASE),
    "sequences": re.compile(r"[ACGTUN]{5,}", re.IGNORECASE),
}
SAMPLE_COLUMNS = 300
FEWEST_LOCI = 7  # As in classical MLST.


def kind_of(task: Task) -> str:
    given, by_format, like = task.options.kind, FORMAT_KINDS.get(task.grid.format), task.like
    if given is not None and given not in KINDS:
        raise ValueError(f"the kind must be one of {', '.join(KINDS)}, not {given!r}")
    if by_format and given and index_kind_of(given) != index_kind_of(by_format):
        raise task.error(f"is {task.grid.format}, which cannot be read as {given}")
    kind = by_format or given or (_inferred(task) if like is None else _fitting(task, like.kind))
    if kind in INDEX_KINDS["bits"] and not by_format:
        kind = "bits" if _holds_numbers(task) else "decimal" if kind == "decimal" else "hex"
    if like is not None and index_kind_of(kind) != like.kind:
        raise task.error(f"is read as {kind}, but the index holds {task.remembered.get('kind', like.kind)}")
    if kind == "sequences" and _holds_numbers(task):
        raise task.error("holds numbers, not sequences")
    return kind


def list_columns(rows: list[Row], kind: str, width: int) -> list[int]:
    """The columns whose cells look like hashes, or like DNA."""
    parts, tells = (rows[:8], rows[len(rows) // 2 :][:8]), TELLING_CELLS[kind].fullmatch
    end = min(width, SAMPLE_COLUMNS)
    # Both kinds take five letters or more, which rules out most columns of a table at little cost.
    rows_of_cells = (enumerate(row.cells[:end]) for part in parts for row in part)
    seen = {column for cells in rows_of_cells for column, cell in cells if len(cell) > 4 and tells(cell)}
    return [column for column in sorted(seen) if any(mostly(column_cells(part, column), tells) for part in parts)]


def index_kind_of(kind: str) -> str:
    return next((name for name, kinds in INDEX_KINDS.items() if kind in kinds), "symbols")


def _holds_numbers(task: Task) -> bool:
    return isinstance(task.grid, Array) and task.grid.dtype.kind not in "SU"


def _fitting(task: Task, index_kind: str) -> str:
    remembered = task.remembered.get("kind")
    if index_kind != "symbols":
        return INDEX_KINDS[index_kind][0]
    if remembered in INDEX_KINDS[index_kind]:
        return str(remembered)
    rows = task.grid.sample[table_top(task.grid.sample) :]
    if remembered == POSITIVE:
        return _table_kind(task, rows)
    # An index that was built in Python has its own `missing=` for zeros.
    cells = set(_cells_in(rows, _symbol_columns(task, rows)))
    return "alleles" if any(map(alleles.is_caller_code, cells)) else "table"


def _inferred(task: Task) -> str:
    if isinstance(task.grid, Array) and _holds_numbers(task):
        return "bits" if len(task.grid.shape) == 1 else "table"
    rows = task.grid.sample[table_top(task.grid.sample) :]
    width, top = usual_width(rows), None if task.header is False else rows[0]
    chosen = task.find_columns(task.options.columns, top, width)
    filled = chosen or [column for column in range(min(width, SAMPLE_COLUMNS)) if column_cells(rows, column)]
    if task.options.offset is not None:
        return "sequences"
    if len(filled) == 1:
        return _single_column_kind(task, column_cells(rows, filled[0]))
    return _named_kind(rows, filled) or _telling_kind(task, rows, filled) or _table_kind(task, rows)


def _single_column_kind(task: Task, cells: list[str]) -> str:
    name, later = name_key("".join(cells[:1])), cells[len(cells) // 2 :]
    if mostly(later, DNA.fullmatch) or not mostly(later, lambda cell: HEX.fullmatch(cell.removeprefix("-"))):
        return "sequences"
    for kind, names in LIST_NAMES.items():
        if names.fullmatch(name):
            return kind
    digits = "".join(filter(HEX.fullmatch, cells))
    if not digits.isdecimal() and not digits.isalpha():
        return "hex"
    spellings = "--as hex or --as decimal" if mostly(later, LONG_NUMBER.fullmatch) else "--as hex"
    raise task.error(f"choose {spellings} to count differing bits, or --as sequences to count differing letters")


def _named_kind(rows: list[Row], filled: list[int]) -> str | None:
    """Of a few columns, one of which has the name and the cells of a hash or a sequence."""
    for column, name in enumerate(rows[0].cells[:SAMPLE_COLUMNS]):
        for kind, names in LIST_NAMES.items():
            if column in filled and names.fullmatch(name_key(name)):
                cells = column_cells(rows[1:], column)
                are_long_numbers = kind == "hex" and mostly(cells, LONG_NUMBER.fullmatch)
                plausible = len(filled) <= 4 and (len(set(map(len, cells))) <= 1 or are_long_numbers)
                if (plausible and rows[1:] and not cells) or mostly(
                    cells, (LIST_CELLS if plausible else TELLING_CELLS)[kind].fullmatch
                ):
                    return kind
    return None


def _telling_kind(task: Task, rows: list[Row], filled: list[int]) -> str | None:
    """Where the cells of some column are plainly hashes or DNA."""
    for kind in LIST_NAMES:
        columns = sorted(set(list_columns(rows, kind, usual_width(rows))) & set(filled))
        headed = task.header is not False and not list_columns(rows[:1], kind, len(rows[0].cells))
        names = dict(enumerate(rows[0].cells)) if headed else {}
        if kind == "hex":  # An id may be hex, but is never DNA: a sample sheet calls its barcodes "index".
            columns = [column for column in columns if not is_id_name(names.get(column, ""))]
        if not columns:
            continue
        if kind == "hex" and _are_hashed_alleles(rows[headed:], columns):
            return "alleles"
        if len(filled) <= (2 if headed else 6):
            return kind
        if 2 * len(columns) < len(filled) or (kind == "sequences" and len(columns) == 2):
            label = column_label(rows[0] if headed else None, columns[0])
            raise task.error(f"choose --as {kind} to compare {label} alone, or --as table to compare all")
    return None


def _are_hashed_alleles(rows: list[Row], columns: list[int]) -> bool:
    """Several columns of one sort of hash, or hashes among allele numbers."""
    calls = [alleles.allele_of(cell) for column in columns for cell in column_cells(rows[:8], column)]
    lengths = {len(call) for call in calls if isinstance(call, str)}
    numbered = any(isinstance(call, int) and call != alleles.UNKNOWN for call in calls)
    several = len(columns) > 1 and len(lengths) == 1 and (len(columns) > 2 or lengths <= {32, 40})
    # A stray word is then reported, where in a general table it would turn each missing allele into a value.
    return bool(lengths) and calls.count(None) <= len(calls) / 10 and (several or (numbered and min(lengths) >= 32))


def _table_kind(task: Task, rows: list[Row]) -> str:
    headed = header_vote(rows[0], rows[1:]) is not False and (len(rows) > 1 or is_id_name(rows[0].cells[0]))
    header, body = (rows[0], rows[1:]) if headed else (None, rows)
    columns = _symbol_columns(task, rows)
    cells = _cells_in(body, columns)
    # Plain numbers are most of a large sample, and need no closer look.
    others = list(filterfalse(PLAIN_NUMBER.fullmatch, set(cells)))
    no_calls = {cell for cell in others if alleles.allele_of(cell) is None}
    share_of_calls = 1 - sum(map(no_calls.__contains__, cells)) / max(len(cells), 1)
    if any(map(alleles.is_caller_code, others)) and share_of_calls >= 0.5:
        return "alleles"
    first = next(filter(None, rows[0].cells), "")  # pandas and R put row numbers before it, with no name.
    named = {first.lower(), rows[0].cells[-1].lower()} & alleles.FIRST_HEADERS
    suffixed = set(PurePath(task.source.name.lower()).suffixes) & ALLELE_EXTENSIONS
    if (named or suffixed) and share_of_calls >= 0.75:
        return "alleles"
    if any(map(alleles.is_padded, others)):
        return "table"
    if task.like is None and share_of_calls >= 0.75:
        no_loci = {column for row in body for column, cell in enumerate(row.cells) if cell in no_calls}
        no_loci |= {column for column, name in enumerate(header.cells if header else ()) if not alleles.is_locus(name)}
        if no_loci & columns and len(columns - no_loci) >= FEWEST_LOCI:
            label = column_label(header, min(no_loci & columns))
            choice = "choose --as alleles if they are loci, --id-column if it holds ids, or --as table to compare all"
            raise task.error(f"{label} is unlike the others: {choice}")
    return "table" if no_calls or task.options.missing is not None else POSITIVE


def _symbol_columns(task: Task, rows: list[Row]) -> set[int]:
    """Those whose cells may tell the kind: not the ids, nor any that the user or the index leaves out."""
    top, width, options = rows[0], max(len(row.cells) for row in rows), task.options
    columns = set(task.find_columns(options.columns, top, width) or range(1, width))
    columns -= {task.chosen_id_column(top, width), *task.find_columns(options.ignore_columns, top, width)}
    if not is_id_name(top.cells[0]) and is_number(rows[-1].cells[0]):  # So the ids may stand further on.
        columns -= set(islice((column for column, name in enumerate(top.cells) if is_id_name(name)), 1))
    if task.like is None or task.like.columns is None or len(top.cells) < usual_width(rows):
        return columns
    stored = {name_key(str(name)) for name in task.like.columns}
    return columns & {column for column, name in enumerate(top.cells) if name_key(name) in stored} or columns


def _cells_in(rows: list[Row], columns: set[int]) -> list[str]:
    """Those that are not blank."""
    return [cell for row in rows for column, cell in enumerate(row.cells) if cell and column in columns]
