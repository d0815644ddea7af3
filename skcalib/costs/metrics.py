"""Cost metrics for any classifier."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib.costs.matrix import predicted_classes, refuse_unrelated
from skcalib.costs.models import cost_table, decisions_of
from skcalib.costs.record import Record, read_weights
from skcalib.costs.scorer import RoutedScorer
from skcalib.costs.spec import CostSpec, chosen
from skcalib.costs.tables import warn_if_reordered

__all__ = [
    "CostScorer",
    "cost_score",
    "expected_cost",
    "make_cost_scorer",
    "read_weights",
    "savings_score",
]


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
    action's mean cost if that is higher, with a warning. One whose cost is infinite is an error.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, K)
        True labels or, with ``cost_matrix="precomputed"``, the cost table.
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
    the allowed one of least mean cost stands in.

    Parameters
    ----------
    y_true, y_pred, cost_matrix, costs, sample_weight, class_prior, X
        As in `expected_cost`.

    Returns
    -------
    float
        The savings, at most 1.
    """
    return _record(y_true, y_pred, cost_matrix, costs, sample_weight, class_prior, X).savings()


def make_cost_scorer(
    cost_matrix: Any = None, *, metric: str = "cost", class_prior: Any = None
) -> "CostScorer":
    """Scorer for searches and cross-validation: minus the expected cost, or the savings.

    Where per-example costs are infinite, the model chooses among the other actions.

    Parameters
    ----------
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None
        The costs to score by. None takes routed per-example `costs`, else the model's own costs,
        else 0-1 cost. A formula given here sees X as the scorer receives it.
    metric : {"cost", "savings"}
        `expected_cost` (negated, so that greater is better) or `savings_score`.
    class_prior : dict, Series or array, optional
        Class frequencies to reweight the rows to. None takes the model's own, if it has any.

    Returns
    -------
    callable
        ``scorer(model, X, y, sample_weight=None, costs=None)``.
    """
    if metric not in ("cost", "savings"):
        raise ValueError(f'metric must be "cost" or "savings", got {metric!r}.')
    return CostScorer(cost_matrix, metric, class_prior)


class CostScorer(RoutedScorer):
    """The result of `make_cost_scorer`."""

    def __init__(self, cost_matrix: Any, metric: str, class_prior: Any = None) -> None:
        super().__init__()
        self.cost_matrix = cost_matrix
        self.metric = metric
        self.class_prior = class_prior

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, costs: Any = None
    ) -> float:
        spec, table = cost_table(estimator, X, y, self.cost_matrix, costs)
        decisions = decisions_of(estimator, X, spec, table)
        record = Record.of(spec.with_prior(self.class_prior), table, y, decisions, sample_weight)
        return -record.mean_cost() if self.metric == "cost" else record.savings()

    def __repr__(self) -> str:
        return f"make_cost_scorer(metric={self.metric!r})"

    # TunedThresholdClassifierCV rebuilds its scorer from these three, as `make_scorer` names them.

    @property
    def _sign(self) -> int:
        return -1 if self.metric == "cost" else 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"cost_matrix": self.cost_matrix, "class_prior": self.class_prior}

    @property
    def _score_func(self) -> Callable[..., float]:
        metric = expected_cost if self.metric == "cost" else savings_score

        def without_the_model(y_true: Any, y_pred: Any, **options: Any) -> float:
            if self.cost_matrix is None and options.get("costs") is None:
                raise ValueError(
                    "Threshold tuning does not show the scorer the model, so it needs the costs: "
                    "make_cost_scorer(cost_matrix)."
                )
            return metric(y_true, y_pred, **options)

        return without_the_model


def cost_score(
    model: Any, X: Any, y: Any, spec: CostSpec, table: np.ndarray, sample_weight: Any
) -> float:
    """An estimator's `score`, under the costs that `cost_table` gives."""
    record = Record.of(spec, table, y, decisions_of(model, X, spec, table), sample_weight)
    # A class that training never saw is an error under 0-1 cost, which a shift would hide.
    return (record if spec.zero_one else record.shifted()).closeness()


def _record(
    y: Any, y_pred: Any, cost_matrix: Any, costs: Any, weights: Any, class_prior: Any, X: Any
) -> Record:
    spec = CostSpec.resolve(cost_matrix, y, costs, predicted_classes(y_pred)).with_prior(
        class_prior
    )
    if spec.zero_one:
        refuse_unrelated(y, y_pred)
    if spec.outcomes is not None:
        warn_if_reordered(y, y_pred, "y_pred")
    table = spec.table(y, costs, X)
    record = Record.of(spec, table, y, y_pred, weights)
    if unmeasured := np.isnan(chosen(table, record.columns))[record.weights > 0].sum():
        warnings.warn(
            f"{unmeasured} of {len(table)} decisions have no measured cost. Each is charged at "
            "least its row's dearest measured cost, so the result is probably pessimistic.",
            UserWarning,
            stacklevel=3,
        )
    return record
