"""Chooses the fastest layout within the flash and RAM, by counting what damaged copies of the patterns would cost."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from bitvec.export import costs
from bitvec.export.coding import Store, packed_words
from bitvec.export.layouts import Chunks, Layout, Lists, Scan, Table, ring_flips
from bitvec.identify.cells import Array

N_QUERIES = 48
# Queries are planned for at these shares of the distance at which a pattern's neighbours begin.
DAMAGE_SHARES = np.array([0.1, 0.25, 0.4, 0.55])
SAMPLE_CELLS, SAMPLE_PATTERNS = 1 << 22, 1 << 14
GROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
TABLE_CHUNK_LENGTHS, TABLE_BUCKET_BITS = (1, 2, 3, 4, 6, 8, 12, 16), (4, 5, 6, 8, 10)
CHUNK_SHARES = np.array([0.125, 0.25, 0.35, 0.5, 0.75, 1])
MOST_CHUNKS, MOST_LISTS, MOST_FLIPS = 4096, 128, 2048
# Flash is worth more than this much speed.
TOLERANCE = 1.05


class Plan(NamedTuple):
    layout: Layout
    instructions: Array
    """For each trial query."""

    @property
    def cost(self) -> float:
        """The geometric mean over the distances, so that a hard one that no layout prunes does not decide."""
        return float(np.exp(np.log(self.instructions.reshape(-1, len(DAMAGE_SHARES)).mean(axis=0)).mean()))


class Planner:
    """`store` is in the order of its rows, and `grouped` in the order that a table would give it."""

    def __init__(self, store: Store, grouped: Array, model: costs.Costs, distance: int | None) -> None:
        self.store, self.grouped, self.costs = store, grouped, model
        self.random = np.random.default_rng(0)
        self.origins = self.random.integers(store.count, size=N_QUERIES)
        """The slot in `grouped` that each query is a damaged copy of."""
        self.distances = self.likely_distances() if distance is None else np.full(N_QUERIES, distance)
        self.queries = self.damaged()
        others = self.sample(SAMPLE_CELLS // (N_QUERIES * grouped[0].size))
        self.n_words = np.array(
            [
                1 + (self.differences(query, others).cumsum(axis=1)[:, :-1] <= limit).sum(axis=1).mean()
                for query, limit in zip(self.queries, self.distances, strict=True)
            ]
        )
        """For each query, the mean words that rule a pattern out."""
        self.scan = store.count * model.pattern(self.n_words)

    def sample(self, count: int) -> Array:
        step = -(-self.store.count // min(max(count, 16), SAMPLE_PATTERNS))
        return self.grouped[::step]

    def differences(self, query: Array, planes: Array) -> Array:
        """[pattern, word]"""
        differing = planes[:, :, 0] ^ query[:, 0]
        for plane in range(1, self.store.n_planes):
            differing |= planes[:, :, plane] ^ query[:, plane]
        if self.store.incomplete:
            differing &= planes[:, :, -1] & query[:, -1]
        counts: Array = np.bitwise_count(differing)
        return counts

    def likely_distances(self) -> Array:
        nearest, typical = [], []
        for origin in self.origins[:9]:
            apart = self.differences(self.grouped[origin], self.grouped).sum(axis=1)
            nearest.append(apart.min(initial=self.store.n_positions, where=apart > 0))
            typical.append(np.median(apart))
        # In clustered data, a new pattern is often much further away than a stored one's neighbour.
        reach = max(np.median(nearest), np.median(typical) / 4)
        return np.resize(np.rint(DAMAGE_SHARES * reach).astype(np.int64), N_QUERIES)

    def damaged(self) -> Array:
        queries, n_planes = self.grouped[self.origins], self.store.n_planes
        for query, distance in zip(queries, self.distances, strict=True):
            changes = np.zeros((1, self.store.n_positions), np.uint32)
            places = self.random.choice(changes.size, distance, replace=False)
            changes[0, places] = self.random.integers(1, 2**n_planes, distance)
            for plane in range(n_planes):
                query[:, plane] ^= packed_words(changes >> plane & 1)[0]
        return queries

    def chunks(self, length: int, bucket_bits: int, most: int) -> Chunks:
        """The chunks of the kept words, those that tell the patterns apart best coming first."""
        end = min(self.store.n_positions, 32 * self.costs.kept_words)
        starts = np.arange(0, end - length + 1, length)[:MOST_CHUNKS]
        chunks = Chunks(starts, length, self.store.n_planes, bucket_bits)
        if len(chunks) == 1:
            return chunks
        buckets = chunks.buckets(self.sample(min(256, SAMPLE_CELLS // 16 // len(chunks))))
        shared = sum((buckets[shift:] == buckets[:-shift]).mean(axis=0) for shift in range(1, len(buckets), 16))
        wild = (buckets == chunks.n_buckets).mean(axis=0)
        return chunks.select(np.argsort(shared + 8 * wild, kind="stable")[:most])

    def plans(self, room: int) -> Iterator[Plan]:
        """Every layout worth a look. Those whose tables are far past `room` may be left out."""
        yield Plan(Scan(), self.costs.start + self.scan)
        n_planes = self.store.n_planes
        longest = min(32 // n_planes, self.store.n_positions)
        for length in TABLE_CHUNK_LENGTHS:
            key_bits = length * n_planes
            if length <= longest and (length == 1 or key_bits <= 24):
                for bucket_bits in sorted({min(bits, key_bits) for bits in TABLE_BUCKET_BITS}):
                    yield from self.tables(self.chunks(length, bucket_bits, MOST_CHUNKS))
        size_bits = self.store.count.bit_length()
        most = min(MOST_LISTS, room // (self.store.count * np.min_scalar_type(self.store.count).itemsize))
        # Of the lengths that give the same number of chunks, the longest is the best.
        lengths = {self.store.n_positions // length: length for length in range(1, longest + 1)}
        for length in lengths.values() if most else ():
            for bucket_bits in sorted({min(max(1, size_bits - less), length * n_planes) for less in (0, 1, 3)}):
                yield from self.lists(self.chunks(length, bucket_bits, most))

    def tables(self, chunks: Chunks) -> Iterator[Plan]:
        store, block = self.store, GROUP_SIZES[-1]
        n_blocks = -(-store.count // block)
        chosen = np.arange(0, n_blocks, -(-n_blocks // max(2, SAMPLE_CELLS // (block * N_QUERIES * len(chunks)))))
        slots = np.minimum((chosen[:, None] * block + np.arange(block)).ravel(), store.count - 1)
        stored, asked = chunks.buckets(self.grouped[slots]).T, chunks.buckets(self.queries).T[:, None, :]
        counts = np.unique(np.ceil(CHUNK_SHARES * len(chunks)).astype(int))
        # [chunk, group, query]
        missed = (stored[:, :, None] != asked) & (stored != chunks.n_buckets)[:, :, None] & (asked != chunks.n_buckets)
        for size in GROUP_SIZES:
            missed = missed[:, ::2] & missed[:, 1::2] if size > 1 else missed
            others = (slots[::size, None] // size != self.origins // size) & (slots[::size, None] < store.count - 1)
            n_groups, misses = -(-store.count // size), np.zeros(others.shape, np.uint16)
            for begin, count in zip([0, *counts], counts.tolist(), strict=False):
                misses += missed[begin:count].sum(axis=0, dtype=np.uint16)
                layout = Table(chunks.select(slice(count)), size)
                share = ((misses <= self.distances) & others).sum(axis=0) / np.maximum(1, others.sum(axis=0))
                visited, n_columns = 1 + share * (n_groups - 1), layout.n_columns(store)
                columns = n_columns + np.minimum(visited, n_columns - 1)
                summing = columns * (costs.COLUMN + costs.SYNAPSE * count) + 7 * n_columns * (columns - n_columns + 2)
                group = costs.GROUP + min(size, store.count) * self.costs.pattern(self.n_words, size)
                yield Plan(layout, self.costs.start + count * self.costs.key + summing + visited * group)

    def lists(self, chunks: Chunks) -> Iterator[Plan]:
        store, sample = self.store, self.sample(SAMPLE_CELLS // 16 // len(chunks))
        stored, (keys, whole) = chunks.buckets(sample), chunks.keys(self.queries)
        offsets = np.arange(len(chunks)) * (chunks.n_buckets + 1)
        loads = np.bincount((stored + offsets).ravel(), minlength=offsets[-1] + chunks.n_buckets + 1)
        scale, member = store.count / len(sample), costs.MEMBER + self.costs.pattern(self.n_words, 4)[:, None]
        steps = []
        for ring in range(chunks.length + 1):
            n_flips = comb(chunks.length, ring) * (2**store.n_planes - 1) ** ring
            if ring and n_flips > min(MOST_FLIPS, store.count):
                break
            flips = ring_flips(chunks.length, store.n_planes, ring)
            # A long ring is judged by a part of it.
            probed = chunks.buckets_of(keys[:, :, None] ^ flips[:: 1 + n_flips // 32])
            listed = loads[probed + offsets[:, None]].mean(axis=2) * n_flips
            listed += 0 if ring else loads[offsets + chunks.n_buckets]
            step = whole * (n_flips * costs.PROBE + listed * scale * member) + self.costs.key
            if ring and step.mean() > self.scan.mean() / 4:
                break
            steps.append(step)
        for count in sorted({*range(1, min(16, len(chunks))), *np.ceil(CHUNK_SHARES * len(chunks)).astype(int)}):
            # Rings that would cost more than half a scan are left to the scan.
            totals = np.cumsum([step[:, :count].sum(axis=1).mean() for step in steps])
            n_rings = max(1, int((totals <= self.scan.mean() / 2).sum()))
            spent = np.hstack([step[:, :count] for step in steps[:n_rings]])
            proven = np.tile(whole[:, :count], n_rings).cumsum(axis=1)
            needed = proven - np.tile(whole[:, :count], n_rings) <= self.distances[:, None]
            cost = (spent * needed).sum(axis=1) + self.scan * (proven[:, -1] <= self.distances)
            yield Plan(Lists(chunks.select(slice(count)), n_rings), self.costs.start + cost)


def fastest(fitting: list[tuple[Plan, int]]) -> Plan:
    """The smallest, among plans with their sizes, of those that are about as fast as any."""
    ranked = sorted(fitting, key=lambda item: item[1])
    prices = np.array([plan.cost for plan, _ in ranked])
    return ranked[int((prices <= TOLERANCE * prices.min()).argmax())][0]
