"""The schema of arrays and DataFrames, whose columns each hold numbers or texts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from bitvec.engine import isa
from bitvec.engine.checks import whole_number
from bitvec.engine.memory import require_memory
from bitvec.identify.cells import (
    FOREIGN,
    MAX_PATTERNS,
    UNKNOWN,
    Array,
    Cells,
    checked_array,
    checked_starts,
    common_dtype,
    is_pandas,
    narrowest_dtype,
)
from bitvec.identify.frames import checked_names, framed, is_unnamed
from bitvec.identify.schema import Schema, as_rows
from bitvec.identify.symbols import HUGE, NEGATIVE, NUMBER, TEXT, Coded, Coder, Symbol, listed_missing
from bitvec.storage import State

# A frame with fewer rows is coded cell by cell, which beats pandas' cost for each column.
FEW_ROWS = 64


@dataclass(frozen=True)
class SymbolSchema(Schema):
    kind = "symbols"
    columns: tuple[str | int, ...] | None
    coder: Coder
    traits: Array
    """The OR of the traits of each column's stored cells."""

    @classmethod
    def blank(cls, patterns: Any, missing: tuple[Symbol, ...]) -> "SymbolSchema":
        """A schema with the columns of these patterns and no symbols yet."""
        patterns, columns = framed(patterns), None
        if is_pandas(patterns, "DataFrame") and not is_unnamed(patterns.columns):
            columns = checked_names(patterns.columns.tolist())
        first = patterns[:1] if isinstance(patterns, list | tuple) and patterns and np.ndim(patterns[0]) else patterns
        shape = np.shape(first)
        if len(shape) != 2:
            given = shape or f"a {type(patterns).__name__}"
            raise ValueError(f"patterns must be a list of strings or have the shape (patterns, positions), not {given}")
        return cls(shape[1], columns, Coder(missing, {}), np.broadcast_to(np.uint8(0), shape[1]))

    def named(self, columns: Sequence[str | int]) -> "SymbolSchema":
        names = checked_names([name.item() if isinstance(name, np.generic) else name for name in columns])
        if len(names) != self.n_positions:
            raise ValueError(f"there are {len(names):,} column names for {self.n_positions:,} positions")
        return replace(self, columns=names)

    @cached_property
    def plain_dtypes(self) -> frozenset[np.dtype[Any]]:
        """The types whose every value can stand for itself."""
        present = int(np.bitwise_or.reduce(self.traits))
        codes = "BHI" + ("" if present & HUGE else "bhilq") + ("" if present & NEGATIVE else "LQ")
        return frozenset() if present & TEXT else frozenset(map(np.dtype, codes))

    def encode(self, queries: Any) -> Cells:
        if type(queries) is np.ndarray and queries.dtype in self.plain_dtypes and queries.flags.aligned:
            values = as_rows(queries, self.n_positions, "positions")
            unknown = self.coder.marked_missing(values) if self.coder.missing else None
            return Cells(values, unknown)
        values, traits = self.code(queries, learn=False)
        given = column_traits(traits)
        self.refuse_mixed(given)
        clashing = (self.traits & NEGATIVE) << 1 | (self.traits & HUGE) >> 1
        if (given & clashing).any():
            return Cells(values, traits | (traits & clashing).astype(bool) * np.uint8(FOREIGN))
        return Cells(values, traits if (given & (UNKNOWN | FOREIGN)).any() else None)

    def learn(self, patterns: Any) -> tuple["SymbolSchema", Cells]:
        values, traits = self.code(patterns, learn=True)
        given = column_traits(traits)
        combined = self.refuse_mixed(given)
        for j in np.flatnonzero(combined & (NEGATIVE | HUGE) == NEGATIVE | HUGE)[:1]:
            raise ValueError(
                f"column {self.name(j)} would hold both negative numbers and numbers from 2^63 up: "
                "give it one 64-bit type"
            )
        schema = self if np.array_equal(combined, self.traits) else replace(self, traits=combined)
        return schema, Cells(values, traits if (given & UNKNOWN).any() else None)

    def renewed(self, cells: Cells) -> tuple["SymbolSchema", Cells]:
        texts = np.broadcast_to((self.traits & TEXT).astype(bool), cells.values.shape)
        texts = texts if cells.flags is None else texts & (cells.flags & UNKNOWN == 0)
        if not self.coder.vocabulary:
            return self, cells
        used = np.zeros(len(self.coder.vocabulary), bool)
        used[cells.values[texts]] = True
        values = cells.values.copy()
        values[texts] = (np.cumsum(used) - 1)[cells.values[texts]]
        vocabulary = {text: code for code, text in enumerate(compress(self.coder.vocabulary, used))}
        return replace(self, coder=Coder(self.coder.missing, vocabulary)), Cells(values, cells.flags)

    def outgrows(self, n_rows: int) -> bool:
        return len(self.coder.vocabulary) > 1.5 * n_rows * int(np.count_nonzero(self.traits & TEXT))

    @contextmanager
    def learning(self) -> Iterator[None]:
        n_texts = len(self.coder.vocabulary)
        try:
            yield
        except BaseException:
            self.coder.forget_since(n_texts)
            raise

    def refuse_mixed(self, traits: Array) -> Array:
        combined: Array = self.traits | traits & (NEGATIVE | HUGE | TEXT | NUMBER)
        for j in np.flatnonzero(combined & (NUMBER | TEXT) == NUMBER | TEXT)[:1]:
            if not self.traits[j]:
                raise TypeError(f"column {self.name(j)} mixes numbers and text")
            held, given = ("text", "numbers") if self.traits[j] & TEXT else ("numbers", "text")
            raise TypeError(f"column {self.name(j)} holds {held} in the index, but these patterns have {given} there")
        return combined

    def name(self, position: int) -> str:
        return str(position) if self.columns is None else repr(self.columns[position])

    def code(self, patterns: Any, learn: bool) -> Coded:
        patterns = framed(patterns)
        if is_pandas(patterns, "Series"):
            patterns = patterns.to_numpy(object) if self.names_for(patterns.index) is None else patterns.to_frame().T
        if is_pandas(patterns, "DataFrame"):
            return self.code_frame(patterns, learn)
        if isinstance(patterns, str | bytes):
            raise TypeError("this index holds rows of symbols, not sequences: give an array or a DataFrame")
        array = self.array_of_list(patterns) if isinstance(patterns, list | tuple) else np.asarray(patterns)
        if not array.ndim:
            raise TypeError(f"patterns must be an array, a list or a DataFrame, not a {type(patterns).__name__}")
        array = as_rows(array, self.n_positions, "positions")
        # Before any pass over them, since an array can be a view of far more than it holds.
        whole_number("the number of patterns", len(array), 0, MAX_PATTERNS)
        require_memory(f"coding {len(array):,} x {self.n_positions:,} symbols", array.size // 4)
        unknown = np.ma.getmaskarray(patterns).reshape(array.shape) if np.ma.is_masked(patterns) else None
        return self.coder.code(array, unknown, learn)

    def array_of_list(self, patterns: Sequence[Any]) -> Array:
        """Integers if all the cells are. Else objects: NumPy would round to floats, or pad everything as text."""
        rows = patterns if patterns and isinstance(patterns[0], list | tuple | np.ndarray) else [patterns]
        for number, row in enumerate(rows if patterns else ()):
            if len(row) != self.n_positions:
                raise ValueError(f"pattern {number} has {len(row):,} positions, but the index has {self.n_positions:,}")
        if any(isinstance(row, np.ma.MaskedArray) for row in rows):
            return np.array([row.tolist() if isinstance(row, np.ndarray) else row for row in rows], object)
        if all(isinstance(cell, int | np.integer | np.bool_) for cell in rows[0]):
            array = np.asarray(patterns)
            if array.dtype.kind in "biu":
                return array
        return np.array(patterns, object)

    def names_for(self, labels: Any) -> Sequence[str | int] | None:
        """The index's column names, to align these labels with; None if they are taken by position."""
        if self.columns is not None:
            by_position = is_unnamed(labels) and all(isinstance(name, str) for name in self.columns)
            return None if by_position else self.columns
        # Without names, columns are known by their numbers.
        numbered = labels.dtype.kind in "iu" and labels.isin(range(self.n_positions)).all()
        return range(self.n_positions) if numbered and not is_unnamed(labels) else None

    def code_frame(self, frame: Any, learn: bool) -> Coded:
        names = frame.columns.tolist()
        wanted = None if tuple(names) == self.columns else self.names_for(frame.columns)
        if wanted is None:
            as_rows(np.empty((0, len(names))), self.n_positions, "columns")
            return self.code_columns(frame, learn)
        checked_names(names)
        places = frame.columns.get_indexer(list(wanted))
        shared = np.flatnonzero(places >= 0)
        if not len(shared):
            raise ValueError(f"no columns are shared: the index has {wanted[0]!r}..., and these are {names[:3]}...")
        coded = self.code_columns(frame.iloc[:, places[shared]], learn)
        if len(shared) == self.n_positions:
            return coded
        shape = len(frame), self.n_positions
        aligned = Coded(np.zeros(shape, coded.values.dtype, "F"), np.full(shape, UNKNOWN, np.uint8, "F"))
        aligned.values[:, shared], aligned.traits[:, shared] = coded
        return aligned

    def code_columns(self, frame: Any, learn: bool) -> Coded:
        try:
            return self.code_together(frame, learn)
        except (TypeError, ValueError):
            for name, column in frame.items():
                try:
                    self.code_column(column, learn=False)
                except (TypeError, ValueError) as error:
                    kind = TypeError if isinstance(error, TypeError) else ValueError
                    raise kind(f"column {name!r}: {error}") from None
            raise

    def code_together(self, frame: Any, learn: bool) -> Coded:
        dtypes = set(frame.dtypes.tolist())
        if len(dtypes) == 1 and isinstance(next(iter(dtypes)), np.dtype):
            return self.coder.code(frame.to_numpy(), None, learn)
        if len(frame) < FEW_ROWS:
            return self.coder.code(frame.to_numpy(object), None, learn)
        columns = [self.code_column(column, learn) for _, column in frame.items()]
        values = [column.values for column in columns]
        return Coded(
            np.stack(values, dtype=common_dtype(values), casting="unsafe").T,
            np.stack([column.traits for column in columns]).T,
        )

    def code_column(self, column: Any, learn: bool) -> Coded:
        if isinstance(column.dtype, np.dtype):
            return self.coder.code(column.to_numpy(), None, learn)
        if column.dtype.kind in "iuf":
            numbers = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=0)
            values, traits = self.coder.code(numbers, column.isna().to_numpy(), learn)
            return Coded(values.astype(narrowest_dtype(values)) if values.itemsize == 8 else values, traits)
        # Categorical or Arrow text: code each distinct value once. A null has the place -1, the last.
        places, distinct = column.factorize()
        coded = self.coder.code(np.append(distinct.to_numpy(object), [None]), None, learn)
        return Coded(coded.values[places], coded.traits[places])

    @property
    def n_bytes(self) -> int:
        return self.coder.n_bytes + self.traits.nbytes

    def state(self) -> State:
        texts, starts = isa.search.pack_texts(list(self.coder.vocabulary))
        return {
            "columns": None if self.columns is None else list(self.columns),
            "missing": list(self.coder.missing),
            "traits": np.ascontiguousarray(self.traits),
            "texts": texts,
            "text_starts": starts,
        }

    @classmethod
    def from_state(cls, state: State) -> "SymbolSchema":
        traits = checked_array("column traits", state["traits"], np.uint8, None)
        data = checked_array("texts", state["texts"], np.uint8, None)
        starts = checked_starts("text starts", state["text_starts"], None, len(data))
        texts = isa.search.unpack_texts(data, starts, np.arange(len(starts) - 1))
        vocabulary = {text: code for code, text in enumerate(texts)}
        columns = None if state["columns"] is None else checked_names(state["columns"])
        if len(vocabulary) != len(texts) or (columns is not None and len(columns) != len(traits)):
            raise ValueError("the saved columns and texts do not agree")
        return cls(len(traits), columns, Coder(listed_missing(state["missing"]), vocabulary), traits)


def column_traits(traits: Array) -> Array:
    """The OR of each column's traits, with NUMBER where it has one."""
    traits = traits[:1] if traits.strides[0] == 0 else traits
    combined: Array = np.bitwise_or.reduce(traits, axis=0)
    not_numbers = traits & (UNKNOWN | TEXT) if (combined & TEXT).any() else traits
    least = not_numbers.min(axis=0, initial=UNKNOWN)
    combined |= ((least == 0) | (combined & (NEGATIVE | HUGE) > 0)) * np.uint8(NUMBER)
    return combined
