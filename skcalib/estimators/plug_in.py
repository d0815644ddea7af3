"""The least-expected-cost rule over any probabilistic classifier or regressor."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.costs.labels import encode, positions
from skcalib.costs.spec import is_precomputed, shift
from skcalib.decisions.choice import cheapest
from skcalib.estimators.base import CostSensitiveClassifier
from skcalib.estimators.progress import Progress


class PlugInCostClassifier(MetaEstimatorMixin, CostSensitiveClassifier):
    """Takes the action of least expected cost, from class probabilities or predicted costs.

    It is the baseline to beat, the right linear model for dense tables, and the usual `reference`
    of a certificate.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, or regressor, optional
        A regressor is fitted to the cost of each action. A classifier's probabilities weigh the
        cost matrix or, for per-example costs beside labels, each class's mean costs. The default
        is logistic regression, or ridge regression when `y` is the cost table.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`.
    max_cost : float, optional
        For per-example costs, a limit that no cost will ever exceed.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_
        As for `CostSensitiveLLWClassifier`.
    estimators_ : list
        The fitted estimator, or one for each action if a regressor has a single output.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveClassifier._parameter_constraints,
        "estimator": [HasMethods(["fit"]), None],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        cost_matrix: Any = None,
        class_prior: Any = None,
        max_cost: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.cost_matrix = cost_matrix
        self.class_prior = class_prior
        self.max_cost = max_cost

    def predict_costs(self, X: Any, *, shifted: bool = False) -> np.ndarray:
        """The estimated cost of each action.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Features, in any form that `estimator` takes.
        shifted : bool, default=False
            Whether to count each cost above the least cost of its (realised) row.

        Returns
        -------
        ndarray of shape (n, K)
            Expected costs, in the order of `classes_`.
        """
        check_is_fitted(self)
        if self._class_costs is not None:
            estimates = self.estimators_[0].predict_proba(X) @ self._class_costs
        else:
            estimates = np.column_stack([model.predict(X) for model in self.estimators_])
        above_least, least = np.hsplit(estimates.astype(np.float64), [len(self.classes_)])
        return above_least if shifted else above_least + (least if least.size else self._least)

    def decision_function(self, X: Any) -> np.ndarray:
        """What each action saves against the average action; 1-D for two, as for the others."""
        costs = self.predict_costs(X, shifted=True)
        savings = costs.mean(axis=1, keepdims=True) - costs
        return (costs[:, 0] - costs[:, 1]) / 2 if len(self.classes_) == 2 else savings

    def predict(self, X: Any, available: Any = None) -> np.ndarray:
        """The action of least expected cost."""
        costs = self.predict_costs(X, shifted=True)
        return self.classes_.take(cheapest(costs, self.classes_, available, X))

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return Ridge() if is_precomputed(self.cost_matrix) else LogisticRegression(max_iter=1000)

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _fit(
        self,
        X: Any,
        codes: np.ndarray | None,
        table: np.ndarray,
        weights: np.ndarray,
        hashes: Callable[[], np.ndarray],
        progress: Progress,
    ) -> None:
        # Each row's minimum is estimated apart, so that shifting a row cannot change a decision.
        least = table.min(axis=1)
        self._least, self._class_costs = float(least[0]), None
        targets = shift(table) if np.ptp(least) == 0 else np.column_stack([shift(table), least])
        template = self._template()
        if is_regressor(template):
            columns = [targets] if get_tags(template).target_tags.multi_output else targets.T
            self.estimators_ = [_fitted(template, X, column, weights) for column in columns]
            return
        if self.outcomes_ is None or not hasattr(template, "predict_proba"):
            raise ValueError(
                "estimator must be a regressor or, when y holds labels, a classifier with "
                f"predict_proba; got {template!r}."
            )
        labels = self.outcomes_[codes]
        self.estimators_ = [_fitted(template, X, labels, weights)]
        self._class_costs = _class_means(self.estimators_[0].classes_, labels, targets, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template()).input_tags
        return tags


def _fitted(template: Any, X: Any, target: np.ndarray, weights: np.ndarray) -> Any:
    name = "sample_weight"
    if isinstance(template, Pipeline) and not get_config()["enable_metadata_routing"]:
        name = f"{template.steps[-1][0]}__{name}"
    return clone(template).fit(X, target, **({} if (weights == 1).all() else {name: weights}))


def _class_means(
    classes: np.ndarray, labels: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    distinct, codes = encode(labels)
    # A class of zero weight keeps its plain mean.
    weights = np.where(np.bincount(codes, weights)[codes] > 0, weights, 1.0)
    sums = np.column_stack([np.bincount(codes, weights * column) for column in targets.T])
    return (sums / np.bincount(codes, weights)[:, None])[positions(classes, distinct)]
