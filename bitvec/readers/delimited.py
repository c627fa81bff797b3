"""Text with one record a line: CSV, TSV and plain lists.

A block with no quotes in it is simply cut at its separators, and pyarrow parses one with quotes. That cannot tell
which line is wrong, so a block with quotes whose lines are not all rows of one width goes to the slower csv module.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.readers.dialect import Dialect
from bitvec.readers.grid import MAX_COLUMNS, Block, Grid, Layout, Row, cells_of, sample_size
from bitvec.readers.source import Lines, ReadError, Text
from bitvec_ext.cells import Cells, blank_rows
from bitvec_ext.cutting import count, split, squared

COMMENT = re.compile(r"^#.*", re.MULTILINE)
PREAMBLE = re.compile(r"(?:\s*(?:#[ #].*|#[^\t,;\n]*)\n(?=\s*#))*")
KEY = re.compile(r"^\s*[A-Za-z_]+=")
# Each column of each block has a fixed cost, so wide tables get longer blocks.
BLOCK_LINES = 256
MAX_BLOCK_CHARACTERS = 1 << 25
# Short rows are padded before they are skipped, which must not blow a small file up.
MAX_PADDING_CELLS = 1 << 25


class _Split(NamedTuple):
    """The rows of a block that are not blank."""

    columns: list[Cells]
    """Those that the layout wants."""
    line_numbers: NDArray[np.integer]
    widths: NDArray[np.integer] | None
    """The fields of each row, if some may be ragged."""


class Delimited(Grid):
    def __init__(self, text: Text, separator: str | None, fps: bool) -> None:
        self._source = text.source
        self._blocks = text.blocks(_whole_records)
        self._opening: list[Lines] = []
        lines = self._opening_lines(skips_comments=not fps)
        self._dialect = Dialect(lines, separator, fps)
        self._separator, self.format = self._dialect.separator, self._dialect.name
        widest = max((line.count(self._separator) + 1 for line in lines), default=1)
        if widest > MAX_COLUMNS:
            raise self._source.error(f"has {widest:,} columns; the limit is {MAX_COLUMNS:,}")
        wanted = min(BLOCK_LINES * len(lines[-1] if lines else ""), MAX_BLOCK_CHARACTERS)
        text.source.block_characters = max(text.source.block_characters, wanted)
        if lines and self._source.is_regular and not self._source.is_compressed:
            self.expected_rows = 2 * self._source.position()[1] // len(lines[-1])
        tidy = (Lines(self._dialect.tidied(block.text), block.first) for block in self._opening)
        self.sample = []
        for line, cells in islice(chain.from_iterable(map(self._rows, tidy)), sample_size(widest)):
            values = [KEY.sub("", cell) for cell in cells] if self._dialect.keyed else cells
            self.sample.append(Row(line, list(map(str.strip, values))))

    def _opening_lines(self, skips_comments: bool) -> list[str]:
        """The first lines that are not blank. Their blocks are kept, to be read again."""
        lines: list[str] = []
        for block in self._blocks:
            if skips_comments and not lines and (match := PREAMBLE.match(block.text)):
                # A long run of comments would crowd the sample. Its last line may be a header.
                block = Lines(block.text[match.end() :], block.first + match[0].count("\n"))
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
        if header and layout.header and (name := max(layout.header.cells, key=len)) in lines.text:
            lines = lines._replace(text=f"\n{lines.text}".replace(header, "\n\n")[1:])
            self._refuse_reordered(lines, layout.header, name)
        if layout.has_comments and "#" in lines.text:
            lines = lines._replace(text=COMMENT.sub("", lines.text))
        lines = Lines(self._dialect.tidied(lines.text), lines.first)
        columns, line_numbers, widths = self._split_regular(lines, layout, n_fields) or (
            self._split_quoted if self._dialect.has_quotes(lines.text) else self._split_ragged
        )(lines, layout)
        if self._dialect.keyed:
            columns = [column.without_keys() for column in columns]
        ids = None if layout.id_column is None else columns.pop()
        block = Block(columns, ids, lambda row: f"line {line_numbers[row]}")
        if widths is not None and not self._dialect.fps:
            block.reject(widths != layout.width, lambda row: _raggedness(widths[row], layout))
        return block

    def _refuse_reordered(self, lines: Lines, header: Row, name: str) -> None:
        """Look for the header's names in another order, on the first lines that hold this one of them."""
        if len(name) <= 1 or name.isdigit():
            return  # Single letters and numbers in any order are as likely to be data.
        names = sorted(header.cells)
        for match in islice(re.finditer(re.escape(name), lines.text), 16):
            start = lines.text.rfind("\n", 0, match.start()) + 1
            line = lines.text[start : lines.text.find("\n", start) % (len(lines.text) + 1)]
            cells = [cell.strip(' "') for cell in line.split(self._separator)]
            if cells != header.cells and sorted(cells) == names:
                where = "line " + str(lines.first + lines.text.count("\n", 0, start))
                raise self._source.error("repeats the header in another order: add the joined files one by one", where)

    def _split_regular(self, lines: Lines, layout: Layout, n_fields: int) -> _Split | None:
        """None unless every line is one row of `n_fields` fields."""
        if self._dialect.has_quotes(lines.text):
            fields = _parsed_by_arrow(lines.text, self._separator, n_fields)
        else:
            fields = split(lines.text.encode(), ord(self._separator), n_fields)
        if fields is None or not (self._dialect.fps or _are_blank(fields[layout.width :])):
            return None
        filled, columns = np.flatnonzero(~blank_rows(fields)), [fields[column] for column in layout.wanted]
        if len(filled) < len(fields[0]):
            columns = [column.take(filled) for column in columns]
        return _Split(columns, lines.first + filled, None)

    def _split_ragged(self, lines: Lines, layout: Layout) -> _Split:
        separator = ord(self._separator)
        square, widths = squared(lines.text.encode(), separator, layout.width, MAX_PADDING_CELLS)
        filled = np.flatnonzero(widths)
        if square is None:
            raise self._too_ragged(lines.first + filled, widths[filled], layout)
        fields = (square and split(square, separator, layout.width)) or [Cells.from_list([])] * layout.width
        return _Split([fields[column] for column in layout.wanted], lines.first + filled, widths[filled])

    def _split_quoted(self, lines: Lines, layout: Layout) -> _Split:
        width, fields, line_numbers, widths = layout.width, list[str](), list[int](), list[int]()
        for line, cells in self._rows(lines):
            line_numbers.append(line)
            widths.append(len(cells) if "".join(cells[width:]).strip() else min(len(cells), width))
            fields += cells[:width] + [""] * (width - len(cells))
            if len(fields) > len(lines.text) + MAX_PADDING_CELLS:
                raise self._too_ragged(np.array(line_numbers), np.array(widths), layout)
        columns = [Cells.from_list(fields[column::width]) for column in layout.wanted]
        return _Split(columns, np.array(line_numbers), np.array(widths))

    def _too_ragged(self, line_numbers: NDArray[np.integer], widths: NDArray[np.integer], layout: Layout) -> ReadError:
        row = (widths != layout.width).argmax()
        cause = f"{_raggedness(widths[row], layout)}, and too many rows are like it"
        return self._source.error(cause, f"line {line_numbers[row]}")

    def _rows(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its first line."""
        text = lines.text
        if not self._dialect.has_quotes(text):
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


def _parsed_by_arrow(text: str, separator: str, n_fields: int) -> list[Cells] | None:
    # pyarrow would keep the quotes of a field that starts with a space, and overlook one left open.
    if count(text, '"') % 2 or (separator != " " and " " in text and ' "' in text):
        return None
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    content, names = text.encode(), list(map(str, range(n_fields)))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [cells_of(column.chunk(0)) for column in table.columns] if table.num_rows == count(text, "\n") else None


def _raggedness(n_fields: int, layout: Layout) -> str:
    return f"has {n_fields:,} field{'' if n_fields == 1 else 's'}, not {layout.width:,}"


def _are_blank(columns: list[Cells]) -> bool:
    return not columns or bool(blank_rows(columns).all())


def _whole_records(text: str) -> int:
    """The length of the whole lines of `text`, less the last few if they end inside quotes."""
    end = whole = text.rfind("\n") + 1
    n_quotes = count(text, '"') - text.count('"', end) if '"' in text else 0
    while n_quotes % 2 and whole - end < csv.field_size_limit():
        start = text.rfind("\n", 0, end - 1) + 1
        n_quotes -= text.count('"', start, end)
        end = start
    return whole if n_quotes % 2 or not end else end
