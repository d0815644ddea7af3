"""Cost metrics for any classifier."""

import warnings
from typing import Any

import numpy as np

from skcalib.costs.table import chosen
from skcalib.metrics.logged import LogRecord
from skcalib.metrics.record import Record, savings


def expected_cost(
    y_true: Any,
    y_pred: Any,
    *,
    cost_matrix: Any = None,
    costs: Any = None,
    sample_weight: Any = None,
    class_prior: Any = None,
    X: Any = None,
) -> float:
    """Mean cost of the predictions, in the units of the costs.

    A decision whose per-example cost is NaN is charged its row's dearest measured cost, or its
    action's mean cost if that is higher, with a warning; where half the costs or half the
    decisions' are NaN, that is an error. So is a decision whose cost is infinite.

    From a log it is an estimate, by importance weights. A decision that the log could never have
    tried is charged the log's largest cost.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, K), or LoggedCosts
        True labels, a log or, with ``cost_matrix="precomputed"``, the cost table.
    y_pred : array-like of shape (n,)
        Chosen actions.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None
        Truths in rows, actions in columns. An array follows the sorted labels of `y_true` and
        `y_pred` together. None is 0-1 cost. An entry of a dict may be the name of a column of `X`,
        or a function of `X`.
    costs : array-like of shape (n, K), optional
        Per-example costs, in place of `cost_matrix`.
    sample_weight : array-like of shape (n,), optional
        Row weights.
    class_prior : dict, Series or array, optional
        Class frequencies to reweight the rows to.
    X : array-like of shape (n, d), optional
        The rows, for a `cost_matrix` that depends on them.

    Returns
    -------
    float
        The weighted mean cost.
    """
    return _record(y_true, y_pred, cost_matrix, costs, sample_weight, class_prior, X).mean_cost()


def savings_score(
    y_true: Any,
    y_pred: Any,
    *,
    cost_matrix: Any = None,
    costs: Any = None,
    sample_weight: Any = None,
    class_prior: Any = None,
    X: Any = None,
) -> float:
    """Share of the best constant action's avoidable cost that the predictions save.

    Costs count above each row's minimum, so 1 is perfect, 0 is no better than always taking one
    action, and a shift of the costs changes nothing. When one action is perfect, the score is 0
    for matching it and minus infinity otherwise. Where a row does not allow the constant action,
    the allowed one of least mean cost stands in. In a log, costs count above its least one.

    Parameters
    ----------
    y_true, y_pred, cost_matrix, costs, sample_weight, class_prior, X
        As in `expected_cost`.

    Returns
    -------
    float
        The savings, at most 1.
    """
    return savings(_record(y_true, y_pred, cost_matrix, costs, sample_weight, class_prior, X))


def cost_score(model: Any, X: Any, y: Any, sample_weight: Any, costs: Any) -> float:
    """The `score` of each of our estimators."""
    spec, _, record = Record.of_model(model, X, y, None, costs, sample_weight, None)
    # A class that training never saw is an error under 0-1 cost, which a shift would hide.
    return (record if spec.zero_one else record.shifted()).closeness()


def _record(*arguments: Any) -> Record | LogRecord:
    _, table, record = Record.of_decisions(*arguments)
    if isinstance(record, LogRecord):
        return record
    if unmeasured := np.isnan(chosen(table, record.columns))[record.weights > 0].sum():
        warnings.warn(
            f"{unmeasured} of {len(table)} decisions have no measured cost. Each is charged at "
            "least its row's dearest measured cost, so the result is probably pessimistic.",
            UserWarning,
            stacklevel=3,
        )
    return record
