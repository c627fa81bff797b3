"""What an experiment takes and gives. An experiment is a function from Settings to a Result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    quick: bool = False
    mnist: Path | None = None
    seed: int = 0

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @property
    def n_queries(self) -> int:
        """The least number of queries behind a measured error."""
        return 2000 if self.quick else 20000


class Claim(NamedTuple):
    """One line of the page. Values are numbers, text, or None where there is none."""

    what: str
    published: Any
    predicted: Any
    measured: Any


class Result(NamedTuple):
    title: str
    finding: str
    """What was run, and whether the source holds, in a few sentences."""
    rows: list[Row]
    """The data, for a CSV file."""
    claims: list[Claim]
    draw: Callable[[Any], None] | None = None
    """Draws on a matplotlib Figure."""


def column(rows: list[Row], name: str, **where: Any) -> list[Any]:
    """One column of the rows that have the given values. A missing value is NaN, which plots skip."""
    chosen = (row for row in rows if all(row[key] == value for key, value in where.items()))
    return [np.nan if row.get(name) is None else row[name] for row in chosen]


def cell(rows: list[Row], name: str, **where: Any) -> Any:
    (value,) = column(rows, name, **where)
    return value
