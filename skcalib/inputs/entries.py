"""The entries of a table as floats, or an error that names the first bad one."""

from datetime import timedelta
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.inputs.labels import is_gap, plain

type Names = list[Any] | None


def with_holes(entries: Any, name: str, rows: Names, columns: Names) -> np.ndarray:
    """Entries as 2-D floats, with durations in seconds. NaN and infinity may stand among them."""
    if isinstance(entries, nw.DataFrame):
        # Column by column: a dtype common to durations and numbers would count in ticks.
        values = np.array([as_floats(column.to_numpy()) for column in entries.iter_columns()]).T
    else:
        values = as_floats(entries)
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(
            f"{name} must be a 2-D table with one column for each action, got shape {values.shape}."
        )
    if (bad := values == -np.inf).any():
        raise ValueError(
            f"{name} holds {_first(bad, entries, rows, columns)}. Each entry must be a plain "
            "number, not text or minus infinity. If it came from a CSV file, check sep=, decimal=, "
            "thousands= and the marks for a missing value."
        )
    return values


def without_holes(entries: Any, rows: Names, columns: Names) -> np.ndarray:
    """The entries of a cost matrix, which must all be finite."""
    values = with_holes(entries, "cost_matrix", rows, columns)
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(
            f"cost_matrix holds {_first(bad, entries, rows, columns)}. Every cost in a matrix must "
            "be a finite number, not NaN or an empty cell. Infinity would forbid the action on "
            "every row: to keep a mistake rare, give it a finite cost and pass "
            "Limit(truth=..., action=..., at_most=...) to ConstrainedClassifier."
        )
    return values


def as_floats(entries: Any) -> np.ndarray:
    """Floats of the same shape: NaN where missing, and minus infinity (never valid) for text."""
    try:
        values = np.asarray(entries)
        # A cast would count a time in its dtype's ticks, and a missing one as -9e18.
        is_time = values.dtype.kind in "mM"
        return values / np.timedelta64(1, "s") if is_time else np.asarray(values, np.float64)
    except TypeError, ValueError:
        objects = np.asarray(entries, dtype=object)
        # Each as a Python object, datetime64[ns] would be an integer.
        if getattr(getattr(entries, "dtype", None), "kind", "") == "M":
            return np.full(objects.shape, -np.inf)
        return np.vectorize(_float, otypes=[float])(objects)


def _float(entry: Any) -> float:
    if is_gap(entry) or not str(entry).strip():
        return np.nan
    try:
        return entry.total_seconds() if isinstance(entry, timedelta) else float(entry)
    except TypeError, ValueError:
        return -np.inf


def _first(bad: np.ndarray, entries: Any, rows: Names, columns: Names) -> str:
    row, column = plain(np.argwhere(bad)[0])
    is_frame = isinstance(entries, nw.DataFrame)
    entry = entries[:, column][row : row + 1].to_list() if is_frame else None
    entry = plain(entry or [np.asarray(entries, dtype=object)[row, column]])[0]
    return (
        f"{entry!r} in row {rows[row] if rows else row!r}, column "
        f"{columns[column] if columns else column!r}"
    )
