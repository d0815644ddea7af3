"""The excess cost over the best rule that is constant on cells (docs/theory.md)."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from skcalib.guarantees.confidence.betting import Game, least_rejected_mean
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.logged import LoggedEvidence

#: The largest stake. Above it, a quadratic is a poor approximation of the log wealth.
_BOLDEST_ON_CELLS = 0.7


def cost_bound(evidence: Evidence, error: float) -> float:
    """The excess is at most the cost above each row's minimum."""
    if isinstance(evidence, LoggedEvidence):  # It shows no row's minimum.
        return evidence.cost_interval(error)[1] - float(evidence.cost_range.low)
    spread = evidence.cost_range.spread
    return evidence.sample.upper(evidence.incurred, 0.0, spread, error, mixture=False)


def cell_bound(evidence: Evidence, error: float, cap: float) -> float:
    """A bet against the least favourable rule on the cells, or `cap` if that is lower.

    It fails only where `cost_bound`'s method would on the truly best rule, so both share `error`.
    """
    game = evidence.sample.game(evidence.cost_range.spread)
    if evidence.cells is None or cap <= 0:
        return cap
    distinct, cell = np.unique(evidence.cells, return_inverse=True)
    if len(distinct) == len(cell):
        return cap
    members = sparse.csr_array((game.power, cell, np.arange(len(cell) + 1)))
    surpluses, log_odds = evidence.surpluses, game.log_odds(error)
    # Rows of one cell allow the same actions, so the rule's own action stands in for the others.
    surpluses = np.where(np.isinf(surpluses), 0.0, surpluses)
    stake, promise = _promising_stake(game, surpluses, members, log_odds)
    if promise >= cap:
        return cap

    def surplus(m: float) -> float:
        by_action = (np.log1p(stake * game.gains(values, m)) @ members for values in surpluses)
        return float(np.min(list(by_action), axis=0).sum() - log_odds)

    return least_rejected_mean(surplus, 0.0, cap, 1e-5 * cap)


def _promising_stake(
    game: Game, surpluses: np.ndarray, members: sparse.csr_array, log_odds: float
) -> tuple[float, float]:
    """The best stake and its bound, were log wealth quadratic. Any stake would be valid."""
    weighted, size = game.weight * surpluses / game.top, float(game.power @ game.pace)
    sums = np.array([values @ members for values in weighted])
    mean = sums.max(axis=0).sum() / size
    squares = np.array([np.square(values - mean * game.pace) @ members for values in weighted])

    def bound(log_bet: float) -> float:
        bet = np.exp(log_bet)
        return float((sums + bet / 2 * squares).max(axis=0).sum() + log_odds / bet) / size

    bets = -np.log(size + 1), np.log(_BOLDEST_ON_CELLS)
    best = minimize_scalar(bound, bounds=sorted(bets), method="bounded", options={"xatol": 0.1})
    stake = game.allowed(float(np.exp(best.x)) * max(1 - best.fun, 0.1))
    return stake, game.offset + game.top * best.fun
