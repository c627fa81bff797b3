"""All that is known about a file before its cells are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bitvec.readers.grid import Grid, Row, quote
from bitvec.readers.headings import listing, name_key
from bitvec.readers.options import Options
from bitvec.readers.source import ReadError, Source

if TYPE_CHECKING:
    from bitvec.identify import Identifier

METADATA_KEY = "read_as"


def numbers_its_rows(index: "Identifier") -> bool:
    """By itself, or through ids that keep the gaps of its file's skipped rows."""
    return not index.has_ids or "next_number" in index.metadata.get(METADATA_KEY, ())


@dataclass
class Task:
    source: Source
    grid: Grid
    options: Options
    like: "Identifier | None"
    """The index that the patterns must fit."""
    adding: bool
    """Whether they will be stored in it, rather than be its queries."""
    notes: list[str] = field(default_factory=list)
    """The decisions that the user should know of."""

    @property
    def remembered(self) -> dict[str, Any]:
        """How the index's own file was read. Empty if it was not made from one."""
        settings = self.like.metadata.get(METADATA_KEY) if self.like is not None else None
        return settings if isinstance(settings, dict) else {}

    @property
    def header(self) -> bool | None:
        """Whether there is a header, if the format or the user says."""
        return self.options.header if self.grid.header is None else self.grid.header

    def error(self, cause: str, row: Row | None = None) -> ReadError:
        return self.source.error(cause, f"line {row.line}" if row and self.grid.header is None else None)

    def find_column(self, choice: str | int, header: Row | None, width: int) -> int:
        """The column that the user means by a name, or by a number from 1."""
        names = header.cells if header else []
        if isinstance(choice, str):
            for spelling in (str, name_key):
                found = [column for column, name in enumerate(names) if spelling(name) == spelling(choice)]
                if found and found[0] < width:
                    return found[0]
        if str(choice).isdecimal() and 1 <= int(choice) <= width:
            return int(choice) - 1
        raise self.error(f"has no column {quote(str(choice))}; it has {listing(names) if names else width}", header)

    def find_columns(self, choices: Sequence[str | int], header: Row | None, width: int) -> list[int]:
        """As `find_column` for each. The name of a list stands for all its items."""
        names, found = header.cells[:width] if header else [], list[int]()
        for choice in choices:
            items = [column for column, name in enumerate(names) if name.startswith(f"{choice}[")]
            found += items if items and choice not in names else [self.find_column(choice, header, width)]
        return found

    def chosen_id_column(self, header: Row | None, width: int) -> int | None:
        choice = self.options.id_column
        return None if choice is None or choice == "none" else self.find_column(choice, header, width)
