"""What the estimators that decide through a model inside them share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.estimators.base import Estimator, refuse_unrouted
from skcalib.guarantees.holdout import splittable
from skcalib.guarantees.options import Options
from skcalib.inputs.containers import is_table
from skcalib.inputs.tables import read_mask
from skcalib.models.layers import final_step, unwrap
from skcalib.models.protocols import HasCosts
from skcalib.models.running import decisions_of
from skcalib.utils.compat import HasMethods


def _innermost_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(final_step(self.estimator), method)


class Wrapper(MetaEstimatorMixin, Estimator):
    """Fits clones of `estimator` on parts of the rows. Subclasses' `fit` calls `_adopt`."""

    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit"])],
        "random_state": ["random_state"],
    }
    estimator: Any

    @property
    def outcomes_(self) -> Any:
        """The true classes, if the inner model is one of ours."""
        return unwrap(self.estimator_)[0].outcomes_

    def _read_rows(self, X: Any, y: Any, options: Options) -> tuple[Any, Any]:
        refuse_unrouted(options.costs)
        X, y = splittable(X, y, options)
        if getattr(y, "ndim", None) != 1 and not is_table(y):
            y = column_or_1d(np.asarray(y), warn=True)
        return X, y

    def _adopt(self, fitted: Any) -> None:
        self.estimator_, self.classes_ = fitted, fitted.classes_
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        takes_table = (
            inner.target_tags.two_d_labels and isinstance(final_step(self.estimator), HasCosts)
        ) or is_precomputed(getattr(self, "cost_matrix", None))
        tags.target_tags.two_d_labels = takes_table
        # While unfitted, or cross-validation would read a table of costs as labels.
        if (takes_table or inner.estimator_type is None) and not self.__sklearn_is_fitted__():
            tags.estimator_type = None
        return tags


class TransparentWrapper(Wrapper):
    """A wrapper whose decisions are those of its inner model."""

    def predict(self, X: Any, available: Any = None) -> Any:
        """The inner model's decisions, among the actions `available` on each row."""
        model = self.wrapped_model()
        if available is None:
            return model.predict(X)
        table = np.where(read_mask(available, self.classes_, X), 0.0, np.inf)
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

    @property
    def calibration_bound_(self) -> Any:
        """The calibration bound of the inner model, if it has sum-zero scores."""
        return unwrap(self)[0].calibration_bound_

    def wrapped_model(self) -> Any:
        """The fitted model that decides."""
        check_is_fitted(self)
        return self.estimator_

    def stated_costs(self) -> Any:
        """A `cost_matrix` that overrides the inner model's, or None."""
        return None

    def stated_prior(self) -> Any:
        """A `class_prior` that overrides the inner model's, or None."""
        return None
