"""Decisions from the expected costs or the probabilities of any model."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from skcalib.costs.labels import plain, positions, refuse_repeats, sorted_labels
from skcalib.costs.spec import CostSpec
from skcalib.costs.tables import read_matrix, read_per_example
from skcalib.decisions.capacity import within_capacity
from skcalib.decisions.choice import columns_named, read_available, refuse_rows_without_action

# A file may round each probability to two decimals.
_ROUNDING = 0.005


def decide(
    estimates: Any,
    *,
    cost_matrix: Any = None,
    classes: Any = None,
    available: Any = None,
    capacity: Mapping[Any, int] | None = None,
) -> np.ndarray:
    """The actions of least expected cost, from any model's expected costs or probabilities.

    Parameters
    ----------
    estimates : array-like or data frame of shape (n, K) or (n, n_classes)
        Expected costs with a column for each action, where infinity rules an action out. With
        `cost_matrix`, probabilities with a column for each class; for two classes, a 1-D array of
        the second's will do. A frame's columns name the actions or the classes.
    cost_matrix : array, DataFrame or nested dict, optional
        Truths in rows, actions in columns. An array follows the sorted classes.
    classes : array-like, optional
        The names of the columns of `estimates`, such as a model's `classes_`.
    available : array-like or data frame of shape (n, K), optional
        True where an action may be taken. A frame is matched by name. An array follows the columns
        of the expected costs or, with a labelled `cost_matrix`, the sorted actions.
    capacity : dict of action to int, optional
        The most rows that may get each of these actions. The batch's total expected cost is then
        the least possible. Certificates do not cover it, since rows are not decided one by one.

    Returns
    -------
    ndarray of shape (n,)
        The actions' names where they have any, else their column numbers.

    Examples
    --------
    >>> costs = [[9, 2], [1, 2], [5, 2]]
    >>> decide(costs, classes=["pass", "check"]).tolist()
    ['check', 'pass', 'check']
    >>> decide(costs, classes=["pass", "check"], capacity={"check": 1}).tolist()
    ['check', 'pass', 'pass']
    """
    if cost_matrix is None:
        costs, names = _read_columns(estimates, classes, "The table of expected costs")
        actions = np.arange(costs.shape[1]) if names is None else names
        _warn_of_probabilities(costs)
    else:
        probabilities, names = _read_probabilities(estimates, classes)
        matrix, actions = _matrix_for(cost_matrix, names, probabilities.shape[1])
        costs = probabilities @ matrix
    if available is not None:
        costs = np.where(read_available(available, actions, len(costs), estimates), costs, np.inf)
    refuse_rows_without_action(costs < np.inf)
    return actions.take(within_capacity(costs, _read_capacity(capacity, actions), actions))


def _read_columns(estimates: Any, classes: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers, and the names of their columns if they have any."""
    if np.ndim(estimates) == 2 and np.shape(estimates)[0] == 0:
        values, names = np.empty(np.shape(estimates)), getattr(estimates, "columns", None)
    else:
        values, _, names = read_per_example(estimates, name)
    if np.isnan(values).any():
        row = np.isnan(values).any(axis=1).argmax()
        raise ValueError(f"{name} holds NaN in row {row}. To rule an action out, use available=.")
    if classes is not None:
        refuse_repeats(plain(classes), "classes")
        # A frame built from a bare array has column numbers, which name nothing.
        if names is not None and list(names) != list(range(values.shape[1])):
            values = values[:, columns_named(estimates, name, classes)]
        elif len(classes) != values.shape[1]:
            raise ValueError(
                f"{name} has {values.shape[1]} columns, but classes has {len(classes)} names."
            )
        names = classes
    if names is None:
        return values, None
    ordered = sorted_labels(plain(names))
    return values, ordered[positions(names, ordered)]


def _read_probabilities(estimates: Any, classes: Any) -> tuple[np.ndarray, np.ndarray | None]:
    if np.ndim(estimates) == 1:
        second = np.asarray(estimates, dtype=np.float64)
        estimates = np.column_stack([1 - second, second])
    values, names = _read_columns(estimates, classes, "The table of probabilities")
    bad = (values < 0).any(axis=1) | (abs(values.sum(axis=1) - 1) > _ROUNDING * values.shape[1])
    if bad.any():
        raise ValueError(
            "With cost_matrix, decide needs probabilities that are at least 0 and sum to 1, but "
            f"row {bad.argmax()} is {values[bad.argmax()][:10].tolist()}. Put logits through a "
            "softmax first; for expected costs, leave out cost_matrix."
        )
    return values, names


def _matrix_for(
    cost_matrix: Any, classes: np.ndarray | None, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The costs with a row for each column of the probabilities, and the actions."""
    matrix, truths, _ = read_matrix(cost_matrix)
    if (truths is None or classes is None) and len(matrix) != n_classes:
        raise ValueError(
            f"There are probabilities for {n_classes} classes, but cost_matrix has {len(matrix)} "
            "rows. It needs one for each true class."
        )
    if truths is None:
        if classes is not None and not _is_sorted(classes):
            raise ValueError(
                f"The classes {plain(classes)} are not in sorted order, so the order of an array "
                "of costs is ambiguous. Give costs with labels: a DataFrame or a nested dict."
            )
        is_named = classes is not None and matrix.shape[1] == n_classes
        return matrix, np.asarray(classes) if is_named else np.arange(matrix.shape[1])
    if classes is None:
        if not _is_sorted(truths):
            raise ValueError(
                f"Nothing says which column of the probabilities is which of {truths}. Pass "
                "classes=model.classes_, or a frame whose columns name the classes."
            )
        classes = sorted_labels(truths)
    if (found := positions(classes, truths)).min() < 0:
        raise ValueError(
            f"The probabilities have a column {plain(classes)[found.argmin()]!r}, but cost_matrix "
            f"has rows only for {truths}. Name the columns with classes=."
        )
    spec = CostSpec.resolve(cost_matrix, classes)
    return spec.table(classes), spec.actions


def _is_sorted(labels: Any) -> bool:
    return plain(labels) == plain(sorted_labels(plain(labels)))


def _warn_of_probabilities(costs: np.ndarray) -> None:
    # With two actions, expected 0-1 costs sum to 1 as well.
    first = costs[:1000]
    if costs.shape[1] > 2 and len(first) and (first >= 0).all() and np.allclose(first.sum(1), 1):
        warnings.warn(
            "These rows sum to 1, like probabilities, but without cost_matrix decide reads them as "
            "expected costs and takes the smallest.",
            UserWarning,
            stacklevel=3,
        )


def _read_capacity(capacity: Any, actions: np.ndarray) -> np.ndarray:
    """Each action's capacity, infinite where none was given."""
    room = np.full(len(actions), np.inf)
    if capacity is None:
        return room
    if not isinstance(capacity, Mapping):
        raise TypeError(f"capacity must be a dict like {{action: 500}}, got {capacity!r}.")
    for column, (action, count) in zip(positions(capacity, actions), capacity.items(), strict=True):
        if column < 0:
            raise ValueError(
                f"capacity names {action!r}, but the actions are {plain(actions)}. To name an "
                "array's columns, pass classes=model.classes_."
            )
        is_number = isinstance(count, Real) and not isinstance(count, bool)
        if not (is_number and count >= 0 and (count == np.inf or count == int(count))):
            raise ValueError(
                f"The capacity of {action!r} must be a whole number of rows, at least 0; got "
                f"{count!r}. For a share of the rows, use Limit."
            )
        room[column] = count
    return room
