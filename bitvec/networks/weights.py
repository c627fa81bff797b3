"""The weights of a perceptron or a vector network: how they are held, taught and accounted for."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.states import States
from bitvec.engine import isa
from bitvec.engine.footprint import Footprint
from bitvec.engine.memory import aligned_zeros, require_memory
from bitvec.engine.synapses import row_words, synapse_table
from bitvec.engine.threads import Progress, run_ranges
from bitvec.networks.estimator import stored_array
from bitvec.networks.lessons import Lesson, key_codes, plan_lessons
from bitvec.networks.smoothing import Smoothing
from bitvec.storage import State
from bitvec.theory.design import Design

LARGEST_FIELD = 2**31 - 1
# Counts that are only a step towards the weights are made this much at a time.
COUNT_BLOCK_BYTES = 1 << 23
# The largest 4-byte copy of binarized weights that a call may make for its own use.
MOST_EXPANDED_BYTES = 1 << 25


def table_shape(design: Design) -> tuple[int, int, int]:
    if design.binarized:
        return design.n_inputs, design.n_states, row_words(design.n_columns)
    return counts_shape(design)


def counts_shape(design: Design) -> tuple[int, int, int]:
    return design.n_inputs, design.input_axes, design.n_columns


def table_bytes(design: Design) -> int:
    return math.prod(table_shape(design)) * (8 if design.binarized else 4)


def _picked_rows(design: Design, states: NDArray[Any]) -> Any:
    """An index into [input, axis]. An unknown input's cell may hold anything, so it picks some row too."""
    return np.arange(states.shape[1]), (states.astype(np.int64) >> design.phase) % design.input_axes


class Weights:
    """`table` is int32 [input, axis, column], or bits [input, state, word]; see bitvec_ext/networks/table.pxi.

    Signs of sums cannot be added to, so a model that has them and is still learning keeps `counts` as well.
    """

    def __init__(
        self,
        design: Design,
        table: NDArray[Any],
        counts: NDArray[np.int32] | None,
        loads: NDArray[np.int64],
        smoothing: Smoothing | None,
        recurrent: bool,
    ) -> None:
        self.design, self.table, self.counts, self.loads = design, table, counts, loads
        self.smoothing, self.recurrent = smoothing, recurrent
        self.smooths_weights = smoothing is not None and not smoothing.on_query
        self.signs_of_sums = bool(design.binarized) and (design.phase or self.smooths_weights)
        self.query_bytes = table[:, 0].nbytes << (design.phase and bool(design.binarized))
        if smoothing is not None and smoothing.on_query:
            self.query_bytes *= design.n_states
        self._compiled: tuple[Any, Any, Any] | None = None

    @classmethod
    def empty(
        cls, design: Design, *, growing: bool, smoothing: Smoothing | None = None, recurrent: bool = False
    ) -> "Weights":
        what = (
            f"a {'binarized ' * bool(design.binarized)}{design.kind} model of {design.n_inputs:,} inputs of "
            f"{design.n_states:,} states and {design.n_outputs:,} outputs of {design.n_output_states:,}"
        )
        require_memory(what, table_bytes(design))
        if design.n_columns > 2**30:
            raise ValueError(f"{what} has more than 2**30 output states in all")
        table: NDArray[Any]
        if design.binarized:
            table = synapse_table(design.n_inputs, design.n_states, design.n_columns)
        else:
            table = aligned_zeros(counts_shape(design), np.int32)
        weights = cls(design, table, None, np.zeros(design.n_columns, np.int64), smoothing, recurrent)
        if weights.signs_of_sums:
            needed = 4 * math.prod(counts_shape(design)[0 if growing else 1 :])
            require_memory(f"the counts of {what}", table.nbytes + needed)
            weights.counts = aligned_zeros(counts_shape(design), np.int32) if growing else None
        return weights

    def compiled(self) -> tuple["isa.networks.Table", "isa.networks.Neighbours | None"]:
        """The weights as the kernels of the instruction set in use take them."""
        kernels, compiled = isa.networks, self._compiled
        if compiled is None or compiled[0] is not kernels:
            design, smoothing = self.design, self.smoothing
            loads = self.loads if design.centred and smoothing is None else None
            table = kernels.Table(self.table, design.n_outputs, design.output_axes, design.phase, loads)
            on_query = smoothing is not None and smoothing.on_query
            neighbours = kernels.Neighbours(*smoothing.neighbours()) if smoothing and on_query else None
            self._compiled = compiled = kernels, table, neighbours
        return compiled[1], compiled[2]

    def learn(self, patterns: States, keys: States, threads: int | None, progress: Progress | None) -> None:
        """Add patterns with their keys. Both are already checked. A refusal or an interruption changes nothing."""
        design = self.design
        if design.centred and patterns.unknown is not None:
            raise ValueError(f"kind {design.kind!r} cannot learn from patterns with unknown inputs")
        if self.signs_of_sums and self.counts is None and self.loads.any():
            raise ValueError(
                "these binarized weights are signs of counts that were not kept: give capacity= before fit, "
                "or begin with partial_fit"
            )
        codes = key_codes(design, keys)
        loads = self.loads + np.bincount(codes[codes >= 0] >> design.phase, minlength=design.n_columns)
        self._check_range(int(loads.max()))
        if not self.table.flags.writeable:
            table = aligned_zeros(self.table.shape, self.table.dtype)
            table[...] = self.table
            self.table = table
        if self.counts is not None and not self.counts.flags.writeable:
            self.counts = self.counts.copy()
        lessons = list(plan_lessons(design, patterns, codes, bool(design.binarized) and not self.signs_of_sums))
        # A step is whole tiles of the kernels, unless that would take too long to answer Ctrl-C.
        updates = max(1, codes.size)
        step = max(1, 2**20 // updates * 16, min(16, 2**27 // updates))
        undo = self._undoing(patterns)
        try:
            run_ranges(
                lambda start, stop: self._teach(patterns, lessons, start, stop),
                design.n_inputs,
                threads=threads,
                progress=progress,
                step=min(step, max(16, 2**24 // self.table[0].nbytes)),
            )
        except BaseException:
            undo()
            raise
        finally:
            self._compiled = None
        self.loads = loads

    def _undoing(self, patterns: States) -> Callable[[], None]:
        """Copies the rows that learning these patterns can change, and returns what puts them back."""
        design, count = self.design, len(patterns.values)
        if not self.loads.any():
            return self._clear
        few = count < design.input_axes and not self.smooths_weights
        changed = _picked_rows(design, patterns.values) if few else np.s_[:, :]
        held = [array for array in (self.table, self.counts) if array is not None]
        needed = sum(array.nbytes for array in held) * (1 + (count / design.input_axes if few else 1))
        require_memory(f"learning {count:,} patterns in one step that can be undone", int(needed))
        by_axis = [array.reshape(design.n_inputs, design.input_axes, -1) for array in held]
        copies = [array[changed] if few else array.copy() for array in by_axis]

        def undo() -> None:
            for array, rows in zip(by_axis, copies, strict=True):
                array[changed] = rows

        return undo

    def _clear(self) -> None:
        self.table = aligned_zeros(self.table.shape, self.table.dtype)
        self.counts = None if self.counts is None else aligned_zeros(self.counts.shape, np.int32)

    def _check_range(self, load: int) -> None:
        design, smoothing = self.design, self.smoothing
        summed = 1 if design.binarized else design.n_inputs
        largest = load * summed * (smoothing.largest if smoothing and self.smooths_weights else 1)
        if largest > LARGEST_FIELD:
            raise ValueError(
                f"{load:,} patterns in one output state could overflow a 4-byte field: use more output states"
            )

    def _teach(self, patterns: States, lessons: list[Lesson], start: int, stop: int) -> None:
        design = self.design
        direct = not (self.signs_of_sums or self.smooths_weights)
        block = max(1, COUNT_BLOCK_BYTES // (4 * design.input_axes * design.n_columns))
        if direct or (self.counts is not None and not self.smoothing):
            block = stop - start
        for first in range(start, stop, block):
            inputs = slice(first, min(stop, first + block))
            if direct or self.counts is not None:
                target = (self.table if self.counts is None else self.counts)[inputs]
            else:
                target = np.zeros((inputs.stop - first, design.input_axes, design.n_columns), np.int32)
            for lesson in lessons:
                lesson(target, first, inputs.stop)
            if self.recurrent:
                isa.networks.clear_self_connections(target, design.output_axes, first)
            if not direct:
                self._derive(self.table[inputs], target, patterns.values[:, inputs])

    def _derive(self, rows: NDArray[Any], counts: NDArray[np.int32], states: NDArray[Any]) -> None:
        """Turn the counts of some inputs, which have just learnt these states, into their rows of the table."""
        design = self.design
        sums = self.smoothing.applied(counts) if self.smoothing else counts
        if not design.binarized:
            np.add(rows, sums, out=rows, casting="unsafe")
            return
        few = design.phase and 2 * len(states) < design.input_axes
        changed = _picked_rows(design, states) if few else np.s_[:, :]
        sums, by_sign = sums[changed], rows.view(np.uint8).reshape(*counts.shape[:2], 1 + design.phase, -1)
        for sign, marked in enumerate((sums > 0, sums < 0) if design.phase else (sums > 0,)):
            packed = np.packbits(marked, axis=2, bitorder="little")
            by_sign[:, :, sign, : packed.shape[2]][changed] = packed

    def answer(
        self,
        queries: States,
        keys: NDArray[np.int32] | None,
        winning_fields: NDArray[np.int32] | None,
        all_fields: NDArray[np.int32] | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        """One pass over the queries, which fills the arrays that are not None."""
        weights = self._for_batch(len(queries.values))
        arguments = *weights.compiled(), queries.batch(), keys, winning_fields, all_fields
        queries.run(partial(isa.networks.answer, *arguments), weights.query_bytes, threads, progress)

    def _for_batch(self, count: int) -> "Weights":
        """Smoothing a query costs Q rows an input. A long batch gets the same fields from weights smoothed once."""
        design, smoothing = self.design, self.smoothing
        if smoothing is None or not smoothing.on_query or count < 4 * design.n_states:
            return self
        plain = replace(design, binarized=False)
        if table_bytes(plain) > MOST_EXPANDED_BYTES:
            return self
        table = smoothing.applied(self.dense().reshape(counts_shape(design))).astype(np.int32)
        return Weights(plain, table, None, self.loads, None, False)

    def fields(self, queries: States, threads: int | None, progress: Progress | None) -> NDArray[Any]:
        design, count = self.design, len(queries.values)
        require_memory(f"the fields of {count:,} queries", count * design.n_columns * 4)
        fields = np.empty((count, design.n_outputs, design.output_axes), np.int32)
        self.answer(queries, None, None, fields.reshape(count, design.n_columns), threads, progress)
        if not design.centred or self.smoothing:
            return fields
        known = np.reshape(queries.known_counts(), (-1, 1, 1))
        if self.recurrent:
            known = known - (1 if queries.unknown is None else ~queries.unknown[:, :, None])
        centred: NDArray[np.int64] = np.int64(design.n_states) * fields - known * self.loads.reshape(fields.shape[1:])
        return centred

    def dense(self) -> NDArray[Any]:
        """The weights as numbers: [input, its axis or state, output, its axis or state]."""
        design, numbers = self.design, self.table
        if design.binarized:
            require_memory("the weights as numbers", design.n_inputs * design.n_states * design.n_columns)
            numbers = np.unpackbits(numbers.view(np.uint8), 2, design.n_columns, "little").view(np.int8)
            numbers = numbers[:, 0::2] - numbers[:, 1::2] if design.phase else numbers
        return np.array(numbers).reshape(design.n_inputs, design.input_axes, design.n_outputs, -1)

    def footprint(self, operations: int, **other_parts: int) -> Footprint:
        parts = {
            "weights": self.table.nbytes,
            "training counts": 0 if self.counts is None else self.counts.nbytes,
            "loads": self.loads.nbytes,
            "proximity": self.smoothing.matrix.nbytes if self.smoothing else 0,
            **other_parts,
        }
        return Footprint(
            formula_bytes=self.design.weight_bytes,
            weight_bytes=self.table.nbytes,
            parts={name: size for name, size in parts.items() if size},
            operations=operations,
            word_operations=self.query_bytes // self.table.itemsize,
        )

    def state(self) -> State:
        return {
            "design": asdict(self.design),
            "table": self.table,
            "counts": self.counts,
            "loads": self.loads,
            "smoothing": self.smoothing._asdict() if self.smoothing else None,
        }

    @classmethod
    def from_state(cls, state: State, recurrent: bool = False) -> "Weights":
        design, counts = Design(**state["design"]), state["counts"]
        dtype = np.uint64 if design.binarized else np.int32
        weights = cls(
            design,
            stored_array("table", state["table"], dtype, table_shape(design)),
            None if counts is None else stored_array("counts", counts, np.int32, counts_shape(design)),
            stored_array("loads", state["loads"], np.int64, (design.n_columns,)),
            None if state["smoothing"] is None else Smoothing.from_state(state["smoothing"], design),
            recurrent,
        )
        if weights.loads.min() < 0 or (counts is not None and not weights.signs_of_sums):
            raise ValueError("its loads or counts do not fit its kind")
        return weights
