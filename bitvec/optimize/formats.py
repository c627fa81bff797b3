"""Reads the text formats in which problems are published, each in its own convention."""

import io
import os
import re
from typing import Any, NamedTuple

import numpy as np

from bitvec.optimize.arguments import one_of
from bitvec.optimize.problem import KINDS, Problem
from bitvec.optimize.weights import MAX_EXACT_INTEGER, Weights, check_size, from_pairs
from bitvec.sampling.couplings import Floats

FORMATS = ("gset", "biqmac", "orlib", "qbsolv", "coo")
MAX_FILE_BYTES = 2**31

COMMENT_LINE = re.compile(r"\n[ \t]*c[^\n]*")
VARTYPE = re.compile(r"#[^\n]*vartype[ \t]*[:=][ \t]*(\w+)", re.IGNORECASE)
DATA_LINE = re.compile(r"^[ \t]*([^\s#][^\n#]*)", re.MULTILINE)
NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
# OR-Library files have a line of two numbers before each problem.
ORLIB_HEADER = re.compile(r"\n[ \t]*\d+[ \t]+\d+[ \t]*(?:#[^\n]*)?(?=\n|$)")


class Section(NamedTuple):
    """Part of a file, which knows its line numbers."""

    text: str
    first_line: int

    def line_of(self, offset: int) -> int:
        return self.first_line + self.text.count("\n", 0, offset)

    def part(self, start: int, stop: int | None = None) -> "Section":
        return Section(self.text[start:stop], self.line_of(start))

    def header(self) -> tuple[list[str], "Section"]:
        """The words of the first line of data, and all that follows."""
        match = DATA_LINE.search(self.text)
        if match is None:
            raise ValueError("it is empty, or ends where a problem should begin")
        return match[1].split(), self.part(match.end())

    def error(self, entry: int, complaint: str) -> ValueError:
        for number, match in enumerate(DATA_LINE.finditer(self.text)):
            if number == entry:
                return ValueError(f"line {self.line_of(match.start())} ({match[1].strip()[:60]!r}) {complaint}")
        return ValueError(f"an entry {complaint}")

    def entries(self, lowest: int, highest: int) -> Floats:
        """Its lines `i j w` as three rows, with i and j in range and w finite."""
        if not DATA_LINE.search(self.text):
            return np.empty((3, 0))
        try:
            table = np.loadtxt(io.StringIO(self.text), ndmin=2).T
        except ValueError:
            table = np.empty((0, 0))
        if len(table) != 3:
            lines = (match[1].split() for match in DATA_LINE.finditer(self.text))
            wrong = (k for k, words in enumerate(lines) if len(words) != 3 or not all(map(NUMBER.fullmatch, words)))
            raise self.error(next(wrong, -1), "should be two indices and a weight, with spaces between")
        ends = table[:2]
        for wrong_entries, complaint in (
            (~np.isfinite(table[2]), "has a weight that is not finite"),
            ((ends != np.rint(ends)).any(0), "has an index that is not a whole number"),
            (
                ((ends < lowest) | (ends > highest)).any(0),
                f"has an index out of the range {lowest} to {highest}",
            ),
        ):
            if wrong_entries.any():
                raise self.error(int(wrong_entries.argmax()), complaint)
        if abs(table[2]).max() >= MAX_EXACT_INTEGER:
            for k, match in enumerate(DATA_LINE.finditer(self.text)):
                word = match[1].split()[2].lstrip("+-")
                if word.isdigit() and int(word.lstrip("0") or 0) != float(word):
                    raise self.error(k, "has an integer that a double would round; scale the weights down")
        return table


def read_problem(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    kind: str | None = None,
    maximize: bool | None = None,
    number: int | None = None,
) -> Problem:
    """Read a Gset or rudy, Biq Mac, OR-Library, qbsolv or COO file, which may be compressed.

    format: "gset", "biqmac", "orlib", "qbsolv" or "coo"; by default told from the content.
    kind: "ising", "qubo" or "max_cut", to read the entries as other than the format does.
    maximize: True or False, to overrule the format's own sense.
    number: which problem of an OR-Library file, from 1.
    """
    return read_numbered(path, format, kind, maximize, number)[0]


def read_numbered(
    path: str | os.PathLike[str],
    format: str | None,
    kind: str | None,
    maximize: bool | None,
    number: int | None,
) -> tuple[Problem, int]:
    """The problem, and the number that the file gives its first variable."""
    for name, value, choices in ("format", format, FORMATS), ("kind", kind, KINDS):
        if value is not None:
            one_of(name, value, choices)
    try:
        return _parse(_read_text(path), format, kind, maximize, number, ".sparse" in os.path.basename(path).lower())
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _read_text(path: str | os.PathLike[str]) -> str:
    import zlib

    from xopen import xopen

    try:
        with xopen(path, "rt", encoding="utf-8-sig", threads=0) as file:
            pieces = []
            while piece := file.read(2**24):
                pieces.append(piece)
                if len(pieces) > MAX_FILE_BYTES >> 24:
                    raise ValueError(f"a problem file may hold at most {MAX_FILE_BYTES >> 30} GiB of text")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    except (EOFError, zlib.error) as error:
        raise ValueError(f"it is cut short or damaged: {error}") from None
    return "".join(pieces)


def _parse(
    text: str,
    format: str | None,
    kind: str | None,
    maximize: bool | None,
    number: int | None,
    named_sparse: bool,
) -> tuple[Problem, int]:
    text = "\n" + text
    whole = Section(COMMENT_LINE.sub("\n", text) if "c" in text else text, 0)
    words, body = whole.header()
    found = format or ("qbsolv" if words[0] == "p" else {1: "orlib", 2: "gset", 3: "coo"}.get(len(words)))
    if found is None:
        raise whole.error(0, f"begins none of the formats {', '.join(FORMATS)}")
    if number is not None and found != "orlib":
        raise ValueError("only an OR-Library file holds several problems to choose from by number")
    if found == "coo":
        if not format and _is_counts(words, body):
            raise whole.error(0, "looks like a header of counts: delete it, or say --as coo if it is an entry")
        return _coo(whole, kind, maximize), 0
    if found == "qbsolv":
        return _qbsolv(whole, kind or "qubo", maximize), 0
    if found == "orlib":
        whole = _orlib_problem(whole, number)
        words, body = whole.header()
    n, n_entries = _counts(whole, words, 2, "the numbers of variables and of entries")
    check_size(n)
    first, second, values = table = body.entries(1, n)
    _check_count("entries", n_entries, len(values))
    # Biq Mac's QUBO files have the shape of graphs, but for their name and their diagonal.
    if found == "gset" and not format and kind in (None, "qubo"):
        if named_sparse:
            found = "biqmac"
        elif (first == second).any():
            raise body.error(
                int((first == second).argmax()),
                "is a diagonal entry of a QUBO or a loop of a graph: say --as biqmac or --as gset (format= in Python)",
            )
    kind = kind or ("max_cut" if found == "gset" else "qubo")
    if found != "gset" and kind == "qubo":
        values[first != second] *= 2
    table[:2] -= 1
    weights, repeated = from_pairs(first, second, values, n)
    nodes, counts = np.unique(first[first == second], return_counts=True)
    if (counts > 1).any():
        repeated = (int(nodes[counts.argmax()]),) * 2
    _refuse_repeat(body, table[:2], repeated)
    return _problem(weights, kind, maximize, found == "orlib"), 1


def _is_counts(words: list[str], body: Section) -> bool:
    """Whether a first line of three numbers gives the size and the number of the entries that follow."""
    if not all(word.isascii() and word.isdigit() for word in words) or max(map(len, words)) > 18:
        return False
    size, *counts = map(int, words)
    if max(counts) < 4 or max(counts) > body.text.count("\n"):
        return False
    table = body.entries(0, MAX_EXACT_INTEGER - 1)
    return table.shape[1] in counts and size >= table[:2].max()


def _refuse_repeat(section: Section, ends: Any, repeated: tuple[int, int] | None) -> None:
    if repeated:
        same = np.equal(sorted(repeated), np.sort(ends, axis=0).T).all(1)
        raise section.error(int(np.flatnonzero(same)[1]), "repeats a pair; each must be given once")


def _summed(section: Section, ends: Any, values: Floats, n: int, kind: str) -> Weights:
    """Repeated terms add up. But a graph may list each edge from both ends, and summing would double its cuts."""
    weights, repeated = from_pairs(ends[0], ends[1], values, n)
    if kind == "max_cut":
        _refuse_repeat(section, ends, repeated)
    return weights


def _counts(section: Section, words: list[str], length: int, meaning: str) -> list[int]:
    if len(words) != length or not all(word.isascii() and word.isdigit() and len(word) < 19 for word in words):
        raise section.error(0, f"should give {meaning}")
    return [int(word) for word in words]


def _check_count(what: str, promised: int, held: int) -> None:
    if promised != held:
        raise ValueError(f"the header promises {promised:,} {what}, but the file holds {held:,}")


def _problem(weights: Weights, kind: str, maximize: bool | None, usually: bool = False) -> Problem:
    if kind == "max_cut":
        # No cut parts a node from itself.
        weights.diagonal[:], usually = 0, True
    return Problem(kind, weights, maximize=usually if maximize is None else maximize)


def _orlib_problem(whole: Section, number: int | None) -> Section:
    words, body = whole.header()
    [count] = _counts(whole, words, 1, "the number of problems")
    starts = [match.start() for match in ORLIB_HEADER.finditer(body.text)]
    _check_count("problems", count, len(starts))
    if DATA_LINE.search(body.text, 0, starts[0] if starts else len(body.text)):
        raise body.error(0, "should give the numbers of variables and of entries")
    if number is None and count == 1:
        number = 1
    if number not in range(1, count + 1):
        raise ValueError(f"it holds {count} problems; choose one by its number, from 1 to {count}")
    assert number is not None
    return body.part(starts[number - 1], starts[number] if number < count else None)


def _qbsolv(whole: Section, kind: str, maximize: bool | None) -> Problem:
    words, body = whole.header()
    meaning = "`p qubo`, a topology, and the numbers of variables, of diagonal entries and of couplers"
    n, n_diagonal, n_couplers = _counts(whole, words[3:] if words[:2] == ["p", "qubo"] else [], 3, meaning)
    check_size(n)
    first, second, values = body.entries(0, n - 1)
    _check_count("diagonal entries", n_diagonal, int((first == second).sum()))
    _check_count("couplers", n_couplers, int((first != second).sum()))
    return _problem(_summed(body, (first, second), values, n, kind), kind, maximize)


def _coo(whole: Section, kind: str | None, maximize: bool | None) -> Problem:
    if kind is None:
        vartype = VARTYPE.search(whole.text) if "#" in whole.text else None
        kind = {"SPIN": "ising", "BINARY": "qubo"}.get(vartype[1].upper() if vartype else "")
    if kind is None:
        raise ValueError(
            "it has no header and no `# vartype=SPIN` or `# vartype=BINARY` line, so say what it is: "
            "--as ising, qubo or max-cut (kind= in Python)"
        )
    table = whole.entries(0, MAX_EXACT_INTEGER - 1)
    # Only the variables that appear exist, as in dimod; with gaps, they keep their numbers as labels.
    labels, ends = np.unique(table[:2].astype(np.int64), return_inverse=True)
    weights = _summed(whole, ends.reshape(2, -1), table[2], len(labels), kind)
    if labels[-1] >= len(labels):
        weights = weights._replace(labels=labels.tolist())
    return _problem(weights, kind, maximize)
