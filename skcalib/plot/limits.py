"""What a limit costs."""

import warnings
from textwrap import fill
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator

from skcalib.decisions.limit import Limit, MaxRate, read_limits
from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import decisions, find_multipliers
from skcalib.decisions.subgroups import Subgroups
from skcalib.estimators.constrained import ConstrainedClassifier
from skcalib.estimators.forecasts import estimates, max_rates_for, needs_probabilities
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.metrics.record import Record
from skcalib.models.layers import unwrap
from skcalib.models.running import decisions_of
from skcalib.plot.axes import axes_for

_N_LEVELS = 30


class LimitCostDisplay:
    """The cost of the cheapest rule at each level of one limit, with any other limits kept.

    Everything drawn is an estimate: each rule just meets its level on the rows that measure its
    cost. A certified rule needs some margin, so it lies a little to the strict side.

    Parameters
    ----------
    limit : Limit
        The limit that varies. Its own level is marked.
    levels, costs : array-like of shape (n_levels,)
        The mean cost at each level; NaN where no rule was found.
    unlimited_cost : float
        The mean cost without any limit.
    rule : (rate, cost), optional
        Where a fitted rule lies.

    Attributes
    ----------
    ax_, figure_, line_
        The matplotlib objects, after `plot`.
    """

    def __init__(
        self,
        limit: Limit,
        levels: Any,
        costs: Any,
        unlimited_cost: float,
        rule: tuple[float, float] | None = None,
    ) -> None:
        self.limit = limit
        self.levels = levels
        self.costs = costs
        self.unlimited_cost = unlimited_cost
        self.rule = rule

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Any,
        y: Any,
        *,
        limits: Any = None,
        vary: int = 0,
        levels: Any = None,
        sample_weight: Any = None,
        costs: Any = None,
        ax: Any = None,
    ) -> Self:
        """Trace the cost on rows that the model was not fitted on.

        Parameters
        ----------
        model : fitted ConstrainedClassifier, or one of our estimators with `predict_costs`
            The second kind helps to choose the levels beforehand.
        X, y, sample_weight, costs
            The rows, as for `score`. Rows that help to choose a level cannot certify it too.
        limits : list of Limit, optional
            By default, those of the `ConstrainedClassifier`.
        vary : int, default=0
            The position in `limits` of the one that varies.
        levels : array-like, optional
            By default, from a strict level to one that no longer binds.
        ax : matplotlib axes, optional
            Where to draw.

        Returns
        -------
        LimitCostDisplay
            The display, drawn.
        """
        rule, X = unwrap(model, X)
        if isinstance(rule, ConstrainedClassifier):
            rule.cost_spec()  # Raises if it is not fitted.
            plug_in, limits = rule.estimator_, rule.limits if limits is None else limits
        else:
            plug_in = PlugInCostClassifier(FrozenEstimator(rule)).fit(X, y)
        limits, spec = read_limits(limits), plug_in.cost_spec()
        if vary not in range(len(limits)):
            raise ValueError(f"vary={vary!r} is not a position in limits={list(limits)}.")
        table, labels = spec.table(y, costs, X), spec.labels(y)
        if plug_in.has_seen(X, y):
            message = "The model was fitted on these rows, so the limit will look too cheap."
            warnings.warn(message, UserWarning, stacklevel=2)
        limit, max_rates = limits[vary], max_rates_for(plug_in, limits)
        own = Record.of(spec, table, y, decisions_of(rule, X, spec, table), sample_weight)
        expected, probabilities = estimates(plug_in, X, needs_probabilities(limits))
        labels = np.zeros(len(table), int) if labels is None else labels
        subgroups, expected = Subgroups.of(limits, X), np.where(table == np.inf, np.inf, expected)
        rows = Forecasts(expected, probabilities, labels, own.weights, subgroups.members(X))
        parts = list(map(subgroups.split, limits, max_rates, strict=True))
        varied, level = parts.pop(vary), max_rates[vary].level
        others = [max_rate for each in parts for max_rate in each]

        def flipped(rates: Any) -> Any:
            return rates if limit.is_at_most else 1 - rates

        def cost(columns: np.ndarray | None) -> float:
            return np.nan if columns is None else own.of_rule(columns).mean_cost()

        if levels is None:
            free = _rate(varied, rows, _cheapest(rows, others))
            low, high = np.fmin(level, free), np.fmax(level, free)
            levels = flipped(np.linspace(low / 4, min(1.2 * high, 1), _N_LEVELS))
        levels = np.sort(np.asarray(levels, dtype=np.float64))
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"levels must be rates from 0 to 1, got {levels.tolist()}.")
        curve = [
            cost(_cheapest(rows, [*others, *(each._replace(level=b) for each in varied)]))
            for b in flipped(levels)
        ]
        point = flipped(_rate(varied, rows, own.columns)), own.mean_cost()
        is_certified = isinstance(rule, ConstrainedClassifier)
        unlimited = cost(_cheapest(rows, []))
        return cls(limit, levels, np.array(curve), unlimited, point if is_certified else None).plot(
            ax
        )

    def plot(self, ax: Any = None) -> Self:
        """Draw on `ax`, or on new axes."""
        ax = axes_for(self, ax)
        percents, costs = 100 * np.asarray(self.levels), np.asarray(self.costs)
        (self.line_,) = ax.plot(percents, costs, ".-", label="Cheapest rule at that level")
        ax.axhline(self.unlimited_cost, color="0.4", ls=":", label="Without any limit")
        ax.axvline(100 * self.limit.level, color="C3", ls="--", lw=1, label="Stated level")
        if self.rule is not None:
            ax.plot(100 * self.rule[0], self.rule[1], "o", color="C1", label="The fitted rule")
        if np.isnan(costs).any():
            on_axis = {"transform": ax.get_xaxis_transform(), "color": "0.4"}
            missing = percents[np.isnan(costs)]
            ax.plot(missing, np.full(len(missing), 0.97), "x", label="No rule found", **on_axis)
        side = "most" if self.limit.is_at_most else "least"
        label = fill(f"Limit: at {side} this % {self.limit.subject()}", 70, max_lines=3)
        ax.set_xlabel(label, parse_math=False, usetex=False)
        ax.set_ylabel("Mean cost (estimate)")
        ax.grid(alpha=0.3)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return self


def _cheapest(rows: Forecasts, max_rates: list[MaxRate]) -> np.ndarray | None:
    gauges = [Gauge.of(max_rate, rows) for max_rate in max_rates]
    found = find_multipliers(rows, gauges, 0.0)
    return None if found is None else decisions(rows, gauges, found)


def _rate(max_rates: list[MaxRate], rows: Forecasts, columns: np.ndarray | None) -> float:
    """That of the worst subgroup."""
    if columns is None:
        return np.nan
    rates = []
    for max_rate in max_rates:
        own = rows.rows_of(max_rate)
        trials, events = np.array(max_rate.rows(rows.labels, columns))[:, own] @ rows.shares[own]
        rates += [events / trials] if trials else []
    return max(rates, default=np.nan)
