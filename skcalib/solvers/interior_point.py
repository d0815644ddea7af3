"""Mehrotra's primal-dual interior point method, for a piecewise-linear φ and few features.

Write 1 + t = above − below with both parts positive. A slope in (low, high) is the dual variable,
and optimality asks that above·(high − slope) = below·(slope − low) = 0.
"""

from itertools import count

import numpy as np

from skcalib.features.linalg import dot
from skcalib.solvers.block_system import hessian_solver
from skcalib.solvers.problem import Problem, Solution, Start, Stopping

_PATIENCE = 8


def interior_point(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem along the central path."""
    assert problem.loss.slopes is not None
    low, high = problem.loss.slopes
    coef, scores = problem.starting_point(start)
    slopes = problem.starting_slopes(start)
    is_warm = slopes is not None
    if slopes is None:
        slopes = np.full_like(scores, (low + high) / 2)
    best, state = None, None
    for iteration in count():
        objective = problem.objective(coef, scores)
        gap = problem.gap(scores, slopes, problem.gradient(coef, slopes))
        if best is None or gap < best.gap:
            converged = stopping.reached(objective, gap)
            best = Solution(coef, slopes, scores, objective, gap, iteration, converged)
        # Past the limits of rounding, later iterates only get worse.
        stalled = iteration > best.n_iter + (_PATIENCE if best.gap < 1e-2 * best.objective else 50)
        if stopping.ends(iteration, objective, gap) or stalled:
            break
        if state is None:
            room = min(max(gap / objective, 1e-6), 0.1) if is_warm else 1.0
            slopes = slopes + room * ((low + high) / 2 - slopes)
            parts = np.maximum([1.0 + scores, -1.0 - scores], 0.0) + room
            state = parts, np.array([high - slopes, slopes - low])
        coef, scores, state = _step(problem, coef, scores, slopes, *state)
        slopes = np.clip(low + state[1][1], low, high)
    return best


def _step(
    problem: Problem,
    coef: np.ndarray,
    scores: np.ndarray,
    slopes: np.ndarray,
    parts: np.ndarray,
    slacks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """One predictor-corrector step. `parts` is (above, below) and `slacks` their partners."""
    ratios = parts / slacks
    curvature = 1.0 / (ratios[0] + ratios[1])
    solve = hessian_solver(problem, curvature)

    def direction(pull: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
        drift = curvature * (pull[1] - pull[0])
        d_coef = -solve(problem.gradient(coef, slopes + drift))
        d_scores = problem.scores(d_coef)
        d_slopes = curvature * d_scores + drift
        d_slacks = np.array([-d_slopes, d_slopes])
        d_parts = pull - ratios * d_slacks
        fastest_fall = -min((d_parts / parts).min(), (d_slacks / slacks).min())
        return d_coef, d_scores, d_parts, d_slacks, 1.0 / max(fastest_fall, 1e-300)

    def mean_product(left: np.ndarray, right: np.ndarray) -> float:
        return dot(problem.costs, left[0] * right[0] + left[1] * right[1]) / (
            2 * problem.costs.sum()
        )

    _, _, d_parts, d_slacks, reach = direction(-parts)
    reach = min(reach, 1.0)
    now = mean_product(parts, slacks)
    hoped = mean_product(parts + reach * d_parts, slacks + reach * d_slacks)
    target = now * min(hoped / now, 1.0) ** 2
    pull = (target - reach * d_parts * d_slacks) / slacks - parts
    d_coef, d_scores, d_parts, d_slacks, reach = direction(pull)
    step = min(0.99 * reach, 1.0)
    state = parts + step * d_parts, slacks + step * d_slacks
    return coef + step * d_coef, scores + step * d_scores, state
