"""What the exported C costs on a Cortex-M3, as measured with GCC 12 at -O2. bench/bench_embedded.py checks it."""

from dataclasses import dataclass

import numpy as np

from bitvec.export.coding import Store
from bitvec.identify.cells import Array

# Bytes of code by the switch that brings it in, with the C library's routines that it calls.
CODE_BYTES = {
    "ANY": 288,
    "SYMBOLS": 288,
    "TEXTS": 112,
    "INCOMPLETE": 224,
    "SEVERAL_WORDS": 128,
    "LONG_QUERY": 344,
    "TABLE": 616,
    "LISTS": 212,
    "STRADDLING": 108,
    "LISTED_IDS": 16,
    "PERCEPTRON": 580,
    "PHASE": 184,
}
CODE_BYTES_A_PLANE = {"ANY": 20, "SEVERAL_WORDS": 8, "LONG_QUERY": 16, "TABLE": 40, "LISTS": 56}
# A budget is met even if the code is this much larger than estimated.
CODE_SLACK_BYTES = 384

# The stack of the deepest chain of calls, less the arrays whose sizes depend on the model.
FRAME_BYTES, FRAME_BYTES_A_PLANE = 320, 16
MOST_WAITING, HIT_BYTES, WAITING_FRAME_BYTES = 16, 12, 64

# Instructions.
CALL = 150
SYNAPSE, COLUMN, GROUP = 8.0, 110, 60
PROBE, MEMBER = 36, 3
INPUT, OUTPUT_PART = 10, 90


def code_bytes(switches: dict[str, bool], n_planes: int) -> int:
    names = ["ANY", *(name for name, on in switches.items() if on)]
    return sum(CODE_BYTES.get(name, 0) + n_planes * CODE_BYTES_A_PLANE.get(name, 0) for name in names)


def query_word_bytes(store: Store) -> int:
    return 4 * (store.n_planes + 2 * store.symbolic)


@dataclass(frozen=True)
class Costs:
    """The stack and the instructions of a search that keeps the first words of its query encoded."""

    store: Store
    kept_words: int

    @property
    def long_query(self) -> bool:
        return self.kept_words < self.store.n_words

    @property
    def stack_bytes(self) -> int:
        """Without the layout's own."""
        words = (self.kept_words + 1) * query_word_bytes(self.store)
        frames = FRAME_BYTES + FRAME_BYTES_A_PLANE * self.store.n_planes
        return frames + words + self.long_query * (MOST_WAITING * HIT_BYTES + WAITING_FRAME_BYTES)

    def encoding(self, n_words: float) -> float:
        store = self.store
        if not store.symbolic:
            return 20 * n_words
        step = 26 if store.constants.switches.get("TEXTS") else 13
        position = 16 + 2 * store.n_planes + (16 + step * store.search_steps if store.search_steps else 0)
        return 30 * n_words + position * min(32 * n_words, store.n_positions)

    @property
    def start(self) -> float:
        return CALL + self.encoding(self.kept_words)

    @property
    def key(self) -> float:
        return 12 + 4 * (self.store.n_planes + self.store.symbolic)

    @property
    def tie(self) -> float:
        """To weigh a pattern that is as near as the best."""
        return 50 + 18 * self.store.incomplete * self.store.n_words

    def pattern(self, n_words: Array, together: int = MOST_WAITING) -> Array:
        """To measure a pattern until it is ruled out after n_words, with others that are measured together."""
        store = self.store
        word = 16 + 4 * store.n_planes + 3 * store.symbolic + 2 * store.incomplete
        late = np.maximum(0, n_words - self.kept_words)
        shared = self.encoding(1) / min(together, MOST_WAITING) + 10
        return np.asarray(2 + n_words * word + late * shared + 30 * (late > 0))
