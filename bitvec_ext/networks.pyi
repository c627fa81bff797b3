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
    def __init__(
        self, states: NDArray[np.int32], bounds: NDArray[np.int32], weights: NDArray[np.int32]
    ) -> None: ...

def hash_rows(batch: Batch, salts: NDArray[np.uint32], hashes: NDArray[np.uint64]) -> None: ...
def learn(
    weights: NDArray[Any],
    patterns: Batch,
    keys: Batch,
    width: int,
    phase: bool,
    recurrent: bool,
    start: int,
    stop: int,
) -> None: ...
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
