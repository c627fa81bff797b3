"""The binarized perceptron over a segment: one output state for each group of neighbouring slots."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.memory import aligned_zeros
from bitvec.engine.synapses import LINE_WORDS, synapse_table
from bitvec.engine.threads import run_ranges
from bitvec.identify.cells import Array, array_bytes, checked_array
from bitvec.identify.patterns import BLOCK, Patterns
from bitvec.storage import State

LINE_BITS = 64 * LINE_WORDS
# A row's class is the number of these that its share of set bits exceeds, unless it is full.
DENSITY_BOUNDS = np.array([0, 1 / 64, 1 / 16, 1 / 8, 1 / 3, 2 / 3])
WORDS_AT_ONCE = 1 << 20


class TablePlan(NamedTuple):
    group_size: int
    """A multiple of BLOCK."""
    symbol_bits: int
    """How many low bits of a code choose the row."""

    def n_lines(self, count: int) -> int:
        return -(-count // (self.group_size * LINE_BITS))

    def n_bytes(self, count: int, n_positions: int) -> int:
        """With the two arrays that order the patterns, and the most planes that an allowance can take."""
        n_rows = n_positions << self.symbol_bits
        return (n_rows + n_positions.bit_length() + 1) * self.n_lines(count) * LINE_BITS // 8 + n_rows + 8 * count


@dataclass
class Table:
    group_size: int
    n_groups: int
    bits: Array
    """[position, symbol, word of groups]"""
    densities: Array
    """[symbol, position]: each row's class."""
    allowance: Array
    """[plane, word of groups]: hits that a group is granted for its missing symbols. A row of zeros follows."""

    @classmethod
    def train(cls, patterns: Patterns, plan: TablePlan, threads: int | None) -> "Table":
        n_groups, alphabet = -(-patterns.count // plan.group_size), patterns.alphabet
        bits = synapse_table(alphabet.n_positions, 1 << plan.symbol_bits, max(LINE_BITS, n_groups))
        wildcards, granted = (
            cover_missing(patterns, plan.group_size) if patterns.incomplete else (None, np.zeros(1, int))
        )
        allowance = aligned_zeros((int(granted.max()).bit_length() + 1, bits.shape[2]))
        for p, plane in enumerate(allowance.view(np.uint8)):
            packed = np.packbits(granted >> p & 1, bitorder="little")
            plane[: len(packed)] = packed
        table = cls(plan.group_size, n_groups, bits, np.empty(bits.shape[1::-1], np.uint8), allowance)

        def classify(start: int, stop: int) -> None:
            share = np.bitwise_count(bits[start:stop]).sum(axis=2, dtype=np.uint32).T / n_groups
            table.densities[:, start:stop] = np.where(
                share == 1, isa.search.FULL_ROW_CLASS, DENSITY_BOUNDS.searchsorted(share)
            )

        run_ranges(
            lambda start, stop: isa.search.train_table(patterns, table, wildcards, start, stop),
            alphabet.n_words * bits.shape[2],
            threads=threads,
            step=LINE_WORDS,
        )
        run_ranges(classify, len(bits), threads=threads, step=max(1, 2**16 // bits[0].size))
        return table

    @property
    def n_bytes(self) -> int:
        return array_bytes(self.bits, self.densities, self.allowance)

    def state(self) -> State:
        return {name: getattr(self, name) for name in ("group_size", "bits", "densities", "allowance")}

    @classmethod
    def from_state(cls, state: State, patterns: Patterns) -> "Table":
        alphabet = patterns.alphabet
        group_size = whole_number("group_size", state["group_size"], BLOCK, 2**32)
        row_words = TablePlan(group_size, 0).n_lines(patterns.count) * LINE_WORDS
        bits = checked_array("table", state["bits"], np.uint64, alphabet.n_positions, None, row_words)
        densities = checked_array("densities", state["densities"], np.uint8, bits.shape[1], bits.shape[0])
        allowance = checked_array("allowance", state["allowance"], np.uint64, None, row_words)
        whole_number("the allowance's planes", len(allowance), 1, alphabet.n_positions.bit_length() + 1)
        if group_size % BLOCK or bits.shape[1] not in [2 << p for p in range(min(8, alphabet.n_planes))]:
            raise ValueError(f"the saved table cannot have groups of {group_size} and {bits.shape[1]} symbols")
        return cls(group_size, -(-patterns.count // group_size), bits, densities, allowance)


def cover_missing(patterns: Patterns, group_size: int) -> tuple[Array, Array]:
    """Each group's wildcard positions and allowance: the two ways to keep its bound sound.

    A wildcard matches every symbol, so it costs the bound only a share of its misses, but scattered gaps make
    every position one. An allowance of hits costs as much as the most incomplete member lacks. A group takes
    wildcards while they are few, and else only where all its members lack the symbol.
    """
    n_positions, n_words = patterns.alphabet.n_positions, patterns.alphabet.n_words
    real = np.packbits(np.arange(64 * n_words) < n_positions, bitorder="little").view(np.uint64)
    step = group_size * max(1, WORDS_AT_ONCE // (group_size * n_words))
    wildcards, allowances = [], []
    for start in range(0, patterns.count, step):
        n_slots = -(-min(step, patterns.count - start) // group_size) * group_size
        slots = np.minimum(np.arange(start, start + n_slots), patterns.count - 1)
        missing = (~patterns.plane(-1, slots) & real).reshape(-1, group_size, n_words)
        anywhere, everywhere = np.bitwise_or.reduce(missing, axis=1), np.bitwise_and.reduce(missing, axis=1)
        n_anywhere = np.bitwise_count(anywhere).sum(axis=1)
        most = np.bitwise_count(missing).sum(axis=2).max(axis=1)
        few = n_anywhere <= np.maximum(n_positions // 4, 2 * most)
        wildcards.append(np.where(few[:, None], anywhere, everywhere))
        allowances.append(np.where(few, 0, most - np.bitwise_count(everywhere).sum(axis=1)))
    return np.ascontiguousarray(np.concatenate(wildcards)), np.concatenate(allowances).astype(np.int64)
