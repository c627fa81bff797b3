import numpy as np
import pytest

from bitvec.optimize import BinarizedFunctional, descend
from bitvec.reproduce.figure1 import efficiencies, measured_agreement, random_matrix, random_spins
from bitvec.theory.binarization import field_agreement, field_correlation
from tests.optimize.twins import descent


@pytest.mark.parametrize(
    ("kind", "n", "mean", "centred"),
    [("gaussian", 1, 0, True), ("uniform", 70, 0.5, True), ("gaussian", 300, 0, False), ("ising", 81, 0, None)],
)
def test_fields_and_minima_match_the_twin(each_isa, kind, n, mean, centred):
    rng = np.random.default_rng(0)
    T, B, starts = random_matrix(rng, kind, n, mean), rng.normal(size=n), random_spins(rng, 6, n)
    functional, off_diagonal = BinarizedFunctional(T, B, centred=centred), 1 - np.eye(n)
    T0 = T.sum() / max(1, n * (n - 1)) if centred else 0
    deviations = (T - T0) * off_diagonal
    A = abs(deviations[deviations != 0]).mean() if n > 1 else 1
    tau = (T0 / A + np.sign(deviations)) * off_diagonal
    assert functional.fields(starts) == pytest.approx(starts @ tau + B / A)
    for ends, matrix, biases in (functional.descend(starts), tau, B / A), (descend(T, starts, B), T, B):
        assert (ends * (ends @ matrix + biases) >= 0).all()
    assert (descend(T, starts[0], B) == descent(T, B, starts[0])).all()


def test_two_bits_an_entry():
    T = random_matrix(np.random.default_rng(0), "gaussian", 256).astype(np.float32)
    assert T.nbytes == 16 * BinarizedFunctional(T).nbytes


@pytest.mark.parametrize(
    ("entries", "mean", "bias", "centred", "expected", "tolerance"),
    [
        ("uniform", 0, 0, True, 0.833, 0.006),
        ("uniform", 1, 0, False, 0.804, 0.015),
        ("gaussian", 0, 0, True, 0.794, 0.006),
        ("uniform", 0.5, 0, True, 0.852, 0.01),
        ("gaussian", 1, 0, False, 0.809, 0.015),
        ("uniform", 0, 1, True, 0.904, 0.006),
        ("gaussian", 0, 2, True, 0.979, 0.006),
    ],
)
def test_field_agreement(entries, mean, bias, centred, expected, tolerance):
    assert field_agreement(mean, bias, entries=entries, centred=centred) == pytest.approx(expected, abs=0.001)
    measured = measured_agreement(np.random.default_rng(0), entries, mean, bias, centred, 1500)
    assert measured == pytest.approx(expected, abs=tolerance)


def test_laplace_entries_agree_least():
    assert field_agreement(entries="laplace") == pytest.approx(0.75)


@pytest.mark.parametrize("n", [64, 256, 1024])
@pytest.mark.parametrize(
    ("kind", "expected"), [("uniform", 0.867), ("gaussian", 0.81), ("hebbian", 0.93), ("ising", 0.76)]
)
def test_efficiency(kind, expected, n):
    alone, continued = efficiencies(np.random.default_rng(0), kind, n, {64: 10, 256: 3, 1024: 1}[n])
    assert alone == pytest.approx(expected, abs=0.03)
    assert 0.99 < continued < 1.05
    if kind in ("uniform", "gaussian"):
        assert alone == pytest.approx(field_correlation(entries=kind), abs=0.03)


def test_centring_ruins_a_sparse_matrix():
    assert efficiencies(np.random.default_rng(0), "ising", 256, centred=True)[0] < 0.4


@pytest.mark.parametrize(
    ("T", "states", "message"),
    [
        ([[0, 1], [2, 0]], [1, 1], "symmetric"),
        ([[1, 1], [1, 0]], [1, 1], "diagonal"),
        ([[0, np.inf], [np.inf, 0]], [1, 1], "finite"),
        ([[0, 1], [1, 0]], [1, 0], "each 1 or -1"),
        ([[0, 1], [1, 0]], [1, 1, 1], "rows of 2"),
    ],
)
def test_bad_input_is_named(T, states, message):
    with pytest.raises(ValueError, match=message):
        BinarizedFunctional(T).descend(states)
    with pytest.raises(ValueError, match=message):
        descend(T, states)
