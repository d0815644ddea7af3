"""Rules in order from the safest to the cheapest, for testing one after the other."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from scipy.special import ndtri

from skcalib.decisions.margins import Forecasts, Gauge
from skcalib.decisions.multipliers import Multiplier, decisions, find_multipliers

# Testing should stop near a margin of 0. The far ends are for a model whose errors on the held-out
# rows differ from those that the search saw.
_MARGINS = (-6, -4, -2.5, -1.5, -0.75, 0, 0.75, 1.5, 2.5, 4, 6, 9)
# More rules widen the bounds on cost; fewer make the chosen rule stricter than it need be.
_STEPS_BETWEEN = 6
# A rule between two others is left out if a margin is this far under both of theirs.
_DIP = 0.5
# Halvings of the gap between the last margin that can be had and the first that cannot.
_HALVINGS = 2
# The safest rule has this many times the multipliers that give the largest margin.
_BEYOND = 3.0
# With this much extra margin, a limit ends the testing in under one run in ten.
_MOST_EXTRA = 2.0


def candidate_penalties(
    rows: Forecasts, gauges: Sequence[Gauge]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each candidate's matrices of `penalties`, and its margins. The last adds nothing."""
    n_outcomes = rows.probabilities.shape[1]
    shape = 1 if rows.members is None else rows.members.shape[1], n_outcomes, rows.costs.shape[1]

    def penalty(multipliers: Sequence[Multiplier]) -> np.ndarray:
        matrices = np.zeros(shape)
        for gauge, multiplier in zip(gauges, multipliers, strict=True):
            matrices[gauge.max_rate.subgroup] += multiplier.penalty(gauge.max_rate, n_outcomes)
        return matrices

    def margins(candidate: np.ndarray) -> np.ndarray:
        columns = rows.decide(candidate)
        return np.array([gauge.margin(gauge.counts(columns)) for gauge in gauges])

    knots = [penalty(knot) for knot, _ in groupby(_knots(rows, gauges))]
    measured = [(knot, margins(knot)) for knot in knots]
    candidates = measured[:1]
    for (cheaper, low), (safer, high) in pairwise(measured):
        between = [cheaper + w * (safer - cheaper) for w in _weights(cheaper, safer)]
        # A straight line may leave the region where the limits balance, and end the testing early.
        least = np.minimum(low, high).clip(max=_MARGINS[-1]) - _DIP
        candidates += [(rule, own) for rule in between if ((own := margins(rule)) >= least).all()]
        candidates.append((safer, high))
    return candidates[::-1]


def _knots(rows: Forecasts, gauges: Sequence[Gauge]) -> list[list[Multiplier]]:
    """The multipliers at growing margins, up to the largest that all limits can have at once."""
    knots, extra = [[Multiplier()] * len(gauges)], np.zeros(len(gauges))
    for index, margin in enumerate(_MARGINS):
        found = find_multipliers(rows, gauges, margin + extra, knots[-1])
        if found is not None:
            # Averaged, because a limit's price rises with the margin that it is given.
            extra = (extra + _extra_margins(rows, gauges, found)) / 2
        elif extra.any():
            extra = np.zeros(len(gauges))
            found = find_multipliers(rows, gauges, margin, knots[-1])
        if found is None and index == 0:
            return knots
        if found is None:
            return knots + _safest(rows, gauges, knots[-1], _MARGINS[index - 1], margin)
        knots.append(found)
    # Where many rows tie, as in a tree's leaf, the margin jumps at one threshold, which a refit may
    # move. So the safest rule takes far larger multipliers, if those keep the margin.
    beyond = [multiplier.times(_BEYOND) for multiplier in knots[-1]]
    columns = decisions(rows, gauges, beyond)
    is_clear = all(gauge.margin(gauge.counts(columns)) >= margin for gauge in gauges)
    return [*knots, beyond] if is_clear else knots


def _safest(
    rows: Forecasts, gauges: Sequence[Gauge], start: list[Multiplier], reached: float, missed: float
) -> list[list[Multiplier]]:
    """Knots up to the largest common margin, then with more for each limit that can have more."""
    knots = [start]
    for _ in range(_HALVINGS):
        middle = (reached + missed) / 2
        if (found := find_multipliers(rows, gauges, middle, knots[-1])) is None:
            missed = middle
        else:
            knots.append(found)
            reached = middle
    margins, safest = np.full(len(gauges), float(reached)), knots[-1]
    for more in _MOST_EXTRA * np.eye(len(gauges)):
        if found := find_multipliers(rows, gauges, margins + more, safest, restarts=[1.0]):
            margins, safest = margins + more, found
    return [*knots[1:], safest]


def _extra_margins(
    rows: Forecasts, gauges: Sequence[Gauge], multipliers: Sequence[Multiplier]
) -> np.ndarray:
    """More margin for the limits whose margin is cheap, so that the dearest one ends the testing.

    For two limits with normal noise, the expected cost is least when each is the one that fails
    first with a chance in proportion to its price.
    """
    columns = decisions(rows, gauges, multipliers)
    # A multiplier is the cost of one event, so these are the costs of one standard error.
    prices = np.array(
        [
            size
            * np.sqrt(g.counts(columns)[1] * g.max_rate.level * (1 - g.max_rate.level) / g.scale)
            for g, (size, _) in zip(gauges, multipliers, strict=True)
        ]
    )
    if not prices.any():
        return prices
    return np.minimum(-np.sqrt(2) * ndtri(prices / (prices + prices.max())), _MOST_EXTRA)


def _weights(cheaper: np.ndarray, safer: np.ndarray) -> np.ndarray:
    """Weights on `safer` that space the penalties evenly in ratio: they may differ 100-fold."""
    steps = np.arange(1, _STEPS_BETWEEN) / _STEPS_BETWEEN
    first, last = np.abs(cheaper).max(), np.abs(safer).max()
    if min(first, last) == 0 or np.isclose(first / last, 1):
        return steps
    return ((last / first) ** steps - 1) / (last / first - 1)
