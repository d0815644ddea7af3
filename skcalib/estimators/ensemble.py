"""A blend of trees, kernels and networks that needs no tuning."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from skcalib.boosting.cost_model import fit_cost_model
from skcalib.costs.table import chosen, shift
from skcalib.data.training_set import TrainingSet
from skcalib.ensemble.fit import BUILT_IN, fit_blend
from skcalib.ensemble.foreign import check_estimators
from skcalib.estimators.progress import Progress
from skcalib.estimators.trees import TreeClassifier
from skcalib.metrics.logged import LogRecord
from skcalib.theory.phi import Phi


class SimplexEnsembleClassifier(TreeClassifier):
    """The choice for tables: several kinds of model, blended and calibrated out of fold.

    It takes a raw data frame (numbers in any units, text, categories, times, missing values) or
    a sparse matrix, and needs no tuning. Boosted trees, a forest, a kernel machine, small neural
    networks and a linear model each estimate the class probabilities or, with per-example costs,
    the costs. Its sum-zero scores are those that minimise the surrogate for the blended costs. It
    needs the `boosting` extra.

    Parameters
    ----------
    phi : str or Phi, default="logistic"
        The loss that sets the scores and `calibration_bound_`. It must have no kink.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As for `CostSensitiveLLWClassifier`.
    estimators : list of (str, estimator), optional
        Your own classifiers or regressors, to join the built-in members. Each is cloned and fitted
        on every fold and on all rows, with classes numbered from 0. It gets X as you gave it or,
        if it refuses that, as scaled numbers without gaps.
    categorical_features : list of int or str, optional
        Numeric columns to treat as categories. Text and categorical dtypes always are.
    class_prior, max_cost, random_state, verbose
        As for `CostSensitiveLLWClassifier`.

    Attributes
    ----------
    classes_, outcomes_, cost_matrix_, class_prior_, calibration_bound_
        As for `CostSensitiveLLWClassifier`.
    weights_ : dict of str to float
        Each member's share of the blend. They sum to 1.
    member_costs_ : dict of str to float
        Each member's out-of-fold cost above each row's minimum, in the user's units: an estimate.
        Under 25 rows nothing is held out, and it is the training cost. For a log, it is above the
        least logged cost.
    members_ : dict of str to model
        The members of non-zero weight. They see encoded columns and renumbered classes.
    feature_importances_ : ndarray of shape (d,)
        Each column's share of the members' own importances, averaged by `weights_`.
    categories_ : list
        For each column, its categories or None.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "estimators": [list, tuple, None],
        "categorical_features": ["array-like", None],
    }

    def __init__(
        self,
        phi: str | Phi = "logistic",
        *,
        cost_matrix: Any = None,
        estimators: Any = None,
        categorical_features: Any = None,
        class_prior: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.phi = phi
        self.cost_matrix = cost_matrix
        self.estimators = estimators
        self.categorical_features = categorical_features
        self.class_prior = class_prior
        self.max_cost = max_cost
        self.random_state = random_state
        self.verbose = verbose

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters and, if `deep`, those of `estimators` as ``name__parameter``."""
        params = super().get_params(deep)
        for name, estimator in self._named().items() if deep else ():
            inner = estimator.get_params() if hasattr(estimator, "get_params") else {}
            params |= {name: estimator} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set any of the parameters that `get_params` lists."""
        self.estimators = params.pop("estimators", self.estimators)
        if replaced := {name: params.pop(name) for name in self._named() if name in params}:
            self.estimators = type(self.estimators)((self._named() | replaced).items())
        return super().set_params(**params)

    def _named(self) -> dict[str, Any]:
        try:
            return dict(self.estimators)
        except TypeError, ValueError:  # It is for `fit` to say what is wrong.
            return {}

    def _fit_scores(self, data: TrainingSet, given: Any, seed: int, progress: Progress) -> None:
        estimators = check_estimators(self.estimators, BUILT_IN | set(self.get_params(deep=False)))
        request = self._request(data, seed, progress, given if estimators else None)
        estimate = partial(fit_blend, estimators, progress.announce)
        self._model, fit = fit_cost_model(request, estimate)
        blend: Any = fit.model
        self.members_ = blend.pooled.models
        self.weights_, estimates, rows, self.feature_importances_ = fit.details
        self.member_costs_ = {}
        rows, weights = fit.task.rows[rows], fit.task.true_weights[rows]
        for name, each in estimates.items():
            columns = self._model.shifted_costs(each).argmin(axis=1)
            self.member_costs_[name] = _mean_cost(data, rows, columns, weights)
        progress.announce("weights: " + ", ".join(f"{n} {w:.2f}" for n, w in self.weights_.items()))


def _mean_cost(data: TrainingSet, rows: np.ndarray, columns: np.ndarray, weights: Any) -> float:
    if data.log is not None:
        log = data.log[rows]
        # A forbidden choice is charged as the log's own, since the members see no mask.
        columns = np.where(chosen(log.available, columns), columns, log.columns)
        return LogRecord.of(log, columns, weights, None).shifted().mean_cost()
    assert data.table is not None
    return float(np.average(chosen(shift(data.table[rows]), columns), weights=weights))
