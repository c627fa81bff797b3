"""Synapse rows as lists, for narrow alphabets: several positions make one key, and each key lists its patterns."""

from dataclasses import dataclass
from functools import cache, partial
from math import comb
from typing import NamedTuple

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.memory import require_memory
from bitvec.engine.threads import run_ranges
from bitvec.identify.cells import Array, array_bytes, checked_array
from bitvec.identify.patterns import Patterns
from bitvec.storage import State

MAX_KEY_BITS = 27
MAX_STEPS = 4096
FINGERPRINT_BITS = 16
SLOTS_A_CALL = 1 << 20


class ListPlan(NamedTuple):
    n_lists: int
    key_width: int
    """Positions in a key."""
    interleaved: bool = False
    """Whether keys take positions in turn, which needs patterns of one word, or else in runs."""

    def positions(self, n_positions: int) -> Array:
        """[list, position in the key]"""
        lists, places = np.ogrid[: self.n_lists, : self.key_width]
        chosen: Array = (
            lists + places * self.n_lists if self.interleaved else lists * (n_positions // self.n_lists) + places
        )
        return chosen

    def n_bytes(self, count: int, n_planes: int) -> int:
        return self.n_lists * (6 * count + 4 * ((1 << self.key_width * n_planes) + 1))


def step_counts(key_width: int, n_planes: int) -> list[int]:
    """How many keys differ from a given one in fewer than 0, 1, 2... positions, while they are few enough."""
    counts = [0]
    for changed in range(key_width + 1):
        total = counts[-1] + comb(key_width, changed) * (2**n_planes - 1) ** changed
        if total > MAX_STEPS:
            break
        counts.append(total)
    return counts


@cache
def neighbour_steps(key_width: int, n_planes: int) -> Array:
    """What to XOR a key with to reach those keys, nearest first. A key holds one plane after another."""
    changes = [sum((code >> p & 1) << (p * key_width) for p in range(n_planes)) for code in range(1, 2**n_planes)]
    steps, level = [0], [(0, 0)]
    for _ in step_counts(key_width, n_planes)[2:]:
        level = [
            (step | change << j, j + 1) for step, first in level for j in range(first, key_width) for change in changes
        ]
        steps += sorted(step for step, _ in level)
    return np.array(steps, np.uint32)


@dataclass
class Lists:
    plan: ListPlan
    starts: Array
    """[list, key]: where the key's entries begin, with the end last."""
    fingerprints: Array
    """[list, entry]: a part of the pattern's next key."""
    slots: Array
    strays: Array
    """Slots that every query measures, so that their gaps need not widen every search."""
    most_missing: int
    """In any other pattern."""
    n_positions: int
    n_planes: int

    def __post_init__(self) -> None:
        self.key_width = self.plan.key_width
        self.fingerprint_width = min(self.key_width, FINGERPRINT_BITS // self.n_planes) * (self.plan.n_lists > 1)
        positions = self.plan.positions(self.n_positions)
        self.offsets = positions[:, 0].copy()
        self.masks = (np.uint64(1) << (positions - positions[:, :1]).astype(np.uint64)).sum(axis=1)
        self.steps = neighbour_steps(self.key_width, self.n_planes)
        self.step_ends = np.array(step_counts(self.key_width, self.n_planes))

    @classmethod
    def fill(cls, patterns: Patterns, plan: ListPlan, strays: Array, most_missing: int, threads: int | None) -> "Lists":
        alphabet, count = patterns.alphabet, patterns.count
        require_memory("the lists", plan.n_bytes(count, alphabet.n_planes))
        starts = np.zeros((plan.n_lists, 2 ** (plan.key_width * alphabet.n_planes) + 1), np.uint32)
        fingerprints, slots = (np.empty((plan.n_lists, count), dtype) for dtype in (np.uint16, np.uint32))
        lists = cls(plan, starts, fingerprints, slots, strays, most_missing, alphabet.n_positions, alphabet.n_planes)

        def sort_part(counting: bool, first_slot: int, start: int, stop: int) -> None:
            for number in range(start, stop):
                isa.search.fill_list(
                    patterns, lists, number, counting, first_slot, min(count, first_slot + SLOTS_A_CALL)
                )

        for counting in (True, False):
            for first_slot in range(0, count, SLOTS_A_CALL):
                run_ranges(partial(sort_part, counting, first_slot), plan.n_lists, threads=threads)
            for counts in starts if counting else ():
                np.cumsum(counts, dtype=np.uint32, out=counts)
        return lists

    @property
    def n_bytes(self) -> int:
        return array_bytes(self.starts, self.fingerprints, self.slots)

    def state(self) -> State:
        names = ("starts", "fingerprints", "slots", "strays", "most_missing")
        return self.plan._asdict() | {name: getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: State, patterns: Patterns) -> "Lists":
        n_positions, n_planes = (
            patterns.alphabet.n_positions,
            whole_number("n_planes", patterns.alphabet.n_planes, 1, 8),
        )
        key_width = whole_number("key_width", state["key_width"], 1, MAX_KEY_BITS // n_planes)
        n_lists = whole_number("n_lists", state["n_lists"], 1, n_positions // key_width)
        return cls(
            ListPlan(n_lists, key_width, bool(state["interleaved"]) and n_positions <= 64),
            checked_array("list starts", state["starts"], np.uint32, n_lists, 2 ** (key_width * n_planes) + 1),
            checked_array("fingerprints", state["fingerprints"], np.uint16, n_lists, patterns.count),
            checked_array("list slots", state["slots"], np.uint32, n_lists, patterns.count),
            checked_array("strays", state["strays"], np.uint32, None),
            whole_number("most_missing", state["most_missing"], 0, n_positions),
            n_positions,
            n_planes,
        )
