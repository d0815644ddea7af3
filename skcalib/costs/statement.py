"""Matching what a user states about costs to the labels of the data."""

import re
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from skcalib.costs.formula import is_formula, read_formula
from skcalib.inputs.labels import (
    in_style_of,
    plain,
    positions,
    refuse_ambiguous_order,
    refuse_near_misses,
    refuse_repeats,
    sorted_labels,
)
from skcalib.inputs.tables import Table, looks_transposed, read_actions, read_matrix


def read_statement(
    cost_matrix: Any, costs: Any, seen: np.ndarray, others: np.ndarray, declared: list[Any] | None
) -> dict[str, Any]:
    """The fields of a `CostSpec`. Unlabelled costs cover the truths `seen` and the `others`."""
    table = None if costs is None else read_actions(costs, "costs")
    if table is not None and table.columns is not None:
        _refuse_twins(seen, table.columns)
        return {"actions": _actions_named(table.columns, seen), "outcomes": seen}
    if is_formula(cost_matrix):
        actions, outcomes, formula = _in_sorted_order(read_formula(cost_matrix), seen)
        return {"actions": actions, "outcomes": outcomes, "formula": formula}
    if cost_matrix is not None and (table := read_matrix(cost_matrix, seen)).rows is not None:
        return _of_matrix(*_in_sorted_order(table, seen))
    if len(unseen := others[positions(others, seen) < 0]):
        seen = sorted_labels(plain(seen) + plain(unseen))
    fields: dict[str, Any] = {"actions": seen, "outcomes": seen}
    if table is None:
        return fields | {"matrix": 1.0 - np.eye(len(seen)), "zero_one": True}
    refuse_ambiguous_order(declared, "table of costs")
    if costs is not None:
        return fields
    if table.values.shape != (len(seen), len(seen)):
        refuse_near_misses(seen)
        raise ValueError(
            f"cost_matrix has shape {table.values.shape} but there are {len(seen)} classes: "
            f"{plain(seen)}. An array must be square and follow the sorted labels. For "
            "extra actions, or for data that may lack a class, give a labelled matrix: a "
            "DataFrame or {truth: {action: cost}}."
        )
    return _of_matrix(seen, seen, table.values.copy())


def outcome_rows(labels: np.ndarray, outcomes: Any) -> np.ndarray:
    """The matrix row of each label."""
    rows = positions(labels, outcomes)
    if (rows < 0).any():
        known = plain(outcomes)
        raise ValueError(
            f"y holds the label {plain(labels[rows < 0])[0]!r}, but cost_matrix has rows only "
            f"for {known[:20]}{' and others' * (len(known) > 20)}. Give a labelled matrix with a "
            "row for it, and check that neither the matrix (truths are rows) nor the arguments are "
            "the wrong way round. If Stacking, Voting, Bagging or cross_val_predict re-encoded "
            "y as 0, 1, ..., give an array in sorted label order instead. For a row of costs "
            'for each example, pass cost_matrix="precomputed" and that table as y.'
        )
    return rows


def refuse_rewards(costs: np.ndarray, truths: np.ndarray) -> None:
    """Raise if the truth is the dearest action in every row; `truths` are its columns, or -1."""
    rows = np.flatnonzero(truths >= 0)
    measured = np.where(np.isfinite(costs[rows]), costs[rows], np.nan)
    right = measured[np.arange(len(rows)), truths[rows]]
    is_dearest = right > np.fmin.reduce(measured, axis=1)
    if (measured > right[:, None]).any() or len(np.unique(truths[rows][is_dearest])) < 2:
        return
    raise ValueError(
        "The true class is the dearest action in every row of the costs, so they look like "
        "rewards. Negate them: a benefit is a negative cost. If the actions only share the "
        "classes' labels, give them names of their own."
    )


def warn_of_slips(cost_matrix: Any, outcomes: Any, actions: np.ndarray, seen: np.ndarray) -> None:
    """A labelled matrix that is legal, but more likely transposed or misspelt than meant."""
    slips = []
    if isinstance(cost_matrix, Mapping):  # Its keys say which is which, so it is not refused.
        slips.append(looks_transposed(plain(outcomes), plain(actions), seen))
    unchoosable = outcomes[positions(outcomes, actions) < 0]
    extra = [str(action) for action in actions[positions(actions, outcomes) < 0]]
    for label in plain(unchoosable) if len(unchoosable) < len(outcomes) else ():
        slips += [
            f"cost_matrix has a row {label!r} but no such column, so it is never predicted. "
            f"Is the column {twin!r} a misspelling of it?"
            for twin in get_close_matches(str(label), extra, n=1, cutoff=0.75)
        ]
    for slip in filter(None, slips):
        warnings.warn(slip, UserWarning, stacklevel=5)


def _refuse_twins(seen: np.ndarray, stated: list[Any]) -> None:
    """Truths that look alike are two classes only if the costs name both."""
    refuse_near_misses(seen, [label for label in plain(seen) if label in stated])


def _of_matrix(actions: np.ndarray, outcomes: np.ndarray, matrix: np.ndarray) -> dict[str, Any]:
    refuse_rewards(matrix, positions(outcomes, actions))
    return {"actions": actions, "outcomes": outcomes, "matrix": matrix}


def _in_sorted_order(table: Table, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The actions, outcomes and entries of a labelled matrix that must cover the `seen` labels."""
    assert table.rows is not None and table.columns is not None
    _refuse_twins(seen, table.rows)
    outcome_rows(seen, table.rows)
    outcomes = sorted_labels(_spelled_like(table.rows, seen))
    actions = _actions_named(table.columns, outcomes)
    entries = np.ix_(positions(outcomes, table.rows), positions(actions, table.columns))
    return actions, outcomes, table.values[entries]


def _actions_named(columns: list[Any], outcomes: np.ndarray) -> np.ndarray:
    """The sorted actions, with those that are classes spelled as the classes are."""
    extra = [c for c, at in zip(columns, positions(columns, outcomes), strict=True) if at < 0]
    for column in extra:
        refuse_near_misses([column], outcomes)
        # pandas renames the second of two "high" columns to "high.1".
        if (first := re.sub(r"(?<=\D)\.\d+$", "", str(column))) != str(column):
            refuse_repeats([*columns, first], "the columns of the costs")
    return sorted_labels(_spelled_like(columns, outcomes))


def _spelled_like(labels: list[Any], known: np.ndarray) -> list[Any]:
    spellings = plain(known)
    spelled = [
        spellings[index] if index >= 0 else in_style_of(label, known)
        for label, index in zip(labels, positions(labels, known), strict=True)
    ]
    refuse_repeats(spelled, "the costs")
    return spelled
