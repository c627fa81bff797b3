"""The fixtures of every benchmark: `data` finds public data, `race` times contenders side by side."""

from collections import deque
from pathlib import Path

import pytest

from bench.timing import best_seconds, format_ratio, format_seconds

ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="folder of public data; cases that need it are skipped without it")


def pytest_configure(config):
    config.stash[ROWS] = []


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs --data")
    return folder


@pytest.fixture
def report(request):
    """Add a row to the table: report(work, ours, peer's name, peer, ratio), all as text."""
    return lambda *cells: request.config.stash[ROWS].append((*cells, *[""] * (5 - len(cells))))


@pytest.fixture
def race(benchmark, report):
    """race(work, (call, n_items), {peer: (call, n_items)}): best time an item, against the fastest peer."""

    def run(work, ours, peers, rounds=3):
        call, n_items = ours
        if benchmark.stats is None:
            result = benchmark.pedantic(call, rounds=rounds)
            seconds = benchmark.stats.stats.min / n_items
        else:  # pytest-benchmark times one call in a test
            results = deque(maxlen=1)
            seconds = best_seconds(lambda: results.append(call()), rounds) / n_items
            result = results[0]
        times = {name: best_seconds(peer, rounds) / n for name, (peer, n) in peers.items()}
        benchmark.extra_info[work] = {"item_seconds": seconds, "peer_item_seconds": times}
        fastest = min(times, key=times.get)
        ratio = format_ratio(times[fastest] / seconds)
        report(work, format_seconds(seconds), fastest, format_seconds(times[fastest]), ratio)
        return result

    return run


def pytest_terminal_summary(terminalreporter, config):
    if config.stash[ROWS]:
        for row in [
            ("work", "bitvec", "fastest peer", "its time", "ratio"),
            ("---",) * 5,
            *config.stash[ROWS],
        ]:
            terminalreporter.write_line(f"| {' | '.join(row)} |")
