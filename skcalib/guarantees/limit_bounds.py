"""Confidence bounds on the rates that limits speak of (docs/theory-limits.md)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from skcalib.decisions.limit import Ceiling, Limit, read_limits
from skcalib.guarantees.sample import PriorSample, Sample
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
    """

    limit: Limit
    rate: float
    bound: float
    holds: bool

    def to_dict(self) -> dict[str, Any]:
        """Every field as JSON values, with None for a rate that no row measured."""
        rate = None if np.isnan(self.rate) else self.rate
        return {**vars(self), "limit": self.limit.to_dict(), "rate": rate}

    def __str__(self) -> str:
        sign = 1 if self.limit.is_ceiling else -1
        status = (
            "missed on these rows" if sign * (self.rate - self.limit.level) > 0 else "not proven"
        )
        verdict = f"Limit {'met' if self.holds else status}: {self.limit}"
        if np.isnan(self.rate):
            return f"{verdict} (there was no such held-out row)."
        finding = f"{100 * self.rate:.3g}% when held out"
        bound = (rounded_up if self.limit.is_ceiling else rounded_down)(100 * self.bound)
        if not self.holds:
            finding += f"; the true rate may be as {'high' if sign > 0 else 'low'} as {bound}%"
        elif sign * (100 * self.limit.level - float(bound)) > 1e-9:
            finding += f"; the true rate is at {'most' if sign > 0 else 'least'} {bound}%"
        return f"{verdict} ({finding})."


def check_limits(
    limits: Any,
    labels: np.ndarray | None,
    outcomes: np.ndarray | None,
    columns: np.ndarray,
    actions: np.ndarray,
    sample: Sample,
    error: float,
) -> tuple[LimitCheck, ...]:
    """Each limit's rate and bound for a fixed rule. Each bound fails with chance at most `error`.

    `labels` index the `outcomes` (-1 for any other class; None without labels), and `columns`
    index the `actions`.
    """
    checks = []
    for limit in read_limits(limits):
        ceiling = Ceiling.of(limit, None if labels is None else outcomes, actions)
        evidence = RateEvidence(ceiling, labels, columns, sample)
        rate, bound = evidence.rate(), evidence.upper(error)
        holds = bound <= ceiling.level
        if not limit.is_ceiling:
            rate, bound = 1 - rate, 1 - bound
        checks.append(LimitCheck(limit, rate, bound, holds))
    return tuple(checks)


class RateEvidence:
    """What a rule's decisions on a sample say about the rate under one ceiling."""

    def __init__(
        self,
        ceiling: Ceiling,
        labels: np.ndarray | None,
        columns: np.ndarray,
        sample: Sample,
    ) -> None:
        self.ceiling, self.sample = ceiling, sample
        self.condition, self.event = ceiling.rows(labels, columns)
        # Reweighting the classes changes nothing within one of them.
        within_one_class = not ceiling.given_action and ceiling.outcomes.sum() == 1
        self.is_binomial = sample.is_plain or (isinstance(sample, PriorSample) and within_one_class)
        self.shares = np.ones(len(columns)) if self.is_binomial else sample.shares

    def rate(self) -> float:
        """The estimate; NaN when no row meets the condition."""
        total = self.shares @ self.condition
        return float(self.shares @ self.event / total) if total > 0 else np.nan

    def shows(self, level: float, error: float) -> bool:
        """Whether the rate is at most `level`; wrongly so with chance at most `error`."""
        if np.isnan(self.rate()):
            return False
        if self.is_binomial:
            return self._clopper_pearson(error) <= level
        # The rate is at most the level exactly when the mean of these values is at most 0.
        values = self.event - level * self.condition
        return level >= 1 or bool(self.sample.upper(values, *self._range(level), error) <= 0)

    def upper(self, error: float) -> float:
        """The least level that the rows show."""
        if self.is_binomial:
            return self._clopper_pearson(error)
        # Starting at the limit's own level keeps the bound on the side of it that the test found.
        level = self.ceiling.level
        low, high = (0.0, level) if self.shows(level, error) else (level, 1.0)
        while high - low > _RELATIVE_TOLERANCE * high:
            middle = (low + high) / 2
            low, high = (low, middle) if self.shows(middle, error) else (middle, high)
        return high

    def _range(self, level: float) -> tuple[Any, Any]:
        """The least and the largest value of a row; under a prior, for each class."""
        if not isinstance(self.sample, PriorSample):
            return -level, 1 - level
        named = self.ceiling.outcomes[:-1]
        return -level * (~named if self.ceiling.given_action else named), (1 - level) * named

    def _clopper_pearson(self, error: float) -> float:
        trials, events = np.count_nonzero(self.condition), np.count_nonzero(self.event)
        return float(betaincinv(events + 1, trials - events, 1 - error)) if events < trials else 1.0
