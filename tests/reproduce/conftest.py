import pytest

from bitvec.networks import planning


@pytest.fixture(autouse=True)
def brief_trials(monkeypatch):
    """The experiments give every size and measure for themselves, so the error that `fit` measures is never read."""
    monkeypatch.setattr(planning, "SAMPLE_QUERIES", 1)
