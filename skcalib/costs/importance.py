"""What a log shows about a rule, by importance weights (docs/theory-logs.md).

A rule is given by `columns`: its action on each row, as a column of the log's table.
"""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from skcalib.costs.log import LoggedCosts
from skcalib.costs.table import chosen

#: The chance that an honest log is refused, or a rule of X taken for the logging rule.
FALSE_ALARM = 1e-6
_STAKES = 0.9 * 0.3 ** np.arange(8)
#: Weights that fall this many standard errors short of 1 show actions that had no chance.
_CLEAR_SHORTFALL = 3.0


def importances(log: LoggedCosts, columns: np.ndarray) -> np.ndarray:
    """How many rows each stands for: 1/propensity where the log took the rule's action, else 0."""
    return np.where(log.is_known[columns], 1.0, (columns == log.columns) / log.propensity)


def importance_table(log: LoggedCosts) -> np.ndarray:
    """The (n, K) `importances` of every cost; 0 where it was not measured or not allowed."""
    return np.isfinite(log.table) * np.where(log.is_known, 1.0, 1 / log.propensity[:, None])


def least_chances(log: LoggedCosts, columns: np.ndarray) -> np.ndarray:
    """The least chance that the rule's cost was measured, known without seeing the action."""
    stated = chosen(log.chances, columns)
    least = np.where(np.isnan(stated), log.min_propensities[columns], stated)
    return np.where(log.is_known[columns], 1.0, least * (chosen(log.table, columns) != np.inf))


def doubly_robust(log: LoggedCosts, columns: np.ndarray, guesses: Any) -> np.ndarray:
    """Values whose mean is the rule's cost where its action had a chance, and else the guess."""
    weights = importances(log, columns)
    return (1 - weights) * guesses + weights * np.nan_to_num(chosen(log.table, columns))


def may_be_logged(log: LoggedCosts, columns: np.ndarray) -> bool:
    """Whether these may be the actions that the log drew, which are no rule of X."""
    return bool(np.array_equal(columns, log.columns))


def may_be_of_x(log: LoggedCosts, columns: np.ndarray, units: np.ndarray) -> bool:
    """Whether these may be a rule of X, which agrees with every unit's draw only by luck."""
    luck = np.ones(units.max() + 1)
    np.minimum.at(luck, units, log.propensity)
    return not may_be_logged(log, columns) or np.log(luck).sum() > np.log(FALSE_ALARM)


def action_means(log: LoggedCosts, weights: np.ndarray) -> np.ndarray:
    """Each action's mean cost over the rows that tried it, or that of all for one never taken."""
    counts, costs = importance_table(log) * weights[:, None], np.nan_to_num(log.table, posinf=0.0)
    sums, totals = (counts * costs).sum(axis=0), counts.sum(axis=0)
    return np.divide(sums, totals, out=np.full(len(sums), log.cost.mean()), where=totals > 0)


def untried(log: LoggedCosts, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Values whose mean is the share of the rule's decisions that had no chance.

    Where the log does not say, that is the weights' shortfall, if it is clearly more than noise.
    """
    if may_be_logged(log, columns):
        return np.zeros(len(columns))
    is_doubtful, is_open = least_chances(log, columns) == 0, np.isnan(log.chances[:, 0])
    shortfall = (is_doubtful & is_open) * (1 - importances(log, columns))
    noise = np.linalg.norm(weights * (shortfall - np.average(shortfall, weights=weights)))
    return (is_doubtful & ~is_open) + shortfall * (weights @ shortfall > _CLEAR_SHORTFALL * noise)


def estimated_costs(
    log: LoggedCosts, columns: np.ndarray, guesses: np.ndarray, gap: float, weights: np.ndarray
) -> np.ndarray:
    """Values whose mean estimates the rule's cost, if an action without a chance costs `gap`."""
    if may_be_logged(log, columns):
        return log.cost
    return doubly_robust(log, columns, guesses) + untried(log, columns, weights) * (gap - guesses)


def refuse_inverse_weights(log: LoggedCosts, weights: np.ndarray) -> None:
    """Raise if the user has weighted the rows by 1/propensity, which would then count twice."""
    products = weights * log.propensity
    if np.ptp(weights) > 0.1 * weights.max() and np.ptp(products) < 0.01 * products.max():
        raise ValueError(
            "sample_weight is 1/propensity, which the log already accounts for. Leave it out: a "
            "row's weight must not depend on the action that was drawn."
        )


def refuse_contradiction(
    log: LoggedCosts, columns: np.ndarray, shares: np.ndarray, units: Any, name: str, tests: int = 1
) -> None:
    """Raise if the log took a rule's action far more or less often than its propensities say.

    A unit's `shares` sum to at most 1. Each bet loses at most its stake, and is fair or worse.
    """
    weights, least = importances(log, columns), least_chances(log, columns)
    is_possible = chosen(log.chances, columns) != 0
    # The chance of the other of two actions is inferred, so false ones can make `least` follow the
    # draw, and hide themselves. The smaller of the two does not.
    bets = [("more", (weights - 1) * (is_possible & ~log.is_known[columns]))]
    for q in (least, np.minimum(least, 1 - least)):
        bets.append(("less", (1 - weights) * np.divide(q, 1 - q, out=0 * q, where=q < 1)))
    for direction, gains in bets:
        gains = shares * gains if units is None else np.bincount(units, shares * gains)
        levels, counts = np.unique(gains, return_counts=True)
        wealth = logsumexp([np.log1p(stake * levels) @ counts for stake in _STAKES])
        if wealth > np.log(len(_STAKES) * len(bets) * tests / FALSE_ALARM):
            raise ValueError(
                f"The log took {name} far {direction} often than its propensities allow: the "
                f"weights 1/propensity average {np.average(weights, weights=shares):.3g}. Check "
                "that they are those of the draw (one column holds the chance of the action taken, "
                "not of treatment; a table follows the actions' order); that no row was dropped or "
                "weighted by its action; and that the rule does not read the logged action. If "
                "rows shared a draw, certify with groups, which a search must route."
            )
