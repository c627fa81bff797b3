"""Which ids new rows get: those given, a frame's index, or their insertion numbers."""

from typing import Any

from bitvec.identify.cells import is_pandas
from bitvec.identify.frames import is_unnamed
from bitvec.identify.ids import Ids
from bitvec.identify.snapshot import Snapshot


def new_ids(snapshot: Snapshot, patterns: Any, ids: Any, count: int) -> tuple[Ids | None, str]:
    """The ids of new rows, and the kind of ids that the index then has. Its first rows decide that."""
    decided = snapshot.id_kind if snapshot.next_row else None
    if isinstance(ids, set | frozenset):
        raise TypeError("ids must be in the order of the patterns, and a set has none")
    labelled = is_pandas(patterns, "DataFrame") or (is_pandas(patterns, "Series") and snapshot.schema.kind != "symbols")
    if ids is None and labelled and holds_ids(patterns.index, decided):
        ids = patterns.index
    labels = None if ids is None else Ids.of(ids)
    if labels is not None and len(labels) != count:
        raise ValueError(f"there are {len(labels):,} ids for {count:,} patterns")
    if not count:
        return None, snapshot.id_kind
    kind = "rows" if labels is None else labels.kind
    if decided in (None, kind):
        return labels, kind
    if labels is None:
        raise ValueError("this index has its own ids, so new patterns need ids too")
    if decided == "rows":
        raise ValueError("this index was made without ids, so it numbers new patterns itself and takes no ids")
    raise TypeError(f"the ids of this index are {decided}, but these are {kind}")


def holds_ids(labels: Any, id_kind: str | None) -> bool:
    """Whether a frame's index is its user's ids, as opposed to pandas' own count of the rows."""
    # pandas turns a column of evenly spaced integers into a RangeIndex too, but keeps its name.
    if labels.name is not None or labels.dtype.kind not in "iu":
        return True
    if id_kind == "integers":
        return not is_unnamed(labels)
    # A filtered frame keeps an integer index that means nothing to an index of insertion numbers.
    return id_kind != "rows" and not is_pandas(labels, "RangeIndex")
