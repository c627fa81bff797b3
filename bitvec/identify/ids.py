"""Users' ids: all integers or all strings, and free to repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bitvec.engine import isa
from bitvec.identify.cells import Array, array_bytes, checked_array, checked_starts
from bitvec.storage import State

LOW_HALF = np.uint64(2**32 - 1)


@dataclass
class Ids:
    data: Array
    """int64 ids, or the UTF-8 of all the strings."""
    starts: Array | None = None
    """Where each string begins, with the end last; None for integers."""

    @classmethod
    def of(cls, ids: Any) -> "Ids":
        if isinstance(ids, str | bytes) or not np.iterable(ids):
            ids = [ids.item() if isinstance(ids, np.ndarray) else ids]
        if np.ma.is_masked(ids):
            raise ValueError("some of these ids are masked")
        array = np.asarray(ids) if hasattr(ids, "dtype") else None
        if array is not None and array.ndim != 1:
            raise ValueError(f"ids must be a flat list, not of shape {array.shape}")
        if array is not None and array.dtype.kind in "iu":
            if array.max(initial=0) >= 2**63:
                raise ValueError(f"id {array.max()} does not fit in a signed 64-bit integer: give such ids as strings")
            return cls(array.astype(np.int64))
        items = list(ids) if array is None else array.tolist()
        types = set(map(type, items))
        if items and all(issubclass(kind, str) for kind in types):
            return cls(*isa.search.pack_texts(items))
        if items and types == {bytes}:
            return cls.of([item.decode() for item in items])
        if types & {bool, np.bool_}:
            raise TypeError("ids cannot be booleans: to choose rows by a mask, give index.ids[mask]")
        if not all(issubclass(kind, int | np.integer) for kind in types):
            wanted = str if isinstance(items[0], str) else int | np.integer
            odd = next(item for item in items if not isinstance(item, wanted))
            raise TypeError(f"ids must be all integers or all strings, but one is {odd!r}")
        try:
            return cls(np.array([int(item) for item in items] if types != {int} else items, np.int64))
        except OverflowError:
            largest = max(items, key=abs)
            raise ValueError(
                f"id {largest} does not fit in a signed 64-bit integer: give such ids as strings"
            ) from None

    @classmethod
    def join(cls, parts: Sequence["Ids"]) -> "Ids":
        data = np.concatenate([part.data for part in parts])
        lengths = [np.diff(part.starts) for part in parts if part.starts is not None]
        return cls(data, np.cumsum(np.concatenate([[0], *lengths])) if lengths else None)

    def __len__(self) -> int:
        return len(self.data) if self.starts is None else len(self.starts) - 1

    @property
    def kind(self) -> str:
        return "integers" if self.starts is None else "strings"

    @property
    def n_bytes(self) -> int:
        return array_bytes(self.data, self.starts)

    def at(self, ranks: Array) -> Array:
        """These ids, as int64 or as str objects."""
        if self.starts is None:
            return self.data[ranks]
        texts = isa.search.unpack_texts(self.data, self.starts, np.ascontiguousarray(ranks, np.int64))
        return np.fromiter(texts, object, len(texts))

    def take(self, ranks: Array) -> "Ids":
        if len(ranks) == len(self):
            return self
        return Ids(self.data[ranks]) if self.starts is None else Ids(*isa.search.pack_texts(self.at(ranks).tolist()))

    def distinct(self) -> "Ids":
        if len(self) < 2:
            return self
        if self.starts is None:
            ordered = np.sort(self.data)
            return Ids(ordered[np.append(True, ordered[1:] != ordered[:-1])])
        return Ids.of(list(dict.fromkeys(self.at(np.arange(len(self))).tolist())))

    def hashes(self) -> Array:
        """A hash of each id, in the high half of a uint64."""
        keys = self.data if self.starts is None else isa.search.hash_texts(self.data, self.starts)
        return keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) & ~LOW_HALF

    def directory(self) -> Array:
        """Each id's hash above its rank, sorted."""
        return np.sort(self.hashes() | np.arange(len(self), dtype=np.uint64))

    def find(self, directory: Array, wanted: "Ids") -> tuple[Array, Array]:
        """Every match, as the place in `wanted` and the rank here."""
        hashes = wanted.hashes()
        first = directory.searchsorted(hashes)
        counts = np.maximum(0, directory.searchsorted(hashes | LOW_HALF, side="right") - first)
        places = np.repeat(np.arange(len(hashes)), counts)
        entries = np.arange(len(places)) + (first - (np.cumsum(counts) - counts))[places]
        # Clamped, since a file's directory is not read through when it is opened.
        ranks = np.minimum(directory[entries] & LOW_HALF, len(self) - 1).astype(np.int64)
        same = self.at(ranks) == wanted.at(places)
        return places[same], ranks[same]

    def state(self) -> State:
        return {"data": self.data, "starts": self.starts}

    @classmethod
    def from_state(cls, state: State, count: int) -> "Ids":
        if state["starts"] is None:
            return cls(checked_array("ids", state["data"], np.int64, count))
        data = checked_array("ids", state["data"], np.uint8, None)
        return cls(data, checked_starts("id starts", state["starts"], count, len(data)))
