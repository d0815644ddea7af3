"""Rules in order from the safest to the cheapest, for testing one after the other."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import Multiplier, decisions, find_multipliers

# Testing should stop near a margin of 0. The far ends are for a model whose errors on the held-out
# rows differ from those that the search saw.
_MARGINS = (-6, -4, -2.5, -1.5, -0.75, 0, 0.75, 1.5, 2.5, 4, 6, 9)
# Each rule widens the bounds on cost a little, and each gap between rules wastes a little margin.
_STEPS_BETWEEN = 6
# Halvings of the gap between the last margin that can be had and the first that cannot.
_HALVINGS = 2
# The safest rule's multipliers over those of the largest margin.
_BEYOND = 3.0
# With this much extra margin, a limit ends the testing in under one run in ten.
_MOST_EXTRA = 2.0


def candidate_penalties(rows: Forecasts, gauges: Sequence[Gauge]) -> list[np.ndarray]:
    """What each candidate adds to the cost matrix. The last adds nothing."""
    shape = rows.probabilities.shape[1], rows.costs.shape[1]
    knots = _knots(rows, gauges)
    penalties = [np.zeros(shape)]
    for cheaper, safer in pairwise(knots):
        if cheaper == safer:
            continue
        for step in np.arange(1, _STEPS_BETWEEN + 1) / _STEPS_BETWEEN:
            penalty = np.zeros(shape)
            for gauge, first, last in zip(gauges, cheaper, safer, strict=True):
                weight = _geometric_weight(first.size, last.size, step)
                penalty += (1 - weight) * first.penalty(gauge.ceiling, shape[0])
                penalty += weight * last.penalty(gauge.ceiling, shape[0])
            penalties.append(penalty)
    return penalties[::-1]


def _knots(rows: Forecasts, gauges: Sequence[Gauge]) -> list[list[Multiplier]]:
    """The multipliers at growing margins, up to the largest that all limits can have at once."""
    knots, reached = [[Multiplier()] * len(gauges)], None
    extra = np.zeros(len(gauges))
    for margin in _MARGINS:
        found = find_multipliers(rows, gauges, margin + extra, knots[-1])
        if found is not None:
            # Averaged, because a limit's price rises with the margin that it is given.
            extra = (extra + _extra_margins(rows, gauges, found)) / 2
        elif extra.any():
            extra = np.zeros(len(gauges))
            found = find_multipliers(rows, gauges, margin, knots[-1])
        if found is None:
            break
        knots.append(found)
        reached = float(margin)
    if found is not None:
        # Where many rows tie, as a tree's do, one leaf can give any margin, and the slightest
        # change in the model can undo it. So the safest rule stands well clear, if it can.
        beyond = [multiplier.times(_BEYOND) for multiplier in found]
        columns = decisions(rows, gauges, beyond)
        if all(gauge.margin(gauge.counts(columns)) >= margin for gauge in gauges):
            knots.append(beyond)
    elif reached is not None:
        missed = float(margin)
        for _ in range(_HALVINGS):
            middle = (reached + missed) / 2
            if (found := find_multipliers(rows, gauges, middle, knots[-1])) is None:
                missed = middle
            else:
                knots.append(found)
                reached = middle
    return knots


def _extra_margins(
    rows: Forecasts, gauges: Sequence[Gauge], multipliers: Sequence[Multiplier]
) -> np.ndarray:
    """More margin for the limits whose margin is cheap, so that the dearest one ends the testing.

    For two limits with normal noise, the expected cost is least when each is the one that fails
    first with a chance in proportion to its price.
    """
    if not any(size for size, _ in multipliers):
        return np.zeros(len(gauges))
    columns = decisions(rows, gauges, multipliers)
    # A multiplier is the cost of one event, so these are the costs of one standard error.
    prices = np.array(
        [
            size * np.sqrt(g.counts(columns)[1] * g.ceiling.level * (1 - g.ceiling.level) / g.scale)
            for g, (size, _) in zip(gauges, multipliers, strict=True)
        ]
    )
    return np.minimum(-np.sqrt(2) * ndtri(prices / (prices + prices.max())), _MOST_EXTRA)


def _geometric_weight(first: float, last: float, step: float) -> float:
    """The weight on `last` that spaces the sizes evenly in ratio: they may differ 100-fold."""
    if min(first, last) == 0 or np.isclose(first / last, 1):
        return step
    return ((last / first) ** step - 1) / (last / first - 1)
