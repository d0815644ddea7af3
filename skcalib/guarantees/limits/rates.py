"""Confidence bounds on the rates that limits speak of (docs/theory-limits.md)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainccinv

from skcalib.costs.spec import CostSpec
from skcalib.decisions.limit import Limit, MaxRate, read_limits
from skcalib.guarantees.confidence.sample import PriorSample, Sample
from skcalib.theory.bound import rounded_down, rounded_up
from skcalib.utils.formats import Stored

# A bound found by bisection is rounded up by at most this share of itself.
_RELATIVE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class LimitCheck(Stored):
    """What held-out rows show about one limit.

    Attributes
    ----------
    limit : Limit
        The limit.
    rate : float
        The held-out rate: an estimate. NaN if no row met the limit's condition.
    bound : float
        A confidence bound on the true rate: from above for `at_most`, from below for `at_least`.
    holds : bool
        Whether the bound is within the limit. False means "not shown", not "broken".
    is_grouped, is_weighted : bool
        Whether the rate is that of the average group (of those with a row that meets the limit's
        condition), and whether rows or classes were reweighted.
    """

    limit: Limit
    rate: float
    bound: float
    holds: bool
    is_grouped: bool = False
    is_weighted: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Every field as JSON values, with None for a rate that no row measured."""
        rate = None if np.isnan(self.rate) else self.rate
        return {**vars(self), "limit": self.limit.to_dict(), "rate": rate}

    def __str__(self) -> str:
        sign = 1 if self.limit.is_at_most else -1
        status = (
            "missed on these rows" if sign * (self.rate - self.limit.level) > 0 else "not proven"
        )
        limit = self.limit.sentence("its rows" if self.is_grouped else "all rows")
        over = basis(self.is_grouped, self.is_weighted)
        verdict = f"Limit {'met' if self.holds else status}{over}: {limit}"
        if np.isnan(self.rate):
            return f"{verdict} (there was no such held-out row)."
        finding = f"{100 * self.rate:.3g}% when held out"
        bound = (rounded_up if self.limit.is_at_most else rounded_down)(100 * self.bound)
        if not self.holds:
            finding += f"; the true rate may be as {'high' if sign > 0 else 'low'} as {bound}%"
        elif sign * (100 * self.limit.level - float(bound)) > 1e-9:
            finding += f"; the true rate is at {'most' if sign > 0 else 'least'} {bound}%"
        return f"{verdict} ({finding})."


def basis(is_grouped: bool, is_weighted: bool) -> str:
    """What a mean or a rate is taken over, unless that is plain rows."""
    return " in the average group" * is_grouped + ", as weighted" * is_weighted


def check_limits(
    limits: Any,
    spec: CostSpec,
    labels: np.ndarray | None,
    columns: np.ndarray,
    sample: Sample,
    error: float,
) -> tuple[LimitCheck, ...]:
    """Each limit's rate for a fixed rule, and a bound that fails with chance at most `error`."""
    checks, is_grouped = [], sample.n_units != len(columns)
    for limit in read_limits(limits):
        max_rate = MaxRate.of(limit, spec.outcomes, spec.actions)
        evidence = RateEvidence(max_rate, labels, columns, sample)
        rate, bound = evidence.rate(), evidence.upper(error)
        holds = bound <= max_rate.level
        if not limit.is_at_most:
            rate, bound = 1 - rate, 1 - bound
        checks.append(LimitCheck(limit, rate, bound, holds, is_grouped, sample.is_weighted))
    return tuple(checks)


class RateEvidence:
    """What a rule's decisions on a sample say about the rate of one limit."""

    def __init__(
        self, max_rate: MaxRate, labels: np.ndarray | None, columns: np.ndarray, sample: Sample
    ) -> None:
        self.max_rate, self.sample = max_rate, sample
        self.condition, self.event = max_rate.rows(labels, columns)
        self.named = max_rate.outcomes[:-1]
        # Reweighting the classes changes nothing within one of them.
        if isinstance(sample, PriorSample) and not max_rate.given_action and self.named.sum() == 1:
            self.sample = Sample(len(columns))

    def rate(self) -> float:
        """The estimate; NaN when no row meets the condition."""
        return self.sample.given(self.condition).mean(self.event[self.condition])

    def shows(self, error: float) -> bool:
        """Whether the rate is within the limit; wrongly so with chance at most `error`."""
        if np.isnan(self.rate()):
            return False
        if isinstance(self.sample, PriorSample) and self.max_rate.given_action:
            return self._precision_passes(self.sample, self.max_rate.level, error)
        return self.upper(error) <= self.max_rate.level

    def upper(self, error: float) -> float:
        """A confidence bound on the rate."""
        sample, events = self.sample, self.event[self.condition].astype(np.float64)
        if events.all() or np.isnan(self.rate()):
            return 1.0
        if sample.is_plain:  # Clopper and Pearson's bound.
            return float(betainccinv(events.sum() + 1, len(events) - events.sum(), error))
        if not isinstance(sample, PriorSample):
            return sample.given(self.condition).upper(events, 0.0, 1.0, error)
        if not self.max_rate.given_action:
            return sample.upper(self.event, 0.0, self.named, error) / float(
                sample.prior @ self.named
            )
        # A search over levels needs a test that is monotone in them, as the bets are.
        bets, level = PriorSample(sample.labels, sample.prior, "betting"), self.max_rate.level
        low, high = (0.0, level) if self._precision_passes(bets, level, error) else (level, 1.0)
        while high - low > _RELATIVE_TOLERANCE * high:
            middle = (low + high) / 2
            low, high = (
                (low, middle) if self._precision_passes(bets, middle, error) else (middle, high)
            )
        return high

    def _precision_passes(self, sample: PriorSample, level: float, error: float) -> bool:
        # The rate is at most the level exactly when the mean of these values is at most 0.
        values = self.event - level * self.condition
        return (
            level >= 1
            or sample.upper(values, -level * ~self.named, (1 - level) * self.named, error) <= 0
        )
