"""Every format is read as a grid: a sample of rows that shows the layout, then blocks of chosen columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bitvec_ext.cells import Cells

MAX_COLUMNS = 1 << 20
SAMPLE_ROWS = 200
BLOCK_CELLS = 1 << 21


def sample_size(width: int) -> int:
    """Rows enough to show a layout; fewer where they are long."""
    return max(8, min(SAMPLE_ROWS, 50_000 // max(width, 1)))


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """Where in a grid the patterns are. Columns count from 0."""

    first_line: int
    width: int
    header: Row | None
    id_column: int | None
    columns: list[int]
    names: list[str] | None
    """Of `columns`, as the index has or will have them."""
    has_comments: bool = False
    """Whether a line that starts with # is a comment wherever it stands."""

    @property
    def wanted(self) -> list[int]:
        return self.columns if self.id_column is None else [*self.columns, self.id_column]

    def label(self, position: int) -> str:
        return column_label(self.header, self.columns[position])


def column_label(header: Row | None, column: int) -> str:
    name = header.cells[column] if header and column < len(header.cells) else ""
    return f"column {quote(name) if name else column + 1}"


def quote(cell: str) -> str:
    """A cell for a one-line message."""
    return repr(cell if len(cell) <= 70 else cell[:67] + "...")


@dataclass
class Block:
    """Some records of a file, and which of them have proved invalid."""

    cells: Sequence[Cells] | NDArray[Any]
    """Columns of text, or the (rows, columns) numbers of a binary format, which may be masked."""
    ids: Cells | None
    place: Callable[[int], str]
    """Where a record is in the file, such as "line 7"."""
    invalid: NDArray[np.bool_] = field(init=False)
    first_fault: tuple[int, str] | None = None

    def __post_init__(self) -> None:
        self.invalid = np.zeros(len(self.cells if isinstance(self.cells, np.ndarray) else self.cells[0]), bool)

    def reject(self, rows: NDArray[np.bool_], cause: Callable[[int], str]) -> None:
        if rows.any():
            self.invalid |= rows
            row = int(rows.argmax())
            if self.first_fault is None or row < self.first_fault[0]:
                self.first_fault = row, cause(row)


class Grid(ABC):
    format: str
    """For the user, such as "tab-separated"."""
    sample: list[Row]
    """The first rows that are not blank, with their cells stripped."""
    header: bool | None = None
    """Whether the sample starts with a header, if the format settles that."""
    expected_rows = 0
    """How many records to make room for: what the file claims, or a generous guess. 0 if there is neither."""

    def integer_bits(self, column: int) -> int | None:
        """The size of a column's integers, if the format says that it holds them."""
        return None

    @abstractmethod
    def blocks(self, layout: Layout) -> Iterator[Callable[[], Block]]:
        """The work of parsing each block, which any thread may do."""


def cells_of(array: Any) -> Cells:
    """A pyarrow string array, not copied. Its nulls must be empty."""
    _, offsets, data = array.buffers()
    return Cells(
        np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset), np.frombuffer(data or b"", np.uint8)
    )


def arrow_of(cells: Cells) -> Any:
    """A pyarrow string array. Unlike pyarrow.array, this does not load pandas, which is slow to start."""
    import pyarrow as pa

    return pa.Array.from_buffers(pa.string(), len(cells), [None, *map(pa.py_buffer, cells.buffers())])


class Decoder(Protocol):
    """Gives a kind of cell its meaning."""

    layout: Layout

    def decode(self, block: Block) -> Any:
        """The patterns of the block's valid records, having rejected the others."""

    def join(self, pieces: Iterable[Any]) -> Any:
        """What `decode` gave for some blocks, or for none, as an Identifier takes it."""

    def describe(self) -> str:
        """For the user, such as "hashes of 256 bits"."""

    def settings(self) -> dict[str, Any]:
        """What an index of these patterns needs to know, and remembers for the files that come after."""
