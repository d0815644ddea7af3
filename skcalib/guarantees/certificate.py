"""The certificate, and how it reads."""

from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from skcalib.theory.bound import rounded_up
from skcalib.utils.formats import Stored


@dataclass(frozen=True, repr=False)
class RiskCertificate(Stored):
    """What held-out rows guarantee about one fitted model, in the units of its costs.

    Each bound holds with probability `confidence`, on its own, if `assumption` is true.

    Attributes
    ----------
    risk : float
        Mean held-out cost: an estimate of the expected cost.
    risk_bound : float
        Upper bound on the expected cost.
    excess_bound : float
        Upper bound on the expected cost above the Bayes rule's. Always a guarantee.
    excess_method : {"cost", "cells", "calibration", "margin"}
        The inequality that gave `excess_bound`.
    assumption : str
        Everything that the bounds take for granted.
    surrogate_risk : float or None
        Mean held-out surrogate loss: an estimate. None for a model without sum-zero scores.
    surrogate_regret : float or None
        Upper bound on the surrogate regret, or an estimate of it if `regret_is_estimate`. Unless
        it was stated, it is that of the boxed scores: extreme ones shrunk, with the same decisions.
    calibration_bound : float or None
        The calibration bound at `surrogate_regret`; an estimate when that is one.
    regret_is_estimate : bool
        True when a `reference` was given without `reference_regret`.
    regret_source : str
        "surrogate_regret", "conditional_costs", "reference_regret", "reference" or "none".
    true_excess : float or None
        With `conditional_costs`, the exact excess cost on these rows.
    confidence, method, n_candidates
        As given to `certify`.
    n_samples, n_units : int
        Held-out rows, and independent units among them (groups, or the rows again).
    rival : str
        The rule that `excess_bound` compares with.
    is_weighted : bool
        True when costs are means under `sample_weight`.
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

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain Python values."""
        return asdict(self)

    def __repr__(self) -> str:
        return "\n".join(self._sentences())

    def _repr_html_(self) -> str:
        *findings, assumption = (escape(sentence) for sentence in self._sentences())
        items = "".join(f"<li>{finding}</li>" for finding in findings)
        return f"<div><b>Risk certificate</b><ul>{items}</ul><small>{assumption}</small></div>"

    def _sentences(self) -> list[str]:
        rows = f"{self.n_samples:,} held-out rows"
        if self.n_units != self.n_samples:
            rows = f"the average of {self.n_units:,} held-out groups"
        level = f"With {100 * self.confidence:.12g}% confidence"
        if self.n_candidates > 1:
            level += f", allowing for {self.n_candidates} candidates"
        mean = "Weighted mean" if self.is_weighted else "Mean"
        sentences = [
            f"{mean} cost on {rows}: {self.risk:.4g}.",
            f"{level}, the expected cost is at most {rounded_up(self.risk_bound, 4)}.",
            f"{level}, it is at most {rounded_up(self.excess_bound)} above that of {self.rival}.",
        ]
        if self.excess_method == "cost":
            sentences.append("These rows cannot show how much of the cost is avoidable.")
        regret, bound = self.surrogate_regret, self.calibration_bound
        if regret is not None and bound is not None and self.regret_is_estimate:
            sentences.append(
                f"Estimate, not a guarantee: against the reference the surrogate regret is "
                f"{regret:.3g}, which would leave at most {bound:.3g} to gain."
            )
        elif regret is not None and bound is not None and self.regret_source != "none":
            boxed = "" if self.regret_source == "surrogate_regret" else " of the boxed scores"
            sentences.append(
                f"The surrogate regret{boxed} is at most {rounded_up(regret)}, so the calibration "
                f"bound alone gives {rounded_up(bound)}."
            )
        if self.true_excess is not None:
            sentences.append(f"The true excess cost on these rows is {self.true_excess:.3g}.")
        return [*sentences, self.assumption]
