import time

import numpy as np
import pytest

from bitvec.engine.memory import aligned_zeros, parse_bytes
from bitvec.engine.threads import run_ranges


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("total", "step", "most"), [(0, 1, 9), (1, 1, 9), (50, 64, 7), (300, 8, 11), (300, 1, 999)])
def test_ranges_cover_everything_once(total, step, most, threads):
    counts, reports = np.zeros(total, int), []

    def kernel(start, stop):
        time.sleep(0.001)
        counts[start : min(stop, start + most)] += 1
        return min(stop, start + most)

    run_ranges(kernel, total, threads=threads, step=step, progress=lambda done, _: reports.append(done))
    assert (counts == 1).all()
    assert reports == sorted(reports)
    assert reports[-1] == total


def test_an_error_on_any_thread_reaches_the_caller():
    def kernel(start, stop):
        time.sleep(0.001 * (stop - start))
        if start <= 40 < stop:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_ranges(kernel, 100, threads=3)


@pytest.mark.parametrize(("text", "size"), [("2GB", 2 * 10**9), (" 1.5 kib", 1536), ("512", 512), ("3M", 3 * 10**6)])
def test_sizes(text, size):
    assert parse_bytes("memory", text) == size


def test_arrays_start_on_a_cache_line():
    assert {aligned_zeros((n, 3)).ctypes.data % 64 for n in range(1, 20)} == {0}
