"""A snapshot to and from the tree that a model file holds."""

import numpy as np

from bitvec.engine.checks import whole_number
from bitvec.identify.schema import BitSchema, Schema, SequenceSchema
from bitvec.identify.segment import CACHE_LAYOUT, Segment
from bitvec.identify.snapshot import ID_KINDS, Snapshot
from bitvec.identify.symbol_schema import SymbolSchema
from bitvec.storage import State


def snapshot_state(snapshot: Snapshot) -> State:
    return {
        "kind": snapshot.schema.kind,
        "schema": snapshot.schema.state(),
        "id_kind": snapshot.id_kind,
        "next_row": snapshot.next_row,
        "segments": [segment.state() for segment in snapshot.segments],
    }


def schema_from_state(kind: str, state: State) -> Schema:
    if kind == BitSchema.kind:
        return BitSchema(state["n_positions"], state["bitorder"])
    if kind == SequenceSchema.kind:
        return SequenceSchema(state["n_positions"], tuple(state["missing"]))
    if kind == SymbolSchema.kind:
        return SymbolSchema.from_state(state)
    raise ValueError(f"the saved index is of an unknown kind, {kind!r}")


def snapshot_from_state(state: State) -> tuple[Snapshot, bool]:
    """The snapshot, and whether its caches had another layout and were left out."""
    schema, id_kind = schema_from_state(state["kind"], state["schema"]), state["id_kind"]
    if id_kind not in ID_KINDS:
        raise ValueError(f"the saved ids are of an unknown kind, {id_kind!r}")
    packed = isinstance(schema, BitSchema)
    segments = tuple(Segment.from_state(saved, schema.n_positions, packed) for saved in state["segments"])
    next_free = 0
    for segment in segments:
        if segment.first_row < next_free or ("rows" if segment.ids is None else segment.ids.kind) != id_kind:
            raise ValueError("the saved segments disagree about their rows or ids")
        next_free = int(segment.rows_of(np.array(segment.patterns.count - 1))) + 1
    next_row = whole_number("next_row", state["next_row"], next_free, 2**62)
    stale = any(saved["cache"]["layout"] != CACHE_LAYOUT for saved in state["segments"])
    return Snapshot(schema, segments, id_kind, next_row), stale
