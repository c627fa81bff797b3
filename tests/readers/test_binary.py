""".npy, IDX and Parquet."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from bitvec.readers import ReadError, arrays, read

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


def test_a_parquet_column_of_lists_can_be_left_out(write, plain):
    frame = pd.DataFrame({"id": ["x", "y"], "a": ["u", "v"], "b": ["w", "w"], "vector": [[1.0], [2.0]]})
    path = write(frame.to_parquet())
    assert plain(read(path, ignore_columns=["vector"])) == [["u", "w"], ["v", "w"]]
    with pytest.raises(ReadError, match="a column holds list"):
        read(path)
