"""Watching a deployed rule's cost, with any number of looks (docs/theory.md, "Monitoring")."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skcalib.costs.importance import doubly_robust, may_be_logged, may_be_of_x, refuse_contradiction
from skcalib.costs.log import LoggedCosts
from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen
from skcalib.data.splitting import units_of
from skcalib.guarantees.assumptions import check_min_cost
from skcalib.guarantees.confidence.methods import error_probability
from skcalib.guarantees.limits.rates import basis
from skcalib.inputs.containers import check_same_rows, n_rows
from skcalib.inputs.labels import (
    plain,
    positions,
    read_decisions,
    read_truths,
    refuse_near_misses,
    refuse_unrelated,
    sorted_labels,
)
from skcalib.utils.formats import Stored

#: The best stake is about the rise times the threshold over the variance; one of these is near it.
_STAKES = 0.9 * 0.45 ** np.arange(10)
#: Half of the bets start on the first row, since a rule most often fails at its launch. Of the
#: rest, a share of (1 + t/_START_SCALE)^(−1/2) is still to start after t rows.
_LATER_SHARE = 0.5
_START_SCALE = 100
#: The history is thinned by half whenever it grows past this, which keeps memory constant.
_MOST_POINTS = 512


class CostMonitor(Stored):
    """Raises an alarm when a rule's expected cost has risen above a threshold.

    Look as often as you like. While each row's expected cost, given the past, is at most
    `threshold`, the chance that an alarm ever comes is at most 1 − `confidence`.

    Parameters
    ----------
    threshold : float
        The most that a row may cost on average, such as the `risk_bound` of a certificate
        without weights or a class prior. The two chances of error then add.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        As in `expected_cost`. None takes the `costs` given to `update`, or else 0-1 cost.
    confidence : float, default=0.95
        The chance of never raising a false alarm.
    min_cost : float, optional
        A limit that no per-example cost ever goes under; 0 by default.
    classes : array-like, optional
        All the labels, sorted. Unlabelled costs need them, unless the first rows show all.

    Attributes
    ----------
    alarm_ : bool
        Whether the alarm has come. It stays on.
    alarm_row_ : int or None
        How many rows had been seen by the end of the `update` in which it came.
    n_seen_, n_unmeasured_ : int
        Rows seen, and those of them whose cost was NaN, which count as `min_cost`.
    mean_cost_ : float
        Their mean cost (of groups, with `groups`): an estimate.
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

    _differs_from_log = False

    def __init__(
        self,
        threshold: float,
        *,
        cost_matrix: Any = None,
        confidence: float = 0.95,
        min_cost: float | None = None,
        classes: Any = None,
    ) -> None:
        error_probability(confidence, 1, "betting")
        for name, value in [("threshold", threshold), ("min_cost", min_cost or 0.0)]:
            if not np.isfinite(check_scalar(value, name, Real)):
                raise ValueError(f"{name} must be a finite number, got {value!r}.")
        self.threshold = threshold
        self.cost_matrix = cost_matrix
        self.confidence = confidence
        self.min_cost = min_cost
        self.classes = classes
        self.alarm_row_: int | None = None
        self.n_seen_, self.mean_cost_, self.evidence_ = 0, np.nan, 1.0
        self.n_unmeasured_, self._had_costs = 0, False
        self.history_ = np.empty((0, 3))
        self._log_wealth, self._unstarted = np.full(len(_STAKES), -np.inf), 1.0
        self._n_units, self._total_cost, self._is_grouped = 0, 0.0, False
        self._known: list[Any] = []

    @property
    def alarm_(self) -> bool:
        return self.alarm_row_ is not None

    def update(
        self, y: Any, decisions: Any, *, costs: Any = None, groups: Any = None, X: Any = None
    ) -> Self:
        """Take the next rows, in any order. Bad input changes nothing.

        Each call is one look, so the alarm can come only as often as this is called.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K), or LoggedCosts
            True labels, a log or, with ``cost_matrix="precomputed"``, the cost table.
        decisions : array-like of shape (n,)
            The action taken on each row. One row may come as a label and an action.
        costs : array-like of shape (n, K), optional
            Per-example costs beside labels. One that is NaN counts as `min_cost`.
        groups : array-like of shape (n,), optional
            The independent unit of each row. A group counts once, and must arrive in one call.
        X : array-like, optional
            The rows themselves, when `cost_matrix` is a formula of them.

        Returns
        -------
        self
            The monitor.
        """
        if np.ndim(decisions) == 0:
            y, decisions = y if isinstance(y, LoggedCosts) else [y], [decisions]
            costs = None if costs is None else [costs]
        if n_rows(decisions) == n_rows(y) == 0:
            return self
        check_same_rows(decisions, "decisions", y=y, groups=groups)
        units = units_of(groups, n_rows(decisions))
        paid, least = self._paid(y, decisions, costs, X, units)
        is_measured = ~np.isnan(paid)
        paid = np.where(is_measured, paid, least)
        if groups is not None:
            paid = np.bincount(units, paid) / np.bincount(units)
        self.n_seen_ += len(is_measured)
        self.n_unmeasured_ += int(np.count_nonzero(~is_measured))
        self._bet(np.sort(paid), least)
        self._is_grouped |= groups is not None
        self._had_costs = costs is not None
        return self

    def __repr__(self) -> str:
        limit = f"the threshold of {self.threshold:.4g}"
        if not self.n_seen_:
            return f"No rows have been seen yet against {limit}."
        mean = f"{self.mean_cost_:.4g}{basis(self._is_grouped, False)}"
        seen = f"The mean cost of the {self.n_seen_:,} rows seen is {mean}."
        if self.n_unmeasured_:
            seen += f" That counts {self.n_unmeasured_:,} unmeasured costs as the least possible."
        if self._differs_from_log:
            seen += " That is estimated from a log, at the least possible where it could not try."
        if not self.alarm_:
            return f"No alarm: nothing shows a rise above {limit}. {seen}"
        return (
            f"Alarm at row {self.alarm_row_:,}: with {100 * self.confidence:.12g}% confidence, the "
            f"expected cost has been above {limit}, if rows (or groups) are independent. {seen}"
        )

    def _paid(
        self, y: Any, decisions: Any, costs: Any, X: Any, units: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Each row's cost, which may be NaN, and the least that one can cost."""
        if self.n_seen_ and self._had_costs != (costs is not None):
            raise ValueError(
                "Pass costs= in every update or in none: the costs must stay the same."
            )
        spec = self._spec(y, decisions, costs)
        table = spec.table(y, costs, X)
        columns = spec.allowed_columns(decisions, table)
        least = (self.min_cost or 0.0) if spec.matrix is None else float(spec.matrix.min())
        check_min_cost(np.where(np.isnan(table), least, table), least)
        if self.threshold <= least:
            raise ValueError(f"threshold must be above the least possible cost, {least:g}.")
        log = spec.log(y)
        paid = chosen(table, columns) if log is None else self._logged(log, columns, least, units)
        self._known = [] if spec.outcomes is None else plain(spec.outcomes)
        return paid, least

    def _logged(self, log: LoggedCosts, columns: np.ndarray, least: float, units: Any) -> Any:
        """Until a decision differs from the log's, this may be its own rule: no weights then."""
        if not may_be_logged(log, columns):
            shares = 1 / np.bincount(units)[units]
            refuse_contradiction(log, columns, shares, units, "the rule's action")
            self._differs_from_log = True
        if self._differs_from_log and may_be_of_x(log, columns, units):
            return doubly_robust(log, columns, least)
        return log.cost

    def _spec(self, y: Any, decisions: Any, costs: Any) -> CostSpec:
        stated = self.cost_matrix if costs is None else costs
        known = self._known if self.classes is None else plain(self.classes)
        if isinstance(y, LoggedCosts):  # A small batch may not show the action decided.
            named = CostSpec.resolve(self.cost_matrix, y, costs).actions
            taken = read_decisions(decisions, "decisions").distinct
            others = taken if self.classes is None else np.asarray(self.classes)
            refuse_near_misses(others, named)
            refuse_unrelated(others, named, "the decisions", len(y))
            return CostSpec(
                sorted_labels(plain(named) + plain(others[positions(others, named) < 0]))
            )
        if not known and isinstance(stated, list | tuple | np.ndarray) and np.ndim(stated) == 2:
            seen = {
                *plain(read_truths(y).distinct),
                *plain(read_decisions(decisions, "decisions").distinct),
            }
            if len(seen) < np.shape(stated)[1]:
                raise ValueError(
                    f"These rows show only the labels {sorted(seen, key=str)}, so it is unclear "
                    f"which {np.shape(stated)[1]} the costs stand for. Pass classes=model.classes_ "
                    "to CostMonitor."
                )
        spec = CostSpec.resolve(self.cost_matrix, y, costs, known or None, decisions)
        strangers = plain(spec.actions[positions(spec.actions, known) < 0])
        if self.classes is not None and spec.zero_one and strangers:
            raise ValueError(
                f"The label {strangers[0]!r} is none of the classes {known}. Leave out the rows "
                "whose outcome is not known."
            )
        return spec

    def _bet(self, paid: np.ndarray, least: float) -> None:
        """Bets start and are looked at only between calls, so the order within one is no matter."""
        # What starts now must not depend on this batch, whose size may follow its costs.
        unstarted = _LATER_SHARE / np.sqrt(1 + (self._n_units + 1) / _START_SCALE)
        gains = (paid - self.threshold) / (self.threshold - least)
        growth = np.array([np.log1p(stake * gains).sum() for stake in _STAKES])
        started = np.log(self._unstarted - unstarted)
        self._log_wealth = np.logaddexp(self._log_wealth, started) + growth
        self._unstarted, each = unstarted, self._log_wealth - np.log(len(_STAKES))
        log_evidence = np.logaddexp.reduce([*each, np.log(unstarted)])
        if log_evidence >= -np.log(1 - self.confidence) and not self.alarm_:
            self.alarm_row_ = self.n_seen_
        self._n_units = self._n_units + len(paid)
        self._total_cost = self._total_cost + float(paid.sum())
        self.mean_cost_ = self._total_cost / self._n_units
        self.evidence_ = float(np.exp(min(log_evidence, 700)))
        self.history_ = np.vstack([self.history_, [self.n_seen_, self.mean_cost_, log_evidence]])
        if len(self.history_) > _MOST_POINTS:
            steps = np.linspace(0, self.n_seen_, _MOST_POINTS // 2)
            self.history_ = self.history_[np.unique(np.searchsorted(self.history_[:, 0], steps))]
