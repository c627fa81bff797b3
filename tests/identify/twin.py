"""Brute force in plain NumPy: what every Identifier must answer."""

import math
from contextlib import contextmanager
from fractions import Fraction
from unittest import mock

import numpy as np

from bitvec.identify import planner


@contextmanager
def forced(plan):
    """Give every new segment this plan, or the one that a function makes from its encoded patterns."""
    with mock.patch.object(planner, "choose_plan", lambda encoded, *_: plan(encoded) if callable(plan) else plan):
        yield


class Twin:
    def __init__(self, patterns, ids=None, missing=None, min_overlap=0.5, rows=None):
        self.patterns, self.missing, self.min_overlap = (
            np.asarray(patterns),
            missing,
            Fraction(str(min_overlap)),
        )
        self.rows = np.arange(len(patterns)) if rows is None else np.asarray(rows)
        self.ids = self.rows if ids is None else np.asarray(ids)
        self.known = self.patterns != missing

    def counts(self, query):
        both = self.known & (query != self.missing)
        return (both & (self.patterns != query)).sum(axis=1), both.sum(axis=1)

    def needed(self, n_known):
        return max(1, math.ceil(self.min_overlap * int(n_known)))

    def ranked(self, query, limit=None):
        """(place, distance, compared) of each eligible row, nearest first."""
        distances, compared = self.counts(query)
        eligible = compared >= self.needed((query != self.missing).sum())
        places = np.flatnonzero(eligible & (distances <= (np.inf if limit is None else limit)))
        places = places[np.argsort(distances[places], kind="stable")]
        return places, distances[places], compared[places]

    def identify(self, query, max_distance=None, min_margin=1):
        places, distances, compared = self.ranked(query)
        if not len(places) or (max_distance is not None and distances[0] > max_distance):
            return -1, -1, 0, "none"
        rivals = (self.ids[places] != self.ids[places[0]]) & (distances - distances[0] < min_margin)
        return self.rows[places[0]], distances[0], compared[0], "ambiguous" if rivals.any() else "unique"

    def pairs(self, radius):
        return [
            (i, j, distance, compared)
            for i, pattern in enumerate(self.patterns)
            for j, distance, compared in zip(*self.ranked(pattern, radius), strict=True)
            if j > i and compared >= self.needed(self.known[j].sum())
        ]

    def clusters(self, radius, min_known=0.9):
        linking = self.known.sum(axis=1) >= Fraction(str(min_known)) * self.patterns.shape[1]
        pairs = self.pairs(radius)
        links = [(i, j) for i, j, *_ in pairs if linking[i] and linking[j]]
        for stray in np.flatnonzero(~linking):
            others = [(i + j - stray, distance) for i, j, distance, _ in pairs if stray in (i, j)]
            if others:
                links.append((stray, min(others, key=lambda other: (not linking[other[0]], other[1], other[0]))[0]))
        labels = np.arange(len(self.patterns))
        for i, j in links:
            if labels[i] != labels[j]:
                labels[labels == max(labels[i], labels[j])] = min(labels[i], labels[j])
        return np.unique(labels, return_inverse=True)[1]

    def check(self, index, queries, given=None, limit=None, k=3, margin=1, **options):
        """Assert that identify, search and within agree. `given` begins with the queries, as the index takes them."""
        given = queries if given is None else given
        radius = self.patterns.shape[1] if limit is None else limit
        best = index.identify(given, max_distance=limit, min_margin=margin, **options)
        nearest = index.search(given, k, max_distance=limit, **options)
        matches = index.within(given, radius, **options)
        assert len(best) == len(nearest) == len(given)
        assert (np.diff(matches.query_rows) >= 0).all()
        for i, query in enumerate(queries):
            answer = best.rows[i], best.distances[i], best.compared[i], best.status[i]
            assert answer == self.identify(query, limit, margin)
            places, distances, compared = self.ranked(query, limit)
            own = matches.query_rows == i
            for name, expected, padding in (
                ("rows", self.rows[places], -1),
                ("distances", distances, -1),
                ("compared", compared, 0),
                ("ids", self.ids[places], None),
            ):
                assert getattr(matches, name)[own].tolist() == expected.tolist()
                assert getattr(nearest, name)[i].tolist() == (expected.tolist() + [padding] * k)[:k]


def damaged(rng, patterns, n_queries, share, n_symbols):
    """Copies of stored patterns with a share of their symbols redrawn; random ones if none is stored."""
    noise = rng.integers(0, n_symbols, (n_queries, patterns.shape[1]))
    if not len(patterns):
        return noise
    return np.where(rng.random(noise.shape) < share, noise, patterns[rng.integers(len(patterns), size=n_queries)])


def clustered(rng, count, n_positions, n_symbols, n_centres=5, share=0.05):
    return damaged(rng, rng.integers(0, n_symbols, (n_centres, n_positions)), count, share, n_symbols)
