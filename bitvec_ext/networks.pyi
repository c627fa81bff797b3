from typing import Any

import numpy as np
from numpy.typing import NDArray

class StateOutOfRange(ValueError): ...

class Batch:
    def __init__(self, values: NDArray[Any], unknown: NDArray[np.bool_] | None, n_states: int) -> None: ...

class Table:
    def __init__(
        self, weights: NDArray[Any], n_outputs: int, width: int, phase: bool, loads: NDArray[np.int64] | None
    ) -> None: ...

class Neighbours:
    def __init__(self, states: NDArray[np.int32], bounds: NDArray[np.int32], weights: NDArray[np.int32]) -> None: ...

def mark_ones(values: NDArray[Any], ones: NDArray[np.bool_]) -> tuple[bool, int | None]: ...
def hash_rows(batch: Batch, salts: NDArray[np.uint32], hashes: NDArray[np.uint64]) -> None: ...
def learn_by_column(
    weights: NDArray[Any], patterns: Batch, codes: NDArray[np.int32], phase: bool, start: int, stop: int
) -> None: ...
def spell_keys(codes: NDArray[np.int32], key_rows: NDArray[np.uint64]) -> None: ...
def learn_by_row(
    weights: NDArray[Any], patterns: Batch, key_rows: NDArray[np.uint64], start: int, stop: int
) -> None: ...
def clear_self_connections(weights: NDArray[Any], width: int, start: int) -> None: ...
def answer(
    table: Table,
    neighbours: Neighbours | None,
    queries: Batch,
    keys: NDArray[np.int32] | None,
    winning_fields: NDArray[np.int32] | None,
    all_fields: NDArray[np.int32] | None,
    start: int,
    stop: int,
) -> None: ...
def balanced_rows(
    keys: NDArray[np.int32], base: int, phase: bool, n_patterns: int, rows: NDArray[np.int64]
) -> None: ...
def sum_surprises(
    keys: NDArray[np.int32],
    winning_fields: NDArray[np.int32],
    phase: bool,
    load_index: NDArray[np.intp],
    surprises: NDArray[np.float64],
    totals: NDArray[np.float64],
) -> bool: ...
def relax(
    table: Table,
    cues: Batch,
    clamp: bool,
    max_sweeps: int,
    states: NDArray[np.int32],
    sweeps: NDArray[np.int64],
    converged: NDArray[np.uint8],
    alignments: NDArray[np.int64],
    start: int,
    stop: int,
) -> None: ...

class Couplings:
    def all_fields(self, states: NDArray[np.uint64], out: NDArray[np.float64], start: int, stop: int) -> None: ...
    def settle(
        self,
        cues: NDArray[np.uint8],
        order: NDArray[np.int64] | None,
        max_sweeps: int,
        low: int,
        states: NDArray[np.int8],
        alignments: NDArray[np.float64],
        sweeps: NDArray[np.int64],
        endings: NDArray[np.uint8],
        start: int,
        stop: int,
    ) -> None: ...

class HebbWeights(Couplings):
    def __init__(
        self, patterns: NDArray[np.uint64], columns: NDArray[np.int8], thresholds: NDArray[np.int32]
    ) -> None: ...

class ClippedWeights(Couplings):
    def __init__(self, table: Table, thresholds: NDArray[np.int32]) -> None: ...

class ProjectionWeights(Couplings):
    def __init__(
        self,
        patterns: NDArray[np.uint64],
        columns: NDArray[np.int8],
        duals: NDArray[np.float32],
        diagonal: NDArray[np.float32],
        thresholds: NDArray[np.float32],
    ) -> None: ...

def overlaps(
    patterns: NDArray[np.uint64], states: NDArray[np.uint64], n_neurons: int, out: NDArray[np.int32]
) -> None: ...
def clip_weights(patterns: NDArray[np.uint64], table: NDArray[np.uint64], start: int, stop: int) -> None: ...
def associate(
    table: NDArray[np.uint64], inputs: NDArray[np.uint64], outputs: NDArray[np.uint64], start: int, stop: int
) -> None: ...
def fire_strongest(
    table: Table, cues: NDArray[np.uint64], n_active: int, out: NDArray[np.uint8], start: int, stop: int
) -> None: ...
def cut_fragments(packed: NDArray[np.uint8], r: int, states: NDArray[Any]) -> None: ...
