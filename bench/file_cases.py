"""Generated files for the readers. Each writer returns the peers: the other ways to get the same patterns."""

import dnaio
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv, parquet

from bitvec_ext.cells import Cells
from bitvec_ext.lines import join_rows

BASES = np.frombuffer(b"ACGT", np.uint8)
TABS = csv.ParseOptions(delimiter="\t")
WORDS = pa.dictionary(pa.int32(), pa.string())
# Long blocks, since each column of each block has a cost.
WIDE = csv.ReadOptions(block_size=1 << 23)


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


def as_matrix(columns):
    return np.stack([column.to_numpy() for column in columns], axis=1)


def allele_numbers(path, n_rows, rng):
    write_alleles(path, evolved_alleles(n_rows, 3_000, rng))
    types = csv.ConvertOptions(column_types={f"locus{j}": pa.uint16() for j in range(3_000)})
    return {
        "pandas.read_csv": lambda: pd.read_csv(path, sep="\t", index_col=0).to_numpy(),
        "pyarrow.csv": lambda: as_matrix(csv.read_csv(path, WIDE, TABS, types).columns[1:]),
    }


def allele_calls(path, n_rows, rng):
    write_alleles(path, evolved_alleles(n_rows, 3_000, rng))
    path.write_bytes(path.read_bytes().replace(b"\t0", b"\tLNF").replace(b"\t4", b"\tINF-4"))
    types = csv.ConvertOptions(
        column_types={f"locus{j}": pa.string() for j in range(3_000)}, null_values=["LNF"], strings_can_be_null=True
    )

    def by_arrow():
        columns = csv.read_csv(path, WIDE, TABS, types).columns[1:]
        return as_matrix(compute.ascii_ltrim(calls, "INF-").cast(pa.uint16()).fill_null(0) for calls in columns)

    return {"pyarrow.csv, then trim": by_arrow}


def allele_hashes(path, n_rows, rng):
    table = evolved_alleles(n_rows, 1_000, rng)
    alleles, codes = np.unique(table + 2**16 * np.arange(1_000), return_inverse=True)
    cells = np.array([rng.bytes(16).hex() for _ in alleles], object)[codes.reshape(table.shape)]
    cells[table == 0] = "-"
    lines = ["\t".join(["FILE", *(f"locus{j}" for j in range(1_000))])]
    path.write_text("\n".join(lines + ["\t".join([f"s{i}", *row]) for i, row in enumerate(cells.tolist())]) + "\n")
    types = csv.ConvertOptions(
        column_types={f"locus{j}": WORDS for j in range(1_000)}, null_values=["-"], strings_can_be_null=True
    )
    return {"pyarrow.csv": lambda: csv.read_csv(path, WIDE, TABS, types).unify_dictionaries()}


def records(path, n_rows, rng):
    words = np.array([f"word{number}" for number in range(50_000)], object)
    columns = {f"field{j}": words[rng.zipf(1.3, n_rows) % 3 ** (j + 1) % len(words)] for j in range(10)}
    pd.DataFrame(columns).to_csv(path, index_label="id")
    types = csv.ConvertOptions(column_types=dict.fromkeys(columns, WORDS))
    return {
        "pandas.read_csv": lambda: pd.read_csv(path, dtype=dict.fromkeys(columns, "category")),
        "pyarrow.csv": lambda: csv.read_csv(path, convert_options=types).to_pandas(),
    }


def sketches(path, n_rows, rng):
    pd.DataFrame(rng.integers(1, 2**63, (n_rows, 128))).add_prefix("h").to_parquet(path)
    return {"pyarrow.parquet": lambda: as_matrix(parquet.read_table(path).columns)}


def images(path, n_rows, rng):
    with open(path, "wb") as file:
        np.save(file, rng.integers(0, 256, (n_rows, 784), np.uint8))
    return {"numpy.load": lambda: np.load(path)}


def hashes(path, n_rows, rng):
    path.write_text(rng.bytes(32 * n_rows).hex("\n", 32) + "\n")
    return {"bytes.fromhex, lengths unchecked": lambda: bytes.fromhex(path.read_text())}


def fingerprints(path, n_rows, rng):
    lines = "".join(f"{rng.bytes(128).hex()}\tmolecule{row}\n" for row in range(n_rows))
    path.write_text(f"#FPS1\n#num_bits=1024\n{lines}")
    options = csv.ReadOptions(skip_rows=2, column_names=["hex", "id"])
    return {
        "pyarrow.csv, then fromhex": lambda: bytes.fromhex("".join(csv.read_csv(path, options, TABS)[0].to_pylist()))
    }


def reads_as(layout):
    def write(path, n_rows, rng):
        reads = Cells.from_letters(BASES[rng.integers(0, 4, (n_rows, 28))]).tolist()
        path.write_text("".join(layout.format(row, bases) for row, bases in enumerate(reads)))

        def by_dnaio():
            with dnaio.open(path) as entries:
                return [(entry.id, entry.sequence) for entry in entries]

        return {"dnaio": by_dnaio}

    return write


FILES = {
    "allele numbers": (allele_numbers, 4_000, "x 3,000 allele numbers"),
    "allele calls": (allele_calls, 4_000, "x 3,000 chewBBACA calls"),
    "allele hashes": (allele_hashes, 4_000, "x 1,000 hashed alleles"),
    "records": (records, 400_000, "CSV records of 10 words"),
    "parquet": (sketches, 60_000, "x 128 numbers, Parquet"),
    "npy": (images, 60_000, "x 784 bytes, .npy"),
    "hashes": (hashes, 1_000_000, "hex hashes of 256 bits"),
    "fps": (fingerprints, 200_000, "FPS fingerprints of 1,024 bits"),
    "fasta": (reads_as(">read{} x\n{}\n"), 400_000, "FASTA records"),
    "fastq": (reads_as("@read{} 1:N:0\n{}\n+\n" + "F" * 28 + "\n"), 1_000_000, "FASTQ reads"),
}
