import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitvec import Hopfield
from tests.networks.twins import hopfield_run, hopfield_weights

RULES = ["hebb", "clipped", "projection"]


def spins(count, length, seed=0):
    return np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (count, length))


def flipped(X, chance, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < chance, -X, X)


@settings(max_examples=40)
@given(
    rule=st.sampled_from(RULES),
    length=st.sampled_from([2, 3, 15, 63, 64, 65, 130, 511, 513]),
    count=st.sampled_from([1, 2, 15, 16, 17, 40]),
    mode=st.sampled_from(["in order", "random", "synchronous"]),
    biased=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_rule_equals_its_twin(each_isa, rule, length, count, mode, biased, seed):
    X = spins(min(count, length // 2) if rule == "projection" else count, length, seed)
    weights, scale = hopfield_weights(X, rule), length if rule == "hebb" else 1
    thresholds = np.random.default_rng(seed).normal(size=length) * 0.3 * biased
    network, cues = Hopfield(rule=rule, thresholds=thresholds).fit(X), flipped(X[[0, -1]], 0.25)
    options = {"synchronous": mode == "synchronous", "seed": seed if mode == "random" else None, "max_sweeps": 4}
    result = network.recall(cues, **options)
    assert np.allclose(network.weights(), weights / scale, atol=1e-5)
    assert np.allclose(network.fields(cues), cues @ weights / scale, atol=1e-4)
    order = {"in order": range(length), "random": np.random.default_rng(seed).permutation(length)}.get(mode)
    for row, cue in enumerate(cues):
        history = hopfield_run(weights, thresholds * scale, cue, order, 4)
        last = history[-1]
        assert np.array_equal(network.recall(cue, trajectory=True, **options).trajectory[:, 0], history)
        assert np.array_equal(result.states[row], last) and result.sweeps[row] == len(history) - 1
        assert result.converged[row] == np.array_equal(last, history[-2])
        assert result.energy[row] == pytest.approx(thresholds @ last - last @ weights @ last / 2 / scale, abs=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_two_patterns_stored_in_one_call_or_two(rule):
    X = [[0, 1, 0, 1, 0, 1, 0, 1, 0, 1], [1, 1, 1, 1, 1, 0, 0, 0, 0, 0]]
    cues = [[0, 1, 0, 1, 0, 1, 0, 1, 1, 1], [1, 1, 1, 1, 1, 0, 0, 1, 0, 0]]
    whole, parts = Hopfield(rule=rule).fit(X), Hopfield(rule=rule).partial_fit(X[0]).partial_fit(X[1])
    assert whole.predict(cues).tolist() == parts.predict(cues).tolist() == X
    assert np.array_equal(whole.weights(), parts.weights())


def test_only_synchronous_updates_oscillate():
    network = Hopfield().fit([[1, -1]])
    result = network.recall([[1, 1], [1, -1]], synchronous=True, trajectory=True)
    assert (result.oscillating.tolist(), result.converged.tolist()) == ([True, False], [False, True])
    assert result.trajectory.tolist() == [[[1, 1], [1, -1]], [[-1, -1], [1, -1]], [[1, 1], [1, -1]]]
    assert network.recall([1, 1]).converged.all()


def test_states_come_back_spelt_as_the_cues_were():
    X = spins(3, 100)
    network, cues = Hopfield().fit(X > 0), flipped(X, 0.1)
    assert np.array_equal(network.predict(cues.astype(float)), X)
    assert np.array_equal(network.predict((cues > 0).astype(int)), X > 0)
    assert np.array_equal(network.predict(np.asfortranarray(cues > 0)), X > 0)
    assert np.array_equal(network.overlap(cues), cues.astype(int) @ X.T / 100)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f2", "f4", ">f8", "g"])
def test_bits_are_read_from_every_type_of_number(each_isa, dtype):
    X, unsigned = spins(3, 131), "u" in dtype
    given = (X > 0 if unsigned else X).astype(dtype, order="F")
    assert np.array_equal(Hopfield().fit(given).predict(given[::-1]), given[::-1])
    for stray in (2, np.iinfo(dtype).max if unsigned else 0, *[0.5, np.inf] * (given.dtype.kind == "f")):
        given[2, 130] = stray
        with pytest.raises(ValueError, match=r"X\[2, 130\] is"):
            Hopfield().fit(given)
    if unsigned:
        with pytest.raises(ValueError, match=r"X\[0, 1\] is"):
            Hopfield().fit(np.array([1, np.iinfo(dtype).max], dtype))


@pytest.mark.parametrize("rule", RULES)
def test_unknown_neurons_add_nothing_and_are_filled_in(rule):
    X = spins(5, 300)
    network, cues = Hopfield(rule=rule).fit(X), np.ma.MaskedArray(X, np.tile(np.arange(300) < 200, (5, 1)))
    assert np.allclose(network.fields(cues), cues.filled(0) @ network.weights(), atol=1e-5)
    assert np.array_equal(network.predict(cues), X)


def test_the_projection_rule_holds_patterns_too_alike_for_hebbs():
    X = flipped(spins(1, 200).repeat(20, axis=0), 0.15)
    assert not np.array_equal(Hopfield().fit(X).predict(X), X)
    assert np.array_equal(Hopfield(rule="projection").fit(np.tile(X, (11, 1))).predict(X), X)


def test_an_answer_depends_neither_on_its_batch_nor_on_threads():
    X = spins(40, 256)
    network, cues = Hopfield().fit(X), flipped(X.repeat(60, axis=0), 0.3)
    whole = network.recall(cues, seed=5, threads=2)
    assert np.array_equal(whole.states[-7:], network.recall(cues[-7:], seed=5, threads=1))
    assert np.array_equal(whole.energy, network.energy(whole.states))


def test_no_patterns_and_no_cues():
    for rule in RULES:
        assert Hopfield(rule=rule).fit(spins(0, 3)).predict([-1, 1, -1]).tolist() == [[1, 1, 1]]
        assert Hopfield(rule=rule).fit(spins(1, 3)).recall(spins(0, 3), trajectory=True).states.shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hopfield(rule="oja"), "not 'oja'"),
        (lambda: Hopfield().fit([[0, 1, 2]]), r"X\[0, 2\] is 2"),
        (lambda: Hopfield().fit([[-1, 1, 0]]), r"X\[0, 2\] is 0, but .*mask a cell"),
        (lambda: Hopfield().fit([[1, np.nan]]), r"X\[0, 1\] is unknown"),
        (lambda: Hopfield(thresholds=[1, 2]).fit([[0, 1, 1]]), "2 entries for 3 neurons"),
        (lambda: Hopfield().fit([[0, 1]]).recall([0, 1, 1]), "2 values a row, not 3"),
        (lambda: Hopfield(rule="projection").fit(spins(40, 8)), "span all 8 neurons"),
        (lambda: Hopfield(rule="clipped").fit(np.ones((1, 4_000_000), bool)), r"needs 4\.0 TB"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
