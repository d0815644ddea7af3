"""The certificate."""

from copy import deepcopy
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any

from skcalib.guarantees.limit_bounds import LimitCheck
from skcalib.guarantees.wording import findings, small_print
from skcalib.utils.formats import Stored


@dataclass(frozen=True, repr=False)
class RiskCertificate(Stored):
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
        if no baseline was given and no constant action is allowed on every row.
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
    assumption : str
        Everything that the bounds take for granted, and why anything passed was not used.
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
        As given to `certify`; under a `class_prior` the method is "betting".
    n_samples, n_units, n_unmeasured : int
        Held-out rows, independent units among them (groups, or the rows again), and rows on which
        the chosen action's cost is NaN. Estimates leave those out, and bounds assume the worst.
    rival : str
        The rule that `excess_bound` compares with.
    is_weighted : bool
        True when costs are means under `sample_weight` or `class_prior`.
    """

    risk: float
    risk_bound: float
    excess_bound: float
    excess_method: str
    assumption: str
    confidence: float
    method: str
    n_candidates: int
    n_samples: int
    n_units: int
    rival: str = "the best possible rule"
    is_weighted: bool = False
    surrogate_risk: float | None = None
    surrogate_regret: float | None = None
    calibration_bound: float | None = None
    regret_is_estimate: bool = False
    regret_source: str = "none"
    true_excess: float | None = None
    risk_lower_bound: float | None = None
    saving: float | None = None
    saving_bound: float | None = None
    baseline: str | None = None
    excess_lower_bound: float = 0.0
    limits: tuple[LimitCheck, ...] = ()
    n_unmeasured: int = 0
    reference: str | None = None
    # A search and its best estimator make the same decisions, under two names.
    rule: str | None = field(default=None, compare=False)
    costs: dict[str, Any] | None = field(default=None, hash=False)
    cost_range: tuple[float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Every field, as JSON values."""
        values = {each.name: deepcopy(getattr(self, each.name)) for each in fields(self)}
        values["limits"] = [check.to_dict() for check in self.limits]
        values["cost_range"] = self.cost_range and list(self.cost_range)
        return values

    def __repr__(self) -> str:
        return "\n".join([*findings(self), *small_print(self)])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(finding)}</li>" for finding in findings(self))
        rest = "<br>".join(escape(sentence) for sentence in small_print(self))
        return f"<div><b>Risk certificate</b><ul>{items}</ul><small>{rest}</small></div>"
