"""Text with one record a line: CSV, TSV and plain lists.

A block with no quotes in it is simply cut at its separators, and pyarrow parses one with quotes. Neither can
say anything of a block whose lines are not all rows of one width. That goes to the csv module, which is slower.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from bitvec.readers.grid import MAX_COLUMNS, SAMPLE_ROWS, Block, Layout, Row, cells_of, sample_size
from bitvec.readers.source import Lines, Text
from bitvec_ext.cells import Cells, blank_rows, split

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
NO_SEPARATOR = "\x1f"
COMMENT = re.compile(r"^#.*", re.MULTILINE)
KEYED_HASH = re.compile(r"\bhash=[0-9a-f]{8}", re.IGNORECASE)
KEY = re.compile(r"^[A-Za-z_]+=")
# Each column of each block has a fixed cost, so wide tables get longer blocks.
BLOCK_LINES = 256
MAX_BLOCK_CHARACTERS = 1 << 25
# Short rows are padded before they are skipped, which must not blow a small file up.
MAX_PADDING_CELLS = 1 << 25


class Delimited:
    header: bool | None = None

    def __init__(self, text: Text, separator: str | None, fps: bool) -> None:
        """In FPS, quotes are ordinary letters and a row may have any number of fields after its id."""
        self._source, self._fps = text.source, fps
        self._blocks = text.blocks(_whole_records)
        self._opening: list[Lines] = []
        lines = self._opening_lines()
        self._separator = "\t" if fps else _checked(separator) if separator else _find_separator(lines)
        name = SEPARATORS.get(self._separator, repr(self._separator))
        self.format = "FPS" if fps else "lines" if self._separator == NO_SEPARATOR else f"{name}-separated"
        widest = max((line.count(self._separator) + 1 for line in lines), default=1)
        if widest > MAX_COLUMNS:
            raise self._source.error(f"has {widest:,} columns; the limit is {MAX_COLUMNS:,}")
        wanted = min(BLOCK_LINES * len(lines[-1] if lines else ""), MAX_BLOCK_CHARACTERS)
        text.source.block_characters = max(text.source.block_characters, wanted)
        # In lines of hash=...,quality=... each cell starts with the name of its column.
        self._keyed = any("=" in line and KEYED_HASH.search(line) for line in lines)
        rows = (row for block in self._opening for row in self._rows(self._squeezed(block)))
        self.sample = [
            Row(line, [KEY.sub("", cell.strip()).strip() if self._keyed else cell.strip() for cell in cells])
            for line, cells in islice(rows, SAMPLE_ROWS if fps else sample_size(widest))
        ]

    def _opening_lines(self) -> list[str]:
        """The first lines that are not blank. Their blocks are kept, to be read again."""
        lines: list[str] = []
        for block in self._blocks:
            found = [match[0] for match in islice(re.finditer(r"(?m)^.*\S.*", block.text), 40)]
            if found:
                self._opening.append(block)
            lines += found
            if len(lines) >= 8:
                break
        return lines

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        widths = Counter(len(row.cells) for row in self.sample if row.line >= layout.first_line)
        n_fields = max(layout.width, widths.most_common(1)[0][0] if widths else 0)
        header = None
        for text, first in chain(self._opening, self._blocks):
            if first < layout.first_line:
                *above, text = text.split("\n", layout.first_line - first)
                if layout.header and first <= layout.header.line < first + len(above):
                    header = f"\n{above[layout.header.line - first]}\n"
                first += len(above)
            if text:
                yield partial(self._parse, Lines(text, first), layout, n_fields, header)

    def _parse(self, lines: Lines, layout: Layout, n_fields: int, header: str | None) -> Block:
        # Files that were joined with `cat` repeat their header and their comments.
        if header and header[1:] in lines.text:
            lines = lines._replace(text=f"\n{lines.text}".replace(header, "\n\n")[1:])
        if layout.columns == [0] and "#" in lines.text:
            lines = lines._replace(text=COMMENT.sub("", lines.text))
        lines = self._squeezed(lines)
        columns = self._split_regular(lines.text, n_fields)
        if columns is not None and (self._fps or _are_blank(columns[layout.width :])):
            filled = np.flatnonzero(~blank_rows(columns))
            line_numbers, faults = lines.first + filled, dict[int, int]()
            cells = [columns[column] for column in layout.wanted]
            if len(filled) < len(columns[0]):
                cells = [column.take(filled) for column in cells]
        else:
            cells, line_numbers, faults = self._split_irregular(lines, layout)
        if self._keyed:
            cells = [column.without_keys() for column in cells]
        ids = None if layout.id_column is None else cells.pop()
        block = Block(cells, ids, lambda row: f"line {line_numbers[row]}")
        if faults:
            block.reject(
                np.isin(np.arange(len(line_numbers)), list(faults)),
                lambda row: f"has {faults[row]:,} field{'s' * (faults[row] != 1)}, not {layout.width:,}",
            )
        return block

    def _split_regular(self, text: str, n_fields: int) -> list[Cells] | None:
        if self._fps or '"' not in text:
            return split(text.encode(), ord(self._separator), n_fields)
        # pyarrow would keep the quotes of a field that starts with a space, and overlook one left open.
        if text.count('"') % 2 or (self._separator != " " and " " in text and ' "' in text):
            return None
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        content, names = text.encode(), list(map(str, range(n_fields)))
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
                arrow_csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != text.count("\n"):
            return None
        return [cells_of(column.chunk(0)) for column in table.columns]

    def _split_irregular(
        self, lines: Lines, layout: Layout
    ) -> tuple[list[Cells], NDArray[np.int64], dict[int, int]]:
        """The wanted columns, each row's line, and the number of fields of each ragged row."""
        width = layout.width
        fields: list[str] = []
        line_numbers: list[int] = []
        faults = {}
        for line, cells in self._rows(lines):
            if len(cells) != width:
                if not self._fps and (len(cells) < width or "".join(cells[width:]).strip()):
                    faults[len(line_numbers)] = len(cells)
                    if len(faults) * width > MAX_PADDING_CELLS:
                        row, n_fields = next(iter(faults.items()))
                        cause = f"has {n_fields:,} fields, not {width:,}, and too many rows are like it"
                        raise self._source.error(cause, f"line {line_numbers[row]}")
                cells = (cells + [""] * width)[:width]
            fields += cells
            line_numbers.append(line)
        columns = [Cells.from_list(fields[column::width]) for column in layout.wanted]
        return columns, np.array(line_numbers, np.int64), faults

    def _rows(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its first line."""
        text = lines.text
        if self._fps or '"' not in text:
            for line, content in enumerate(io.StringIO(text), lines.first):
                if content.replace(self._separator, "").strip():
                    yield line, content[:-1].split(self._separator)
            return
        texts = list(io.StringIO(text))
        parse = partial(csv.reader, delimiter=self._separator, skipinitialspace=True)
        reader, start = parse(texts), 0
        try:
            for cells in reader:
                if reader.line_num > start + 1 or (cells[-1:] and cells[-1].endswith("\n")):
                    # A stray quote must not swallow the rows after it.
                    next(parse(texts[start : reader.line_num], strict=True))
                if "".join(cells).strip():
                    yield lines.first + start, cells
                start = reader.line_num
        except csv.Error as error:
            cause = f"a quote is not closed ({error})"
            raise self._source.error(cause, f"line {lines.first + start}") from None

    def _squeezed(self, lines: Lines) -> Lines:
        """Where spaces separate, a run of them is one separator, and those around a line are none."""
        if self._separator != " ":
            return lines
        text = lines.text
        while "  " in text:
            text = text.replace("  ", " ")
        return Lines(text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" "), lines.first)


def _are_blank(columns: list[Cells]) -> bool:
    return not columns or bool(blank_rows(columns).all())


def _whole_records(text: str) -> int:
    """The length of the whole lines of `text`, less the last few if they end inside quotes."""
    end = whole = text.rfind("\n") + 1
    n_quotes = text.count('"', 0, end) if '"' in text else 0
    while n_quotes % 2 and whole - end < csv.field_size_limit():
        start = text.rfind("\n", 0, end - 1) + 1
        n_quotes -= text.count('"', start, end)
        end = start
    return whole if n_quotes % 2 or not end else end


def _checked(separator: str) -> str:
    named = {name: letter for letter, name in SEPARATORS.items()} | {"\\t": "\t"}
    separator = named.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError(f"the separator must be one character or a name such as 'tab', not {separator!r}")
    return separator


def _find_separator(lines: list[str]) -> str:
    """The one that splits most of the later lines, past any title, and gives most lines one width."""
    text = re.sub(r'"[^"]*"', "x", "\n".join(line for line in lines if not line.startswith("# ")))
    lines = text.split("\n")
    later = lines[len(lines) // 2 :]
    agreeing = {}
    for separator in "\t;,|":
        if 2 * sum(separator in line for line in later) >= len(later):
            counts = Counter(line.count(separator) for line in lines if separator in line)
            agreeing[separator] = max(counts.values())
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    return " " if 2 * sum(" " in line.strip() for line in later) > len(later) else NO_SEPARATOR
