"""Watching a deployed rule's cost, with any number of looks (docs/theory.md, "Monitoring")."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar, gen_batches

from skcalib.costs.labels import encode, plain
from skcalib.costs.matrix import refuse_unrelated
from skcalib.costs.spec import CostSpec, chosen, is_precomputed
from skcalib.costs.tables import check_same_rows, n_rows
from skcalib.guarantees.assumptions import check_min_cost
from skcalib.guarantees.confidence import error_probability
from skcalib.guarantees.evidence import allowed_columns
from skcalib.utils.formats import Stored

#: The best stake is about the rise times the threshold over the variance; one of these is near it.
_STAKES = 0.9 * 0.45 ** np.arange(10)
#: Half of the bets start on the first row, since a rule most often fails at its launch. Of the
#: rest, a share of (1 + t/_START_SCALE)^(−1/2) is still to start after t rows.
_LATER_SHARE = 0.5
_START_SCALE = 100
#: The history is thinned by half whenever it grows past this, which keeps memory constant.
_MOST_POINTS = 512
_BLOCK_ROWS = 4096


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
        The labels that unlabelled costs stand for, in sorted order, unless the first rows show all.

    Attributes
    ----------
    alarm_ : bool
        Whether the alarm has come. It stays on.
    alarm_row_ : int or None
        How many rows had been seen when it came; with `groups`, by the end of that call.
    n_seen_, n_unmeasured_ : int
        Rows seen, and those of them whose cost was NaN, which count as `min_cost`.
    mean_cost_ : float
        Their mean cost (of groups, with `groups`): an estimate.
    evidence_ : float
        The latest evidence of a rise. The alarm comes when it reaches 1 / (1 − `confidence`).
    history_ : ndarray of shape (at most 512, 3)
        At even steps: rows seen, their mean cost, and the natural log of the evidence.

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
        self._log_wealth = np.full(len(_STAKES), -np.inf)
        self._n_units, self._total_cost, self._stride = 0, 0.0, 1

    @property
    def alarm_(self) -> bool:
        return self.alarm_row_ is not None

    def update(
        self, y: Any, decisions: Any, *, costs: Any = None, groups: Any = None, X: Any = None
    ) -> Self:
        """Take the next rows, in the order in which they were decided. Bad input changes nothing.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K)
            True labels or, with ``cost_matrix="precomputed"``, the cost table.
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
            y, decisions, costs = [y], [decisions], None if costs is None else [costs]
        if n_rows(decisions) == n_rows(y) == 0:
            return self
        check_same_rows(decisions, "decisions", y=y, groups=groups)
        paid, least = self._paid(y, decisions, costs, X)
        rows, is_measured = np.arange(1, len(paid) + 1), ~np.isnan(paid)
        paid = np.where(is_measured, paid, least)
        if groups is not None:
            # In random order: by first appearance, large groups would come first.
            unit = encode(groups)[1]
            means = np.bincount(unit, paid) / np.bincount(unit)
            paid = np.random.default_rng(self._n_units).permutation(means)
            rows = np.full(len(paid), len(unit))
        for block in gen_batches(len(paid), _BLOCK_ROWS):
            self._bet(paid[block], self.n_seen_ + rows[block], least)
        self.n_seen_ += n_rows(decisions)
        self.n_unmeasured_ += int(np.count_nonzero(~is_measured))
        self._had_costs = costs is not None
        return self

    def __repr__(self) -> str:
        limit = f"the threshold of {self.threshold:.4g}"
        if not self.n_seen_:
            return f"No rows have been seen yet against {limit}."
        seen = f"The mean cost of the {self.n_seen_:,} rows seen is {self.mean_cost_:.4g}."
        if self.n_unmeasured_:
            seen += f" That counts {self.n_unmeasured_:,} unmeasured costs as the least possible."
        if not self.alarm_:
            return f"No alarm: nothing shows a rise above {limit}. {seen}"
        return (
            f"Alarm at row {self.alarm_row_:,}: with {100 * self.confidence:.12g}% confidence, the "
            f"expected cost has been above {limit}, if rows (or groups) are independent. {seen}"
        )

    def _paid(self, y: Any, decisions: Any, costs: Any, X: Any) -> tuple[np.ndarray, float]:
        """Each row's cost, which may be NaN, and the least that one can cost."""
        if self.n_seen_ and self._had_costs != (costs is not None):
            raise ValueError(
                "Pass costs= in every update or in none: the costs must stay the same."
            )
        spec = self._spec(y, decisions, costs)
        if spec.zero_one:
            refuse_unrelated(y, decisions)
        table = spec.table(y, costs, X)
        paid = chosen(table, allowed_columns(spec, table, decisions))
        least = (self.min_cost or 0.0) if spec.matrix is None else float(spec.matrix.min())
        check_min_cost(np.where(np.isnan(table), least, table), least)
        if self.threshold <= least:
            raise ValueError(f"threshold must be above the least possible cost, {least:g}.")
        self.classes = spec.outcomes if self.classes is None and not spec.zero_one else self.classes
        return paid, least

    def _spec(self, y: Any, decisions: Any, costs: Any) -> CostSpec:
        classes, stated = self.classes, self.cost_matrix if costs is None else costs
        is_labelled = (
            is_precomputed(stated) or hasattr(stated, "columns") or hasattr(stated, "items")
        )
        if classes is None and stated is not None and not is_labelled:
            seen, size = plain([*encode(y)[0], *encode(decisions)[0]]), np.shape(stated)[-1]
            if len(set(seen)) < size:
                raise ValueError(
                    f"These rows show only the labels {sorted(set(seen), key=str)}, so it is "
                    f"unclear which {size} the costs stand for. Pass classes=model.classes_ to "
                    "CostMonitor."
                )
        known = encode(decisions)[0] if classes is None or stated is None else classes
        return CostSpec.resolve(self.cost_matrix, y, costs, known)

    def _bet(self, paid: np.ndarray, rows: np.ndarray, least: float) -> None:
        times = self._n_units + np.arange(len(paid) + 1)
        unstarted = np.where(times > 0, _LATER_SHARE / np.sqrt(1 + times / _START_SCALE), 1.0)
        gains = (paid - self.threshold) / (self.threshold - least)
        growth = np.cumsum(np.log1p(np.outer(_STAKES, gains)), axis=1)
        # W ← (W + started)·factor on every row, as a running sum in logarithms.
        started = np.log(-np.diff(unstarted)) - np.c_[np.zeros(len(_STAKES)), growth[:, :-1]]
        wealth = growth + np.logaddexp.accumulate(np.c_[self._log_wealth, started], axis=1)[:, 1:]
        top = np.maximum(wealth.max(axis=0), 0.0)
        log_evidence = top + np.log(
            np.exp(wealth - top).mean(axis=0) + unstarted[1:] * np.exp(-top)
        )
        alarms = np.flatnonzero(log_evidence >= -np.log(1 - self.confidence))
        if alarms.size and not self.alarm_:
            self.alarm_row_ = int(rows[alarms[0]])
        means = (self._total_cost + np.cumsum(paid)) / times[1:]
        self._record(np.c_[rows, means, log_evidence], times[1:])
        self._log_wealth, self._n_units = wealth[:, -1].copy(), int(times[-1])
        self._total_cost += float(paid.sum())
        self.mean_cost_, self.evidence_ = (
            float(means[-1]),
            float(np.exp(min(log_evidence[-1], 700))),
        )

    def _record(self, points: np.ndarray, times: np.ndarray) -> None:
        self.history_ = np.vstack([self.history_, points[times % self._stride == 0]])
        while len(self.history_) > _MOST_POINTS:
            self.history_, self._stride = self.history_[1::2].copy(), 2 * self._stride
