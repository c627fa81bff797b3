"""Whatever names its columns, as a DataFrame, so that none is taken by position."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from bitvec.identify.cells import is_pandas


def framed(patterns: Any) -> Any:
    """A DataFrame of an Arrow table, a dict, or a list of dicts or Series. Anything else is returned as it is."""
    if (
        hasattr(patterns, "__arrow_c_stream__")
        and hasattr(patterns, "columns")
        and not is_pandas(patterns, "DataFrame")
    ):
        import pandas
        import pyarrow

        return pyarrow.table(patterns).to_pandas(types_mapper=pandas.ArrowDtype)
    first = patterns[0] if isinstance(patterns, list | tuple) and patterns else None
    if isinstance(patterns, Mapping) or isinstance(first, Mapping) or is_pandas(first, "Series"):
        import pandas

        if first is not None:
            return pandas.DataFrame([dict(row.items()) for row in patterns], dtype=object)
        one_row = not any(map(np.ndim, patterns.values()))
        return pandas.DataFrame([dict(patterns)] if one_row else dict(patterns), dtype=object)
    return patterns


def is_unnamed(labels: Any) -> bool:
    """Whether these are the labels that pandas gives when it is given none."""
    return is_pandas(labels, "RangeIndex") and labels.start == 0 and labels.step == 1


def checked_names(names: list[Any]) -> tuple[str | int, ...]:
    for name in names:
        if not isinstance(name, str | int):
            raise TypeError(f"column names must be strings or integers, not {name!r}")
    if len(set(names)) < len(names):
        raise ValueError(f"column {Counter(names).most_common(1)[0][0]!r} appears more than once")
    return tuple(names)
