"""The real arrays against the formulas' bytes, and the formulas' operations against a twin that counts its own."""

import numpy as np
import pytest

from bitvec import BinaryMapping, Committee, Hopfield, VectorNetwork, VectorPerceptron, Willshaw, theory
from bitvec.encoding.keys import balanced_keys
from tests.networks.twins import FORMS, Twin


def patterns(count, length, n_states):
    return np.random.default_rng(0).integers(n_states, size=(count, length))


def additions(model, X):
    design = model.design_
    keys = balanced_keys(np.arange(len(X)), design)
    twin = Twin(design.kind, design.binarized, X, design.n_states, keys, design.n_output_states)
    twin.keys(X[0])
    return twin.additions


@pytest.mark.parametrize(
    ("form", "table_2", "padding"),
    # Rows of 48 and of 96 bits are padded to one word and to two.
    list(zip(FORMS, [307200, 1228800, 1228800, 1228800, 19200, 38400], [0, 0, 0, 0, 3200 * 2, 3200 * 4], strict=True)),
)
def test_table_2(form, table_2, padding):
    X = patterns(50, 100, 32)
    model = VectorPerceptron(32, kind=form[0], binarized=form[1], n_outputs=3, n_output_states=32).fit(X)
    footprint = model.footprint()
    assert footprint.formula_bytes == table_2
    assert footprint.weight_bytes == model.table_.nbytes == table_2 + padding
    assert footprint.parts.keys() == {"weights", "loads", "hashes"}
    assert footprint.operations == additions(model, X)


@pytest.mark.parametrize(("kind", "saving"), [("phaseless", 32), ("phase", 16)])
def test_binarizing_saves_what_is_published(kind, saving):
    X = patterns(10, 64, 16)
    for make in (VectorNetwork, lambda *args, **params: VectorPerceptron(*args, n_output_states=512, **params)):
        plain, binarized = (make(16, kind=kind, binarized=flag).fit(X).footprint() for flag in (False, True))
        assert plain.weight_bytes == saving * binarized.weight_bytes == saving * binarized.formula_bytes


@pytest.mark.parametrize(("kind", "binarized"), FORMS)
def test_a_sweep_of_a_network(kind, binarized):
    X = patterns(3, 12, 6)
    twin = Twin(kind, binarized, X, 6)
    twin.recall(X[0], max_sweeps=1)
    assert VectorNetwork(6, kind=kind, binarized=binarized).fit(X).footprint().operations == twin.additions


def test_equations_35_and_36():
    X = patterns(90, 40, 8)
    committee = Committee(8, n_members=3, kind="linear", n_outputs=2, n_output_states=16).fit(X)
    footprint = committee.footprint()
    assert sum(member.table_.nbytes for member in committee.members_) == 4 * 3 * 40 * 2 * 8 * 16
    assert footprint.formula_bytes == footprint.weight_bytes == 4 * 3 * 40 * 2 * 8 * 16
    assert footprint.operations == sum(additions(member, X[:30]) for member in committee.members_)


def test_equation_38():
    X = patterns(256, 120, 2)
    mapping = BinaryMapping(4, VectorPerceptron(16, binarized=False, n_output_states=16)).fit(X)
    assert mapping.model_.design_ == theory.mapped_design(120, 4, 256)
    assert mapping.model_.table_.nbytes == mapping.footprint().formula_bytes == theory.mapped_bytes(120, 4, 256)
    assert additions(mapping.model_, mapping.transform(X)) == theory.mapped_operations(120, 4, 256)


def test_counts_kept_for_learning_are_reported_until_the_model_is_full():
    X = patterns(20, 30, 8)
    model = VectorPerceptron(8, kind="phase", capacity=20).fit(X[:10])
    assert model.footprint().parts["training counts"] == 16 * model.footprint().formula_bytes
    assert "training counts" not in model.partial_fit(X[10:]).footprint().parts


def test_binary_memories():
    X = patterns(16, 512, 2)
    clipped, hebb, willshaw = (model.fit(X).footprint() for model in (Hopfield(rule="clipped"), Hopfield(), Willshaw()))
    assert clipped.weight_bytes == clipped.formula_bytes == 512 * 512 // 4
    assert (hebb.formula_bytes, hebb.weight_bytes) == (4 * 512 * 512, 16 * 512)
    assert willshaw.weight_bytes == willshaw.formula_bytes == 512 * 512 // 8
