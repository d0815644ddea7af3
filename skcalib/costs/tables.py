"""Turning arrays, data frames and nested dicts of costs into numbers with labels."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.labels import label_key, plain, positions, refuse_repeats

#: An empty cell, or what pandas or polars calls an empty header.
_BLANK = re.compile(r"|nan|None|<NA>|Unnamed: \d+|_duplicated_\d+")


class Table(NamedTuple):
    """Costs, with the labels of whichever axes the user labelled."""

    values: np.ndarray
    rows: list[Any] | None
    columns: list[Any] | None


def read_matrix(cost_matrix: Any) -> Table:
    """Read a cost matrix: truths in rows, actions in columns."""
    if isinstance(cost_matrix, str):
        raise ValueError(
            f'cost_matrix must be a table of costs, None or "precomputed", got {cost_matrix!r}.'
        )
    if isinstance(cost_matrix, Mapping):
        cells, rows, columns = _from_nested_dict(cost_matrix)
    elif hasattr(cost_matrix, "columns"):
        cells, rows, columns = _from_frame(cost_matrix)
    else:
        return Table(_finite(cost_matrix, None, None), None, None)
    refuse_repeats(rows, "the rows of cost_matrix")
    refuse_repeats(columns, "the columns of cost_matrix")
    for label in set(rows) ^ set(columns):
        if str(label).strip().lower() in ("total", "totals", "grand total", "sum"):
            raise ValueError(
                f"cost_matrix has {label!r} on one side only, like a spreadsheet's total. Drop it, "
                "or rename it if it is a real class or action."
            )
    return Table(_finite(cells, rows, columns), rows, columns)


def read_per_example(costs: Any, name: str) -> Table:
    """Read an (n, K) table with one row of costs for each example.

    NaN (also None and NaT) marks a cost that was not measured, and infinity an action that is not
    allowed on that row.
    """
    columns = plain(costs.columns) if hasattr(costs, "columns") else None
    if columns is not None:
        refuse_repeats(columns, f"the columns of {name}")
        _refuse_unnamed(columns, name)
    return Table(_numbers(costs, name, None, columns), None, columns)


def check_same_rows(costs: Any, name: str, **others: Any) -> None:
    """Refuse a per-example table whose rows are not those of X and y."""
    for other_name, other in others.items():
        if other is None:
            continue
        if n_rows(costs) != n_rows(other):
            raise ValueError(
                f"{name} has {n_rows(costs)} rows but {other_name} has {n_rows(other)}. If a step "
                "resamples or drops rows, it must do the same to the costs."
            )
        indexed = hasattr(costs, "iloc") and hasattr(other, "iloc")
        if indexed and not costs.index.equals(other.index):
            raise ValueError(
                f"The index of {name} differs from the index of {other_name}, so their rows may "
                f"not belong together. Align them first: {name}.loc[{other_name}.index]."
            )


def n_rows(data: Any) -> int:
    """Number of rows of an array, frame, sparse matrix or list."""
    if hasattr(data, "shape") or hasattr(data, "__len__"):
        return int(data.shape[0]) if hasattr(data, "shape") else len(data)
    return len(np.asarray(data))


def _from_nested_dict(matrix: Mapping[Any, Any]) -> tuple[Any, list[Any], list[Any]]:
    if not all(isinstance(row, Mapping) for row in matrix.values()):
        raise ValueError("A dict cost_matrix must have the form {truth: {action: cost}}.")
    actions = list(dict.fromkeys(action for row in matrix.values() for action in row))
    cells = [[row.get(action, np.nan) for action in actions] for row in matrix.values()]
    return cells, plain(matrix), plain(actions)


def _from_frame(frame: Any) -> tuple[Any, list[Any], list[Any]]:
    has_index = hasattr(frame, "index")
    header, *body = _trimmed(
        [[frame.index.name, *frame.columns], *frame.itertuples(name=None)]
        if has_index
        else [frame.columns, *frame.rows()]
    )
    if len(header) < 3:
        raise ValueError(
            f"cost_matrix needs a column for each action, but has only {header}. "
            "If it came from a CSV file, check the separator (sep=) and the header row."
        )
    rows, columns, cells = [row[0] for row in body], header[1:], [row[1:] for row in body]
    # polars has no index, so its first column names the truths.
    if not has_index and not _holds_labels(rows, header[0], columns):
        raise ValueError("The first column of a polars cost_matrix must name the true classes.")
    is_numbered = has_index and rows == list(range(len(rows)))
    if is_numbered and _holds_labels([row[0] for row in cells], columns[0], columns[1:]):
        raise ValueError(
            f"The column {columns[0]!r} of cost_matrix holds labels, not costs. Make it the "
            "index: pd.read_csv(path, index_col=0) or frame.set_index(column)."
        )
    _refuse_unnamed(columns, "cost_matrix")
    return cells, rows, columns


def _trimmed(grid: list[Any]) -> list[list[Any]]:
    """Without the empty rows and columns that spreadsheets save around a table."""
    filled = np.array([[not _BLANK.fullmatch(str(cell)) for cell in row] for row in grid])
    filled[0, 0] |= not filled.any()
    columns = np.flatnonzero(filled.any(axis=0))
    return [plain(grid[row][at] for at in columns) for row in np.flatnonzero(filled.any(axis=1))]


def _holds_labels(column: list[Any], first: Any, actions: list[Any]) -> bool:
    cells = [cell for cell in column if not _BLANK.fullmatch(str(cell))]
    if not cells or all(isinstance(label_key(cell), str) for cell in cells):
        return bool(cells)
    is_class = not isinstance(label_key(first), str)
    distinct = len(set(cells)) == len(cells)
    return not is_class and distinct and bool((positions(cells, actions) >= 0).all())


def _refuse_unnamed(columns: list[Any], name: str) -> None:
    for column in columns:
        if str(column).startswith("Unnamed:"):
            raise ValueError(
                f"{name} has a column without a name ({column!r}). If it came from a CSV file, "
                "pass index_col=0, and skiprows= for any title above the header."
            )


def _numbers(
    cells: Any, name: str, rows: list[Any] | None = None, columns: list[Any] | None = None
) -> np.ndarray:
    """Cells as 2-D floats, with durations in seconds and missing cells as NaN."""
    try:
        values = np.asarray(cells)
        # A cast would count a time in its dtype's ticks, and a missing one as -9e18.
        is_time = values.dtype.kind in "mM"
        values = values / np.timedelta64(1, "s") if is_time else np.asarray(values, np.float64)
    except (TypeError, ValueError):
        values = np.vectorize(_number, otypes=[float])(np.asarray(cells, dtype=object))
    if values.ndim != 2 or 0 in values.shape:
        raise ValueError(
            f"{name} must be a 2-D table with one column for each action, got shape {values.shape}."
        )
    if (bad := values == -np.inf).any():
        raise ValueError(
            f"{name} holds {_first(bad, cells, rows, columns)}. A cost must be a number, not text "
            "or minus infinity."
        )
    return values


def _finite(cells: Any, rows: list[Any] | None, columns: list[Any] | None) -> np.ndarray:
    values = _numbers(cells, "cost_matrix", rows, columns)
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


def _first(bad: np.ndarray, cells: Any, rows: list[Any] | None, columns: list[Any] | None) -> str:
    """The first bad cell and its place, for an error message."""
    row, column = plain(np.argwhere(bad)[0])
    cell = plain([np.asarray(cells, dtype=object)[row, column]])[0]
    return (
        f"{cell!r} in row {rows[row] if rows else row!r}, column "
        f"{columns[column] if columns else column!r}"
    )


def _number(cell: Any) -> float:
    """A cell's cost; NaN if it is missing, and minus infinity (never valid) if it is no number."""
    if str(cell) in ("None", "NaT", "<NA>") and not isinstance(cell, str):
        return np.nan
    try:
        return cell.total_seconds() if isinstance(cell, timedelta) else float(cell)
    except (TypeError, ValueError):
        return -np.inf
