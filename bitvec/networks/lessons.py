"""Cuts learning into short calls of whichever kernel suits the keys."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitvec.encoding.bits import line_words
from bitvec.encoding.states import States
from bitvec.engine import isa
from bitvec.engine.memory import aligned_zeros
from bitvec.theory.design import Design

Lesson = Callable[[NDArray[Any], int, int], None]
"""Teaches some of the patterns to the rows of inputs [start, stop)."""

# A lesson by column makes this many updates an input. One by row sums this many keys, which stay in the cache.
COLUMN_UPDATES, ROW_PATTERNS = 2**20, 2000


def key_codes(design: Design, keys: States) -> NDArray[np.int32]:
    """[pattern, output]: its state, numbered through the states of all outputs; -1 if it is unknown."""
    codes = keys.values.astype(np.int32) + design.n_output_states * np.arange(design.n_outputs, dtype=np.int32)
    return codes if keys.unknown is None else np.where(keys.unknown, np.int32(-1), codes)


def plan_lessons(design: Design, patterns: States, codes: NDArray[np.int32], into_bits: bool) -> Iterator[Lesson]:
    count, width = len(patterns.values), design.output_axes
    # By row, a vector serves 512 columns of bits. Counts also cost a pass over each row that is picked.
    keys_a_row = max(1, min(count, ROW_PATTERNS) // design.input_axes)
    by_row = design.n_outputs > 8 and width <= (512 if into_bits else min(512, 16 * keys_a_row))
    length = ROW_PATTERNS if by_row else max(1, COLUMN_UPDATES // design.n_outputs)
    for start in range(0, count, length):
        part = slice(start, start + length)
        yield (_by_row if by_row else _by_column)(design, patterns.take(part), codes[part])


def _by_column(design: Design, patterns: States, codes: NDArray[np.int32]) -> Lesson:
    arguments = patterns.batch(), np.ascontiguousarray(codes.T), design.phase
    return lambda rows, start, stop: isa.networks.learn_by_column(rows, *arguments, start, stop)


def _by_row(design: Design, patterns: States, codes: NDArray[np.int32]) -> Lesson:
    n_words = line_words(design.n_columns)
    batch, key_rows = patterns.batch(), aligned_zeros((len(codes) + 1, 1 + design.phase, n_words))
    isa.networks.spell_keys(codes, key_rows)
    return lambda rows, start, stop: isa.networks.learn_by_row(rows, batch, key_rows, start, stop)
