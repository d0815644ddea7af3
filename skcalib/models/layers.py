"""Walking from a model to the estimator inside it, through Pipelines, searches and wrappers."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from skcalib.models.protocols import FittedSearch, WrapsModel
from skcalib.utils.compat import BaseSearchCV


def layers(model: Any, X: Any = None) -> Iterator[tuple[Any, Any]]:
    """A fitted model, then each one inside it that makes its decisions, with X as each gets it."""
    while True:
        yield model, X
        # First, because a FrozenEstimator forwards every attribute, and so meets any protocol.
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            model, X = model.steps[-1][1], X if X is None else _transformed(model, X)
        elif isinstance(model, FittedSearch):
            model = model.best_estimator_
        elif isinstance(model, WrapsModel):
            model = model.wrapped_model()
        else:
            return


def unfitted_layers(model: Any) -> Iterator[Any]:
    """`layers` of a model that is yet to be fitted. Whatever is frozen inside it is fitted."""
    while not isinstance(model, FrozenEstimator):
        yield model
        if isinstance(model, Pipeline):
            model = model.steps[-1][1]
        elif isinstance(model, BaseSearchCV | WrapsModel):
            model = model.estimator
        else:
            return
    yield from (layer for layer, _ in layers(model))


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


def final_step(model: Any) -> Any:
    """The innermost of the `unfitted_layers`."""
    return [*unfitted_layers(model)][-1]


def ends_frozen(model: Any) -> bool:
    """Whether `fit` leaves the estimator that decides as it is."""
    return any(isinstance(layer, FrozenEstimator) for layer in unfitted_layers(model))


def parts(model: Any, opaque: Any = ()) -> Iterator[Any]:
    """A model and the estimators among its parameters, at any depth, but for `opaque` classes."""
    if isinstance(model, list | tuple):
        for item in model:
            yield from parts(item, opaque)
    elif hasattr(model, "get_params") and not isinstance(model, type):
        if isinstance(model, opaque):
            return
        yield model
        yield from parts(list(model.get_params(deep=False).values()), opaque)


def learns_before(model: Any, inner: Any) -> str | None:
    """The name of a search or a step around `inner` that learnt from the labels of all its rows."""
    for layer, _ in layers(model):
        if layer is inner:
            break
        if isinstance(layer, FittedSearch) and not isinstance(layer, FrozenEstimator):
            return type(layer).__name__
        for step in parts(layer.steps[:-1] if isinstance(layer, Pipeline) else [], FrozenEstimator):
            needs_y = isinstance(step, BaseEstimator) and get_tags(step).target_tags.required
            if needs_y or hasattr(step, "score_func"):  # SelectKBest may do without y.
                return type(step).__name__
    return None


def needs_fitting(model: Any) -> bool:
    """Whether this is an estimator that has not been fitted."""
    try:
        if isinstance(model, BaseEstimator):
            check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def steps_before(model: Any) -> list[Any]:
    """The transformers that a Pipeline applies when it predicts; any other model has none."""
    steps = [step for _, step in model.steps[:-1]] if isinstance(model, Pipeline) else []
    # imbalanced-learn's samplers act only while fitting.
    return [s for s in steps if s not in (None, "passthrough") and not hasattr(s, "fit_resample")]


def _transformed(pipeline: Pipeline, X: Any) -> Any:
    # Not pipeline[:-1].transform, which fails when it ends in a sampler or a stateless step.
    for step in steps_before(pipeline):
        X = step.transform(X)
    return X
