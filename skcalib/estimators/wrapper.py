"""What the estimators that decide through a model inside them share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.layers import unfitted_layers
from skcalib.costs.metrics import cost_score
from skcalib.costs.models import cost_table, decisions_of, unwrap
from skcalib.costs.spec import CostSpec
from skcalib.costs.tables import n_rows
from skcalib.decisions.choice import read_available
from skcalib.utils.formats import Stored


def _innermost_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr([*unfitted_layers(self.estimator)][-1], method)


class WrappingClassifier(Stored, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Subclasses supply a `fit` that calls `_adopt`."""

    __metadata_request__fit: ClassVar = {"costs": True, "groups": True}
    __metadata_request__predict: ClassVar = {"available": True}
    __metadata_request__score: ClassVar = {"costs": True}
    estimator: Any

    def predict(self, X: Any, available: Any = None) -> Any:
        """The inner model's decisions, among the actions `available` on each row."""
        model = self.wrapped_model()
        if available is None:
            return model.predict(X)
        table = np.where(read_available(available, self.classes_, n_rows(X), X), 0.0, np.inf)
        return decisions_of(model, X, CostSpec(self.classes_), table)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Any:
        """The inner model's scores."""
        return self.wrapped_model().decision_function(X)

    @available_if(_innermost_has("predict_costs"))
    def predict_costs(self, X: Any, *, shifted: bool = False) -> np.ndarray:
        """The inner model's expected cost of each action."""
        estimator, features = unwrap(self, X)
        return estimator.predict_costs(features, shifted=shifted)

    @available_if(_innermost_has("predict_outcomes"))
    def predict_outcomes(self, X: Any) -> np.ndarray:
        """The inner model's probability of each true class, in the order of `outcomes_`."""
        estimator, features = unwrap(self, X)
        return estimator.predict_outcomes(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> float:
        """The cost-based score of `CostSensitiveLLWClassifier.score`."""
        return cost_score(self, X, y, *cost_table(self, X, y, None, costs), sample_weight)

    @property
    def outcomes_(self) -> Any:
        """The true classes, if the inner model is one of ours."""
        return unwrap(self)[0].outcomes_

    @property
    def calibration_bound_(self) -> Any:
        """The calibration bound of the inner model, if it has sum-zero scores."""
        return unwrap(self)[0].calibration_bound_

    def wrapped_model(self) -> Any:
        """The fitted model that decides."""
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def stated_costs(self) -> Any:
        """A `cost_matrix` that overrides the inner model's, or None."""
        return None

    def stated_prior(self) -> Any:
        """A `class_prior` that overrides the inner model's, or None."""
        return None

    def _adopt(self, fitted: Any) -> None:
        self.estimator_, self.classes_ = fitted, fitted.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        # While unfitted, or cross-validation would read a table of costs as labels.
        if get_tags(self.estimator).estimator_type is None and not hasattr(self, "estimator_"):
            tags.estimator_type = None
        return tags
