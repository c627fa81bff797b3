"""FASTA and FASTQ as a grid of two columns: id and sequence.

A block of flawless records with one line a sequence is cut in place. dnaio parses any other, and names its faults.
"""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from bitvec.readers.grid import SAMPLE_ROWS, Block, Grid, Layout, Row
from bitvec.readers.source import Lines, Text
from bitvec_ext.cells import Cells
from bitvec_ext.cutting import split_records

FASTA_START = re.compile(r"(?:#.*\n\s*)*>.*\n\s*(?:[^\s,;|]+[ \t]*(?:\n|$)|$)")
FASTQ_START = re.compile(r"@.*\n.*\n\+")
NOT_ASCII = re.compile("[^\0-\x7e]")
ESCAPE = re.compile("\x7f(.{6})")


def starts_as_fastx(text: Text) -> bool:
    return bool(FASTA_START.match(text.opening) or FASTQ_START.match(text.opening))


class Fastx(Grid):
    header = True

    def __init__(self, text: Text) -> None:
        self._source = text.source
        self._fastq = text.opening.startswith("@")
        self.format = "FASTQ" if self._fastq else "FASTA"
        blocks = text.blocks(_whole_reads if self._fastq else lambda text: text.rfind("\n>") + 1)
        first = next(blocks)
        self._blocks = chain([first], blocks)
        records = islice(zip(*self._columns(first), strict=True), SAMPLE_ROWS)
        self.sample = [Row(0, ["id", "sequence"]), *(Row(1, list(record)) for record in records)]

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        return (partial(self._parse, lines, layout) for lines in self._blocks)

    def _parse(self, lines: Lines, layout: Layout) -> Block:
        columns = self._columns(lines)
        ids = None if layout.id_column is None else columns[layout.id_column]
        return Block(columns[1:], ids, partial(self._place, lines))

    def _columns(self, lines: Lines) -> list[Cells]:
        return self._cut(lines.text) or self._parsed(lines)

    def _cut(self, text: str) -> list[Cells] | None:
        columns = split_records(text.encode(), 4 if self._fastq else 2)
        if columns is None:
            return None
        headers, sequences, *rest = columns
        if self._fastq:
            pluses, qualities = rest
            starts = (headers.initials() == ord("@")) & (pluses.initials() == ord("+"))
            flawless = starts & (pluses.lengths() == 1) & (sequences.lengths() == qualities.lengths())
        else:
            flawless = (headers.initials() == ord(">")) & ~np.isin(sequences.initials(), list(b">#"))
        return [headers.first_words(True), sequences] if flawless.all() else None

    def _parsed(self, lines: Lines) -> list[Cells]:
        import dnaio

        text, first = _trimmed(lines)
        # dnaio takes only ASCII, so other letters cross it as escapes.
        is_escaped = not text.isascii()
        content = NOT_ASCII.sub(lambda match: f"\x7f{ord(match[0]):06x}", text) if is_escaped else text
        file = io.BytesIO(content.encode())
        names, sequences = [], []
        try:
            for record in dnaio.FastqReader(file) if self._fastq else dnaio.FastaReader(file):
                names.append(record.name)
                sequences.append(record.sequence)
        except dnaio.FileFormatError as error:
            if " \n" in text:
                return self._parsed(Lines("\n".join(map(str.rstrip, text.split("\n"))), first))
            place = None if error.line is None else f"line {first + error.line}"
            raise self._source.error(" ".join(error.message.split()), place) from None
        if is_escaped:
            names, sequences = _unescaped(names), _unescaped(sequences)
        return [Cells.from_list(names).first_words(False), Cells.from_list(sequences)]

    def _place(self, lines: Lines, row: int) -> str:
        text, first = _trimmed(lines)
        if self._fastq:
            return f"line {first + 4 * row + 1}"
        start = next(islice(re.finditer(r"(?m)^[^\S\n]*>", text), row, None)).start()
        line = first + text.count("\n", 0, start)
        return f"line {line}"


def _unescaped(texts: list[str]) -> list[str]:
    return [ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) for text in texts]


def _trimmed(lines: Lines) -> Lines:
    """Without blank lines at its ends, which dnaio refuses in FASTQ."""
    text = lines.text.lstrip()
    first = lines.first + lines.text.count("\n", 0, len(lines.text) - len(text))
    # A read may be empty, and then so is the last line of its record.
    text = text.rstrip()
    return Lines(text + "\n" * (2 if text.endswith("\n\n+") else bool(text)), first)


def _whole_reads(text: str) -> int:
    """Where the last record starts. Qualities may start with @ too, but have no + two lines later."""
    end = len(text)
    while (end := text.rfind("\n@", 0, end)) >= 0 and not FASTQ_START.match(text, end + 1):
        pass
    return end + 1
