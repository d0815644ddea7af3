"""Walking from a model to the estimator inside it, through Pipelines, searches and wrappers."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from skcalib.costs.protocols import FittedSearch, WrapsModel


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
        elif isinstance(model, BaseSearchCV) or _is_our_wrapper(model):
            model = model.estimator
        else:
            return
    yield from (layer for layer, _ in layers(model))


def ends_frozen(model: Any) -> bool:
    """Whether `fit` leaves the estimator that decides as it is."""
    return any(isinstance(layer, FrozenEstimator) for layer in unfitted_layers(model))


def parts(model: Any, *, frozen: bool = True) -> Iterator[Any]:
    """A model and every estimator among its parameters, at any depth; the frozen ones if asked."""
    if isinstance(model, list | tuple):
        for item in model:
            yield from parts(item, frozen=frozen)
    elif _is_estimator(model) and (frozen or not isinstance(model, FrozenEstimator)):
        yield model
        yield from parts(list(model.get_params(deep=False).values()), frozen=frozen)


def _is_our_wrapper(model: Any) -> bool:
    return isinstance(model, WrapsModel) and "estimator" in vars(model)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _transformed(pipeline: Pipeline, X: Any) -> Any:
    # Not pipeline[:-1].transform, which fails when it ends in a sampler or a stateless step.
    for _, step in pipeline.steps[:-1]:
        # imbalanced-learn's samplers act only while fitting.
        if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
            X = step.transform(X)
    return X
