"""Hashes, fingerprints and sequences."""

import numpy as np
import pytest

import bitvec
from bitvec.readers import ReadError, read

A, B = "ab" * 31 + "01", "0f" * 32
FASTQ = "@r1 x\nTTACGTAA\n+\n@IIIIIII\n@r2\nTTACNTAA\n+\nIIIIIIII\n"


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (f"{A}\n0x{B.upper()}\n", None),
        (f"hash\n{A}\n{B}\n", None),
        (f"{A}  a.jpg\n{B}  b.jpg\n", ["a.jpg", "b.jpg"]),
        (f"{A}  my a.jpg\n{B}  b.jpg\n", ["my a.jpg", "b.jpg"]),
        ("".join(f"# note {n}\n" for n in range(300)) + f"{A}\n# more\n{B}\n", None),
        (f"{A},100\n{B},100\n", None),
        (f"quality,pdq,name\n9,{A},007\n8,{B},7\n", ["007", "7"]),
        (f"hash={A},quality=1,filename=a=b\nhash={B},quality=1,filename=c\n", ["a=b", "c"]),
    ],
)
def test_hashes(content, ids, write):
    found = read(write(content))
    assert (found.kind, found.ids, found.patterns.tobytes().hex()) == ("hex", ids, A + B)


def test_an_odd_number_of_digits_and_leading_zeros(write):
    found = read(write("00a\nf01\n"))
    assert (found.settings["n_bits"], found.patterns.tolist()) == (12, [[0, 0xA0], [0xF0, 0x10]])


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("id,hash\na,ff00\nb,0000\n", "hex"),
        ("0 0x93a902931\n1 0x000000012\n", "hex"),
        ("id,barcode\na,ACGT\nb,TTGA\n", "sequences"),
        ("AAA\nCCC\n", "sequences"),
        (f"id,a,b\n{A},red,1\n{B},blue,2\n", "table"),
        ("id,code\na,007\nb,7\n", "table"),
        (f"sample\ta\tb\ns1\t{A[:32]}\t-\ns2\t{B[:32]}\t{A[:32]}\n", "alleles"),
        (f"sample\ta\tb\ns1\t1\t2\ns2\t0\t{A[:40]}\n", "alleles"),
    ],
)
def test_a_name_or_the_cells_tell_the_kind(content, kind, write):
    assert read(write(content)).kind == kind


def test_fingerprints(write):
    found = read(write("#FPS1\n#num_bits=10\n0102\tone two\textra\nff03\t#2\n"))
    assert (found.ids, found.patterns.tolist()) == (["one two", "#2"], [[1, 2], [255, 3]])
    assert (found.settings["n_bits"], found.settings["bitorder"]) == (10, "little")


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("ACGTAC\nacgtta\n", ["ACGTAC", "ACGTTA"]),
        ("barcode\nACGTAC\nACGTTA\n", ["ACGTAC", "ACGTTA"]),
        ("sgRNA,sequence,gene\ng1,ACGTAC,X\ng2,ACGTTA,X\n", ["g1", "g2"]),
        (">a first\nACG\nTAC\n\n>b\nACGTTA\n", ["a", "b"]),
    ],
)
def test_sequences(content, ids, write):
    found = read(write(content))
    assert (found.kind, found.ids, found.patterns.tolist()) == ("sequences", ids, [b"ACGTAC", b"ACGTTA"])


def test_two_indexes_are_joined(write):
    found = read(write("id,i7,i5\ns,ACGTAC,TTTTTTT\n"), kind="sequences", columns=["i7", "i5"])
    assert (found.ids, found.patterns.tolist()) == (["s"], [b"ACGTACTTTTTTT"])


def test_a_barcode_at_an_offset_in_which_n_matches_nothing(write):
    index = read(write("ACGT\nACNT\n", "barcodes.txt")).index()
    reads = read(write(FASTQ), index, offset=2)
    assert (reads.ids, index.distances(reads.patterns).tolist()) == (["r1", "r2"], [[0, 1], [1, 1]])
    assert read(write(FASTQ), offset=1, length=3).patterns.tolist() == [b"TAC", b"TAC"]


def test_n_is_a_letter_of_a_protein(write):
    index = read(write("MNPQ\nMKPQ\n")).index()
    assert index.distances(read(write("mnpq\n"), index).patterns).tolist() == [[0, 1]]


def test_letters_that_mean_unknown(write):
    index = read(write(">a\nAC-TN\n>b\nACGTA\n"), missing=["n", "-"]).index()
    found = index.search(read(write("NCGAA\n"), index).patterns, 2)
    assert (found.distances.tolist(), found.compared.tolist()) == ([[1, 1]], [[2, 4]])
    with pytest.raises(ReadError, match="an index of sequences that was made with it"):
        read(write("NCGAA\n"), index, missing=["X"])


@pytest.mark.parametrize("n_bits", [32, 64])
def test_decimal_hashes_signed_or_not(n_bits, write):
    numbers = [-(2 ** (n_bits - 1)), 2**n_bits - 1, -1, 0, 1234567890]
    path = write("id,phash\n" + "".join(f"p,{number}\n" for number in numbers))
    stored = read(path, kind="decimal", length=n_bits)
    assert list(map(bytes, stored.patterns)) == [(n % 2**n_bits).to_bytes(n_bits // 8, "big") for n in numbers]
    index = stored.index()
    for query in ("1234567890\n", f"{1234567890:0{n_bits // 4}x}\n"):
        assert index.identify(read(write(query), index).patterns, max_distance=0).rows.tolist() == [4]
    for number in (2**n_bits, -(2 ** (n_bits - 1)) - 1, "1.2E+18"):
        with pytest.raises(ReadError, match=f"line 2: .* is no integer of {n_bits} bits"):
            read(write(f"12345678\n{number}\n"), index, kind="decimal")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (f"{A}\n{B}\n\n{A[:32]}\n", {}, "line 4: the hash has 32 digits, not 64"),
        (f"{A[:32]}\n{A}\n{B}\n", {}, "line 1: the hash has 32 digits, not 64"),
        (f"zz{A[2:]}\n{A}\n{B}\n", {}, "line 1: 'zz.*' is not a hex hash"),
        (f"a.jpg,\nb.jpg,{A}\nc.jpg,{B}\n", {}, "line 1: has no hash"),
        (f"id,hash\na,{A}\n{B}\nc,{B}\n", {}, "line 3: has 1 field, not 2"),
        (f"x,y\n{A},{B}\n", {"kind": "hex"}, "column 'x' or in column 'y': choose with --column"),
        (f"id,x,age,town\na,{A},1,p\nb,{B},2,q\n", {}, "--as hex to compare column 'x' alone, or --as table"),
        ("id,phash\na,1234567890123456789\nb,1234567890123456788\n", {}, "--as decimal or --as hex"),
        ("id,phash\na,-1234567890123456789\nb,234567890123456788\n", {}, "--as decimal or --as hex"),
        ("1234567890123456789\n2234567890123456788\n", {}, "--as hex or --as decimal"),
        ("file,hash\na.jpg,\nb.jpg,\n", {}, "holds no hashes"),
        (f'{{"id": "a", "hash": "{A}"}}\n', {}, "is JSON"),
        ("0101\n1100\n", {}, "--as hex .* --as sequences"),
        ("#FPS1\n#num_bits=10\n0102\ta\n0104\tb\n", {}, "line 4: sets a bit past the 10"),
        ("#FPS1\n#num_bits=ten\n", {}, "line 2: num_bits is 'ten'"),
        ("ACG\nACGTAC\nACGTTA\n", {}, "line 1: the sequence has 3 letters, not 6"),
        (">a\nACGT\n>b\nAC\nGT\n>c\nACGTA\n", {}, "line 6: the sequence has 5 letters, not 4"),
        (FASTQ + "@r3\n\n+\n\n", {}, "line 10: the sequence has 0 letters"),
        (FASTQ, {"offset": 6, "length": 4}, "line 2: .*too few for 4 at offset 6"),
        (FASTQ + "@r3\nACGT\n+\nII\n", {}, "line 12: Length of sequence and qualities differ"),
        (FASTQ, {"kind": "hex"}, "is FASTQ, which cannot be read as hex"),
    ],
)
def test_faults_name_the_file_line_and_cause(content, options, message, write):
    with pytest.raises(ReadError, match=rf"input\.txt.*{message}"):
        read(write(content), **options)


def test_the_index_decides_the_length_however_many_queries_differ(write):
    index = bitvec.Identifier.from_bits(np.zeros((1, 32), np.uint8))
    path = write(f"{A[:32]}\n{A[:32]}\n{B}\n")
    with pytest.raises(ReadError, match="line 1: the hash has 32 digits, not 64"):
        read(path, index)
    found = read(path, index, skip_invalid=True)
    assert (found.numbers.tolist(), found.n_skipped) == ([2], 2)


def test_a_word_on_every_line_is_no_id(write):
    index = read(write(f"id,pdq\na,{A}\n")).index()
    found = read(write(f"pdq {A}\npdq {B}\n"), like=index)
    assert (len(found), found.ids) == (2, None)


@pytest.mark.parametrize(("kind", "choice"), [(None, "--as sequences"), ("sequences", "--column")])
def test_two_indexes_need_a_choice(kind, choice, write):
    with pytest.raises(ReadError, match=choice):
        read(write("Sample_ID,index,index2\ns1,ACGTAC,TTGCAA\n"), kind=kind)


def test_a_sample_sheet_calls_its_barcodes_index(write):
    found = read(write("Sample_ID,index\ns1,ACGTACGT\ns2,TTGCAAGC\n"))
    assert (found.ids, found.patterns.tolist()) == (["s1", "s2"], [b"ACGTACGT", b"TTGCAAGC"])


@pytest.mark.parametrize(
    ("columns", "pattern"), [(["index"], b"ACGTAC"), (["index", "index2"], b"ACGTACTTGCAA")], ids=["one", "two"]
)
def test_later_lists_are_read_from_the_columns_of_the_index(columns, pattern, write):
    path = write("Sample_ID,well,index,index2\ns1,A1,ACGTAC,TTGCAA\n")
    found = read(path, like=read(path, columns=columns, id_column="well").index(), adding=True)
    assert (found.ids, found.patterns.tolist()) == (["A1"], [pattern])


@pytest.mark.parametrize("content", ["ACGTAC-1\nTTGCAA-1\n", ">a\n^ACGTAC\n", "QoP+/GPwzQ4=\n"])
def test_marks_are_not_stored_as_letters_unasked(content, write):
    with pytest.raises(ReadError, match="which is no letter"):
        read(write(content))
    assert len(read(write(content), kind="sequences"))


def test_a_suffix_can_be_cut_off(write):
    assert read(write("ACGTAC-1\n"), length=6).patterns.tolist() == [b"ACGTAC"]


def test_u_is_t_and_n_matches_nothing_beside_an_odd_letter(write):
    index = read(write("ACGUAC\nGGGGGN\nCCCCCR\n")).index()
    assert index.identify(read(write("ACGTAC\nGGGGGN\n"), like=index).patterns).distances.tolist() == [0, 1]
