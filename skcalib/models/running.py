"""Running any model: the costs that it is judged by, and its decisions."""

from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.formula import refuse_altered
from skcalib.costs.log import LoggedCosts
from skcalib.costs.spec import CostSpec, is_precomputed
from skcalib.inputs.labels import declared_order, plain, positions
from skcalib.models.layers import layers, parts, unwrap
from skcalib.models.protocols import HasCosts, WrapsModel

#: Their Pipelines, searches and wrappers return the inner model's decisions unchanged.
_TRANSPARENT_PACKAGES = ("sklearn", "imblearn", "skcalib")


def own_costs(estimator: Any) -> CostSpec | None:
    """The costs that one of our estimators was fitted for; None for any other."""
    return estimator.cost_spec() if isinstance(estimator, HasCosts) else None


def _costs_for(model: Any, y: Any, cost_matrix: Any, costs: Any) -> CostSpec:
    """The costs to judge a fitted model by: those given, or else its own. Its prior stays."""
    spec = _costs_inside(model, y, cost_matrix, costs)
    spec = replace(spec, declared=spec.declared or declared_order(y))
    for layer, _ in layers(model):
        if isinstance(layer, WrapsModel) and layer.stated_prior() is not None:
            return spec.with_prior(layer.stated_prior())
    return spec


def _costs_inside(model: Any, y: Any, cost_matrix: Any, costs: Any) -> CostSpec:
    if isinstance(y, LoggedCosts):  # Whatever the model was fitted for, these are the costs.
        CostSpec.resolve(cost_matrix, y, costs)
        cost_matrix = "precomputed"
    elif cost_matrix is None and costs is None:
        cost_matrix = _stated_costs(_owner_of_costs(model)[0])
    estimator, _ = unwrap(model)
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    own = own_costs(estimator)
    if own is None:
        if cost_matrix is None and costs is None:
            _refuse_hidden_costs(estimator)
        return CostSpec.resolve(cost_matrix, y, costs, getattr(estimator, "classes_", None))
    if cost_matrix is None and costs is None:
        return own
    # What the model knows about the size of costs counts only for the kind it was fitted on.
    alike = own if own.is_per_example else CostSpec(own.actions, own.outcomes, prior=own.prior)
    if cost_matrix is None:
        return alike if own.outcomes is not None else replace(alike, outcomes=own.actions)
    if is_precomputed(cost_matrix) and costs is None:
        return replace(alike, outcomes=None, prior=None)
    spec = CostSpec.resolve(cost_matrix, y, costs, own.outcomes)
    if (prior := own.prior_by_class()) is None or spec.outcomes is None:
        return spec
    unexpected = spec.outcomes[positions(spec.outcomes, prior) < 0]
    return spec.with_prior(prior | dict.fromkeys(plain(unexpected), 0.0))


def cost_table(
    model: Any, X: Any, y: Any, cost_matrix: Any = None, costs: Any = None
) -> tuple[CostSpec, np.ndarray]:
    """The costs to judge a fitted model by, and their (n, K) table on these rows."""
    spec, received = _costs_for(model, y, cost_matrix, costs), X
    if spec.formula is not None and cost_matrix is None:
        received = _owner_of_costs(model, X)[1]
        refuse_altered(spec.formula, X, received)
    return spec, spec.table(y, costs, received)


def decisions_of(model: Any, X: Any, spec: CostSpec, table: np.ndarray) -> np.ndarray:
    """What the model's own `predict` decides, among the actions that `table` allows on each row."""
    allowed, own = table != np.inf, own_costs(unwrap(model)[0])
    if allowed.all() and not (own and own.needs_mask):
        return np.asarray(model.predict(X))
    # A search's predict takes no mask, and a Pipeline's depends on routing. So step inside each
    # layer that is known to change no decision.
    for decider, features in layers(model, X):  # noqa: B007
        package = str(getattr(decider.predict, "__module__", "")).partition(".")[0]
        if package not in _TRANSPARENT_PACKAGES:
            break
    mask = {}
    if "available" in signature(decider.predict).parameters:
        columns = positions((own or spec).actions, spec.actions)
        mask["available"] = allowed[:, columns] & (columns >= 0)
    decisions = np.asarray(decider.predict(features, **mask))
    spec.allowed_columns(decisions, table)
    return decisions


def _stated_costs(layer: Any) -> Any:
    return layer.stated_costs() if isinstance(layer, WrapsModel) else None


def _owner_of_costs(model: Any, X: Any = None) -> tuple[Any, Any]:
    """The outermost wrapper that states costs, or else the innermost estimator, with its X."""
    for layer in layers(model, X):
        if _stated_costs(layer[0]) is not None:
            break
    return layer


def _refuse_hidden_costs(estimator: Any) -> None:
    for part in parts(estimator):
        if part.get_params(deep=False).get("cost_matrix") is not None and isinstance(
            part, HasCosts
        ):
            raise ValueError(
                f"{type(estimator).__name__} has no costs of its own, though the "
                f"{type(part).__name__} inside it has. Pass the cost_matrix to judge it by, as in "
                "make_cost_scorer(cost_matrix)."
            )
