"""From evidence to a certificate."""

from typing import Any

import numpy as np

from skcalib.costs.table import chosen
from skcalib.guarantees.comparisons import saving
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.excess.bounds import Excess, bound_excess
from skcalib.guarantees.limits.check import LimitCheck
from skcalib.guarantees.limits.rates import check_limit
from skcalib.guarantees.logged import LoggedEvidence
from skcalib.guarantees.options import Options
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.labels import plain
from skcalib.theory.margin import surrogate


def make_certificate(evidence: Evidence, options: Options) -> RiskCertificate:
    """Every bound that the evidence allows, each failing with chance `options.error` at most."""
    spec, sample, error = evidence.spec, evidence.sample, options.error
    paid, (low, high, _) = evidence.paid(evidence.columns), evidence.cost_range
    if np.isnan(paid).all():
        raise ValueError("The cost of the chosen action was not measured on any of these rows.")
    excess, saved = bound_excess(evidence, options), saving(evidence, error)
    tightest = min(excess.upper, key=excess.upper.__getitem__)
    bare = Options(options.confidence, options.method, options.n_candidates)
    least, most = evidence.cost_interval(error)
    fields: dict[str, Any] = {
        "risk": evidence.mean_cost(evidence.columns),
        "n_unmeasured": int(np.isnan(paid).sum()),
    }
    fields |= {} if saved is None else saved._asdict()
    if isinstance(evidence, LoggedEvidence):
        # The estimates also use the pilot's rows, and raise no guess, so they may cross a bound.
        fields |= evidence.coverage() | {"n_unmeasured": 0}
        fields["risk"] = min(max(fields["risk"], least), most)
        if saved is not None:
            fields["saving"] = max(fields["saving"], saved.saving_bound)
    return RiskCertificate(
        risk_bound=most,
        risk_lower_bound=least,
        excess_bound=float(excess.upper[tightest]),
        # A reference may beat the best rule on the given cells.
        excess_lower_bound=excess.lower if options.cells is None else 0.0,
        excess_method=tightest,
        limits=checks_of(evidence, options),
        scenarios={name: make_certificate(each, bare) for name, each in evidence.scenarios.items()},
        **_by_subgroup(evidence),
        assumptions=_assumptions(evidence, options, excess),
        confidence=float(options.confidence),
        method=sample.method,
        n_candidates=int(options.n_candidates),
        n_samples=len(paid),
        n_units=sample.n_units,
        rival=_rival(evidence, options),
        has_cells=options.cells is not None,
        is_weighted=sample.is_weighted,
        rule=evidence.rule,
        costs=spec.to_dict(),
        cost_range=(float(np.min(low)), float(np.max(high))),
        reference=_reference(evidence),
        **fields,
        **_from_scores(evidence, excess),
    )


def checks_of(evidence: Evidence, options: Options) -> tuple[LimitCheck, ...]:
    """Each limit's check, in its subgroups."""
    shown = evidence.spec, evidence.labels, evidence.columns, evidence.sample, options.error
    return tuple(check_limit(limit, *shown, partition) for limit, partition in evidence.limits)


def _by_subgroup(evidence: Evidence) -> dict[str, Any]:
    if evidence.subgroups is None:
        return {}
    name, labels, codes = evidence.subgroups
    risks = [None if np.isnan(risk) else risk for risk in evidence.by_part(evidence.columns, codes)]
    figures = zip(labels, np.bincount(codes).tolist(), risks, strict=True)
    return {"within": name, "subgroups": {k: {"n_samples": n, "risk": r} for k, n, r in figures}}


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


def _assumptions(evidence: Evidence, options: Options, excess: Excess) -> dict[str, str]:
    common = list(evidence.assumptions)
    if options.cells is not None:
        common.append(
            "the cells were fixed in advance, and the excess is over the best rule on those cells"
        )
    where = "" if evidence.sample.is_plain else ", of the population as reweighted,"
    topics = {"sample": f"This assumes that {'; '.join(common)}."}
    if any(partition for _, partition in evidence.limits):
        topics["subgroups"] = "The limits cover only the subgroups that the held-out rows showed."
    if evidence.scenarios:
        topics["scenarios"] = (
            "Costs between the scenarios are covered if they are the same for every row."
        )
    if excess.curve_assumption:
        topics["curve"] = f"The learning curve assumes{where} that {excess.curve_assumption}."
    if assumed := "; ".join(excess.regret_assumptions):
        topics["regret"] = f"Bounds from the surrogate regret assume{where} that {assumed}."
    if notes := list(filter(None, [_absent_classes(evidence), evidence.unscored, *excess.notes])):
        topics["notes"] = "\n".join(notes)
    return topics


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
    return "reference" if evidence.learning is None else "challenger"


def _rival(evidence: Evidence, options: Options) -> str:
    rule = "the best possible rule" if options.cells is None else "the best rule on the given cells"
    # Without a matrix, nothing says that the training classes are all the classes.
    return f"{rule} that uses the model's classes" if evidence.spec.zero_one else rule
