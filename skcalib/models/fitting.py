"""Fitting a clone of any model with weights, costs and groups, with routing on or off."""

from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from skcalib.models.layers import final_step, parts, unfitted_layers
from skcalib.utils.compat import BaseSearchCV, own_requests, routing, takes_weights


def fit_clone(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, costs: Any = None, groups: Any = None
) -> Any:
    """A fitted clone. It gets the weights, and whichever of costs and groups it asks for.

    Weights go to the final estimator and to a search's scorer, but not to transformers. With
    routing on, a request that the user has set is followed.
    """
    try:
        model = clone(model)
    except RuntimeError as error:
        raise ValueError(
            f"{error}. If that parameter is a list, as CatBoost's cat_features may be, give it as "
            "a tuple."
        ) from error
    metadata = {"sample_weight": sample_weight, "costs": costs, "groups": groups}
    given = {name: values for name, values in metadata.items() if values is not None}
    if not given or isinstance(model, FrozenEstimator):
        return model.fit(X, y)
    is_routing = get_config()["enable_metadata_routing"]
    with routing(True):
        wanted = _asked_for(model, given)
        if wanted is not None and _needs_routing(model, wanted, given, is_routing):
            if sample_weight is not None:
                _request_weights(model)
                wanted.add("sample_weight")
            return model.fit(X, y, **{name: given[name] for name in wanted})
    # By name otherwise, since some estimators, such as AdaBoost, take weights only that way.
    with routing(False):
        return model.fit(X, y, **_by_name(model, sample_weight, groups))


def fit_weighted(model: Any, X: Any, y: Any, weights: np.ndarray, **metadata: Any) -> Any:
    """`fit_clone`, without weights that change nothing: not every estimator takes them."""
    return fit_clone(
        model, X, y, sample_weight=None if (weights == 1).all() else weights, **metadata
    )


def _asked_for(model: Any, names: Any) -> set[str] | None:
    """The metadata that a model requests, or None if a part of it cannot route."""
    try:
        return set(get_routing_for_object(model).consumes("fit", names))
    except NotImplementedError:
        return None


def _needs_routing(model: Any, wanted: set[str], given: dict[str, Any], is_on: bool) -> bool:
    if "costs" in wanted or (is_on and "sample_weight" in wanted):
        return True
    *outer, final = unfitted_layers(model)
    if "sample_weight" in given and not _routes_weights(final):
        return False
    # By name, a search over a Pipeline would score its candidates without the weights.
    searched = [layer.estimator for layer in outer if isinstance(layer, BaseSearchCV)]
    return "groups" in wanted or any(isinstance(each, Pipeline) for each in searched)


def _routes_weights(estimator: Any) -> bool:
    """Whether routing can bring weights to both fit and score: not so for CatBoost or Bagging."""
    request = own_requests(estimator)
    return all("sample_weight" in method.requests for method in (request.fit, request.score))


def _by_name(model: Any, sample_weight: Any, groups: Any) -> dict[str, Any]:
    params: dict[str, Any] = {}
    prefix = ""
    for layer in unfitted_layers(model):
        if isinstance(layer, FrozenEstimator):
            return params
        if isinstance(layer, Pipeline):
            prefix += f"{layer.steps[-1][0]}__"
        elif not isinstance(layer, BaseSearchCV):
            break
        elif groups is not None and get_routing_for_object(layer.cv).consumes("split", ["groups"]):
            params[f"{prefix}groups"] = groups
    if sample_weight is not None:
        _refuse_unweighted(layer)
        params[f"{prefix}sample_weight"] = sample_weight
    return params


def _refuse_unweighted(estimator: Any) -> None:
    taken = signature(estimator.fit).parameters
    if "sample_weight" not in taken and all(p.kind != p.VAR_KEYWORD for p in taken.values()):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight, so it cannot be fitted on "
            "weighted rows. Use an estimator that does."
        )


def _request_weights(model: Any) -> None:
    """Answer, on our own clone, each request for weights that the user left open."""
    final = final_step(model)
    _refuse_unweighted(final)
    searches = [part for part in parts(model, FrozenEstimator) if isinstance(part, BaseSearchCV)]
    for search in searches:
        # A grid may swap whole steps, which need an answer too.
        for name in {"param_grid", "param_distributions"} & set(vars(search)):
            grids = getattr(search, name)
            for grid in grids if isinstance(grids, list) else [grids]:
                _answer(list(parts(list(grid.values()), FrozenEstimator)), final)
        search.scoring = _weighted(search.scoring)
    _answer(list(parts(model, FrozenEstimator)), final)


def _answer(estimators: list[Any], final: Any) -> None:
    for estimator in estimators:
        request = own_requests(estimator)
        takes_them = estimator is final or hasattr(estimator, "predict")
        for method in ("fit", "score"):
            if getattr(request, method).requests.get("sample_weight", False) is None:
                getattr(estimator, f"set_{method}_request")(sample_weight=takes_them)


def _weighted(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted(scorer) for name, scorer in scoring.items()}
    scorer = get_scorer(scoring) if isinstance(scoring, str) else scoring
    if not takes_weights(scorer):
        return scoring
    is_open = get_routing_for_object(scorer).score.requests.get("sample_weight") is None
    return deepcopy(scorer).set_score_request(sample_weight=True) if is_open else scoring
