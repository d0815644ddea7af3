"""Choosing alpha by held-out cost, on one set of features with shared factorisations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skcalib.solvers.problem import Problem, Solution, Solver, Start, Stopping
from skcalib.tuning.smoothed_cost import smoothed_cost

N_FOLDS = 4
_STEP = 4.0
_LOWEST, _HIGHEST = -2, 5
_ENOUGH_HELD_OUT = 400


def choose_alpha(
    problem: Problem, folds: np.ndarray, solver: Solver, report: Callable[[str], bool]
) -> tuple[float, Start | None]:
    """Walk from `problem.alpha`, by factors of 4, in the direction in which held-out cost falls.

    Stopping at the first step that does not pay keeps noise from carrying alpha far from its
    usual value. Returns alpha and a start for the final fit.
    """
    n_used = int(np.clip(np.ceil(_ENOUGH_HELD_OUT * N_FOLDS / len(folds)), 1, 2))
    held_out = [folds == fold for fold in range(n_used)]
    held_out = [rows for rows in held_out if problem.costs[:, rows].any()]
    training = [problem.costs * ~rows for rows in held_out]
    if not held_out or not all(costs.any() for costs in training):
        return problem.alpha, None
    stopping = Stopping(1e-3, 40, report, rough=True)
    costs: dict[int, float] = {}
    starts: dict[int, list[Start | None]] = {}

    def evaluate(power: int, near: int | None) -> float:
        # The same alpha on costs that lost their held-out part is the same alpha times n.
        alpha = problem.alpha * _STEP**power
        previous = [None] * len(held_out) if near is None else starts[near]
        costs[power], starts[power] = 0.0, []
        for rows, train, start in zip(held_out, training, previous, strict=True):
            fit: Solution = solver(replace(problem, costs=train, alpha=alpha), stopping, start)
            costs[power] += smoothed_cost(fit.scores[:, rows], problem.costs[:, rows])
            starts[power].append(Start(fit.coef, fit.slopes))
        return costs[power]

    evaluate(1, None)
    best, step = (0, -1) if evaluate(0, 1) < costs[1] else (1, 1)
    # A smaller alpha slows every solver, so it has to pay clearly.
    gain = 0.95 if step < 0 else 0.998
    while _LOWEST <= best + step <= _HIGHEST and evaluate(best + step, best) < gain * costs[best]:
        best += step
    return problem.alpha * _STEP**best, starts[best][0]
