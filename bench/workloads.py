"""Stores and queries for the identification benchmarks."""

import gzip
from pathlib import Path

import numpy as np

WORDNET = Path("/usr/share/wordnet")


def replace_symbols(rng, patterns, n_queries, share, n_symbols):
    """Distinct stored patterns, each symbol moved to another with this chance."""
    queries = patterns[rng.choice(len(patterns), n_queries, replace=n_queries > len(patterns))]
    moved = rng.random(queries.shape) < share
    queries[moved] = (queries[moved] + rng.integers(1, n_symbols, moved.sum())) % n_symbols
    return queries


def flip_bits(rng, packed, n_queries, share):
    flips = np.packbits(rng.random((n_queries, 8 * packed.shape[1])) < share, axis=1)
    return packed[rng.choice(len(packed), n_queries, replace=n_queries > len(packed))] ^ flips


def random_bytes(rng, count, width):
    return rng.integers(0, 256, (count, width), np.uint8)


def mnist(data, part):
    raw = gzip.decompress((data / "mnist" / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 784).copy()


def salmonella(data):
    """uint32 alleles, with 0 for a missing one."""
    import pandas

    table = pandas.read_csv(data / "alleles" / "salmonella-330.tsv.gz", sep="\t", index_col=0)
    return np.ascontiguousarray(table.fillna(0).to_numpy(np.uint32))


def barcodes(data):
    return np.array(gzip.decompress((data / "sequences" / "737K-august-2016.txt.gz").read_bytes()).split())


def glosses():
    """WordNet's definitions, from Debian's wordnet-base."""
    lines = [line for part in sorted(WORDNET.glob("data.*")) for line in part.read_text().splitlines()]
    return [line.partition(" | ")[2].strip() for line in lines if " | " in line]
