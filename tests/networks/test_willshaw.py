import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bitvec import Willshaw

SIZES = st.sampled_from([1, 5, 63, 64, 65, 200, 513])


@settings(max_examples=30)
@given(n_inputs=SIZES, n_outputs=SIZES, n_active=st.sampled_from([None, 1, 4, 600]), seed=st.integers(0, 99))
def test_it_equals_its_twin(each_isa, n_inputs, n_outputs, n_active, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.random((30, n_inputs)) < 0.1, rng.random((30, n_outputs)) < 0.05
    cues = rng.random((12, n_inputs)) < np.linspace(0, 1, 12)[:, None] ** 3
    memory = Willshaw(n_active=n_active).fit(X[:10], y[:10]).partial_fit(X[10:], y[10:])
    weights = X.T.astype(float) @ y > 0
    fields = cues.astype(float) @ weights
    threshold = np.sort(fields, axis=1)[:, [-min(n_active or 1, n_outputs)]]
    assert np.array_equal(memory.weights(), weights) and memory.density() == weights.mean()
    assert np.array_equal(memory.recall(cues), fields >= np.maximum(threshold, 1))


def test_half_a_sparse_pattern_brings_back_the_whole():
    rng = np.random.default_rng(0)
    active = np.argsort(rng.random((500, 1000)), axis=1)[:, :10]
    X, cues = np.zeros((2, 500, 1000), np.uint8)
    np.put_along_axis(X, active, 1, axis=1)
    np.put_along_axis(cues, active[:, :6], 1, axis=1)
    assert np.array_equal(Willshaw().fit(X).recall(cues), X)
    assert np.array_equal(Willshaw().fit(sparse.csc_array(X)).recall(sparse.csr_matrix(cues)), X)
    assert np.array_equal(Willshaw().fit(X).recall(np.ma.MaskedArray(X, cues < X)), X)


def test_bad_input_is_named():
    memory = Willshaw().fit([[1, 0, 1]], [[0, 1]])
    for call, message in [
        (lambda: memory.recall([1, 0]), "3 values a row, not 2"),
        (lambda: memory.recall(sparse.csr_array([[1, 0]])), "3 values a row, not 2"),
        (lambda: memory.recall(sparse.csr_array([[1, 0, 7]])), r"Y\[0, 2\] is 7"),
        (lambda: memory.partial_fit([[1, 1, 1]]), "y must be given"),
        (lambda: memory.partial_fit([[1, 1, 1]], [[1, 1], [1, 1]]), "X has 1 rows, but y has 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert memory.weights().tolist() == [[0, 1], [0, 0], [0, 1]]
