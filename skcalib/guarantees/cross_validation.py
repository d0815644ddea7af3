"""Cross-validation that reports bounds."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import Bunch
from sklearn.utils.parallel import Parallel, delayed

from skcalib.costs.metrics import read_weights
from skcalib.costs.models import costs_for
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.holdout import fit_and_certify, rows_of, splittable
from skcalib.guarantees.options import Options
from skcalib.guarantees.sample import Sample

_COLUMNS = (
    "risk",
    "risk_bound",
    "excess_bound",
    "surrogate_risk",
    "surrogate_regret",
    "calibration_bound",
)


def cross_validate_bounds(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    **certify_options: Any,
) -> Bunch:
    """Fit on each training fold and certify on the rest.

    Each fold's bounds speak of that fold's model, not of one refitted on all rows.

    Parameters
    ----------
    model : classifier, Pipeline or search
        It is cloned for each fold.
    X, y : array-like
        The data. `y` is the cost table when the model has ``cost_matrix="precomputed"``.
    cv : int, splitter or iterable, default=5
        An integer gives shuffled folds that are not stratified, so held-out rows stay independent.
    groups : array-like of shape (n,), optional
        The independent unit of each row. No group may be split.
    n_jobs : int, optional
        Folds to run in parallel.
    random_state : int, RandomState or None, default=0
        Seeds the folds when `cv` is an integer.
    **certify_options
        Options of `certify`. Arrays such as `costs` cover all rows and are split with them; no
        routing is needed. An unfitted `reference` is fitted on each training fold. Without
        `max_cost`, the largest cost seen stands in for it.

    Returns
    -------
    Bunch
        One entry for each fold under "risk", "risk_bound", "excess_bound", "surrogate_risk",
        "surrogate_regret", "calibration_bound", "constant_risk" (the held-out cost of the constant
        action that was best on the training fold), "assumption" and "certificate". It converts to
        a DataFrame.
    """
    options = Options(groups=groups, **certify_options)
    X, y = splittable(X, y, options)
    if isinstance(cv, Integral):
        cv = (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=random_state)
    folds = Parallel(n_jobs=n_jobs)(
        delayed(_one_fold)(model, X, y, train, test, options)
        for train, test in check_cv(cv).split(X, y, groups)
    )
    certificates = [certificate for certificate, _ in folds]
    results = Bunch(**{n: np.array([getattr(c, n) for c in certificates], float) for n in _COLUMNS})
    results.constant_risk = np.array([constant for _, constant in folds])
    results.assumption = [certificate.assumption for certificate in certificates]
    results.certificate = certificates
    return results


def _one_fold(
    model: Any, X: Any, y: Any, train: np.ndarray, test: np.ndarray, options: Options
) -> tuple[RiskCertificate, float]:
    fitted, certificate = fit_and_certify(model, X, y, train, test, options, strict=False)
    table = costs_for(fitted, y, options.cost_matrix, options.costs).table(y, options.costs)

    def mean_costs(rows: np.ndarray) -> np.ndarray:
        part = rows_of(options, rows)
        weights = read_weights(part.sample_weight, table[rows])
        shares = Sample(len(rows), part.groups, weights, options.method).shares
        return shares @ table[rows] / shares.sum()

    return certificate, float(mean_costs(test)[mean_costs(train).argmin()])
