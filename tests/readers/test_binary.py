""".npy, IDX and Parquet."""

import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from bitvec.readers import ReadError, arrays, read, symbols

IMAGES = np.arange(7 * 2 * 3).reshape(7, 2, 3)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("array", [IMAGES, -IMAGES.astype(">i2"), np.asfortranarray(IMAGES), IMAGES * 1.0, IMAGES > 9])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_npy(array, pack, write, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 64)
    assert read(write(pack(npy(array)))).patterns.tolist() == array.reshape(7, 6).tolist()


@pytest.mark.parametrize(("code", "dtype"), [(8, "u1"), (11, ">i2"), (13, ">f4")])
def test_idx(code, dtype, write):
    content = bytes([0, 0, code, 3]) + np.array(IMAGES.shape, ">u4").tobytes() + IMAGES.astype(dtype).tobytes()
    assert read(write(content)).patterns.tolist() == IMAGES.reshape(7, 6).tolist()


def test_arrays_of_other_kinds(write, plain):
    assert plain(read(write(npy([[1.0, np.nan], [0, 2]])))) == [[1, None], [0, 2]]
    assert plain(read(write(npy(["ACGT", "ttga"])))) == [b"ACGT", b"TTGA"]
    assert plain(read(write(npy([["a", "é"], ["", "b"]])))) == [["a", "é"], [None, "b"]]
    assert read(write(npy(np.array([0x0405794952704D4A], np.uint64)))).patterns.tobytes().hex() == "0405794952704d4a"
    packed = read(write(npy(np.array([[1, 0x80]], np.uint8))), kind="bits", length=9)
    assert (packed.settings["n_bits"], plain(packed)) == (9, [[1, 0x80]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy([[1, 2], [3, 4.5]]), "row 2: '4.5' in column 2 is not a whole number"),
        (npy([[1, 2.0**60]]), "row 1: .* is not a whole number"),
        (npy(np.array([{}, {}])), "holds object values"),
        (npy(IMAGES)[:-1], "is cut short"),
        (npy(IMAGES) + b"x", "more data than its shape"),
        (b"\0\0\x08\x02\xff\xff\xff\xff\0\x10\0\0", "is cut short"),
        (b"\0\0\x08\x02\0\0\0\1\xff\xff\xff\xff", "columns; the limit is"),
        (b"PAR1\x15 and no more", "cannot be read as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(content, message, write):
    with pytest.raises(ReadError, match=message):
        read(write(content))


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"id": ["x", "y"], "a": [1, 2**40], "b": pd.array([None, 3], "Int8")}),
        pd.DataFrame({"a": [7.0, None], "b": pd.Categorical([" u", "007"])}, index=["x1", "y1"]),
        pd.DataFrame({"FILE": ["x", "y"], "g1": ["INF-2", "LNF"], "g2": [0, 4]}),
        pd.DataFrame({"file": ["x", "y"], "hash": ["0405794952704d4a", "0405714972704d48"]}),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_reads_as_its_csv_does(frame, pack, write, plain):
    expected = read(write(frame.to_csv(index=not isinstance(frame.index, pd.RangeIndex)), "table.csv"))
    found = read(write(pack(frame.to_parquet())))
    assert (found.kind, found.ids, plain(found)) == (expected.kind, expected.ids, plain(expected))


@pytest.mark.parametrize("kind", [pa.list_(pa.uint64()), pa.large_list(pa.int32()), pa.list_(pa.uint8(), 3)], ids=str)
def test_a_parquet_column_of_lists_is_a_table(kind, write, plain):
    table = pa.table({"id": ["x", "y"], "sketch": pa.array([[1, 2, 3], [1, None, 4]], kind), "year": [7, 8]})
    parquet.write_table(table, path := write(b""))
    assert plain(read(path, columns=["sketch"])) == [[1, 2, 3], [1, None, 4]]
    assert (read(path).ids, plain(read(path, ignore_columns=["sketch"]))) == (["x", "y"], [[7], [8]])


def test_a_parquet_list_of_another_length_is_invalid(write, plain):
    path = write(pd.DataFrame({"sketch": [[1, 2], [3], None, [4, 5], [6, 7, 8]]}).to_parquet())
    with pytest.raises(ReadError, match="row 2: the list in column 'sketch' has 1 items, not 2"):
        read(path)
    assert plain(read(path, skip_invalid=True)) == [[1, 2], [4, 5]]


def test_parquet_integers_are_no_sequences(write):
    with pytest.raises(ReadError, match="holds numbers, not sequences"):
        read(write(pd.DataFrame({"a": [1], "b": [2]}).to_parquet()), kind="sequences", columns=["a", "b"])


def test_nested_parquet_values_can_be_left_out(write, plain):
    frame = pd.DataFrame({"id": ["x", "y"], "a": ["u", "v"], "b": ["w", "w"], "notes": [{"n": 1}, {"n": 2}]})
    path = write(frame.to_parquet())
    assert plain(read(path, ignore_columns=["notes"])) == [["u", "w"], ["v", "w"]]
    with pytest.raises(ReadError, match="a column holds struct"):
        read(path)


@pytest.mark.parametrize("dtype", [">i8", ">u8", ">i4", "bytes"])
def test_parquet_hashes_as_integers_or_bytes(dtype, write):
    packed = np.random.default_rng(0).integers(0, 256, (30, 4 if dtype == ">i4" else 8), np.uint8)
    hashes = list(map(bytes, packed)) if dtype == "bytes" else packed.view(dtype)[:, 0].astype(dtype[1:])
    found = read(write(pd.DataFrame({"id": [b"p%d" % row for row in range(30)], "phash": hashes}).to_parquet()))
    assert (found.ids[1], found.patterns.tolist()) == ("p1", packed.tolist())


def test_rows_past_the_reserved_room(write, plain, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 64)
    monkeypatch.setattr(symbols, "MAX_RESERVED_BYTES", 20)
    rows = [[1, 2], [3, 4], [5, None], [7, 8], [900, 1], [2, 3], [4, 5], [6, 7], [None, -70_000], [1, 1], [2, 2]]
    np.save(path := write(b"", "rows.npy"), np.array(rows, float))
    assert plain(read(path)) == rows
