"""Whole numbers as programs and spreadsheets spell them."""

import re
from decimal import Decimal

# 12, 12.0 and 1.2E+01 are one number. 012 and 1E1 are codes.
WHOLE_NUMBER = r"-?(?:0|[1-9][0-9]{0,19})(?:\.0+)?|-?[0-9](?:\.[0-9]{1,30})?[eE]\+[01][0-9]"
_WHOLE_NUMBER = re.compile(WHOLE_NUMBER)


def whole_number_of(cell: str) -> int | None:
    """The 64-bit integer that a cell spells, if any. A spreadsheet's rounded 1.16276E+09 spells none."""
    if not _WHOLE_NUMBER.fullmatch(cell):
        return None
    number = Decimal(cell)
    rounded = number.adjusted() >= 6 and len(number.as_tuple().digits) <= number.adjusted()
    return None if rounded or number % 1 or not -(2**63) <= number < 2**64 else int(number)
