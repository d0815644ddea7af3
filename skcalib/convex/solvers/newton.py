"""Newton's method, for a smooth φ and few features."""

from itertools import count

from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.hessian import block_solver
from skcalib.convex.solvers.line_search import line_search
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping

# Steps that fail to lower the objective, after which rounding has ended all progress.
_PATIENCE = 3
# What a Newton step leaves to gain, as a share of what it predicted: an estimate for rough fits.
_LEFT_OVER = 0.05


def newton(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem by damped Newton steps."""
    coef, scores = problem.starting_point(start)
    slopes = problem.loss.derivative(scores)
    decrease, previous = 0.0, float("inf")
    stalls = 0
    for iteration in count():
        gradient = problem.gradient(coef, slopes)
        objective, gap = problem.objective(coef, scores), problem.gap(scores, slopes, gradient)
        estimate = min(gap, decrease) if stopping.rough and iteration else gap
        stalls += objective >= previous
        if stopping.ends(iteration, objective, estimate) or stalls > _PATIENCE:
            break
        direction = -block_solver(problem, problem.loss.curvature(scores))(gradient)
        if dot(gradient, direction) >= 0:
            direction = -gradient
        slope = dot(gradient, direction)
        coordinates = problem.features.scores(direction)
        step, scores, slopes = line_search(problem, coef, scores, direction, coordinates, slope)
        coef = coef + step * direction
        decrease, previous = -slope * step * _LEFT_OVER, objective
    return Solution(coef, None, scores, objective, gap, iteration, stopping.reached(objective, gap))
