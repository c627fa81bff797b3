"""How to read a file, where the file itself does not say."""

from collections.abc import Sequence
from dataclasses import dataclass

KINDS = ("alleles", "table", "hex", "decimal", "fps", "bits", "sequences")


@dataclass(frozen=True)
class Options:
    """Each field is a keyword of `read` and an option of the commands. None means: tell from the file."""

    kind: str | None = None
    """What the cells mean: one of KINDS. The commands call it `--as`."""
    header: bool | None = None
    separator: str | None = None
    id_column: str | int | None = None
    """A name, a number from 1, or "none"."""
    columns: Sequence[str | int] = ()
    """The columns that hold the pattern."""
    ignore_columns: Sequence[str | int] = ()
    missing: Sequence[str | int] | None = None
    """What means unknown in a table, beside an empty cell: "?" by default. In sequences, letters."""
    ignore_case: bool = False
    as_text: bool = False
    """Keep a table of numbers as text, so that its index can take any symbol later."""
    offset: int | None = None
    """How many letters of each sequence come before the pattern."""
    length: int | None = None
    """The letters of a sequence, or the bits of a hash, in a pattern."""
    encoding: str | None = None
    skip_invalid: bool = False
    threads: int | None = None

    def given(self, *names: str) -> list[str]:
        """Those of the fields that were set, spelt as the commands spell them."""
        chosen = [name for name in names if (value := getattr(self, name)) is not None and value is not False]
        return [f"--{name.replace('_', '-')}" for name in chosen]
