import numpy as np
import pytest
import scipy.sparse

import bitvec
from bitvec import BoltzmannMachine
from tests.optimize.twins import all_spins, distance_from

XOR = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
ENCODER = np.hstack([np.eye(4, dtype=int)] * 2)


def divergence(machine, patterns):
    return -np.log(len(patterns)) - machine.log_likelihood(patterns).mean()


def random_machine(n_visible, n_hidden, restricted):
    """A machine, and the law of its visible units by brute force."""
    machine, rng = BoltzmannMachine(n_visible, n_hidden, restricted=restricted, seed=0), np.random.default_rng(0)
    W = np.triu(rng.normal(0, 0.5, (n_visible + n_hidden,) * 2), 1)
    if restricted:
        W[:n_visible, :n_visible] = W[n_visible:, n_visible:] = 0
    machine.weights[:] = W[:n_visible, n_visible:] if restricted else W + W.T
    machine.biases[:] = rng.normal(0, 0.5, len(W))
    states = all_spins(len(W))
    law = np.exp((states @ W * states).sum(1) + states @ machine.biases).reshape(-1, 2**n_visible).sum(0)
    return machine, law / law.sum()


@pytest.mark.parametrize("shape", [(4, 0, False), (4, 3, False), (4, 3, True), (3, 5, True)])
def test_likelihood_samples_and_conditional_draws_follow_the_law(each_isa, shape):
    machine, law = random_machine(*shape)
    visible = all_spins(shape[0])
    assert np.exp(machine.log_likelihood(visible)) == pytest.approx(law, rel=1e-4)
    assert distance_from(law, machine.sample(4000, sweeps=40)) < 0.035
    partial = np.tile([1] + [9] * (shape[0] - 1), (4000, 1))
    assert distance_from(law * (visible[:, 0] > 0), machine.complete(partial, missing=9, draw=True, sweeps=40)) < 0.035


def test_pseudo_likelihood_and_hidden_probabilities():
    machine, law = random_machine(4, 3, True)
    flipped = np.arange(16)[:, None] ^ (1 << np.arange(4))
    expected = np.log(law[:, None] / (law[:, None] + law[flipped])).sum(1)
    assert machine.pseudo_log_likelihood(all_spins(4)) == pytest.approx(expected, abs=1e-4)
    fields = all_spins(4) @ machine.weights + machine.biases[4:]
    assert machine.transform(all_spins(4)) == pytest.approx(1 / (1 + np.exp(-2 * fields)))


def test_xor_needs_hidden_units():
    plain = {"steps": 3000, "learning_rate": 0.1, "adaptive": False}
    assert divergence(BoltzmannMachine(3, seed=0).fit(XOR, **plain), XOR) == pytest.approx(0.693, abs=0.001)
    assert divergence(BoltzmannMachine(3, 2, seed=0).fit(XOR, **plain), XOR) < 0.05


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("patterns", "n_hidden", "restricted"), [(XOR, 2, False), (XOR, 6, True), (ENCODER, 2, False), (ENCODER, 2, True)]
)
def test_it_learns_xor_and_the_encoder(patterns, n_hidden, restricted, exact):
    n = patterns.shape[1]
    machine = BoltzmannMachine(n, n_hidden, restricted=restricted, seed=0).fit(
        patterns, exact=exact, steps=2000 if exact else 800
    )
    assert divergence(machine, patterns) < (0.05 if exact else 0.1)
    assert (machine.complete(np.where(np.arange(n) < (n + 1) // 2, patterns, np.nan)) == patterns).all()
    if restricted and patterns is ENCODER:
        assert len(np.unique(machine.transform(patterns).round(), axis=0)) == 4


def test_a_restricted_machine_learns_bars():
    rng = np.random.default_rng(0)
    bars = np.repeat(rng.integers(2, size=(1000, 8)), 8, axis=1)
    machine = BoltzmannMachine(64, 16, restricted=True, seed=0).fit(2 * bars[:900] - 1, steps=600)
    damaged = np.where(np.arange(64) % 8 < 4, 2 * bars[900:] - 1, None)
    assert (machine.complete(damaged, sweeps=20) == 2 * bars[900:] - 1).mean() > 0.98
    assert set(machine.sample(5).flat) == {-1, 1}


def test_two_draws_differ_and_a_rerun_gives_the_same_pair(tmp_path):
    first, second = (BoltzmannMachine(8, 3, seed=4).fit(ENCODER, steps=30, exact=False) for _ in range(2))
    draws = [first.sample(40), first.sample(40)]
    assert (draws[0] != draws[1]).any()
    assert (second.sample(40, threads=1) == draws[0]).all()
    second.save(tmp_path / "machine.bv")
    loaded = bitvec.load(tmp_path / "machine.bv")
    assert (loaded.sample(40) == draws[1]).all()
    assert divergence(loaded.partial_fit(ENCODER, steps=200), ENCODER) < divergence(first, ENCODER)
    assert loaded.footprint().weight_bytes == 4 * 11 * 11


def test_sparse_patterns_are_read_as_dense_ones():
    sparse, dense = (BoltzmannMachine(3, 1, seed=0).fit(X, steps=5) for X in (scipy.sparse.csr_array(XOR), XOR))
    assert (sparse.weights == dense.weights).all()


def test_a_failed_fit_changes_nothing():
    machine = BoltzmannMachine(3, 2, seed=0).fit(XOR, steps=20)
    before = machine.weights.copy()
    for learn in machine.fit, machine.partial_fit:
        with pytest.raises(ValueError, match="lower the learning rate"):
            learn(XOR, learning_rate=1e38)
    assert (machine.weights == before).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BoltzmannMachine(3).fit([[0, 1, 2]]), "0 and 2"),
        (lambda: BoltzmannMachine(3).fit([[0, 1, -1]]), "0 and -1"),
        (lambda: BoltzmannMachine(3).fit([[0, 1, np.nan]]), "nan"),
        (lambda: BoltzmannMachine(3).fit([[0, 1]]), "rows of 3"),
        (lambda: BoltzmannMachine(3).fit(np.zeros((0, 3))), "no patterns"),
        (lambda: BoltzmannMachine(3, restricted=True), "n_hidden"),
        (lambda: BoltzmannMachine(10**7), "needs"),
        (lambda: BoltzmannMachine(30).log_likelihood(np.ones(30)), "limit is 24"),
        (lambda: BoltzmannMachine(30).fit(np.ones(30), exact=True), "limited to 20"),
        (lambda: BoltzmannMachine(3, 1).transform(XOR), "restricted=True"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
