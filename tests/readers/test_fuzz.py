"""Damaged and oversized files give patterns or a ReadError, and nothing else.

BITVEC_FUZZ=N runs N times as many cases.
"""

import gzip
import io
import os
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from bitvec.readers import KINDS, ReadError, delimited, fastx, read, source

N_CASES = 60 * int(os.environ.get("BITVEC_FUZZ", "1"))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


SEEDS = {
    "alleles": b"FILE\ta\tb\tST\ns1\t1\tINF-2\t3\ns2\tLNF\t4294967295\t4\ns3\t0\t7\t4\n",
    "hashed": b"id\ta\tb\tc\n" + (b"s" + (b"\t" + b"dc0a" * 8) * 3 + b"\n") * 2,
    "records": b'rec_id, name, n\nr1,"a, b",7\nr2,\xc3\xa9,007\nr3,,1.0\n',
    "numbers": b"1,2,3\n4,5,6\n7,8,9\n",
    "hashes": b"file,hash\na,0405794952704d4a\nb,0405714972704d48\n",
    "keyed": b"hash=0405794952704d4a,q=1\nhash=0405714972704d48,q=2\n",
    "fps": b"#FPS1\n#num_bits=10\n0102\ta\nff03\tb\n",
    "barcodes": b"ACGTAC\nACGTTA\nTTTTTT\n",
    "fasta": b">a\nACG\nTAC\n>b\nACGTTA\n",
    "fastq": b"@a\nACGT\n+\nIIII\n@b\nACGA\n+\n@III\n",
    "sketches": pd.DataFrame({"id": ["x", "y"], "sketch": [[1, 2], [3, 4]]}).to_parquet(compression=None),
    "npy": npy(np.arange(6.0).reshape(2, 3)),
    "strings": npy(["ACGT", "TTGA"]),
    "idx": b"\0\0\x08\x02\0\0\0\2\0\0\0\3abcdef",
    "gzip": gzip.compress(b"ACGTAC\nACGTTA\n", mtime=0),
    "parquet": pd.DataFrame({"id": ["x", "y"], "a": [1, 2], "b": ["u", "v"]}).to_parquet(),
}
PIECES = [b"\n", b"\r", b"\t", b",", b";", b" ", b'"', b"#", b"-", b"0", b"\0", b"\xff", b">", b"@", b"9" * 21]
PIECES += [b"\n\n", b"=", b"e+19", b"\x1f", b"\xc2\xa0", b"\xc2\xb2", b"\xe2\x80\xa8", b"id"]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at, length = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 2, 9, 40])
        copied = content[rng.randrange(len(content) + 1) :][:length]
        content[at : at + length] = rng.choice([rng.choice(PIECES), rng.choice(PIECES), copied, rng.randbytes(1), b""])
    return bytes(content)


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(name, write):
    rng, n_read = random.Random(name), 0
    index = read(write(SEEDS[name])).index()
    choices = {"kind": KINDS, "header": [True, False], "id_column": [1, 2, "none"], "columns": [[1], [2, 3]]}
    choices |= {"offset": [0, 2], "length": [3], "separator": [",", " "], "skip_invalid": [True]}
    for _ in range(N_CASES):
        path = write(mutated(SEEDS[name], rng))
        options = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.1}
        like = rng.choice([None, index])
        with suppress(ReadError):
            found = read(path, like, threads=1, **options)
            assert len(found.patterns) == len(found) == len(found.ids or found)
            assert like is None or len(like.distances(found.patterns)) == len(found)
            n_read += 1
    assert n_read or name == "gzip"


@pytest.mark.parametrize("seed", [">a x\nACGT\n> é\nACGA\n>c\nTTTT\n".encode(), SEEDS["fastq"] * 2])
def test_reads_cut_in_place_are_those_of_dnaio(seed, write, monkeypatch):
    def outcome(content):
        with suppress(ReadError):
            found = read(write(content), kind="sequences", threads=1)
            return found.ids, found.patterns.tolist()

    rng = random.Random(seed)
    files = [seed, *(mutated(seed, rng) for _ in range(N_CASES))]
    cut = list(map(outcome, files))
    monkeypatch.setattr(fastx, "split_records", lambda text, height: None)
    for content, found in zip(files, cut, strict=True):
        # Stray spaces and control characters around a line stop only dnaio.
        assert outcome(content) in (found, None)
    assert outcome(seed) == cut[0] is not None


def test_short_rows_cannot_blow_a_file_up(write, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_PADDING_CELLS", 100)
    for short in ("s\n", '"s"\n'):
        path = write("FILE,a,b,c,d,e,f,g,h\n" + "s,1,2,3,4,5,6,7,8\n" * 300 + short * 2000)
        with pytest.raises(ReadError, match="line 302: has 1 field, not 9, and too many rows"):
            read(path, skip_invalid=True)


def test_a_record_past_the_limit_is_refused_unread(write, monkeypatch):
    monkeypatch.setattr(source, "MAX_RECORD_CHARACTERS", 1 << 22)
    with pytest.raises(ReadError, match="line 1: a record is longer than the limit"):
        read(write(gzip.compress(b"A" * (1 << 22), 1) * 2000))


def test_columns_past_the_limit_are_refused(write):
    with pytest.raises(ReadError, match="1,048,578 columns; the limit is 1,048,576"):
        read(write("1," * (2**20 + 1)))
