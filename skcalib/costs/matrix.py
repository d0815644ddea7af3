"""Matching labelled costs and decisions to the classes of the data."""

from typing import Any

import numpy as np

from skcalib.costs import labels as lab
from skcalib.costs.tables import Table

#: Fewer decisions than this may all miss the classes of their rows by chance.
_MANY_ROWS = 30
_NOT_DECISIONS = (
    "The predictions look like probabilities or scores, but must be one action for each row. "
    "Pass the result of predict, or of decide(probabilities, cost_matrix=...)."
)


def in_sorted_order(table: Table, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The actions, outcomes and entries of a labelled matrix that must cover the `seen` labels."""
    assert table.rows is not None and table.columns is not None
    outcome_rows(seen, table.rows)
    outcomes = lab.sorted_labels(_spelled_like(table.rows, seen))
    actions = actions_named(table.columns, outcomes)
    cells = np.ix_(lab.positions(outcomes, table.rows), lab.positions(actions, table.columns))
    return actions, outcomes, table.values[cells]


def actions_named(columns: list[Any], outcomes: np.ndarray) -> np.ndarray:
    """The sorted actions, with those that are classes spelled as the classes are."""
    found = lab.positions(columns, outcomes)
    lab.refuse_near_misses([c for c, at in zip(columns, found, strict=True) if at < 0], outcomes)
    return lab.sorted_labels(_spelled_like(columns, outcomes))


def outcome_rows(labels: np.ndarray, outcomes: Any) -> np.ndarray:
    """The matrix row of each label."""
    rows = lab.positions(labels, outcomes)
    if (rows < 0).any():
        known = lab.plain(outcomes)
        raise ValueError(
            f"y holds the label {lab.plain(labels[rows < 0])[0]!r}, but cost_matrix has rows only "
            f"for {known[:20]}{' and others' * (len(known) > 20)}. Give a labelled matrix with a "
            "row for it, and check that neither the matrix (truths are rows) nor the arguments are "
            "the wrong way round. If Stacking, Voting, Bagging or cross_val_predict re-encoded "
            "y as 0, 1, ..., give an array in sorted label order instead. For a row of costs "
            'for each example, pass cost_matrix="precomputed" and that table as y.'
        )
    return rows


def predicted_classes(predictions: Any) -> np.ndarray:
    """The distinct decisions that could be classes: a fraction can only be a named action."""
    distinct = _encode_decisions(predictions)[0]
    return distinct[np.array([not _is_fraction(label) for label in lab.plain(distinct)], bool)]


def refuse_unrelated(y: Any, decisions: Any) -> None:
    """Under 0-1 cost, many decisions of which none is a class mean that the costs were left out."""
    (truths, rows), taken = lab.encode(y), _encode_decisions(decisions)[0]
    if len(rows) >= _MANY_ROWS and len(truths) > 1 and (lab.positions(taken, truths) < 0).all():
        raise ValueError(
            f"No decision is a class of y (they begin {lab.plain(taken)[:3]} and "
            f"{lab.plain(truths)[:3]}), so without costs all would be mistakes. Pass cost_matrix."
        )


def action_columns(predictions: Any, actions: np.ndarray) -> np.ndarray:
    """The position of each decision among the actions."""
    distinct, codes = _encode_decisions(predictions)
    columns = lab.positions(distinct, actions)
    if (columns < 0).any():
        strangers = lab.plain(distinct[columns < 0])
        if any(map(_is_fraction, strangers)):
            raise ValueError(_NOT_DECISIONS)
        raise ValueError(
            f"The prediction {strangers[0]!r} has no cost: the costs name the actions "
            f"{lab.plain(actions)}."
        )
    return columns[codes]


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


def _spelled_like(labels: list[Any], known: np.ndarray) -> list[Any]:
    spellings = lab.plain(known)
    spelled = [
        spellings[index] if index >= 0 else lab.in_style_of(label, known)
        for label, index in zip(labels, lab.positions(labels, known), strict=True)
    ]
    lab.refuse_repeats(spelled, "the costs")
    return spelled


def _encode_decisions(predictions: Any) -> tuple[np.ndarray, np.ndarray]:
    if np.prod(np.shape(predictions)[1:]) > 1:
        raise ValueError(_NOT_DECISIONS)
    return lab.encode(predictions)


def _is_fraction(label: Any) -> bool:
    return isinstance(label, float) and label % 1 > 0
