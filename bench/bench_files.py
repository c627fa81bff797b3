"""Model files, readers and whole commands. Inputs are generated, apart from the Salmonella table."""

import os
import subprocess
import sys
from time import perf_counter

import numpy as np
import pandas as pd
import pytest

import bitvec
from bench.timing import best_seconds, format_ratio, format_seconds
from bitvec.engine.memory import format_bytes
from bitvec.readers import read
from bitvec_ext.cells import Cells
from bitvec_ext.lines import join_rows

BASES = np.frombuffer(b"ACGT", np.uint8)
# A child's peak memory starts from its parent's, so a small process in between does the measuring.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def command(*arguments):
    python("-m", "bitvec", *arguments)


def seconds_and_peak(*arguments):
    began = perf_counter()
    line = [sys.executable, "-c", MEASURED, sys.executable, "-m", "bitvec", *map(str, arguments)]
    peak = int(subprocess.check_output(line))
    return perf_counter() - began, peak


def hex_cells(packed):
    return Cells.from_letters(np.frombuffer(packed.tobytes().hex().encode(), np.uint8).reshape(len(packed), -1))


def evolved_alleles(n_isolates, n_loci, rng):
    """Most isolates descend from an earlier one, near or far. Each change is a new allele; 1% are missing."""
    table, n_alleles = np.empty((n_isolates, n_loci), np.uint16), np.full(n_loci, 40, np.uint16)
    for row in range(n_isolates):
        if row == 0 or rng.random() < 0.004:
            table[row] = rng.integers(1, 41, n_loci)
            continue
        table[row] = table[rng.integers(row)]
        loci = rng.choice(n_loci, min(n_loci, rng.geometric(0.2 if rng.random() < 0.7 else 0.015)), replace=False)
        n_alleles[loci] += 1
        table[row, loci] = n_alleles[loci]
    table.reshape(-1)[rng.integers(0, table.size, table.size // 100)] = 0
    return table


def write_alleles(path, table):
    with open(path, "wb") as file:
        file.write("\t".join(["FILE", *(f"locus{j}" for j in range(table.shape[1]))]).encode() + b"\n")
        for start in range(0, len(table), 1000):
            rows = table[start : start + 1000].astype(np.int64)
            file.write(join_rows([Cells.from_list([f"s{start + i}" for i in range(len(rows))]), rows], False))


def test_public_files_read_correctly(data):
    """Beside plain readings of the same files, and beside their published values."""
    for path in (data / "alleles").iterdir():
        calls = pd.read_csv(path, sep="\t", index_col=0, dtype=str).drop(columns="ST", errors="ignore")
        found = read(path)
        assert (found.ids, list(found.patterns.columns)) == (list(map(str, calls.index)), list(calls.columns))
        calls = calls[:300].stack().fillna("").str.extract(r"^(?:INF-)?([0-9a-f]+)$")[0].fillna("0")
        assert found.patterns[:300].astype(object).fillna(0).astype(str).stack().tolist() == calls.tolist()
    assert read(data / "alleles" / "boring.tab").index().distances()[0].tolist() == [0, 3, 2, 3, 1]

    haystack = read(data / "hashes" / "haystack.txt").index()
    distances = haystack.distances(read(data / "hashes" / "needles.txt", haystack).patterns)
    assert (distances.shape, (distances == 0).sum(), (distances <= 31).sum()) == ((100, 1350), 50, 250)
    assert read(data / "hashes" / "PDQMD5TestData.csv", skip_invalid=True).n_skipped == 2

    shapes = {
        "hashes/video-frames.csv.gz": (14_288, 256),
        "hashes/chebi_rdmaccs.fps": (2_000, 166),
        "hashes/chebi_queries.fps.gz": (154, 166),
        "sequences/737K-august-2016.txt.gz": (737_280, 16),
        "sequences/mageck_demo_library.txt": (2_550, 20),
        "records/dataset4a.csv": (5_000, 10),
        "records/dataset4b.csv": (5_000, 10),
        "records/agaricus-lepiota.data": (8_124, 23),
        "mnist/t10k-images-idx3-ubyte.gz": (10_000, 784),
    }
    for name, shape in shapes.items():
        index = read(data / name).index()
        assert (len(index), index.n_positions) == shape
    mushrooms = data / "records" / "agaricus-lepiota.data"
    assert read(mushrooms).patterns.isna().sum().sum() == mushrooms.read_text().count("?")


def test_help(race):
    peers = {'python -c "import numpy"': (lambda: python("-c", "import numpy"), 1)}
    race("bitvec --help", (lambda: command("--help"), 1), peers, rounds=7)


def test_index_salmonella(race, data, tmp_path):
    path = data / "alleles" / "salmonella-330.tsv.gz"
    peers = {"pandas.read_csv": (lambda: python("-c", f"import pandas; pandas.read_csv({str(path)!r}, sep='\\t')"), 1)}
    race("bitvec index, Salmonella", (lambda: command("index", path, "-o", tmp_path / "store.bv"), 1), peers)


def test_cluster_large_table(report, tmp_path):
    import numkong

    table = evolved_alleles(50_000, 3_000, np.random.default_rng(0))
    path, store = tmp_path / "alleles.tsv", tmp_path / "store.bv"
    write_alleles(path, table)
    # One tile of the scan, small enough to stay in cache, scaled to each pair once.
    tile = best_seconds(lambda: numkong.cdist(table[:500], table[500:2500], metric="jaccard", threads=1))
    scan = tile / (500 * 2000) * len(table) * (len(table) - 1) / 2
    steps = [
        seconds_and_peak("index", path, "-o", store, "--threads", 1),
        seconds_and_peak("cluster", store, "--radius", 10, "--threads", 1),
    ]
    seconds, peak = sum(step[0] for step in steps), max(step[1] for step in steps)
    work = f"bitvec index, then cluster, 50,000 x 3,000 (peak {format_bytes(peak)})"
    report(work, format_seconds(seconds), "NumKong all pairs", format_seconds(scan), format_ratio(scan / seconds))


def test_streamed_queries(report, tmp_path):
    rng = np.random.default_rng(1)
    barcodes = BASES[rng.integers(0, 4, (100_000, 16))]
    queries = barcodes[rng.integers(0, len(barcodes), 1_000_000)]
    queries[::10, 5] = ord("A")
    store, path = tmp_path / "store.bv", tmp_path / "queries.txt"
    bitvec.Identifier(barcodes.view("S16")[:, 0]).save(store)
    for millions in (1, 10):
        path.write_bytes(join_rows([Cells.from_letters(queries)], False) * millions)
        seconds, peak = seconds_and_peak("identify", store, path, "--max-distance", 1)
        report(f"bitvec identify, {millions}M barcodes (peak {format_bytes(peak)})", format_seconds(seconds))


def test_save_and_load(report, tmp_path):
    index = bitvec.Identifier.from_bits(np.random.default_rng(2).integers(0, 256, (1_000_000, 32), np.uint8))
    path = tmp_path / "store.bv"
    report("save, 1M x 256 bits", format_seconds(best_seconds(lambda: index.save(path))))
    plain_read = best_seconds(path.read_bytes)
    for verify in (True, False):
        seconds = best_seconds(lambda verify=verify: bitvec.load(path, verify=verify, threads=1))
        work = f"load, {format_bytes(os.path.getsize(path))}, verify={verify}"
        report(
            work,
            format_seconds(seconds),
            "reading its bytes",
            format_seconds(plain_read),
            format_ratio(plain_read / seconds),
        )


@pytest.mark.parametrize("kind", ["hashes", "alleles", "records", "reads"])
def test_readers(kind, race, tmp_path):
    """Each peer is the usual way to get the same patterns."""
    import dnaio

    rng, path = np.random.default_rng(3), tmp_path / "input.txt"
    if kind == "hashes":
        path.write_bytes(join_rows([hex_cells(rng.integers(0, 256, (1_000_000, 32), np.uint8))], False))
        work, name = "1M hex hashes", "bytes.fromhex by line"

        def peer():
            with open(path) as lines:
                return b"".join(bytes.fromhex(line) for line in lines)
    elif kind == "alleles":
        write_alleles(path, evolved_alleles(3_000, 3_000, rng))
        path.write_bytes(path.read_bytes().replace(b"\t0", b"\tLNF").replace(b"\t4", b"\tINF-4"))
        work, name = "3,000 x 3,000 chewBBACA calls", "pandas.read_csv, then replace"

        def peer():
            frame = pd.read_csv(path, sep="\t", index_col=0, dtype=str)
            return frame.apply(lambda calls: calls.str.removeprefix("INF-").replace("LNF", "0").astype("uint32"))
    elif kind == "records":
        words = np.array([f"word{number}" for number in range(50_000)], object)
        columns = {f"field{j}": words[rng.zipf(1.3, 500_000) % 3 ** (j + 1) % len(words)] for j in range(10)}
        pd.DataFrame(columns).to_csv(path, index_label="id")
        work, name = "500,000 records of 10 words", "pandas.read_csv, as categories"

        def peer():
            return pd.read_csv(path, dtype=dict.fromkeys(columns, "category") | {"id": str})
    else:
        reads = Cells.from_letters(BASES[rng.integers(0, 4, (1_000_000, 28))]).tolist()
        path.write_text("".join(f"@read{i} 1:N:0\n{bases}\n+\n{'F' * 28}\n" for i, bases in enumerate(reads)))
        work, name = "1M FASTQ reads", "dnaio, into lists"

        def peer():
            with dnaio.open(path) as records:
                return [(record.id, record.sequence) for record in records]

    race(f"read {work}", (lambda: read(path), 1), {name: (peer, 1)}, rounds=2)
