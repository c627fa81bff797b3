import bz2
import csv
import gzip
import lzma
import sys
from pathlib import Path

import numpy as np
import pytest

import bitvec
from bitvec.cli import output, progress
from bitvec.readers import delimited, source


def profiles(path):
    rows = [line.split("\t") for line in Path(path).read_text().splitlines()[1:]]
    return {row[0]: row[1:] for row in rows}


def distance(one, other):
    return sum(a != b and "LNF" not in (a, b) for a, b in zip(one, other, strict=True))


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(output, "PIECE_CELLS", 7)
        monkeypatch.setattr(source, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(delimited, "BLOCK_LINES", 0)


def test_identify(run, pieces):
    outcome = run("identify store.tsv queries.tsv --max-distance 5")
    assert outcome.rows == [
        ["query", "match", "distance", "compared", "status"],
        ["exact", "isolate04", "0", "40", "unique"],
        ["mutated", "isolate15", "3", "40", "unique"],
        ["incomplete", "isolate31", "1", "34", "unique"],
        ["between", "isolate17", "1", "40", "ambiguous"],
        ["unrelated", "", "", "", "none"],
    ]
    assert [line.split(":")[0] for line in outcome.err.splitlines()] == ["read store.tsv", "read queries.tsv"]
    assert run("index store.tsv -o store.bv").status == 0
    assert run("identify store.bv queries.tsv --max-distance 5").out == outcome.out
    assert run("identify store.bv queries.tsv --min-margin 4").rows[1][4] == "ambiguous"


def test_hashes_and_reads(run):
    assert run("identify hashes.csv uploads.txt --max-distance 31").rows[1:] == [
        ["0", "photo05.jpg", "6", "256", "unique"],
        ["1", "photo12.jpg", "25", "256", "unique"],
        ["2", "", "", "", "none"],
    ]
    barcodes = Path("barcodes.txt").read_text().split()
    found = run("identify barcodes.txt reads.fastq --offset 4 --max-distance 1").rows[1:]
    assert [row[:3] for row in found] == [["read1", barcodes[2], "0"], ["read2", barcodes[7], "1"], ["read3", "", ""]]


@pytest.mark.parametrize(
    ("option", "k", "radius"), [("-k 3", 3, 40), ("-k 99 --max-distance 4", 99, 4), ("--radius 5", 99, 5)]
)
def test_search(option, k, radius, run, pieces):
    expected = []
    for query, profile in profiles("queries.tsv").items():
        ranked = sorted((distance(profile, stored), name) for name, stored in profiles("store.tsv").items())
        expected += [[query, name, str(apart)] for apart, name in ranked[:k] if apart <= radius]
    assert [row[:3] for row in run(f"search store.tsv queries.tsv {option}").rows[1:]] == expected


@pytest.mark.parametrize("queries", ["queries.tsv", ""])
def test_distances(queries, run, pieces):
    stored = profiles("store.tsv")
    header, *rows = run(f"distances store.tsv {queries}").rows
    assert header[1:] == list(stored)
    assert rows == [
        [name, *(str(distance(profile, other)) for other in stored.values())]
        for name, profile in profiles(queries or "store.tsv").items()
    ]


def test_cluster(run, pieces):
    expected = [[name, str(row // 8)] for row, name in enumerate(profiles("store.tsv"))]
    assert run("cluster store.tsv --radius 4").rows == [["id", "cluster"], *expected]


def test_add_and_remove(run):
    run("index store.tsv -o store.bv")
    assert run("add store.bv queries.tsv").err.endswith("store.bv: 45 patterns\n")
    assert run("identify store.bv queries.tsv").rows[5] == ["unrelated", "unrelated", "0", "40", "unique"]
    before = Path("store.bv").read_bytes()
    assert run("remove store.bv exact nobody").status == 2
    assert Path("store.bv").read_bytes() == before
    assert run("remove store.bv exact isolate04").status == 0
    assert run("identify store.bv queries.tsv --max-distance 0").rows[1][4] == "none"


def test_rows_without_ids_are_numbered(run):
    run("index uploads.txt -o store.bv")
    assert "--id-column none" in run("add store.bv hashes.csv").err
    assert run("add store.bv hashes.csv --id-column none").status == 0
    assert run("remove store.bv 0 1 --compact").status == 0
    assert run("identify store.bv uploads.txt").rows[1][:3] == ["0", "7", "6"]


def test_an_index_remembers_how_its_file_was_read(run):
    Path("zeros.csv").write_text("id,a,b\nx,0,1\ny,2,2\n")
    Path("query.csv").write_text("id,a,b\nq,0,2\n")
    for kind, expected in (("alleles", ["1", "0"]), ("table", ["1", "1"])):
        run(f"index zeros.csv --as {kind} -o store.bv")
        assert run("distances store.bv query.csv").rows[1][1:] == expected


def test_a_later_file_may_settle_the_kind(run):
    Path("first.csv").write_text("id,a,b\nx,1,1\n")
    Path("codes.csv").write_text("id,a,b\ny,LNF,2\n")
    Path("zeros.csv").write_text("id,a,b\nq,0,2\n")
    run("index first.csv -o store.bv")
    assert "--as alleles" in run("distances store.bv zeros.csv").err
    run("add store.bv codes.csv")
    assert run("distances store.bv zeros.csv").rows[1] == ["q", "1", "0"]


@pytest.mark.parametrize(("rows", "option"), [("", ""), ("x,1,\n", "--as-text"), ("x,red,\n", "")])
def test_text_can_be_added_where_there_was_none(rows, option, run):
    Path("first.csv").write_text(f"id,a,b\n{rows}")
    Path("more.csv").write_text("id,a,b\ny,blue,round\n")
    run(f"index first.csv -o store.bv {option}")
    assert run("add store.bv more.csv").status == 0
    assert run("identify store.bv more.csv").rows[1] == ["y", "y", "0", "2", "unique"]


def test_info(run):
    run("index hashes.csv -o store.bv")
    report = run("info store.bv").out
    assert " ".join(report.split()).startswith("model Identifier read as hex stored patterns 20 bits 256 memory by")
    assert str(bitvec.load("store.bv").footprint()) in report


def test_ids_stay_text_in_csv(run):
    ids = ["=1+1", "+x", "-2+3", "@cmd", "-7", 'a,"b"', "x;=1", "é"]
    with open("store.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "a"), *((name, f"w{i}") for i, name in enumerate(ids))])
    assert run("distances store.csv --as table -o out.CSV").status == 0
    with open("out.CSV", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[1:] == [row[0] for row in rows] == ["'" + name for name in ids[:4]] + ids[4:]
    assert run("cluster store.csv --as table --radius 0").rows[1][0] == "=1+1"


@pytest.mark.parametrize(("name", "library"), [("out.csv.gz", gzip), ("out.csv.bz2", bz2), ("out.csv.xz", lzma)])
def test_compressed_output(name, library, run):
    run(f"cluster store.tsv --radius 4 -o {name}")
    expected = run("cluster store.tsv --radius 4").out.replace("\t", ",")
    assert library.decompress(Path(name).read_bytes()).decode() == expected


def test_skip_invalid(run):
    first, *others = Path("uploads.txt").read_text().split()
    Path("feed.txt").write_text("\n".join([first, first[:32], "spam", *others]))
    outcome = run("identify hashes.csv feed.txt --skip-invalid")
    assert [row[0] for row in outcome.rows[1:]] == ["0", "3", "4"]
    assert "skipped 2 invalid rows, the first at line 2: the hash has 32 digits" in outcome.err
    assert run("identify feed.txt uploads.txt --skip-invalid").status == 2


def test_an_empty_file_holds_no_queries(run):
    Path("none.fastq").touch()
    outcome = run("identify barcodes.txt none.fastq")
    assert (len(outcome.rows), outcome.err.splitlines()[-1]) == (1, "read none.fastq: is empty")


def test_queries_with_a_header_alone(run):
    Path("none.tsv").write_text(Path("queries.tsv").read_text().splitlines()[0])
    assert run("search store.tsv none.tsv -k 1").rows == [["query", "match", "distance", "compared"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("identify store.bv ragged.tsv -o kept.tsv", "ragged.tsv, line 7: has 2 fields, not 41"),
        ("identify store.bv hashes.csv", "hashes.csv, line 1: shares no columns"),
        ("identify store.bv reads.fastq", "is read as sequences, but the index holds alleles"),
        ("identify store.bv absent.tsv", "absent.tsv: No such file"),
        ("identify store.bv queries.tsv -o queries.tsv", "is an input of this command"),
        ("identify store.tsv queries.tsv -o store.bv", "store.bv is a saved model, so it is not replaced"),
        ("index store.tsv -o kept.tsv", "kept.tsv exists and is no saved index"),
        ("identify store.bv queries.tsv -o out.xlsx", "TSV or CSV, not .xlsx"),
        ("cluster store.bv --radius 1 --ignore-column locus01", "--ignore-column cannot change"),
        ("info store.bv --as table", "--as cannot change"),
        ("distances store.tsv --length 3", "--length means nothing"),
        ("distances hashes.csv --missing 0", "--missing means nothing"),
        ("info unsigned.bv", "unsigned.bv: is a damaged model file"),
        ("identify store.bv queries.tsv -o absent/out.tsv", "absent/out.tsv: No such file"),
        ("identify store.bv queries.tsv --min-overlap 0.1", "give it to `bitvec index`"),
        ("identify store.bv queries.tsv --as photos", "must be one of alleles"),
        ("identify store.bv store.bv", "is a saved model"),
        ("identify cut.bv queries.tsv", "cut.bv is truncated"),
        ("identify network.bv queries.tsv", "holds a VectorPerceptron, not an index"),
        ("identify - -", "cannot both"),
        ("search store.bv queries.tsv", "either -k or --radius"),
        ("index store.tsv -o store.tsv", "is an input of this command"),
        ("index store.tsv -o store.bv --memory 10", "memory"),
        ("index store.tsv -o -", "-o needs a file's name"),
        ("index store.tsv -o .", "-o needs a file's name"),
        ("add store.bv ragged.tsv", "line 7"),
        ("add store.tsv queries.tsv", "store.tsv is not a bitvec model file"),
    ],
)
def test_a_fault_is_one_line_and_changes_nothing(line, message, run, folder):
    run("index store.tsv -o store.bv")
    bitvec.VectorPerceptron(4).fit(np.eye(3, dtype=int)).save("network.bv")
    Path("cut.bv").write_bytes(Path("store.bv").read_bytes()[:-9])
    Path("unsigned.bv").write_bytes(Path("store.bv").read_bytes().replace(b"bitvec", b"bitvex"))
    Path("ragged.tsv").write_text(Path("queries.tsv").read_text() + "short\t1\n")
    Path("kept.tsv").write_text("earlier results")
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    outcome = run(line)
    assert (outcome.status, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)
    assert message in outcome.err
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


def test_progress_shows_on_a_terminal_only(run, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    assert "clustering" not in run("cluster store.tsv --radius 4").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "clustering" in run("cluster store.tsv --radius 4").err


def test_stored_rows_keep_their_numbers_past_a_skipped_one(run):
    Path("feed.txt").write_text("00ff00ff00ff00ff\nabc12abc12\nffff0000ffff0000\n")
    Path("more.txt").write_text("0f0f0f0f0f0f0f0f\n")
    run("index feed.txt -o store.bv --skip-invalid")
    run("add store.bv more.txt")
    run("add store.bv more.txt")
    assert [row[0] for row in run("cluster store.bv --radius 0").rows[1:]] == ["0", "2", "3", "4"]
