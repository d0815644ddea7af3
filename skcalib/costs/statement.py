"""Reading what a user states about costs beside labels, and lining up per-example tables."""

from typing import Any

import numpy as np

from skcalib.costs import labels as lab
from skcalib.costs.formula import is_formula, read_formula
from skcalib.costs.matrix import actions_named, in_sorted_order, refuse_rewards
from skcalib.costs.tables import Table, read_matrix, read_per_example


def read_statement(cost_matrix: Any, y: Any, costs: Any, classes: Any) -> dict[str, Any]:
    """The fields of a `CostSpec`. Unlabelled costs cover the labels `y` and `classes` together."""
    seen = np.sort(lab.encode(lab.read_labels(y))[0])
    table = None if costs is None else read_per_example(costs, "costs")
    if table is not None and table.columns is not None:
        return {"actions": actions_named(table.columns, seen), "outcomes": seen}
    if is_formula(cost_matrix):
        actions, outcomes, formula = in_sorted_order(read_formula(cost_matrix), seen)
        return {"actions": actions, "outcomes": outcomes, "formula": formula}
    if cost_matrix is not None and (table := read_matrix(cost_matrix)).rows is not None:
        return _of_matrix(*in_sorted_order(table, seen))
    if classes is not None:
        known = np.asarray(classes)
        unseen = lab.plain(known[lab.positions(known, seen) < 0])
        seen = lab.sorted_labels(lab.plain(seen) + unseen)
    if table is None:
        return _of_matrix(seen, seen, 1.0 - np.eye(len(seen))) | {"zero_one": True}
    lab.refuse_ambiguous_order(y)
    if costs is not None:
        return {"actions": seen, "outcomes": seen}
    if table.values.shape != (len(seen), len(seen)):
        raise ValueError(
            f"cost_matrix has shape {table.values.shape} but there are {len(seen)} classes: "
            f"{lab.plain(seen)}. An array must be square and follow the sorted labels. For "
            "extra actions, or for data that may lack a class, give a labelled matrix: a "
            "DataFrame or {truth: {action: cost}}."
        )
    return _of_matrix(seen, seen, table.values.copy())


def _of_matrix(actions: np.ndarray, outcomes: np.ndarray, matrix: np.ndarray) -> dict[str, Any]:
    refuse_rewards(matrix, lab.positions(outcomes, actions))
    return {"actions": actions, "outcomes": outcomes, "matrix": matrix}


def in_action_order(table: Table, actions: np.ndarray, name: str) -> np.ndarray:
    """The values of a per-example table, with its columns in the order of the actions."""
    width, names = table.values.shape[1], lab.plain(actions)
    if table.columns is None:
        if width != len(names):
            raise ValueError(
                f"{name} has {width} columns but there are {len(names)} classes: {names}. "
                "It needs one column for each action, in sorted order or named; a layout of "
                "false positive, false negative, true positive and true negative costs must "
                "be converted."
            )
        return table.values
    columns = lab.positions(names, table.columns)
    if (columns < 0).any() or width != len(names):
        raise ValueError(f"{name} has columns {table.columns}, but the actions are {names}.")
    return table.values[:, columns]


def with_a_choice(table: np.ndarray) -> np.ndarray:
    """The table, once each row is known to allow some action."""
    forbidden = table == np.inf
    if forbidden.any() and (closed := forbidden.all(axis=1)).any():
        raise ValueError(
            f"Every cost in row {closed.argmax()} is infinite, so no action is allowed there."
        )
    return table
