"""Cost metrics for any classifier."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import _check_sample_weight

from skcalib.costs.labels import encode
from skcalib.costs.models import costs_for
from skcalib.costs.scorer import RoutedScorer
from skcalib.costs.spec import CostSpec, chosen, shift


def read_weights(sample_weight: Any, table: np.ndarray) -> np.ndarray:
    """Non-negative float64 weights, one for each row of the table."""
    weights = _check_sample_weight(sample_weight, table, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def expected_cost(
    y_true: Any,
    y_pred: Any,
    *,
    cost_matrix: Any = None,
    costs: Any = None,
    sample_weight: Any = None,
) -> float:
    """Mean cost of the predictions, in the units of the costs.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, K)
        True labels or, with ``cost_matrix="precomputed"``, the cost table.
    y_pred : array-like of shape (n,)
        Chosen actions.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None
        Truths in rows, actions in columns. An array follows the sorted labels of `y_true` and
        `y_pred` together. None is 0-1 cost.
    costs : array-like of shape (n, K), optional
        Per-example costs, in place of `cost_matrix`.
    sample_weight : array-like of shape (n,), optional
        Row weights.

    Returns
    -------
    float
        The weighted mean cost.
    """
    spec = CostSpec.resolve(cost_matrix, y_true, costs, encode(y_pred)[0])
    return _mean_cost(*judge(spec, y_true, y_pred, costs, sample_weight))


def savings_score(
    y_true: Any,
    y_pred: Any,
    *,
    cost_matrix: Any = None,
    costs: Any = None,
    sample_weight: Any = None,
) -> float:
    """Share of the best constant action's avoidable cost that the predictions save.

    Costs count above each row's minimum, so 1 is perfect, 0 is no better than always taking one
    action, and a shift of the costs changes nothing. When one action is perfect, the score is 0
    for matching it and minus infinity otherwise.

    Parameters
    ----------
    y_true, y_pred, cost_matrix, costs, sample_weight
        As in `expected_cost`.

    Returns
    -------
    float
        The savings, at most 1.
    """
    spec = CostSpec.resolve(cost_matrix, y_true, costs, encode(y_pred)[0])
    return _savings(*judge(spec, y_true, y_pred, costs, sample_weight))


def make_cost_scorer(cost_matrix: Any = None, *, metric: str = "cost") -> "CostScorer":
    """Scorer for searches and cross-validation: minus the expected cost, or the savings.

    Parameters
    ----------
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None
        The costs to score by. None takes routed per-example `costs`, else the model's own costs,
        else 0-1 cost.
    metric : {"cost", "savings"}
        `expected_cost` (negated, so that greater is better) or `savings_score`.

    Returns
    -------
    callable
        ``scorer(model, X, y, sample_weight=None, costs=None)``.
    """
    if metric not in ("cost", "savings"):
        raise ValueError(f'metric must be "cost" or "savings", got {metric!r}.')
    return CostScorer(cost_matrix, metric)


class CostScorer(RoutedScorer):
    """The result of `make_cost_scorer`."""

    def __init__(self, cost_matrix: Any, metric: str) -> None:
        super().__init__()
        self.cost_matrix = cost_matrix
        self.metric = metric

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, costs: Any = None
    ) -> float:
        spec = costs_for(estimator, y, self.cost_matrix, costs)
        judged = judge(spec, y, estimator.predict(X), costs, sample_weight, X)
        return -_mean_cost(*judged) if self.metric == "cost" else _savings(*judged)

    def __repr__(self) -> str:
        return f"make_cost_scorer(metric={self.metric!r})"


def judge(
    spec: CostSpec, y: Any, predictions: Any, costs: Any, sample_weight: Any, X: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cost table, the column chosen on each row, and the row weights."""
    table = spec.table(y, costs, X)
    columns = spec.columns_of(predictions)
    check_consistent_length(table, columns)
    return table, columns, read_weights(sample_weight, table)


def cost_score(
    spec: CostSpec, y: Any, predictions: Any, costs: Any, sample_weight: Any, X: Any
) -> float:
    """One minus the mean shifted cost over the mean of each row's largest shifted cost."""
    table, columns, weights = judge(spec, y, predictions, costs, sample_weight, X)
    # A class that training never saw is an error under 0-1 cost, which a shift would hide.
    table = table if spec.zero_one and costs is None else shift(table)
    worst = np.average(table.max(axis=1), weights=weights)
    return 1.0 - _mean_cost(table, columns, weights) / float(worst) if worst > 0 else 1.0


def _mean_cost(table: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(chosen(table, columns), weights=weights))


def _savings(table: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> float:
    table = shift(table)
    cost = _mean_cost(table, columns, weights)
    constant = float(np.average(table, axis=0, weights=weights).min())
    if constant == 0:
        return 0.0 if cost == 0 else -np.inf
    return 1.0 - cost / constant
