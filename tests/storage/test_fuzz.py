"""Files whose content was changed, and their checksums made right, are refused or safe to use.

Such a file may answer wrongly, but must never take a kernel outside its arrays, which a build with
BITVEC_SANITIZE=1 detects. BITVEC_FUZZ=N runs N times as many cases.
"""

import json
import os
import random
from contextlib import suppress

import numpy as np
import pytest

import bitvec
from bitvec.storage import ModelFileError, container
from tests.storage.samples import SAMPLES, changed_index, nearest, symbols

N_CASES = 40 * int(os.environ.get("BITVEC_FUZZ", "1"))
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    63,
    64,
    65,
    255,
    2**16,
    2**31,
    2**32,
    2**63,
    2**64,
    0.5,
    "",
    "x",
    [],
    {"dict": {}},
]
CODES = symbols(20_000, 8, 256)
# Large enough to have search tables.
CASES = SAMPLES | {
    "many symbols": (lambda: changed_index(6000), SAMPLES["symbols"][1]),
    "many bits": (lambda: bitvec.Identifier.from_bits(CODES), nearest(CODES[:3] ^ 1)),
    "many sequences": (lambda: bitvec.Identifier((symbols(20_000, 12, 4) + 65).view("S12")[:, 0]), nearest("ABCD" * 3)),
}


def slots(node):
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(item, dict | list):
            yield from slots(item)


def mutate_description(description, rng):
    tree = json.loads(description)
    places = list(slots(tree))
    numbers = [(node, key) for node, key in places if type(node[key]) is int]
    node, key = rng.choice(rng.choice([places, numbers or places]))
    other, other_key = rng.choice(places)
    near = [node[key] - 1, node[key] + 1, 2 * node[key]] if type(node[key]) is int else []
    node[key] = rng.choice([rng.choice(ODD_VALUES), json.loads(json.dumps(other[other_key])), *near])
    return json.dumps(tree)


def mutate_array(array, rng):
    if not array.size or not array.ndim or rng.random() < 0.25:
        array = np.atleast_1d(array)
        reshaped = [array[:-1], array[..., :-1], array[:0], array.ravel(), array[None], np.concatenate([array] * 2)]
        return rng.choice([*reshaped, array != 0, array.view(np.uint8)])
    changed = array.copy()
    content = changed.reshape(-1).view(np.uint8)
    for _ in range(rng.choice([1, 1, 20])):
        at, length = rng.randrange(len(content)), rng.choice([1, 1, 8, len(content)])
        content[at : at + length] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
    return changed


def mutants(name, path):
    """Write each damaged file to `path` in turn."""
    CASES[name][0]().save(path)
    description, arrays = container.read(path, True, 1)
    arrays = {key: array.copy() for key, array in arrays.items() if not key.startswith("#")}
    for case in range(N_CASES):
        rng = random.Random(f"{name} {case}")
        key = rng.choice(list(arrays))
        path.unlink()
        with open(path, "wb") as file:
            if rng.random() < 0.4:
                container.write(file, mutate_description(description, rng), arrays)
            else:
                container.write(file, description, arrays | {key: mutate_array(arrays[key], rng)})
        yield case


def use(name, model):
    calls = [CASES[name][1]]
    if isinstance(model, bitvec.Identifier):
        calls += [lambda index: index.footprint(), lambda index: index.remove(index.ids[:1])]
        calls += [lambda index: index.clusters(1), lambda index: index.compact()] * ("many" not in name)
    elif isinstance(model, bitvec.Problem):
        calls.append(lambda problem: bitvec.anneal(problem, sweeps=2, seed=0, threads=1))
    elif isinstance(model, bitvec.BoltzmannMachine):
        calls.append(lambda machine: machine.sample(2, sweeps=2))
    for call in calls:
        with suppress(Exception):
            call(model)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
def test_changed_content(name, tmp_path):
    path, n_refused = tmp_path / "model.bv", 0
    for _ in mutants(name, path):
        try:
            use(name, bitvec.load(path))
        except ModelFileError:
            n_refused += 1
    assert 0 < n_refused < N_CASES
