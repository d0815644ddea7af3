"""The four ways to state the chances with which a log's actions were drawn."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from skcalib.costs.prior import are_probabilities
from skcalib.costs.table import chosen
from skcalib.inputs.containers import check_same_rows, index_of, is_table, n_rows
from skcalib.inputs.entries import as_floats
from skcalib.inputs.labels import plain, positions
from skcalib.inputs.tables import Table, by_action, is_labelled_vector, read_actions
from skcalib.inputs.vectors import read_numbers

#: A chance may be this share of `min_propensity`, as 0.33 is of a third.
_ROUNDED_DOWN = 0.98


def read_stated(propensity: Any, action: Any, seen: np.ndarray) -> Table | None:
    """The chances of every action, as one row or n; None for those of the actions taken."""
    if propensity is None:
        raise ValueError(
            "A log needs its propensities. If it was not random, give a 1 for each row."
        )
    if isinstance(propensity, Real | str) or getattr(propensity, "shape", None) == ():
        return Table(as_floats([[propensity]]), None, None)
    is_by_action = isinstance(propensity, Mapping) or (
        is_labelled_vector(propensity)
        and n_rows(propensity) != n_rows(action)
        and (positions(seen, index_of(propensity)) >= 0).all()
        and as_floats(propensity).sum() < 1.5  # Or it is a column of the wrong length.
    )
    if not (is_by_action or is_table(propensity)):
        return None
    check_same_rows(None if is_by_action else propensity, "propensity", action=action)
    return read_actions(propensity, "propensity")


def of_every_action(
    stated: Table, actions: np.ndarray, columns: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """The (n, K) chances, checked. `columns` are the actions taken."""
    _check_range(stated.values)
    if is_one_number := (stated.columns is None and stated.values.size == 1):
        chances = stated.values * allowed
    elif stated.columns is None and stated.values.shape[1] != len(actions):
        raise ValueError(
            f"propensity has {stated.values.shape[1]} columns, but the log's actions are "
            f"{plain(actions)}. Name the columns with actions=, also those that were never taken."
        )
    elif stated.columns and (lacking := plain(actions[positions(actions, stated.columns) < 0])):
        raise ValueError(
            f"propensity has no chance for the action {lacking[0]!r}: it names {stated.columns}. "
            "Give those the actions' own names."
        )
    else:
        chances = np.broadcast_to(by_action(stated, actions, "propensity"), allowed.shape)
    if (bad := ~are_probabilities(chances)).any():
        hint = is_one_number * (
            f" One number is the chance of each of {plain(actions)}. If the log never shows some "
            "action, name all in actions=; if it was not random, give a 1 for each row."
        )
        raise ValueError(
            f"The propensities of row {bad.argmax()} sum to {chances[bad.argmax()].sum():g}, "
            f"not to 1.{hint}"
        )
    if (bad := ((chances > 0) & ~allowed).any(axis=1)).any():
        raise ValueError(
            f"Row {bad.argmax()} has a propensity for an action that is not available."
        )
    chances = chances / chances.sum(axis=1, keepdims=True)
    _check_taken(chosen(chances, columns))
    return chances


def of_actions_taken(propensity: Any, action: Any, allowed: np.ndarray, least: Any) -> np.ndarray:
    """The (n,) chances, checked against the `least` chance of each row's action."""
    if n_rows(propensity) == allowed.shape[1] != len(allowed):
        raise ValueError(
            f"propensity has {allowed.shape[1]} rows but action has {len(allowed)}. If it is one "
            "chance for each action, give it as a dict."
        )
    taken = read_numbers(propensity, "propensity", action=action)
    _check_range(taken[:, None])
    _check_taken(taken)
    if (bad := taken < _ROUNDED_DOWN * least).any():
        raise ValueError(
            f"The propensity {taken[bad][0]:g} of row {bad.argmax()} is below min_propensity."
        )
    others = allowed.sum(axis=1) - 1
    if (bad := (others == 0) & (taken < _ROUNDED_DOWN) & (allowed.shape[1] > 1)).any():
        raise ValueError(
            f"Row {bad.argmax()} has one available action, so its propensity must be 1, not "
            f"{taken[bad][0]:g}."
        )
    return np.maximum(taken, least)


def implied(taken: np.ndarray, columns: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The (n, K) chances where those of the actions taken settle them, and NaN on other rows.

    They do where one action was certain, or two were allowed. Neither depends on what was drawn.
    """
    chances = allowed * (1 - taken[:, None])
    chances[np.arange(len(taken)), columns] = taken
    chances[(taken < 1) & (allowed.sum(axis=1) != 2)] = np.nan
    return chances


def check_least(least: np.ndarray, taken: np.ndarray, columns: Any, allowed: np.ndarray) -> None:
    """Refuse least chances, one for each action, that the actions taken leave no room for."""
    others = allowed @ least - least[columns]
    if (bad := _ROUNDED_DOWN * (taken + others) > 1).any():
        raise ValueError(
            f"min_propensity={least.max():g} cannot hold for every action on row {bad.argmax()}, "
            f"where the one taken had the propensity {taken[bad][0]:g}: they would sum to over 1."
        )


def _check_range(values: np.ndarray) -> None:
    if (bad := ~((values >= 0) & (values <= 1))).any():
        value = values[bad][0]
        hint = " If these are percentages, divide them by 100; if weights, invert them."
        raise ValueError(
            f"Each propensity must be a number from 0 to 1, but row {bad.any(axis=1).argmax()} has "
            f"{'text' if value == -np.inf else f'{value:g}'}.{hint * bool(value > 1)}"
        )


def _check_taken(taken: np.ndarray) -> None:
    if not taken.all():
        raise ValueError(
            f"The action taken on row {taken.argmin()} has the propensity 0, so it could not have "
            "been drawn. Check the order of the columns, and that small chances were not rounded."
        )
