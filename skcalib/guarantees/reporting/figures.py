"""What a certificate holds, apart from how it reads."""

from dataclasses import dataclass, field
from typing import Any

from skcalib.guarantees.limits.check import LimitCheck
from skcalib.utils.formats import Stored


@dataclass(frozen=True, repr=False)
class Figures(Stored):
    """See `RiskCertificate` for their meaning."""

    risk: float
    risk_bound: float
    excess_bound: float
    excess_method: str
    assumptions: dict[str, str] = field(hash=False)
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
    n_uncompared: int = 0
    n_effective: float | None = None
    untried_share: float | None = None
    untried_is_estimate: bool = False
    within: str | None = None
    subgroups: dict[Any, dict[str, Any]] = field(default_factory=dict, hash=False)
    scenarios: dict[str, Any] = field(default_factory=dict, hash=False)
    unlimited_risk: float | None = None
    margin_cost: float | None = None
    rows_to_halve: int | None = None
    has_cells: bool = False
    reference: str | None = None
    # A search and its best estimator make the same decisions, under two names.
    rule: str | None = field(default=None, compare=False)
    costs: dict[str, Any] | None = field(default=None, hash=False)
    cost_range: tuple[float, float] | None = None

    @property
    def assumption(self) -> str:
        return "\n".join(self.assumptions.values())

    @property
    def worst_risk_bound(self) -> float:
        return max(each.risk_bound for each in (self, *self.scenarios.values()))

    @property
    def worst_saving_bound(self) -> float | None:
        bounds: list[Any] = [each.saving_bound for each in (self, *self.scenarios.values())]
        return None if None in bounds else min(bounds)
