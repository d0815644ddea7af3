"""The augmented Lagrangian method, for a piecewise-linear φ and many features or a kernel.

Each round takes a few L-BFGS steps on a smoothed φ, and then centres the smoothing on the slopes
that it found. Those slopes are always dual feasible, so every round has a true duality gap.
"""

from dataclasses import dataclass, replace
from itertools import islice
from typing import cast

import numpy as np

from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.lbfgs import iterates, new_history, shared_preconditioner
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping
from skcalib.theory.loss import Loss

# Inner solves need not be accurate: the slopes move after each round anyway.
_STEPS_PER_ROUND = 5
# The stiffness changes by this factor a round; larger jumps would invalidate the shared history.
_GROWTH = 1.3
# The slopes' share of the gap that keeps the outer and the inner iterations in balance.
_BALANCED = (0.2, 0.6)
# The mean curvature of the smoothed φ, which is 1 near its kink and 0 elsewhere.
_CURVATURE = 0.3


@dataclass(frozen=True)
class _Smoothed:
    """A Moreau envelope of φ, as far as a line search needs it."""

    slope_at_zero: np.ndarray
    stiffness: float
    limits: tuple[float, float]

    def derivative(self, s: np.ndarray) -> np.ndarray:
        slopes = s * self.stiffness
        slopes += self.slope_at_zero
        return np.clip(slopes, *self.limits, out=slopes)


def augmented_lagrangian(
    problem: Problem, stopping: Stopping, start: Start | None = None
) -> Solution:
    """Solve the problem by rounds of smooth problems."""
    assert problem.loss.slopes is not None
    coef, scores = problem.starting_point(start)
    slopes = problem.starting_slopes(start)
    if slopes is None:
        slopes = np.zeros_like(scores)
    gradient = problem.gradient(coef, slopes)
    precondition = shared_preconditioner(problem, _CURVATURE)
    # Rounds have nearly the same Hessian, so they share what L-BFGS has learnt about it.
    history = new_history(coef)
    stiffness, n_iter = 1.0, 0
    lowest, highest_dual = np.inf, -np.inf
    while True:
        objective, gap = problem.objective(coef, scores), problem.gap(scores, slopes, gradient)
        # Neither side improves every round, so the best of each is kept.
        if objective < lowest:
            lowest, best_primal = objective, (coef, scores)
        if objective - gap > highest_dual:
            highest_dual, best_slopes = objective - gap, slopes
        if stopping.ends(n_iter, lowest, lowest - highest_dual):
            break
        # Stiffer smoothing moves the slopes faster, but makes the inner problem harder.
        slope_share = dot(problem.costs, problem.loss.value(scores) - slopes * (1.0 + scores)) / gap
        if n_iter and not _BALANCED[0] <= slope_share <= _BALANCED[1]:
            stiffness *= _GROWTH if slope_share > _BALANCED[1] else _GROWTH**-0.5
        smoothed = _Smoothed(slopes + stiffness, stiffness, problem.loss.slopes)
        inner = replace(problem, loss=cast(Loss, smoothed))
        points = iterates(inner, precondition, coef, scores, history)
        steps = min(_STEPS_PER_ROUND, stopping.max_iter - n_iter)
        for point in islice(points, steps + 1):
            coef, scores, slopes, gradient, _ = point
        n_iter += steps
    (coef, scores), gap = best_primal, max(lowest - highest_dual, 0.0)
    return Solution(coef, best_slopes, scores, lowest, gap, n_iter, stopping.reached(lowest, gap))
