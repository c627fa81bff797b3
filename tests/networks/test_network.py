import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitvec import VectorNetwork
from bitvec.engine import isa
from bitvec.networks import damage
from tests.networks.twins import FORMS, Twin


@settings(max_examples=50)
@given(
    form=st.sampled_from(FORMS),
    # The larger ones span several blocks, some of which do not start on a word.
    sizes=st.sampled_from([(1, 2), (2, 2), (5, 4), (9, 6), (17, 4), (33, 2), (12, 16), (38, 30), (19, 126)]),
    count=st.sampled_from([1, 3, 40, 300]),
    erased=st.sampled_from([0, 0.4]),
    clamp=st.booleans(),
    max_sweeps=st.sampled_from([1, 2, 100]),
    seed=st.integers(0, 99),
)
def test_every_form_equals_its_twin_on_every_isa(form, sizes, count, erased, clamp, max_sweeps, seed):
    (kind, binarized), (length, n_states) = form, sizes
    X = np.random.default_rng(seed).integers(n_states, size=(count, length))
    cues = damage(X[[0, -1]], n_states, 0.4, erased=erased, seed=seed)
    twin, before = Twin(kind, binarized, X, n_states), isa.current()
    states, sweeps, converged = zip(*(twin.recall(cue, max_sweeps, clamp and erased) for cue in cues), strict=True)
    energy, fields = [twin.energy(state) for state in states], [twin.field(cues[0], i) for i in range(length)]
    for name in isa.usable():
        isa.select(name)
        network = VectorNetwork(n_states, kind=kind, binarized=binarized).fit(X)
        result = network.recall(cues, max_sweeps=max_sweeps, clamp=bool(clamp and erased))
        assert np.array_equal(result, states)
        assert (tuple(result.sweeps), tuple(result.converged)) == (sweeps, converged)
        assert result.energy == pytest.approx(energy) and network.energy(result) == pytest.approx(energy)
        assert kind == "potts" or np.array_equal(network.fields(cues[0])[0], fields)
    isa.select(before)


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_damaged_and_partial_cues_are_repaired_as_the_energy_falls(each_isa, kind, binarized):
    X = np.random.default_rng(0).integers(16, size=(20, 150))
    network = VectorNetwork(16, kind=kind, binarized=binarized).fit(X)
    cues = damage(X, 16, 0.4, seed=1)
    result = network.recall(cues)
    assert np.array_equal(result.states, X) and result.converged.all()
    assert (result.energy < network.energy(cues)).all()
    assert np.array_equal(network.predict(damage(X, 16, erased=0.7, seed=1)), X)


def test_a_saturated_network_keeps_every_pattern_only_because_ties_keep_the_state():
    X = np.random.default_rng(0).integers(4, size=(2000, 30))
    network = VectorNetwork(4).fit(X)
    cues = damage(X, 4, 0.1, fixed=True, seed=1)
    assert np.array_equal(network.predict(X), X)
    assert np.array_equal(network.predict(cues), cues)


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_learning_in_parts_equals_learning_at_once(kind, binarized):
    X = np.random.default_rng(0).integers(6, size=(50, 40))
    whole = VectorNetwork(6, kind=kind, binarized=binarized).fit(X)
    parts = VectorNetwork(6, kind=kind, binarized=binarized, capacity=50).fit(X[:20]).partial_fit(X[20:])
    assert np.array_equal(parts.fields(X), whole.fields(X))
    assert parts.footprint() == whole.footprint()
    with pytest.raises(ValueError, match="51 patterns are more than the capacity of 50"):
        parts.partial_fit(X[0])


def test_a_network_too_big_for_memory_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"100,000 inputs of 256 states .* needs 81\.9 TB, but this machine has"):
        VectorNetwork(256).fit(np.zeros((1, 100_000), np.uint8))


def test_bad_cues_are_named():
    network = VectorNetwork(4).fit([[0, 1, 2], [3, 2, 1]])
    with pytest.raises(ValueError, match=r"Y\[0, 2\] is 4"):
        network.recall([0, 1, 4])
    with pytest.raises(ValueError, match="only a complete state has an energy"):
        network.energy([0, 1, np.nan])
    with pytest.raises(ValueError, match="max_sweeps must be at least 1"):
        network.recall([0, 1, 2], max_sweeps=0)
    assert network.recall(np.zeros((0, 3), int)).states.shape == (0, 3)
