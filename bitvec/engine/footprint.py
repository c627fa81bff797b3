"""The memory report that every model gives."""

from dataclasses import dataclass

from bitvec.engine.memory import format_bytes


@dataclass(frozen=True)
class Footprint:
    formula_bytes: int
    """The weights by the dissertation's formula, which has no padding."""
    weight_bytes: int
    """The weights as they are held, padding included."""
    parts: dict[str, int]
    """Real bytes by part, the weights among them."""
    operations: int
    """Synapse additions for one query or sweep, by the formula."""
    word_operations: int
    """The same work as the kernel does it: the machine words of weights that it reads."""

    @property
    def total_bytes(self) -> int:
        return sum(self.parts.values())

    def __str__(self) -> str:
        sizes = {**self.parts, "total": self.total_bytes, "weights by formula": self.formula_bytes}
        lines = [f"{name:<24}{format_bytes(size):>14}" for name, size in sizes.items()]
        counts = {"operations by formula": self.operations, "word operations": self.word_operations}
        return "\n".join(lines + [f"{name:<24}{count:>14,}" for name, count in counts.items()])
