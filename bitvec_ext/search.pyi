from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Arguments typed Any are the classes of bitvec.identify that layout.pxi reads.
_Array = NDArray[Any]

FULL_ROW_CLASS: int
LIST_COSTS: tuple[int, int, int]
QUERIES_A_SCAN: int

class Searcher:
    def __init__(self, segments: tuple[Any, ...]) -> None: ...
    def answer(
        self,
        values: _Array,
        flags: _Array | None,
        limits: int | _Array,
        min_overlap: float,
        start: int,
        stop: int,
        out: _Array | None,
        margin: int = 0,
        mutual: bool = False,
        enough: int = 0,
        claim: bool = False,
    ) -> tuple[int, Any]: ...
    def distances(self, values: _Array, flags: _Array | None, out: _Array, start: int, stop: int) -> int: ...
    def ids_of(self, rows: NDArray[np.int64], texts: bool) -> _Array: ...
    def bounds(self, values: _Array, flags: _Array | None) -> NDArray[np.int64]: ...

def merge_hits(
    hits: _Array,
    rows: _Array,
    labels: _Array,
    n_queries: int,
    out: _Array | None,
    margin: int,
    limits: _Array,
) -> Any: ...
def fill_slots(alphabet: Any) -> None: ...
def keep_distinct(column: NDArray[np.uint64]) -> int: ...
def mark_values(values: _Array, flags: _Array | None, seen: _Array, start: int, stop: int) -> int: ...
def encode_rows(
    alphabet: Any,
    values: _Array,
    flags: _Array | None,
    planes: _Array,
    known: _Array | None,
    start: int,
    stop: int,
) -> None: ...
def decode_rows(patterns: Any, slots: NDArray[np.int64], out: _Array) -> None: ...
def split_patterns(planes: _Array, order: NDArray[np.uint32], fully: bool) -> int: ...
def train_table(patterns: Any, table: Any, wildcards: _Array | None, start: int, stop: int) -> None: ...
def fill_list(patterns: Any, lists: Any, number: int, counting: bool, start: int, stop: int) -> None: ...
def pack_texts(texts: list[Any]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def unpack_texts(data: _Array, starts: _Array, chosen: NDArray[np.int64]) -> list[str]: ...
def hash_texts(data: _Array, starts: _Array) -> NDArray[np.int64]: ...
def code_objects(
    cells: list[Any],
    vocabulary: dict[str, int],
    missing_texts: frozenset[str],
    learn: bool,
    as_symbol: Callable[[Any], str | int | None],
) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]: ...
