"""Fitting on one part of the data and certifying on another."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.utils import indexable
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.labels import encode
from skcalib.costs.models import cost_table, fit_clone, unwrap
from skcalib.costs.tables import check_same_rows
from skcalib.guarantees.assumptions import cost_range, sample_of
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.evidence import labels_of
from skcalib.guarantees.issue import issue
from skcalib.guarantees.observe import observe, refuse_seen
from skcalib.guarantees.options import Options, is_model
from skcalib.utils.containers import refuse_unreadable


def needs_fitting(model: Any) -> bool:
    """Whether this is an estimator that has not been fitted."""
    try:
        if isinstance(model, BaseEstimator):
            check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def splittable(X: Any, y: Any, options: Options) -> tuple[Any, Any]:
    """X and y in a form that can be indexed, once everything is known to have the same rows."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    refuse_unreadable(X)
    X, y = indexable(X, y)
    options.check_rows(X=X, y=y)
    if np.ndim(y) == 2:
        check_same_rows(y, "y", X=X)
    return X, y


def random_split(
    X: Any, groups: Any, test_size: float, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows. Not stratified, so that the test rows stay independent."""
    splitter = ShuffleSplit if groups is None else GroupShuffleSplit
    splits = splitter(1, test_size=test_size, random_state=random_state)
    train, test = next(splits.split(X, groups=groups))
    return np.sort(train), np.sort(test)


def fit_on(model: Any, X: Any, y: Any, options: Options, train: np.ndarray) -> Any:
    """A clone of the model, fitted on the `train` rows with their weights, costs and groups."""
    part = options.take(train)
    metadata = {"sample_weight": part.sample_weight, "costs": part.costs, "groups": part.groups}
    return fit_clone(model, *_safe_split(model, X, y, train), **metadata)


def certify_on(
    fitted: Any, X: Any, y: Any, options: Options, train: np.ndarray, test: np.ndarray
) -> RiskCertificate:
    """The certificate from the `test` rows, of a model that `fit_on` fitted on `train`."""
    # The training rows can refute a limit on costs or weights too.
    spec, table = cost_table(fitted, X, y, options.cost_matrix, options.costs)
    cost_range(spec, table, options)
    sample_of(spec, table, labels_of(spec, y), options)
    X_test, y_test = _safe_split(fitted, X, y, test, train)
    rivals = {name: getattr(options, name) for name in ("reference", "baseline")}
    for role, model in {"model": clone(fitted), **rivals}.items():
        # What is frozen, or was fitted beforehand, may well have seen the test rows.
        if is_model(model) and not needs_fitting(model):
            refuse_seen(*unwrap(model, X_test), y_test, role, options)
    rivals = {n: fit_on(m, X, y, options, train) for n, m in rivals.items() if needs_fitting(m)}
    options = replace(options.take(test), **rivals, allow_overlap=True)
    return issue(observe(fitted, X_test, y_test, options), options)


def check_disjoint(train: np.ndarray, test: np.ndarray, groups: Any) -> None:
    """Refuse a split that puts a row or a group on both sides."""
    if groups is not None:
        train, test = encode(groups)[1][train], encode(groups)[1][test]
    if np.isin(test, train).any():
        raise ValueError(
            "The training and test parts share rows or groups, so no bound would be valid. With "
            "groups, use a splitter such as GroupKFold."
        )
