"""The tables that turn a slot into its row and its id."""

import numpy as np

from bitvec.engine.memory import narrowed
from bitvec.export.source import Constants, joined_texts, utf8
from bitvec.identify.cells import Array


def id_constants(rows: Array, ids: Array) -> Constants:
    """For the row and the id of each slot. What can be worked out from the slot takes no table."""
    if rows.max() >= 2**31:
        raise ValueError(f"row {rows.max():,} is past the 2^31 that exported C can number")
    tables = {} if np.array_equal(rows, np.arange(len(rows))) else {"rows": narrowed(rows)}
    textual, floating = ids.dtype.kind in "OU", ids.dtype.kind == "f"
    if textual:
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(text, len(numbers)) for text in ids.tolist()])
        tables["id_texts"], tables["id_starts"] = joined_texts([utf8(text) for text in numbers])
    if floating or not np.array_equal(ids, np.arange(len(ids)) if textual else rows):
        tables["ids"] = ids.view(np.int64) if floating else narrowed(ids)
    listed = {"LISTED_ROWS": "rows" in tables, "LISTED_IDS": "ids" in tables}
    return Constants(listed | {"TEXT_IDS": textual, "FLOAT_IDS": floating}, tables=tables)


def expected_ids(ids: Array) -> dict[str, Array]:
    """The self-test's tables for the ids of its answers."""
    if ids.dtype.kind not in "OU":
        return {"ids": ids.view(np.int64)}
    texts, starts = joined_texts([utf8(text or "") for text in ids.tolist()])
    return {"id_texts": texts, "id_starts": starts}
