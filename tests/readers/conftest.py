import numpy as np
import pandas as pd
import pytest

from bitvec.readers import delimited, source


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, and give the path."""

    def save(content, name="input.txt"):
        path = tmp_path / name
        path.unlink(missing_ok=True)  # Some file systems flush a file that is overwritten.
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def plain():
    """The patterns that were read, as lists in which None is unknown."""

    def as_lists(read):
        patterns = read.patterns
        if isinstance(patterns, pd.DataFrame):
            return [[None if pd.isna(cell) else cell for cell in row] for row in patterns.astype(object).values]
        return patterns.tolist() if isinstance(patterns, np.ndarray) else patterns

    return as_lists


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a file of a few lines span many blocks."""
    monkeypatch.setattr(source, "BLOCK_CHARACTERS", 61)
    monkeypatch.setattr(delimited, "BLOCK_LINES", 0)
