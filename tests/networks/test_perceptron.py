import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bitvec
from bitvec import VectorPerceptron
from bitvec.encoding.keys import balanced_keys
from bitvec.encoding.states import States, row_hashes
from bitvec.networks import NotFittedError, damage
from bitvec.theory import Design
from tests.networks.twins import FORMS, Twin


def patterns(count=60, length=40, n_states=16, seed=0):
    return np.random.default_rng(seed).integers(n_states, size=(count, length))


def check_against_twin(kind, binarized, length, n_states, n_outputs, n_output_states, count, seed):
    rng = np.random.default_rng(seed)
    X, keys = (rng.integers(n_states, size=(count, length)), rng.integers(n_output_states, size=(count, n_outputs)))
    if seed % 2 and kind in ("phase", "phaseless"):
        X = np.ma.MaskedArray(X, rng.random(X.shape) < 0.2)
    model = VectorPerceptron(n_states, kind=kind, binarized=binarized, n_output_states=n_output_states)
    model.fit(X, keys=keys)
    twin = Twin(kind, binarized, X, n_states, keys, n_output_states)
    # The last two pick the very last row of the table, and no row at all.
    queries = np.ma.concatenate(
        [X[:1], damage(X[-1:], n_states, 0.3, erased=0.3, seed=rng), np.full((2, length), n_states - 1)]
    )
    queries[-1] = np.ma.masked
    assert model.predict_keys(queries).tolist() == [twin.keys(query) for query in queries]
    # Narrow rows are counted for several queries at once, but not for a query that comes alone.
    batch = rng.integers(n_states, size=(11, length))
    assert model.predict_keys(batch).tolist() == [model.predict_keys(query)[0].tolist() for query in batch]
    if kind != "potts":
        assert np.array_equal(model.weights(), twin.weights)
        assert np.array_equal(
            model.fields(queries), [[twin.field(query, i) for i in range(n_outputs)] for query in queries]
        )


@settings(max_examples=60)
@given(
    form=st.sampled_from(FORMS),
    length=st.sampled_from([1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257]),
    n_states=st.sampled_from([2, 4, 6]),
    outputs=st.sampled_from(
        [(1, 2), (3, 10), (1, 62), (2, 32), (1, 66), (1, 128), (3, 86), (2, 256), (1, 514), (11, 6), (9, 130)]
    ),
    count=st.sampled_from([1, 2, 30, 200]),
    seed=st.integers(0, 99),
)
def test_every_form_equals_its_twin(each_isa, form, length, n_states, outputs, count, seed):
    check_against_twin(*form, length, n_states, *outputs, count, seed)


@pytest.mark.parametrize(("length", "n_output_states"), [(65535, 2), (65536, 2), (65537, 2), (5, 16514)])
@pytest.mark.parametrize("kind", ["phase", "phaseless"])
def test_very_long_patterns_and_very_wide_rows(each_isa, kind, length, n_output_states):
    X = patterns(2, length, 2)
    keys = np.array([[0], [n_output_states - 1]])
    model = VectorPerceptron(2, kind=kind, n_output_states=n_output_states)
    model.fit(X[:0], keys=keys[:0]) if kind == "phaseless" else model.partial_fit(X[:0], keys=keys[:0])
    weights = model.partial_fit(X, keys=keys).weights()[:, :, 0].astype(int)
    rows = weights[:, 0] * (1 - 2 * X[:, :, None]) if kind == "phase" else weights[np.arange(length), X]
    assert np.array_equal(model.fields(X)[:, 0], rows.sum(axis=1))
    assert kind == "phase" or model.fields(X).max() == length
    assert np.array_equal(model.predict_keys(X), keys)


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_learning_in_parts_equals_learning_at_once(kind, binarized):
    X = patterns(200)
    params = {"kind": kind, "binarized": binarized, "capacity": 200}
    whole = VectorPerceptron(16, **params).fit(X)
    parts = VectorPerceptron(16, **params).fit(X[:0]).partial_fit(X[:1]).partial_fit(X[1:130]).partial_fit(X[130:])
    assert np.array_equal(parts.table_, whole.table_)
    assert parts.footprint() == whole.footprint()
    with pytest.raises(ValueError, match="201 patterns are more than the capacity of 200"):
        parts.partial_fit(X[0])
    assert np.array_equal(parts.table_, whole.table_)
    assert parts.score(X) == 1


def test_partial_fit_alone_leaves_room_for_more():
    X = patterns(300)
    model = VectorPerceptron(16, kind="phase")
    for part in np.split(X, 6):
        model.partial_fit(part)
    assert model.score(X) == 1


def test_signs_cannot_be_added_to_once_their_counts_are_gone():
    model = VectorPerceptron(16, kind="phase", n_output_states=32).fit(patterns())
    with pytest.raises(ValueError, match="give capacity="):
        model.partial_fit(patterns(seed=1))
    assert model.n_patterns_ == 60


@pytest.mark.parametrize("kind", ["phase", "phaseless"])
def test_balanced_keys_are_distinct_and_balanced_at_every_count(kind):
    design = Design(1, 2, 3, 6, kind)
    keys = balanced_keys(np.arange(216), design)
    assert len(np.unique(keys, axis=0)) == 216
    loads = np.eye(design.output_axes)[keys >> design.phase].cumsum(axis=0)
    assert np.ptp(loads, axis=2).max() == 1


@pytest.mark.parametrize("kind", ["phase", "phaseless"])
@pytest.mark.parametrize("n_outputs", [3, 70])
def test_a_key_that_no_pattern_has_gives_minus_one(each_isa, kind, n_outputs):
    model = VectorPerceptron(16, kind=kind, n_outputs=n_outputs, n_output_states=6).fit(patterns(40, 400))
    queries = np.concatenate([patterns(40, 400), patterns(200, 400, seed=1)])
    rows = {tuple(key): row for row, key in enumerate(balanced_keys(np.arange(40), model.design_).tolist())}
    expected = [rows.get(tuple(key), -1) for key in model.predict_keys(queries).tolist()]
    assert model.predict(queries).tolist() == expected
    assert expected[:40] == list(range(40)) and -1 in expected


@pytest.mark.parametrize("n_outputs", [4, 40])
def test_keys_of_the_users_own(n_outputs):
    X, keys = patterns(20, 200), patterns(20, n_outputs, 12, seed=3)
    model = VectorPerceptron(16).fit(X[:15], keys=keys[:15])
    assert model.predict(X[:15]).tolist() == list(range(15))
    assert np.array_equal(model.partial_fit(X[15:], keys=keys[15:]).predict_keys(X), keys)
    assert model.predict(X).tolist() == list(range(20))
    assert -1 in model.predict(patterns(50, 200, seed=1))
    with pytest.raises(ValueError, match="keys must be given with every batch"):
        model.partial_fit(X)


@pytest.mark.parametrize(
    ("labels", "none"),
    [
        ([True, False] * 15, -1),
        ([f"é{i}" for i in range(30)], ""),
        (np.arange(30, dtype=np.uint8) % 7, -1),
        (pd.Series(list("abc") * 10), ""),
    ],
)
def test_labels(labels, none):
    X = patterns(30, 200)
    model = VectorPerceptron(16, n_outputs=3, n_output_states=16).fit(X[:20], labels[:20])
    assert model.partial_fit(X[20:], labels[20:]).predict(X).tolist() == list(labels)
    assert none in model.predict(patterns(50, 200, seed=1)).tolist()
    with pytest.raises(ValueError, match="stored patterns have labels"):
        model.partial_fit(X)


def test_copies_of_a_pattern_are_answered_with_the_first():
    X = patterns(100, 60)[np.random.default_rng(1).integers(100, size=1000)]
    model = VectorPerceptron(16).fit(X)
    assert model.predict(X).tolist() == [(row == X).all(axis=1).argmax() for row in X]


def test_no_patterns_one_pattern_and_no_queries():
    X = patterns(2)
    assert VectorPerceptron(16).fit(X[:0]).predict(X).tolist() == [-1, -1]
    assert VectorPerceptron(16).fit(X[0]).predict(X[0]).tolist() == [0]
    assert VectorPerceptron(16).fit(X, ["a", "b"]).predict(X[:0]).shape == (0,)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in ("i1", "u1", "i2", "u4", "u8", ">i4", ">u2", "f4", ">f8", "O")
        ),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.MaskedArray,
        pd.DataFrame,
        read_only,
    ],
)
def test_any_spelling_of_an_array_gives_the_same(spell):
    X = patterns()
    X[:, 3] = 5
    plain, spelt = (VectorPerceptron(16, n_output_states=8).fit(rows) for rows in (X, spell(X)))
    assert np.array_equal(spelt.table_, plain.table_)
    assert np.array_equal(plain.fields(spell(X)), plain.fields(X))


def test_every_way_to_say_unknown_is_the_same():
    X = patterns()
    model, hidden = VectorPerceptron(16).fit(X), patterns(n_states=2, seed=1) == 1
    masked = np.ma.MaskedArray(np.where(hidden, -99, X), hidden)
    with_nan = np.where(hidden, np.nan, X)
    for queries in (with_nan, np.where(hidden, None, X), pd.DataFrame(with_nan).astype("Int64"), list(masked)):
        assert np.array_equal(model.fields(queries), model.fields(masked))
    assert np.array_equal(model.fields(masked).max(axis=(1, 2)), (~hidden).sum(axis=1))


def test_threads_and_callers_do_not_change_answers():
    X = patterns(3000, 100)
    one, two = (VectorPerceptron(16, n_output_states=256).fit(X, threads=n) for n in (1, 2))
    assert np.array_equal(one.table_, two.table_)
    queries, reports, answers = damage(X.repeat(4, axis=0), 16, 0.4, seed=0), [], []
    expected = one.predict(queries, threads=1, progress=lambda *report: reports.append(report))
    callers = [threading.Thread(target=lambda: answers.append(two.predict(queries, threads=3))) for _ in range(3)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert np.array_equal(answers, [expected] * 3)
    assert reports[-1] == (12000, 12000)


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_a_perceptron_sized_for_one_per_cent_errs_about_that_often(kind, binarized):
    X = patterns(3000, 100, 32)
    model = VectorPerceptron(32, kind=kind, binarized=binarized).fit(X)
    queries = damage(np.tile(X, (4, 1)), 32, 0.3, phase=kind == "phase", seed=1)
    assert 0.003 < 1 - model.score(queries, np.tile(np.arange(3000), 4)) < 0.013
    assert 0.003 < model.measured_error_ < 0.017


def test_correlated_patterns_get_a_larger_table_than_predicted():
    X = patterns(2000, 100)
    alike = np.where(patterns(2000, 100, 2, seed=1), X, 0)
    model = VectorPerceptron(16).fit(alike)
    assert model.n_output_states_ > VectorPerceptron(16).fit(X).n_output_states_
    assert model.score(damage(alike, 16, 0.3, seed=1)) > 0.98


def test_a_target_that_is_missed_is_reported(monkeypatch):
    monkeypatch.setattr("bitvec.networks.planning.MOST_GROWN_BYTES", 0)
    alike = np.where(patterns(2000, 100, 2, seed=1), patterns(2000, 100), 0)
    with pytest.warns(RuntimeWarning, match="set n_output_states above") as caught:
        assert VectorPerceptron(16).fit(alike).measured_error_ > 0.02
    assert caught[0].filename == __file__


def test_patterns_too_short_for_the_target_get_an_exact_search():
    X, queries = np.unique(patterns(50, 6, 4), axis=0), patterns(200, 6, 4, seed=1)
    assert np.array_equal(
        VectorPerceptron(4).fit(X).predict(queries), (queries[:, None] != X).sum(axis=2).argmin(axis=1)
    )


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"n_states": 1}, ValueError, "n_states must be at least 2, not 1"),
        ({"n_states": 2**31}, ValueError, "at most 1,073,741,824"),
        ({"n_states": 4.0}, TypeError, "n_states must be an integer, not 4.0"),
        ({"n_states": 5, "kind": "phase"}, ValueError, "must be even .* not 5"),
        ({"kind": "hopfield"}, ValueError, "not 'hopfield'"),
        ({"kind": "potts", "binarized": True}, ValueError, "'potts' has no binarized form"),
        ({"binarized": "no"}, TypeError, "not 'no'"),
        ({"n_outputs": 0}, ValueError, "n_outputs must be at least 1"),
        ({"distortion": 30}, ValueError, "distortion must be between 0 and 1, not 30"),
        ({"error_rate": 0}, ValueError, "error_rate must be between"),
        ({"n_outputs": 2, "n_output_states": 4}, ValueError, "60 patterns are more than the capacity of 16"),
        ({"n_outputs": 2, "n_output_states": 8, "capacity": 65}, ValueError, "64 keys, too few"),
        ({"capacity": 59}, ValueError, "capacity of 59"),
        ({"n_states": 2**20, "n_output_states": 2**24}, ValueError, r"needs 88\.0 TB"),
        ({"proximity": np.eye(3)}, ValueError, r"shape \(16, 16\), not \(3, 3\)"),
        ({"proximity": np.ones((16, 16))}, ValueError, "each of its rows is constant"),
    ],
)
def test_bad_parameters_are_named(params, error, message):
    with pytest.raises(error, match=message):
        VectorPerceptron(**{"n_states": 16, **params}).fit(patterns())


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (200, "u1"),
        (-1, "i1"),
        (-100, "i1"),
        (2**32, "i8"),
        (2**64 - 1, "u8"),
        (1.5, "f8"),
        (np.inf, "f4"),
        (256.0, "f8"),
    ],
)
def test_a_state_out_of_range_is_named_and_changes_nothing(each_isa, value, dtype):
    model = VectorPerceptron(200, n_output_states=16).fit(patterns())
    table, bad = model.table_.copy(), patterns(9).astype(dtype)
    bad[7, 39] = value
    for call in (model.predict, model.partial_fit, model.fit):
        with pytest.raises(ValueError, match=rf"\[7, 39\] is {value}, but states are whole numbers from 0 to 199"):
            call(bad)
    assert np.array_equal(model.table_, table) and model.n_patterns_ == 60


def test_bad_shapes_and_types_are_named():
    with pytest.raises(NotFittedError, match="call fit"):
        VectorPerceptron(16).predict(patterns())
    model = VectorPerceptron(16).fit(patterns())
    for call, error, message in [
        (lambda: model.predict(patterns(length=39)), ValueError, "40 values a row, not 39"),
        (lambda: model.predict(np.zeros((2, 5, 8), int)), ValueError, r"not of shape \(2, 5, 8\)"),
        (lambda: model.predict(3), ValueError, r"not of shape \(\)"),
        (lambda: model.fit([["a", "b"]]), TypeError, "must hold numbers"),
        (lambda: model.fit(patterns(), [1, 2]), ValueError, "one label for each of 60"),
        (lambda: model.fit(patterns(2), [1, "a"]), TypeError, "all numbers or all strings"),
        (lambda: model.predict(patterns(), threads=0), ValueError, "threads must be at least 1"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("batch", [1, 20, 300])
def test_room_for_more_allows_for_patterns_that_are_alike(batch):
    X = np.random.default_rng(0).integers(12, size=(900, 100))
    model = VectorPerceptron(32, capacity=900)
    for start in range(0, 900, batch):
        model.partial_fit(X[start : start + batch])
    assert model.score(damage(X, 32, 0.3, seed=1)) > 0.98


@pytest.mark.parametrize("batch", [10, 300])
def test_copies_in_later_batches_are_answered_with_the_first(batch, tmp_path):
    X = patterns(300, 100)
    VectorPerceptron(16).partial_fit(X).save(tmp_path / "model")
    model = bitvec.load(tmp_path / "model")
    for start in range(0, 300, batch):
        model.partial_fit(X[start : start + batch].astype(float))
    assert model.n_patterns_ == 600 and model.score(X) == 1


def test_a_missed_target_is_reported_however_short_the_batches():
    model = VectorPerceptron(32, capacity=500).fit(patterns(400, 100, 32))
    with pytest.warns(RuntimeWarning, match="misidentified"):
        for row in patterns(64, 100, 2):
            model.partial_fit(row)


def test_labels_are_never_rounded_or_made_up():
    X, big = patterns(2), 2**60 + 1
    model = VectorPerceptron(16).partial_fit(X[0], [big]).partial_fit(X[:0], [])
    assert model.predict(X[0]).tolist() == [big]
    with pytest.raises(TypeError, match="int64, but y holds float64"):
        model.partial_fit(X[1], [0.5])
    with pytest.raises(TypeError, match=f"round {2**63 + 5} to a float"):
        model.fit(X, [2**63 + 5, 3])
    with pytest.raises(ValueError, match="masked labels"):
        model.fit(X, np.ma.array([1, 2], mask=[0, 1]))
    assert model.fit(X, ["é".encode(), b"b"]).predict(X).tolist() == ["é", "b"]
    assert model.fit(X[:0], []).predict(X).tolist() == [-1, -1]


def test_hashes_tell_a_million_binary_rows_apart_and_unknown_from_known():
    rows = np.unpackbits(np.random.default_rng(0).integers(256, size=(2**20, 8), dtype=np.uint8), axis=1)
    assert np.diff(np.sort(row_hashes(States.read("X", rows, 2)))).all()
    masked = np.ma.array([[0, 1], [1, 1], [0, 1]], mask=[[1, 0], [1, 0], [0, 0]])
    first, second, known = row_hashes(States.read("X", masked, 2))
    assert first == second != known
