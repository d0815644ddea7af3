"""Decisions from the expected costs or the probabilities of any model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skcalib.costs.prior import are_probabilities
from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.costs.table import shift
from skcalib.decisions.capacity import within_capacity
from skcalib.decisions.pricing import expected_costs
from skcalib.inputs.entries import as_floats
from skcalib.inputs.labels import (
    MANY_ROWS,
    is_sorted,
    plain,
    positions,
    refuse_repeats,
    sorted_labels,
)
from skcalib.inputs.tables import (
    Table,
    by_action,
    is_labelled_vector,
    read_actions,
    read_mask,
    read_matrix,
    read_table,
    with_a_choice,
)
from skcalib.inputs.vectors import read_by_label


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
        the second's will do. A frame's columns name the actions or the classes, and a Series
        that is indexed by them is one row.
    cost_matrix : array, DataFrame, nested dict or "precomputed", optional
        Truths in rows, actions in columns. An array follows the sorted classes. "precomputed"
        says that `estimates` are costs, which is needed only if each row sums to 1.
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
    costs, actions = read_estimates(estimates, cost_matrix, classes, available)
    return actions.take(within_capacity(costs, _read_capacity(capacity, actions), actions))


def read_estimates(
    estimates: Any, cost_matrix: Any, classes: Any, available: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The expected costs, infinite where not available, and the action of each column."""
    if cost_matrix is None or is_precomputed(cost_matrix):
        costs, names = _read_columns(estimates, classes, "The table of expected costs")
        actions = np.arange(costs.shape[1]) if names is None else names
        if cost_matrix is None:
            _refuse_probabilities(costs)
    else:
        probabilities, names = _read_probabilities(estimates, classes, cost_matrix)
        rows, actions = _matrix_for(cost_matrix, names, probabilities.shape[1])
        costs = expected_costs(probabilities, shift(rows))
    if available is not None:
        is_one_row = is_labelled_vector(estimates) and len(costs) == 1
        costs = np.where(
            read_mask(available, actions, costs if is_one_row else estimates), costs, np.inf
        )
    with_a_choice(costs < np.inf)
    return costs, actions


def _read_columns(estimates: Any, classes: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers, and the names of their columns if they have any."""
    if len(getattr(estimates, "shape", ())) == 2 and estimates.shape[0] == 0:
        table = Table(np.empty(estimates.shape), None, getattr(estimates, "columns", None))
    else:
        table = (read_actions if classes is None else read_table)(estimates, name)
    values, _, names = table
    if np.isnan(values).any():
        row = np.isnan(values).any(axis=1).argmax()
        raise ValueError(f"{name} holds NaN in row {row}. To rule an action out, use available=.")
    if classes is not None:
        refuse_repeats(classes := plain(np.asarray(classes, dtype=object)), "classes")
        # A frame built from a bare array has column numbers, which name nothing.
        if names is not None and list(names) != list(range(values.shape[1])):
            values = by_action(table, classes, name)
        elif len(classes) != values.shape[1]:
            raise ValueError(
                f"{name} has {values.shape[1]} columns, but classes has {len(classes)} names."
            )
        names = classes
    if names is None:
        return values, None
    ordered = sorted_labels(plain(names))
    return values, ordered[positions(names, ordered)]


def _read_probabilities(
    estimates: Any, classes: Any, cost_matrix: Any
) -> tuple[np.ndarray, np.ndarray | None]:
    if np.ndim(estimates) == 1 and not _is_one_row(estimates, cost_matrix):
        second = as_floats(estimates)
        estimates = np.column_stack([1 - second, second])
    values, names = _read_columns(estimates, classes, "The table of probabilities")
    if (bad := ~are_probabilities(values)).any():
        raise ValueError(
            "With cost_matrix, decide needs probabilities that are at least 0 and sum to 1, but "
            f"row {bad.argmax()} is {values[bad.argmax()][:10].tolist()}. Put logits through a "
            "softmax first; for expected costs, leave out cost_matrix."
        )
    return values, names


def _is_one_row(estimates: Any, cost_matrix: Any) -> bool:
    """Whether 1-D probabilities are those of one row's classes, not of a class on many rows."""
    if isinstance(estimates, list | tuple):
        return bool(estimates) and is_labelled_vector(estimates[0])
    if not is_labelled_vector(estimates):
        return False
    if not isinstance(estimates, Mapping) and len(estimates) > len(read_matrix(cost_matrix).values):
        return False
    values, _, names = read_table(estimates, "The probabilities")
    is_row = values.size > 1 and are_probabilities(values)[0]
    if is_row and values.size == 2 and not all(isinstance(name, str) for name in names or ()):
        raise ValueError(
            "These probabilities sum to 1, so they may be one row or one class on two rows. "
            "Pass a table with a column for each class: series.to_frame().T for one row."
        )
    return bool(is_row)


def _matrix_for(
    cost_matrix: Any, classes: np.ndarray | None, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The costs with a row for each column of the probabilities, and the actions."""
    matrix, truths, _ = read_matrix(cost_matrix, () if classes is None else classes)
    if (truths is None or classes is None) and len(matrix) != n_classes:
        raise ValueError(
            f"There are probabilities for {n_classes} classes, but cost_matrix has {len(matrix)} "
            "rows. It needs one for each true class."
        )
    if truths is None and classes is None and matrix.shape[1] != n_classes:
        return matrix, np.arange(matrix.shape[1])
    if classes is None:
        if not is_sorted(truths or ()):
            raise ValueError(
                f"Nothing says which column of the probabilities is which of {truths}. Pass "
                "classes=model.classes_, or a frame whose columns name the classes."
            )
        classes = sorted_labels(truths or range(n_classes))
    if truths is not None and (found := positions(classes, truths)).min() < 0:
        raise ValueError(
            f"The probabilities have a column {plain(classes)[found.argmin()]!r}, but cost_matrix "
            f"has rows only for {truths}. Name the columns with classes=."
        )
    spec = CostSpec.resolve(cost_matrix, classes, classes=classes)
    return spec.table(classes), spec.actions


def _refuse_probabilities(costs: np.ndarray) -> None:
    # A few rows of costs may come near 1 by chance, unless they are rounded or match it exactly.
    is_near = (
        len(costs) >= MANY_ROWS
        or np.array_equal(costs, costs.round(3))
        or np.allclose(costs.sum(axis=1), 1, rtol=0, atol=1e-6)
    )
    if len(costs) and is_near and are_probabilities(costs[:1000]).all():
        raise ValueError(
            "These rows sum to 1, like probabilities, but without cost_matrix the smallest would "
            "be taken. Pass the cost_matrix or, if they are expected costs, "
            'cost_matrix="precomputed".'
        )


def _read_capacity(capacity: Any, actions: np.ndarray) -> np.ndarray:
    """Each action's capacity, infinite where none was given."""
    if capacity is None or (isinstance(capacity, Mapping) and not capacity):
        return np.full(len(actions), np.inf)
    if (room := read_by_label(capacity, actions, "capacity", ignored=np.inf)) is None:
        raise TypeError(f"capacity must be a dict like {{action: 500}}, got {capacity!r}.")
    room[np.isnan(room)] = np.inf
    if (bad := (room < 0) | (room != np.floor(room))).any():
        raise ValueError(
            f"The capacity of {plain(actions)[bad.argmax()]!r} must be a whole number of rows, at "
            f"least 0; got {room[bad][0]:g}. For a share of the rows, use Limit."
        )
    return room
