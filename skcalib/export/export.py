"""Serving a rule without Python."""

import json
import warnings
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.containers import is_frame, n_rows, refuse_unreadable
from skcalib.inputs.labels import plain
from skcalib.models.layers import learns_before, unwrap
from skcalib.models.protocols import HasCosts, HoldsOut
from skcalib.utils.extras import require


def to_onnx(model: Any, X: Any, *, certificate: RiskCertificate | None = None) -> Any:
    """A fitted rule as an ONNX model, checked to decide as `predict` does on the rows of X.

    It needs the `onnx` extra. Whatever cannot be exported, such as a Python function, raises a
    ValueError that names it. So does a graph whose decisions or costs differ on these rows.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
        It must end in one of skcalib's estimators.
    X : array-like or data frame
        Rows like those that will be sent. One is enough; more make a better check.
    certificate : RiskCertificate, optional
        The result of `certify` for this model. By default, its own `certificate_`, if it has one.

    Returns
    -------
    onnx.ModelProto
        Its input is "X", or one of shape (n, 1) for each column of a frame; and the optional (n, K)
        mask "available". Its outputs are "action", and then "costs" or, for the linear and kernel
        estimators, "scores". Its metadata hold "actions" and "certificate", as JSON.
    """
    for module in ("onnx", "onnxruntime"):
        require(module, "onnx")
    check_is_fitted(model)
    refuse_unreadable(X)
    if not isinstance(certificate, RiskCertificate | None):
        raise TypeError(f"certificate must be a RiskCertificate, got {type(certificate).__name__}.")
    if not n_rows(X := _as_table(X)):
        raise ValueError("X needs at least one row, to check the graph on.")
    estimator, features = unwrap(model, X)
    if isinstance(estimator, HasCosts):  # It names what is wrong with X, as in `predict`.
        estimator.predict(features, available=True)
    exported = import_module("skcalib.export.assembly").checked_model(model, X)
    exported.producer_name, exported.producer_version = "skcalib", version("skcalib")
    metadata = {"actions": json.dumps(plain(estimator.classes_), default=str)}
    if certificate := certificate or _own_certificate(model):
        metadata["certificate"] = json.dumps(certificate.to_dict())
        metadata["certificate_text"] = str(certificate)
    for key, value in metadata.items():
        exported.metadata_props.add(key=key, value=value)
    return exported


def _as_table(X: Any) -> Any:
    if is_frame(X) or sparse.issparse(X):
        return X.tocsr() if sparse.issparse(X) else X
    if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
        return import_module("pandas").DataFrame(list(X))
    array = np.asarray(X)
    return np.asarray(X, object) if array.dtype.kind == "U" else array


def _own_certificate(model: Any) -> RiskCertificate | None:
    wrapper = unwrap(model, until=HoldsOut)[0]
    if not isinstance(wrapper, HoldsOut):
        return None
    if learner := learns_before(model, wrapper):
        warnings.warn(
            f"{learner} learnt from the held-out rows, so the certificate_ is void and is left "
            f"out. Put it inside {type(wrapper).__name__}, or pass a certificate from new rows.",
            UserWarning,
            stacklevel=3,
        )
        return None
    return wrapper.certificate_
