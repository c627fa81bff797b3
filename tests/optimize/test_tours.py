import runpy
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from bitvec import anneal
from bitvec.optimize import TourEncoding
from tests.optimize.twins import all_spins


def distances_of(kind, n, seed):
    rng = np.random.default_rng(seed)
    if kind == "one way":
        return rng.integers(-20, 100, (n, n))
    if kind == "missing roads":
        ring = np.roll(np.eye(n), 1, 1) > 0
        return np.where(ring | (rng.random((n, n)) < 0.7), rng.random((n, n)), 1e17)
    cities = rng.random((n, 2)) + (kind == "two towns") * 50 * (np.arange(n) % 2)[:, None]
    return np.linalg.norm(cities[:, None] - cities, axis=2) * (kind != "all zero")


@pytest.mark.parametrize("kind", ["plane", "two towns", "one way", "all zero"])
@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_every_best_state_is_a_tour(kind, n):
    states = (all_spins((n - 1) ** 2) + 1) / 2
    for seed in range(6):
        encoding = TourEncoding(distances_of(kind, n, seed))
        parts = encoding.problem._state()
        Q = np.diag(parts["linear"])
        Q[parts["first"], parts["second"]] = parts["weights"]
        values = (states @ Q * states).sum(1)
        assert all(encoding.decode(state) for state in states[values <= values.min() + 1e-9])


@pytest.mark.parametrize("kind", ["plane", "two towns", "one way"])
def test_annealing_finds_the_shortest_tour(kind):
    encoding = TourEncoding(distances_of(kind, 7, 0))
    shortest = min(encoding.length([0, *rest]) for rest in permutations(range(1, 7)))
    found = anneal(encoding.problem, sweeps=10_000, seed=0)
    assert encoding.length(encoding.decode(found.state)) == pytest.approx(shortest)
    assert found.objective == pytest.approx(shortest)


def test_a_very_long_road_does_not_swamp_the_others():
    encoding = TourEncoding(distances_of("missing roads", 7, 0))
    assert encoding.problem.objective(encoding.encode(range(7))) == pytest.approx(encoding.length(range(7)))
    assert encoding.penalty < 3


def test_encoding_and_decoding():
    encoding = TourEncoding(distances_of("one way", 5, 0))
    state = encoding.encode([3, 1, 0, 4, 2])
    assert encoding.decode(state) == [0, 4, 2, 3, 1]
    assert encoding.problem.objective(state) == encoding.length([3, 1, 0, 4, 2])
    assert encoding.decode(np.zeros(16)) is None
    assert encoding.decode([1, 0, 0, 0] * 4) is None
    with pytest.raises(ValueError, match="each of the cities"):
        encoding.length([0, 1, 1, 2, 3])


@pytest.mark.parametrize("distances", [np.ones((2, 3)), [[0]], 5, np.ones((201, 201)), [[0, np.inf], [1, 0]]])
def test_bad_distances(distances):
    with pytest.raises(ValueError, match="distances must be"):
        TourEncoding(distances)


def test_the_example(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["tour.py", "6", "0.1"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tour.py"))
    assert capsys.readouterr().out.startswith("length")
    assert (tmp_path / "tour.png").exists()
