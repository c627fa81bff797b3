"""Each text format, as editors and spreadsheets leave it, gives the clean file's result."""

import bz2
import gzip

import pytest

from bitvec.readers import read

HASHES = ["0405794952704d4a", "0405714972704d48", "0445714972704d4a", "00000000000000ff"]
GUIDES = ["ACGTACGTAC", "TTGTACGTAA", "CCCTACGGAC", "ACGTTTTTAC"]
TABLES = {
    "alleles": ["FILE,g1,g2,g3", "s1,1,INF-2,LNF", "s2,1,3,4", "s3,2,0,4", "s4,2,3,5"],
    "records": ["rec_id,town,age,zip", "r1,oslo,31,007", "r2,são paulo,,7", "r3,oslo,4,0", "r4,rome,31,12"],
    "hashes": ["file,hash", *(f"img{i}.jpg,{digits}" for i, digits in enumerate(HASHES))],
    "frames": [f"{i},100,{digits},0.5" for i, digits in enumerate(HASHES)],
    "keyed": [f"hash={digits},quality=100,filename=f{i}.jpg" for i, digits in enumerate(HASHES)],
    "library": [f"s_{i},{guide},GENE{i // 2}" for i, guide in enumerate(GUIDES)],
}
LISTS = {
    "hash lines": HASHES,
    "barcodes": GUIDES,
    "fps": ["#FPS1", "#num_bits=12", "ff0f\tone", '0100\t"two", 2', "a000\tthree"],
    "fasta": [line for i, guide in enumerate(GUIDES) for line in (f">g{i} note", guide[:6], guide[6:])],
    "fastq": [line for i, guide in enumerate(GUIDES) for line in (f"@g{i} note", guide, "+", "@" * 10)],
}


def text(lines, end="\n"):
    return end.join(lines) + end


def cells(change):
    return lambda lines: text(",".join(map(change, line.split(","))) for line in lines)


ANY_FILE = {
    "crlf": lambda lines: text(lines, "\r\n"),
    "cr": lambda lines: text(lines, "\r"),
    "mixed ends": lambda lines: text(lines[:2], "\r\n") + text(lines[2:]),
    "no last end": lambda lines: "\n".join(lines),
    "bom": lambda lines: text(lines).encode("utf-8-sig"),
    "utf-16": lambda lines: text(lines, "\r\n").encode("utf-16"),
    "gzip": lambda lines: gzip.compress(text(lines[:2]).encode()) + gzip.compress(text(lines[2:]).encode()),
    "bzip2": lambda lines: bz2.compress(text(lines).encode()),
    "blank lines": lambda lines: text(["", *lines, "", "  "]),
    "trailing spaces": lambda lines: text(lines, " \n"),
}
ANY_TABLE = {
    **{f"separator {s!r}": lambda lines, s=s: text(lines).replace(",", s) for s in ("\t", ";", "|", ", ")},
    "quotes": cells('"{}"'.format),
    "spaces and quotes": cells(' "{}"'.format),
    "stray spaces": cells(" {}  ".format),
    "trailing separator": lambda lines: text(lines, ",\n"),
    "one trailing separator": lambda lines: text([*lines[:-1], lines[-1] + ",,"]),
    "empty rows": lambda lines: text([*lines[:2], "", " ", ",,,", *lines[2:], "," * lines[0].count(",")]),
    "title": lambda lines: text(["Results of run 7", "", *lines]),
    "padded title": lambda lines: text([t + "," * lines[0].count(",") for t in ("Results", "")] + lines),
    "comment": lambda lines: text(["# made today, by the lab", *lines]),
    "sep line": lambda lines: text(["sep=,", *lines]),
    "accents apart": lambda lines: text(lines).replace("ã", "a\u0303"),
}
CASES = [
    pytest.param(lines, change, id=f"{name}-{how}")
    for files, changes in ((TABLES | LISTS, ANY_FILE), (TABLES, ANY_TABLE))
    for name, lines in files.items()
    for how, change in changes.items()
]


@pytest.fixture
def same(write, plain):
    def check(clean, changed):
        expected, found = read(write(clean, "clean.txt")), read(write(changed))
        assert (found.kind, found.ids, plain(found)) == (expected.kind, expected.ids, plain(expected))
        assert len(found) >= 3

    return check


@pytest.mark.parametrize(("lines", "change"), CASES)
def test_same_result(lines, change, same):
    same(text(lines), change(lines))


@pytest.mark.parametrize("lines", [TABLES["alleles"], TABLES["records"], TABLES["hashes"]])
def test_details_above_a_header_and_a_header_repeated_by_cat(lines, same):
    same(text(lines), text(["Exported,2024-01-01", "By,the lab", "", *lines]))
    same(text(lines), text([*lines[:3], lines[0], *lines[3:]]))


@pytest.mark.parametrize("lines", [HASHES, GUIDES])
@pytest.mark.parametrize("top", [["My list of today", ""], ["# a comment"], ["value"], []])
def test_a_list_in_either_case_under_a_title(lines, top, same):
    same(text(lines), text([*top, *map(str.swapcase, lines)]))


def test_allele_codes_in_either_case(same):
    same(text(TABLES["alleles"]), text(TABLES["alleles"]).lower())


def test_columns_aligned_with_spaces(same):
    same(text(TABLES["alleles"]), text("  " + line.replace(",", "   ") for line in TABLES["alleles"]))


@pytest.mark.parametrize("name", [*TABLES, *LISTS])
@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_and_threads_do_not_matter(name, threads, write, plain, request):
    lines = (TABLES | LISTS)[name]
    path = write(text(lines + lines[len(lines) % 4 + (name == "fps") :] * 9, "\r\n"))
    whole = read(path)
    request.getfixturevalue("small_blocks")
    pieces = read(path, threads=threads)
    assert (pieces.ids, plain(pieces)) == (whole.ids, plain(whole))
