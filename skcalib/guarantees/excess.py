"""Bounds on the cost above the Bayes rule's, from margins and from cells (docs/theory.md)."""

from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length

from skcalib.data.hashing import row_hashes
from skcalib.guarantees.evidence import Evidence
from skcalib.theory.margin import margin_factor

# Fixed before any row is seen, as the union bound over them requires.
_WEIGHTS = 2.0 ** (np.arange(-6, 21) / 2)


def cost_bound(evidence: Evidence, error: float) -> float:
    """The excess is at most the shifted cost itself."""
    return evidence.sample.upper(
        evidence.incurred, 0.0, evidence.limits.spread, error, mixture=False
    )


def margin_bound(evidence: Evidence, scores: np.ndarray, regret: float, error: float) -> float:
    """λ·regret + E[cost·g_λ], at the most promising λ; `error` is shared by all of them."""
    loss, spread, sample = evidence.calibration.loss, evidence.limits.spread, evidence.sample
    error /= len(_WEIGHTS)
    # Only rows with a cost count, and g falls with λ: a row that reaches 0 stays there.
    rows = np.flatnonzero(evidence.incurred)
    runner_up, top = np.sort(scores[rows], axis=1)[:, -2:].T.copy()
    best = np.inf, 0.0, rows, evidence.incurred[rows]
    for weight in _WEIGHTS / loss.value(np.zeros(1))[0]:
        if weight * regret >= best[0]:
            break
        terms = evidence.incurred[rows] * margin_factor(loss, top, runner_up, weight)
        rows, top, runner_up, terms = (part[terms > 0] for part in (rows, top, runner_up, terms))
        shares = sample.shares[rows] / sample.shares.sum()
        deviation = np.sqrt(-2 * np.log(error) * (shares @ np.square(terms)) / sample.n_units)
        promise = weight * regret + shares @ terms + deviation
        if promise < best[0]:
            best = promise, weight, rows, terms
    _, weight, rows, terms = best
    values = np.zeros(len(scores))
    values[rows] = terms
    return float(weight * regret) + sample.upper(values, 0.0, spread, error)


def cell_bound(evidence: Evidence, X: Any, cells: Any, error: float) -> float:
    """The cost above that of the best action in each cell, plus Hoeffding's margin."""
    labels = X if cells is None else cells(X) if callable(cells) else cells
    distinct, cell = np.unique(row_hashes(labels, exact=True), return_inverse=True)
    check_consistent_length(cell, evidence.incurred)
    shares = evidence.sample.shares
    # A row alone in its cell has a best action that costs nothing.
    least = 0.0
    if len(distinct) < len(cell):
        totals = [np.bincount(cell, shares * costs) for costs in evidence.shifted.T]
        least = float(np.min(totals, axis=0).sum())
    surplus = float(shares @ evidence.incurred) - least
    sample = evidence.sample
    if sample.is_weighted:
        return evidence.limits.spread
    return surplus / sample.n_units + evidence.limits.spread * np.sqrt(
        -2 * np.log(error) / sample.n_units
    )
