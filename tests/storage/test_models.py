"""Every model comes back from a file, from a pickle, and from the files of each format version."""

import json
import pickle

import numpy as np
import pytest

import bitvec
from bitvec.storage import Model
from bitvec.storage.container import VERSION
from tests.storage.samples import FIXTURES, SAMPLES, STATES, answers, changed_index


@pytest.mark.parametrize("name", SAMPLES)
def test_round_trips(name, tmp_path):
    model = SAMPLES[name][0]()
    model.save(tmp_path / "first.bv")
    loaded = bitvec.load(tmp_path / "first.bv")
    loaded.save(tmp_path / "second.bv")
    assert (tmp_path / "second.bv").read_bytes() == (tmp_path / "first.bv").read_bytes()
    copies = loaded, bitvec.load(tmp_path / "first.bv", verify=False), pickle.loads(pickle.dumps(loaded))
    expected = answers(name, model)
    for copy in copies:
        assert type(copy) is type(model)
        assert answers(name, copy) == expected


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*.bv")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_kept_files_still_answer(path):
    assert answers(path.stem, bitvec.load(path)) == json.loads(path.with_suffix(".json").read_text())


def test_every_model_has_a_kept_file_of_this_version():
    classes = (getattr(bitvec, name) for name in bitvec.__all__ if name[0].isupper())
    models = {cls for cls in classes if issubclass(cls, Model)}
    assert {type(bitvec.load(path)) for path in FIXTURES.glob(f"v{VERSION}/*.bv")} == models


def test_a_loaded_index_grows_and_is_saved_over_its_own_file(tmp_path):
    path = tmp_path / "index.bv"
    changed_index().save(path)
    earlier, index = bitvec.load(path), bitvec.load(path)
    index.add(np.zeros((1, 24), int), ["zeros"])
    index.remove("s0")
    index.save(path)
    assert bitvec.load(path).identify(np.zeros(24, int)).ids.tolist() == ["zeros"]
    assert earlier.identify(STATES[0]).ids.tolist() == ["s0"]
