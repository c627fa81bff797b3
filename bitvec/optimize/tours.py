"""Hopfield and Tank's encoding of the travelling salesman problem."""

import math
from typing import Any

import numpy as np

from bitvec.engine.memory import require_memory
from bitvec.optimize.problem import Problem
from bitvec.optimize.weights import from_pairs, real_array
from bitvec.sampling.couplings import Floats

MAX_CITIES = 200
# The rough tours that bound the penalty visit this many cities in all.
ROUGH_TOUR_CITIES = 400


class TourEncoding:
    """A QUBO with one variable for each city and step. City 0 always comes first, so it has none.

    At a valid state the objective is the length of the tour. `penalty` is the price of each city or step that is
    left out or doubled; the default is high enough that the best state is a tour.
    """

    def __init__(self, distances: Any, *, penalty: float | None = None) -> None:
        self.distances = real_array("distances", distances).copy()
        n = self.n_cities = len(self.distances) if self.distances.ndim else 0
        if self.distances.shape != (n, n) or not 2 <= n <= MAX_CITIES:
            raise ValueError(
                f"distances must be a square matrix of 2 to {MAX_CITIES} cities, not of shape {self.distances.shape}"
            )
        np.fill_diagonal(self.distances, 0)
        if not np.isfinite(self.distances).all():
            raise ValueError("distances must be finite; give a missing road a long one")
        if penalty is not None and not 0 < penalty < np.inf:
            raise ValueError(f"penalty must be above zero and finite, not {penalty}")
        require_memory(f"the encoding of {n} cities", 200 * n**3)
        detours, tolls = _without_tolls(self.distances)
        self.penalty = _safe_penalty(detours) if penalty is None else penalty
        self.problem = _qubo(detours, tolls, self.penalty)

    def encode(self, tour: Any) -> Any:
        """The state of a tour, such as `anneal` takes for `initial`."""
        cities = self._checked(tour)
        cities = np.roll(cities, -int(cities.argmin()))
        return np.eye(self.n_cities - 1, dtype=np.int64)[:, cities[1:] - 1].ravel()

    def decode(self, state: Any) -> list[int] | None:
        """The cities in order, from 0; or None if the state is not a tour."""
        chosen = self.problem._to_spins(state).reshape(self.n_cities - 1, -1) > 0
        if (chosen.sum(0) != 1).any() or (chosen.sum(1) != 1).any():
            return None
        return [0, *(1 + chosen.argmax(0)).tolist()]

    def length(self, tour: Any) -> float:
        """The way through the cities in this order and back to the first."""
        cities = self._checked(tour)
        return float(self.distances[cities, np.roll(cities, -1)].sum())

    def _checked(self, tour: Any) -> Any:
        cities = np.asarray(tour)
        if cities.shape != (self.n_cities,) or (np.sort(cities) != np.arange(self.n_cities)).any():
            raise ValueError(f"a tour must name each of the cities 0 to {self.n_cities - 1} once")
        return cities.astype(np.intp)


def _without_tolls(distances: Floats) -> tuple[Floats, float]:
    """The distances less a toll for leaving and entering each city, none below zero, and the sum of the tolls.

    Every tour pays each toll once, so the order of tours is unchanged. But a remote city no longer gains by being
    left out, which allows a lower penalty and so lower barriers between tours. The highest tolls are the dual
    solution of the assignment problem.
    """
    from scipy.optimize import linear_sum_assignment

    n = len(distances)
    roads = distances + np.diag(np.full(n, np.inf))
    cities, successors = linear_sum_assignment(roads)
    entering = np.zeros(n)
    for _ in range(n):
        leaving = roads[cities, successors] - entering[successors]
        entering = np.minimum(entering, (roads - leaving[:, None]).min(0))
    if (distances == distances.T).all():
        leaving = entering = (leaving + entering) / 2
    detours = distances - leaving[:, None] - entering
    np.fill_diagonal(detours, 0)
    # What rounding leaves of a zero would be taken for a weight with a scale of its own.
    detours[detours < 2**-48 * (abs(leaving).max() + abs(entering).max())] = 0
    return detours, float(leaving.sum() + entering.sum())


def _safe_penalty(detours: Floats) -> float:
    """The lesser of two prices at which the best state is a tour. A lower price anneals better.

    A state with g gaps pays at least 2g penalties. Filling a gap adds two detours, so the longest detour is enough.
    The state also holds a forest of n - 2g roads, so it is enough that it would then cost more than some tour.
    """
    from scipy.sparse.csgraph import csgraph_from_dense, minimum_spanning_tree

    if not detours.any():
        return 1
    n, typical = len(detours), float(np.median(detours[detours > 0]))
    tree = minimum_spanning_tree(csgraph_from_dense(detours, null_value=np.inf)).data
    forests = np.cumsum(np.append(np.zeros(n - len(tree)), np.sort(tree)))
    gaps, rng = np.arange(1, n // 2 + 2), np.random.default_rng(0)
    known = min(_untangled_length(detours, rng.permutation(n)) for _ in range(ROUGH_TOUR_CITIES // n))
    enough = float(((known - forests[np.maximum(0, n - 2 * gaps)]) / (2 * gaps)).max())
    # A penalty that is negligible beside the detours would be lost in rounding.
    bound = max(min(float(detours.max()), enough), typical / 10)
    # Whole weights keep the kernel exact.
    return math.floor(bound) + 1 if (2 * detours == np.rint(2 * detours)).all() else bound * 1.01


def _untangled_length(distances: Floats, tour: Any) -> float:
    """Of a tour after reversing stretches of it while that helps. The tour itself is not used."""
    both_ways = distances + distances.T
    for _ in range(10 * len(tour)):
        following = np.roll(tour, -1)
        legs = both_ways[tour, following]
        changes = both_ways[tour[:, None], tour] + both_ways[following[:, None], following] - legs[:, None] - legs
        i, j = np.unravel_index(np.triu(changes, 2).argmin(), changes.shape)
        if i == j:
            break
        tour[i + 1 : j + 1] = tour[j:i:-1]
    return float(min(distances[tour, np.roll(tour, turn)].sum() for turn in (1, -1)))


def _qubo(detours: Floats, tolls: float, penalty: float) -> Problem:
    m = len(detours) - 1
    variables = np.arange(m * m).reshape(m, m)
    lower, higher = np.triu_indices(m, 1)
    here, there = np.nonzero(~np.eye(m, dtype=bool))
    linear = np.full((m, m), -2.0 * penalty)
    linear[:, 0] += detours[0, 1:]
    linear[:, -1] += detours[1:, 0]
    terms = (
        (variables, variables, linear),
        (variables[:, lower], variables[:, higher], 2 * penalty),
        (variables[lower], variables[higher], 2 * penalty),
        (variables[here, :-1], variables[there, 1:], detours[1 + here, 1 + there, None]),
    )
    columns = zip(*(np.broadcast_arrays(*term) for term in terms), strict=True)
    first, second, values = (np.concatenate([part.ravel() for part in column]) for column in columns)
    return Problem("qubo", from_pairs(first, second, values, m * m)[0], tolls + 2 * m * penalty)
