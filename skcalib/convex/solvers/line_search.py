"""A line search that needs only φ′, and no pass over the features."""

import numpy as np

from skcalib.convex.features.linalg import dot
from skcalib.convex.solvers.problem import Problem

# The strong Wolfe condition. Trials cost no pass, so it is tighter than the usual 0.9.
_FLAT_ENOUGH = 0.15
# Far more than it takes, unless rounding hides the sign of the slope.
_MOST_TRIALS = 40
# A trial lengthens the step at most tenfold, and keeps a tenth of the bracket from each end. The
# first may stay closer to 1, which is usually almost right.
_MOST_GROWTH, _INSIDE, _FIRST_INSIDE = 10.0, 0.1, 0.02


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
    for trial in range(_MOST_TRIALS):
        np.multiply(change, step, out=moved)
        moved += scores
        slopes = problem.loss.derivative(moved)
        slope = dot(weighted_change, slopes) + linear + step * quadratic
        if abs(slope) <= _FLAT_ENOUGH * -initial_slope or trial == _MOST_TRIALS - 1:
            break
        if slope < 0 and high == np.inf:
            curvature = max(
                (slope - low_slope) / (step - low), -slope / ((_MOST_GROWTH - 1) * step)
            )
            low, low_slope, step = step, slope, step - slope / curvature
            continue
        if slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        share = low_slope / (low_slope - high_slope)
        step = low + (high - low) * min(
            max(share, _INSIDE), 1 - (_INSIDE if trial else _FIRST_INSIDE)
        )
    return step, moved, slopes
