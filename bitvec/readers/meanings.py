"""What one cell of a table means: a number, a word, unknown, or nothing that makes sense."""

from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.readers import alleles
from bitvec.readers.grid import arrow_of
from bitvec.readers.numbers import whole_number_of
from bitvec_ext.cells import Cells


class Mark(Enum):
    UNKNOWN = auto()
    INVALID = auto()
    UNDECIDED = auto()
    """Missing in an allele table, and a value in any other."""


Meaning = int | str | Mark


class TableMeanings:
    """Of a general table: a cell is itself."""

    numbers_mark = Mark.UNKNOWN

    def __init__(self, missing: list[str], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._missing = {"", *(word.lower() if ignore_case else word for word in missing)}
        self._missing_numbers = [n for word in missing if (n := whole_number_of(word)) is not None]

    def of(self, cell: str) -> Meaning:
        cell = cell.lower() if self._ignore_case else cell
        number = whole_number_of(cell)
        if cell in self._missing or number in self._missing_numbers:
            return Mark.UNKNOWN
        return cell if number is None else number

    def marked_numbers(self, values: NDArray[Any]) -> NDArray[np.bool_] | None:
        """Which numbers mean `numbers_mark`."""
        masks = [values == number for number in self._missing_numbers]
        return np.logical_or.reduce(masks) if masks else None

    def special_words(self, words: Any) -> Any:
        """Which of a pyarrow array of words may mean something other than themselves."""
        from pyarrow import compute

        pattern = r"^-0$|^-?[0-9]+(\.0+$|[.0-9]*[eE]\+)" + r"|[^ -@\[-~]" * self._ignore_case
        listed = arrow_of(Cells.from_list([*self._missing, *map(str, self._missing_numbers)]))
        return compute.or_(compute.match_substring_regex(words, pattern), compute.is_in(words, listed))


class AlleleMeanings(TableMeanings):
    def of(self, cell: str) -> Meaning:
        allele = alleles.UNKNOWN if super().of(cell) is Mark.UNKNOWN else alleles.allele_of(cell)
        return Mark.INVALID if allele is None else Mark.UNKNOWN if allele == alleles.UNKNOWN else allele

    def marked_numbers(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        listed = super().marked_numbers(values)
        return values <= 0 if listed is None else listed | (values <= 0)

    def special_words(self, words: Any) -> Any:
        from pyarrow import compute

        plain = compute.match_substring_regex(words, "^([0-9a-f]{32,128}|[1-9][0-9]{0,17})$")
        return compute.or_(compute.invert(plain), super().special_words(words))


class UndecidedMeanings(TableMeanings):
    """Of a table that may be either, for as long as that makes no difference."""

    numbers_mark = Mark.UNDECIDED

    def of(self, cell: str) -> Meaning:
        meaning, allele = super().of(cell), alleles.allele_of(cell)
        if meaning is Mark.UNKNOWN or allele is None or allele == meaning or alleles.is_padded(cell):
            return meaning
        return Mark.UNDECIDED

    def marked_numbers(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return values <= 0

    def special_words(self, words: Any) -> Any:
        from pyarrow import compute

        return compute.invert(compute.match_substring_regex(words, "^[1-9][0-9]{0,17}$"))
