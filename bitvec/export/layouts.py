"""The three ways in which exported C can search a store, and the tables of each."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import ClassVar

import numpy as np

from bitvec.engine.memory import narrowed
from bitvec.export.coding import Store
from bitvec.export.source import Constants, aligned, c_type
from bitvec.identify.cells import Array

HASH_FACTOR = 0x9E3779B1


@dataclass(frozen=True)
class Chunks:
    """Disjoint runs of positions, whose keys fall into buckets. The twin of chunks.h."""

    starts: Array
    length: int
    n_planes: int
    bucket_bits: int

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def hashed(self) -> bool:
        return self.length * self.n_planes > self.bucket_bits

    @property
    def n_buckets(self) -> int:
        return 1 << self.bucket_bits

    @property
    def straddling(self) -> bool:
        return bool((self.starts % 32 + self.length > 32).any())

    @property
    def switches(self) -> dict[str, bool]:
        return {"HASHED": self.hashed, "STRADDLING": self.straddling}

    def keys(self, planes: Array) -> tuple[Array, Array]:
        """[pattern, chunk]: the key, and whether every position in it is known."""
        first, shifts = self.starts // 32, (self.starts % 32).astype(np.uint32)
        second, mask = np.minimum(first + 1, planes.shape[1] - 1), np.uint32(2**self.length - 1)

        def bits_of(plane: int) -> Array:
            bits: Array = planes[:, first, plane] >> shifts
            return (bits | planes[:, second, plane] << 1 << (31 - shifts) if self.straddling else bits) & mask

        keys = bits_of(0)
        for plane in range(1, self.n_planes):
            keys |= bits_of(plane) << plane * self.length
        return keys, bits_of(-1) == mask if planes.shape[2] > self.n_planes else np.ones(keys.shape, bool)

    def buckets_of(self, keys: Array) -> Array:
        return keys * np.uint32(HASH_FACTOR) >> 32 - self.bucket_bits if self.hashed else keys

    def buckets(self, planes: Array) -> Array:
        """[pattern, chunk], with n_buckets where a position is unknown."""
        keys, whole = self.keys(planes)
        return np.where(whole, self.buckets_of(keys), np.uint32(self.n_buckets))

    def select(self, chosen: Array | slice) -> "Chunks":
        return Chunks(self.starts[chosen], self.length, self.n_planes, self.bucket_bits)

    def constants(self) -> Constants:
        defines: dict[str, int | str] = {
            "N_CHUNKS": len(self),
            "CHUNK_LENGTH": self.length,
            "BUCKET_BITS": self.bucket_bits,
            "HASH_FACTOR": f"UINT32_C({HASH_FACTOR:#x})",
        }
        return Constants({}, defines, tables={"chunk_starts": narrowed(self.starts)})

    @property
    def n_bytes(self) -> int:
        return aligned(narrowed(self.starts).nbytes)


def counting_constants(n_terms: int, n_words: int) -> Constants:
    """What counting.h needs in order to add some of a column's words, after which come empty ones."""
    defines: dict[str, int | str] = {"COUNT_BITS": count_bits(n_terms), "EMPTY_OFFSET": n_words}
    return Constants({}, defines | {"COLUMN_LENGTH": n_words + 1}, {"Offset": c_type(offset_type(n_words))})


def count_bits(n_terms: int) -> int:
    return max(4, n_terms.bit_length())


def offset_type(n_words: int) -> "np.dtype[np.integer]":
    return np.min_scalar_type(n_words)


@dataclass(frozen=True)
class Scan:
    name: ClassVar[str] = "scan"

    @property
    def switches(self) -> dict[str, bool]:
        return {}

    def n_bytes(self, store: Store) -> int:
        return 0

    def stack_bytes(self, store: Store) -> int:
        return 0

    def constants(self, store: Store) -> Constants:
        return Constants()

    def describe(self, store: Store) -> str:
        return "a scan of bit-planes"


@dataclass(frozen=True)
class Table:
    name: ClassVar[str] = "table"
    chunks: Chunks
    group_size: int

    @property
    def switches(self) -> dict[str, bool]:
        return self.chunks.switches | {"TABLE": True}

    def n_columns(self, store: Store) -> int:
        return -(-store.count // (32 * self.group_size))

    @property
    def n_words(self) -> int:
        return len(self.chunks) * self.chunks.n_buckets

    def n_bytes(self, store: Store) -> int:
        return 4 * self.n_columns(store) * (self.n_words + 1) + self.chunks.n_bytes

    def stack_bytes(self, store: Store) -> int:
        offsets = -(-len(self.chunks) // 8) * 8 * offset_type(self.n_words).itemsize
        return offsets + aligned(2 * self.n_columns(store)) + 4 * count_bits(len(self.chunks))

    def constants(self, store: Store) -> Constants:
        n_columns, n_buckets = self.n_columns(store), self.chunks.n_buckets
        column, place = np.divmod(np.arange(store.count) // self.group_size, 32)
        bits = np.uint32(1) << place.astype(np.uint32)
        synapses = np.zeros((n_columns, self.n_words + 1), np.uint32)
        for chunk in range(len(self.chunks)):
            words = np.zeros((n_columns, n_buckets + 1), np.uint32)
            np.bitwise_or.at(
                words, (column, self.chunks.select(slice(chunk, chunk + 1)).buckets(store.planes)[:, 0]), bits
            )
            # A pattern with an unknown position could be in any bucket.
            synapses[:, chunk * n_buckets : (chunk + 1) * n_buckets] = words[:, :-1] | words[:, -1:]
        own = Constants(
            self.switches, {"GROUP_SIZE": self.group_size, "N_COLUMNS": n_columns}, {}, {"synapses": synapses}
        )
        return self.chunks.constants() | counting_constants(len(self.chunks), self.n_words) | own

    def describe(self, store: Store) -> str:
        return (
            f"a synapse table of {len(self.chunks):,} chunks of {self.chunks.length}, for groups of {self.group_size}"
        )


@cache
def ring_flips(length: int, n_planes: int, ring: int) -> Array:
    """The masks that turn a key into each key that differs from it in `ring` positions."""
    changes = [
        sum((code >> plane & 1) << plane * length for plane in range(n_planes))
        for code in range(1, 2**n_planes if ring else 1)
    ]
    flips = [
        sum(change << position for change, position in zip(chosen, positions, strict=True))
        for positions in combinations(range(length), ring)
        for chosen in product(changes, repeat=ring)
    ]
    return np.array(flips, np.uint32)


@dataclass(frozen=True)
class Lists:
    name: ClassVar[str] = "lists"
    chunks: Chunks
    n_rings: int

    @property
    def switches(self) -> dict[str, bool]:
        return self.chunks.switches | {"LISTS": True}

    def rings(self) -> Constants:
        rings = [ring_flips(self.chunks.length, self.chunks.n_planes, ring) for ring in range(self.n_rings)]
        tables = {"flips": np.concatenate(rings), "ring_starts": np.cumsum([0, *map(len, rings)])}
        return Constants(
            defines={"N_RINGS": self.n_rings}, tables={name: narrowed(table) for name, table in tables.items()}
        )

    def n_bytes(self, store: Store) -> int:
        width = len(self.chunks) * np.min_scalar_type(store.count).itemsize
        listed = aligned(width * store.count) + aligned(width * (self.chunks.n_buckets + store.incomplete + 1))
        return listed + self.rings().n_bytes + self.chunks.n_bytes

    def stack_bytes(self, store: Store) -> int:
        return 0

    def constants(self, store: Store) -> Constants:
        slot_type, n_buckets = np.min_scalar_type(store.count), self.chunks.n_buckets + store.incomplete
        members = np.empty((len(self.chunks), store.count), slot_type)
        starts = np.zeros((len(self.chunks), n_buckets + 1), slot_type)
        for chunk in range(len(self.chunks)):
            buckets = self.chunks.select(slice(chunk, chunk + 1)).buckets(store.planes)[:, 0]
            members[chunk] = buckets.argsort(kind="stable")
            starts[chunk, 1:] = np.bincount(buckets, minlength=n_buckets).cumsum()
        tables = {"members": members, "bucket_starts": starts}
        own = Constants(self.switches, {"N_BUCKETS": n_buckets}, {"Slot": c_type(slot_type)}, tables)
        return self.chunks.constants() | self.rings() | own

    def describe(self, store: Store) -> str:
        return (
            f"lists of {len(self.chunks):,} chunks of {self.chunks.length}, "
            f"which prove distances up to {len(self.chunks) * self.n_rings - 1:,}"
        )


Layout = Scan | Table | Lists
