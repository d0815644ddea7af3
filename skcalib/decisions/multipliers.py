"""The cheapest rule that keeps a chosen margin inside every limit, on rows with known labels.

A limit is linear in the rule, so such a rule is the plug-in rule for the costs plus a multiple of
each limit's indicator (docs/theory-limits.md). Nothing here is a guarantee: it only proposes rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit, ndtri

from skcalib.decisions.limit import Ceiling

# A model may give a class no chance. With this floor, a large multiplier still moves that row.
_LEAST_PROBABILITY = 1e-6
# The model's own estimate of a miss rate counts as this many rows. It carries the search on where
# no labelled row is missed any more.
_MODEL_ROWS = 5
# A penalty on P(truth | action) favours the rows under an offset, in theory the limit's level. An
# overconfident model needs a lower one, so these shares of the level are tried in turn.
_OFFSETS = (1.0, 0.5, 0.25, 0.0)
# In standard errors: far below the noise in any margin.
_TOLERANCE = 0.1
# An ascent ends after `_PATIENCE` sweeps that bring no gain. Either the limits conflict, or a weak
# model's rows are being passed to and fro in tiny steps, so it is tried again from far larger
# multipliers.
_MAX_SWEEPS, _PATIENCE = 30, 4
_RESTARTS = (1.0, 30.0, 1000.0)


@dataclass(frozen=True)
class Forecasts:
    """A model's forecasts for rows that it was not fitted on, with their labels and weights.

    `costs` is (n, K), infinite where an action is ruled out. `labels` index the columns of
    `probabilities`; when no limit names a truth, one column of ones will do.
    """

    costs: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    shares: np.ndarray

    def decide(self, penalty: np.ndarray) -> np.ndarray:
        """The column of each row, when `penalty` (outcomes by actions) is added to the costs."""
        return (self.costs + self.probabilities @ penalty).argmin(axis=1)


class Multiplier(NamedTuple):
    """How hard one limit pushes its actions away."""

    size: float = 0.0
    offset: float = 0.0

    def times(self, factor: float) -> "Multiplier":
        """The same push, `factor` times as hard."""
        return Multiplier(factor * self.size, self.offset)

    def penalty(self, ceiling: Ceiling, n_outcomes: int) -> np.ndarray:
        """What it adds to the cost matrix."""
        return self.size * np.outer(_by_outcome(ceiling, n_outcomes) - self.offset, ceiling.actions)


@dataclass(frozen=True)
class Gauge:
    """One limit's margin: how safely a rule would pass its test, in standard errors.

    At a margin of 0 it would pass half of the time. Margins are measured in log odds, so that they
    keep growing as a rate nears 0.
    """

    ceiling: Ceiling
    #: Each row's chance of the limit's truth, by the model.
    chance: np.ndarray
    #: What each row adds to the events and to the trials if it takes one of the limit's actions.
    per_row: np.ndarray
    #: The events and trials when no row does.
    base: np.ndarray
    #: Trials in the test for each of those here.
    scale: float
    #: The test's critical value, and the noise here and in the test over that in the test alone.
    critical: float
    noise: float

    @classmethod
    def of(cls, ceiling: Ceiling, rows: Forecasts, scale: float = 1.0, error: float = 0.5) -> Self:
        """The gauge for a test on `scale` times as many rows, at this error probability.

        At the defaults, a margin of 0 just meets the limit on these rows.
        """
        chance = rows.probabilities @ _by_outcome(ceiling, rows.probabilities.shape[1])
        shares, true = rows.shares / rows.shares.mean(), ceiling.outcomes[rows.labels]
        if ceiling.given_action:
            # One more event, so that an action that is hardly ever taken does not look safe.
            per_row, base = np.array([shares * true, shares]), np.ones(2)
        else:
            events = _scaled(shares * true, true.sum()) + _scaled(shares * chance, _MODEL_ROWS)
            trials = max(true.sum(), 0.5)
            per_row = np.array([_scaled(events, trials), np.zeros(len(events))])
            base = np.array([0.0, trials])
        return cls(ceiling, chance, per_row, base, scale, -ndtri(error), np.sqrt(1 + scale))

    def counts(self, columns: np.ndarray) -> np.ndarray:
        """The events and the trials under these decisions."""
        return self.base + self.per_row @ self.ceiling.actions[columns]

    def margin(self, counts: np.ndarray) -> np.ndarray:
        """The margin for these events and trials."""
        level, tested = self.ceiling.level, counts[1] * self.scale
        # The largest rate that passes. Under a tenth of the level the normal approximation fails.
        passing = level - self.critical * np.sqrt(level * (1 - level) / tested)
        passing = np.clip(passing, level / 10, 1 - 1e-9)
        information = np.maximum(tested * passing * (1 - passing), 0.5)
        rate = np.clip(counts[0] / counts[1], 1e-15, 1 - 1e-15)
        return (logit(passing) - logit(rate)) * np.sqrt(information) / self.noise

    def grown(self, factor: float) -> Self:
        """The gauge for a test, and a search, on `factor` times as many rows."""
        return replace(self, scale=self.scale * factor)


def find_multipliers(
    rows: Forecasts,
    gauges: Sequence[Gauge],
    margins: float | np.ndarray,
    start: Sequence[Multiplier] = (),
) -> list[Multiplier] | None:
    """The least multipliers that give each limit its margin; None if none are found."""
    costs, margins = np.ascontiguousarray(rows.costs.T), np.broadcast_to(margins, len(gauges))
    found = list(start) or [Multiplier()] * len(gauges)
    for factor in _RESTARTS:
        found, is_feasible = _ascend(costs, gauges, margins, [m.times(factor) for m in found])
        if is_feasible or not found:
            break
    return found if is_feasible else None


def decisions(
    rows: Forecasts, gauges: Sequence[Gauge], multipliers: Sequence[Multiplier]
) -> np.ndarray:
    """The column of each row under these multipliers."""
    return _penalised(rows.costs.T, gauges, multipliers).argmin(axis=0)


def _ascend(
    costs: np.ndarray, gauges: Sequence[Gauge], margins: np.ndarray, found: list[Multiplier]
) -> tuple[list[Multiplier], bool]:
    """Coordinate ascent on the dual, with momentum. It returns nothing if a line search fails."""
    previous, feasible, shortfalls = found, None, []
    for sweep in range(_MAX_SWEEPS):
        momentum = max(sweep - 1, 0) / (sweep + 2)
        found, previous = _extrapolated(previous, found, momentum), found
        for index, gauge in enumerate(gauges):
            found[index] = Multiplier()
            least = _least_multiplier(_penalised(costs, gauges, found), gauge, margins[index])
            if least is None:
                return feasible or [], feasible is not None
            found[index] = least
        columns = _penalised(costs, gauges, found).argmin(axis=0)
        spare = np.array([gauge.margin(gauge.counts(columns)) for gauge in gauges]) - margins
        shortfalls.append(-spare.min(initial=0.0))
        if shortfalls[-1] <= _TOLERANCE:
            # One limit may have eased another, whose multiplier is then too large.
            is_tight = all(s <= _TOLERANCE or not m.size for s, m in zip(spare, found, strict=True))
            if is_tight or feasible is not None or len(gauges) == 1:
                return found, True
            feasible = found
        elif sweep - np.argmin(shortfalls) >= _PATIENCE:
            break
    return feasible or found, feasible is not None


def _least_multiplier(costs: np.ndarray, gauge: Gauge, margin: float) -> Multiplier | None:
    """An exact line search: as the multiplier grows, each row changes sides at most once."""
    actions = gauge.ceiling.actions
    gain = costs[~actions].min(axis=0, initial=np.inf) - costs[actions].min(axis=0, initial=np.inf)
    inside = gain > 0
    ties = np.flatnonzero(gain == 0)
    inside[ties] = actions[costs[:, ties].argmin(axis=0)]
    counts = gauge.base + gauge.per_row @ inside
    if gauge.margin(counts) >= margin:
        return Multiplier()
    offsets = gauge.ceiling.level * np.array(_OFFSETS) if gauge.ceiling.given_action else [0.0]
    for offset in offsets:
        slope = gauge.chance - offset
        movers = np.flatnonzero(np.where(inside, slope > 0, slope < 0) & np.isfinite(gain))
        turns = gain[movers] / slope[movers]
        order = np.argsort(turns)
        movers, turns = movers[order], turns[order]
        steps = np.cumsum(gauge.per_row[:, movers] * np.sign(slope[movers]), axis=1)
        following = np.append(turns[1:], 2 * turns[-1:] + np.abs(gain[movers]).sum() / len(gain))
        # Rows that tie, but for rounding, cannot be parted.
        is_enough = gauge.margin(counts[:, None] - steps) >= margin
        is_enough[:-1] &= following[:-1] > turns[:-1] * (1 + 1e-9)
        if is_enough.any():
            first = is_enough.argmax()
            return Multiplier(float(turns[first] + following[first]) / 2 or 1.0, float(offset))
    return None


def _penalised(
    costs: np.ndarray, gauges: Sequence[Gauge], multipliers: Sequence[Multiplier]
) -> np.ndarray:
    costs = costs.copy()
    for gauge, (size, offset) in zip(gauges, multipliers, strict=True):
        if size:
            costs[gauge.ceiling.actions] += size * (gauge.chance - offset)
    return costs


def _extrapolated(
    previous: Sequence[Multiplier], latest: Sequence[Multiplier], momentum: float
) -> list[Multiplier]:
    return [
        Multiplier(max(new.size + momentum * (new.size - old.size), 0.0), new.offset)
        for old, new in zip(previous, latest, strict=True)
    ]


def _by_outcome(ceiling: Ceiling, n_outcomes: int) -> np.ndarray:
    return np.maximum(ceiling.outcomes[:n_outcomes], _LEAST_PROBABILITY)


def _scaled(values: np.ndarray, total: float) -> np.ndarray:
    return values * (total / (values.sum() or 1.0))
