"""What an export will cost, and what it is sure to get right."""

from dataclasses import dataclass
from typing import NamedTuple

from bitvec.export.source import Constants


@dataclass(frozen=True)
class ExportReport:
    """The tables are exact. Code, stack and instructions are estimates for a Cortex-M3 and GCC at -O2."""

    layout: str
    """"scan", "table", "lists" or "perceptron"."""
    description: str
    table_bytes: int
    code_bytes: int
    stack_bytes: int
    """At most. This is all the RAM, since the model has no variables and no heap."""
    operations: int
    """Instructions for a query: for an index, the mean at `planned_distances`."""
    worst_operations: int
    """Instructions, roughly, for the slowest query there can be."""
    planned_distances: tuple[int, int] | None = None
    """The least and the most damage that the layout was chosen for."""
    safe_radius: int | None = None
    """A stored pattern with this many wrong positions, or fewer, gets its own id and the status unique.

    None if two ids have patterns that nothing tells apart, and for a perceptron, which promises nothing.
    """

    @property
    def flash_bytes(self) -> int:
        return self.table_bytes + self.code_bytes

    @property
    def ram_bytes(self) -> int:
        return self.stack_bytes

    def __str__(self) -> str:
        planned, radius = "", "none: a perceptron errs at a rate"
        if self.planned_distances is not None:
            planned = f" at distance {' to '.join(dict.fromkeys(f'{d:,}' for d in self.planned_distances))}"
            planned += f", and {self.worst_operations:,} at worst"
            radius = "none: two ids share a pattern" if self.safe_radius is None else f"{self.safe_radius:,}"
        facts = {
            "layout": self.description,
            "flash": f"{self.flash_bytes:,} bytes: {self.table_bytes:,} of tables, about {self.code_bytes:,} of code",
            "RAM": f"at most {self.ram_bytes:,} bytes, all of it stack",
            "operations": f"about {self.operations:,} instructions a query{planned}",
            "safe radius": radius,
        }
        return "\n".join(f"{name:<13}{fact}" for name, fact in facts.items())


class Program(NamedTuple):
    """All that is generated for one model."""

    source: str
    interface: Constants
    constants: Constants
    report: ExportReport


def rounded(estimate: float) -> int:
    """To the two figures that an estimate is good for."""
    return int(float(f"{estimate:.2g}"))


def require_room(name: str, budget: int | None, needed: int) -> None:
    if budget is not None and budget < needed:
        raise ValueError(f"{budget:,} bytes of {name} are too few: this model needs at least {needed:,}")
