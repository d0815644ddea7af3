"""Confidence bounds on the rates that limits speak of (docs/theory-limits.md)."""

import numpy as np
from scipy.special import betainccinv

from skcalib.costs.spec import CostSpec
from skcalib.decisions.limit import Limit, MaxRate
from skcalib.decisions.subgroups import Partition
from skcalib.guarantees.confidence.sample import PriorSample, Sample
from skcalib.guarantees.limits.check import LimitCheck

# A bound found by bisection is rounded up by at most this share of itself.
_RELATIVE_TOLERANCE = 1e-4


def check_limit(
    limit: Limit,
    spec: CostSpec,
    labels: np.ndarray | None,
    columns: np.ndarray,
    sample: Sample,
    error: float,
    partition: Partition | None = None,
) -> LimitCheck:
    """A fixed rule's rate, and a bound that fails with chance at most `error`."""
    max_rate = MaxRate.of(limit, spec.outcomes, spec.actions)

    def check(members: np.ndarray | None) -> LimitCheck:
        evidence = RateEvidence(max_rate, labels, columns, sample, members)
        rate, bound = evidence.rate(), evidence.upper(error)
        n_events, n_rows = int(evidence.event.sum()), int(evidence.condition.sum())
        holds, fewest = bool(bound <= max_rate.level), max_rate.fewest_rows(error)
        if not limit.is_at_most:
            rate, bound, n_events = 1 - rate, 1 - bound, n_rows - n_events
        kind = sample.n_units != len(columns), sample.is_weighted
        needed = int(fewest) if fewest < np.inf else None
        return LimitCheck(limit, rate, bound, holds, *kind, n_events, n_rows, needed)

    if partition is None:
        return check(None)
    checks = {label: check(partition.codes == at) for at, label in enumerate(partition.labels)}
    return LimitCheck.of_subgroups(partition.name, checks)


class RateEvidence:
    """What a rule's decisions on a sample say about the rate of one limit among the `members`."""

    def __init__(
        self,
        max_rate: MaxRate,
        labels: np.ndarray | None,
        columns: np.ndarray,
        sample: Sample,
        members: np.ndarray | None = None,
    ) -> None:
        self.max_rate, self.sample = max_rate, sample
        self.condition, self.event = max_rate.rows(labels, columns)
        if members is not None:
            self.condition, self.event = self.condition & members, self.event & members
        #: Under a prior, whether the chance of the condition is unknown too.
        self.is_ratio = max_rate.given_action or members is not None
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
        if isinstance(self.sample, PriorSample) and self.is_ratio:
            return self._ratio_passes(self.sample, self.max_rate.level, error)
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
        if not self.is_ratio:
            return sample.upper(self.event, 0.0, self.named, error) / float(
                sample.prior @ self.named
            )
        # A search over levels needs a test that is monotone in them, as the bets are.
        bets, level = PriorSample(sample.labels, sample.prior, "betting"), self.max_rate.level
        low, high = (0.0, level) if self._ratio_passes(bets, level, error) else (level, 1.0)
        while high - low > _RELATIVE_TOLERANCE * high:
            middle = (low + high) / 2
            low, high = (low, middle) if self._ratio_passes(bets, middle, error) else (middle, high)
        return high

    def _ratio_passes(self, sample: PriorSample, level: float, error: float) -> bool:
        # The rate is at most the level exactly when the mean of these values is at most 0.
        values = self.event - level * self.condition
        low = -level * (~self.named if self.max_rate.given_action else self.named)
        return level >= 1 or sample.upper(values, low, (1 - level) * self.named, error) <= 0
