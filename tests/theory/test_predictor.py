from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bitvec import theory
from bitvec.theory import Design, predictor
from bitvec.theory.laws import Terms, sum_law
from bitvec.theory.tails import fisher_confidence, log_any_of, log_tail


@pytest.mark.parametrize(
    ("sizes", "count", "conditions", "expected"),
    [
        ((100, 32, 3, 32), 1356, {"distortion": 0.3, "fixed": True, "ties": "random"}, 0.00980),
        ((100, 32, 3, 32), 1356, {"distortion": 0.3, "fixed": True}, 0.01358),
        ((100, 32, 3, 32), 844, {"distortion": 0.3, "fixed": True, "ties": "random", "keys": "random"}, 0.00977),
        ((100, 32, 3, 32), 1200, {"distortion": 0.3, "ties": "random"}, 0.0049),
        ((64, 16, 2, 32), 200, {"distortion": 0.45}, 0.00310),
    ],
)
def test_errors_of_the_binarized_phaseless_perceptron(sizes, count, conditions, expected):
    assert theory.predicted_error(Design(*sizes), count, **conditions) == pytest.approx(expected, abs=2e-5)


def test_it_equals_equation_25_where_that_applies():
    for count in (80, 100, 120):
        published = theory.binarized_phaseless_error(count, 100, 8)
        assert theory.predicted_network_error(count, 100, 8) == pytest.approx(published, rel=0.005)


def test_capacities():
    capacity = theory.predicted_network_capacity
    assert capacity(100, 16) / capacity(100, 16, binarized=False) == pytest.approx(4.7, abs=0.2)
    assert (capacity(32, 16), capacity(32, 16, kind="potts")) == pytest.approx((228, 196), rel=0.02)
    phase = Design(100, 32, 3, 32, "phase", False)
    assert theory.predicted_capacity(phase, keys="random", ties="random") == pytest.approx(952, rel=0.02)


@pytest.mark.parametrize("kind", ["phase", "phaseless", "potts"])
@pytest.mark.parametrize(("count", "length", "n_states"), [(1, 50, 4), (500, 60, 8), (100_000, 300, 256)])
def test_a_sized_perceptron_is_enough_and_the_next_smaller_is_not(kind, count, length, n_states):
    design = theory.size_perceptron(count, length, n_states, kind=kind, distortion=0.2, error_rate=0.001)

    def enough(design):
        has_keys = design.n_output_states**design.n_outputs >= count
        return has_keys and theory.predicted_error(design, count, distortion=0.2) <= 0.001

    assert enough(design)
    assert count == 1 or not enough(replace(design, n_output_states=design.n_output_states - 1 - design.phase))


def test_a_sized_committee_has_the_fewest_members():
    design = theory.size_committee(5000, Design(100, 16, 2, 32), distortion=0.4)
    fewer = replace(design, n_members=design.n_members - 1)
    assert (
        theory.predicted_error(design, 5000, distortion=0.4)
        <= 0.01
        < theory.predicted_error(fewer, 5000, distortion=0.4)
    )


def test_very_wide_laws_are_sampled_at_little_cost_to_accuracy(monkeypatch):
    design = Design(3000, 8, 2, 160, "potts")
    count = theory.predicted_capacity(design, distortion=0.3)
    # At this size fields are Gaussian, and two of them differ by a variance of twice the load times N / Q.
    gaussian = 10**6 * 255 * stats.norm.sf((10**6 * 256 * 255 / (2 * 7e8)) ** 0.5)
    assert theory.predicted_network_error(7 * 10**8, 10**6, 256, kind="potts") == pytest.approx(gaussian, rel=0.1)
    monkeypatch.setattr(predictor, "RIVAL_POINTS", None)
    assert theory.predicted_error(design, count, distortion=0.3) == pytest.approx(0.01, rel=0.02)


def test_a_target_out_of_reach_is_refused():
    with pytest.raises(theory.UnreachableError, match="the least is"):
        theory.size_perceptron(1000, 8, 4)
    with pytest.raises(theory.UnreachableError, match="no committee"):
        theory.size_committee(1000, Design(8, 4, 2, 8))


@pytest.mark.parametrize(("count", "chance"), [(1, 0.5), (30, 0.01), (100, 1.0), (10**6, 0.3)])
def test_a_law_equals_scipys(count, chance):
    values, probabilities = sum_law([Terms(count, chance)])
    assert probabilities == pytest.approx(stats.binom.pmf(values, count, chance), abs=1e-12)
    assert probabilities.sum() == pytest.approx(1)


def test_tails_hold_far_below_the_smallest_float():
    values = np.array([280, 300, 340, 600, 999, 1000])
    exact = [np.logaddexp.reduce(stats.binom.logpmf(np.arange(value, 1001), 1000, 0.3)) for value in values]
    assert log_tail(1000, 0.3, 0.0, values) == pytest.approx(exact, abs=0.1)
    fields, chances = sum_law([Terms(200, 0.1, 0.1)])
    assert log_tail(200, 0.1, 0.1, 25) == pytest.approx(np.log(chances[fields >= 25].sum()), abs=0.02)
    assert log_any_of(np.array([-1000, np.log(0.5)]), 3) == pytest.approx([-1000 + np.log(3), np.log(7 / 8)])
    surprises = np.array([0.0, 3.0, 90.0])
    for n_outputs in (1, 3, 40):
        expected = -stats.chi2.logsf(2 * surprises, 2 * n_outputs)
        assert fisher_confidence(surprises, n_outputs) == pytest.approx(expected, abs=1e-9)
