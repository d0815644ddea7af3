"""Paired bounds against a baseline, a reference and a learning curve (docs/theory.md)."""

from typing import NamedTuple

import numpy as np

from skcalib.costs.labels import plain
from skcalib.guarantees.evidence import Evidence, LearningCurve


class Saving(NamedTuple):
    """An estimate of what the rule saves against `baseline`, and a lower bound on that."""

    estimate: float
    bound: float
    baseline: str


def saving(evidence: Evidence, error: float) -> Saving | None:
    """The saving over the baseline; None if there is no baseline whose cost is known."""
    if evidence.baseline is not None:
        theirs, name = evidence.baseline
        bound = least_surplus(evidence, theirs, evidence.columns, error)
        return Saving(mean_surplus(evidence, theirs, evidence.columns), bound, name)
    if (best := best_constant(evidence)) is None:
        return None
    estimate = mean_surplus(evidence, np.full_like(evidence.columns, best), evidence.columns)
    name = f"the best constant action (here {plain(evidence.spec.actions)[best]!r})"
    return Saving(estimate, _saving_over_constants(evidence, best, error), name)


def mean_surplus(evidence: Evidence, first: np.ndarray, second: np.ndarray) -> float:
    """An estimate of what the `first` rule costs above the `second`, where both are known."""
    return evidence.sample.mean(evidence.paid(first) - evidence.paid(second))


def least_surplus(evidence: Evidence, first: np.ndarray, second: np.ndarray, error: float) -> float:
    """A lower bound on what the `first` rule costs above the `second`."""
    spread = evidence.cost_range.spread
    return evidence.sample.lower(-evidence.surplus(second, first), -spread, spread, error)


def best_constant(evidence: Evidence) -> int | None:
    """The action that is cheapest on these rows, among those allowed on all of them."""
    means = np.array([evidence.sample.mean(costs) for costs in evidence.table.T])
    usable = np.flatnonzero(np.isfinite(means) & _always_allowed(evidence))
    return int(usable[means[usable].argmin()]) if usable.size else None


def curve_bound(evidence: Evidence, error: float) -> float:
    """An upper bound on the excess cost, if the challenger's learning curve is as assumed."""
    assert evidence.reference is not None and evidence.curve is not None
    curve, full = evidence.curve, evidence.reference.columns
    gained = [evidence.surplus(copy.columns, full) for copy in curve.copies]
    values, reach = extrapolated(evidence.surplus(evidence.columns, full), gained, curve)
    spread = evidence.cost_range.spread
    return evidence.sample.upper(values, -reach * spread, reach * spread, error)


def extrapolated(
    behind: np.ndarray, gained: list[np.ndarray], curve: LearningCurve
) -> tuple[np.ndarray, float]:
    """Values whose mean is at least the rule's distance from optimal, and their range's factor.

    `behind` is the rule's loss above the challenger's, and `gained` that of each of its copies.
    """
    return behind + sum(gained) / len(gained) / (curve.ratio - 1), curve.ratio / (curve.ratio - 1)


def _saving_over_constants(evidence: Evidence, best: int, error: float) -> float:
    """The least of the bounds against each action, so whichever is truly best is covered."""
    sample, limits, matrix = evidence.sample, evidence.cost_range, evidence.spec.matrix
    most = -np.inf
    for action in sorted(np.flatnonzero(_always_allowed(evidence)), key=lambda k: k != best):
        values = evidence.surpluses[action]
        high = limits.high - (limits.low if matrix is None else matrix[:, action])
        if action == best or not sample.game(high).rejects(values, most, error):
            most = max(most, sample.upper(values, -limits.spread, high, error))
    return 0.0 - most


def _always_allowed(evidence: Evidence) -> np.ndarray:
    return ~np.isinf(evidence.table).any(axis=0)
