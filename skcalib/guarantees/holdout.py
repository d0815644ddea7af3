"""Fitting on one part of the data and certifying on another."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import check_is_fitted

from skcalib.costs.tables import check_same_rows
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.certify import issue
from skcalib.guarantees.evidence import check_limits, refuse_training_data
from skcalib.guarantees.options import Options


def needs_fitting(reference: Any) -> bool:
    """Whether a reference is an estimator that has not been fitted."""
    try:
        if hasattr(reference, "get_params"):
            check_is_fitted(reference)
    except NotFittedError:
        return True
    return False


def splittable(X: Any, y: Any, options: Options) -> tuple[Any, Any]:
    """X and y in a form that can be indexed, once everything is known to have the same rows."""
    for name, values in options.per_row().items():
        check_same_rows(values, name, X=X, y=y)
    if np.ndim(y) == 2:
        check_same_rows(y, "y", X=X)
    return indexable(X, y)


def rows_of(options: Options, rows: np.ndarray) -> Options:
    """The options, for some of the rows."""
    return replace(options, **{n: _safe_indexing(v, rows) for n, v in options.per_row().items()})


def fit_and_certify(
    model: Any, X: Any, y: Any, train: np.ndarray, test: np.ndarray, options: Options, strict: bool
) -> tuple[Any, RiskCertificate]:
    """A clone of the model fitted on `train`, and its certificate from `test`."""
    units = (
        np.arange(max(train.max(), test.max()) + 1) if options.groups is None else options.groups
    )
    if not set(np.asarray(units)[train].tolist()).isdisjoint(np.asarray(units)[test].tolist()):
        raise ValueError(
            "The training and test parts share rows or groups, so no bound would be valid. With "
            "groups, use a splitter such as GroupKFold."
        )
    X_train, y_train = _safe_split(model, X, y, train)
    X_test, y_test = _safe_split(model, X, y, test, train)
    training, testing = rows_of(options, train), rows_of(options, test)
    if needs_fitting(options.reference):
        testing = replace(testing, reference=_fit(options.reference, X_train, y_train, training))
    elif options.reference is not None:
        refuse_training_data(options.reference, X_test, y_test, "reference")
    fitted = _fit(model, X_train, y_train, training)
    check_limits(fitted, y, options, strict)  # The training rows can refute a limit too.
    # A frozen model ignores `fit`, and may well have seen the test rows.
    is_fresh = needs_fitting(clone(model))
    return fitted, issue(fitted, X_test, y_test, testing, strict=strict, disjoint=is_fresh)


def _fit(model: Any, X: Any, y: Any, options: Options) -> Any:
    """Fit a clone, with the weights and whichever of costs and groups it asks for."""
    model = clone(model)
    params = {name: getattr(options, name) for name in ("costs", "groups")}
    params = {name: values for name, values in params.items() if values is not None}
    if params:
        with config_context(enable_metadata_routing=True):
            wanted = get_routing_for_object(model).consumes("fit", params)
        params = {name: params[name] for name in wanted}
    if options.sample_weight is not None:
        params["sample_weight"] = options.sample_weight
    routing = "costs" in params or get_config()["enable_metadata_routing"]
    with config_context(enable_metadata_routing=routing):
        return model.fit(X, y, **params)
