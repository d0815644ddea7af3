"""From a surrogate regret to a bound on excess cost, in three ways (docs/theory.md)."""

import numpy as np

from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.excess.cells import cost_bound
from skcalib.theory.margin import margin_factor

#: The λ of the margin-aware bound, fixed before any row is seen, as the union bound requires.
_WEIGHTS = 2.0 ** (np.arange(-6, 21) / 2)


def conversions(
    evidence: Evidence, scores: np.ndarray, regret: float, for_cost: float, for_margins: float
) -> dict[str, float]:
    """Bounds on the excess cost of `scores` that have this regret, by the name of their method."""
    assert evidence.scores is not None
    calibration = evidence.scores.calibration
    given_cost = calibration.given_cost(regret, cost_bound(evidence, for_cost))
    return {
        "calibration": min(calibration(regret), given_cost),
        "margin": margin_bound(evidence, scores, regret, for_margins),
    }


def margin_bound(evidence: Evidence, scores: np.ndarray, regret: float, error: float) -> float:
    """λ·regret + E[cost·g_λ], at the most promising λ; `error` is shared by all of them."""
    assert evidence.scores is not None
    loss, sample = evidence.scores.calibration.loss, evidence.scores.sample
    incurred = evidence.incurred[evidence.scores.rows]
    error /= len(_WEIGHTS)
    # Only rows with a cost count, and g falls with λ: a row that reaches 0 stays there.
    rows = np.flatnonzero(incurred)
    runner_up, top = np.sort(scores[rows], axis=1)[:, -2:].T.copy()
    best = np.inf, 0.0, rows, incurred[rows]
    for weight in _WEIGHTS / loss.value(np.zeros(1))[0]:
        if weight * regret >= best[0]:
            break
        terms = incurred[rows] * margin_factor(loss, top, runner_up, weight)
        rows, top, runner_up, terms = (part[terms > 0] for part in (rows, top, runner_up, terms))
        shares = sample.shares[rows] / sample.shares.sum()
        deviation = np.sqrt(-2 * np.log(error) * (shares @ np.square(terms)) / sample.n_units)
        promise = weight * regret + shares @ terms + deviation
        if promise < best[0]:
            best = promise, weight, rows, terms
    _, weight, rows, terms = best
    values = np.zeros(len(scores))
    values[rows] = terms
    return float(weight * regret) + sample.upper(values, 0.0, evidence.cost_range.spread, error)
