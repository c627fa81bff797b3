"""A file or standard input, decompressed, as bytes or as blocks of whole lines."""

import codecs
import io
import os
import re
import stat
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from xopen import xopen

from bitvec.storage.atomic import FilePath
from bitvec_ext.cutting import count

START_BYTES = 1 << 16
BLOCK_CHARACTERS = 1 << 21
MAX_RECORD_CHARACTERS = 1 << 26
# Bytes that fail to decode arrive as these, so that the error can name their line.
UNDECODED = re.compile("[\ud800-\udfff]")


class ReadError(ValueError):
    """A file that cannot be read, or not without a choice. The message names the file, line and cause."""


class EmptyFileError(ReadError):
    """A file with nothing in it, which cannot even say what kind it is."""


class Lines(NamedTuple):
    text: str
    """Ends with a newline."""
    first: int
    """The number of its first line in the file."""


class Source:
    def __init__(self, path: FilePath, stack: ExitStack) -> None:
        """Open `path`, or standard input for "-", until `stack` closes."""
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.file: BinaryIO = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        self.is_regular = path != "-" and stat.S_ISREG(os.fstat(self.file.fileno()).st_mode)
        # Through a nameless stream, xopen goes by the content, so that a misnamed file is read too.
        compressed = io.BufferedReader(_Stream(cast(io.BufferedReader, self.file).readinto), START_BYTES)
        with self._naming_faults():
            self._plain = stack.enter_context(xopen(compressed, "rb", threads=0))
        self.is_compressed = self._plain is not compressed
        self.stream = io.BufferedReader(_Stream(self._read_into), START_BYTES)
        self.start = self.stream.peek(START_BYTES)
        self.block_characters = BLOCK_CHARACTERS

    def error(self, cause: str, place: str | None = None) -> ReadError:
        return ReadError(f"{self.name}, {place}: {cause}" if place else f"{self.name}: {cause}")

    def position(self) -> tuple[int, int]:
        """The bytes read and in all, of a regular file."""
        return self.file.tell(), os.fstat(self.file.fileno()).st_size

    def _read_into(self, buffer: Any) -> int:
        with self._naming_faults():
            return cast(io.BufferedReader, self._plain).readinto(buffer)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has exceptions of its own.
            raise self.error(f"is damaged or cut short ({error})") from error


class _Stream(io.RawIOBase):
    def __init__(self, read_into: Callable[[Any], int]) -> None:
        self._read_into = read_into

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._read_into(buffer)


class Text:
    """A source's text with every kind of line end made a newline. `opening` is how it starts."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        marked = source.start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self._encoding = encoding or ("utf-16" if marked else "utf-8")
        try:
            self._stream = io.TextIOWrapper(source.stream, self._encoding, "surrogateescape")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        self._unread = self._read()
        if "\0" in self._unread:
            line = self._unread.count("\n", 0, self._unread.index("\0")) + 1
            raise source.error("holds a NUL byte, so it is not text, or needs --encoding", f"line {line}")
        self.opening = self._unread[:START_BYTES].lstrip()

    def blocks(self, cut: Callable[[str], int]) -> Iterator[Lines]:
        """All of the text, once. `cut` gives the length of the whole records at the start of a text."""
        pending, line = self._unread, 1
        while pending:
            more = self._read()
            if more:
                end = cut(pending)
                text, pending = pending[:end], pending[end:] + more
            else:
                text, pending = pending.removesuffix("\n") + "\n", ""
            if text:
                yield self._lines(text, line)
                line += count(text, "\n")
            elif len(pending) > MAX_RECORD_CHARACTERS:
                cause = f"a record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"
                raise self.source.error(cause, f"line {line}")

    def _lines(self, text: str, first: int) -> Lines:
        if text.isascii():
            return Lines(text, first)
        if stray := UNDECODED.search(text):
            line = first + text.count("\n", 0, stray.start())
            raise self._not_text(f"line {line}")
        # The two spellings of an accented letter are one symbol, and so are the two kinds of space.
        return Lines(unicodedata.normalize("NFC", text).replace("\xa0", " "), first)

    def _read(self) -> str:
        try:
            return self._stream.read(self.source.block_characters).replace("\ufeff", "")
        except UnicodeError:
            raise self._not_text(None) from None

    def _not_text(self, place: str | None) -> ReadError:
        cause = f"is not {self._encoding} text: name its encoding, as in --encoding cp1252"
        return self.source.error(cause, place)
