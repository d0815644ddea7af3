"""Certifying one fitted model, or decisions from any source, on held-out rows."""

from typing import Any

from skcalib.guarantees.observe import observe, observe_decisions
from skcalib.guarantees.options import Options, refuse_subgroups
from skcalib.guarantees.reporting.assembly import make_certificate
from skcalib.guarantees.reporting.certificate import RiskCertificate


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    baseline: Any = None,
    limits: Any = (),
    within: Any = None,
    scenarios: Any = None,
    class_prior: Any = None,
    confidence: float = 0.95,
    method: str = "gaffke",
    n_candidates: int = 1,
    cost_matrix: Any = None,
    costs: Any = None,
    max_cost: float | None = None,
    min_cost: float | None = None,
    surrogate_regret: Any = None,
    conditional_costs: Any = None,
    reference: Any = None,
    reference_regret: Any = None,
    cells: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
    allow_overlap: bool = False,
) -> RiskCertificate:
    """Bound what a fitted model costs, what it saves, and how much of its cost is avoidable.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        What is judged is its own `predict`. Any classifier will do, given its costs.
    X, y : array-like
        Held-out rows that did not shape the model. Our estimators refuse their training rows.
        `y` may be a `LoggedCosts`.
    baseline : fitted model, function of X, array-like of shape (n,) or one action, optional
        The rule to beat, or its decisions; for a log's own rule, its `action`. By default, the
        best constant action.
    limits : Limit or list of Limit, optional
        Rates to check. Each has its own bound. By default, those that a `ConstrainedClassifier` or
        `CertifiedClassifier` was given, as for `scenarios`.
    within : str, int, callable or array-like of shape (n,), optional
        Subgroups: a column of X, a function of X, or a label for each row. The certificate gives
        each one's cost, and checks in each the limits that have no subgroups of their own in X.
    scenarios : dict of str to cost matrix, optional
        Other costs to judge the same decisions by, each in any form that `cost_matrix` takes.
    class_prior : dict or array-like, optional
        The class frequencies to come, if the rows have others. By default, the model's.
    confidence : float, default=0.95
        The chance with which each bound holds.
    method : {"gaffke", "betting", "bernstein", "hoeffding"}, default="gaffke"
        The confidence bound. The default is the tightest.
    n_candidates : int, default=1
        If the model was chosen on these same rows, the number of models that it was chosen from.
    cost_matrix, costs : optional
        The costs to certify, as for the estimators. By default, the model's own.
    max_cost : float, optional
        A limit that no cost will ever exceed. Required for per-example costs, here or on the model.
    min_cost : float, optional
        A limit that no per-example cost ever goes under; 0 by default.
    surrogate_regret : float or dict, optional
        A known bound on the model's surrogate regret, or a dict with one for each φ.
    conditional_costs : array-like of shape (n, K) or callable, optional
        E[cost less its row's minimum | x], or a function of X that returns it, when it is known.
    reference : Challenger, one of our estimators, or a model with `predict_costs`, optional
        A strong model fitted on other rows, which shows the least that is avoidable. A
        `Challenger` also bounds the most; any other gives an estimate of the regret.
    reference_regret : float or dict, optional
        A known bound on the reference's surrogate regret, which makes the comparison a guarantee.
    cells : array-like of shape (n,) or callable, optional
        A partition of the inputs, fixed in advance. The excess is then over the best rule on it.
    groups : array-like of shape (n,), optional
        The independent unit of each row. Costs and rates are then those of the average group.
    sample_weight : array-like of shape (n,), optional
        Importance of each row; bounds then speak of the weighted mean. Needs `max_weight`.
    max_weight : float, optional
        A limit that no weight will ever exceed.
    allow_overlap : bool, default=False
        Accept rows that repeat the training rows more often than the training rows repeat each
        other. Only for fresh observations, as when duplicates were dropped from training alone.

    Returns
    -------
    RiskCertificate
        The bounds, and the assumption behind them.
    """
    options = Options.among(locals())
    refuse_subgroups(groups)
    return make_certificate(observe(model, X, y, options), options)


def certify_decisions(
    y: Any,
    decisions: Any,
    *,
    cost_matrix: Any = None,
    costs: Any = None,
    baseline: Any = None,
    limits: Any = (),
    within: Any = None,
    scenarios: Any = None,
    class_prior: Any = None,
    confidence: float = 0.95,
    method: str = "gaffke",
    n_candidates: int = 1,
    max_cost: float | None = None,
    min_cost: float | None = None,
    cells: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    max_weight: float | None = None,
) -> RiskCertificate:
    """Certify decisions from any source: a file, another library, a committee.

    Each decision must depend on its own row alone, so not on a `capacity`, and the rule must not
    have been shaped by these rows. Neither can be checked here.

    Parameters
    ----------
    y : array-like of shape (n,) or (n, K), or LoggedCosts
        True labels, a log or, with ``cost_matrix="precomputed"``, the cost table.
    decisions : array-like of shape (n,)
        The action taken on each row.
    cost_matrix, costs
        As in `expected_cost`; with neither, each mistake costs 1.
    baseline : array-like of shape (n,) or one action, optional
        The decisions to beat. By default, the best constant action.
    cells : array-like of shape (n,), optional
        A partition of the rows, fixed in advance. The excess is then over the best rule on it.
    within : array-like of shape (n,), optional
        Each row's subgroup, in which every limit is then checked.
    limits, scenarios, class_prior, confidence, method, n_candidates, max_cost, min_cost
        As in `certify`.
    groups, sample_weight, max_weight
        As in `certify`.

    Returns
    -------
    RiskCertificate
        The bounds, and the assumption behind them.
    """
    options = Options.among(locals())
    return make_certificate(observe_decisions(y, decisions, options), options)
