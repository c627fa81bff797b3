import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitvec import BinaryMapping, Committee, VectorPerceptron
from bitvec.networks import damage
from bitvec.theory import bit_flip_proximity
from tests.networks.twins import Twin


def bits(count, length, seed=0):
    return np.random.default_rng(seed).integers(2, size=(count, length), dtype=np.uint8)


@settings(max_examples=40)
@given(r=st.integers(1, 30), length=st.integers(1, 140), signed=st.booleans())
def test_fragments_are_binary_numbers_and_map_back(each_isa, r, length, signed):
    X = bits(5, length, seed=r)
    X[0, 0] = 0
    spelt, mapping = 2 * X.astype(int) - 1 if signed else X, BinaryMapping(r)
    states = mapping.fit_transform(spelt)
    texts = ["".join(map(str, row)) for row in X]
    assert states.tolist() == [[int(text[i : i + r].ljust(r, "0"), 2) for i in range(0, length, r)] for text in texts]
    assert np.array_equal(mapping.inverse_transform(states), spelt)


def test_a_fragment_with_an_unknown_bit_is_unknown():
    mapping = BinaryMapping(2)
    states = mapping.fit_transform([1, 0, np.nan, 1, 1])
    assert states.tolist() == [[2, None, 2]]
    assert mapping.inverse_transform(states).tolist() == [[1, 0, None, None, 1]]


@pytest.mark.parametrize("measure", ["flips", "lopsided"])
@pytest.mark.parametrize("form", ["plain", "weights", "query"])
def test_each_form_of_proximity_equals_its_twin(each_isa, form, measure):
    rng = np.random.default_rng(0)
    W = bit_flip_proximity(4, 0.2) if measure == "flips" else rng.normal(size=(16, 16)) + 4 * np.eye(16)
    X, keys = rng.integers(16, size=(50, 300)), rng.integers(5, size=(50, 2))
    options = {"binarized": False} if form == "plain" else {"smooth": form}
    model = VectorPerceptron(16, proximity=W, capacity=50, **options).fit(X[:20], keys=keys[:20])
    model.partial_fit(X[20:], keys=keys[20:])
    counts = Twin("phaseless", form == "query", X, 16, keys, 5).weights
    smoothed = np.einsum("jlik,lx->jxik", counts, W - W.mean(axis=1, keepdims=True))
    if form == "weights":
        clear = np.abs(smoothed) > 1e-3
        assert np.array_equal(model.weights()[clear], smoothed[clear] > 0)
        return
    queries = damage(X, 16, 0.5, erased=0.1, seed=1)
    expected = (smoothed[np.arange(300), queries.data] * ~queries.mask[:, :, None, None]).sum(axis=1)
    fields = model.fields(queries)  # On a scale of its own, and rounded.
    assert np.array_equal(model.fields(np.ma.concatenate([queries] * 2))[50:], fields)  # Long batches go another way.
    assert np.allclose(fields / fields.max(), expected / expected.max(), atol=0.03 if form == "query" else 0.002)


@pytest.mark.parametrize(
    "model",
    [
        VectorPerceptron(64),
        VectorPerceptron(64, binarized=False),
        VectorPerceptron(64, smooth="query"),
        Committee(64, n_members=3),
        Committee(64, n_members=3, kind="potts"),
    ],
)
def test_a_model_behind_the_mapping_is_sized_for_the_flips(model):
    X = bits(1000, 500)
    mapping = BinaryMapping(6, model, proximity=0.2).fit(X)
    assert mapping.score(damage(X, 2, 0.2, seed=1)) > 0.975
    assert not hasattr(model, "n_features_in_")


def test_a_users_matrix_lets_near_values_match():
    values = np.arange(64)
    X = np.random.default_rng(0).integers(2, 62, size=(200, 60))
    queries = X + np.random.default_rng(1).choice([-2, -1, 1, 2], X.shape)
    near = np.exp(-((values[:, None] - values) ** 2) / 8)
    assert VectorPerceptron(64, n_output_states=100).fit(X).score(queries) < 0.05
    assert VectorPerceptron(64, proximity=near, distortion=1).fit(X).score(queries) > 0.98


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BinaryMapping(31), "r must be at most 30"),
        (lambda: BinaryMapping(4, VectorPerceptron(8)), "needs 16 states, not 8"),
        (lambda: BinaryMapping(4, proximity=0.1), "give one"),
        (lambda: BinaryMapping(13, VectorPerceptron(2**13), proximity=0.1), "at most 12"),
        (lambda: BinaryMapping(2).fit([0, 1]).predict([0, 1]), "has no model"),
        (lambda: BinaryMapping(2).fit([0, 1, 1]).transform([0, 1, 1, 0]), "3 values a row, not 4"),
        (lambda: BinaryMapping(2).fit([0, 1]).inverse_transform([4]), "from 0 to 3"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_r_may_be_a_narrow_numpy_integer():
    bits = np.random.default_rng(0).integers(2, size=(10, 300))
    assert BinaryMapping(np.uint8(6), VectorPerceptron(64, capacity=np.uint8(20))).fit(bits).score(bits) == 1
