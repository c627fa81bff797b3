import numpy as np
import pandas as pd
import pytest

import bitvec
from bitvec.readers import Reader, ReadError, read, reader

MD5 = "dc0a04880d1ad381ffd54ce9f6ad1e7a"


def test_allele_calls(write, plain):
    missing = ["0", "-1", "-", "?", "_", "N", "NA", "None", "", "LNF", "PLNF", "PLOT3", "PLOT5", "LOTSC"]
    missing += ["NIPH", "NIPHEM", "ALM", "ASM", "PAMA"]
    known = {"INF-3215": 3215, "INF-*8": 8, "*8": 8, "007": 7, "12.0": 12, "1.2E+01": 12, "4294967295": 2**32 - 1}
    found = read(write("FILE\tg1\tg2\n" + "".join(f"s\t1\t{call}\n" for call in [*missing, *known])))
    assert [row[1] for row in plain(found)] == [0] * len(missing) + list(known.values())


@pytest.mark.parametrize("first", ["FILE", "ST", "#ST", "#Name", "genome", "sample_id"])
def test_known_first_headers_and_columns_that_are_not_loci(first, write, plain):
    others = "cgST" if first == "ST" else "ST"
    rows = f"{first}\t{others}\ta.fasta\t#year\tb\tclonal_complex\tcountry\n"
    rows += "7\t1\t0\t2020\t2\t5\tPeru\n7\t2\t3\t2021\t2\t\tChad\n"
    found = read(write(rows))
    assert (found.kind, found.ids, plain(found)) == ("alleles", ["7", "7"], [[0, 2], [3, 2]])
    assert list(found.patterns.columns) == ["a.fasta", "b"]
    assert "left out" in found.description


def test_another_code_for_a_missing_allele(write, plain):
    assert plain(read(write("id,a,b\ns,INF-2,failed\nt,LNF,1\n"), missing=["failed"])) == [[2, 0], [0, 1]]


def test_hashed_alleles_stay_whole_beside_numbered_ones(write, plain, small_blocks):
    rows = ["FILE\ta\tb", *["s\tINF-5\tLNF"] * 20, f"t\t{MD5.upper()}\t5", f"u\t{MD5[:-1]}b\t-"]
    assert plain(read(write("\n".join(rows)))) == [["5", None]] * 20 + [[MD5, "5"], [MD5[:-1] + "b", None]]


def test_cells_of_a_general_table(write, plain):
    found = read(write('id,a,b\nx,0,007\ny,,7\nz,NA,7.0\nw,?,"one, ""two""\nthree"\n'))
    assert plain(found) == [["0", "007"], [None, "7"], ["NA", "7"], [None, 'one, "two"\nthree']]


def test_options_of_a_general_table(write, plain):
    path = write("k,a,b,c\n1,NSW,?,x\n2,nsw,99,x\n3,n/a,4,y\n")
    found = read(path, id_column="K", ignore_columns=[4], missing=["N/A", 99], ignore_case=True)
    assert (found.ids, plain(found)) == (["1", "2", "3"], [["nsw", "?"], ["nsw", None], [None, "4"]])
    assert plain(read(path, columns=["c", "a"], id_column="none"))[0] == ["NSW", "x"]


@pytest.mark.parametrize("rows", [[[0, 2**64 - 1], [3, 1]], [[-1, 1], [1, -(2**63)]], [[5, None], [0, 300]]])
def test_whole_numbers_stay_numbers(rows, write, plain):
    content = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
    assert plain(read(write(content), kind="table")) == rows


def test_blocks_of_wider_and_wider_numbers(write, plain, small_blocks):
    rows = [[1, 2]] * 30 + [[300, None]] * 30 + [[2**40, 0]] * 30 + [[-1, 5]] * 30
    content = "".join(f"{a},{'?' if b is None else b}\n" for a, b in rows)
    assert plain(read(write(content), kind="table")) == rows


def test_numbers_that_share_no_type_become_text(write, plain, small_blocks):
    content = "-1,1\n" * 40 + f"{2**64 - 1},1\n"
    assert plain(read(write(content), kind="table")) == [["-1", "1"]] * 40 + [[str(2**64 - 1), "1"]]


def test_tables_that_numpy_pandas_and_r_write(write, plain, tmp_path):
    np.savetxt(tmp_path / "numpy.txt", [[1, 20, 0], [4, 5, 1234567]])
    assert plain(read(tmp_path / "numpy.txt", kind="table")) == [[1, 20, 0], [4, 5, 1234567]]
    found = read(write(pd.DataFrame([[1, None, 3], [4, 5, 6]], index=["x", "y"]).to_csv()))
    assert (found.ids, plain(found)) == (["x", "y"], [[1, None, 3], [4, 5, 6]])
    found = read(write('"a" "b"\n"s1" 1 2\n"s2" 3 4\n'))
    assert (found.ids, list(found.patterns.columns), plain(found)) == (["s1", "s2"], ["a", "b"], [[1, 2], [3, 4]])


@pytest.mark.parametrize("content", ["rec_id,town,tax_id\nr1,oslo,55\n", "tax_id,town,rec_id\n55,oslo,r1\n"])
def test_the_id_of_the_row_wins_wherever_it_stands(content, write):
    assert read(write(content)).ids == ["r1"]


def test_a_table_with_no_header_and_no_ids(write, plain):
    found = read(write("p,x,s,p\ne,x,?,p\ne,b,s,n\np,x,y,n\n"))
    assert (found.ids, plain(found)[:2]) == (None, [["p", "x", "s", "p"], ["e", "x", None, "p"]])


def test_a_hash_sign_in_a_table_starts_no_comment(write, plain):
    assert plain(read(write("colour,id\n#f00,x\n#0f0,y\n"))) == [["#f00"], ["#0f0"]]


def test_a_sparse_first_row_is_data_where_no_header_follows(write, plain):
    assert plain(read(write("1,,,\n1,2,3,4\n1,2,3,5\n")))[0] == [1, None, None, None]


def test_a_quoted_line_break_at_the_end_of_a_block(write, plain, small_blocks):
    found = read(write("id,a,b\n" + 'x,1,"two\nlines"\n' * 50))
    assert plain(found) == [["1", "two\nlines"]] * 50


@pytest.mark.parametrize("cell", ["0", "-1", "NA", "-"])
@pytest.mark.parametrize("n_above", [1, 300])
def test_a_cell_that_has_two_readings_stops(cell, n_above, write):
    path = write("id,a,b\n" + "x,1,2\n" * n_above + f"y,{cell},2\n")
    with pytest.raises(ReadError, match=f"line {n_above + 2}: has '{cell}' in column 'a'.*--as alleles.*--as table"):
        read(path, skip_invalid=True)
    assert len(read(path, kind="table")) == len(read(path, kind="alleles")) == n_above + 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("FILE\ta\tb\ns1\t1\t2\n\ns2\t1\n", "line 4: has 2 fields, not 3"),
        ("FILE\ta\tb\ns1\t1\t2\t3\n", "line 2: has 4 fields, not 3"),
        ("FILE\ta\ns1\t1\t2\t3\t4\ns2\t1\t2\t3\t4\n", "line 2: has 5 fields, not 2"),
        ("FILE\ta\tb\ta\ns1\t1\t2\t3\n", "line 1: the column 'a' appears 2 times"),
        ("FILE\ta\tb\ns1\t1\tLNF\ns2\tabout 3\t2\n", "line 3: 'about 3' in column 'a' is not an allele"),
        ("FILE\ta\tb\ns1\t1\tLNF\ns2\t1.16276E+09\t2\n", "line 3: '1.16276E.09' in column 'a'"),
        ("FILE\ta\tb\ns1\t1\t2\n\t1\t2\n", "line 3: has no id"),
        ('id,a,b\nx,1,"open\ny,2,c\nz,3,d\n', "line 2: a quote is not closed"),
        ('id,a,b\nx,1,"open\ny,2,"again\nz,3,d\n', "line 2: a quote is not closed"),
        ('id,a,b\nx,1,"two\nlines"\ny,2\n', "line 4: has 2 fields"),
        ("id,a,b\nx,1,b\ny,é,c\n".encode("cp1252"), "line 3: is not utf-8 text.*--encoding"),
        ("colour,shape\nred,round\nblue,round\n", "--id-column 1 or --id-column none"),
        ("land,2019,2020,2021\nPeru,1,5,2\nChad,3,1,1\n", "line 1: .*--header or --no-header"),
        (" \n\n", "is empty"),
        (b"PK\x03\x04", "workbook"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\0abc", "damaged or cut short"),
    ],
)
def test_faults_name_the_file_line_and_cause(content, message, write):
    with pytest.raises(ReadError, match=rf"input\.txt.*{message}"):
        read(write(content))


def test_skipped_rows_are_counted_and_keep_their_numbers(write, small_blocks):
    path = write("FILE\ta\tb\n" + "s\t1\tLNF\n\ns\t1\ns\tx\t2\n" * 20)
    with Reader(path, skip_invalid=True) as reader:
        assert [n for batch in reader for n in batch.numbers] == list(range(0, 60, 3))
    assert (reader.n_skipped, reader.first_skipped) == (40, "line 4: has 2 fields, not 3")


def test_queries_align_by_name_in_any_order_and_spelling(write):
    index = read(write("FILE\ta.fasta\tb.fasta\tc.fasta\ns1\t1\t2\t3\ns2\t4\t5\tLNF\n", "store.tsv")).index()
    queries = read(write(f"C,extra,A,file\n3,9,1,q1\n0,9,4,q2\n{MD5},9,INF-4,q3\n"), index)
    assert queries.ids == ["q1", "q2", "q3"]
    assert index.distances(queries.patterns).tolist() == [[0, 1], [1, 0], [2, 0]]
    with pytest.raises(ValueError, match="adding=True"):
        queries.add_to(index)
    with pytest.raises(ReadError, match="line 1: shares no columns"):
        read(write("FILE\tx\ty\nq\t1\t2\n"), index)
    with pytest.raises(ReadError, match="line 1: the columns 'a' and 'A' are the same"):
        read(write("FILE\ta\tA\nq\t1\t2\n"), index)
    with pytest.raises(ReadError, match=r"line 2: .*--as-text"):
        read(write(f"FILE\ta\nq\t{MD5}\n"), index, adding=True)


def test_batches_of_few_columns_are_bounded_by_the_width_of_the_index(write, monkeypatch):
    index = read(write("FILE,a,b,c,d\ns,1,2,3,4\n")).index()
    monkeypatch.setattr(reader, "MAX_BATCH_CELLS", 8)
    with Reader(write("FILE,b\nq0,2\nq1,5\nq2,LNF\nq3,7\nq4,2\n"), index) as batches:
        found = [(part.ids, part.numbers.tolist(), index.distances(part.patterns).tolist()) for part in batches]
    assert found == [(["q0", "q1"], [0, 1], [[0], [1]]), (["q2", "q3"], [2, 3], [[0], [1]]), (["q4"], [4], [[0]])]


def test_queries_without_a_header_align_by_position(write):
    index = read(write("id,a,b\nx,red,1\ny,blue,2\n", "store.csv")).index()
    for content in ("q,blue,1\n", "blue,1\n"):
        assert index.distances(read(write(content), index).patterns).tolist() == [[1, 1]]
    with pytest.raises(ReadError, match="line 1: has 4 columns to compare, but the index has 2"):
        read(write("1,2,3,4\n"), index)


def test_queries_for_an_index_that_was_built_in_python(write):
    index = bitvec.Identifier(pd.DataFrame({"n": [0, 7], "t": ["7", "b"]}))
    queries = read(write("sample_id,t,n\nq,7,0\nr,007,7.0\ns,b,seven\n"), index)
    assert index.distances(queries.patterns).tolist() == [[0, 2], [2, 1], [2, 1]]


def test_a_stray_word_among_hashed_alleles_is_named(write):
    rows = [f"s{i}\t{'ab' * 16}\t{'cd' * 16}\t{'ef' * 16}" for i in range(5)]
    with pytest.raises(ReadError, match="line 7: 'redo' in column 'c' is not an allele"):
        read(write("\n".join(["id\ta\tb\tc", *rows, f"s5\t0\t{'cd' * 16}\tredo"])))


LOCI = "g1,g2,g3,g4,g5,g6,g7"


@pytest.mark.parametrize(("name", "cells"), [("Country", ("UK", "FR")), ("ST", ("11", "19"))])
def test_a_column_that_is_no_locus_is_not_compared_unasked(name, cells, write, plain):
    path = write(f"Isolate,{name},{LOCI}\na1,{cells[0]},1,1,1,1,1,1,1\na2,{cells[1]},1,1,1,1,1,1,0\n")
    with pytest.raises(ReadError, match=f"column '{name}' is unlike the others: choose --as alleles"):
        read(path)
    with pytest.raises(ReadError, match="line 3: has '0'"):
        read(path, ignore_columns=[name])
    assert read(path, kind="alleles").index().distances(slice(0, 1)).tolist() == [[0, 0]]
    assert len(plain(read(path, kind="table"))[0]) == 8


def test_a_column_that_the_index_lacks_does_not_make_zero_a_value(write):
    index = read(write("id,a,b\nx,1,2\n")).index()
    with pytest.raises(ReadError, match="has '0'"):
        read(write("id,country,a,b\nq,UK,0,2\n"), like=index)


@pytest.mark.parametrize(("name", "kind"), [("FILE", "alleles"), ("id", "positive numbers")])
def test_row_numbers_before_the_ids_are_left_out(name, kind, write, plain):
    found = read(write(pd.DataFrame({name: ["x", "y"], "g1": [5, 6], "g2": [7, 7]}).to_csv()))
    assert (found.kind, found.ids, plain(found)) == (kind, ["x", "y"], [[5, 7], [6, 7]])


def test_ids_after_many_columns_of_numbers_need_no_choice(write):
    assert read(write(f"{LOCI},id\n1,1,1,1,1,1,1,x\n1,1,1,1,1,1,2,y\n")).ids == ["x", "y"]


@pytest.mark.parametrize(
    "rows",
    [
        [(2400 + i, 10**9 + i * 7 % 10, 5) for i in range(10)],
        [(2400 + i * 7 % 20, 1 + i % 3, 5) for i in range(20)],
    ],
)
def test_numbers_that_may_be_ids_are_not_compared_unasked(rows, write):
    with pytest.raises(ReadError, match="may be ids or data"):
        read(write("lab no,a,b\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)))


def test_a_header_of_numbers_is_no_query(write):
    path = write(pd.DataFrame(np.full((2, 8), 9)).to_csv(index=False))
    assert len(read(path, like=read(path, header=True, kind="table").index())) == 2
    with pytest.raises(ReadError, match="may be a header or data"):
        read(path, like=bitvec.Identifier(np.full((2, 8), 9)))


def test_ids_are_where_the_index_had_them_if_there_is_no_header(write, plain):
    index = read(write("5,6,101\n7,8,102\n"), id_column=3).index()
    found = read(write("5,9,103\n"), like=index, adding=True)
    assert (found.ids, plain(found)) == (["103"], [[5, 9]])


def test_a_table_of_another_scheme_is_refused(write):
    index = read(write(f"FILE,{LOCI}\nx,1,1,1,1,1,1,1\n")).index()
    path = write("FILE,g1,h2,h3,h4\nq,1,2,3,4\n")
    with pytest.raises(ReadError, match="shares only 1 of the index's 7 columns"):
        read(path, like=index)
    assert read(path, like=index, columns=["g1"]).ids == ["q"]


@pytest.mark.parametrize("cell", ["QoP+/GPwzQ4=", '"[4411, 907, 15]"', "ACGTACGT+TTGCAAGC"])
def test_a_lone_column_of_long_cells_is_not_one_symbol_unasked(cell, write):
    path = write(f"id,code\na,{cell}\nb,{cell}\n")
    with pytest.raises(ReadError, match="column 'code' is all there is to compare"):
        read(path)
    assert len(read(path, kind="table")) == 2


def test_an_index_of_a_header_alone_knows_that_it_holds_alleles(write):
    assert read(write(f"FILE,{LOCI}\n")).kind == "alleles"


def test_joined_files_with_their_columns_in_another_order(write):
    with pytest.raises(ReadError, match=r"line 4.*repeats the header in another order"):
        read(write("id,colour,size\na,red,big\nb,blue,small\nid,size,colour\nc,big,red\n", "joined.csv"))


def test_hashed_queries_of_numbered_alleles_are_refused(write):
    index = read(write("FILE\tg1\tg2\ns\t1\t2\n", "store.tsv")).index()
    with pytest.raises(ReadError, match="holds hashed alleles"):
        read(write(f"FILE\tg1\tg2\nq\t{MD5}\t{MD5}\n"), like=index)
    assert index.identify(read(write(f"FILE\tg1\tg2\nq\t1\t{MD5}\n"), like=index).patterns).distances == [1]


def test_years_and_cluster_levels_are_not_loci(write, plain):
    found = read(write("ST\tg1\tYear\tHC0 (indistinguishable)\tHC5\thcp\n7\t1\t2020\t9\t9\t2\n"))
    assert plain(found) == [[1, 2]]
