"""Results as TSV on standard output, or as a TSV or CSV file that appears only when it is complete."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from bitvec.storage import is_model_file
from bitvec.storage.atomic import replacing
from bitvec_ext.cells import Cells
from bitvec_ext.lines import join_rows

Field = Cells | NDArray[Any]
"""A column of text, or one or more columns of counts, blank where negative."""

# Results are asked for and written in pieces of about this many cells, so that memory stays flat.
PIECE_CELLS = 1 << 21
COMPRESSIONS = (".gz", ".bz2", ".xz")
# These may stand for a log that the shell is appending to.
OPEN_ALREADY = ("/dev/stderr", "/dev/fd/", "/proc/self/fd/")
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".json", ".zip", ".zst")


@contextmanager
def table_writer(path: str | None, header: list[str]) -> Iterator[Callable[..., None]]:
    """Yield a function that writes rows, given their fields. The header waits for it, or for success."""
    stem, suffix = os.path.splitext((path or "").lower())
    if suffix in OTHER_FORMATS:
        raise ValueError(f"{path}: results are written as TSV or CSV, not {suffix}")
    if path is not None and is_model_file(path):
        raise ValueError(f"{path} is a saved model, so it is not replaced by results")
    csv = (stem if suffix in COMPRESSIONS else suffix).endswith(".csv")
    waiting = join_rows([Cells.from_list(header)], csv, one_line=True)
    with ExitStack() as stack:
        file: BinaryIO = sys.stdout.buffer
        if path is not None and path not in ("-", "/dev/stdout"):
            opened = open(path, "ab") if path.startswith(OPEN_ALREADY) else replacing(path)  # noqa: SIM115
            file = stack.enter_context(opened)
        if suffix in COMPRESSIONS:
            from xopen import xopen

            file = stack.enter_context(xopen(file, "wb", format=suffix[1:], threads=0))

        def write(*fields: Field) -> None:
            nonlocal waiting
            file.write(waiting)
            waiting = b""
            file.write(join_rows([_contiguous(field) for field in fields], csv))
            file.flush()

        yield write
        file.write(waiting)
        file.flush()


def _contiguous(field: Field) -> Cells | NDArray[np.int64]:
    if isinstance(field, Cells):
        return field
    return np.ascontiguousarray(field[:, None] if field.ndim == 1 else field, np.int64)


def id_texts(ids: Any) -> list[str]:
    """An index's ids, which are blank where masked."""
    texts = np.ma.getdata(ids) if ids.dtype == object else np.ma.getdata(ids).astype(str)
    return list(np.where(np.ma.getmaskarray(ids), "", texts).tolist())


def id_field(ids: Any) -> Field:
    if ids.dtype.kind == "i" and np.ma.filled(ids, 0).min(initial=0) >= 0:
        return np.asarray(np.ma.filled(ids, -1))
    return Cells.from_list(id_texts(ids))


def query_field(batch: Any, rows: NDArray[np.int64] | None = None) -> Field:
    """The ids of a batch of queries, or else their numbers; of `rows` alone if given."""
    if batch.id_cells is None:
        return np.asarray(batch.numbers if rows is None else batch.numbers[rows])
    cells: Cells = batch.id_cells[0]
    return cells if rows is None else cells.take(rows.astype(np.int64))
