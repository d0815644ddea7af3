"""Fitting on one part of the data and certifying on another."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import indexable

from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.observe import observe
from skcalib.guarantees.options import Options, refuse_subgroups
from skcalib.guarantees.reporting.assembly import make_certificate
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.containers import check_same_rows, is_table, refuse_unreadable
from skcalib.inputs.labels import read_truths
from skcalib.models.fitting import fit_clone
from skcalib.models.layers import needs_fitting
from skcalib.utils.compat import split_rows


def splittable(X: Any, y: Any, options: Options) -> tuple[Any, Any]:
    """X and y in a form that can be indexed, once everything is known to have the same rows."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    refuse_unreadable(X)
    X, y = indexable(X, y)
    options.check_rows(X=X, y=y)
    refuse_subgroups(options.groups)
    if is_table(y):
        check_same_rows(y, "y", X=X)
    else:
        read_truths(y)  # A slip must not pass for falling in one part only.
    return X, y


def fit_on(model: Any, X: Any, y: Any, options: Options, train: np.ndarray) -> Any:
    """A clone of the model, fitted on the `train` rows with their weights, costs and groups."""
    part = options.take(train)
    metadata = {"sample_weight": part.sample_weight, "costs": part.costs, "groups": part.groups}
    return fit_clone(model, *split_rows(model, X, y, train), **metadata)


def certify_on(
    fitted: Any, X: Any, y: Any, options: Options, train: np.ndarray, test: np.ndarray
) -> RiskCertificate:
    """The certificate from the `test` rows."""
    return make_certificate(*observe_on(fitted, X, y, options, train, test))


def observe_on(
    fitted: Any, X: Any, y: Any, options: Options, train: np.ndarray, test: np.ndarray
) -> tuple[Evidence, Options]:
    """The evidence and options of the `test` rows. Unfitted rivals learn from the `train` rows."""
    rivals = {name: getattr(options, name) for name in ("reference", "baseline")}
    rivals = {n: fit_on(m, X, y, options, train) for n, m in rivals.items() if needs_fitting(m)}
    options = replace(options.take(test), **rivals)
    return observe(fitted, *split_rows(fitted, X, y, test, train), options), options
