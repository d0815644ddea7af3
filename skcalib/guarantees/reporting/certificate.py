"""The certificate."""

from copy import deepcopy
from dataclasses import fields
from html import escape
from typing import Any

from skcalib.guarantees.reporting.figures import Figures
from skcalib.guarantees.reporting.wording import findings, small_print


class RiskCertificate(Figures):
    """What held-out rows guarantee about one rule, in the units of its costs.

    Each bound holds with probability `confidence`, on its own, if `assumption` is true.

    Attributes
    ----------
    risk : float
        Mean held-out cost: an estimate of the expected cost.
    risk_bound, risk_lower_bound : float
        The expected cost is at most the first, and at least the second.
    saving, saving_bound : float or None
        What the rule saves on each row against `baseline`: an estimate, and a lower bound. None
        if no baseline was given and no constant action is allowed (in a log, had a chance) on every
        row. The estimate is also None if holes hide every difference.
    baseline : str or None
        The rule that the saving compares with.
    excess_bound : float
        Upper bound on the expected cost above the best rule's: the most that is avoidable.
    excess_lower_bound : float
        The least that is avoidable, shown by a `reference` that costs less; 0 without one.
    excess_method : {"cost", "cells", "challenger", "calibration", "margin"}
        The inequality that gave `excess_bound`.
    limits : tuple of LimitCheck
        For each `Limit`, its `rate`, its `bound` and whether it `holds`.
    within, subgroups : str or None, and dict of label to dict
        What the subgroups are called, and each one's "n_samples" and estimated "risk".
    scenarios : dict of str to RiskCertificate
        The cost and the saving of the same decisions under each scenario.
    worst_risk_bound, worst_saving_bound : float
        Bounds that hold for every mixture of the scenarios and the rule's own costs.
    unlimited_risk, margin_cost : float or None
        From `ConstrainedClassifier`, two estimates: the held-out cost without the limits, and the
        part of `risk` that is only the margin needed to prove them.
    rows_to_halve : int or None
        An estimate of the held-out rows (or groups) that would halve that margin's cost.
    assumption : str
        Everything that the bounds take for granted, and why anything passed was not used.
    assumptions : dict of str to str
        The same text by topic: "sample" and, where they apply, "subgroups", "scenarios", "curve",
        "regret", "notes", "limits" and "order".
    surrogate_risk : float or None
        Mean held-out surrogate loss: an estimate. None for a rule without sum-zero scores.
    surrogate_regret : float or None
        Upper bound on the surrogate regret, or an estimate of it if `regret_is_estimate`. Unless
        it was stated, it is that of the scores after extreme ones are shrunk towards 0.
    calibration_bound : float or None
        The least bound on the excess cost that this regret gives; an estimate when that is one.
    regret_is_estimate : bool
        True when a plain `reference` was given without `reference_regret`.
    regret_source : str
        "challenger", "surrogate_regret", "conditional_costs", "reference_regret", "reference" or
        "none".
    true_excess : float or None
        With `conditional_costs`, the exact excess cost on these rows.
    rule : str
        What made the decisions.
    costs : dict
        The actions, the outcomes, the costs and any class prior that the rule was judged by.
    cost_range : tuple of float
        The least and the largest possible cost.
    reference : {"challenger", "reference"} or None
        What kind of reference was given.
    confidence, method, n_candidates
        As given to `certify`.
    n_samples, n_units, n_unmeasured : int
        Held-out rows, independent units among them (groups, or the rows again), and rows on which
        the chosen action's cost is NaN. Estimates leave those out, and bounds assume the worst.
    n_uncompared : int
        Rows on which the rule and the baseline differ, and one of their costs is NaN or, in a log,
        one of their actions had no chance.
    n_effective : float or None
        For a log: how many rows (or groups) with the rule's own action would say as much.
    untried_share : float or None
        For a log: the share of the decisions that it could never have tried. They count at the
        largest cost in `risk` and `risk_bound`, and at the least in `risk_lower_bound`.
    untried_is_estimate : bool
        True when the log does not state the chances of the actions that it did not take. The
        share then comes from the importance weights, and is 0 unless they clearly show a gap.
    rival : str
        The rule that `excess_bound` compares with: the best on the given cells, if `has_cells`.
    is_weighted : bool
        True when costs are means under `sample_weight` or `class_prior`.
    """

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON values."""
        values = {each.name: deepcopy(getattr(self, each.name)) for each in fields(self)}
        values["limits"] = [check.to_dict() for check in self.limits]
        values["cost_range"] = self.cost_range and list(self.cost_range)
        values["scenarios"] = {name: each.to_dict() for name, each in self.scenarios.items()}
        values["subgroups"] = {str(label): each for label, each in values["subgroups"].items()}
        derived = ("assumption", "worst_risk_bound", "worst_saving_bound")
        return values | {name: getattr(self, name) for name in derived}

    def __repr__(self) -> str:
        return "\n".join([*findings(self), *small_print(self)])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(finding)}</li>" for finding in findings(self))
        rest = "<br>".join(escape(sentence) for sentence in small_print(self))
        return f"<div><b>Risk certificate</b><ul>{items}</ul><small>{rest}</small></div>"
