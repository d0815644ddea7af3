"""Finding the truths, the actions and the costs in a data frame, as people lay them out."""

import re
from itertools import combinations
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.inputs.labels import is_gap, label_key, plain, positions

#: What pandas or polars calls an empty header.
_UNNAMED = re.compile(r"\s*|Unnamed: \d+|_duplicated_\d+")
_MARGINS = ("total", "totals", "grand total", "sum", "id", "index", "row_id", "instance_id")
_ID = re.compile(r"(?i:.*[\s_.-]id|id[\s_.-].*)|.*[a-z]I[dD]")
#: What an axis is called, by scikit-learn, pandas users, mlr3, caret and yardstick.
_ROLES = {
    "truth": re.compile(r"truths?|true|actuals?|obs(erved)?|reference|real|outcomes?"),
    "action": re.compile(r"pred(ict(ed|ions?))?|response|estimated?|actions?|decisions?|chosen"),
    "cost": re.compile(r"costs?|loss|penalty"),
}
#: Fewer rows than a full 3 by 3 grid may be a matrix whose costs happen to look like labels.
_SUREST_GRID = 9


def matrix_of(frame: Any) -> tuple[Any, list[Any], list[Any], bool]:
    """The entries, truths and actions of a frame, and whether its axes are named as such.

    Without an index, its first column is one.
    """
    has_index = hasattr(frame, "index")
    if has_index and frame.index.nlevels + frame.columns.nlevels > 2:
        raise _long_format()
    if has_index and _role(frame.columns.name) == "truth" != _role(frame.index.name):
        frame = frame.T
    header, *body = _trimmed(
        [[frame.index.name, *frame.columns], *frame.itertuples(name=None)]
        if has_index
        else [nw.from_native(frame).columns, *nw.from_native(frame).rows()]
    )
    if len(header) < 3:
        raise ValueError(
            f"cost_matrix needs a column for each action, but has only {header}. "
            "If it came from a CSV file, check the separator (sep=) and the header row."
        )
    rows, columns, entries = [row[0] for row in body], header[1:], [row[1:] for row in body]
    is_numbered = has_index and rows == list(range(len(rows)))
    if _is_long(header, body) or (is_numbered and _is_long(columns, entries)):
        raise _long_format()
    for at, (name, *column) in enumerate(zip(columns, *entries, strict=True)):
        is_first = is_numbered and at == 0 and _holds_labels(column, name, columns[1:])
        if is_first or (_role(name) == "truth" and _are_names(column)):
            raise ValueError(
                f"The column {name!r} of cost_matrix holds labels, not costs. Make it the index, "
                f"with pd.read_csv(path, index_col={at + (not is_numbered)}) or "
                "frame.set_index(column); in polars, make it the first column."
            )
    if not (has_index or _role(header[0]) == "truth" or _holds_labels(rows, header[0], columns)):
        raise ValueError(
            "The first column of a cost_matrix without an index must name the true classes, but "
            f'{header[0]!r} holds {rows[:5]}. If those are the classes, call that column "truth".'
        )
    refuse_transposed(header[0], frame.columns.name if has_index else None)
    refuse_unnamed(columns, "cost_matrix")
    is_named = _role(header[0]) == "truth" or (has_index and _role(frame.columns.name) == "action")
    return entries, rows, columns, is_named


def refuse_transposed(row_name: Any, column_name: Any) -> None:
    """Raise if the names of the axes say that the rows are not the truths."""
    # A file's corner entry may be the title of either axis, so it cannot settle which is which.
    if _role(row_name) == "action" or _role(column_name) == "truth":
        raise ValueError(
            f"The rows of cost_matrix are named {row_name!r} and its columns {column_name!r}, but "
            "rows must be truths and columns actions. Transpose it (frame.T) or, if the rows are "
            'the truths, name them so: frame.rename_axis(index="truth", columns="action").'
        )


def refuse_unnamed(columns: list[Any], name: str) -> None:
    """A column without a name is a saved index, or a sign that the header was missed."""
    for column in columns:
        if _UNNAMED.fullmatch(str(column)):
            raise ValueError(
                f"{name} has a column without a name ({column!r}). If it came from a CSV file, "
                "skip any title above the header, and drop an empty column or a saved index (in "
                "pandas, skiprows= and index_col=0)."
            )


def refuse_margins(labels: Any, name: str) -> None:
    """A spreadsheet's total, or a column of row numbers, would pass for an action or class."""
    for label in labels:
        if str(label).lower() in _MARGINS:
            raise ValueError(
                f"{name} has a row or column {label!r}, like a spreadsheet's total or row numbers. "
                "Drop it, or rename it if it is a real class or action."
            )


def refuse_ids(values: np.ndarray, columns: list[Any], name: str) -> None:
    """A column like "patient_id", of whole numbers that all differ, would pass for an action."""
    for label, column in zip(columns, values.T, strict=True):
        is_whole = _ID.fullmatch(str(label)) and (column == np.floor(column)).all()
        if is_whole and 0 < len(np.unique(column)) == len(column):
            raise ValueError(
                f"The column {label!r} of {name} looks like an identifier, not a cost. Drop it or "
                "make it the index; rename it if it is a real action."
            )


def stripped(labels: Any) -> list[Any]:
    """Labels without the spaces that pad a file's entries."""
    return [label.strip() if isinstance(label, str) else label for label in plain(labels)]


def _role(name: Any) -> str | None:
    """What the first telling word of a name stands for: "actual \\ predicted" names truths."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name) if isinstance(name, str) else []
    roles = (role for word in words for role in _ROLES if _ROLES[role].fullmatch(word.lower()))
    return min(roles, key=lambda role: role == "cost", default=None)


def _is_long(header: list[Any], body: list[list[Any]]) -> bool:
    """Whether each row lists a truth, an action and their cost, by the header or by the entries."""
    titled = {_role(name): entries for name, *entries in zip(header, *body, strict=True)}
    truths = titled.get("truth", [])
    if len(set(truths)) < len(truths) and ("action" in titled or "cost" in titled):
        return True
    for one, other in combinations(zip(*body, strict=True), 2) if len(header) == 3 else ():
        is_grid = len(set(zip(one, other, strict=True))) == len(body) > len(set(one)) > 1
        is_full = set(one) == set(other) and len(set(one)) ** 2 == len(body) >= _SUREST_GRID
        if is_grid and (_are_names(one + other) or is_full):
            return True
    return False


def _long_format() -> ValueError:
    return ValueError(
        "cost_matrix lists one pair of labels a row, or has several levels of labels. Pivot it to "
        "a row for each truth and a column for each action: "
        'frame.pivot(index="truth", columns="action", values="cost"), or series.unstack().'
    )


def _is_blank(entry: Any) -> bool:
    return is_gap(entry) or bool(_UNNAMED.fullmatch(str(entry)))


def _trimmed(grid: list[Any]) -> list[list[Any]]:
    """Without the empty rows and columns that spreadsheets save around a table."""
    filled = np.array([[not _is_blank(entry) for entry in row] for row in grid])
    filled[0, 0] |= not filled.any()
    columns = np.flatnonzero(filled.any(axis=0))
    return [stripped(grid[row][at] for at in columns) for row in np.flatnonzero(filled.any(axis=1))]


def _are_names(entries: Any) -> bool:
    """Whether there are entries, and all are text that is no number."""
    return bool(entries) and all(isinstance(label_key(entry), str) for entry in entries)


def _holds_labels(column: list[Any], first: Any, actions: list[Any]) -> bool:
    entries = [entry for entry in column if not _is_blank(entry)]
    if not entries or _are_names(entries):
        return bool(entries)
    is_class = not isinstance(label_key(first), str)
    distinct = len(set(entries)) == len(entries)
    return not is_class and distinct and bool((positions(entries, actions) >= 0).all())
