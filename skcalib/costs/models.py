"""Finding the deciding estimator inside a fitted model, and the costs it answers to."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.protocols import HasCosts, WrapsModel
from skcalib.costs.spec import CostSpec, is_precomputed


def unwrap(model: Any, X: Any = None) -> tuple[Any, Any]:
    """The estimator that decides, and X as it sees it, through Pipelines and searches."""
    while True:
        if isinstance(model, Pipeline):
            if X is not None and len(model) > 1:
                X = model[:-1].transform(X)
            model = model[-1]
        elif isinstance(model, FrozenEstimator):
            model = model.estimator
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif isinstance(model, WrapsModel):
            model = model.wrapped_model()
        else:
            return model, X


def own_costs(estimator: Any) -> CostSpec | None:
    """The costs that one of our estimators was fitted for; None for any other."""
    return estimator.cost_spec() if isinstance(estimator, HasCosts) else None


def costs_for(model: Any, y: Any, cost_matrix: Any, costs: Any) -> CostSpec:
    """The costs to judge a fitted model by: those given, or else its own."""
    if cost_matrix is None and costs is None and isinstance(model, WrapsModel):
        cost_matrix = model.stated_costs()
    estimator, _ = unwrap(model)
    check_is_fitted(estimator)
    own = own_costs(estimator)
    if own is None:
        return CostSpec.resolve(cost_matrix, y, costs, getattr(estimator, "classes_", None))
    if cost_matrix is None:
        return own if costs is None else CostSpec(own.actions, own.actions)
    if is_precomputed(cost_matrix) and costs is None:
        return CostSpec(own.actions)
    return CostSpec.resolve(cost_matrix, y, costs, own.outcomes)
