"""Users' symbols, ids and mistakes."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bitvec import Identifier
from tests.identify.twin import Twin


def answer(result, i=0):
    return result.rows[i], result.distances[i], result.compared[i], result.status[i]


def test_symbols_are_not_bits():
    distances = Identifier([(0, 0), (2, 4), (3, 0), (4, 5)]).distances()
    assert distances.tolist() == [[0, 2, 1, 2], [2, 0, 2, 2], [1, 2, 0, 2], [2, 2, 2, 0]]


def test_a_missing_allele_is_not_compared():
    index = Identifier([("10", "3215", "10"), ("10", "PLOT3", "10"), ("10", "3", "10")], missing="PLOT3")
    found = index.search(["10", "3", "10"], 3)
    assert (found.rows[0].tolist(), found.distances[0].tolist()) == ([1, 2, 0], [0, 0, 1])
    assert found.compared[0].tolist() == [2, 3, 3]


def test_an_empty_row_is_never_a_match():
    index = Identifier([(0, 0), (0, 1), (-1, -1)], missing=-1, min_overlap=0)
    assert answer(index.identify([1, 1])) == (1, 1, 2, "unique")
    assert answer(index.identify([-1, -1])) == (-1, -1, 0, "none")


@pytest.mark.parametrize("shift", range(4))
def test_the_margin_does_not_depend_on_the_order(shift):
    barcodes = np.roll(["GGG", "AAA", "CCC", "TTT"], shift)
    index = Identifier(barcodes, ids=barcodes)
    result = index.identify("AGA")
    assert (result.ids[0], result.distances[0], result.status[0]) == ("AAA", 1, "unique")
    assert index.identify("AGA", max_distance=1, min_margin=2).status[0] == "ambiguous"


@pytest.mark.parametrize("n_queries", [0, 1, 19, 20, 300])
def test_an_empty_index_finds_nothing(n_queries):
    index, queries = Identifier.from_bits(np.empty((0, 32), np.uint8)), np.zeros((n_queries, 32), np.uint8)
    assert index.identify(queries).status.tolist() == ["none"] * n_queries
    assert len(index.within(queries, 31)) == 0
    assert index.distances(queries).shape == (n_queries, 0)
    assert index.search(queries, 2).ids.mask.all()


def test_hashes():
    codes = [bytes.fromhex(text) for text in ("0405794952704d4a", "0405714972704d48", "0445714972704d4a")]
    index = Identifier.from_bits(codes)
    assert index.distances().tolist() == [[0, 3, 3], [3, 0, 2], [3, 2, 0]]
    assert index.within(codes[0], 0).rows.tolist() == [0]


@pytest.mark.parametrize("count", [2, 400])
@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (np.array([-1]), np.array([2**64 - 1], np.uint64)),
        (np.array([2**64 - 1], np.uint64), np.array([-1], np.int8)),
        (np.array([2**63], np.uint64), [-(2**63)]),
        (np.array([255], np.uint8), np.array([-1], np.int8)),
        (np.array([1], np.uint8), np.array([257])),
        (np.array([2**53 + 1]), [float(2**53)]),
        (np.array([2**40]), np.array([0], np.uint8)),
        (np.array(["7"]), ["007"]),
        (np.array(["a"], object), ["a\0"]),
        (np.array(["é"]), ["e"]),
    ],
)
def test_two_different_symbols_are_never_equal(stored, asked, count):
    index = Identifier(np.tile(stored, (count, 1)))
    assert index.identify(asked).distances[0] == 1
    assert index.identify(stored).distances[0] == 0


def test_equal_numbers_of_any_type_are_equal():
    index = Identifier([[1, 0, 2**60 + 1]])
    for query in (
        [1.0, False, 2**60 + 1],
        [True, -0.0, np.uint64(2**60 + 1)],
        np.array([1, 0, 2**60 + 1], ">u8"),
    ):
        assert answer(index.identify(query)) == (0, 0, 3, "unique")
    assert answer(index.identify([None, float("nan"), 2**60])) == (0, 1, 1, "unique")


COLUMN_TYPES = {
    "float": lambda codes: pd.Series(codes).where(codes > 0),
    "nullable": lambda codes: pd.Series(codes, dtype="Int64").where(codes > 0) + 2**60,
    "unsigned": lambda codes: pd.Series(codes, dtype="UInt64").where(codes > 0) + np.uint64(2**63),
    "arrow": lambda codes: pd.Series(codes, dtype="int64[pyarrow]").where(codes > 0),
    "negative": lambda codes: pd.Series(np.where(codes > 0, -codes, -99)),
    "object": lambda codes: pd.Series([f"v{code}" if code else None for code in codes], dtype=object),
    "string": lambda codes: pd.Series([f"v{code}" if code else "?" for code in codes], dtype="string[pyarrow]"),
    "category": lambda codes: pd.Series([f"v{code}" if code else None for code in codes], dtype="category"),
    "numbered": lambda codes: pd.Series(
        pd.Categorical(codes + 2**60, np.arange(1, 9) + 2**60).astype(object), dtype="category"
    ),
}


@pytest.mark.filterwarnings("ignore:Constructing a Categorical")
@pytest.mark.parametrize("n_queries", [3, 100])
def test_frames_align_by_name(n_queries):
    rng = np.random.default_rng(0)
    stored, asked = (
        rng.integers(0, 4, (200, len(COLUMN_TYPES))),
        rng.integers(0, 6, (n_queries, len(COLUMN_TYPES))),
    )

    def frame(codes):
        return pd.DataFrame({name: make(codes[:, j]) for j, (name, make) in enumerate(COLUMN_TYPES.items())})

    names = [f"isolate {i % 150}" for i in range(200)]
    index = Identifier(frame(stored).set_axis(names), missing=[-99, "?"])
    queries = frame(asked).iloc[:, :0:-1].assign(extra=0.5)
    asked[:, 0] = 0
    Twin(stored, names, missing=0).check(index, asked, queries, margin=2)
    assert index.columns == list(COLUMN_TYPES)


def test_a_series_is_one_query():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}, index=[10, 20])
    result = Identifier(frame).identify(frame.loc[20][::-1])
    assert result.ids.tolist() == [20]
    assert result.to_frame().to_dict("records") == [
        {"query": 0, "row": 1, "id": 20, "distance": 0, "compared": 2, "status": "unique"}
    ]


def test_masked_cells_are_unknown():
    index = Identifier(np.ma.masked_equal([[1, 2, 3], [9, 5, 6]], 9))
    assert answer(index.identify(np.ma.masked_equal([7, 5, 0], 0))) == (1, 0, 1, "unique")


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        lambda texts: np.array(texts, "S9"),
        lambda texts: np.array(texts, ">U4"),
    ],
)
def test_sequences_in_any_container(form):
    stored, asked = ["ACGT", "AC-T", "TTTT"], ["ACGA", "NCGT", "T--T"]
    result = Identifier(form(stored), missing="-").identify(form(asked))
    assert (result.rows.tolist(), result.distances.tolist(), result.compared.tolist()) == (
        [0, 0, 2],
        [1, 1, 0],
        [4, 4, 2],
    )


def test_sequences_are_letters_not_bytes():
    assert Identifier(["añb", "a☃b", "anb"]).distances(["añb", "aωb"]).tolist() == [[0, 1, 1], [1, 1, 1]]


def test_a_result_pickles_without_its_index():
    index = Identifier(np.arange(40_000).reshape(-1, 2), [f"p{i}" for i in range(20_000)])
    saved = pickle.dumps(index.identify([[2, 3], [-5, -5]], max_distance=0))
    assert len(saved) < 2000
    assert pickle.loads(saved).ids.tolist() == ["p1", None]


def test_large_ids_stay_whole_in_a_frame():
    frame = Identifier([[1], [2]], [2**62 + 1, 5]).identify([[1], [3]], max_distance=0).to_frame()
    assert frame["id"].tolist() == [2**62 + 1, pd.NA]


NUMBERS, FRAME = np.arange(6).reshape(2, 3), pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
BITS = np.array([[0b10100000]], np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Identifier(np.zeros((2, 3, 4))), ValueError, r"\(2, 3, 4\)"),
        (lambda: Identifier([1, 2, 3]), ValueError, r"\(3,\)"),
        (lambda: Identifier(np.zeros((2, 0))), ValueError, "positions must be at least 1"),
        (lambda: Identifier(np.broadcast_to(0, (1, 2**22 + 1))), ValueError, "4,194,305"),
        (lambda: Identifier(np.broadcast_to(0, (2**32, 1))), ValueError, "4,294,967,296"),
        (lambda: Identifier(np.broadcast_to(0, (2**31, 2**20))), ValueError, "this machine has"),
        (lambda: Identifier([[1, 2], [3]]), ValueError, "pattern 1 has 1"),
        (lambda: Identifier([[0.5]]), ValueError, "0.5"),
        (lambda: Identifier(np.array([[2.0**60]])), ValueError, r"2\^53"),
        (lambda: Identifier(np.array([[np.inf]])), ValueError, "inf"),
        (lambda: Identifier([[2**64]]), ValueError, "18446744073709551616"),
        (lambda: Identifier([[-1], [2**63]]), ValueError, "both negative"),
        (lambda: Identifier([[1], ["a"]]), TypeError, "column 0 mixes"),
        (lambda: Identifier(np.zeros((1, 1), complex)), TypeError, "complex"),
        (lambda: Identifier(["ACG", "AC"]), ValueError, "sequence 1 has 2"),
        (lambda: Identifier(["ACG", None]), TypeError, "pattern 1 is None"),
        (lambda: Identifier(["ACG"], missing="NA"), ValueError, "'NA'"),
        (lambda: Identifier(["ACG"]).identify(np.array([1, 2, 3])), TypeError, "sequences"),
        (lambda: Identifier(["ACG"]).identify(np.array(["ACGT"])), ValueError, "has 4 letters"),
        (lambda: Identifier(FRAME.set_axis(["a", "a"], axis=1)), ValueError, "'a' appears more"),
        (
            lambda: Identifier(FRAME).identify(FRAME.set_axis(["c", "d"], axis=1)),
            ValueError,
            "no columns are shared",
        ),
        (lambda: Identifier(FRAME).identify(FRAME.astype(str)), TypeError, "column 'a' holds numbers"),
        (lambda: Identifier(FRAME).identify(NUMBERS[:, :2]), TypeError, "column 'b' holds text"),
        (lambda: Identifier(NUMBERS, ids=[1]), ValueError, "1 ids for 2"),
        (lambda: Identifier(NUMBERS, ids=[1, "a"]), TypeError, "'a'"),
        (lambda: Identifier(NUMBERS, ids=[1.5, 2]), TypeError, "1.5"),
        (lambda: Identifier(NUMBERS, ids=np.array([2**63, 1], np.uint64)), ValueError, "9223372036854775808"),
        (lambda: Identifier(NUMBERS, min_overlap=50), ValueError, "50"),
        (lambda: Identifier(NUMBERS, memory="lots"), ValueError, "'lots'"),
        (lambda: Identifier(NUMBERS).identify([1, 2]), ValueError, "2 positions, but the index has 3"),
        (lambda: Identifier(NUMBERS).identify(NUMBERS, max_distance=-1), ValueError, "-1"),
        (lambda: Identifier(NUMBERS).identify(NUMBERS, max_distance=0.5), TypeError, "0.5"),
        (lambda: Identifier(NUMBERS).identify(NUMBERS, min_margin=-1), ValueError, "min_margin"),
        (lambda: Identifier(NUMBERS).identify(NUMBERS, threads=0), ValueError, "threads"),
        (lambda: Identifier(NUMBERS).identify(NUMBERS, among=[7]), KeyError, "7"),
        (lambda: Identifier(NUMBERS).within(NUMBERS, [1, 2, 3]), ValueError, "each of 2"),
        (lambda: Identifier(NUMBERS).within(NUMBERS, [1, -2]), ValueError, "-2"),
        (lambda: Identifier(NUMBERS).search(NUMBERS, 0), ValueError, "k must be at least 1"),
        (lambda: Identifier(NUMBERS).search(NUMBERS.repeat(999, 0), 2**31), ValueError, "k=2,147,483,648"),
        (lambda: Identifier.from_bits(BITS, n_bits=2), ValueError, "past the first 2"),
        (lambda: Identifier.from_bits(BITS, n_bits=3, bitorder="little"), ValueError, "bitorder='little'"),
        (lambda: Identifier.from_bits(BITS, n_bits=9), ValueError, "at most 8"),
        (lambda: Identifier.from_bits([[256]]), ValueError, "256"),
        (lambda: Identifier.from_bits(BITS > 0), TypeError, "bool"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


GRID = np.arange(20).reshape(5, 4)


def test_evenly_spaced_ids_of_a_frame_are_kept():
    frame = pd.DataFrame(GRID, index=pd.RangeIndex(1, 6, name="ST"))
    index = Identifier(frame)
    index.add(pd.DataFrame(GRID[:2] + 50, index=pd.RangeIndex(200, 400, 100)))
    assert index.ids.tolist() == [1, 2, 3, 4, 5, 200, 300]


def test_a_mask_or_a_set_is_not_taken_for_ids():
    index = Identifier(GRID)
    for mask in (GRID[:, 0] > 10, [True, False]):
        with pytest.raises(TypeError, match="booleans"):
            index.remove(mask)
    with pytest.raises(TypeError, match="a set has none"):
        Identifier(GRID[:2], ids={"a", "b"})
    assert len(index) == 5


def test_a_list_of_rows_keeps_their_masks():
    rows = np.ma.array(GRID[:2] + np.array([0, 0, 50, 50]), mask=[[0, 0, 1, 1]] * 2)
    assert Identifier(GRID).identify(list(rows)).distances.tolist() == [0, 0]
    assert Identifier(list(rows)).identify(GRID[1]).compared.tolist() == [2]


@pytest.mark.parametrize("names", [list("abcd"), None])
def test_whatever_names_its_columns_is_aligned(names):
    frame = pd.DataFrame(GRID, columns=names)
    shuffled = frame.iloc[[1], [3, 0, 2]]
    queries = [shuffled, shuffled.iloc[0], [shuffled.iloc[0]], shuffled.to_dict("records"), shuffled.to_dict("list")]
    queries += [shuffled.iloc[0].to_dict(), *([pytest.importorskip("pyarrow").table(shuffled)] if names else [])]
    for query in queries:
        result = Identifier(frame).identify(query)
        assert (result.rows[0], result.distances[0], result.compared[0]) == (1, 0, 3)


def test_repeated_ids_and_long_cells_cost_no_more_than_their_size():
    labels = np.arange(20_000) % 2
    index, records = Identifier(labels[:, None], labels), [[str(i), "x"] for i in range(5000)]
    records[5][1] = "w" * 5000
    tracemalloc.start()
    try:
        assert index.identify([0], among=labels[labels == 1]).ids.tolist() == [1]
        assert Identifier(records).identify(records[5]).rows.tolist() == [5]
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_texts_of_removed_rows_do_not_pile_up():
    index = Identifier([[f"a{i}", f"b{i}"] for i in range(1000)], memory="1MB")
    for turn in range(1, 12):
        index.remove(index.ids[:500])
        index.add([[f"a{turn}-{i}", f"b{turn}-{i}"] for i in range(500)])
    assert index.identify(["a10-7", "b10-7"], max_distance=0).rows.tolist() == [5507]


def test_errors_name_the_column_or_the_row():
    with pytest.raises(ValueError, match=r"column 'h': 1\.5 is not a symbol"):
        Identifier(pd.DataFrame({"a": [1], "h": [1.5]}))
    with pytest.raises(ValueError, match="pattern 1 is b'abc'"):
        Identifier.from_bits([b"ab", b"abc"])
    assert Identifier.from_bits(pd.Series([b"ab", b"cd"], ["x", "y"])).identify(b"cd").ids.tolist() == ["y"]


@pytest.mark.filterwarnings("error")
def test_a_result_with_no_match_prints():
    assert "id=[2, None]" in repr(Identifier(GRID[:3]).identify(GRID[2:4], max_distance=0))


def test_an_array_can_be_given_column_names():
    index = Identifier(GRID, columns=list("abcd"))
    assert index.identify({"d": 7, "a": 4}).rows.tolist() == [1]
    with pytest.raises(ValueError, match="3 column names for 4 positions"):
        Identifier(GRID, columns=list("abc"))
