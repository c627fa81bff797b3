"""FASTA and FASTQ, parsed by dnaio, as a grid of two columns: id and sequence."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from bitvec.readers.grid import SAMPLE_ROWS, Block, Layout, Row
from bitvec.readers.source import Lines, Text
from bitvec_ext.cells import Cells

FASTA_START = re.compile(r"(?:#.*\n\s*)*>.*\n\s*(?:[^\s,;|]+[ \t]*(?:\n|$)|$)")
FASTQ_START = re.compile(r"@.*\n.*\n\+")


def starts_as_fastx(text: Text) -> bool:
    return bool(FASTA_START.match(text.opening) or FASTQ_START.match(text.opening))


class Fastx:
    header: bool | None = True

    def __init__(self, text: Text) -> None:
        self._source = text.source
        self._fastq = text.opening.startswith("@")
        self.format = "FASTQ" if self._fastq else "FASTA"
        blocks = text.blocks(_whole_reads if self._fastq else lambda text: text.rfind("\n>") + 1)
        first = next(blocks)
        self._blocks = chain([first], blocks)
        records = islice(zip(*self._records(first), strict=True), SAMPLE_ROWS)
        self.sample = [Row(0, ["id", "sequence"]), *(Row(1, list(record)) for record in records)]

    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        return (partial(self._parse, lines, layout) for lines in self._blocks)

    def _parse(self, lines: Lines, layout: Layout) -> Block:
        columns = [Cells.from_list(column) for column in self._records(lines)]
        ids = None if layout.id_column is None else columns[layout.id_column]
        return Block(columns[1:], ids, partial(self._place, lines))

    def _records(self, lines: Lines) -> tuple[list[str], list[str]]:
        """Their ids and their sequences."""
        import dnaio

        text, first = _trimmed(lines)
        # dnaio takes only ASCII, so other letters in a name become escapes.
        file = io.BytesIO(text.encode("ascii", "backslashreplace"))
        ids, sequences = [], []
        try:
            for record in dnaio.FastqReader(file) if self._fastq else dnaio.FastaReader(file):
                ids.append(record.id)
                sequences.append(record.sequence)
        except dnaio.FileFormatError as error:
            if " \n" in text:
                return self._records(Lines("\n".join(map(str.rstrip, text.split("\n"))), first))
            place = None if error.line is None else f"line {first + error.line}"
            raise self._source.error(" ".join(error.message.split()), place) from None
        return ids, sequences

    def _place(self, lines: Lines, row: int) -> str:
        text, first = _trimmed(lines)
        if self._fastq:
            return f"line {first + 4 * row + 1}"
        start = next(islice(re.finditer(r"(?m)^[^\S\n]*>", text), row, None)).start()
        line = first + text.count("\n", 0, start)
        return f"line {line}"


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
