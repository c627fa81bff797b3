"""Lets processes take turns at changing one saved model."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from bitvec.storage.atomic import FilePath


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Wait for, and hold, the right to load, change and save `path` once. Readers need no lock.

    The lock is on the file itself, so it leaves nothing behind and ends with the process.
    """
    while True:
        with open(path, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The holder before us may have saved, and so put another file under this name.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                yield
                return
