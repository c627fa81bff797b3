"""The store against itself: pairs in chunks, and single-linkage clusters in memory proportional to its rows."""

from collections.abc import Iterator

import numpy as np

from bitvec.engine.threads import Progress
from bitvec.identify.cells import Array
from bitvec.identify.snapshot import Snapshot

CELLS_A_CHUNK = 1 << 24
MATCHES_A_CHUNK = 1 << 21
# A row with this many neighbours is in a crowd, whose pairs may be too many to list.
CROWD = 96


def rows_a_chunk(snapshot: Snapshot) -> int:
    return min(max(16, CELLS_A_CHUNK // snapshot.schema.n_positions), MATCHES_A_CHUNK // CROWD)


def chunks(snapshot: Snapshot, rows: Array) -> Iterator[Array]:
    step = rows_a_chunk(snapshot)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def find_pairs(
    snapshot: Snapshot, radius: int, min_overlap: float, threads: int | None, progress: Progress | None
) -> Iterator[Array]:
    """Chunks of [field, pair], each of about MATCHES_A_CHUNK pairs at most."""
    rows, done, length = snapshot.live_rows(), 0, 16
    while done < len(rows):
        queries = rows[done : done + length]
        # Every query may stop at its share of the chunk. The chunk then ends before the first that did.
        enough = 0 if length == 1 else 2 * MATCHES_A_CHUNK // length
        found = snapshot.within(snapshot.queries_of(queries), radius, min_overlap, threads, mutual=True, enough=enough)
        counts = np.bincount(found[3], minlength=len(queries))
        n_whole = int(np.append(counts >= enough, True).argmax()) if enough else 1
        found = found[:, : counts[:n_whole].sum()]
        found[3] = queries[found[3]]
        done += n_whole
        longest = min(rows_a_chunk(snapshot), MATCHES_A_CHUNK // max(1, int(counts.max())))
        length = max(1, min(longest, 4 * length if n_whole == len(queries) else length // 2))
        if progress is not None:
            progress(done, len(rows))
        later = found[:, found[0] > found[3]]
        if later.size:
            yield later


class Forest:
    """Disjoint sets of rising rows. Each set's root is its first row's place."""

    def __init__(self, rows: Array) -> None:
        self.rows, self.parents = rows, np.arange(len(rows))

    def places(self, rows: Array) -> Array:
        gapless = self.rows[-1] - self.rows[0] + 1 == len(self.rows)
        return rows - self.rows[0] if gapless else self.rows.searchsorted(rows)

    def roots(self, places: Array) -> Array:
        while not np.array_equal(self.parents[self.parents[places]], self.parents[places]):
            above = self.parents[places]
            self.parents[above] = self.parents[self.parents[above]]
            self.parents[places] = self.parents[above]
        return self.parents[places]

    def link(self, first_rows: Array, second_rows: Array) -> None:
        first, second = self.places(first_rows), self.places(second_rows)
        while len(first):
            first, second = np.split(self.roots(np.concatenate([first, second])), 2)
            apart = first != second
            first, second = np.minimum(first[apart], second[apart]), np.maximum(first[apart], second[apart])
            np.minimum.at(self.parents, second, first)

    def labels(self) -> Array:
        roots = self.roots(np.arange(len(self.rows)))
        labels: Array = (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
        return labels


def find_clusters(
    snapshot: Snapshot,
    radius: int,
    min_overlap: float,
    min_known: float,
    threads: int | None,
    progress: Progress | None,
) -> Array:
    rows = snapshot.live_rows()
    if not len(rows):
        return np.empty(0, np.int64)
    n_known = np.concatenate([s.patterns.n_known(s.patterns.slots_of(s.live_ranks())) for s in snapshot.segments])
    linking = n_known >= min_known * snapshot.schema.n_positions - 1e-7
    forest = Forest(rows)
    link_neighbours(forest, snapshot, rows[linking], radius, min_overlap, threads, progress)
    # A row that knows too little has one link only: to the nearest row that does link, else to the nearest other.
    strays = rows[~linking]
    for candidates in (rows[linking], strays) if len(strays) else ():
        among, left = snapshot.masked(candidates), [strays[:0]]
        for chunk in chunks(snapshot, strays):
            out = np.empty((3, len(chunk), 2), np.int64)
            among.nearest(snapshot.queries_of(chunk), radius, min_overlap, out, 0, threads, None, mutual=True)
            nearest = np.where(out[0, :, 0] == chunk, out[0, :, 1], out[0, :, 0])
            forest.link(chunk[nearest >= 0], nearest[nearest >= 0])
            left.append(chunk[nearest < 0])
        strays = np.concatenate(left)
    if progress is not None:
        progress(len(rows), len(rows))
    return forest.labels()


def link_neighbours(
    forest: Forest,
    snapshot: Snapshot,
    rows: Array,
    radius: int,
    min_overlap: float,
    threads: int | None,
    progress: Progress | None,
) -> None:
    """Link these rows to their neighbours among them.

    A crowd is flooded instead: each row that the flood reaches is claimed, so that it is found only once.
    """
    unclaimed = snapshot.masked(rows)
    flooded = np.zeros(len(forest.rows), bool)
    n_done = 0

    def advance(n_rows: int) -> None:
        nonlocal n_done
        n_done += n_rows
        if progress is not None:
            progress(min(n_done, len(rows)), len(forest.rows))

    def flood(seed: Array) -> None:
        frontier = seed
        while len(frontier) and any(segment.live is not None and segment.live.any() for segment in unclaimed.segments):
            found = [
                unclaimed.within(snapshot.queries_of(chunk), radius, min_overlap, threads, mutual=True, claim=True)[0]
                for chunk in chunks(snapshot, frontier)
            ]
            reached = np.unique(np.concatenate(found))
            frontier = reached[~flooded[forest.places(reached)]]
            flooded[forest.places(frontier)] = True
            forest.link(np.repeat(seed, len(frontier)), frontier)
            advance(len(frontier))

    start, length = 0, 64
    while start < len(rows):
        chunk = rows[start : start + length]
        start += length
        chunk = chunk[~flooded[forest.places(chunk)]]
        if not len(chunk):
            continue
        found = unclaimed.within(snapshot.queries_of(chunk), radius, min_overlap, threads, mutual=True, enough=CROWD)
        forest.link(chunk[found[3]], found[0])
        crowded = np.bincount(found[3], minlength=len(chunk)) >= CROWD
        advance(int((~crowded).sum()))
        # Rows of a crowd that is not yet flooded are wasted queries, so chunks stay short among them.
        length = min(2 * length, rows_a_chunk(snapshot)) if 8 * crowded.sum() < len(chunk) else 64
        for seed, place in zip(chunk[crowded], forest.places(chunk[crowded]), strict=True):
            if not flooded[place]:
                flood(np.array([seed]))
