"""Choosing among the native solvers, by what φ is like and what a factorisation would cost."""

from dataclasses import replace

import numpy as np

from skcalib.convex.solvers.augmented_lagrangian import augmented_lagrangian
from skcalib.convex.solvers.hessian import Solve, block_solver
from skcalib.convex.solvers.interior_point import interior_point
from skcalib.convex.solvers.lbfgs import lbfgs
from skcalib.convex.solvers.newton import newton
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping
from skcalib.theory.loss import Loss

#: Below this tolerance, float32 and first-order methods for a kinked φ run out of accuracy.
PRECISE = 1e-5
_HESSIAN_BYTES = 2**30
_FIRST_ORDER_TRIAL = 50


def is_native(loss: Loss) -> bool:
    """Whether a native solver can fit this φ."""
    return loss.smooth or loss.slopes is not None


def solve(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem by the method that should be fastest."""
    if not problem.costs.any():
        coef, scores = problem.starting_point(None)
        return Solution(coef, None, scores, 0.0, 0.0, 0, True)
    step_cost = _newton_step_cost(problem, 1.0)
    if not problem.loss.smooth:
        direct = step_cost < (np.inf if stopping.tol < PRECISE else 25)
        return (interior_point if direct else augmented_lagrangian)(problem, stopping, start)
    if step_cost < 6:
        return newton(problem, stopping, start)

    # L-BFGS is usually done within the trial. Where it crawls, few rows have curvature, and then
    # Newton's steps are both cheap and few.
    def switch(iteration: int, scores: np.ndarray) -> bool:
        if iteration == 0 or iteration % _FIRST_ORDER_TRIAL:
            return False
        active = np.count_nonzero(problem.costs * problem.loss.curvature(scores)) / scores.size
        return 5 * _newton_step_cost(problem, active) < iteration

    first = lbfgs(problem, stopping, start, switch)
    if first.converged or not switch(first.n_iter, first.scores):
        return first
    rest = newton(problem, replace(stopping, max_iter=stopping.max_iter - first.n_iter), first)
    return replace(rest, n_iter=first.n_iter + rest.n_iter)


def affordable_hessian(problem: Problem, scores: np.ndarray) -> Solve | None:
    """The inverse Hessian at these scores, if there is one and it fits in memory."""
    if not problem.loss.smooth or np.isinf(_newton_step_cost(problem, 1.0)):
        return None
    return block_solver(problem, problem.loss.curvature(scores))


def _newton_step_cost(problem: Problem, active: float) -> float:
    """Roughly how many L-BFGS steps take as long as one Newton step."""
    width, (n_actions, n_rows) = problem.features.gram_width, problem.costs.shape
    if width is None or 16 * n_actions * width**2 > _HESSIAN_BYTES:
        return np.inf
    newton_ns = n_actions * width * (active * n_rows * (0.5 + width / 200) + width**2 / 20)
    lbfgs_ns = 1.5e5 + n_rows * (width * (0.5 + n_actions / 50) + 8 * n_actions)
    return 1 + newton_ns / lbfgs_ns
