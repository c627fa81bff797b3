"""Model files, readers and whole commands. Inputs are generated, apart from the Salmonella table."""

import os
import subprocess
import sys
from time import perf_counter

import numpy as np
import pandas as pd
import pytest

import bitvec
from bench.file_cases import BASES, FILES, evolved_alleles, write_alleles
from bench.timing import best_seconds, format_ratio, format_seconds
from bitvec.engine.memory import format_bytes
from bitvec.readers import read
from bitvec_ext.cells import Cells
from bitvec_ext.lines import join_rows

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
    assert pd.isna(read(mushrooms).patterns).sum() == mushrooms.read_text().count("?")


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


@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.parametrize("kind", FILES)
def test_readers(kind, size, race, tmp_path):
    write, n_rows, noun = FILES[kind]
    path, n_rows = tmp_path / "input", n_rows if size == "large" else n_rows // 200
    peers = {name: (peer, 1) for name, peer in write(path, n_rows, np.random.default_rng(3)).items()}
    race(f"read {n_rows:,} {noun}", (lambda: read(path, threads=1), 1), peers, rounds=2 if size == "large" else 5)


@pytest.mark.parametrize("n_isolates", [100, 10_000])
def test_commands(n_isolates, report, tmp_path):
    table = evolved_alleles(n_isolates + 100, 2_000, np.random.default_rng(4))
    stored, new, store = tmp_path / "stored.tsv", tmp_path / "new.tsv", tmp_path / "store.bv"
    write_alleles(stored, table[100:])
    write_alleles(new, table[:100])
    for line in (
        ("index", stored, "-o", store),
        ("identify", store, new, "--max-distance", 10),
        ("search", store, new, "-k", 10),
        ("distances", store, new),
        ("cluster", store, "--radius", 10),
        ("info", store),
        ("add", store, new),
        ("remove", store, "s0"),
    ):
        seconds, peak = seconds_and_peak(*line)
        report(f"bitvec {line[0]}, {n_isolates:,} x 2,000 (peak {format_bytes(peak)})", format_seconds(seconds))
