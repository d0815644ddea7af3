"""The cells of a cost table as floats, or an error that names the first bad one."""

from datetime import timedelta
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.costs.labels import plain

Labels = list[Any] | None


def with_holes(cells: Any, name: str, rows: Labels, columns: Labels) -> np.ndarray:
    """Cells as 2-D floats, with durations in seconds. NaN and infinity may stand among them."""
    if isinstance(cells, nw.DataFrame):
        # Column by column: a dtype common to durations and numbers would count in ticks.
        values = np.array([_floats(column.to_numpy()) for column in cells.iter_columns()]).T
    else:
        values = _floats(cells)
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(
            f"{name} must be a 2-D table with one column for each action, got shape {values.shape}."
        )
    if (bad := values == -np.inf).any():
        raise ValueError(
            f"{name} holds {_first(bad, cells, rows, columns)}. A cost must be a plain number, not "
            "text or minus infinity. If it came from a CSV file, check sep=, decimal=, thousands= "
            "and the marks for a missing value."
        )
    return values


def without_holes(cells: Any, rows: Labels, columns: Labels) -> np.ndarray:
    """The cells of a cost matrix, which must all be finite."""
    values = with_holes(cells, "cost_matrix", rows, columns)
    if (bad := np.isnan(values)).any():
        raise ValueError(
            f"cost_matrix holds {_first(bad, cells, rows, columns)}. Every cost in a matrix must "
            "be a finite number, not NaN or an empty cell."
        )
    if (bad := np.isinf(values)).any():
        raise ValueError(
            f"cost_matrix holds {_first(bad, cells, rows, columns)}. Every cost in a matrix must "
            "be a finite number: the truth is unknown when deciding, so infinity would forbid the "
            "action on every row. To keep that mistake rare, give it a finite cost and pass "
            "Limit(truth=..., action=..., at_most=...) to ConstrainedClassifier."
        )
    return values


def _floats(cells: Any) -> np.ndarray:
    """Floats of the same shape: NaN where missing, and minus infinity (never valid) for text."""
    try:
        values = np.asarray(cells)
        # A cast would count a time in its dtype's ticks, and a missing one as -9e18.
        is_time = values.dtype.kind in "mM"
        return values / np.timedelta64(1, "s") if is_time else np.asarray(values, np.float64)
    except (TypeError, ValueError):
        objects = np.asarray(cells, dtype=object)
        # Each as a Python object, datetime64[ns] would be an integer.
        if getattr(getattr(cells, "dtype", None), "kind", "") == "M":
            return np.full(objects.shape, -np.inf)
        return np.vectorize(_float, otypes=[float])(objects)


def _float(cell: Any) -> float:
    if str(cell).strip() in ("", "None", "NaT", "<NA>"):
        return np.nan
    try:
        return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)
    except (TypeError, ValueError):
        return -np.inf


def _first(bad: np.ndarray, cells: Any, rows: Labels, columns: Labels) -> str:
    row, column = plain(np.argwhere(bad)[0])
    is_frame = isinstance(cells, nw.DataFrame)
    cell = cells[:, column][row : row + 1].to_list() if is_frame else None
    cell = plain(cell or [np.asarray(cells, dtype=object)[row, column]])[0]
    return (
        f"{cell!r} in row {rows[row] if rows else row!r}, column "
        f"{columns[column] if columns else column!r}"
    )
