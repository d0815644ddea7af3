"""Costs and bounds across folds or candidates."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.certify import certify
from skcalib.plot.axes import axes_for, label_ticks


class BoundsDisplay:
    """Held-out cost beside its bounds, one row for each fold or candidate.

    Parameters
    ----------
    certificates : dict of label to RiskCertificate
        What to show.
    constant_risk : array-like, optional
        The cost of the best constant action, for each row.

    Attributes
    ----------
    ax_, figure_
        The matplotlib objects, after `plot`.
    """

    def __init__(
        self, certificates: Mapping[Any, RiskCertificate], constant_risk: Any = None
    ) -> None:
        self.certificates = certificates
        self.constant_risk = constant_risk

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
        risk, bound, excess = np.array(
            [(c.risk, c.risk_bound, c.excess_bound) for c in certificates]
        ).T
        rows, level = np.arange(len(risk)), f"{100 * certificates[0].confidence:g}%"
        ax.hlines(rows, risk, bound, color="C0")
        ax.plot(risk, rows, "o", color="C0", label="Held-out cost")
        ax.plot(bound, rows, "|", color="C0", ms=14, mew=2, label=f"{level} bound on expected cost")
        ax.plot(excess, rows + 0.2, "<", color="C1", label=f"{level} bound on excess cost")
        if self.constant_risk is not None:
            ax.plot(self.constant_risk, rows, "x", color="0.4", label="Best constant action")
        label_ticks(ax.yaxis, self.certificates)
        ax.set(xlabel="Cost", ylim=(len(risk) - 0.5, -0.5), xlim=(min(0, 1.05 * risk.min()), None))
        ax.grid(axis="x", alpha=0.3)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return self
