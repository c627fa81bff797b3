"""Joins the package's C files with generated constants. Users' data only ever becomes numbers in a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from bitvec.engine.memory import narrowed
from bitvec.identify.cells import Array

LINE_WIDTH = 110
PUBLIC_NAME = re.compile(r"\b(model|MODEL)_(?=\w)")


@dataclass
class Constants:
    """What is generated for a C file."""

    switches: dict[str, bool] = field(default_factory=dict)
    """Each `#if` on one of these is settled, so that the user reads only the code that runs."""
    defines: dict[str, int | str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Array] = field(default_factory=dict)

    def __or__(self, other: "Constants") -> "Constants":
        return Constants(*(ours | vars(other)[name] for name, ours in vars(self).items()))

    @property
    def n_bytes(self) -> int:
        return sum(aligned(table.nbytes) for table in self.tables.values())

    def lines(self) -> Iterator[str]:
        yield from (f"#define {name} {value}" for name, value in self.defines.items())
        yield from (f"typedef {meaning} {name};" for name, meaning in self.types.items())
        for name, table in self.tables.items():
            yield from table_lines(name, table)


def aligned(n_bytes: int) -> int:
    return -(-n_bytes // 4) * 4


def c_type(dtype: "np.dtype[np.generic]") -> str:
    return f"{dtype.name}_t"


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def joined_texts(texts: Sequence[bytes]) -> tuple[Array, Array]:
    """The bytes of some texts, each followed by a zero, and where each starts, with the end last."""
    starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
    return np.frombuffer(b"\0".join([*texts, b""]), np.uint8), narrowed(starts)


def table_lines(name: str, table: Array) -> Iterator[str]:
    # C has no empty arrays.
    numbers = table.ravel() if table.size else np.zeros(1, table.dtype)
    suffix = "u" if numbers.dtype == np.uint64 else ""
    widest = max(len(str(numbers.min())), len(str(numbers.max()))) + len(suffix)
    step = LINE_WIDTH // (widest + 1)
    yield f"\nstatic const {c_type(numbers.dtype)} {name}[{len(numbers)}] = {{"
    for start in range(0, len(numbers), step):
        line = f"{suffix},".join(map(str, numbers[start : start + step].tolist())) + f"{suffix},"
        yield line.replace(str(-(2**63)), "INT64_MIN")
    yield "};"


def template_lines(name: str, switches: dict[str, bool]) -> Iterator[str]:
    """A C file of this package, with its own headers taken in and its switches settled."""
    # For each open #if: whether one of its branches was taken, and whether this one is. None for the compiler's.
    branches: list[tuple[bool, bool] | None] = []
    for line in (files(__package__) / name).read_text(encoding="ascii").splitlines():
        directive, _, argument = line.partition(" ")
        if directive in ("#if", "#ifdef", "#ifndef"):
            ours = directive == "#if" and re.fullmatch(r"!?\w+", argument)
            branches.append((False, False) if ours else None)
        branch = branches[-1] if branches else None
        if directive == "#endif" and branches.pop():
            continue
        if branch and directive in ("#if", "#elif", "#else"):
            holds = directive == "#else" or switches.get(argument.lstrip("!"), False) != (argument[0] == "!")
            branches[-1] = branch[0] or holds, holds and not branch[0]
        elif all(branch is None or branch[1] for branch in branches):
            own_header = directive == "#include" and argument.endswith('.h"') and argument != '"model.h"'
            yield from template_lines(argument.strip('"'), switches) if own_header else [line]


def render(name: str, constants: Constants, switches: dict[str, bool], prefix: str) -> Iterator[str]:
    """The lines of a finished file, in which `constants` take the place of the included .inc file."""
    for line in template_lines(name, switches):
        for part in constants.lines() if line.endswith('.inc"') else [line]:
            yield part if part.endswith(",") and "_" not in part else prefixed(part, prefix)


def prefixed(code: str, prefix: str) -> str:
    return PUBLIC_NAME.sub(lambda name: f"{prefix if name[1] == 'model' else prefix.upper()}_", code)


def check_prefix(prefix: str) -> None:
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", prefix):
        raise ValueError(f"prefix must be a letter and up to 31 letters, digits or underscores, not {prefix!r}")
