"""Running any model: the costs that it is judged by, its decisions, and fitting a clone of it."""

from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.fitting import fit_clone
from skcalib.costs.labels import plain, positions
from skcalib.costs.layers import layers, parts
from skcalib.costs.protocols import HasCosts, WrapsModel
from skcalib.costs.spec import CostSpec, chosen, is_precomputed

__all__ = [
    "cost_table",
    "costs_for",
    "decisions_of",
    "fit_clone",
    "own_costs",
    "refuse_forbidden",
    "unwrap",
]

#: Their Pipelines, searches and wrappers return the inner model's decisions unchanged.
_TRANSPARENT_PACKAGES = ("sklearn", "imblearn", "skcalib")


def unwrap(model: Any, X: Any = None, *, until: type | None = None) -> tuple[Any, Any]:
    """The estimator that decides, and X as it sees it, through Pipelines and searches.

    It stops early at a layer that is an instance of the class or protocol `until`.
    """
    for layer, features in layers(model, X):  # noqa: B007
        if (
            until is not None
            and isinstance(layer, until)
            and not isinstance(layer, FrozenEstimator)
        ):
            break
    return layer, features


def own_costs(estimator: Any) -> CostSpec | None:
    """The costs that one of our estimators was fitted for; None for any other."""
    return estimator.cost_spec() if isinstance(estimator, HasCosts) else None


def costs_for(model: Any, y: Any, cost_matrix: Any, costs: Any) -> CostSpec:
    """The costs to judge a fitted model by: those given, or else its own. Its prior stays."""
    spec = _costs_inside(model, y, cost_matrix, costs)
    for layer, _ in layers(model):
        if isinstance(layer, WrapsModel) and layer.stated_prior() is not None:
            return spec.with_prior(layer.stated_prior())
    return spec


def _costs_inside(model: Any, y: Any, cost_matrix: Any, costs: Any) -> CostSpec:
    if cost_matrix is None and costs is None:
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
    if own.prior is None or own.outcomes is None or spec.outcomes is None:
        return spec
    unexpected = spec.outcomes[positions(spec.outcomes, own.outcomes) < 0]
    prior = dict(zip(plain(own.outcomes), own.prior, strict=True))
    return spec.with_prior(prior | dict.fromkeys(plain(unexpected), 0.0))


def cost_table(
    model: Any, X: Any, y: Any, cost_matrix: Any = None, costs: Any = None
) -> tuple[CostSpec, np.ndarray]:
    """`costs_for`, and their (n, K) table on these rows, with its NaN and infinities.

    A model's own formula sees X as its owner receives it, and a given one sees this X.
    """
    spec = costs_for(model, y, cost_matrix, costs)
    if spec.formula is not None and cost_matrix is None:
        X = _owner_of_costs(model, X)[1]
    return spec, spec.table(y, costs, X)


def decisions_of(model: Any, X: Any, spec: CostSpec, table: np.ndarray) -> np.ndarray:
    """What the model's own `predict` decides, among the actions that `table` allows on each row."""
    allowed = table != np.inf
    if allowed.all():
        return np.asarray(model.predict(X))
    # A search's predict takes no mask, and a Pipeline's depends on routing. So step inside each
    # layer that is known to change no decision.
    for decider, features in layers(model, X):  # noqa: B007
        package = str(getattr(decider.predict, "__module__", "")).partition(".")[0]
        if package not in _TRANSPARENT_PACKAGES:
            break
    mask = {}
    if "available" in signature(decider.predict).parameters:
        columns = positions((own_costs(unwrap(decider)[0]) or spec).actions, spec.actions)
        mask["available"] = allowed[:, columns] & (columns >= 0)
    decisions = np.asarray(decider.predict(features, **mask))
    refuse_forbidden(spec, table, spec.columns_of(decisions))
    return decisions


def refuse_forbidden(spec: CostSpec, table: np.ndarray, columns: np.ndarray) -> None:
    """Raise if a decision has an infinite cost."""
    check_consistent_length(table, columns)
    rows = np.flatnonzero(chosen(table, columns) == np.inf)
    if len(rows):
        raise ValueError(
            f"The decision {plain(spec.actions)[columns[rows[0]]]!r} is not allowed in row "
            f"{rows[0]}, where its cost is infinite ({len(rows)} rows are like it). Decide with "
            "predict(X, available=...); PlugInCostClassifier gives that to any other model."
        )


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
