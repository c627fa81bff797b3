"""Opens a file, settles how to read it, and decodes its blocks in order on several threads."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.threads import Progress, thread_count
from bitvec.readers.arrays import Array, starts_as_array
from bitvec.readers.delimited import Delimited
from bitvec.readers.fastx import Fastx, starts_as_fastx
from bitvec.readers.grid import Block, Decoder, Grid, column_label
from bitvec.readers.hashes import Hashes
from bitvec.readers.headings import name_key
from bitvec.readers.kinds import INDEX_KINDS, index_kind_of, kind_of
from bitvec.readers.options import Options
from bitvec.readers.patterns import Patterns
from bitvec.readers.sequences import Sequences
from bitvec.readers.source import EmptyFileError, Source, Text
from bitvec.readers.tables import Table
from bitvec.readers.task import Task
from bitvec.storage import container
from bitvec.storage.atomic import FilePath
from bitvec_ext.cells import Cells

if TYPE_CHECKING:
    from bitvec.identify import Identifier

# Past this, the one thread that reads the file cannot keep up, and more blocks in flight only take memory.
MAX_THREADS = 8
# An index fills out the columns that its queries lack, so a short block of them can stand for many cells.
MAX_BATCH_CELLS = 1 << 25
# An option that would change nothing is refused, so that nobody takes the result for what they asked.
FOREIGN_OPTIONS = {
    "symbols": ("offset", "length"),
    "bits": ("offset", "missing", "as_text"),
    "sequences": ("as_text",),
}
JSON_START = re.compile(r'\[?\s*\{\s*"[^"\n]*"\s*:')


def read(
    path: FilePath, like: "Identifier | None" = None, *, progress: Progress | None = None, **options: Any
) -> Patterns:
    """All the patterns of a file, or of standard input for "-". `options` are the fields of `Options`.

    With `like`, they are read as queries for that index: as its own file was, and with its columns.
    With `adding=True` as well, they are read to be stored in it, and what it could not hold is refused.
    """
    with Reader(path, like, **options) as reader:
        return reader.read(progress)


class _Piece(NamedTuple):
    patterns: Any
    ids: Cells | None
    kept: NDArray[np.int64]
    n_records: int
    fault: tuple[str, str] | None
    """The cause and place of the first invalid record."""


class Reader:
    """An open file that gives its patterns once, in batches of bounded size. It takes what `read` does."""

    def __init__(
        self, path: FilePath, like: "Identifier | None" = None, *, adding: bool = False, **options: Any
    ) -> None:
        self._options = Options(**options)
        self._n_threads = min(thread_count(self._options.threads), MAX_THREADS)
        self.n_skipped = self._n_records = 0
        self.first_skipped: str | None = None
        """Where the first invalid record was, and why."""
        with ExitStack() as stack:
            self._source = Source(path, stack)
            self._task = Task(self._source, _open_grid(self._source, self._options), self._options, like, adding)
            self._decoder = _decoder(self._task)
            self._stack = stack.pop_all()
        self.description = self._describe()
        """How the file is read, in one line."""

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Patterns]:
        like = self._task.like
        n_rows = max(1, MAX_BATCH_CELLS // (1 if like is None else like.n_positions))
        for piece in self._pieces():
            if len(piece.kept):
                yield from self._joined([piece])._in_parts(n_rows)

    def read(self, progress: Progress | None = None) -> Patterns:
        """All the patterns as one batch."""
        return self._joined(self._pieces(), progress)

    def position(self) -> tuple[int, int]:
        """For a progress bar: the bytes read and in all, or for a pipe the records read and 0."""
        return self._source.position() if self._source.is_regular else (self._n_records, 0)

    def _pieces(self) -> Iterator[_Piece]:
        for piece in self._decoded():
            if piece.fault is not None:
                if not self._options.skip_invalid:
                    raise self._source.error(*piece.fault)
                self.n_skipped += piece.n_records - len(piece.kept)
                self.first_skipped = self.first_skipped or f"{piece.fault[1]}: {piece.fault[0]}"
            start, self._n_records = self._n_records, self._n_records + piece.n_records
            yield piece._replace(kept=start + piece.kept)

    def _decoded(self) -> Iterator[_Piece]:
        jobs = self._task.grid.blocks(self._decoder.layout)
        if self._n_threads == 1:
            yield from map(self._decode, jobs)
            return
        pool = ThreadPoolExecutor(self._n_threads)
        self._stack.callback(pool.shutdown, cancel_futures=True)
        ahead: deque[Future[_Piece]] = deque()
        for job in jobs:
            ahead.append(pool.submit(self._decode, job))
            if len(ahead) > self._n_threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def _decode(self, job: Callable[[], Block]) -> _Piece:
        block = job()
        if block.ids is not None:
            block.reject(block.ids.lengths() == 0, lambda row: "has no id")
        patterns, kept = self._decoder.decode(block), np.flatnonzero(~block.invalid)
        # Taken even if all are kept, so that the ids do not hold on to the whole block's text.
        ids = None if block.ids is None else block.ids.take(kept)
        fault = block.first_fault and (block.first_fault[1], block.place(block.first_fault[0]))
        return _Piece(patterns, ids, kept, len(block.invalid), fault)

    def _joined(self, pieces: Iterable[_Piece], progress: Progress | None = None) -> Patterns:
        layout, ids, kept = self._decoder.layout, list[Cells](), [np.empty(0, np.int64)]

        def blocks() -> Iterator[Any]:
            for piece in pieces:
                ids.extend([] if piece.ids is None else [piece.ids])
                kept.append(piece.kept)
                if progress is not None:
                    progress(*self.position())
                yield piece.patterns

        patterns, numbers = self._decoder.join(blocks()), np.concatenate(kept)
        has_ids = bool(ids) or layout.id_column is not None
        settings = {**self._decoder.settings(), "ids": has_ids}
        if layout.header and layout.id_column in range(len(layout.header.cells)):
            settings["id_name"] = name_key(layout.header.cells[layout.id_column or 0])
        if layout.header is None:
            settings.update(bare_width=layout.width, id_place=layout.id_column)
        elif not isinstance(self._decoder, Table):
            names = dict(enumerate(layout.header.cells))
            settings["column_names"] = [name_key(names.get(column, "")) for column in layout.columns]
        are_queries = self._task.like is not None and not self._task.adding
        id_cells = ids if has_ids else None
        return Patterns(patterns, numbers, id_cells, settings, self.description, self.n_skipped, are_queries)

    def _describe(self) -> str:
        grid, layout = self._task.grid, self._decoder.layout
        facts = [grid.format]
        if grid.header is None and grid.format != "FPS":
            facts.append(f"header on line {layout.header.line}" if layout.header else "no header")
            if not layout.header and grid.sample and layout.first_line > grid.sample[0].line:
                facts.append(f"from line {layout.first_line}")
        if grid.format not in ("FASTA", "FASTQ", "FPS"):
            if not isinstance(self._decoder, Table) and layout.width > len(layout.columns):
                facts.append(f"in {' and '.join(map(layout.label, range(len(layout.columns))))}")
            if layout.id_column is not None:
                facts.append(f"ids in {column_label(layout.header, layout.id_column)}")
        if layout.id_column is None and not any("id" in note.split() for note in self._task.notes):
            facts.append("rows numbered from 0")
        return f"{self._source.name}: {self._decoder.describe()}; {', '.join(facts + self._task.notes)}"


def _open_grid(source: Source, options: Options) -> Grid:
    if container.has_signature(source.start):
        hint = "; a store must be a file of its own, not compressed" * (source.is_compressed or not source.is_regular)
        raise source.error(f"is a saved model, not a file of patterns{hint}")
    if source.start.startswith(b'\0\0\0\0{"', 4):
        raise source.error("is a damaged model file, or another program's")
    if source.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise source.error("is a workbook or an archive: save the table as CSV, or the array as .npy")
    if source.start.startswith(b"PAR1\x15"):
        from bitvec.readers.parquet import Parquet

        return Parquet(source, thread_count(options.threads) > 1)
    if starts_as_array(source):
        return Array(source)
    text = Text(source, options.encoding)
    if JSON_START.match(text.opening):
        raise source.error("is JSON: save the table as CSV or Parquet")
    if starts_as_fastx(text):
        return Fastx(text)
    named_fps = source.name.lower().removesuffix(".gz").endswith(".fps")
    fps = options.kind == "fps" or named_fps or text.opening.upper().startswith(("#FPS1", "#NUM_BITS"))
    return Delimited(text, options.separator, fps)


def _decoder(task: Task) -> Decoder:
    if not task.grid.sample:
        raise EmptyFileError(f"{task.source.name}: is empty")
    kind = kind_of(task)
    for option in task.options.given(*FOREIGN_OPTIONS[index_kind_of(kind)]):
        raise task.error(f"is read as {kind}, for which {option} means nothing")
    if kind in INDEX_KINDS["bits"]:
        return Hashes(task, kind)
    return Sequences(task) if kind == "sequences" else Table(task, kind)
