"""Choosing alpha by held-out cost, on one set of features with shared factorisations."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcalib.convex.solvers.problem import Problem, Solver, Start, Stopping
from skcalib.decisions.smoothed_cost import smoothed_costs

N_FOLDS = 4
_STEP = 4.0
_SOFTNESS = 0.3
_LOWEST, _HIGHEST = -3, 4
_TWO_FOLDS_BELOW = 2_500


class _Trial(NamedTuple):
    """Each distinct row's held-out cost and surrogate, and where each fold's fit ended."""

    losses: np.ndarray
    starts: list[Start]

    def beats(self, stronger: "_Trial", margin: float = 1.0) -> bool:
        """Whether this alpha does better than a larger one, which gets the benefit of the doubt.

        Differences are paired and in standard errors; the steadier surrogate settles close calls.
        """
        differences = self.losses - margin * stronger.losses
        # The floor keeps rounding noise between two equal fits from looking like evidence.
        errors = np.linalg.norm(differences, axis=1) + 1e-8 * self.losses.sum(axis=1) + 1e-300
        cost, surrogate = differences.sum(axis=1) / errors
        return bool(cost + 0.3 * surrogate < -0.3)


def choose_alpha(
    problem: Problem,
    group: np.ndarray,
    group_folds: np.ndarray,
    solver: Solver,
    report: Callable[[str], bool],
) -> tuple[float, Start | None]:
    """Walk from `problem.alpha`, by factors of 4, for as long as the held-out rows get cheaper.

    Stopping at the first step that does not pay keeps noise from carrying alpha far from its
    usual value. Rows of one `group` are duplicates. Returns alpha and a start for the final fit.
    """
    folds = range(1 + (len(group_folds) < _TWO_FOLDS_BELOW))
    held_out = [rows for fold in folds if (rows := group_folds[group] == fold).any()]
    training = [problem.costs * ~rows for rows in held_out]
    if not all(costs.any() for costs in training):
        return problem.alpha, None
    stopping = Stopping(1e-3, 40, report, rough=True)

    def attempt(power: int, near: _Trial | None) -> _Trial:
        # Costs that lost their held-out part are not rescaled, which keeps alpha times n the same.
        alpha = problem.alpha * _STEP**power
        losses, starts = np.zeros((2, len(group_folds))), []
        for fold, (rows, train) in enumerate(zip(held_out, training, strict=True)):
            start = near.starts[fold] if near else None
            fit = solver(replace(problem, costs=train, alpha=alpha), stopping, start)
            scores, theirs = fit.scores[:, rows], problem.costs[:, rows]
            surrogate = (theirs * problem.loss.value(scores)).sum(axis=0)
            by_row = smoothed_costs(scores, theirs, _SOFTNESS), np.minimum(surrogate, 1e100)
            losses += [np.bincount(group[rows], values, len(group_folds)) for values in by_row]
            starts.append(Start(fit.coef, fit.slopes))
        return _Trial(losses, starts)

    stronger = attempt(1, None)
    usual = attempt(0, stronger)
    power, step, best = (0, -1, usual) if usual.beats(stronger) else (1, 1, stronger)
    while _LOWEST <= power + step <= _HIGHEST:
        trial = attempt(power + step, best)
        # A smaller alpha slows every solver, so it has to pay clearly.
        is_better = trial.beats(best, margin=0.96) if step < 0 else not best.beats(trial)
        if not is_better:
            break
        power, best = power + step, trial
    return problem.alpha * _STEP**power, best.starts[0]
