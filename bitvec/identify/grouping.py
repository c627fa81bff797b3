"""Orders a segment's patterns so that the groups of its table hold similar ones."""

import numpy as np

from bitvec.engine import isa
from bitvec.engine.threads import run_ranges
from bitvec.identify.cells import Array
from bitvec.identify.patterns import Encoded

# Sets of more words are split one cut at a time, which keeps each call short.
WORDS_A_CALL = 1 << 19
LARGEST_SET = 1 << 20  # more patterns are grouped in runs, for the same reason


def group_similar(encoded: Encoded, threads: int | None) -> Array:
    """The patterns' ranks in their new order. Unusually incomplete ones, which weaken a group, come last."""
    planes = encoded.planes
    order = np.arange(len(planes), dtype=np.uint32)
    n_ordinary = len(order)
    if encoded.known is not None:
        missing = encoded.missing_counts()
        unusual = missing > 2 * np.median(missing) + encoded.alphabet.n_positions // 64
        order = np.argsort(missing * unusual, kind="stable").astype(np.uint32)
        n_ordinary -= int(unusual.sum())
    waiting, small = np.array_split(order[:n_ordinary], n_ordinary // LARGEST_SET + 1), []
    while waiting:
        members = waiting.pop()
        if len(members) <= max(64, WORDS_A_CALL // planes[0].size):
            small.append(members)
        else:
            cut = isa.search.split_patterns(planes, members, False)
            waiting += [members[:cut], members[cut:]]

    def split_small(start: int, stop: int) -> None:
        for members in small[start:stop]:
            isa.search.split_patterns(planes, members, True)

    run_ranges(split_small, len(small), threads=threads)
    return order
