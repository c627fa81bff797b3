"""What every model does alike: parameters, scikit-learn's tools, files and copies."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import bitvec
from bitvec import BinaryMapping, Committee, Hopfield, VectorNetwork, VectorPerceptron, Willshaw
from bitvec.networks import NotFittedError, damage
from bitvec.theory import bit_flip_proximity

X = np.random.default_rng(0).integers(2, size=(12, 200))
NAMES = [f"name {i}" for i in range(12)]
CASES = [
    (VectorPerceptron(2, capacity=12), NAMES),
    (VectorPerceptron(2, kind="phase", capacity=12), list(range(12))),
    (VectorPerceptron(2, kind="potts", n_output_states=4), None),
    (VectorNetwork(2, kind="phase", capacity=12), None),
    (VectorNetwork(2, kind="potts"), None),
    (Hopfield(thresholds=[0.01] * 200), None),
    (Hopfield(rule="clipped"), None),
    (Hopfield(rule="projection"), None),
    (Willshaw(n_active=3), None),
    (Committee(2, n_members=2, reject=0.5), NAMES),
    (BinaryMapping(3, VectorPerceptron(8, capacity=12), proximity=0.1), NAMES),
    (BinaryMapping(3, Committee(8, smooth="query"), proximity=bit_flip_proximity(3, 0.1)), None),
]
every_model = pytest.mark.parametrize(("model", "y"), CASES, ids=lambda case: type(case).__name__)


def part(y, rows):
    return None if y is None else y[rows]


@every_model
@pytest.mark.parametrize("how", ["file", "pickle", "copy"])
def test_a_restored_model_answers_and_learns_as_the_original(model, y, how, tmp_path):
    original, queries = clone(model).fit(X[:8], part(y, slice(8))), damage(X, 2, 0.1, seed=0)
    original.save(tmp_path / "model")
    restored = {
        "file": lambda: bitvec.load(tmp_path / "model"),
        "pickle": lambda: pickle.loads(pickle.dumps(original)),
        "copy": lambda: copy.copy(original),
    }[how]()
    before = original.predict(queries)
    assert np.array_equal(restored.predict(queries), before)
    assert restored.footprint() == original.footprint()
    restored.partial_fit(X[8:], part(y, slice(8, None)))
    assert np.array_equal(original.predict(queries), before)
    original.partial_fit(X[8:], part(y, slice(8, None)))
    assert np.array_equal(restored.predict(queries), original.predict(queries))


@every_model
def test_frames_are_read_by_column_name(model, y, tmp_path):
    frame = pd.DataFrame(X).add_prefix("unit ")
    shuffled = frame.iloc[:, ::-1].assign(note="text")
    clone(model).fit(frame[:8], part(y, slice(8))).save(tmp_path / "model")
    named = bitvec.load(tmp_path / "model").partial_fit(shuffled[8:], part(y, slice(8, None)))
    expected = clone(model).fit(X[:8], part(y, slice(8))).partial_fit(X[8:], part(y, slice(8, None))).predict(X)
    assert np.array_equal(named.predict(shuffled), expected) and np.array_equal(named.predict(X), expected)
    assert np.array_equal(named.predict(frame.iloc[9, ::-1]), expected[9:10])
    assert np.array_equal(named.predict(pa.table(shuffled)), expected)
    assert np.array_equal(named.predict([row for _, row in frame.iloc[:, ::-1].iterrows()]), expected)
    with pytest.raises(ValueError, match="no column 'unit 7'"):
        named.predict(shuffled.drop(columns="unit 7"))
    assert np.array_equal(named.fit(X, y).predict(frame.iloc[:, ::-1]), named.predict(X[:, ::-1]))


def test_the_outputs_of_pairs_are_read_by_column_name_too():
    cues, y = np.eye(12, dtype=int), pd.DataFrame(X).add_prefix("unit ")
    memory = pickle.loads(pickle.dumps(Willshaw().fit(cues[:6], y[:6])))
    assert np.array_equal(memory.partial_fit(cues[6:], y.iloc[6:, ::-1]).recall(cues), X)


def test_unlike_members_take_their_own_columns_of_a_frame():
    frame = pd.DataFrame(X).add_prefix("unit ")
    members = VectorPerceptron(2).fit(frame.iloc[:6, :120]), VectorPerceptron(2).fit(frame.iloc[6:, :99:-1])
    assert Committee.from_members(members).predict(frame).tolist() == list(range(12))


def arrays_in(state):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        if isinstance(value, np.ndarray):
            yield state, key
        elif isinstance(value, dict | list):
            yield from arrays_in(value)


@every_model
def test_a_state_with_a_misshapen_array_is_refused(model, y):
    state = clone(model).fit(X[:8], part(y, slice(8)))._state()
    for holder, key in arrays_in(state["learnt"]):
        whole, holder[key] = holder[key], holder[key][..., None, :-1]
        with pytest.raises(ValueError):
            type(model)._from_state(state)
        holder[key] = whole


@every_model
def test_a_clone_is_unfitted_and_works_in_a_pipeline(model, y, tmp_path):
    fitted = clone(model).fit(X, y)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    assert np.array_equal(make_pipeline(BinaryMapping(1), clone(fitted)).fit(X, y).predict(X), fitted.predict(X))
    model.save(tmp_path / "unfitted")
    assert repr(bitvec.load(tmp_path / "unfitted")) == repr(model)


def test_a_grid_search_reaches_nested_parameters():
    rows = np.arange(12)
    search = GridSearchCV(
        BinaryMapping(1, VectorPerceptron(2)), {"model__n_output_states": [2, 12]}, cv=[(rows, rows)]
    ).fit(X, NAMES)
    assert search.best_params_ == {"model__n_output_states": 12} and search.best_score_ == 1
    with pytest.raises(ValueError, match="no parameter 'q'"):
        Hopfield().set_params(q=1)
    assert repr(VectorPerceptron(4, kind="potts")) == "VectorPerceptron(n_states=4, kind='potts')"


def test_fitting_loads_nothing_heavier_than_numpy():
    script = (
        "import sys, bitvec; bitvec.Committee(2).fit([[0, 1], [1, 0]]).predict([0, 1]);"
        "print([name for name in ('sklearn', 'scipy', 'pandas', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
