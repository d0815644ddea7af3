"""The cost scorer, and what every scorer needs to receive weights and costs from scikit-learn."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.utils.metadata_routing import MetadataRequest

from skcalib.metrics.functions import expected_cost, savings_score
from skcalib.metrics.record import Record, savings
from skcalib.utils.compat import ScorerHooks
from skcalib.utils.formats import Stored


class RoutedScorer(Stored, ScorerHooks):
    """A scorer that asks for `costs`, `sample_weight` and any `more` unless told otherwise.

    `make_scorer` cannot serve: it shows a metric only the predictions, and ours need the model.
    """

    def __init__(self, *more: str) -> None:
        self._requests: dict[str, Any] = dict.fromkeys(["costs", "sample_weight", *more], True)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Choose the routed metadata that this scorer receives, as for any scikit-learn scorer."""
        self._requests |= requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """The metadata that this scorer requests."""
        request = MetadataRequest(owner=type(self).__name__)
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request


def make_cost_scorer(
    cost_matrix: Any = None, *, metric: str = "cost", class_prior: Any = None
) -> CostScorer:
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
    CostScorer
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
        stated = self.cost_matrix, costs, sample_weight, self.class_prior
        *_, record = Record.of_model(estimator, X, y, *stated)
        return -record.mean_cost() if self.metric == "cost" else savings(record)

    def __repr__(self) -> str:
        return f"make_cost_scorer(metric={self.metric!r})"

    def as_metric(self) -> tuple[Callable[..., float], int, dict[str, Any]]:
        """The metric, its sign and its options, for `TunedThresholdClassifierCV`."""
        metric, sign = (expected_cost, -1) if self.metric == "cost" else (savings_score, 1)

        def without_the_model(y_true: Any, y_pred: Any, **options: Any) -> float:
            if self.cost_matrix is None and options.get("costs") is None:
                raise ValueError(
                    "Threshold tuning does not show the scorer the model, so it needs the costs: "
                    "make_cost_scorer(cost_matrix)."
                )
            return metric(y_true, y_pred, **options)

        options = {"cost_matrix": self.cost_matrix, "class_prior": self.class_prior}
        return without_the_model, sign, options
