import math
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import bitvec
from bitvec import Problem, anneal


def as_dict(matrix):
    n = len(matrix)
    return {(i, j): matrix[i, j] for i in range(n) for j in range(n) if matrix[i, j] or j == i + 1}


@settings(max_examples=25)
@given(st.integers(2, 70), st.sampled_from([0.1, 0.6, 1]), st.integers(0, 99))
def test_every_form_of_input_gives_the_textbook_objective(each_isa, n, density, seed):
    rng = np.random.default_rng(seed)
    Q = rng.normal(size=(n, n)) * (rng.random((n, n)) < density)
    J, h, x = np.triu(Q, 1), rng.normal(size=n), rng.integers(2, size=n)
    s = 2 * x - 1
    for form in Q, Q.T, Q.tolist(), scipy.sparse.csc_matrix(Q), as_dict(Q):
        assert Problem.qubo(form, offset=2).objective(x) == pytest.approx(x @ Q @ x + 2)
    assert Problem.qubo(Q + Q.T).objective(x) == pytest.approx(2 * x @ Q @ x)
    for form in J, J.T, J + J.T, scipy.sparse.csr_array(J + J.T), scipy.sparse.coo_array(J.T), as_dict(J):
        assert Problem.ising(form, h=h, offset=3).objective(s) == pytest.approx(s @ J @ s + h @ s + 3)
        for sides in s, x:
            assert Problem.max_cut(form).objective(sides) == pytest.approx(J[x[:, None] != x].sum())


@pytest.mark.parametrize("density", [0.02, 0.9])
def test_large_matrices_and_the_sums_of_their_rows(each_isa, density):
    rng = np.random.default_rng(0)
    J, h = np.triu(rng.normal(size=(100, 100)) * (rng.random((100, 100)) < density), 1), rng.normal(size=100)
    sizes = abs(J + J.T)
    for form in J, J.T, J + J.T:
        couplings = Problem.ising(form, h=h)._couplings
        assert (couplings.weights == (J + J.T)[sizes > 0]).all()
        assert couplings.reach == pytest.approx(sizes.sum(1) + abs(h))
        assert couplings.norms == pytest.approx(np.linalg.norm(sizes, axis=1))
        assert (couplings.largest == sizes.max(1)).all()
        assert couplings.least.tolist() == [min(row[row > 0], default=0) for row in sizes]
    assert Problem.qubo(J + J.T + np.diag(h)).objective(np.ones(100)) == pytest.approx(2 * J.sum() + h.sum())
    with pytest.raises(ValueError, match="each pair once"):
        Problem.ising(J + 2 * J.T)


def test_labels_of_any_kind_and_order():
    pairs = {("a", 1): 1, (1, (2, 3)): -2, ((2, 3), frozenset("xy")): 0.5, (frozenset("z"), "a"): 4}
    solutions = [
        anneal(Problem.ising(dict(order(pairs.items())), h={"alone": 1}), sweeps=20, seed=0)
        for order in (list, reversed)
    ]
    assert list(solutions[0].state.items()) == list(solutions[1].state.items())
    assert solutions[0].objective == -8.5
    assert solutions[0].state["alone"] == -1


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Problem.ising([[0, 1], [2, 0]]), ValueError, r"1.0 at \(0, 1\) but 2.0 at \(1, 0\)"),
        (lambda: Problem.ising(scipy.sparse.csr_array([[0, 1], [2, 0]])), ValueError, r"1.0 at \(0, 1\) but 2"),
        (lambda: Problem.max_cut([[0, 1], [1, 3]]), ValueError, r"3.0 at \(1, 1\)"),
        (lambda: Problem.max_cut({("a", "b"): 1, ("b", "a"): 1}), ValueError, r"both \('a', 'b'\) and \('b', 'a'\)"),
        (lambda: Problem.ising({("a", "a"): 1}), ValueError, r"\('a', 'a'\)"),
        (lambda: Problem.qubo([[0, np.nan], [0, 0]]), ValueError, r"\(0, 1\) is nan"),
        (lambda: Problem.qubo([[0, np.inf], [-np.inf, 0]]), ValueError, r"\(0, 1\) is nan"),
        (lambda: Problem.max_cut([[0, np.nan], [np.nan, 0]]), ValueError, r"\(0, 1\) is nan"),
        (lambda: Problem.qubo({("x", "x"): np.inf}), ValueError, r"\('x', 'x'\) is inf"),
        (lambda: Problem.ising(np.zeros((2, 2)), h=[0, np.nan]), ValueError, "nan"),
        (lambda: Problem.ising(np.zeros((2, 2)), h=[0]), ValueError, "one value for each of 2"),
        (lambda: Problem.ising(np.zeros((2, 2)), h={2: 1}), ValueError, "variable 2, which is out of range"),
        (lambda: Problem.qubo([[1]], offset=np.inf), ValueError, "offset"),
        (lambda: Problem.qubo([[1e308, 1e308], [1e308, 0]]), ValueError, "finite"),
        (lambda: Problem.qubo([[1e200]]), ValueError, "scale them"),
        (lambda: Problem.qubo([[1e-200]]), ValueError, "scale them"),
        (lambda: Problem.qubo([[2**53 + 1]]), ValueError, "would round"),
        (lambda: Problem.qubo({(0, 1): 2**70 + 1}), ValueError, "would round"),
        (lambda: Problem.qubo({(0, 1): 2**53 + 1, (0, 0): 0.5}), ValueError, "would round"),
        (lambda: Problem.qubo(np.ones((2, 3))), ValueError, "square"),
        (lambda: Problem.qubo([[1j]]), TypeError, "real numbers"),
        (lambda: Problem.qubo({(0, 1): "1"}), TypeError, "real numbers"),
        (lambda: Problem.qubo({"ab": 1}), TypeError, "pairs"),
        (lambda: Problem.qubo(scipy.sparse.coo_array((10**9, 10**9))), ValueError, "at most 50,000,000"),
        (lambda: Problem.qubo([[1]]).objective([-1]), ValueError, "0 and 1, not -1"),
        (lambda: Problem.qubo([[1]]).objective([1, 1]), ValueError, "1 values"),
        (lambda: Problem.qubo({("a", "b"): 1}).objective({"a": 1}), ValueError, "'b'"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_narrow_integers_do_not_wrap_around():
    Q = np.full((3, 3), 100, np.int8)
    for form in Q, scipy.sparse.csr_array(Q):
        assert Problem.qubo(form).objective([1, 1, 1]) == 900
    twice = scipy.sparse.coo_array((np.int8([100] * 4), ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert Problem.max_cut(twice).objective([1, -1]) == 200


def test_sums_lose_nothing_to_large_terms():
    Q = np.triu(np.random.default_rng(0).normal(size=(40, 40)))
    Q[0, 1], Q[38, 39] = 1e18, -1e18
    assert Problem.qubo(Q).objective(np.ones(40)) == pytest.approx(math.fsum(Q.flat), abs=1e-9)


def test_the_input_is_neither_kept_nor_changed():
    Q = np.ones((3, 3))
    problem = Problem.qubo(Q)
    assert (Q == 1).all()
    Q[:] = 0
    assert problem.objective([1, 1, 1]) == 9


@pytest.mark.parametrize(
    "problem",
    [
        Problem.qubo([[1, -3], [0, 1]], maximize=True, offset=0.5),
        Problem.ising({(("x", 1), ("x", 2)): 2}, h={("y", np.int64(0)): 1}),
        Problem.max_cut({("a", "b"): 1, ("b", "c"): 2}),
        Problem.qubo({}),
    ],
)
def test_saving_and_pickling(problem, tmp_path):
    problem.save(tmp_path / "problem.bv")
    expected = anneal(problem, sweeps=10, seed=0)
    for copy in bitvec.load(tmp_path / "problem.bv"), pickle.loads(pickle.dumps(problem)):
        assert (repr(copy), copy.labels) == (repr(problem), problem.labels)
        assert anneal(copy, sweeps=10, seed=0).objective == expected.objective == copy.objective(expected.state)


@pytest.mark.parametrize(
    "damage", [{"second": np.array([7])}, {"first": np.array([-1])}, {"weights": np.ones(2)}, {"labels": [1, 1]}]
)
def test_a_damaged_state_is_refused(damage):
    with pytest.raises(ValueError, match=r"out of range|do not fit"):
        Problem._from_state(Problem.qubo([[1, 2], [0, 1]])._state() | damage)


def test_a_dok_matrix_is_a_matrix_although_it_is_a_dict():
    J = scipy.sparse.dok_array(np.array([[0, 2, 0], [2, 0, 0], [0, 0, 0]]))
    problem = Problem.ising(J, h=[1, 0, 4])
    assert (problem.labels, problem.objective([1, 1, -1])) == (None, -1)


@pytest.mark.parametrize("pair", [("a", "b"), (1, 2)])
def test_a_vector_of_fields_must_cover_the_labels(pair):
    with pytest.raises(ValueError, match="variables 0 to 1, but J has"):
        Problem.ising({pair: 1}, h=[1, 2])


def test_a_series_is_read_by_its_labels():
    Series = pytest.importorskip("pandas").Series
    problem = Problem.ising({("a", "b"): 1}, h=Series({"b": 2, "a": 5}))
    assert problem.labels == ["a", "b"]
    assert problem.objective(Series({"b": -1, "a": 1})) == 2


def test_a_frames_columns_follow_its_index():
    import pandas

    frame = pandas.DataFrame([[1, 2], [0, -5]], index=["a", "b"], columns=["a", "b"])
    solution = anneal(Problem.qubo(frame[["b", "a"]]), seed=0)
    assert (solution.objective, solution.state.tolist()) == (-5, [0, 1])
