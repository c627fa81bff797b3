"""The best states of a search, as its threads report them."""

import math
import threading
from time import perf_counter

import numpy as np

from bitvec.optimize.solution import Improvement
from bitvec.sampling.couplings import as_spins

MAX_IMPROVEMENTS = 256


class Records:
    """Energies are in the kernel's units. Ties go to the lower run, so the order of arrival does not matter."""

    def __init__(self, keep: int, began: float, by_run: bool) -> None:
        """With `by_run`, each run's states are held apart, so that later runs can be left out."""
        self.keep, self.began, self.by_run = keep, began, by_run
        self.energy = math.inf
        self.spins = b""
        self.improvements: list[Improvement] = []
        self._entries: list[tuple[float, int, bytes]] = []
        self._lock = threading.Lock()

    def improve(self, energy: float, spins: bytes) -> None:
        """Note the best state of a run that goes on."""
        with self._lock:
            if energy < self.energy:
                self.energy, self.spins = energy, spins
                if len(self.improvements) == MAX_IMPROVEMENTS:
                    del self.improvements[1::2]
                self.improvements.append((perf_counter() - self.began, np.packbits(as_spins(spins) > 0)))

    def add(self, run: int, states: list[tuple[float, bytes]]) -> None:
        """Take the states of a run that has ended."""
        if states:
            self.improve(*min(states))
        with self._lock:
            self._entries += [(energy, run, spins) for energy, spins in states]
            if not self.by_run:
                self._entries = self.best(math.inf)

    def best(self, last_run: float) -> list[tuple[float, int, bytes]]:
        distinct: dict[bytes, tuple[float, int, bytes]] = {}
        for entry in sorted(self._entries):
            if entry[1] <= last_run and len(distinct) < self.keep:
                distinct.setdefault(entry[2], entry)
        return list(distinct.values())
