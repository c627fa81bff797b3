"""The column names of a DataFrame, by which later rows are put in the same order."""

from typing import Any

Columns = list[str] | None


def column_names(rows: Any) -> Columns:
    """Those of a DataFrame, or of a Series that is one row, if they are distinct strings."""
    if not hasattr(rows, "iloc"):
        return None
    names = rows.axes[-1].tolist()
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else None


def aligned(name: str, rows: Any, columns: Columns) -> Any:
    """Named rows in the order of `columns`. Without names on both sides, rows go by position."""
    if columns is None or (names := column_names(rows)) is None or names == columns:
        return rows
    if lacking := set(columns) - set(names):
        raise ValueError(f"{name} has no column {min(lacking)!r}; fill it with NaN if it is unknown")
    return rows[columns]
