"""Paired bounds against a baseline, a reference and a learning curve (docs/theory.md)."""

from typing import NamedTuple

import numpy as np

from skcalib.guarantees.evidence import Evidence
from skcalib.inputs.labels import plain


class Saving(NamedTuple):
    """What the rule saves against `baseline`: an estimate, if any, and a lower bound."""

    saving: float | None
    saving_bound: float
    baseline: str
    n_uncompared: int


def saving(evidence: Evidence, error: float) -> Saving | None:
    """The saving over the baseline; None if no constant action is allowed and measured."""
    baseline, own = evidence.baseline, evidence.columns
    name, theirs = baseline.name, baseline.columns
    if theirs is None:
        if (best := best_constant(evidence, baseline.constants)) is None:
            return None
        name = f"{name} (here {plain(evidence.spec.actions)[best]!r})"
        theirs = np.full_like(own, best)
    if baseline.columns is not None and baseline.constants is None:
        bound = least_surplus(evidence, theirs, own, error)
    else:
        bound = _saving_over_constants(evidence, int(theirs[0]), error)
    estimate = mean_surplus(evidence, theirs, own)
    unknown = np.isnan(evidence.paid(theirs) - evidence.paid(own)) & (theirs != own)
    return Saving(None if np.isnan(estimate) else estimate, bound, name, int(unknown.sum()))


def mean_surplus(evidence: Evidence, first: np.ndarray, second: np.ndarray) -> float:
    """An estimate of what the `first` rule costs above the `second`; NaN if holes hide it all.

    Only rows on which the two differ tell anything, so the measured ones stand for all of those.
    """
    differ, mean = first != second, evidence.sample.mean
    share = mean(differ.astype(np.float64))
    return share and share * mean(
        np.where(differ, evidence.paid(first) - evidence.paid(second), np.nan)
    )


def least_surplus(evidence: Evidence, first: np.ndarray, second: np.ndarray, error: float) -> float:
    """A lower bound on what the `first` rule costs above the `second`."""
    spread = evidence.cost_range.spread
    return evidence.sample.lower(-evidence.surplus(second, first), -spread, spread, error)


def best_constant(evidence: Evidence, among: np.ndarray | None = None) -> int | None:
    """The action that is cheapest on these rows, of those allowed on all of them."""
    actions = _constants(evidence, among)
    means = np.array([evidence.sample.mean(evidence.table[:, action]) for action in actions])
    return None if np.isnan(means).all() else int(actions[np.nanargmin(means)])


def curve_bound(evidence: Evidence, error: float) -> float:
    """An upper bound on the excess cost, if one of the learning curves is as assumed."""
    assert evidence.learning is not None
    spread, bounds = evidence.cost_range.spread, []
    for full, *copies in evidence.learning.curves:
        gained = [evidence.surplus(copy.columns, full.columns) for copy in copies]
        behind = evidence.surplus(evidence.columns, full.columns)
        values, reach = extrapolated(behind, gained, evidence.learning.ratio)
        bounds.append(evidence.sample.upper(values, -reach * spread, reach * spread, error))
    return max(bounds)


def extrapolated(
    behind: np.ndarray, gained: list[np.ndarray], ratio: float
) -> tuple[np.ndarray, float]:
    """Values whose mean is at least the rule's distance from optimal, and their range's factor.

    `behind` is the rule's loss above the challenger's, and `gained` that of each of its copies.
    """
    return behind + sum(gained) / len(gained) / (ratio - 1), ratio / (ratio - 1)


def _saving_over_constants(evidence: Evidence, best: int, error: float) -> float:
    """The least of the bounds against each action, so whichever is truly best is covered."""
    sample, extent, matrix = evidence.sample, evidence.cost_range, evidence.spec.matrix
    most = -np.inf
    for action in sorted(
        _constants(evidence, evidence.baseline.constants), key=lambda k: k != best
    ):
        values = evidence.surpluses[action]
        high = extent.high - (extent.low if matrix is None else matrix[:, action])
        low = -extent.spread if matrix is None else extent.low - matrix[:, action]
        if action == best or not sample.game(high).rejects(values, most, error):
            most = max(most, sample.upper(values, low, high, error))
    return 0.0 - most


def _constants(evidence: Evidence, among: np.ndarray | None) -> np.ndarray:
    allowed = np.flatnonzero(~np.isinf(evidence.table).any(axis=0))
    return allowed if among is None else np.intersect1d(allowed, among)
