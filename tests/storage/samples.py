"""A small model of every kind, and the questions that show what it holds.

`python -m tests.storage.samples` saves them, with their answers, as the current format version's fixtures.
Run it for a new version or a new model. The fixtures of a released version must never change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import bitvec
from bitvec.storage.container import VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def symbols(n_rows, n_columns, n_states):
    """Scrambled by arithmetic, since NumPy does not promise that a seed keeps its numbers."""
    cells = np.arange(1, n_rows * n_columns + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    cells = (cells ^ cells >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(40)
    return (cells % np.uint64(n_states)).astype(np.uint8).reshape(n_rows, n_columns)


STATES, BITS = symbols(6, 24, 4), symbols(4, 48, 2)
RECORDS = pd.DataFrame({"town": ["Oslo", "Köln", None, "Oslo"], "year": [1990, -5, 7, 1990], "sex": list("fmmf")})
READS = ["".join("ACGT"[base] for base in row) for row in symbols(9, 12, 4)]


def changed_index(n_rows=40):
    index = bitvec.Identifier(symbols(n_rows, 24, 4), [f"s{row % 37}" for row in range(n_rows)], missing=3)
    index.add(STATES[::-1] // 2, list("abcdef"))
    index.remove(["s2", "b"])
    return index


def nearest(queries):
    def ask(index):
        found = index.search(queries, 3)
        status, near = index.identify(queries).status, index.within(queries, 2)
        return [found.rows, found.ids, found.distances, found.compared, status, near.rows, index.distances(queries)]

    return ask


def perceptron(**options):
    return bitvec.VectorPerceptron(4, n_outputs=2, n_output_states=4, **options)


def predictions(queries):
    return lambda model: [model.predict(queries)]


SAMPLES = {
    "symbols": (changed_index, nearest(STATES)),
    "records": (lambda: bitvec.Identifier(RECORDS, [7, -1, 7, 2**40]), nearest(RECORDS)),
    "sequences": (lambda: bitvec.Identifier(READS, missing="N"), nearest(READS[:3])),
    "bits": (
        lambda: bitvec.Identifier.from_bits(symbols(20, 5, 128), n_bits=39, bitorder="little"),
        nearest(symbols(4, 5, 64)),
    ),
    "perceptron": (lambda: perceptron().fit(STATES, list("uvwxyz")), predictions(STATES)),
    "phase_perceptron": (lambda: perceptron(kind="phase", binarized=False).fit(STATES), predictions(STATES)),
    "network": (lambda: bitvec.VectorNetwork(4).fit(STATES[:2, :10]), predictions(STATES[:, :10])),
    "committee": (
        lambda: bitvec.Committee(4, n_members=2, n_outputs=2, n_output_states=4).fit(STATES),
        predictions(STATES),
    ),
    "mapping": (lambda: bitvec.BinaryMapping(2, perceptron()).fit(BITS), predictions(BITS)),
    "hopfield": (lambda: bitvec.Hopfield().fit(BITS[:3]), predictions(BITS)),
    "willshaw": (lambda: bitvec.Willshaw().fit(STATES == 0), lambda model: [model.recall(STATES == 0)]),
    "boltzmann": (
        lambda: bitvec.BoltzmannMachine(6, 3, seed=1).fit(BITS[:, :6], steps=5),
        lambda model: [model.weights, model.biases],
    ),
    "problem": (
        lambda: bitvec.Problem.qubo({("a", "b"): 2.5, ("b", "c"): -1, ("a", "a"): -3}),
        lambda problem: [problem.objective({"a": 1, "b": 1, "c": bit}) for bit in (0, 1)],
    ),
}


def answers(name, model):
    return [np.asanyarray(answer).tolist() for answer in SAMPLES[name][1](model)]


if __name__ == "__main__":
    folder = FIXTURES / f"v{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (make, _) in SAMPLES.items():
        model = make()
        model.save(folder / f"{name}.bv")
        (folder / f"{name}.json").write_text(json.dumps(answers(name, model)) + "\n")
