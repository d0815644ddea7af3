"""Fitting and certifying in one step."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.metrics import cost_score
from skcalib.costs.models import cost_table, own_costs, unwrap
from skcalib.estimators.base import all_or_nothing, refuse_unrouted
from skcalib.guarantees.holdout import fit_and_certify, splittable
from skcalib.guarantees.options import Options
from skcalib.utils.formats import Stored


class CertifiedClassifier(Stored, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fits a model on a random part of the data, and certifies that very model on the rest.

    The model is never refitted on all rows, because the certificate would no longer describe it.

    Parameters
    ----------
    estimator : classifier, Pipeline or search
        Whatever tuning it does sees only the training part.
    test_size : float or int, default=0.25
        The share or number of rows (of groups, with `groups`) held out for the certificate.
    confidence, method, cost_matrix, max_cost, min_cost, max_weight
        As in `certify`. `cost_matrix` sets what is certified, not what `estimator` learns.
    surrogate_regret, conditional_costs, reference, reference_regret, cells
        As in `certify`. An unfitted `reference` is fitted on the training part.
    random_state : int, RandomState or None, default=0
        Seeds the split. Trying several and keeping the best voids the certificate.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model.
    certificate_ : RiskCertificate
        Its certificate.
    classes_ : ndarray
        The actions.
    """

    __metadata_request__fit: ClassVar = {"costs": True, "groups": True}
    __metadata_request__score: ClassVar = {"costs": True}

    def __init__(
        self,
        estimator: Any,
        *,
        test_size: float = 0.25,
        confidence: float = 0.95,
        method: str = "betting",
        cost_matrix: Any = None,
        max_cost: float | None = None,
        min_cost: float | None = None,
        max_weight: float | None = None,
        surrogate_regret: Any = None,
        conditional_costs: Any = None,
        reference: Any = None,
        reference_regret: Any = None,
        cells: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.test_size = test_size
        self.confidence = confidence
        self.method = method
        self.cost_matrix = cost_matrix
        self.max_cost = max_cost
        self.min_cost = min_cost
        self.max_weight = max_weight
        self.surrogate_regret = surrogate_regret
        self.conditional_costs = conditional_costs
        self.reference = reference
        self.reference_regret = reference_regret
        self.cells = cells
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None, groups: Any = None
    ) -> Self:
        """Split, fit and certify.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for `CostSensitiveLLWClassifier.fit`. Weights need `max_weight`.
        groups : array-like of shape (n,), optional
            The independent unit of each row, such as a patient. No group is split.

        Returns
        -------
        self
            The fitted estimator.
        """
        refuse_unrouted(costs)
        settings = self.get_params(deep=False)
        for name in ("estimator", "test_size", "random_state"):
            del settings[name]
        options = Options(sample_weight=sample_weight, costs=costs, groups=groups, **settings)
        X, y = splittable(X, y, options)
        splitter = ShuffleSplit if groups is None else GroupShuffleSplit
        splits = splitter(1, test_size=self.test_size, random_state=self.random_state)
        train, test = (np.sort(part) for part in next(splits.split(X, groups=groups)))
        with all_or_nothing(self):
            self.estimator_, self.certificate_ = fit_and_certify(
                self.estimator, X, y, train, test, options, strict=True
            )
            self.classes_ = self.estimator_.classes_
            for name in ("n_features_in_", "feature_names_in_"):
                if hasattr(self.estimator_, name):
                    setattr(self, name, getattr(self.estimator_, name))
            own = own_costs(unwrap(self.estimator_)[0])
            if self.cost_matrix is not None and own is not None and own.zero_one:
                warnings.warn(
                    "The estimator was fitted for 0-1 cost: CertifiedClassifier's cost_matrix only "
                    "sets what is certified. Give the matrix to the estimator itself.",
                    UserWarning,
                    stacklevel=2,
                )
        return self

    @property
    def calibration_bound_(self) -> Any:
        """The calibration bound of the certified model, if it has sum-zero scores."""
        return unwrap(self.estimator_)[0].calibration_bound_

    def wrapped_model(self) -> Any:
        """The certified model."""
        check_is_fitted(self)
        return self.estimator_

    def stated_costs(self) -> Any:
        """The costs that were certified, if they are not the model's own."""
        return self.cost_matrix

    def predict(self, X: Any) -> Any:
        """The certified model's decisions."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Any:
        """The certified model's scores."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> float:
        """The cost-based score of `CostSensitiveLLWClassifier.score`, under the certified costs."""
        return cost_score(self, X, y, *cost_table(self, X, y, None, costs), sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags
