"""Tells from a file, or from the index that it must fit, what its cells mean."""

import re
from pathlib import PurePath

from bitvec.readers import alleles
from bitvec.readers.arrays import Array
from bitvec.readers.grid import Row, column_label
from bitvec.readers.headings import (
    column_cells,
    header_vote,
    is_id_name,
    mostly,
    name_key,
    table_top,
    usual_width,
)
from bitvec.readers.options import KINDS
from bitvec.readers.task import Task

POSITIVE = "positive numbers"
"""A table that reads the same as alleles and as a general table, so that nobody has had to choose."""
INDEX_KINDS = {"symbols": ("table", "alleles"), "bits": ("hex", "fps", "bits"), "sequences": ("sequences",)}
FORMAT_KINDS = {"FASTA": "sequences", "FASTQ": "sequences", "FPS": "fps"}
HEX = re.compile(r"(?:0[xX])?[0-9a-fA-F]+")
DNA = re.compile(r"[ACGTUNacgtun]+")
LIST_NAMES = {
    "hex": re.compile(r".*(?:hash|pdq|fingerprint|signature|digest).*|hex|fp|codes?"),
    "sequences": re.compile(
        r".*(?:sequence|barcode|spacer|peptide).*|(?:.*_)?seq|guides?|s?grna|reads?|umi|index2?"
    ),
}
ALLELE_EXTENSIONS = {".profile", ".profiles", ".alleles"}
SAMPLE_COLUMNS = 300


def kind_of(task: Task) -> str:
    given, by_format = task.options.kind, FORMAT_KINDS.get(task.grid.format)
    if given is not None and given not in KINDS:
        raise ValueError(f"the kind must be one of {', '.join(KINDS)}, not {given!r}")
    if by_format and given and _index_kind(given) != _index_kind(by_format):
        raise task.error(f"is {task.grid.format}, which cannot be read as {given}")
    kind = by_format or given or (_inferred(task) if task.like is None else _fitting(task, task.like.kind))
    if _index_kind(kind) == "bits" and kind != "fps":
        kind = "bits" if _holds_numbers(task) else "hex"
    if task.like is not None and _index_kind(kind) != task.like.kind:
        raise task.error(
            f"is read as {kind}, but the index holds {task.remembered.get('kind', task.like.kind)}"
        )
    if kind == "sequences" and _holds_numbers(task):
        raise task.error("holds numbers, not sequences")
    return kind


def list_columns(rows: list[Row], kind: str, width: int) -> list[int]:
    """The columns of a table whose cells look like hashes, or like DNA."""
    test = _is_hash if kind == "hex" else lambda cell: len(cell) >= 5 and DNA.fullmatch(cell)
    parts = rows[:8], rows[len(rows) // 2 :][:8]
    columns = range(min(width, SAMPLE_COLUMNS))
    return [column for column in columns if any(mostly(column_cells(part, column), test) for part in parts)]


def _is_hash(cell: str) -> bool:
    # Sixteen decimal digits are far likelier to be a number, and A and C alone to be DNA.
    return (
        len(cell) >= 16
        and bool(HEX.fullmatch(cell))
        and not DNA.fullmatch(cell)
        and (len(cell) > 20 or not cell.isdecimal())
    )


def _index_kind(kind: str) -> str:
    return next((name for name, kinds in INDEX_KINDS.items() if kind in kinds), "symbols")


def _holds_numbers(task: Task) -> bool:
    return isinstance(task.grid, Array) and task.grid.dtype.kind not in "SU"


def _fitting(task: Task, index_kind: str) -> str:
    remembered = task.remembered.get("kind")
    if index_kind != "symbols" or not task.grid.sample:
        return INDEX_KINDS[index_kind][0]
    if remembered in INDEX_KINDS[index_kind]:
        return str(remembered)
    rows = task.grid.sample[table_top(task.grid.sample) :]
    if remembered == POSITIVE:
        return _table_kind(task, rows)
    # An index that was built in Python has its own `missing=` for zeros.
    return "alleles" if any(map(alleles.is_caller_code, _inner_cells(rows))) else "table"


def _inferred(task: Task) -> str:
    if isinstance(task.grid, Array) and _holds_numbers(task):
        return "bits" if len(task.grid.shape) == 1 else "table"
    rows = task.grid.sample[table_top(task.grid.sample) :]
    width = usual_width(rows)
    filled = [column for column in range(min(width, SAMPLE_COLUMNS)) if column_cells(rows, column)]
    names = [] if task.header is False else rows[0].cells
    if len(task.options.columns) == 1:
        filled = [task.find_column(task.options.columns[0], rows[0] if names else None, width)]
    if len(filled) == 1:
        return _list_kind(task, column_cells(rows, filled[0]))
    if task.options.offset is not None:
        return "sequences"
    hashes = list_columns(rows, "hex", width)
    named_for_alleles = bool(names) and names[0].lower() in alleles.FIRST_HEADERS
    if len(hashes) >= max(3 - named_for_alleles, (len(filled) - 1) / 2):
        return "alleles"
    for kind, columns in (("hex", hashes), ("sequences", list_columns(rows, "sequences", width))):
        headed = bool(names) and not list_columns(rows[:1], kind, width)
        titles = [names[column] if headed and column < len(names) else "" for column in columns]
        if any(LIST_NAMES[kind].fullmatch(name_key(title)) for title in titles):
            return kind
        if columns and not all(map(is_id_name, titles)):
            if len(filled) <= 3 or (not headed and len(filled) <= 6):
                return kind
            label = column_label(rows[0] if headed else None, columns[0])
            raise task.error(f"choose --as {kind} to compare {label} alone, or --as table to compare all")
    return _table_kind(task, rows)


def _list_kind(task: Task, cells: list[str]) -> str:
    """Of a single column."""
    name, cells = name_key(cells[0]), cells[len(cells) // 2 :]
    if mostly(cells, DNA.fullmatch) or not mostly(cells, HEX.fullmatch):
        return "sequences"
    letters = set("".join(cells).lower())
    if LIST_NAMES["hex"].fullmatch(name) or (letters & set("abcdefx") and letters & set("0123456789")):
        return "hex"
    if LIST_NAMES["sequences"].fullmatch(name) or task.options.offset is not None:
        return "sequences"
    raise task.error(
        "choose --as hex to count differing bits, or --as sequences to count differing characters"
    )


def _table_kind(task: Task, rows: list[Row]) -> str:
    if task.options.missing is not None:
        return "table"
    cells = _inner_cells(rows[1:] if header_vote(rows[0], rows[1:]) is not False and rows[1:] else rows)
    suffixes = set(PurePath(task.source.name.lower()).suffixes)
    says_so = {
        rows[0].cells[end].lower() for end in (0, -1)
    } & alleles.FIRST_HEADERS or suffixes & ALLELE_EXTENSIONS
    calls = {cell: alleles.allele_of(cell) is not None for cell in set(cells)}
    if mostly(cells, calls.__getitem__) and any(map(alleles.is_caller_code, calls)):
        return "alleles"
    if says_so and (not cells or mostly(cells, calls.__getitem__, 0.75)):
        return "alleles"
    return POSITIVE if all(calls.values()) else "table"


def _inner_cells(rows: list[Row]) -> list[str]:
    """Those that are neither blank nor in the first column, where ids are."""
    return [cell for row in rows for cell in row.cells[1:] if cell]
