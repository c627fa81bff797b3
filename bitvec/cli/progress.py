"""Progress bars, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

# Work that ends sooner shows no bar, and never loads the library that draws one.
DELAY_SECONDS = 0.5
BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(label: str, hidden: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Yield a `progress=` callback of (done, total) that draws on stderr. A total of 0 means unknown."""
    due = monotonic() + DELAY_SECONDS if sys.stderr.isatty() and not hidden else float("inf")
    bar: Any = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            if monotonic() < due:
                return
            from tqdm import tqdm

            layout = BAR_FORMAT if total else "{desc}: {n:,} [{elapsed}]"
            bar = tqdm(desc=label, initial=done, total=total or None, leave=False, bar_format=layout)
        bar.total = total or None
        bar.update(done - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def goes_to_screen(output: str | None) -> bool:
    """Whether results scroll past on the terminal, where they would tear a bar."""
    return output is None and sys.stdout.isatty()
