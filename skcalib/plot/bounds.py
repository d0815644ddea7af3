"""Costs and bounds across folds or candidates."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from skcalib.guarantees.certify import certify
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.guarantees.reporting.wording import says_something
from skcalib.plot.axes import axes_for, label_ticks

#: The distance between the lines for cost, avoidable cost and saving within one row.
_APART = 0.22
_TICK = {"ms": 12, "mew": 2}


class BoundsDisplay:
    """Cost, avoidable cost and saving with their bounds, one row for each fold or candidate.

    Parameters
    ----------
    certificates : dict of label to RiskCertificate
        What to show.
    constant_risk : array-like, optional
        The cost of the best constant action, for each row.
    avoidable : bool, default=True
        Whether to draw the bounds on what is avoidable.

    Attributes
    ----------
    ax_, figure_
        The matplotlib objects, after `plot`.
    """

    def __init__(
        self,
        certificates: Mapping[Any, RiskCertificate],
        constant_risk: Any = None,
        *,
        avoidable: bool = True,
    ) -> None:
        self.certificates = certificates
        self.constant_risk = constant_risk
        self.avoidable = avoidable

    @classmethod
    def from_cv_results(cls, results: Mapping[str, Any], *, ax: Any = None) -> Self:
        """Plot the result of `cross_validate_bounds`."""
        if "certificate" not in results:
            raise ValueError(
                "results must come from cross_validate_bounds. A search's cv_results_ hold no "
                "certificates: pass its fitted candidates to from_estimators."
            )
        folds = {f"fold {number}": c for number, c in enumerate(results["certificate"], 1)}
        return cls(folds, results["constant_risk"]).plot(ax)

    @classmethod
    def from_estimators(
        cls,
        models: Mapping[Any, Any] | Sequence[Any],
        X: Any,
        y: Any,
        *,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Certify fitted candidates on the same rows, with bounds that hold for all at once."""
        named = models if isinstance(models, Mapping) else dict(enumerate(models))
        options.setdefault("n_candidates", len(named))
        return cls({name: certify(m, X, y, **options) for name, m in named.items()}).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        ax = axes_for(self, ax)
        certificates = list(self.certificates.values())
        rows = np.arange(len(certificates))

        def field(name: str) -> np.ndarray:
            return np.array([getattr(each, name) for each in certificates], dtype=float)

        risk, upper, lower = field("risk"), field("risk_bound"), field("risk_lower_bound")
        ax.hlines(rows - _APART, np.fmin(lower, risk), upper, color="C0")
        ax.plot(risk, rows - _APART, "o", color="C0", label="Held-out cost")
        ax.plot(
            upper, rows - _APART, "|", color="C0", label="Expected cost: at least, at most", **_TICK
        )
        ax.plot(lower, rows - _APART, "|", color="C0", **_TICK)
        least, most = field("excess_lower_bound"), field("excess_bound")
        most[[not says_something(each, each.excess_bound) for each in certificates]] = np.nan
        if not self.avoidable:
            least = most = np.full(len(rows), np.nan)
        ax.hlines(rows, least, most, color="C1")
        is_assumed = any(each.excess_method not in ("cost", "cells") for each in certificates)
        marks = [
            (np.where(least > 0, least, np.nan), 0, ">", "C1", "Avoidable: at least"),
            (most, 0, "<", "C1", "Avoidable: at most" + ", if as assumed" * is_assumed),
            (
                np.where(field("saving_bound") > 0, field("saving_bound"), np.nan),
                _APART,
                ">",
                "C2",
                "Saving: at least",
            ),
            (
                np.array(self.constant_risk, dtype=float),
                -_APART,
                "x",
                "0.4",
                "Best constant action",
            ),
        ]
        for values, offset, marker, colour, label in marks:
            if not np.isnan(values).all():
                ax.plot(values, rows + offset, marker, color=colour, label=label)
        label_ticks(ax.yaxis, self.certificates)
        ax.set(xlabel="Cost of a row", ylim=(len(rows) - 0.5, -0.5))
        ax.set_xlim(left=min(0, ax.get_xlim()[0]))
        ax.grid(axis="x", alpha=0.3)
        title = f"Each bound holds with {100 * certificates[0].confidence:.12g}% confidence"
        if (n_candidates := certificates[0].n_candidates) > 1:
            title += f", corrected for {n_candidates} candidates"
        ax.legend(title=title, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return self
