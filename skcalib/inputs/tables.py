"""The one reader of cost matrices, and the one of tables with a column for each action or class."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from skcalib.inputs.containers import check_same_rows, is_frame, n_rows, refuse_unreadable
from skcalib.inputs.entries import with_holes, without_holes
from skcalib.inputs.labels import plain, positions, refuse_repeats
from skcalib.inputs.layout import (
    matrix_of,
    refuse_ids,
    refuse_margins,
    refuse_transposed,
    refuse_unnamed,
    stripped,
)


class Table(NamedTuple):
    """Numbers, with the labels of whichever axes the user labelled."""

    values: np.ndarray
    rows: list[Any] | None
    columns: list[Any] | None


def read_matrix(cost_matrix: Any, truths: Any = ()) -> Table:
    """A cost matrix, with truths in rows and actions in columns. `truths` are those seen."""
    if isinstance(cost_matrix, str):
        raise ValueError(
            f'cost_matrix must be a table of costs, None or "precomputed", got {cost_matrix!r}.'
        )
    if hasattr(cost_matrix, "dims") and cost_matrix.ndim == 2 and cost_matrix.indexes:
        cost_matrix = cost_matrix.to_pandas()
    if isinstance(cost_matrix, Mapping):
        entries, rows, columns = _from_nested_dict(cost_matrix)
    elif is_frame(cost_matrix):
        entries, rows, columns, has_named_axes = matrix_of(cost_matrix)
        if not has_named_axes and (slip := looks_transposed(rows, columns, truths)):
            raise ValueError(
                f"{slip} Transpose it (frame.T) or, if the rows are the truths, say so: "
                'frame.rename_axis(index="truth").'
            )
    else:
        values = without_holes(cost_matrix, None, None)
        refuse_transposed(*getattr(cost_matrix, "dims", (None, None)))
        return Table(values, None, None)
    refuse_repeats(rows, "the rows of cost_matrix")
    refuse_repeats(columns, "the columns of cost_matrix")
    refuse_margins(set(rows) ^ set(columns), "cost_matrix")
    return Table(without_holes(entries, rows, columns), rows, columns)


def looks_transposed(rows: list[Any], columns: list[Any], truths: Any) -> str:
    """Why the rows seem to be the actions: they are the columns, and more that no truth has."""
    extra = [row for row, at in zip(rows, positions(rows, columns), strict=True) if at < 0]
    if not extra or (positions(columns, rows) < 0).any() or (positions(extra, truths) >= 0).any():
        return ""
    refuse_margins(extra, "cost_matrix")
    return (
        f"cost_matrix looks transposed: its row {extra[0]!r} is neither a true label nor a column. "
        "Rows are truths and columns are actions; pd.DataFrame and to_dict() transpose them."
    )


def read_table(table: Any, name: str) -> Table:
    """An (n, K) table from any container. A labelled vector, such as a Series, is one row.

    NaN stands for whatever marks a missing value.
    """
    refuse_unreadable(table)
    columns: list[Any] | None = None
    if is_labelled_vector(table):
        table = [table]
    if is_frame(table):
        # Before narwhals, whose error for repeated names is less clear.
        columns = stripped(getattr(table, "column_names", None) or table.columns)
        refuse_repeats(columns, f"the columns of {name}")
        return Table(with_holes(nw.from_native(table), name, None, columns), None, columns)
    if hasattr(table, "dims") and table.ndim == 2 and table.dims[1] in table.indexes:
        columns = stripped(table.indexes[table.dims[1]])
    elif isinstance(table, list | tuple) and table and is_labelled_vector(table[0]):
        records = [_items(row, name) for row in table]
        columns = list(dict.fromkeys(label for record in records for label in record))
        table = [[record.get(label) for label in columns] for record in records]
    return Table(with_holes(table, name, None, columns), None, columns)


def read_actions(table: Any, name: str) -> Table:
    """`read_table` for a table whose columns say what the actions are, so each must be one."""
    found = read_table(table, name)
    if found.columns is not None:
        refuse_unnamed(found.columns, name)
        refuse_margins(found.columns, name)
        refuse_ids(found.values, found.columns, name)
    return found


def by_action(table: Table, actions: Any, name: str) -> np.ndarray:
    """A table's values, with its columns in the order of the actions."""
    width, names = table.values.shape[1], plain(actions)
    if table.columns is None:
        if width != len(names):
            raise ValueError(
                f"{name} has {width} columns but there are {len(names)} classes: {names}. "
                "It needs one column for each action, in sorted order or named; a layout of "
                "false positive, false negative, true positive and true negative costs must "
                "be converted."
            )
        return table.values
    columns = positions(names, table.columns)
    if (columns < 0).any() or width != len(names):
        raise ValueError(f"{name} has the columns {table.columns}, but the actions are {names}.")
    return table.values[:, columns]


def read_mask(available: Any, actions: np.ndarray, X: Any) -> np.ndarray:
    """A user's mask for the rows of X, as (n, K) booleans in the order of the actions."""
    if available is True:
        return np.ones((n_rows(X), len(actions)), dtype=bool)
    table = read_table(available, "available")
    check_same_rows(table.values if is_labelled_vector(available) else available, "available", X=X)
    values = by_action(table, actions, "available")
    if ((mask := values == 1) != values).any():
        raise ValueError("available must hold only True and False (or 1 and 0), with none missing.")
    return with_a_choice(mask)


def with_a_choice(mask: np.ndarray) -> np.ndarray:
    """The (n, K) mask of allowed actions, unless it leaves a row with none."""
    if not mask.all() and len(stuck := np.flatnonzero(~mask.any(axis=1))):
        others = f" (nor on {len(stuck) - 1:,} more)" * (len(stuck) > 1)
        raise ValueError(
            f"No action is available on row {stuck[0]}{others}: each is masked or has an infinite "
            "cost. Every row needs at least one."
        )
    return mask


def is_labelled_vector(values: Any) -> bool:
    """Whether this is a dict, a pandas Series or a 1-D xarray with coordinates."""
    if hasattr(values, "dims"):
        return values.ndim == 1 and bool(values.indexes)
    return isinstance(values, Mapping) or (hasattr(values, "iloc") and values.ndim == 1)


def _items(vector: Any, name: str) -> dict[Any, Any]:
    pairs = list((vector.to_series() if hasattr(vector, "dims") else vector).items())
    labels = stripped(label for label, _ in pairs)
    refuse_repeats(labels, name)
    return {label: value for label, (_, value) in zip(labels, pairs, strict=True)}


def _from_nested_dict(matrix: Mapping[Any, Any]) -> tuple[Any, list[Any], list[Any]]:
    if not all(isinstance(row, Mapping) for row in matrix.values()):
        raise ValueError("A dict cost_matrix must have the form {truth: {action: cost}}.")
    actions = list(dict.fromkeys(action for row in matrix.values() for action in row))
    entries = [[row.get(action, np.nan) for action in actions] for row in matrix.values()]
    return entries, plain(matrix), plain(actions)
