"""Choosing the number of boosting rounds by held-out cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib.solvers.boosting import BoostingProblem, boost, cut
from skcalib.tuning.smoothed_cost import smoothed_costs

_SOFTNESS = 0.05
_GAIN = 0.998


def boost_with_early_stopping(
    problem: BoostingProblem,
    held_out: list[np.ndarray],
    max_rounds: int,
    patience: int,
    report: Callable[[str], bool],
) -> tuple[list[Any], int]:
    """One model for each fold and one on all rows, to be averaged, and their number of rounds.

    The held-out surrogate would stop far too soon: a few confident mistakes raise it long before
    the decisions stop improving.
    """
    left_out = [*held_out, np.arange(0)]
    costs = problem.costs[:, np.concatenate(left_out)]
    lowest, best_rounds = np.inf, 0

    def should_stop(rounds: int, scores: np.ndarray) -> bool:
        nonlocal lowest, best_rounds
        if not held_out:
            best_rounds = rounds
            return report(f"round {rounds}")
        cost = smoothed_costs(scores, costs, _SOFTNESS).mean()
        if cost < _GAIN * lowest:
            lowest, best_rounds = cost, rounds
        interrupted = report(f"round {rounds}: held-out cost {cost:.4g} of a random action's")
        return interrupted or rounds >= best_rounds + patience

    models = boost(problem, left_out, max_rounds, should_stop)
    return [cut(model, best_rounds) for model in models], best_rounds
