"""Paired bounds against a baseline, a reference and a learning curve (docs/theory.md)."""

from typing import NamedTuple

import numpy as np

from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.logged import LoggedEvidence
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
        if isinstance(evidence, LoggedEvidence) and evidence.log.untried.any():
            name += " of those that the log could always have tried"
        name = f"{name} (here {plain(evidence.spec.actions)[best]!r})"
        theirs = np.full_like(own, best)
    if baseline.columns is not None and baseline.constants is None:
        bound = least_surplus(evidence, theirs, own, error)
    else:
        bound = _saving_over_constants(evidence, int(theirs[0]), error)
    estimate, unknown = evidence.mean_surplus(theirs, own), evidence.n_uncompared(theirs, own)
    return Saving(None if np.isnan(estimate) else estimate, bound, name, unknown)


def least_surplus(evidence: Evidence, first: np.ndarray, second: np.ndarray, error: float) -> float:
    """A lower bound on what the `first` rule costs above the `second`."""
    pair = second, first
    return 0.0 - evidence.upper(evidence.surplus(*pair), evidence.reach(*pair), error)


def best_constant(evidence: Evidence, among: np.ndarray | None = None) -> int | None:
    """The action that is cheapest on these rows, of those allowed on all of them."""
    actions = _constants(evidence, among)
    always = (np.full_like(evidence.columns, action) for action in actions)
    means = np.array([evidence.mean_cost(columns, at_best=True) for columns in always])
    return None if np.isnan(means).all() else int(actions[np.nanargmin(means)])


def curve_bound(evidence: Evidence, error: float) -> float:
    """An upper bound on the excess cost, if one of the learning curves is as assumed."""
    assert evidence.learning is not None
    ratio, bounds = evidence.learning.ratio, []
    for full, *copies in evidence.learning.curves:
        pairs = [(each, full.columns) for each in (evidence.columns, *(c.columns for c in copies))]
        behind, *gained = (evidence.surplus(*pair) for pair in pairs)
        values, factor = extrapolated(behind, gained, ratio)
        reach = np.max([evidence.reach(*pair) for pair in pairs], axis=0)
        bounds.append(evidence.upper(values, factor * reach, error))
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
    actions, own, most = (
        _constants(evidence, evidence.baseline.constants),
        evidence.columns,
        -np.inf,
    )
    if isinstance(evidence, LoggedEvidence):
        return min(least_surplus(evidence, np.full_like(own, k), own, error) for k in actions)
    for action in sorted(actions, key=lambda k: k != best):
        values = evidence.surpluses[action]
        high = extent.high - (extent.low if matrix is None else matrix[:, action])
        low = -extent.spread if matrix is None else extent.low - matrix[:, action]
        if action == best or not sample.game(high).rejects(values, most, error):
            most = max(most, sample.upper(values, low, high, error))
    return 0.0 - most


def _constants(evidence: Evidence, among: np.ndarray | None) -> np.ndarray:
    ruled_out = np.isinf(evidence.table)
    if isinstance(evidence, LoggedEvidence) and evidence.baseline.columns is None:
        ruled_out |= evidence.log.untried
    allowed = np.flatnonzero(~ruled_out.any(axis=0))
    return allowed if among is None else np.intersect1d(allowed, among)
