"""Model files, readers and whole commands. Inputs are generated, apart from the Salmonella table."""

import compileall
import os
import subprocess
import sys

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
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""
# The least that a script does for the same queries. It heeds no missing alleles or ids, and writes nothing.
SCRIPT = """
import sys, numkong, numpy as np
queries = np.loadtxt(sys.argv[2], np.uint16, skiprows=1, usecols=range(1, 2001))
np.asarray(numkong.cdist(np.load(sys.argv[1]), queries, metric="jaccard", threads=0)).argmin(axis=0)
"""


@pytest.fixture(scope="module", autouse=True)
def bytecode():
    """As pip leaves a package, and so as the peers are."""
    compileall.compile_dir(os.path.dirname(bitvec.__file__), quiet=1)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def command(*arguments):
    python("-m", "bitvec", *arguments)


def seconds_and_peak(*arguments):
    line = [sys.executable, "-c", MEASURED, sys.executable, "-m", "bitvec", *map(str, arguments)]
    seconds, peak = subprocess.check_output(line).split()
    return float(seconds), int(peak)


def beside(work, seconds, peer, peer_seconds):
    return work, format_seconds(seconds), peer, format_seconds(peer_seconds), format_ratio(peer_seconds / seconds)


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

    def all_pairs():
        """Each pair once, of a table that is in memory already. 128 rows at a time, its fastest, stay in cache."""
        for start in range(0, len(table), 128):
            numkong.cdist(table[start:], table[start : start + 128], metric="jaccard", threads=1)

    clustering = ("--radius", 10, "--threads", 1)
    jobs = {
        "bitvec index, then cluster": [("index", path, "-o", store, "--threads", 1), ("cluster", store, *clustering)],
        "bitvec cluster on the table itself": [("cluster", path, *clustering)],
    }
    runs = {work: [[seconds_and_peak(*line) for line in lines] for _ in range(3)] for work, lines in jobs.items()}
    scan = best_seconds(all_pairs, 1)
    for work, rounds in runs.items():
        seconds, peak = np.array(rounds)[..., 0].sum(axis=1).min(), int(np.array(rounds)[..., 1].max())
        report(*beside(f"{work}, 50,000 x 3,000 (peak {format_bytes(peak)})", seconds, "NumKong all pairs", scan))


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
    saving = best_seconds(lambda: index.save(path), 5)
    content = path.read_bytes()

    def write_and_sync():
        with open(tmp_path / "plain", "wb") as file:
            file.write(content)
            os.fsync(file.fileno())

    work = f"1M x 256 bits, {format_bytes(len(content))}"
    report(*beside(f"save, {work}", saving, "writing and syncing its bytes", best_seconds(write_and_sync, 5)))
    plain_read = best_seconds(lambda: np.fromfile(path, np.uint8))
    for verify in (True, False):
        seconds = best_seconds(lambda verify=verify: bitvec.load(path, verify=verify, threads=1))
        report(*beside(f"load, {work}, verify={verify}", seconds, "numpy.fromfile", plain_read))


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
    np.save(tmp_path / "stored.npy", table[100:])
    script = best_seconds(lambda: python("-c", SCRIPT, tmp_path / "stored.npy", new))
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
        seconds, peak = min(seconds_and_peak(*line) for _ in range(1 if line[0] in ("add", "remove") else 3))
        work = f"bitvec {line[0]}, {n_isolates:,} x 2,000 (peak {format_bytes(peak)})"
        if line[0] in ("identify", "search", "distances"):
            report(*beside(work, seconds, "NumPy and NumKong script", script))
        else:
            report(work, format_seconds(seconds))
