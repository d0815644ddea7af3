"""Certifying one fitted model on held-out rows."""

from typing import Any

from skcalib.costs.spec import chosen
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.evidence import Evidence, gather
from skcalib.guarantees.excess import cell_bound, cost_bound, margin_bound
from skcalib.guarantees.options import Options
from skcalib.guarantees.regret import find_regret
from skcalib.theory.margin import surrogate


def certify(
    model: Any,
    X: Any,
    y: Any,
    *,
    confidence: float = 0.95,
    method: str = "betting",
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
) -> RiskCertificate:
    """Bound a fitted model's expected cost, and its cost above the best possible rule's.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
        Any classifier gets the bounds that need no surrogate, given its costs.
    X, y : array-like
        Held-out rows that did not shape the model. Our estimators refuse their training set.
    confidence : float, default=0.95
        The chance with which each bound holds.
    method : {"betting", "bernstein", "hoeffding"}, default="betting"
        The confidence bound; "bernstein" is the empirical Bernstein bound.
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
    reference : fitted estimator with `predict_costs`, optional
        A model fitted on other rows to compare the surrogate with. Alone, it gives an estimate.
    reference_regret : float or dict, optional
        A known bound on the reference's surrogate regret, which makes the comparison a guarantee.
    cells : array-like of shape (n,) or callable, optional
        A partition of the inputs, fixed in advance. The excess is then over the best rule on it.
    groups : array-like of shape (n,), optional
        The independent unit of each row. Bounds then speak of the mean cost of a typical group.
    sample_weight : array-like of shape (n,), optional
        Importance of each row; bounds then speak of the weighted mean. Needs `max_weight`.
    max_weight : float, optional
        A limit that no weight will ever exceed.

    Returns
    -------
    RiskCertificate
        The bounds, and the assumption behind them.
    """
    options = Options(
        confidence=confidence,
        method=method,
        n_candidates=n_candidates,
        cost_matrix=cost_matrix,
        costs=costs,
        max_cost=max_cost,
        min_cost=min_cost,
        surrogate_regret=surrogate_regret,
        conditional_costs=conditional_costs,
        reference=reference,
        reference_regret=reference_regret,
        cells=cells,
        groups=groups,
        sample_weight=sample_weight,
        max_weight=max_weight,
    )
    return issue(model, X, y, options, strict=True, disjoint=False)


def issue(
    model: Any, X: Any, y: Any, options: Options, *, strict: bool, disjoint: bool
) -> RiskCertificate:
    """The certificate. `strict` and `disjoint` are as in `gather`."""
    evidence = gather(model, X, y, options, strict=strict, disjoint=disjoint)
    sample, error = evidence.sample, options.error
    # The bounds whose minimum is taken share one error probability, in parts fixed by the options.
    informed = any(
        source is not None
        for source in (
            options.surrogate_regret,
            options.conditional_costs,
            options.reference_regret,
        )
    )
    for_cells, for_cost, for_regret, for_margins = (
        error * share for share in ((0.1, 0.1, 0.4, 0.4) if informed else (0.1, 0.8, 0.1, 0.0))
    )
    excess = {
        "cost": cost_bound(evidence, for_cost),
        "cells": cell_bound(evidence, X, options.cells, for_cells),
    }
    assumptions, notes = list(evidence.assumptions), []
    from_scores: dict[str, Any] = {}
    if options.cells is not None:
        assumptions.append(
            "the cells were fixed in advance, and the excess is over the best rule on those cells"
        )
    if evidence.scores is not None:
        regret = find_regret(evidence, X, y, options, for_regret, disjoint)
        calibration = evidence.calibration(regret.value)
        if not regret.is_estimate:
            excess["calibration"] = calibration
        if regret.scores is not None:
            excess["margin"] = margin_bound(evidence, regret.scores, regret.value, for_margins)
        assumptions += filter(None, [evidence.calibration.loss.proviso, regret.assumption])
        if regret.assumption and (sample.is_weighted or options.groups is not None):
            assumptions.append(
                "that is so in the population as reweighted by the sample weights or by giving "
                "each group an equal say"
            )
        notes.append(regret.note)
        losses = surrogate(evidence.calibration.loss, evidence.scores, evidence.shifted)
        from_scores = {
            "surrogate_risk": sample.mean(losses),
            "surrogate_regret": regret.value,
            "calibration_bound": calibration,
            "regret_is_estimate": regret.is_estimate,
            "regret_source": regret.source,
            "true_excess": regret.true_excess,
        }
    elif informed or options.reference is not None:
        raise ValueError(
            f"{type(evidence.estimator).__name__} has no sum-zero scores, so it has no surrogate "
            "regret. Leave out surrogate_regret, conditional_costs and reference."
        )
    paid, limits = chosen(evidence.table, evidence.columns), evidence.limits
    tightest = min(excess, key=excess.__getitem__)
    return RiskCertificate(
        risk=sample.mean(paid),
        risk_bound=float(sample.upper(paid, limits.low, limits.high, error, mixture=False)),
        excess_bound=float(excess[tightest]),
        excess_method=tightest,
        assumption=" ".join([f"This assumes that {'; '.join(assumptions)}.", *filter(None, notes)]),
        confidence=float(options.confidence),
        method=options.method,
        n_candidates=int(options.n_candidates),
        n_samples=len(paid),
        n_units=sample.n_units,
        rival=_rival(evidence, options),
        is_weighted=sample.is_weighted,
        **from_scores,
    )


def _rival(evidence: Evidence, options: Options) -> str:
    rule = "the best possible rule" if options.cells is None else "the best rule on the given cells"
    # Without a matrix, nothing says that the training classes are all the classes.
    return f"{rule} that uses the model's classes" if evidence.spec.zero_one else rule
