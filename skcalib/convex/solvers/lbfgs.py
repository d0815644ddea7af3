"""Preconditioned L-BFGS, for a smooth φ and many features or a kernel."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skcalib.convex.features.base import Preconditioner
from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.line_search import line_search
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping

# Steps that gain less than rounding error, after which the gap will not close.
_PATIENCE = 50
# The preconditioner is rescaled once, at this step, if the objective has fallen to this share.
_RESCALE_AT, _RESCALE_BELOW = 10, 0.2
# Some rows keep their curvature however low the objective falls, and any row may regain it.
_LEAST_CURVATURE = 0.01
# Steps remembered, by the number of coefficients: a long history of many costs more than it saves.
_HISTORY = ((30_000, 12), (60_000, 6), (np.inf, 3))
# A typical fitted score of a wrong action, below which a φ that flattens has little curvature.
_USUAL_SCORES, _FAR_BELOW = np.linspace(-2.0, 0.0, 20), np.array([-5.0])

#: Recent steps, each with its change of gradient, that change preconditioned, and its curvature.
type History = deque[tuple[np.ndarray, np.ndarray, np.ndarray, float]]


class Iterate(NamedTuple):
    """A point, and an estimate of how far the objective is above its minimum."""

    coef: np.ndarray
    scores: np.ndarray
    slopes: np.ndarray
    gradient: np.ndarray
    estimate: float


def shared_preconditioner(problem: Problem, curvature: float) -> Preconditioner:
    """The inverse of one Hessian that serves every class, were φ″ always `curvature`."""
    apply = problem.features.preconditioner(problem.costs.mean(axis=0), problem.alpha / curvature)
    return lambda gradient: apply(gradient) / curvature


def new_history(coef: np.ndarray) -> History:
    """An empty history of a length that suits these coefficients."""
    return deque(maxlen=next(length for limit, length in _HISTORY if coef.size < limit))


def iterates(
    problem: Problem,
    precondition: Preconditioner,
    coef: np.ndarray,
    scores: np.ndarray,
    history: History,
) -> Iterator[Iterate]:
    """Iterates from the given point, at one pass each way and one preconditioning per step.

    A step [0] is stacked with its `Features.image` [-1] (the same array for explicit features),
    so that an exact kernel's inner products need no further product with the Gram matrix.
    """
    features = problem.features
    slopes = problem.loss.derivative(scores)
    gradient = problem.gradient(coef, slopes)
    estimate, last = np.inf, None
    while True:
        yield Iterate(coef, scores, slopes, gradient, estimate)
        scaled = precondition(gradient)
        scaled = (
            scaled[None] if features.is_explicit else np.array([scaled, features.image(scaled)])
        )
        if last is not None:
            change = gradient - last[1]
            if (curvature := dot(last[0][-1], change)) > 0:
                history.append((last[0], change, scaled - last[2], curvature))
        direction = -_two_loops(gradient, scaled, history) if history else -scaled
        if not dot(gradient, direction[-1]) < 0:
            history.clear()
            direction = -scaled
        slope = dot(gradient, direction[-1])
        if not slope < 0:
            return
        coordinates = features.scores(direction[0]) if features.is_explicit else direction[-1]
        step, scores, slopes = line_search(problem, coef, scores, direction[0], coordinates, slope)
        coef = coef + step * direction[0]
        last, estimate = (step * direction, gradient, scaled), -slope * step
        gradient = problem.gradient(coef, slopes)


def _two_loops(
    gradient: np.ndarray,
    scaled: np.ndarray,
    history: History,
) -> np.ndarray:
    """The inverse Hessian times the gradient; `scaled` is the preconditioned gradient."""
    remainder, direction, shares = gradient.copy(), scaled.copy(), []
    for move, change, scaled_change, curvature in reversed(history):
        shares.append(dot(move[-1], remainder) / curvature)
        remainder -= shares[-1] * change
        direction -= shares[-1] * scaled_change
    _, change, scaled_change, curvature = history[-1]
    direction *= curvature / max(dot(change, scaled_change[-1]), 1e-6 * curvature)
    for (move, change, _, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - dot(change, direction[-1]) / curvature) * move
    return direction


def lbfgs(problem: Problem, stopping: Stopping, start: Start | None = None) -> Solution:
    """Solve the problem by quasi-Newton steps."""
    at_zero = float(problem.costs.sum() * problem.loss.value(np.zeros(1))[0]) or 1.0
    typical = float(problem.loss.curvature(_USUAL_SCORES).mean()) or 1.0
    flattens = problem.loss.curvature(_FAR_BELOW)[0] < typical / 2
    given, first = start.precondition if start else None, problem.starting_point(start)
    if given is None and not stopping.rough and first[0].any():
        # Near the optimum, the rows that have curvature are known.
        curvature = problem.loss.curvature(first[1]) + _LEAST_CURVATURE * typical
        weights = (problem.costs * curvature).mean(axis=0)
        given = problem.features.preconditioner(weights, problem.alpha)

    def restarted(coef: np.ndarray, scores: np.ndarray) -> tuple[Iterator[Iterate], float]:
        # As the loss falls, scores move to where φ is flat, and the Hessian shrinks in step.
        left = max(problem.objective(coef, scores) / at_zero, _LEAST_CURVATURE) if flattens else 1.0
        precondition = given or shared_preconditioner(problem, typical * left)
        return iterates(problem, precondition, coef, scores, new_history(coef)), left

    points, left = restarted(*first)
    point, iteration, idle = next(points), 0, 0
    while True:
        objective = problem.objective(point.coef, point.scores)
        # An exact kernel's gap costs a pass, so it is computed only once the steps are small.
        is_cheap = problem.features.is_explicit or iteration == 0
        near = is_cheap or point.estimate <= stopping.tol * objective
        gap = problem.gap(point.scores, point.slopes, point.gradient) if near else objective
        idle += point.estimate < 1e-15 * objective
        progress = min(gap, point.estimate) if stopping.rough else gap
        if stopping.ends(iteration, objective, progress) or idle > _PATIENCE:
            break
        if iteration == _RESCALE_AT and flattens and objective < _RESCALE_BELOW * left * at_zero:
            points, left = restarted(point.coef, point.scores)
            next(points)
        if (following := next(points, None)) is None:
            break
        point, iteration = following, iteration + 1
    gap = gap if near else problem.gap(point.scores, point.slopes, point.gradient)
    converged = stopping.reached(objective, gap)
    return Solution(point.coef, None, point.scores, objective, gap, iteration, converged)
