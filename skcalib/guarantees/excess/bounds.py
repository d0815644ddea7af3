"""How much of the cost is avoidable: the bounds that apply, and their shares of the error."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skcalib.guarantees.comparisons import best_constant, curve_bound, least_surplus
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.excess.cells import cell_bound, cost_bound
from skcalib.guarantees.excess.conversions import conversions
from skcalib.guarantees.excess.regret import Regret, informed_regret, uninformed_regret
from skcalib.guarantees.options import Options


class Shares(NamedTuple):
    """Parts of one error probability, for the bounds whose least is reported."""

    cost_and_cells: float
    curve: float = 0.0
    regret: float = 0.0
    margins: float = 0.0
    cost_in_conversion: float = 0.0


#: Each gives most to the bound that is usually the least. Dropping an assumption frees nothing.
SHARES = {
    "none": Shares(1.0),
    "stated": Shares(0.2, margins=0.6, cost_in_conversion=0.2),
    "measured": Shares(0.1, regret=0.4, margins=0.4, cost_in_conversion=0.1),
    "challenger": Shares(0.1, curve=0.6, regret=0.1, margins=0.1, cost_in_conversion=0.1),
}
_REFUTED = {
    "surrogate_regret": "surrogate_regret was dropped: the data refute it, since a constant action "
    "saves more than it allows.",
    "conditional_costs": "conditional_costs were dropped: the data refute them.",
    "reference": "The regret is not estimated: that takes the reference as optimal, which these "
    "rows contradict. Pass a stronger reference, or a Challenger.",
    "reference_regret": "reference_regret was dropped: the data refute it.",
    "challenger": "The learning curve was not used for the surrogate regret: the data refute it.",
}


@dataclass
class Excess:
    """Bounds on the cost above the best rule's. `upper` holds one for each method that applies."""

    lower: float
    upper: dict[str, float]
    regret: Regret | None = None
    calibration_bound: float | None = None
    curve_assumption: str = ""
    regret_assumptions: list[str] = field(default_factory=list)
    #: Why something that the user passed was not used.
    notes: list[str] = field(default_factory=list)


def shares_for(evidence: Evidence, options: Options) -> Shares:
    """The shares, which the options fix before any row is seen."""
    if evidence.learning is not None:
        return SHARES["challenger"]
    if options.surrogate_regret is not None:
        return SHARES["stated"]
    return SHARES["measured" if options.states_regret else "none"]


def bound_excess(evidence: Evidence, options: Options) -> Excess:
    """Every bound on the excess cost that the evidence allows."""
    errors = Shares(*(options.error * share for share in shares_for(evidence, options)))
    cost = cost_bound(evidence, errors.cost_and_cells)
    lower = 0.0
    if evidence.reference is not None:
        theirs = evidence.reference.columns
        lower = max(least_surplus(evidence, evidence.columns, theirs, options.error), 0.0)
    found = Excess(
        lower, {"cost": cost, "cells": cell_bound(evidence, errors.cost_and_cells, cost)}
    )
    curve_holds = evidence.learning is None or _add_curve(found, evidence, errors.curve)
    if evidence.scores is None:
        return found
    if curve_holds:
        _add_regret(found, evidence, options, errors)
    if found.regret is None:
        # No bound uses this regret, so it needs no share.
        found.regret = uninformed_regret(evidence.scores, options.error)
        found.calibration_bound = cost
    return found


def _add_curve(found: Excess, evidence: Evidence, error: float) -> bool:
    assert evidence.learning is not None and evidence.reference is not None
    bound, theirs = curve_bound(evidence, error), evidence.reference.columns
    constant, reason = best_constant(evidence), ""
    if (
        constant is not None
        and not evidence.mean_surplus(np.full_like(theirs, constant), theirs) > 0
    ):
        reason = "the challenger does not beat the best constant action"
    elif bound < 0:
        reason = "the rule beats the challenger by more than the curve allows"
    elif bound < found.lower:
        reason = "the challenger does no better than its copies on fewer rows"
    if reason:
        found.notes.append(f"The learning curve was not used: {reason}. Try a stronger challenger.")
        return False
    found.upper["challenger"] = bound
    curves, shrink, ratio = evidence.learning
    found.curve_assumption = (
        f"the challenger's copies on 1/{shrink:g} of its training rows are at least {ratio:.3g} "
        "times as far from the best possible cost as it is"
        f"{', or that this is true of its flexible control' * (len(curves) > 1)} "
        "(no test can prove this)"
    )
    return True


def _add_regret(found: Excess, evidence: Evidence, options: Options, errors: Shares) -> None:
    assert evidence.scores is not None
    if (regret := informed_regret(evidence, options, errors.regret)) is None:
        return
    if regret.is_estimate:  # It enters no guarantee, so it needs no share.
        errors = Shares(*[options.error] * len(errors))
    shares = errors.cost_in_conversion, errors.margins
    upper = conversions(evidence, regret.scores, max(regret.value, 0.0), *shares)
    if regret.value < 0 or _is_contradicted(evidence, regret, min(upper.values()), options.error):
        found.notes.append(_REFUTED[regret.source])
        return
    found.regret, found.calibration_bound = regret, min(upper.values())
    if not regret.is_estimate:
        found.upper |= upper
        proviso = evidence.scores.calibration.loss.proviso
        top = "the rule always takes its top-scoring action, as it does on these rows"
        found.regret_assumptions += filter(None, [regret.assumption, proviso, top])


def _is_contradicted(evidence: Evidence, regret: Regret, bound: float, error: float) -> bool:
    """Whether some rule clearly saves more than `bound`, or an estimate's reference is beaten."""
    own, constant = evidence.columns, best_constant(evidence)
    rivals = [] if constant is None else [np.full_like(own, constant)]
    if evidence.reference is not None:
        rivals.append(evidence.reference.columns)
        if regret.is_estimate and least_surplus(evidence, rivals[-1], own, error) > 0:
            return True
    suspects = [theirs for theirs in rivals if not evidence.mean_surplus(own, theirs) <= bound]
    return any(least_surplus(evidence, own, theirs, error) > bound for theirs in suspects)
