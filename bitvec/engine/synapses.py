"""The table of one-bit synapses that the perceptron and the Identifier both hold."""

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.memory import aligned_zeros, require_memory

LINE_WORDS = 8


def row_words(n_columns: int) -> int:
    """Words in a row: whole cache lines, or a power of two below one, so that no row straddles a line."""
    words = max(1, -(-n_columns // 64))
    return -(-words // LINE_WORDS) * LINE_WORDS if words > LINE_WORDS else 1 << (words - 1).bit_length()


def synapse_table(n_inputs: int, n_states: int, n_columns: int) -> NDArray[np.uint64]:
    """An empty table: `table[j, s]` is the row of bits, one for each output state, of input j in state s."""
    shape = (n_inputs, n_states, row_words(n_columns))
    require_memory(
        f"a table of {n_inputs:,} x {n_states:,} x {n_columns:,} synapses", 8 * shape[0] * shape[1] * shape[2]
    )
    return aligned_zeros(shape)
