"""Named arrays and a description in one mappable, checksummed file. docs/model-file.md gives the layout.

It is a safetensors file. That format allows no gaps, so the padding that puts each array on a cache line is
stored as arrays too.
"""

import json
import math
import mmap
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from bitvec.engine.memory import LINE_BYTES
from bitvec.engine.threads import run_ranges
from bitvec.storage.atomic import FilePath

VERSION = 1
SIGNATURE = b'{"__metadata__":{"format":"bitvec"'
LENGTH_BYTES = 8
MAX_HEADER_BYTES = 100_000_000  # The limit of safetensors.
BLOCK_BYTES = 1 << 22
CHECKSUMS = "#checksums"
DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"<{kind.lower()}{size}") for kind in "UI" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

Arrays = dict[str, NDArray[Any]]


class ModelFileError(ValueError):
    """A file that is not a model, is damaged, or comes from a newer version of bitvec."""


def is_model_file(path: FilePath) -> bool:
    """Whether `path` starts as a model file does. A pipe is never one, and is left unread."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return has_signature(file.read(LENGTH_BYTES + len(SIGNATURE)))


def write(file: BinaryIO, description: str, arrays: Arrays) -> None:
    stored = _padded(arrays)
    n_blocks = -(-sum(array.nbytes for array in stored.values()) // BLOCK_BYTES)
    checksums = np.zeros(1 + n_blocks, "<u4")
    header = _header(description, {**stored, CHECKSUMS: checksums})
    file.write(header)
    checksums[0] = _crc32(header)
    for block, piece in _block_pieces(stored.values()):
        file.write(piece)
        checksums[1 + block] = _crc32(piece, int(checksums[1 + block]))
    file.write(checksums.data)


def read(path: FilePath, verify: bool, threads: int | None) -> tuple[str, Arrays]:
    """The description, and the arrays as read-only views of one map of the file."""
    with open(path, "rb") as file:
        if not has_signature(file.read(LENGTH_BYTES + len(SIGNATURE))):
            raise ModelFileError("is not a bitvec model file")
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    data_start = LENGTH_BYTES + int.from_bytes(content[:LENGTH_BYTES], "little")
    if data_start > min(len(content), MAX_HEADER_BYTES) or data_start % LINE_BYTES:
        raise ModelFileError("is damaged: its header is cut short or has a wrong length")
    header, data = content[:data_start], content[data_start:]
    try:
        entries = json.loads(bytes(header[LENGTH_BYTES:]))
        metadata = entries.pop("__metadata__")
        _check_version(int(metadata["version"]))
        arrays = _views(entries, data)
        checksums = arrays.pop(CHECKSUMS)
        description = metadata["model"]
    except ModelFileError:
        raise
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise ModelFileError("is damaged: its header cannot be read") from error
    body = data[: len(data) - checksums.nbytes]
    if checksums.shape != (1 + -(-len(body) // BLOCK_BYTES),) or checksums[0] != _crc32(header):
        raise ModelFileError("is damaged: its header fails its checksum")
    if verify:
        _verify(body, checksums[1:], threads)
    return description, arrays


def has_signature(start: bytes) -> bool:
    return start.startswith(SIGNATURE, LENGTH_BYTES)


def _crc32(content: bytes | memoryview, so_far: int = 0) -> int:
    from zlib_ng.zlib_ng import crc32  # The standard library's checksum, many times faster.

    return crc32(content, so_far)


def _padded(arrays: Arrays) -> Arrays:
    stored = {}
    for name, array in arrays.items():
        dtype = array.dtype.newbyteorder("<")
        if dtype not in DTYPE_NAMES or isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"cannot save {name}: it is not a plain array of numbers ({array.dtype})")
        stored[name] = np.asarray(array, dtype, order="C")
        if gap := -array.nbytes % LINE_BYTES:
            stored[f"#padding{len(stored)}"] = np.zeros(gap, np.uint8)
    return stored


def _header(description: str, arrays: Arrays) -> bytes:
    entries: dict[str, Any] = {"__metadata__": {"format": "bitvec", "version": str(VERSION), "model": description}}
    start = 0
    for name, array in arrays.items():
        offsets = [start, start + array.nbytes]
        entries[name] = {"dtype": DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": offsets}
        start += array.nbytes
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-(LENGTH_BYTES + len(text)) % LINE_BYTES)
    if LENGTH_BYTES + len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"the model's settings take {len(text):,} bytes; the limit is {MAX_HEADER_BYTES:,}")
    return len(text).to_bytes(LENGTH_BYTES, "little") + text


def _block_pieces(arrays: Iterable[NDArray[Any]]) -> Iterator[tuple[int, memoryview]]:
    """The arrays' bytes, cut where a checksum block ends, each piece with the number of its block."""
    position = 0
    for array in arrays:
        rest = array.reshape(-1).view(np.uint8).data
        while rest:
            block, used = divmod(position, BLOCK_BYTES)
            piece, rest = rest[: BLOCK_BYTES - used], rest[BLOCK_BYTES - used :]
            yield block, piece
            position += len(piece)


def _check_version(version: int) -> None:
    if version > VERSION:
        raise ModelFileError(
            f"has format version {version}, but this bitvec reads up to version {VERSION}: upgrade bitvec"
        )


def _views(entries: dict[str, Any], data: memoryview) -> Arrays:
    """Each array in its place. Together they must tile the data exactly, with the checksums last."""
    expected = entries[CHECKSUMS]["data_offsets"][1]
    if expected != len(data):
        fault = "truncated" if len(data) < expected else "too long"
        raise ModelFileError(f"is {fault}: it holds {len(data):,} bytes of data, not {expected:,}")
    arrays, position = {}, 0
    for name, entry in entries.items():
        dtype, shape, (start, stop) = DTYPES[entry["dtype"]], entry["shape"], entry["data_offsets"]
        if (
            len(shape) > 32
            or not all(type(length) is int and 0 <= length < 2**63 for length in shape)
            or (start, stop) != (position, position + math.prod(shape) * dtype.itemsize)
            or (start % LINE_BYTES and not name.startswith("#padding"))
        ):
            raise ModelFileError(f"is damaged: the array {name!r} has a wrong shape or place")
        arrays[name] = np.frombuffer(data[start:stop], dtype).reshape(shape)
        position = stop
    return arrays


def _verify(body: memoryview, checksums: NDArray[np.uint32], threads: int | None) -> None:
    def check(start: int, stop: int) -> None:
        for block in range(start, stop):
            if _crc32(body[block * BLOCK_BYTES : (block + 1) * BLOCK_BYTES]) != checksums[block]:
                raise ModelFileError(f"is damaged: block {block + 1:,} of its data fails its checksum")

    run_ranges(check, len(checksums), threads=threads)
