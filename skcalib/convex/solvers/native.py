"""Choosing among the native solvers, by what φ is like and what a factorisation would cost."""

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
# With the stored kernel and the per-row arrays, this keeps a large fit within 2 GB.
_HESSIAN_BYTES = 2**30
# The price of a factorised step, in L-BFGS steps, below which its method wins. Newton needs about
# a sixth as many steps as L-BFGS, and first-order methods are slower still on a kinked φ.
_NEWTON_BELOW, _INTERIOR_POINT_BELOW = 6, 25


def is_native(loss: Loss) -> bool:
    """Whether a native solver can fit this φ."""
    return loss.smooth or loss.slopes is not None


def solve(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem by the method that should be fastest."""
    if not problem.costs.any():
        coef, scores = problem.starting_point(None)
        return Solution(coef, None, scores, 0.0, 0.0, 0, True)
    if problem.loss.smooth:
        # Where few entries have curvature, Newton's steps are cheap and L-BFGS needs many more.
        curved = 1.0 if start is None or stopping.rough else _curved_share(problem, start)
        direct = _newton_step_cost(problem, curved) * np.sqrt(curved) < _NEWTON_BELOW
        return (newton if direct else lbfgs)(problem, stopping, start)
    limit = np.inf if stopping.tol < PRECISE else _INTERIOR_POINT_BELOW
    direct = _newton_step_cost(problem) < limit
    return (interior_point if direct else augmented_lagrangian)(problem, stopping, start)


def affordable_hessian(problem: Problem, scores: np.ndarray) -> Solve | None:
    """The inverse Hessian at these scores, if there is one and it fits in memory."""
    if not problem.loss.smooth or np.isinf(_newton_step_cost(problem)):
        return None
    return block_solver(problem, problem.loss.curvature(scores))


def _curved_share(problem: Problem, start: Start) -> float:
    """The share of the costly entries at which φ is curved, at the start."""
    if np.isinf(_newton_step_cost(problem)):
        return 1.0
    curvature = problem.costs * problem.loss.curvature(problem.starting_point(start)[1])
    return max(int(np.count_nonzero(curvature)), 1) / int(np.count_nonzero(problem.costs))


def _newton_step_cost(problem: Problem, curved: float = 1.0) -> float:
    """Roughly how many L-BFGS steps take as long as one Newton step."""
    width, (n_actions, n_rows) = problem.features.gram_width, problem.costs.shape
    if width is None or 16 * n_actions * width**2 > _HESSIAN_BYTES:
        return np.inf
    # Nanoseconds, fitted to timings: Gram matrices and inverses; overhead, products and φ.
    newton_ns = n_actions * width * (curved * n_rows * (0.5 + width / 200) + width**2 / 20)
    lbfgs_ns = 1.5e5 + n_rows * (width * (0.5 + n_actions / 50) + 8 * n_actions)
    return 1 + newton_ns / lbfgs_ns
