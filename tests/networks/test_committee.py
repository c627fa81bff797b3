import numpy as np
import pytest

from bitvec import Committee, VectorPerceptron
from bitvec.networks import damage
from bitvec.theory import bit_flip_proximity
from tests.networks.twins import FORMS, Twin


def patterns(count, length=60, n_states=16, seed=0):
    return np.random.default_rng(seed).integers(n_states, size=(count, length))


def test_the_published_confidence_is_that_of_equation_31():
    shares = [patterns(count, 20, 4, seed=count) for count in (9, 14, 16)]
    members = [
        VectorPerceptron(4, kind="potts", n_outputs=1, n_output_states=4).fit(X, keys=np.arange(len(X)) % 4)
        for X in shares
    ]
    twins = [Twin("linear", False, X, 4, member.keys_, 4) for X, member in zip(shares, members, strict=True)]
    queries = patterns(30, 20, 4)
    expected = np.array([[twin.field(query, 0).max() / (4 * 20) for twin in twins] for query in queries])
    vote = Committee.from_members(members, confidence="published").vote(queries)
    assert np.allclose(vote.confidence, expected.max(axis=1))
    assert np.array_equal(vote.members, expected.argmax(axis=1))


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_a_committee_sized_for_one_per_cent_errs_about_that_often(kind, binarized):
    X = patterns(4000, 100)
    committee = Committee(16, n_members=5, kind=kind, binarized=binarized).fit(X)
    assert [member.n_patterns_ for member in committee.members_] == [800] * 5
    assert 0.002 < 1 - committee.score(damage(X, 16, 0.3, phase=kind == "phase", seed=1)) < 0.015


@pytest.mark.parametrize("erased", [0, 0.3])
@pytest.mark.parametrize(
    "params",
    [*({"kind": kind, "binarized": binarized} for kind, binarized in FORMS), {"proximity": bit_flip_proximity(4, 0.2)}],
)
def test_the_comparable_confidence_is_a_p_value(params, erased):
    member = VectorPerceptron(16, n_outputs=2, n_output_states=16, **params).fit(patterns(256, 200))
    unrelated = damage(patterns(2000, 200, seed=1), 16, erased=erased, seed=2)
    confidence = Committee.from_members([member]).vote(unrelated).confidence
    assert 0.02 < np.mean(confidence > -np.log(0.1)) < 0.15


def test_unrelated_queries_are_rejected_and_stored_ones_are_not():
    X, labels = patterns(600), [f"p{i}" for i in range(600)]
    committee = Committee(16, reject=0.01).fit(X, labels)
    assert committee.score(damage(X, 16, 0.1, seed=1), labels) == 1
    assert np.mean(committee.predict(patterns(2000, seed=1)) != "") < 0.012
    assert committee.predict(np.full(60, np.nan)).tolist() == [""]


def test_a_member_abstains_if_the_length_or_the_states_do_not_fit_it():
    shares = [patterns(30, 50, 4), patterns(40, 50, 32), patterns(20, 70, 8)]
    committee = Committee.from_members(VectorPerceptron(X.max() + 1).fit(X) for X in shares)
    assert committee.predict(np.concatenate(shares[:2])).tolist() == list(range(70))
    assert committee.predict(shares[2]).tolist() == list(range(70, 90))
    nearly_first = np.concatenate([shares[0][:, :-1], np.full((30, 1), 4)], axis=1)
    assert 0 not in committee.vote(nearly_first).members
    with pytest.raises(ValueError, match=r"51 values a row, but members take \[50, 70\]"):
        committee.predict(patterns(1, 51))
    with pytest.raises(ValueError, match=r"Y\[0, 0\] is 32"):
        committee.predict(np.full(50, 32))
    with pytest.raises(ValueError, match="same number of queries"):
        committee.predict({0: shares[0], 2: shares[2]})


def test_it_grows_without_limit_and_keeps_few_members():
    X = patterns(3000)
    committee = Committee(16, n_members=2)
    for part in np.split(X, 60):
        committee.partial_fit(part)
    assert len(committee.members_) < 16
    assert committee.score(damage(X, 16, 0.3, seed=1)) > 0.97
    extra = patterns(10, seed=1)
    assert committee.add_member(VectorPerceptron(16).fit(extra)).predict(extra).tolist() == list(range(3000, 3010))


def test_fewer_patterns_than_members_and_copies():
    X = patterns(2)[[0, 1, 0]]
    assert Committee(16, n_members=8).fit(X).predict(X).tolist() == [0, 1, 0]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="reject needs the comparable confidence"):
        Committee(16, confidence="published", reject=0.1)
    with pytest.raises(ValueError, match="call fit"):
        Committee.from_members([VectorPerceptron(4)])
    committee, queries = Committee(16).fit(patterns(50), np.arange(50)), patterns(5000)
    with pytest.raises(ValueError, match="stored patterns have labels"):
        committee.add_member(VectorPerceptron(16).fit(patterns(5)))
    queries[4999, 3] = 16
    with pytest.raises(ValueError, match=r"Y\[4999, 3\] is 16"):
        committee.predict(queries)


def sketches(count):
    """Like images: most inputs hold the background, and the rest any state."""
    rng = np.random.default_rng(0)
    return rng.integers(64, size=(count, 300)) * (rng.random((count, 300)) < 0.2)


@pytest.mark.parametrize(("first", "batch"), [(590, 10), (20, 20), (1, 1)])
def test_new_members_do_not_outvote_old_ones_on_patterns_that_are_alike(first, batch):
    X = sketches(600)
    committee = Committee(64).fit(X[:first])
    for start in range(first, 600, batch):
        committee.partial_fit(X[start : start + batch])
    assert committee.score(damage(X, 64, 0.3, seed=1)) > 0.97


def test_kinds_that_cannot_allow_for_patterns_being_alike_say_so():
    X = sketches(30)
    with pytest.warns(RuntimeWarning, match="outvote"):
        Committee(64, kind="potts").fit(X[:20]).partial_fit(X[20:])


def test_members_of_a_given_size_are_neither_overloaded_nor_left_empty():
    X = patterns(1500, 100)
    committee = Committee(16, n_outputs=2, n_output_states=16).fit(X[:500]).partial_fit(X[500:])
    assert [member.n_patterns_ for member in committee.members_] == [125] * 12
    assert committee.score(damage(X, 16, 0.3, seed=1)) > 0.99
    committee = Committee(16, n_output_states=16)
    for row in X[:65]:
        committee.partial_fit(row)
    assert len(committee.members_) == 5
    with pytest.raises(ValueError, match="4 members with 256 keys each are too few for 1,500"):
        Committee(16, n_outputs=2, n_output_states=16).fit(X)


def test_a_rejection_scores_only_for_a_stranger():
    X, strangers = patterns(10), patterns(10, seed=1)
    assert Committee(16, reject=1e-9).fit(X, [1, 2] * 5).score(strangers, [-1] * 10) == 1
    committee = Committee(16, reject=1e-9).fit(X, [1, -1] * 5)
    assert committee.score(strangers, [-1] * 10) == 0 and committee.score(X, [1, -1] * 5) == 1
    with pytest.raises(TypeError, match="answers with int64, but y holds <U1"):
        committee.score(X, ["a"] * 10)
