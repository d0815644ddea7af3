"""The cheapest rule that keeps a chosen margin inside every limit, on rows with known labels.

A limit is linear in the rule, so such a rule is the plug-in rule for the costs plus a multiple of
each limit's indicator (docs/theory-limits.md). Nothing here is a guarantee: it only proposes rules.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcalib.decisions.limit import MaxRate
from skcalib.decisions.margins import Forecasts, Gauge, by_outcome

# A penalty on P(truth | action) favours the rows under an offset, in theory the limit's level. An
# overconfident model needs a lower one, so these shares of the level are tried in turn.
_OFFSETS = (1.0, 0.5, 0.25, 0.0)
# In standard errors: far below the noise in any margin.
_TOLERANCE = 0.1
# An ascent ends after `_PATIENCE` sweeps that bring no gain. Either the limits conflict, or
# coordinate ascent is zigzagging, so it restarts from far larger multipliers.
_MAX_SWEEPS, _PATIENCE = 30, 4
_RESTARTS = (1.0, 30.0, 1000.0)


class Multiplier(NamedTuple):
    """The Lagrange multiplier of one limit."""

    size: float = 0.0
    offset: float = 0.0

    def times(self, factor: float) -> Multiplier:
        """The multiplier, `factor` times as large."""
        return Multiplier(factor * self.size, self.offset)

    def penalty(self, max_rate: MaxRate, n_outcomes: int) -> np.ndarray:
        """What it adds to the cost matrix."""
        return self.size * np.outer(
            by_outcome(max_rate, n_outcomes) - self.offset, max_rate.actions
        )


def find_multipliers(
    rows: Forecasts,
    gauges: Sequence[Gauge],
    margins: float | np.ndarray,
    start: Sequence[Multiplier] = (),
    restarts: Sequence[float] = _RESTARTS,
) -> list[Multiplier] | None:
    """The least multipliers that give each limit its margin; None if none are found."""
    costs, margins = np.ascontiguousarray(rows.costs.T), np.broadcast_to(margins, len(gauges))
    found = list(start) or [Multiplier()] * len(gauges)
    for factor in restarts:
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
    actions, costs = gauge.max_rate.actions, costs[:, gauge.rows]
    gain = costs[~actions].min(axis=0, initial=np.inf) - costs[actions].min(axis=0, initial=np.inf)
    inside = gain > 0
    ties = np.flatnonzero(gain == 0)
    inside[ties] = actions[costs[:, ties].argmin(axis=0)]
    counts = gauge.base + gauge.per_row @ inside
    if gauge.margin(counts) >= margin:
        return Multiplier()
    offsets = gauge.max_rate.level * np.array(_OFFSETS) if gauge.max_rate.given_action else [0.0]
    for offset in offsets:
        slope = gauge.chance - offset
        movers = np.flatnonzero(((slope > 0) == inside) & (slope != 0) & np.isfinite(gain))
        turns = gain[movers] / slope[movers]
        order = np.argsort(turns)
        movers, turns = movers[order], turns[order]
        leaving, after = np.sign(slope[movers]), list(counts)
        # The trials change only when they are the rows that take the actions.
        for kind in range(1 + gauge.max_rate.given_action):
            after[kind] = counts[kind] - np.cumsum(gauge.per_row[kind][movers] * leaving)
        following = np.append(
            turns[1:], 2 * turns[-1:] + np.abs(gain[movers]).sum() / (len(gain) or 1)
        )
        is_enough = gauge.margin(after) >= margin
        # No threshold can separate rows that tie but for rounding.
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
            penalty = size * (gauge.chance - offset)
            for action in np.flatnonzero(gauge.max_rate.actions):
                costs[action, gauge.rows] += penalty
    return costs


def _extrapolated(
    previous: Sequence[Multiplier], latest: Sequence[Multiplier], momentum: float
) -> list[Multiplier]:
    return [
        Multiplier(max(new.size + momentum * (new.size - old.size), 0.0), new.offset)
        for old, new in zip(previous, latest, strict=True)
    ]
