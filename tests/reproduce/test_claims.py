"""The dissertation's claims about networks, by seeded simulation. Where it is wrong, the true value is tested."""

from functools import partial

import numpy as np
import pytest

from bitvec import BinaryMapping, Committee, Hopfield, VectorNetwork, VectorPerceptron, theory
from bitvec.networks import damage
from bitvec.reproduce import binary, perceptrons, phase, phaseless
from bitvec.reproduce.simulation import (
    converged_error,
    identification_error,
    measured_capacity,
    one_step_error,
    random_patterns,
    strict_errors,
)
from bitvec.theory import Design

QUERIES = 10_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def phase_networks():
    return [VectorNetwork(32, kind="phase", binarized=binarized) for binarized in (False, True)]


def test_a_tie_is_a_strict_error():
    fields, states = np.array([[[5, 4]], [[5, 5]], [[-5, 4]]]), np.zeros((3, 1), int)
    assert strict_errors(fields, states, phase=False).tolist() == [False, True, True]
    assert strict_errors(fields, states + 1, phase=True).tolist() == [True, True, False]


def test_the_crossover_is_not_at_2_45():
    assert phase.crossover() == pytest.approx(2.525, abs=0.005)


@pytest.mark.parametrize(("count", "expected", "tolerance"), [(200, [0.196, 0.235], 0.03), (400, [0.917, 0.959], 0.02)])
def test_one_step_phase_errors(rng, count, expected, tolerance):
    errors = [one_step_error(rng, network, 20, count, QUERIES, 50) for network in phase_networks()]
    assert errors == pytest.approx(expected, abs=tolerance)


def test_figure_3_binarizing_wins_at_low_load(rng):
    errors = [converged_error(rng, network, 20, 100, QUERIES, sign_flips=0.3) for network in phase_networks()]
    assert errors == pytest.approx([0.127, 0.076], abs=0.025)


@pytest.mark.parametrize(
    ("network", "count", "n_models", "expected", "tolerance"),
    [
        (VectorNetwork(8), 100, 200, 0.052, 0.012),
        (VectorNetwork(16), 500, 40, 0.196, 0.035),
        (VectorNetwork(16, kind="potts"), 600, 20, 0.011, 0.005),
    ],
)
def test_figure_4_and_the_potts_network(rng, network, count, n_models, expected, tolerance):
    assert one_step_error(rng, network, 100, count, QUERIES, n_models) == pytest.approx(expected, abs=tolerance)


def test_figure_5_the_excess_of_equation_27():
    assert phaseless.tie_capacity(1000, 16) == pytest.approx(750, abs=1)
    assert theory.binarized_phaseless_capacity(1000, 16, 1 / 885) / 750 == pytest.approx(1.18, abs=0.01)


def test_potts_and_the_linear_term_decide_alike(rng):
    X, queries = random_patterns(rng, 300, 30, 8) // 2 * 2, random_patterns(rng, 500, 30, 8)
    for make in (VectorNetwork, partial(VectorPerceptron, n_output_states=7)):
        potts, linear = (make(8, kind=kind).fit(X).predict(queries) for kind in ("potts", "linear"))
        assert np.array_equal(potts, linear)


@pytest.mark.parametrize(("kind", "count"), [("potts", 1768), ("phaseless", 1356)])
def test_perceptrons_at_their_predicted_capacity(rng, kind, count):
    assert identification_error(rng, Design(100, 32, 3, 32, kind), count, QUERIES, 0.3) == pytest.approx(
        0.009, abs=0.005
    )


def test_the_key_scheme_matters(rng):
    def digits(numbers):
        return np.stack([numbers // 32**place % 32 for place in range(3)], axis=1)

    error = partial(identification_error, rng, Design(100, 32, 3, 32), 1356, QUERIES, 0.3)
    assert error(keys=lambda: digits(np.arange(1356))) > 0.5
    assert error(keys=lambda: digits(rng.choice(32**3, 1356, replace=False))) > 0.1
    assert error() < 0.02


@pytest.mark.parametrize(("n_members", "expected"), [(1, 148), (4, 568), (16, 2240)])
def test_figure_10(rng, n_members, expected):
    row = perceptrons.committee_capacities(rng, 16, n_members, QUERIES)
    assert [row["measured"], row["predicted"]] == pytest.approx([expected] * 2, rel=0.15)


def test_equation_31_fails_in_a_mixed_committee(rng):
    shapes = [(40, 64, 2, 0.6), (100, 16, 2, 0.6), (400, 8, 3, 0.1), (200, 32, 3, 0.1)]
    members, shares = [], []
    for length, q, n, distortion in shapes:
        count = theory.predicted_capacity(Design(length, q, n, q), 0.001, distortion=distortion, fixed=True)
        shares.append(random_patterns(rng, min(count, q**n), length, q))
        members.append(VectorPerceptron(q, n_outputs=n, n_output_states=q).fit(shares[-1]))
    committee, errors, first_row = Committee.from_members(members), {"published": [], "comparable": []}, 0
    for k, (share, (_, q, _, distortion)) in enumerate(zip(shares, shapes, strict=True)):
        rows = rng.integers(len(share), size=QUERIES // 4)
        queries = {other: random_patterns(rng, len(rows), *shape[:2]) for other, shape in enumerate(shapes)}
        queries[k] = damage(share[rows], q, distortion, fixed=True, seed=rng)
        for confidence, found in errors.items():
            found.append(1 - committee.set_params(confidence=confidence).score(queries, first_row + rows))
        first_row += len(share)
    assert np.mean(errors["published"]) > 0.3
    assert np.mean(errors["comparable"]) < 0.005


def test_figure_12(rng):
    assert binary.mapped_capacities(rng, 1, ["plain"], QUERIES)["plain"] == pytest.approx(31, abs=6)
    # Equal loads begin at 128 patterns, where the plain mapping already errs at about 1%.
    assert binary.output_error(rng, 7, "plain", 128, QUERIES) == pytest.approx(0.01, abs=0.005)
    assert 5 < measured_capacity(partial(binary.output_error, rng, 7, "proximity", n_queries=QUERIES), 1000) / 128 < 12


def test_the_forms_of_proximity(rng):
    errors = {form: binary.output_error(rng, 6, form, 384, QUERIES) for form in binary.FORMS}
    assert errors["plain"] == pytest.approx(0.107, abs=0.02)
    assert errors["binarized_weights"] == pytest.approx(0.012, abs=0.006)
    assert errors["proximity"] < 0.004 and errors["binarized_query"] < 0.005


def test_the_plain_sign_of_smoothed_weights_is_useless(rng):
    states, keys = BinaryMapping(6).transform(random_patterns(rng, 384, 996, 2)), np.arange(384) % 64
    counts = VectorPerceptron(64, binarized=False).fit(states, keys=keys).weights()[:, :, 0]
    signs = theory.bit_flip_proximity(6, 0.3) @ counts > 0
    assert np.mean(signs[np.arange(166), states].sum(axis=1).argmax(axis=1) != keys) > 0.95


def test_the_hopfield_limit_is_for_one_bit_and_one_step(rng):
    stores = [random_patterns(rng, 150, 1000, 2) for _ in range(4)]
    wrong = np.array([Hopfield().fit(X).recall(X, synchronous=True, max_sweeps=1).states != X for X in stores])
    assert wrong.mean() == pytest.approx(0.005, abs=0.0006)
    assert wrong.any(axis=2).mean() > 0.9
