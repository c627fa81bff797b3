"""Learning that is stopped, by Ctrl-C or by an error in `progress`, leaves a model that is still right."""

import numpy as np
import pytest

from bitvec import Committee, VectorNetwork, VectorPerceptron
from bitvec.networks.planning import Trial
from bitvec.theory import bit_flip_proximity
from tests.networks.twins import FORMS

X = np.random.default_rng(0).integers(16, size=(300, 40))
MODELS = [
    *(VectorPerceptron(16, kind=kind, binarized=binarized, n_output_states=20) for kind, binarized in FORMS),
    VectorPerceptron(16, n_output_states=20, proximity=bit_flip_proximity(4, 0.1)),
    VectorNetwork(16, kind="phase"),
]


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize(("n_before", "n_lost"), [(0, 5), (10, 3), (10, 100)])
def test_an_interrupted_batch_leaves_no_trace(model, n_before, n_lost):
    stopped, undisturbed = (type(model)(**model.get_params()).set_params(capacity=300) for _ in range(2))
    for each in (stopped, undisturbed):
        each.partial_fit(X[:n_before])
    with pytest.raises(KeyboardInterrupt):
        stopped.partial_fit(X[-n_lost:], progress=interrupt)
    assert stopped.n_patterns_ == n_before
    assert np.array_equal(stopped.weights(), undisturbed.weights())
    assert np.array_equal(stopped.partial_fit(X[10:50]).fields(X), undisturbed.partial_fit(X[10:50]).fields(X))


def test_a_committee_keeps_count_of_what_a_member_learnt_before_the_interruption(monkeypatch):
    committee = Committee(16).fit(X[:200]).partial_fit(X[200])
    monkeypatch.setattr(Trial, "error", interrupt)
    with pytest.raises(KeyboardInterrupt):
        committee.partial_fit(X[201:280])
    assert committee.predict(X[:280]).tolist() == list(range(280))
