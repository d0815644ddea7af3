"""Mehrotra's primal-dual interior point method, for a piecewise-linear φ and few features.

Write 1 + t = above − below with both parts positive. A slope in (low, high) is the dual variable,
and optimality asks that above·(high − slope) = below·(slope − low) = 0.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.hessian import stable_solver
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping

_PATIENCE = 20
# Far from the optimum, a few rows near their limits would shorten every step. Holding them back
# on their own saves up to two thirds of the iterations; near it, that would spoil the dual point.
_HELD_BACK = 0.002
_FAR = 1e-5


class _Point(NamedTuple):
    coef: np.ndarray
    scores: np.ndarray
    above: np.ndarray
    below: np.ndarray
    #: high − slope and slope − low, kept apart so that either can be tiny.
    headroom: np.ndarray
    legroom: np.ndarray


def interior_point(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem along the central path."""
    assert problem.loss.slopes is not None
    low, high = problem.loss.slopes
    coef, scores = problem.starting_point(start)
    warm = problem.starting_slopes(start)
    slopes = np.full_like(scores, (low + high) / 2) if warm is None else warm
    # The path asks every entry for an equal share of the gap, so cheap ones may stay off-centre.
    share = 1.0 / np.maximum(problem.costs / problem.costs.mean(), 0.05)
    best, point = None, None
    for iteration in count():
        objective = problem.objective(coef, scores)
        gap = problem.gap(scores, slopes, problem.gradient(coef, slopes))
        if best is None or gap < best.gap or best.gap > 1e-2 * best.objective:
            converged = stopping.reached(objective, gap)
            best = Solution(coef, slopes, scores, objective, gap, iteration, converged)
        # Past the limits of rounding, later iterates only get worse.
        if stopping.ends(iteration, objective, gap) or iteration > best.n_iter + _PATIENCE:
            break
        if point is None:
            room = 1.0 if warm is None else min(max(gap / objective, 1e-6), 0.1)
            slopes = slopes + room * ((low + high) / 2 - slopes)
            above, below = np.maximum([1.0 + scores, -1.0 - scores], 0.0) + room
            point = _Point(coef, scores, above, below, high - slopes, slopes - low)
        point = _step(problem, point, slopes, share, objective, stopping.tol)
        coef, scores, slopes = point.coef, point.scores, np.minimum(low + point.legroom, high)
    assert best is not None
    return best


def _step(
    problem: Problem,
    point: _Point,
    slopes: np.ndarray,
    share: np.ndarray,
    objective: float,
    tol: float,
) -> _Point:
    """One predictor-corrector step. Changes in the four positive variables are relative."""
    coef, scores, above, below, headroom, legroom = point
    upper, lower = above * headroom, below * legroom
    mismatch = dot(problem.costs, upper + lower)
    curvature = 1.0 / (above / headroom + below / legroom)
    solve = stable_solver(problem, curvature)
    is_far, counts = mismatch > _FAR * objective, problem.costs > 0

    def direction(pull_above: np.ndarray | float, pull_below: np.ndarray | float) -> tuple:
        drift = curvature * (below * pull_below - above * pull_above)
        d_coef = -solve(problem.gradient(coef, slopes + drift))
        d_scores = problem.scores(d_coef)
        d_slopes = curvature * d_scores + drift
        d_head, d_leg = -d_slopes / headroom, d_slopes / legroom
        changes = pull_above - d_head, pull_below - d_leg, d_head, d_leg
        falls = np.minimum(np.minimum(*changes[:2]), np.minimum(d_head, d_leg)) * counts
        rank = int(_HELD_BACK * falls.size * is_far)
        fastest = np.partition(falls, rank, axis=None)[rank] if rank else falls.min()
        return d_coef, d_scores, changes, 1.0 / max(-fastest, 0.5)

    _, _, (d_above, d_below, d_head, d_leg), reach = direction(-1.0, -1.0)
    reach = min(reach, 1.0)
    # Aiming far below the tolerance would only cost accuracy.
    wanted = max(max(1.0 - reach, 0.03) ** 2 * mismatch, min(0.1 * tol * objective, mismatch))
    target = wanted / (2 * problem.costs.sum()) * share
    d_coef, d_scores, changes, reach = direction(
        target / upper - reach * d_above * d_head - 1.0,
        target / lower - reach * d_below * d_leg - 1.0,
    )
    step = min(0.97 * reach, 1.0)
    above, below, headroom, legroom = (
        variable * np.maximum(1.0 + step * change, 0.25 if is_far else 0.03)
        for variable, change in zip(point[2:], changes, strict=True)
    )
    scores = scores + step * d_scores
    below = np.maximum(below, above - (1.0 + scores))
    above = np.maximum(above, below + (1.0 + scores))
    stretch = (point.headroom + point.legroom) / (headroom + legroom)
    return _Point(coef + step * d_coef, scores, above, below, headroom * stretch, legroom * stretch)
