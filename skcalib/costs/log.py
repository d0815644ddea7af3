"""A log: costs of which only the action taken has one, with the chances of the actions."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skcalib.costs import propensities
from skcalib.costs.table import chosen
from skcalib.inputs.containers import check_same_rows, index_of, is_frame, n_rows
from skcalib.inputs.labels import (
    declared_order,
    in_style_of,
    plain,
    positions,
    read_decisions,
    refuse_ambiguous_order,
    refuse_near_misses,
    refuse_repeats,
    sorted_labels,
)
from skcalib.inputs.tables import Table, read_mask, read_table
from skcalib.inputs.vectors import read_numbers
from skcalib.utils.formats import Stored

_PER_ROW = ("columns", "propensity", "table", "chances")


class LoggedCosts(Stored):
    """The cost of the action taken on each row, and the chance with which it was drawn.

    Pass it as `y`. It is split and indexed like an array of n rows.

    Parameters
    ----------
    action : array-like of shape (n,)
        The action taken on each row.
    cost : array-like of shape (n,)
        What it cost. A gain is a negative cost. It may be NaN only for a `known` action.
    propensity : float, dict, or array-like of shape (n, K) or (n,)
        The chances, as recorded when the action was drawn: one number that every action had, one
        for each action, a table of every action's on each row, or those of the actions taken. All
        but the last sum to 1 on each row.
    known : dict of action to float or array-like of shape (n,), optional
        The actions whose cost needs no trial, such as declining a loan. One that was never taken
        must be in `actions` too.
    available : array-like of bool of shape (n, K), optional
        The actions allowed on each row. A model that is fitted on a mask needs one to predict.
    actions : array-like, optional
        Every action, also any that the log never shows, in the order of the columns of an array.
        By default, the sorted labels.
    min_propensity : float, optional
        Beside the chances of the actions taken: the least that any allowed action had on any row.
        It narrows the bounds.

    Attributes
    ----------
    action, cost, propensity : ndarray of shape (n,)
        The action taken on each row, its cost and its chance.
    actions : ndarray of shape (K,)
        All the actions, sorted. They order the columns of the tables below.
    table : ndarray of shape (n, K)
        The costs: NaN where not measured, and infinite where not allowed.
    chances : ndarray of shape (n, K)
        Every action's propensity; NaN on the rows where that does not follow from what was given.
    available : ndarray of bool of shape (n, K)
        The actions allowed on each row.
    index : pandas Index or None
        The row labels of the columns given.

    Examples
    --------
    >>> log = LoggedCosts(["mail", "none", "mail"], [0.2, 1.0, 0.0], propensity=0.5)
    >>> log[1:].table.tolist()
    [[nan, 1.0], [0.0, nan]]
    """

    def __init__(
        self,
        action: Any,
        cost: Any,
        propensity: Any,
        *,
        known: Mapping[Any, Any] | None = None,
        available: Any = None,
        actions: Any = None,
        min_propensity: float | None = None,
    ) -> None:
        if not isinstance(known := {} if known is None else known, Mapping):
            raise TypeError(f"known must be a dict like {{action: cost}}, got {known!r}.")
        given = {"action": action, "cost": cost, "propensity": propensity, "available": available}
        self.index = _shared_index(given | {f"known[{k!r}]": v for k, v in known.items()})
        if len(getattr(action, "shape", ())) == 2 and action.shape[1] > 1:
            raise ValueError("action must hold one label for each row, not a column for each.")
        seen, codes = read_decisions(action, "action")
        stated = propensities.read_stated(propensity, action, seen)
        named = [*((stated and stated.columns) or ())]
        if is_frame(available):
            named += read_table(available, "available").columns or []
        self.actions, order = _read_actions(seen, named, actions)
        self.columns = positions(seen, self.actions)[codes]
        is_array = bool(stated and stated.columns is None and stated.values.size > 1)
        if actions is None and (is_array or not (available is None or is_frame(available))):
            refuse_ambiguous_order(declared_order(action), "table")
        allowed = self._read_mask(available, order, action)
        self._read_costs(read_numbers(cost, "cost", action=action), known, allowed, action)
        #: The least chance of each action, on the rows whose `chances` are NaN.
        self.min_propensities = np.zeros(len(self.actions))
        self._states_all = stated is not None
        if stated is None:
            self._read_taken_chances(propensity, min_propensity, allowed, action)
            return
        if min_propensity is not None:
            raise ValueError("min_propensity goes only with the chances of the actions taken.")
        if is_array and stated.values.shape[1] == len(order):
            stated = Table(stated.values, None, order)
        self.chances = propensities.of_every_action(stated, self.actions, self.columns, allowed)
        self.propensity = chosen(self.chances, self.columns)

    @property
    def action(self) -> np.ndarray:
        return self.actions[self.columns]

    @property
    def cost(self) -> np.ndarray:
        return chosen(self.table, self.columns)

    @property
    def available(self) -> np.ndarray:
        return self.table != np.inf

    @property
    def untried(self) -> np.ndarray:
        """The (n, K) mask of the allowed actions that had no chance and have no known cost."""
        return (self.chances == 0) & np.isnan(self.table)

    @property
    def shape(self) -> tuple[int, ...]:
        """(n, K), as for a table of costs."""
        return self.table.shape

    @classmethod
    def concatenate(cls, logs: Sequence[Self]) -> Self:
        """The rows of several logs, such as each day's, as one log without an index.

        They must have the same actions, the same known ones, and one way of stating the chances.
        """
        forms = {
            (*plain(log.actions), *log.is_known, log._states_all, *log.min_propensities)
            for log in logs
        }
        if len(forms) != 1:
            raise ValueError(
                "To be joined, logs need the same actions (name all in actions=), the same known "
                "ones, and the same form of propensity and min_propensity."
            )
        joined = copy(logs[0])
        for name in _PER_ROW:
            setattr(joined, name, np.concatenate([getattr(log, name) for log in logs]))
        joined.index = None
        return joined

    def over(self, actions: np.ndarray) -> Self:
        """The same log with a model's actions. Those that it lacks were never tried."""
        if plain(actions) == plain(self.actions):
            return self
        if ((places := positions(self.actions, actions)) < 0).any():
            raise ValueError(
                f"The log has the action {plain(self.actions[places < 0])[0]!r}, but the model "
                f"knows only {plain(actions)}. Spell them alike, or name every action in the "
                "actions= of the log that it is fitted on."
            )

        def widened(values: np.ndarray, filler: Any) -> np.ndarray:
            wider = np.full((*values.shape[:-1], len(actions)), filler, values.dtype)
            wider[..., places] = values
            return wider

        log = copy(self)
        log.actions, log.columns = actions, places[self.columns]
        log.table, log.is_known = widened(self.table, np.nan), widened(self.is_known, False)
        log.min_propensities = widened(self.min_propensities, 0.0)
        log.chances = widened(self.chances, 0.0)
        if not self._states_all:
            log.chances = propensities.implied(log.propensity, log.columns, log.available)
        return log

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple) and rows[1:] in ((Ellipsis,), (slice(None),)):
            rows = rows[0]
        if self.index is not None and hasattr(rows, "get_indexer"):  # Labels, as in X.index.
            if ((rows := self.index.get_indexer_for(rows)) < 0).any():
                raise KeyError("Some of these labels are not in the log's index.")
        elif str(getattr(rows, "dtype", "")).startswith("bool"):
            check_same_rows(rows, "mask", log=self)
        rows, log = np.atleast_1d(np.arange(len(self))[rows]), copy(self)
        for name in _PER_ROW:
            setattr(log, name, getattr(self, name)[rows])
        log.index = None if self.index is None else self.index[rows]
        return log

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        # scikit-learn asks what kind of target this is before it splits. The answer is "unknown".
        if dtype is not None and np.dtype(dtype).kind != "O":
            raise TypeError(_NO_ARRAY)
        return np.full(len(self), _Row(), dtype=object)

    def __repr__(self) -> str:
        return f"LoggedCosts({len(self):,} rows, actions={plain(self.actions)})"

    def _read_mask(self, available: Any, order: list[Any], action: Any) -> np.ndarray:
        check_same_rows(None if available is True else available, "available", action=action)
        allowed = read_mask(
            True if available is None else available, np.array(order, object), action
        )
        allowed = allowed[:, positions(self.actions, order)]
        if not (was_allowed := chosen(allowed, self.columns)).all():
            row = was_allowed.argmin()
            raise ValueError(
                f"The action {plain(self.action)[row]!r} was taken on row {row}, where available "
                "does not allow it."
            )
        return allowed

    def _read_costs(self, cost: np.ndarray, known: Any, allowed: np.ndarray, action: Any) -> None:
        if ((places := positions(known, self.actions)) < 0).any():
            raise ValueError(
                f"known names {list(known)[places.argmin()]!r}, but the log's actions are "
                f"{plain(self.actions)}. If it is one that was never taken, name all in actions=."
            )
        self.is_known = np.isin(np.arange(len(self.actions)), places)
        self.table = np.where(allowed, np.nan, np.inf)
        self.table[np.arange(len(cost)), self.columns] = cost
        for (label, values), at in zip(known.items(), places, strict=True):
            name, logged = f"known[{label!r}]", self.table[:, at]
            values = np.full(len(cost), values) if np.ndim(values) == 0 else values
            values = np.where(allowed[:, at], read_numbers(values, name, action=action), np.inf)
            if (bad := ~np.isfinite(values) & allowed[:, at]).any():
                raise ValueError(
                    f"{name} must be a finite number, but is not on row {bad.argmax()}."
                )
            if (bad := ~np.isnan(logged) & ~np.isclose(logged, values)).any():
                raise ValueError(
                    f"Row {bad.argmax()} took {label!r} at the cost {logged[bad][0]:g}, but known "
                    f"says {values[bad][0]:g}. Correct one, or log that cost as NaN."
                )
            self.table[:, at] = values
        if (bad := ~np.isfinite(self.cost)).any():
            raise ValueError(
                f"The cost is NaN or infinite on {bad.sum():,} rows, first on row {bad.argmax()}, "
                f"which took {plain(self.action[bad])[0]!r}. If that action's cost needs no trial, "
                "state it in known=. If outcomes are still to come, use only the rows that are old "
                "enough for all to be in: dropping just the missing ones would bias every figure."
            )

    def _read_taken_chances(self, taken: Any, least: Any, allowed: np.ndarray, action: Any) -> None:
        if least is not None:
            check_scalar(least, "min_propensity", Real, min_val=0, max_val=1)
            self.min_propensities[~self.is_known] = least
        own = self.min_propensities[self.columns]
        self.propensity = propensities.of_actions_taken(taken, action, allowed, own)
        propensities.check_least(self.min_propensities, self.propensity, self.columns, allowed)
        self.chances = propensities.implied(self.propensity, self.columns, allowed)


_NO_ARRAY = (
    "A LoggedCosts is no array of labels or numbers, so only skcalib's estimators and scorers read "
    "it, as y. For the actions taken, use its .action; to join logs, LoggedCosts.concatenate. Put "
    "another library's regressor in PlugInCostClassifier."
)


class _Row:
    def _refuse(self, *_: Any) -> Any:
        raise TypeError(_NO_ARRAY)

    __float__ = __lt__ = __hash__ = __str__ = _refuse


def _shared_index(given: dict[str, Any]) -> Any:
    """The row labels of those inputs that have any, which must agree."""
    size = n_rows(given["action"])
    indexed = {
        name: v for name, v in given.items() if index_of(v) is not None and n_rows(v) == size
    }
    for name, values in indexed.items():
        check_same_rows(values, name, **dict([next(iter(indexed.items()))]))
    return next(map(index_of, indexed.values()), None)


def _read_actions(seen: np.ndarray, named: list[Any], stated: Any) -> tuple[np.ndarray, list[Any]]:
    """All the actions, sorted and spelled as the log spells them; and an array's column order."""
    if not len(seen):
        raise ValueError("The log has no rows.")
    if any(isinstance(label, float) and label % 1 for label in plain(seen)) and stated is None:
        raise ValueError(
            "action holds fractions. The order is LoggedCosts(action, cost, propensity); if they "
            "are the actions, name them all in actions=."
        )
    if any(isinstance(label, str) and not label.strip() for label in plain(seen)):
        raise ValueError("action has missing values: some of its entries are empty text.")
    listed = named if stated is None else plain(np.asarray(stated, dtype=object))
    refuse_near_misses([*plain(seen), *named], [] if stated is None else listed)
    spelled = [
        plain(seen)[at] if at >= 0 else in_style_of(label, seen)
        for label, at in zip(listed, positions(listed, seen), strict=True)
    ]
    if stated is None:
        actions = sorted_labels(list({*plain(seen), *spelled}))
        return actions, plain(actions)
    refuse_repeats(spelled, "actions")
    for label in [*plain(seen), *named]:
        if positions([label], spelled)[0] < 0:
            raise ValueError(f"The action {label!r} is unknown: actions= names {listed}.")
    return sorted_labels(spelled), spelled
