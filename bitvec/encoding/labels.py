"""The labels that `predict` returns in place of row numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Labels = NDArray[Any] | None
EXACT_FLOATS = 2**53


def read_labels(y: ArrayLike | None, count: int) -> Labels:
    """A copy of `y` as text, or as numbers of a type that can also hold -1."""
    if y is None:
        return None
    labels = np.atleast_1d(np.array(y))
    if hasattr(y, "filled") and np.ma.is_masked(y):
        raise ValueError("y has masked labels, but every pattern needs one")
    if labels.dtype.kind == "f" and isinstance(y, list | tuple):
        # NumPy rounds a list of integers to floats if one is past 2**63, or is a float.
        rounded = [item for item in y if isinstance(item, int | np.integer) and abs(int(item)) > EXACT_FLOATS]
        if rounded:
            raise TypeError(f"y would round {rounded[0]} to a float: give integers below 2**63 alone, or strings")
    if labels.shape != (count,):
        hint = "; give keys as keys=" if labels.ndim == 2 else ""
        raise ValueError(f"y must have one label for each of {count:,} patterns, not shape {labels.shape}{hint}")
    if labels.dtype.kind in "OT" or (labels.dtype.kind == "U" and isinstance(y, list | tuple)):
        items = list(y) if isinstance(y, list | tuple) else labels.tolist()
        if len({isinstance(item, str) for item in items}) > 1:
            raise TypeError("y must be all numbers or all strings, with none missing")
        labels = np.array(items)
    if labels.dtype.kind in "biu" and (not count or int(labels.max()) < 2**63):
        return labels.astype(np.int64)
    if labels.dtype.kind == "f":
        return labels.astype(np.float64)
    if labels.dtype.kind not in "US":
        raise TypeError(f"y must hold strings, floats or integers below 2**63, none missing, not {labels.dtype}")
    return np.strings.decode(labels, "utf-8") if labels.dtype.kind == "S" else labels.astype(str)


def joined_labels(stored: Labels, n_stored: int, new: Labels) -> Labels:
    if not n_stored:
        return new
    if stored is None and new is None:
        return None
    if stored is None or new is None:
        raise ValueError(f"the stored patterns have {'no ' * (stored is None)}labels, so y must match them")
    if not len(new):
        return stored
    mixed = stored.dtype.kind != new.dtype.kind
    rounds = any(part.dtype.kind == "i" and np.abs(part).max() > EXACT_FLOATS for part in (stored, new) if mixed)
    if mixed and (rounds or "U" in (stored.dtype.kind, new.dtype.kind)):
        raise TypeError(f"the stored labels are {stored.dtype}, but y holds {new.dtype}")
    return np.concatenate([stored, new])


def labels_of(rows: NDArray[np.int64], labels: Labels) -> NDArray[Any]:
    """The labels of rows, with -1, or the empty string, for row -1."""
    if labels is None:
        return rows
    found = labels[rows] if len(labels) else np.empty(len(rows), labels.dtype)
    found[rows < 0] = "" if labels.dtype.kind == "U" else -1
    return found


def saved_labels(labels: Labels) -> Labels:
    """Text as a matrix of code points, since a model file holds only numbers."""
    if labels is None or labels.dtype.kind != "U":
        return labels
    return labels.view(np.uint32).reshape(len(labels), labels.itemsize // 4)


def loaded_labels(saved: Labels, count: int) -> Labels:
    if saved is not None and saved.ndim == 2:
        if saved.dtype != np.uint32 or not saved.shape[1] or saved.max(initial=0) > 0x10FFFF:
            raise ValueError("its labels are not text")
        saved = saved.view(f"U{saved.shape[1]}")[:, 0]
    return read_labels(saved, count)
