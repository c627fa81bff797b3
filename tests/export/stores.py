"""Small models that between them use every part of the exported C."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd

from bitvec import Identifier, VectorPerceptron
from bitvec.export import planner
from tests.identify.twin import clustered

AWKWARD_IDS = ['"); abort(); /*', "*/ model_x", "??/", "a\\", "line\nbreak", "nul\0inside", "", "é😀", "%s%n"]


@contextmanager
def forced(name, seed=None):
    """Take the fastest plan with this layout or, given a seed, any plan with it."""
    fastest = planner.fastest

    def choose(fitting):
        fitting = [item for item in fitting if item[0].layout.name == name]
        return fastest(fitting) if seed is None else fitting[np.random.default_rng(seed).integers(len(fitting))][0]

    with mock.patch.object(planner, "fastest", choose):
        yield


def symbols(rng):
    return Identifier(rng.integers(0, 64, (300, 40), np.uint8))


def incomplete(rng):
    patterns = clustered(rng, 250, 70, 5, share=0.1) - 2
    patterns[rng.random(patterns.shape) < rng.choice([0, 0.02, 0.6, 1], (250, 1), p=[0.5, 0.4, 0.08, 0.02])] = -9
    index = Identifier(patterns, rng.integers(-40, 40, 250) * 2**56, missing=-9, min_overlap=0.7)
    index.remove(index.ids[:3])
    return index


def wide(rng):
    alleles = rng.integers(0, 2**64, (20, 33), np.uint64)[clustered(rng, 200, 33, 20, share=0.2), np.arange(33)]
    alleles[rng.random(alleles.shape) < 0.02] = 0
    return Identifier(alleles, [AWKWARD_IDS[i] for i in rng.integers(len(AWKWARD_IDS), size=200)], missing=0)


def texts(rng):
    words = np.array(["red", "0", "re", "*/", "é", "?", None, '"', "reds"], object)
    frame = pd.DataFrame({f"*/ {j}": words[rng.integers(9, size=120)] for j in range(9)})
    frame["count"], frame["empty"] = rng.integers(-3, 12, 120), None
    return Identifier(frame, [f"record {i}" for i in range(120)], missing=["?", 0])


def barcodes(rng):
    return Identifier(["".join(row) for row in rng.choice(list("ACGT"), (700, 10))])


def greek(rng):
    index = Identifier(["".join(row) for row in rng.choice(list("αβγ😀-"), (90, 35))], missing="-")
    index.remove([0, 17])
    return index


def long_symbols(rng):
    patterns = np.ma.MaskedArray(clustered(rng, 30, 2000, 300, share=0.01), rng.random((30, 2000)) < 0.01)
    return Identifier(patterns)


def bits(rng, count, n_bits, bitorder="big", ids=None):
    packed = np.packbits(clustered(rng, count, n_bits, 2, count // 3 + 1, 0.1), axis=1, bitorder=bitorder)
    return Identifier.from_bits(packed, ids, n_bits=n_bits, bitorder=bitorder)


INDEXES = {
    "symbols": symbols,
    "incomplete": incomplete,
    "wide": wide,
    "texts": texts,
    "barcodes": barcodes,
    "greek": greek,
    "long symbols": long_symbols,
    "tags": lambda rng: bits(rng, 587, 36),
    "fingerprints": lambda rng: bits(rng, 256, 166, "little", rng.integers(100, size=256)),
    "long bits": lambda rng: bits(rng, 40, 20_001),
}


def perceptron(rng, count, n_inputs, n_states, y=None, keys=None, **options):
    return VectorPerceptron(n_states, **options).fit(rng.integers(0, n_states, (count, n_inputs)), y, keys=keys)


PERCEPTRONS = {
    "phaseless": lambda rng: perceptron(rng, 200, 50, 32),
    "phase": lambda rng: perceptron(rng, 9, 37, 16, AWKWARD_IDS, kind="phase", n_outputs=3, n_output_states=6),
    "own keys": lambda rng: perceptron(
        rng, 60, 30, 300, np.append(rng.normal(size=59), np.inf), rng.integers(0, 9, (60, 2))
    ),
    "long phase": lambda rng: perceptron(
        rng, 150, 1100, 4, -np.arange(150), kind="phase", n_outputs=2, n_output_states=74
    ),
}
