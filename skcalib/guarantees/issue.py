"""From evidence to a certificate."""

from typing import Any

import numpy as np

from skcalib.costs.labels import plain
from skcalib.costs.spec import chosen
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.comparisons import saving
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.excess import Excess, bound_excess
from skcalib.guarantees.limit_bounds import check_limits
from skcalib.guarantees.options import Options
from skcalib.guarantees.wording import CURVE_ASSUMES, ON_CELLS, REGRET_ASSUMES
from skcalib.theory.margin import surrogate


def issue(evidence: Evidence, options: Options) -> RiskCertificate:
    """Every bound that the evidence allows, each failing with chance `options.error` at most."""
    spec, sample, error = evidence.spec, evidence.sample, options.error
    paid, (low, high, _) = evidence.paid(evidence.columns), evidence.cost_range
    if np.isnan(paid).all():
        raise ValueError("The cost of the chosen action was not measured on any of these rows.")
    excess, saved = bound_excess(evidence, options), saving(evidence, error)
    saved = None if saved is None or np.isnan(saved.estimate) else saved
    tightest = min(excess.upper, key=excess.upper.__getitem__)
    limits = options.limits, evidence.labels, spec.outcomes, evidence.columns, spec.actions
    return RiskCertificate(
        risk=sample.mean(paid),
        risk_bound=sample.upper(evidence.at_most(paid), low, high, error, mixture=False),
        risk_lower_bound=sample.lower(evidence.at_least(paid), low, high, error),
        saving=saved and saved.estimate,
        saving_bound=saved and saved.bound,
        baseline=saved and saved.baseline,
        excess_bound=float(excess.upper[tightest]),
        # A reference may beat the best rule on the given cells.
        excess_lower_bound=excess.lower if options.cells is None else 0.0,
        excess_method=tightest,
        limits=check_limits(*limits, sample, error),
        assumption=_assumption(evidence, options, excess),
        confidence=float(options.confidence),
        method=sample.method,
        n_candidates=int(options.n_candidates),
        n_samples=len(paid),
        n_units=sample.n_units,
        n_unmeasured=int(np.isnan(paid).sum()),
        rival=_rival(evidence, options),
        is_weighted=sample.is_weighted,
        rule=evidence.rule,
        costs=spec.to_dict(),
        cost_range=(float(np.min(low)), float(np.max(high))),
        reference=_reference(evidence),
        **_from_scores(evidence, excess),
    )


def _from_scores(evidence: Evidence, excess: Excess) -> dict[str, Any]:
    scores, regret, rho = evidence.scores, excess.regret, evidence.conditional_costs
    if scores is None or regret is None:
        return {}
    losses = surrogate(scores.calibration.loss, scores.values, scores.shifted)
    fields = {
        "surrogate_risk": scores.sample.mean(losses),
        "surrogate_regret": regret.value,
        "calibration_bound": excess.calibration_bound,
        "regret_is_estimate": regret.is_estimate,
        "regret_source": regret.source,
    }
    if rho is not None:
        fields["true_excess"] = evidence.sample.mean(
            chosen(rho, evidence.columns) - rho.min(axis=1)
        )
    return fields


def _assumption(evidence: Evidence, options: Options, excess: Excess) -> str:
    """One sentence a line, so that `wording` can leave out those that nothing printed needs."""
    common = list(evidence.assumptions)
    if options.cells is not None:
        common.append(
            "the cells were fixed in advance, and the excess is over the best rule on those cells"
        )
    where = "" if evidence.sample.is_plain else ", of the population as reweighted,"
    sentences = [f"This assumes that {'; '.join(common)}."]
    if excess.curve_assumption:
        sentences.append(f"{CURVE_ASSUMES}{where} that {excess.curve_assumption}.")
    if excess.regret_assumptions:
        sentences.append(f"{REGRET_ASSUMES}{where} that {'; '.join(excess.regret_assumptions)}.")
    return "\n".join(
        filter(None, [*sentences, _absent_classes(evidence), evidence.unscored, *excess.notes])
    )


def _absent_classes(evidence: Evidence) -> str:
    prior, outcomes = evidence.spec.prior, evidence.spec.outcomes
    if prior is None or outcomes is None or evidence.labels is None:
        return ""
    absent = plain(
        outcomes[(prior > 0) & (np.bincount(evidence.labels, minlength=len(prior)) == 0)]
    )
    return bool(absent) * (
        f"No held-out row is of the classes {absent}: the estimates leave them out, and the bounds "
        "allow for any decision on them."
    )


def _reference(evidence: Evidence) -> str | None:
    if evidence.reference is None:
        return None
    return "reference" if evidence.curve is None else "challenger"


def _rival(evidence: Evidence, options: Options) -> str:
    rule = "the best possible rule" if options.cells is None else ON_CELLS
    # Without a matrix, nothing says that the training classes are all the classes.
    return f"{rule} that uses the model's classes" if evidence.spec.zero_one else rule
