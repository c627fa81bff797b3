"""Willshaw's memory of sparse binary patterns."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitvec.encoding.bits import Bits, pack, unpack
from bitvec.encoding.columns import Columns, aligned, column_names, stored_columns
from bitvec.encoding.states import rows_a_step
from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import require_memory
from bitvec.engine.synapses import row_words, synapse_table
from bitvec.engine.threads import Progress, run_ranges, thread_count
from bitvec.networks.estimator import Estimator, stored_array
from bitvec.storage import State


class Willshaw(Estimator):
    """One bit a synapse, set when its two units were ever active together.

    `fit(X)` stores patterns, and `fit(X, y)` pairs each with a row of y. Both are 0/1 arrays or SciPy sparse
    matrices. Recall fires the units with the largest field, which for a cue that is part of a stored pattern
    is Willshaw's own threshold. With `n_active`, it fires those that reach the `n_active`-th largest field.
    """

    _output_columns: Columns = None

    def __init__(self, *, n_active: int | None = None) -> None:
        self.n_active = n_active
        self._check_params()

    def _check_params(self) -> None:
        if self.n_active is not None:
            whole_number("n_active", self.n_active, 1)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Willshaw":
        """Forget everything and store the rows of X, or their pairs with the rows of y."""
        self._check_params()
        (inputs, n_inputs), (outputs, n_outputs) = _read_pairs(X, y, None, None)
        self._add(synapse_table(n_inputs, 1, n_outputs), n_outputs, 0, inputs, outputs, threads, progress)
        self.columns_, self._output_columns = column_names(X), column_names(y)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, threads: int | None = None, progress: Progress | None = None
    ) -> "Willshaw":
        """Store more rows or pairs."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, threads=threads, progress=progress)
        if y is None and self.n_outputs_ != self.n_features_in_:
            raise ValueError(f"this memory holds pairs, so y must be given, with {self.n_outputs_:,} units")
        X, y = aligned("X", X, self.columns_), aligned("y", y, self._output_columns)
        (inputs, _), (outputs, _) = _read_pairs(X, y, self.n_features_in_, self.n_outputs_)
        table = np.require(self._table, requirements="W")
        return self._add(table, self.n_outputs_, self.n_patterns_, inputs, outputs, threads, progress)

    def _add(
        self,
        table: NDArray[np.uint64],
        n_outputs: int,
        n_stored: int,
        inputs: NDArray[np.uint64],
        outputs: NDArray[np.uint64],
        threads: int | None,
        progress: Progress | None,
    ) -> "Willshaw":
        thread_count(threads)  # Only checked: patterns share rows, so one thread stores them.
        kernel = partial(isa.networks.associate, table, inputs, outputs)
        run_ranges(kernel, len(inputs), threads=1, progress=progress, step=64)
        self._adopt(table, n_outputs, n_stored + len(inputs))
        return self

    def _adopt(self, table: NDArray[np.uint64], n_outputs: int, n_patterns: int) -> None:
        self._table, self.n_outputs_, self.n_patterns_ = table, n_outputs, n_patterns
        self.n_features_in_ = len(table)

    def recall(
        self, Y: ArrayLike, *, threads: int | None = None, progress: Progress | None = None
    ) -> NDArray[np.uint8]:
        """The 0/1 pattern that each cue brings back, in one step. Masked units count as silent."""
        self._require_fitted()
        self._check_params()
        cues, _ = _read_packed("Y", aligned("Y", Y, self.columns_), self.n_features_in_)
        require_memory(f"the recall of {len(cues):,} cues", len(cues) * self.n_outputs_)
        fired = np.empty((len(cues), self.n_outputs_), np.uint8)
        table = isa.networks.Table(self._table, 1, self.n_outputs_, False, None)
        kernel = partial(isa.networks.fire_strongest, table, cues, self.n_active or 1, fired)
        run_ranges(kernel, len(cues), threads=threads, progress=progress, step=rows_a_step(16 * self.n_outputs_))
        return fired

    predict = recall

    def weights(self) -> NDArray[np.int8]:
        """A copy of the weights as 0/1: [input, output]."""
        self._require_fitted()
        require_memory("the weights as numbers", self.n_features_in_ * self.n_outputs_)
        return unpack(self._table[:, 0], self.n_outputs_)

    def density(self) -> float:
        """The share of synapses that are set. The memory is full at about one half."""
        self._require_fitted()
        return int(np.bitwise_count(self._table).sum()) / (self.n_features_in_ * self.n_outputs_)

    def footprint(self) -> Footprint:
        """Bytes, and the operations for each active unit of a cue."""
        self._require_fitted()
        return Footprint(
            formula_bytes=-(-self.n_features_in_ * self.n_outputs_ // 8),
            weight_bytes=self._table.nbytes,
            parts={"weights": self._table.nbytes},
            operations=self.n_outputs_,
            word_operations=self._table.shape[2],
        )

    def _learnt(self) -> State:
        named = {} if self._output_columns is None else {"output_columns": self._output_columns}
        return {"table": self._table, "n_outputs": self.n_outputs_, "n_patterns": self.n_patterns_, **named}

    def _restore(self, learnt: State) -> None:
        n_outputs = whole_number("n_outputs", learnt["n_outputs"], 1)
        shape = max(1, len(learnt["table"])), 1, row_words(n_outputs)
        table = stored_array("table", learnt["table"], np.uint64, shape)
        self._adopt(table, n_outputs, whole_number("n_patterns", learnt["n_patterns"]))
        self._output_columns = stored_columns(learnt.get("output_columns"), n_outputs)


Packed = tuple[NDArray[np.uint64], int]


def _read_packed(name: str, rows: Any, length: int | None) -> Packed:
    """Rows as bits, and their length."""
    if hasattr(rows, "tocsr"):
        return _pack_sparse(name, rows, length)
    ones, unknown, _ = Bits.read(name, rows, length)
    return pack(ones if unknown is None else ones & ~unknown, -(-ones.shape[1] // 64)), ones.shape[1]


def _pack_sparse(name: str, rows: Any, length: int | None) -> Packed:
    entries = (rows.reshape(1, -1) if rows.ndim == 1 else rows).tocsr().tocoo()
    count, width = entries.shape
    if width != (length or max(1, width)):
        raise ValueError(f"{name} must have {length or 1:,} values a row, not {width:,}")
    if len(bad := np.flatnonzero((entries.data != 0) & (entries.data != 1))):
        at = bad[0]
        raise ValueError(f"{name}[{entries.row[at]}, {entries.col[at]}] is {entries.data[at]}, but must be 0 or 1")
    require_memory(f"{name}, of {count:,} x {width:,} bits,", count * width // 8)
    words = np.zeros((count, -(-width // 64)), np.uint64)
    bits = (entries.data != 0).astype(np.uint64) << (entries.col % 64).astype(np.uint64)
    np.bitwise_or.at(words.reshape(-1), entries.row.astype(np.intp) * words.shape[1] + entries.col // 64, bits)
    return words, width


def _read_pairs(
    X: ArrayLike, y: ArrayLike | None, n_inputs: int | None, n_outputs: int | None
) -> tuple[Packed, Packed]:
    inputs = _read_packed("X", X, n_inputs)
    outputs = inputs if y is None else _read_packed("y", y, n_outputs)
    if len(outputs[0]) != len(inputs[0]):
        raise ValueError(f"X has {len(inputs[0]):,} rows, but y has {len(outputs[0]):,}")
    return inputs, outputs
