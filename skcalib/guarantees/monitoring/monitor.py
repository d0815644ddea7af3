"""Watching a deployed rule's cost, with any number of looks (docs/theory.md, "Monitoring")."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skcalib.costs.log import LoggedCosts
from skcalib.data.splitting import units_of
from skcalib.guarantees.confidence.methods import error_probability
from skcalib.guarantees.limits.check import basis
from skcalib.guarantees.monitoring.batch import Batch, Reader, Rows
from skcalib.inputs.containers import check_same_rows, n_rows
from skcalib.utils.formats import Stored

#: The best stake is about the rise times the threshold over the variance; one of these is near it.
_STAKES = 0.9 * 0.45 ** np.arange(10)
#: Half of the bets start on the first row, since a rule most often fails at its launch. Of the
#: rest, a share of (1 + t/_START_SCALE)^(−1/2) is still to start after t rows.
_LATER_SHARE = 0.5
_START_SCALE = 100
#: The history is thinned by half whenever it grows past this, which keeps memory constant.
_MOST_POINTS = 512
_MISSING = {
    "skip": "are left out, which assumes that they are like the rest",
    "best": "the alarm takes them at their best, which can hide a rise",
}


class CostMonitor(Stored):
    """Raises an alarm when a rule's expected cost has risen above a threshold.

    Look as often as you like. While each row's expected cost, given the past, is at most
    `threshold`, the chance that an alarm ever comes is at most 1 − `confidence`.

    Parameters
    ----------
    threshold : float
        The most that a row may cost on average, such as the `risk_bound` of a certificate
        without weights or a class prior. The two chances of error then add. With a `baseline`, the
        most that it may cost above that, such as 0.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As in `expected_cost`. None takes the `costs` given to `update`, or else 0-1 cost.
    confidence : float, default=0.95
        The chance of never raising a false alarm.
    min_cost, max_cost : float, optional
        Limits that no per-example cost ever passes. The first is 0 by default, and the second is
        needed only with a `baseline`.
    missing : {"error", "skip", "best"}, default="error"
        What to do with a row whose label or cost is missing. "skip" leaves it out, which is right
        if being missing says nothing of its cost or action. "best" counts it at the least that
        its decision can cost, which assumes nothing but can hide a rise.
    classes : array-like, optional
        All the labels, sorted. Unlabelled costs need them, unless the first rows show all.

    Attributes
    ----------
    alarm_ : bool
        Whether the alarm has come. It stays on.
    alarm_row_ : int or None
        How many rows had been seen by the end of the `update` in which it came.
    n_seen_, n_unmeasured_ : int
        Rows seen, and those of them whose outcome was missing.
    mean_cost_ : float
        The mean cost of the others (of groups, with `groups`), less the baseline's: an estimate.
    has_baseline_ : bool
        Whether the updates had a `baseline`.
    evidence_ : float
        The latest evidence of a rise. The alarm comes when it reaches 1 / (1 − `confidence`).
    history_ : ndarray of shape (at most 512, 3)
        After some of the updates: rows seen, their mean cost, and the natural log of the evidence.

    Examples
    --------
    >>> monitor = CostMonitor(threshold=0.1)
    >>> monitor.update([0, 1] * 50, [0, 1] * 50).alarm_
    False
    >>> monitor.update([0, 1] * 50, [0, 0] * 50).alarm_
    True
    """

    def __init__(
        self,
        threshold: float,
        *,
        cost_matrix: Any = None,
        confidence: float = 0.95,
        min_cost: float | None = None,
        max_cost: float | None = None,
        missing: str = "error",
        classes: Any = None,
    ) -> None:
        error_probability(confidence, 1, "betting")
        if missing not in ("error", *_MISSING):
            raise ValueError(f'missing must be "error", "skip" or "best", got {missing!r}.')
        ends = [("min_cost", min_cost or 0.0), ("max_cost", max_cost or 0.0)]
        for name, value in [("threshold", threshold), *ends]:
            if not np.isfinite(check_scalar(value, name, Real)):
                raise ValueError(f"{name} must be a finite number, got {value!r}.")
        self.threshold = threshold
        self.cost_matrix = cost_matrix
        self.confidence = confidence
        self.min_cost = min_cost
        self.max_cost = max_cost
        self.missing = missing
        self.classes = classes
        self.alarm_row_: int | None = None
        self.n_seen_, self.mean_cost_, self.evidence_ = 0, np.nan, 1.0
        self.n_unmeasured_, self.has_baseline_, self._had_costs = 0, False, False
        self.history_ = np.empty((0, 3))
        self._log_wealth, self._unstarted = np.full(len(_STAKES), -np.inf), 1.0
        self._n_units, self._total_cost, self._is_grouped = 0, 0.0, False
        self._n_measured_units, self._reader = 0, Reader()

    @property
    def alarm_(self) -> bool:
        return self.alarm_row_ is not None

    def update(
        self,
        y: Any,
        decisions: Any,
        *,
        baseline: Any = None,
        costs: Any = None,
        groups: Any = None,
        X: Any = None,
    ) -> Self:
        """Take the next rows, in any order. Bad input changes nothing.

        Each call is one look, so the alarm can come only as often as this is called.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K), or LoggedCosts
            True labels, a log or, with ``cost_matrix="precomputed"``, the cost table.
        decisions : array-like of shape (n,)
            The action taken on each row. One row may come as a label and an action.
        baseline : array-like of shape (n,) or one action, optional
            What another rule would have decided. Pass it in every update or in none.
        costs : array-like of shape (n, K), optional
            Per-example costs beside labels.
        groups : array-like of shape (n,), optional
            The independent unit of each row. A group counts once, and must arrive in one call.
        X : array-like, optional
            The rows themselves, when `cost_matrix` is a formula of them.

        Returns
        -------
        self
            The monitor.
        """
        is_table = isinstance(y, LoggedCosts) or isinstance(self.cost_matrix, str)
        if np.ndim(decisions) == 0 and np.ndim(y) == 1 and not is_table:
            decisions = np.full(len(y), decisions)
        elif np.ndim(decisions) == 0:
            y, decisions = y if isinstance(y, LoggedCosts) else [y], [decisions]
            costs = None if costs is None else [costs]
        if n_rows(decisions) == n_rows(y) == 0:
            return self
        check_same_rows(decisions, "decisions", y=y, groups=groups, costs=costs, X=X)
        self._refuse_a_change(costs, baseline)
        rules, units = [decisions], units_of(groups, n_rows(decisions))
        if baseline is not None:
            rules.append(np.full(len(units), baseline) if np.ndim(baseline) == 0 else baseline)
            check_same_rows(rules[1], "baseline", y=y, decisions=decisions)
        stated = self.cost_matrix, self.classes, (self.min_cost, self.max_cost)
        batch = self._reader.read(Rows(y, costs, X, rules, units), *stated)
        if self.missing == "skip" and baseline is not None and self.threshold < 0:
            # Rows on which the rules agree need fewer costs, and would pull the mean up to 0.
            batch = batch._replace(values=np.where(batch.is_whole, batch.values, np.nan))
        values, gains = batch.values, self._gains(batch, baseline is not None)
        is_measured = ~np.isnan(values)
        self._reader, self._had_costs = batch.reader, costs is not None
        self.has_baseline_ = baseline is not None
        self._is_grouped |= groups is not None
        self.n_seen_ += len(values)
        self.n_unmeasured_ += int(np.count_nonzero(~is_measured))
        measured = _by_unit(values, units)
        self._n_measured_units += len(measured)
        self._total_cost += float(measured.sum())
        self.mean_cost_ = self._total_cost / (self._n_measured_units or np.nan)
        self._bet(_by_unit(gains, units))
        return self

    def __repr__(self) -> str:
        limit = f"the threshold of {self.threshold:.4g}"
        if self.has_baseline_:
            gap = f" {'plus' if self.threshold > 0 else 'less'} {abs(self.threshold):.4g}"
            limit = "the baseline's" + gap * bool(self.threshold)
        if not (n_measured := self.n_seen_ - self.n_unmeasured_):
            return f"No outcome has been seen yet to compare with {limit}."
        mean = f"{self.mean_cost_:.4g}"
        if self.has_baseline_:
            side = "above" if self.mean_cost_ > 0 else "below"
            mean = f"{abs(self.mean_cost_):.4g} {side} the baseline's"
        elif self.mean_cost_ < 0:
            mean += ", a profit"
        mean += basis(self._is_grouped, False)
        seen = f"The mean cost of the {n_measured:,} rows seen is {mean}."
        if self.n_unmeasured_:
            seen += f" Another {self.n_unmeasured_:,} had no outcome, and {_MISSING[self.missing]}."
        if any(self._reader.differs):
            seen += " That is estimated from a log, in the rule's favour where it could not try."
        if not self.alarm_:
            return f"No alarm: nothing shows a cost above {limit}. {seen}"
        return (
            f"Alarm at row {self.alarm_row_:,}: with {100 * self.confidence:.12g}% confidence, the "
            f"expected cost has been above {limit}, if rows (or groups) are independent. {seen}"
        )

    def _refuse_a_change(self, costs: Any, baseline: Any) -> None:
        given = {"costs": (self._had_costs, costs), "baseline": (self.has_baseline_, baseline)}
        for name, (had_it, value) in given.items():
            if self.n_seen_ and had_it != (value is not None):
                raise ValueError(f"Pass {name}= in every update or in none: it must stay the same.")

    def _gains(self, batch: Batch, has_baseline: bool) -> np.ndarray:
        """What a stake of 1 wins on each row: at least −1, or NaN for a row that is skipped."""
        values, floor = batch.values, batch.floor
        if (is_missing := np.isnan(values)).any() and self.missing == "error":
            raise ValueError(
                f"{is_missing.sum():,} rows have missing values for their label or cost, the first "
                f'in row {is_missing.argmax()}. Give CostMonitor missing="skip" if that says '
                'nothing of their cost or action, or else missing="best".'
            )
        if floor is None:
            return np.where(self.missing == "skip", values, -1.0)
        if self.threshold <= floor:
            what = "difference from the baseline" if has_baseline else "cost"
            raise ValueError(f"threshold must be above the least possible {what}, {floor:g}.")
        if self.missing == "best":
            values = np.where(is_missing, np.fmax(batch.at_best, floor), values)
        return (values - self.threshold) / (self.threshold - floor)

    def _bet(self, gains: np.ndarray) -> None:
        """Bets start and are looked at only between calls, so the order within one is no matter."""
        # What starts now must not depend on this batch, whose size may follow its costs.
        unstarted = _LATER_SHARE / np.sqrt(1 + (self._n_units + 1) / _START_SCALE)
        growth = np.array([np.log1p(stake * gains).sum() for stake in _STAKES])
        started = np.log(self._unstarted - unstarted) if unstarted < self._unstarted else -np.inf
        self._log_wealth = np.logaddexp(self._log_wealth, started) + growth
        self._unstarted, each = unstarted, self._log_wealth - np.log(len(_STAKES))
        log_evidence = np.logaddexp.reduce([*each, np.log(unstarted)])
        if log_evidence >= -np.log(1 - self.confidence) and not self.alarm_:
            self.alarm_row_ = self.n_seen_
        self._n_units = self._n_units + len(gains)
        self.evidence_ = float(np.exp(min(log_evidence, 700)))
        self.history_ = np.vstack([self.history_, [self.n_seen_, self.mean_cost_, log_evidence]])
        if len(self.history_) > _MOST_POINTS:
            steps = np.linspace(0, self.n_seen_, _MOST_POINTS // 2)
            self.history_ = self.history_[np.unique(np.searchsorted(self.history_[:, 0], steps))]


def _by_unit(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's mean over its rows that are not NaN, sorted so that order leaves no trace."""
    kept = ~np.isnan(values)
    counts = np.bincount(units[kept])
    return np.sort(np.bincount(units[kept], values[kept])[counts > 0] / counts[counts > 0])
