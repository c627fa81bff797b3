"""The compiled loops beside their plain twins."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitvec_ext import cells as kernels
from bitvec_ext import cutting
from bitvec_ext.cells import Cells
from bitvec_ext.lines import join_rows

SPACES = "".join(map(chr, range(33)))
near_limit = st.integers(2**64 - 20, 2**64 + 20) | st.integers(0, 21).flatmap(lambda n: st.integers(0, 10**n))
texts = st.text("0123456789/:aFgx -=_é\t", max_size=10) | near_limit.map(str)
columns = st.lists(texts, max_size=12)


@given(columns)
def test_numbers(column):
    column = [*column, "sixteen letters.", *column]  # Later cells are read by words.
    values, forms = kernels.read_numbers([Cells.from_list(column)])
    for text, value, form in zip(column, values[:, 0].tolist(), forms[:, 0], strict=True):
        text = text.strip(SPACES)
        if re.fullmatch("0|[1-9][0-9]*", text) and int(text) < 2**64:
            assert (form, value) == (kernels.NUMBER, int(text))
        else:
            assert (form, value) == (kernels.OTHER if text else kernels.BLANK, 0)


@given(columns, st.sampled_from([1, 2, 3, 4, 5, 67]))
def test_hex(column, n_digits):
    column = [*column, *((text * n_digits)[:n_digits] for text in column), "@", "G", "`"]
    packed, valid = kernels.read_hex(Cells.from_list(column), n_digits)
    for text, row, is_valid in zip(column, packed, valid, strict=True):
        match = re.fullmatch(rf"(?:0x)?([0-9a-fA-F]{{{n_digits}}})", text.strip(SPACES))
        assert is_valid == bool(match)
        assert not match or row.tobytes() == bytes.fromhex(match[1] + "0" * (n_digits % 2))


@given(columns, st.integers(0, 3), st.integers(1, 5))
def test_letters(column, offset, length):
    letters, valid = kernels.read_letters(Cells.from_list(column), offset, length, True)
    for text, row, is_valid in zip(column, letters, valid, strict=True):
        part = text.strip(SPACES).encode()[offset : offset + length].upper()
        assert is_valid == bool(re.fullmatch(rb"[!-~]{%d}" % length, part))
        assert not is_valid or row.tobytes() == part


@given(st.lists(st.tuples(texts, texts, texts, texts), min_size=1, max_size=6), st.permutations(range(4)))
def test_numbers_of_neighbouring_columns(rows, order):
    fields = cutting.split("".join(",".join(row) + "\n" for row in rows).encode(), ord(","), 4)
    together = kernels.read_numbers([fields[j] for j in order])
    apart = kernels.read_numbers([Cells.from_list([row[j] for row in rows]) for j in order])
    np.testing.assert_array_equal(together, apart)


def test_many_cells_that_differ_in_one_letter():
    stems = ["a" * at + letter + "a" * rest for at in range(20) for rest in range(20) for letter in "abcdefgh"]
    words, codes = kernels.distinct_cells([Cells.from_list(stems), Cells.from_list(stems[::-1])])
    assert sorted(words.tolist()) == sorted(set(stems))
    assert [words[code] for code in codes[::2]] == [words[code] for code in codes[::-2]] == stems


@given(st.lists(st.tuples(texts, texts), max_size=8))
def test_coding_and_taking(rows):
    table = [Cells.from_list([row[j] for row in rows]) for j in (0, 1)]
    flat = [row[j].strip(SPACES) for row in rows for j in (0, 1)]
    for mask, chosen in ((None, flat), ((np.arange(len(flat)) % 3 == 0).reshape(-1, 2), flat[::3])):
        words, codes = kernels.distinct_cells(table, mask)
        assert (words.tolist(), [words[code] for code in codes]) == (list(dict.fromkeys(chosen)), chosen)
    assert kernels.blank_rows(table).tolist() == [not "".join(row).strip(SPACES) for row in rows]
    assert table[0].take(np.arange(-1, len(rows))).tolist() == ["", *flat[::2]]
    values = [re.sub("^[A-Za-z_]+=", "", text).strip(SPACES) for text in flat[::2]]
    assert table[0].without_keys().tolist() == values
    assert table[0].without_sign().tolist() == [text.removeprefix("-").strip(SPACES) for text in flat[::2]]
    contents = [text.encode() for text in flat[::2]]
    assert table[0].initials().tolist() == [content[0] if content else 0 for content in contents]
    words = [[*content.split(), b""][0].decode() for content in contents]
    assert table[0].first_words(False).tolist() == words
    assert Cells.from_list([">" + row[0] for row in rows]).first_words(True).tolist() == words


@given(st.lists(st.tuples(st.text('a=+-@1,;"\t\n é', max_size=5), st.integers(-1, 2**63 - 1))), st.booleans())
def test_lines_read_back(rows, as_csv):
    fields = [Cells.from_list([text for text, _ in rows]), np.array([n for _, n in rows], np.int64)[:, None]]
    lines = io.StringIO(join_rows(fields, as_csv).decode(), newline="")
    for (text, count), row in zip(rows, csv.reader(lines, delimiter="," if as_csv else "\t"), strict=True):
        text = text.strip(SPACES)
        formula = as_csv and re.match("[-=+@]", text) and not re.fullmatch("-[0-9]*", text)
        assert row == ["'" * bool(formula) + text, str(count) * (count >= 0)]


@pytest.mark.parametrize("offsets", [[], [-1, 1], [0, 3, 2], [0, 5]])
def test_offsets_outside_the_data_are_refused(offsets):
    with pytest.raises(ValueError, match="offsets"):
        Cells(np.array(offsets, np.int32), np.zeros(4, np.uint8))


@given(
    st.lists(st.lists(st.text("a é", max_size=30), min_size=1, max_size=3), min_size=1, max_size=4), st.integers(1, 3)
)
def test_splitting(rows, width):
    found = cutting.split("".join(",".join(row) + "\n" for row in rows).encode(), ord(","), width)
    if any(len(row) != width for row in rows):
        assert found is None
    else:
        assert [list(column) for column in found] == [[row[j].strip() for row in rows] for j in range(width)]


@given(st.lists(st.lists(st.text("a é", max_size=2), min_size=1, max_size=4), min_size=1), st.integers(1, 3))
def test_squaring(rows, width):
    text = "".join(",".join(row) + "\n" for row in rows).encode()
    filled = [row for row in rows if "".join(row).strip()]
    padding = sum(max(0, width - len(row)) for row in filled)
    square, widths = cutting.squared(text, ord(","), width, padding)
    assert square.decode() == "".join(",".join((row + [""] * width)[:width]) + "\n" for row in filled)
    counts = [len(row) if "".join(row[width:]).strip() else min(len(row), width) for row in rows]
    assert widths.tolist() == [count * (row in filled) for count, row in zip(counts, rows, strict=True)]
    assert cutting.squared(text, ord(","), width, padding - 1)[0] is None


@given(st.lists(st.text("a,é", max_size=90), min_size=1, max_size=8), st.integers(1, 4))
def test_records_of_several_lines(lines, height):
    text = "\n".join(lines) + "\n"
    found = cutting.split_records(text.encode(), height)
    expected = None if len(lines) % height else [lines[j::height] for j in range(height)]
    assert (found and list(map(list, found))) == expected
    assert cutting.count(text, "a") == text.count("a")
