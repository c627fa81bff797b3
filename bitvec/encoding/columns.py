"""The column names of a DataFrame, by which later rows are put in the same order."""

from typing import Any

Columns = list[str] | None


def column_names(rows: Any) -> Columns:
    """Those of a DataFrame or an Arrow table, or of a Series that is one row, if they are distinct strings."""
    if hasattr(rows, "iloc"):
        names = rows.axes[-1].tolist()
    elif hasattr(rows, "select") and hasattr(rows, "columns"):
        names = list(getattr(rows, "column_names", None) or rows.columns)
    else:
        return None
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else None


def aligned(name: str, rows: Any, columns: Columns) -> Any:
    """Named rows in the order of `columns`. Without names on both sides, rows go by position."""
    if columns is not None and isinstance(rows, list | tuple) and rows and hasattr(rows[0], "iloc"):
        return [aligned(name, row, columns) for row in rows]
    if columns is None or (names := column_names(rows)) is None or names == columns:
        return rows
    if lacking := set(columns) - set(names):
        raise ValueError(f"{name} has no column {min(lacking)!r}; fill it with NaN if it is unknown")
    return rows[columns] if hasattr(rows, "iloc") else rows.select(columns)


def stored_columns(columns: Any, count: int) -> Columns:
    if columns is not None and [type(name) for name in columns] != [str] * count:
        raise ValueError("its columns are not one name for each unit")
    return None if columns is None else list(columns)
