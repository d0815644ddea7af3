"""Cross-validation that reports bounds."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.parallel import Parallel, delayed

from skcalib.data.splitting import certifying_splits
from skcalib.guarantees.assumptions import check_every_row, sample_of, with_observed_ranges
from skcalib.guarantees.holdout import certify_on, fit_on, splittable
from skcalib.guarantees.options import Options
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.metrics.logged import LogRecord
from skcalib.models.running import cost_table

_COLUMNS = (
    "risk",
    "risk_bound",
    "risk_lower_bound",
    "saving",
    "saving_bound",
    "excess_bound",
    "excess_lower_bound",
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
        The data. With ``cost_matrix="precomputed"``, `y` is the cost table or a log.
    cv : int, splitter or iterable, default=5
        An integer gives shuffled folds that are not stratified, so held-out rows stay independent.
        A `GroupKFold` is always shuffled, for the same reason.
    groups : array-like of shape (n,), optional
        The independent unit of each row. No group may be split.
    n_jobs : int, optional
        Folds to run in parallel.
    random_state : int, RandomState or None, default=0
        Seeds the folds when `cv` is an integer or an unshuffled `GroupKFold`.
    **certify_options
        Options of `certify`. Arrays such as `costs` cover all rows and are split with them; no
        routing is needed. An unfitted `reference` or `baseline` is fitted on each training fold.
        Without `max_cost`, `min_cost` or `max_weight`, the extreme in all rows stands in for it.

    Returns
    -------
    Bunch
        One entry for each fold under the certificate's "risk", "risk_bound", "risk_lower_bound",
        "saving", "saving_bound", "excess_bound", "excess_lower_bound", "surrogate_risk",
        "surrogate_regret", "calibration_bound" and "assumption"; and under "constant_risk" (the
        held-out cost of the constant action that was best on the training fold), "limits_hold"
        and "certificate". It converts to a DataFrame.
    """
    options = Options(groups=groups, **certify_options)
    X, y = splittable(X, y, options)
    folds = Parallel(n_jobs=n_jobs)(
        delayed(_one_fold)(model, X, y, train, test, options)
        for train, test in certifying_splits(X, y, groups, random_state, cv=cv)
    )
    certificates = [certificate for certificate, _ in folds]
    results = Bunch(**{n: np.array([getattr(c, n) for c in certificates], float) for n in _COLUMNS})
    results.constant_risk = np.array([constant for _, constant in folds])
    results.limits_hold = np.array([all(each.holds for each in c.limits) for c in certificates])
    results.assumption = [certificate.assumption for certificate in certificates]
    results.certificate = certificates
    return results


def _one_fold(
    model: Any, X: Any, y: Any, train: np.ndarray, test: np.ndarray, options: Options
) -> tuple[RiskCertificate, float]:
    fitted = fit_on(model, X, y, options, train)
    spec, table = cost_table(fitted, X, y, options.cost_matrix, options.costs)
    options, labels = with_observed_ranges(spec, table, options), spec.labels(y)
    check_every_row(spec, table, y, options)
    certificate = certify_on(fitted, X, y, options, train, test)
    constants, log = np.flatnonzero(~np.isinf(table).any(axis=0)), spec.log(y)

    def mean_costs(rows: np.ndarray) -> np.ndarray:
        part = None if labels is None else labels[rows]
        sample, _ = sample_of(spec, table[rows], part, options.take(rows))
        if log is None:
            return np.array([sample.mean(costs) for costs in table[np.ix_(rows, constants)].T])
        record = LogRecord.of(log[rows], log.columns[rows], sample.shares, spec.max_cost)
        return np.array([record.of_rule(np.full(len(rows), k)).mean_cost() for k in constants])

    if np.isnan(trained := mean_costs(train)).all():
        return certificate, np.nan
    return certificate, float(mean_costs(test)[np.nanargmin(trained)])
