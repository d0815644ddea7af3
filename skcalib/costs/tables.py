"""Turning arrays, data frames and nested dicts of costs into numbers with labels."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from skcalib.costs.cells import with_holes, without_holes
from skcalib.costs.labels import plain, refuse_repeats
from skcalib.costs.layout import (
    matrix_of,
    refuse_margins,
    refuse_transposed,
    refuse_unnamed,
    stripped,
)
from skcalib.utils.containers import refuse_unreadable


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
    cost_matrix = _unwrapped(cost_matrix)
    if isinstance(cost_matrix, Mapping):
        cells, rows, columns = _from_nested_dict(cost_matrix)
    elif hasattr(cost_matrix, "columns"):
        cells, rows, columns = matrix_of(cost_matrix)
    else:
        values = without_holes(cost_matrix, None, None)
        refuse_transposed(*getattr(cost_matrix, "dims", (None, None)))
        return Table(values, None, None)
    refuse_repeats(rows, "the rows of cost_matrix")
    refuse_repeats(columns, "the columns of cost_matrix")
    refuse_margins(set(rows) ^ set(columns), "cost_matrix")
    return Table(without_holes(cells, rows, columns), rows, columns)


def read_per_example(costs: Any, name: str) -> Table:
    """Read an (n, K) table with one row of costs for each example.

    NaN (also None and NaT) marks a cost that was not measured, and infinity an action that is not
    allowed on that row.
    """
    refuse_unreadable(costs)
    costs = _unwrapped(costs)
    if not nw.dependencies.is_into_dataframe(costs):
        return Table(with_holes(costs, name, None, None), None, None)
    columns = stripped(
        costs.column_names if nw.dependencies.is_pyarrow_table(costs) else costs.columns
    )
    refuse_repeats(columns, f"the columns of {name}")
    refuse_unnamed(columns, name)
    refuse_margins(columns, name)
    return Table(with_holes(nw.from_native(costs), name, None, columns), None, columns)


def check_same_rows(costs: Any, name: str, **others: Any) -> None:
    """Refuse a per-example table whose rows are not those of X and y."""
    for other_name, other in others.items():
        if other is None:
            continue
        if n_rows(costs) != n_rows(other):
            raise ValueError(
                f"{name} has {n_rows(costs)} rows but {other_name} has {n_rows(other)}. If a step "
                "resamples or drops rows, it must do the same to the costs. polars reads an empty "
                "line of a file as a row."
            )
        indexed = hasattr(costs, "iloc") and hasattr(other, "iloc")
        if indexed and not costs.index.equals(other.index):
            raise ValueError(
                f"The index of {name} differs from the index of {other_name}, so their rows may "
                f"not belong together. Align them first: {name}.loc[{other_name}.index]."
            )


def warn_if_reordered(y: Any, other: Any, name: str) -> None:
    """Labels go by position, as in scikit-learn, which is rarely meant if one side was sorted."""
    if not (hasattr(y, "iloc") and hasattr(other, "iloc")) or y.index.equals(other.index):
        return
    if len(y) == len(other) and y.index.isin(other.index).all():
        warnings.warn(
            f"y has the index of {name} in another order, and rows are matched by position. If "
            f"the index says which rows belong together, pass y.loc[{name}.index].",
            UserWarning,
            stacklevel=4,
        )


def n_rows(data: Any) -> int:
    """Number of rows of an array, frame, sparse matrix or list."""
    refuse_unreadable(data)
    if hasattr(data, "shape") or hasattr(data, "__len__"):
        return int(data.shape[0]) if hasattr(data, "shape") else len(data)
    return len(np.asarray(data))


def _from_nested_dict(matrix: Mapping[Any, Any]) -> tuple[Any, list[Any], list[Any]]:
    if not all(isinstance(row, Mapping) for row in matrix.values()):
        raise ValueError("A dict cost_matrix must have the form {truth: {action: cost}}.")
    actions = list(dict.fromkeys(action for row in matrix.values() for action in row))
    cells = [[row.get(action, np.nan) for action in actions] for row in matrix.values()]
    return cells, plain(matrix), plain(actions)


def _unwrapped(table: Any) -> Any:
    """An xarray with coordinates as a DataFrame, which keeps its labels."""
    if hasattr(table, "dims") and table.ndim == 2 and table.indexes:
        return table.to_pandas()
    return table
