"""Evidence from a log, where each cost stands for the rows like it (docs/theory-logs.md)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs import importance
from skcalib.costs.log import LoggedCosts
from skcalib.costs.spec import CostSpec
from skcalib.costs.table import chosen
from skcalib.data.splitting import units_of
from skcalib.guarantees.confidence.ceilings import ceiling_for, pilot_size, raised
from skcalib.guarantees.confidence.sample import Extent, Sample
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.options import Options
from skcalib.inputs.labels import plain

_AS_RECORDED = (
    "each action was drawn with the chance that the log states, as recorded then and not estimated "
    "later, by a rule that was not still learning from these rows"
)


class Reading(NamedTuple):
    """Values whose means bracket a rule's cost, and how far they may leave the costs' range."""

    most: np.ndarray
    least: np.ndarray
    over: float = 0.0
    under: float = 0.0
    is_of_x: bool = False


def evidence_of(
    spec: CostSpec, table: np.ndarray, y: Any, decisions: Any, options: Options, rule: str
) -> Evidence:
    """The evidence that the decisions alone give, from labels, a table or a log."""
    found = Evidence.of(spec, table, y, decisions, options, rule)
    if (log := spec.log(y)) is None:
        return found
    _check_options(options)
    importance.refuse_inverse_weights(log, found.sample.weights)
    own: dict[str, Any] = vars(found) | {"assumptions": (*found.assumptions, _AS_RECORDED)}
    evidence = LoggedEvidence(**own, log=log, units=units_of(options.groups, len(log)))
    for at in np.flatnonzero(~log.is_known).tolist():
        name = f"the action {plain(spec.actions)[at]!r}"
        evidence.refuse_contradiction(np.full_like(found.columns, at), name)
    evidence.refuse_contradiction(found.columns, "the rule's action")
    return evidence


@dataclass(frozen=True, kw_only=True)
class LoggedEvidence(Evidence):
    """A few pilot units choose the guesses and ceilings, and the bounds use the others."""

    log: LoggedCosts
    units: np.ndarray
    #: The (n, K) costs that the model predicts, if it does.
    predicted: np.ndarray | None = None

    is_complete = False

    def against(self, baseline: Any, name: str = "the baseline's decisions") -> Evidence:
        found = super().against(baseline, name)
        if (columns := found.baseline.columns) is None:
            return found
        if found.baseline.constants is None and importance.may_be_logged(self.log, columns):
            return super().against(baseline, "the logging rule")
        self.refuse_contradiction(columns, "the baseline's action")
        return found

    def refuse_contradiction(self, columns: np.ndarray, name: str) -> None:
        """Raise if the log took these actions much more or less often than it says."""
        if not importance.may_be_logged(self.log, columns) or not np.ptp(columns):
            tests = len(self.spec.actions) + 2
            shares = self.sample.shares
            importance.refuse_contradiction(self.log, columns, shares, self.units, name, tests)

    def estimates(self, columns: np.ndarray, *, at_best: bool = False) -> np.ndarray:
        guesses = self._action_means[columns] if self._guesses is None else self._guess(columns)
        gap = self._range[0 if at_best else 1]
        return importance.estimated_costs(self.log, columns, guesses, gap, self.sample.shares)

    def mean_cost(self, columns: np.ndarray, *, at_best: bool = False) -> float:
        return float(np.clip(super().mean_cost(columns, at_best=at_best), *self._range))

    def cost_interval(self, error: float) -> tuple[float, float]:
        (low, high), readings = self._range, self._readings(self.columns)
        most = max(self._upper(each.most, high + each.over, error) for each in readings)
        least = min(-self._upper(-each.least, each.under - low, error) for each in readings)
        return float(np.clip(least, low, high)), float(np.clip(most, low, high))

    def mean_surplus(self, first: np.ndarray, second: np.ndarray) -> float:
        """At its least, where either rule takes an action that had no chance."""
        values = self.estimates(first, at_best=True) - self.estimates(second)
        if not any(importance.may_be_logged(self.log, each) for each in (first, second)):
            values *= first != second
        spread = self.cost_range.widest
        return float(np.clip(self.sample.mean(values), -spread, spread))

    def n_uncompared(self, first: np.ndarray, second: np.ndarray) -> int:
        gaps = (importance.untried(self.log, each, self.sample.shares) for each in (first, second))
        differ = first != second
        return int(np.clip(sum(each @ differ for each in gaps), 0, differ.sum()))

    def surplus(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # The logging rule agrees with another only on some draws, so no row cancels against it.
        pairs = product(self._readings(first), self._readings(second))
        agree = first == second
        return np.max(
            [np.where(agree & (a.is_of_x == b.is_of_x), 0.0, a.most - b.least) for a, b in pairs],
            axis=0,
        )

    def reach(self, first: np.ndarray, second: np.ndarray) -> Extent:
        # Two rules that differ cannot both have been tried on one row, so only one overshoots.
        over = [each.over for each in self._readings(first)]
        under = [each.under for each in self._readings(second)]
        return self.cost_range.widest + max(*over, *under)

    def upper(self, values: np.ndarray, reach: Extent, error: float) -> float:
        return min(self._upper(values, float(reach), error), self.cost_range.widest)

    def coverage(self) -> dict[str, Any]:
        """The fields of a certificate that say how well the log covers the rule."""
        log, columns, shares = self.log, self.columns, self.sample.shares
        weights, is_open = shares, np.zeros(len(columns), bool)
        if not importance.may_be_logged(log, columns):
            weights = shares * importance.importances(log, columns)
            is_open = np.isnan(log.chances[:, 0]) & (importance.least_chances(log, columns) == 0)
        weights = np.bincount(self.units, weights)
        return {
            "n_effective": float(weights.sum() ** 2 / (weights @ weights or 1.0)),
            "untried_share": self.sample.mean(importance.untried(log, columns, shares)),
            "untried_is_estimate": bool(is_open.any()),
        }

    def _readings(self, columns: np.ndarray) -> list[Reading]:
        """As the logging rule, as a rule of X or, if few draws were random, as both."""
        log, (low, high), readings = self.log, self._range, []
        if importance.may_be_logged(log, columns):
            readings.append(Reading(log.cost, log.cost))
        if importance.may_be_of_x(log, columns, self.units):
            guesses, least = self._guess(columns), importance.least_chances(log, columns)
            size, pilot = self._rest.n_units, self._pilot
            top = ceiling_for(guesses[pilot], least[pilot], low, high, size)
            bottom = -ceiling_for(-guesses[pilot], least[pilot], -high, -low, size)
            most = importance.doubly_robust(log, columns, raised(guesses, least, high, top))
            fewest = importance.doubly_robust(log, columns, -raised(-guesses, least, -low, -bottom))
            readings.append(Reading(most, fewest, top - high, low - bottom, is_of_x=True))
        return readings

    def _guess(self, columns: np.ndarray) -> np.ndarray:
        """The model's costs, or else the pilot's mean for the rule. The other rows have no say."""
        if self._guesses is not None:
            return chosen(self._guesses, columns)
        costs, is_own = self.log.cost[self._tried], (columns == self.log.columns)[self._tried]
        start = costs.mean() if len(costs) else np.mean(self._range)
        return np.full(len(columns), (start + costs[is_own].sum()) / (1 + is_own.sum()))

    def _upper(self, values: np.ndarray, top: float, error: float) -> float:
        values = values[~self._pilot]
        # Gaffke's bound and the mixture of bets do not depend on the lower end.
        return self._rest.upper(values, min(values.min(), top - self.cost_range.widest), top, error)

    @property
    def _range(self) -> tuple[float, float]:
        return float(self.cost_range.low), float(self.cost_range.high)

    @cached_property
    def _guesses(self) -> np.ndarray | None:
        """The model's costs, if they beat a constant on the pilot."""
        if self.predicted is None or not len(costs := self.log.cost[self._tried]):
            return None
        guesses = np.clip(self.predicted, *self._range)
        errors = chosen(guesses, self.log.columns)[self._tried] - costs
        return guesses if np.mean(np.square(errors)) < costs.var() else None

    @cached_property
    def _action_means(self) -> np.ndarray:
        return importance.action_means(self.log, self.sample.shares)

    @cached_property
    def _pilot(self) -> np.ndarray:
        count = self.sample.n_units
        drawn = np.random.default_rng(0).permutation(count)
        return (drawn < pilot_size(count, len(self.spec.actions)))[self.units]

    @cached_property
    def _tried(self) -> np.ndarray:
        return self._pilot & ~self.log.is_known[self.log.columns]

    @cached_property
    def _rest(self) -> Sample:
        return self.sample.given(~self._pilot)


def _check_options(options: Options) -> None:
    if options.cells is not None or options.states_regret:
        raise ValueError(
            "A log shows one cost on each row, so it bounds neither a surrogate regret nor the "
            "excess on cells. Leave out cells, surrogate_regret, reference_regret and "
            "conditional_costs."
        )
    if options.method != "gaffke" and (
        options.method != "betting" or options.sample_weight is not None
    ):
        raise ValueError(f"method={options.method!r} does not cover this log: leave it out.")
