"""Runs a GIL-free kernel over short ranges, which gives threads, progress and Ctrl-C alike.

Threads live only as long as a call, so a fork inherits none.
"""

import os
import threading
from collections.abc import Callable
from time import perf_counter

from bitvec.engine.checks import whole_number

Progress = Callable[[int, int], object]
"""Called on the caller's thread with (done, total)."""

RANGE_SECONDS = 0.02
# Below this much remaining work, starting a thread costs more than it saves.
WORTH_A_THREAD_SECONDS = 0.0005


def thread_count(threads: int | None) -> int:
    """`threads`, checked; by default the number of CPUs that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, 4096)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_ranges(
    kernel: Callable[[int, int], int | None],
    total: int,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    step: int = 1,
    first: int | None = None,
) -> None:
    """Call `kernel(start, stop)` on disjoint ranges that cover range(total), each a multiple of `step` long.

    Ranges grow until one takes about RANGE_SECONDS. A kernel whose cost for an item varies widely may stop
    early and return the index that it reached; it is then called again for the rest. The first range
    runs alone, to learn the cost; `first` gives it a length other than `step`.
    """
    n_threads = thread_count(threads)
    if total > (first or step):
        _Ranges(kernel, total, step, first or step, n_threads, progress).run()
        return
    start = 0
    while start < total:
        start = kernel(start, total) or total
    if progress is not None:
        progress(total, total)


class _Ranges:
    def __init__(
        self,
        kernel: Callable[[int, int], int | None],
        total: int,
        step: int,
        first: int,
        n_threads: int,
        progress: Progress | None,
    ) -> None:
        self.kernel, self.total, self.step = kernel, total, step
        self.n_threads, self.progress = n_threads, progress
        self.lock = threading.Lock()
        self.handed_out = self.done = 0
        self.length = first
        self.item_seconds = 0.0
        self.unfinished: list[tuple[int, int]] = []
        self.errors: list[BaseException] = []

    def run(self) -> None:
        helpers: list[threading.Thread] = []
        try:
            while self.run_one():
                if self.progress is not None:
                    self.progress(self.done, self.total)
                left = self.total - self.done
                if not helpers and left * self.item_seconds > WORTH_A_THREAD_SECONDS:
                    for _ in range(min(self.n_threads, -(-left // self.step)) - 1):
                        helper = threading.Thread(target=self.help)
                        helper.start()
                        helpers.append(helper)
        except BaseException as error:
            self.errors.insert(0, error)
        for helper in helpers:
            helper.join()
        if self.errors:
            raise self.errors[0]
        if self.progress is not None and helpers:
            self.progress(self.total, self.total)

    def help(self) -> None:
        try:
            while self.run_one():
                pass
        except BaseException as error:
            self.errors.append(error)

    def run_one(self) -> bool:
        with self.lock:
            if self.errors or not (self.unfinished or self.handed_out < self.total):
                return False
            start, stop = self.unfinished.pop() if self.unfinished else self.next_range()
        began = perf_counter()
        reached = self.kernel(start, stop) or stop
        seconds = max(perf_counter() - began, 1e-7)
        with self.lock:
            self.done += reached - start
            self.item_seconds = seconds / (reached - start)
            self.length = min(int(RANGE_SECONDS / self.item_seconds), 16 * (reached - start))
            if reached < stop:
                # In halves, so that another thread can share a range that proved slow.
                middle = reached + (stop - reached) // (2 * self.step) * self.step
                self.unfinished += [(a, b) for a, b in ((middle, stop), (reached, middle)) if a < b]
        return True

    def next_range(self) -> tuple[int, int]:
        start, length = self.handed_out, self.length
        if self.n_threads > 1 and self.item_seconds:
            # Ranges shorten towards the end, so that the threads finish together.
            share = (self.total - start) // (2 * self.n_threads)
            length = min(length, max(share, int(WORTH_A_THREAD_SECONDS / self.item_seconds)))
        if start:
            length = max(1, length // self.step) * self.step
        self.handed_out = min(self.total, start + length)
        return start, self.handed_out
