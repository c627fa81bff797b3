"""The problems of the annealing benchmarks, and the objective that counts as solving each."""

import math

import numpy as np
import scipy.sparse

import bitvec

# name: (file, best known objective)
FILES = {
    "G1": ("maxcut/G1.txt", 11624),
    "G6": ("maxcut/G6.txt", 2178),
    "G11": ("maxcut/G11.txt", 564),
    "G22": ("maxcut/G22.txt", 13359),
    "G27": ("maxcut/G27.txt", 3341),
    "G43": ("maxcut/G43.txt", 6660),
    "K2000": ("maxcut/WK2000_1.rud.gz", 33337),
    "bqp500_1": ("qubo/bqp500_1.qubo", 116586),
    "bqp500_2": ("qubo/bqp500_2.qubo", 128339),
    "bqp1000_1": ("qubo/bqp1000_1.qubo", 371438),
    "bqp1000_2": ("qubo/bqp1000_2.qubo", 354932),
    "G14": ("maxcut/G14.txt", 3064),
    "G32": ("maxcut/G32.txt", 1410),
    "G55": ("maxcut/G55.txt", 10299),
    "G70": ("maxcut/G70.txt", 9595),
    "G81": ("maxcut/G81.txt", 14060),
    "g05_100": ("maxcut/g05_100.0", 1430),
    "t3g7": ("maxcut/t3g7_5555", 28302918),
    "ising2.5-100": ("maxcut/ising2.5-100_5555", 2460049),
    "bqp250-1": ("qubo/bqp250-1.sparse", -45607),
    "gka1d": ("qubo/gka1d.sparse", -6333),
    "factoring": ("qubo/factoring.qubo", 21),
}
HEADLINE = list(FILES)[:11]
# The peers seldom or never reach the best known cut of these, so the race is to within 1% of it.
WITHIN_ONE_PERCENT = ("K2000", "G14", "G32", "G55", "G70", "G81")
TOURS = {"burma14": 3323, "gr17": 2085, "ulysses22": 7013, "bays29": 2020}


def random_graph(rng, n, degree):
    """The upper triangle of an adjacency matrix."""
    first, second = rng.integers(n, size=(2, n * degree // 2))
    ends = np.unique(np.sort([first, second], axis=0)[:, first != second], axis=1)
    return scipy.sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n, n))


def gaussian_graph(rng, n, degree):
    graph = random_graph(rng, n, degree)
    graph.data = rng.normal(size=graph.nnz)
    return bitvec.Problem.ising(graph, h=rng.normal(size=n) / 4)


def dense_gaussian(rng, n):
    return bitvec.Problem.ising(np.triu(rng.normal(size=(n, n)), 1))


def independent_set(rng, n, degree):
    return bitvec.Problem.qubo(2 * random_graph(rng, n, degree) - scipy.sparse.eye_array(n))


def assignment(rng, n):
    """Costs in [0, 1) under one-hot penalties on rows and columns."""
    same = np.ones((n, n))
    penalties = np.kron(same, np.eye(n)) + np.kron(np.eye(n), same) - 4 * np.eye(n * n)
    return bitvec.Problem.qubo(penalties + np.diag(rng.random(n * n)), offset=2 * n)


# name: (maker, target). The best that a run of 1,000 sweeps found is the target, less the share noted.
GENERATED = {
    "qubo_20": (lambda rng: bitvec.Problem.qubo(rng.normal(size=(20, 20))), -42.551971),
    "dense_200": (lambda rng: dense_gaussian(rng, 200), -2074.4432),
    "assignment_12": (lambda rng: assignment(rng, 12), 1.3294918),
    "independent_set_1000": (lambda rng: independent_set(rng, 1000, 10), -312),  # 1%
    "dense_1500": (lambda rng: dense_gaussian(rng, 1500), -43543),  # 1%
    "sparse_2000": (lambda rng: gaussian_graph(rng, 2000, 6), -3325),  # 0.5%
    "sparse_200000": (lambda rng: gaussian_graph(rng, 200_000, 6), -333_444),  # 1%
    "cut_200000": (lambda rng: bitvec.Problem.max_cut(random_graph(rng, 200_000, 6)), 475_860),  # 0.5%
}
CASES = [*FILES, *GENERATED]


def case(data, name):
    """(problem, target)."""
    if name in GENERATED:
        make, target = GENERATED[name]
        return make(np.random.default_rng(2024)), target
    path, best = FILES[name]
    problem = bitvec.read_problem(data / path, maximize=True if path.endswith(".qubo") else None)
    return problem, math.ceil(0.99 * best) if name in WITHIN_ONE_PERCENT else best


def tsplib_distances(path):
    """The distances of a TSPLIB file of geographical positions, a full matrix or a lower triangle."""
    text = path.read_text()
    n = int(text.split("DIMENSION:")[1].split()[0])
    words = text.split("_SECTION")[1].split()
    if "GEO" in text:
        positions = np.array(words[: 3 * n], float).reshape(n, 3)[:, 1:]
        degrees = np.trunc(positions)
        latitude, longitude = (3.141592 * (degrees + (positions - degrees) * 5 / 3) / 180).T
        across = np.cos(longitude[:, None] - longitude)
        apart, summed = np.cos(latitude[:, None] - latitude), np.cos(latitude[:, None] + latitude)
        angles = np.arccos(np.clip(((1 + across) * apart - (1 - across) * summed) / 2, -1, 1))
        return np.floor(6378.388 * angles + 1) * (1 - np.eye(n))
    if "FULL_MATRIX" in text:
        return np.array(words[: n * n], float).reshape(n, n)
    lower = np.zeros((n, n))
    lower[np.tril_indices(n)] = words[: n * (n + 1) // 2]
    return lower + lower.T
