"""A line search that needs only φ′, and no pass over the features."""

import numpy as np

from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.problem import Problem


def line_search(
    problem: Problem,
    coef: np.ndarray,
    scores: np.ndarray,
    direction: np.ndarray,
    direction_coordinates: np.ndarray,
    initial_slope: float,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The step at which the objective nearly stops falling, with the scores and φ′ there.

    The objective is convex along the line, so this is a safeguarded secant search on its slope.
    """
    change = problem.basis @ direction_coordinates
    weighted_change = problem.costs * change
    image = direction if problem.features.is_explicit else direction_coordinates
    linear, quadratic = problem.alpha * dot(coef, image), problem.alpha * dot(direction, image)
    low, low_slope = 0.0, initial_slope
    high, high_slope = np.inf, np.inf
    step = 1.0
    moved = np.empty_like(scores)
    for trial in range(40):
        np.multiply(change, step, out=moved)
        moved += scores
        slopes = problem.loss.derivative(moved)
        slope = dot(weighted_change, slopes) + linear + step * quadratic
        if abs(slope) <= 0.15 * -initial_slope or trial == 39:
            break
        if slope < 0 and high == np.inf:
            flattening = max((slope - low_slope) / (step - low), -slope / (9 * step))
            low, low_slope, step = step, slope, step - slope / flattening
            continue
        if slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        share = low_slope / (low_slope - high_slope)
        step = low + (high - low) * min(max(share, 0.1), 0.98 if trial == 0 else 0.9)
    return step, moved, slopes
