"""Answers to queries. Ids and statuses are worked out when first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bitvec.identify.cells import Array

if TYPE_CHECKING:
    import pandas

STATUSES = np.array(["none", "unique", "ambiguous"])


class Result:
    def __init__(self, fields: Array, ids_of: Callable[[Array], Array]) -> None:
        self._fields, self._ids_of = fields, ids_of

    @property
    def rows(self) -> Array:
        """Insertion numbers; -1 where there is no match."""
        return self._field(0)

    @property
    def distances(self) -> Array:
        """Positions known on both sides that differ; -1 where there is no match."""
        return self._field(1)

    @property
    def compared(self) -> Array:
        """Positions known on both sides; 0 where there is no match."""
        return self._field(2)

    @cached_property
    def ids(self) -> "np.ma.MaskedArray[Any, Any]":
        """Masked where there is no match."""
        return np.ma.MaskedArray(self._ids_of(self.rows), self.rows < 0)

    @property
    def query_rows(self) -> Array:
        """The query that each entry answers."""
        queries: Array = np.indices(self.rows.shape)[0]
        return queries

    def _field(self, number: int) -> Array:
        field: Array = self._fields[number]
        return field

    def _named_rows(self) -> Array:
        rows: Array = self._fields[0]
        return rows

    def _columns(self) -> dict[str, Array]:
        found = self.rows >= 0
        columns = {"query": self.query_rows, "row": self.rows, "id": self.ids}
        columns |= {"distance": self.distances, "compared": self.compared}
        return {name: column[found] for name, column in columns.items()}

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        columns = self._columns()
        ids = columns["id"]
        data, mask = np.ma.getdata(ids), np.ma.getmaskarray(ids)
        # Nullable integers, since floats would round large ids.
        nullable = pandas.array(data, "string") if data.dtype == object else pandas.arrays.IntegerArray(data, mask)
        return pandas.DataFrame(columns | {"id": nullable})

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={column[:5].tolist()}" for name, column in self._columns().items())
        return f"<{type(self).__name__} of {len(self):,}: {fields}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles with its ids, and so without the index."""
        rows = np.unique(self._named_rows())
        return type(self), (self._fields, KnownIds(rows, self._ids_of(rows)))


class KnownIds:
    """The ids of some sorted rows."""

    def __init__(self, rows: Array, ids: Array) -> None:
        self.rows, self.ids = rows, ids

    def __call__(self, rows: Array) -> Array:
        ids: Array = self.ids[self.rows.searchsorted(rows)]
        return ids


class Identification(Result):
    """One entry a query. Its fields are [field, best or rival, query]."""

    @cached_property
    def status(self) -> Array:
        """Each query's "unique", "ambiguous" or "none"."""
        status: Array = STATUSES[(self._fields[0] >= 0).sum(axis=0)]
        return status

    def _field(self, number: int) -> Array:
        field: Array = self._fields[number, 0]
        return field

    def _columns(self) -> dict[str, Array]:
        columns = {"query": self.query_rows, "row": self.rows, "id": self.ids}
        return columns | {"distance": self.distances, "compared": self.compared, "status": self.status}


class Neighbours(Result):
    """Arrays of shape (queries, k), nearest first, padded where fewer qualify."""


class Matches(Result):
    """Flat arrays, sorted by query, distance and row."""

    @property
    def query_rows(self) -> Array:
        return self._field(3)


class Pairs(Matches):
    """Matches among the stored rows. Each pair stands once, with the earlier row as its query."""

    @cached_property
    def query_ids(self) -> Array:
        return self._ids_of(self.query_rows)

    def _named_rows(self) -> Array:
        return self._fields[[0, 3]]

    def _columns(self) -> dict[str, Array]:
        return {"query": self.query_rows, "query_id": self.query_ids} | super()._columns()
