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

# Iterations without a better gap, after which rounding has ended all progress.
_PATIENCE = 20
# Far from the optimum, a few entries near their limits would shorten every step. Clipping this
# share of them saves up to two thirds of the iterations; near it, that would spoil the dual.
_CLIPPED_SHARE = 0.002
# The complementarity, relative to the objective, above which the optimum counts as far.
_FAR = 1e-5
# The share of the way to the boundary that a step goes, and what a clipped variable keeps.
_TO_BOUNDARY, _KEPT_WHEN_FAR = 0.97, 0.25
# Entries cheaper than this share of the mean are centred as if they cost that much.
_CHEAPEST = 0.05
# Above this relative gap the gap is too erratic to rank iterates, and the latest is the best.
_ERRATIC = 1e-2
# A warm start moves off the boundary by its relative gap, within these limits.
_WARM_ROOM = (1e-6, 0.1)


class _Point(NamedTuple):
    coef: np.ndarray
    scores: np.ndarray
    above: np.ndarray
    below: np.ndarray
    #: high − slope and slope − low, kept apart so that either can be tiny.
    upper_slack: np.ndarray
    lower_slack: np.ndarray


def interior_point(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem along the central path."""
    assert problem.loss.slopes is not None
    low, high = problem.loss.slopes
    coef, scores = problem.starting_point(start)
    warm = problem.starting_slopes(start)
    slopes = np.full_like(scores, (low + high) / 2) if warm is None else warm
    # On the central path, each entry contributes equally to the gap, whatever its cost.
    share = 1.0 / np.maximum(problem.costs / problem.costs.mean(), _CHEAPEST)
    best, point = None, None
    for iteration in count():
        objective = problem.objective(coef, scores)
        gap = problem.gap(scores, slopes, problem.gradient(coef, slopes))
        if best is None or gap < best.gap or best.gap > _ERRATIC * best.objective:
            converged = stopping.reached(objective, gap)
            best = Solution(coef, slopes, scores, objective, gap, iteration, converged)
        if stopping.ends(iteration, objective, gap) or iteration > best.n_iter + _PATIENCE:
            break
        if point is None:
            room = 1.0 if warm is None else float(np.clip(gap / objective, *_WARM_ROOM))
            slopes = slopes + room * ((low + high) / 2 - slopes)
            above, below = np.maximum([1.0 + scores, -1.0 - scores], 0.0) + room
            point = _Point(coef, scores, above, below, high - slopes, slopes - low)
        point = _step(problem, point, slopes, share, objective, stopping.tol)
        coef, scores, slopes = point.coef, point.scores, np.minimum(low + point.lower_slack, high)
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
    coef, scores, above, below, upper_slack, lower_slack = point
    upper, lower = above * upper_slack, below * lower_slack
    mismatch = dot(problem.costs, upper + lower)
    curvature = 1.0 / (above / upper_slack + below / lower_slack)
    solve = stable_solver(problem, curvature)
    is_far, counts = mismatch > _FAR * objective, problem.costs > 0

    def direction(pull_above: np.ndarray | float, pull_below: np.ndarray | float) -> tuple:
        drift = curvature * (below * pull_below - above * pull_above)
        d_coef = -solve(problem.gradient(coef, slopes + drift))
        d_scores = problem.scores(d_coef)
        d_slopes = curvature * d_scores + drift
        d_upper, d_lower = -d_slopes / upper_slack, d_slopes / lower_slack
        changes = pull_above - d_upper, pull_below - d_lower, d_upper, d_lower
        falls = np.minimum(np.minimum(*changes[:2]), np.minimum(d_upper, d_lower)) * counts
        rank = int(_CLIPPED_SHARE * falls.size * is_far)
        fastest = np.partition(falls, rank, axis=None)[rank] if rank else falls.min()
        return d_coef, d_scores, changes, 1.0 / max(-fastest, 0.5)

    _, _, (d_above, d_below, d_upper, d_lower), reach = direction(-1.0, -1.0)
    reach = min(reach, 1.0)
    # Mehrotra's centring, but never far below the tolerance, which would only lose accuracy.
    wanted = max(
        max(1.0 - reach, 1 - _TO_BOUNDARY) ** 2 * mismatch, min(0.1 * tol * objective, mismatch)
    )
    target = wanted / (2 * problem.costs.sum()) * share
    d_coef, d_scores, changes, reach = direction(
        target / upper - reach * d_above * d_upper - 1.0,
        target / lower - reach * d_below * d_lower - 1.0,
    )
    step = min(_TO_BOUNDARY * reach, 1.0)
    above, below, upper_slack, lower_slack = (
        variable * np.maximum(1.0 + step * change, _KEPT_WHEN_FAR if is_far else 1 - _TO_BOUNDARY)
        for variable, change in zip(point[2:], changes, strict=True)
    )
    scores = scores + step * d_scores
    below = np.maximum(below, above - (1.0 + scores))
    above = np.maximum(above, below + (1.0 + scores))
    stretch = (point.upper_slack + point.lower_slack) / (upper_slack + lower_slack)
    return _Point(
        coef + step * d_coef, scores, above, below, upper_slack * stretch, lower_slack * stretch
    )
