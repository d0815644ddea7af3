"""Choosing alpha by held-out cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcalib.convex.held_out import Folds, Trial, lead
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solvers import native
from skcalib.convex.solvers.problem import Problem, Solver, Start, Stopping
from skcalib.data.training_set import TrainingSet
from skcalib.theory.loss import Loss
from skcalib.theory.table1 import SquaredHinge

# alpha·n for the squared hinge on features of unit size: the most common choice on real data.
_USUAL = 0.125
# Held-out cost is flat within a factor of 4. The range covers noise-free to nearly pure noise.
_STEP, _LOWEST, _HIGHEST = 4.0, -3, 4
# With fewer landmarks than rows the preconditioner is inexact, and each step down doubles the
# iterations or worse. So kernel="auto" takes one such step, and none past this many kernel entries.
_DEAR_PASS = 2**25
# The standard errors by which a smaller alpha must beat a larger one.
_CLEAR_LEAD = 0.3
# Below the usual value every solver slows down, so a step must also save 4% of the cost.
_MARGIN = 0.96
# The hinge masks classes sooner than its square, so it follows a large alpha only to this power.
_HINGE_POWER = 0.6
# Where the effective sample size is under this share of the rows, as with a few costly positives,
# the penalty must suit that smaller sample.
_UNEVEN = 0.05


def usual_alpha(data: TrainingSet, scale: float = 1.0) -> float:
    """Where a search starts, for the squared hinge on features of squared norm `scale`."""
    return _USUAL * scale / (data.sample_size * min(data.effective_share / _UNEVEN, 1.0))


def choose_alpha(
    data: TrainingSet,
    settings: ConvexSettings,
    problem: Problem,
    is_merged: bool,
    starts: Sequence[Start],
) -> tuple[float, Start | None]:
    """The alpha for this φ and penalty, and a start for the final fit.

    `is_merged` says that the problem's rows are the distinct ones, as for an exact kernel.
    """
    folds = Folds.of(data, settings, is_merged)
    program, usual = settings.program, usual_alpha(data, problem.features.scale)

    lowest, n_rows = _LOWEST, len(data.distinct)
    if settings.is_auto and not is_merged:
        lowest = -1 if n_rows * problem.features.width < _DEAR_PASS else 0

    def walk(loss: Loss, alpha: float, solver: Solver) -> tuple[float, Start | None]:
        first = replace(problem, loss=loss, alpha=alpha)
        return _walk(first, folds, solver, settings.stopping, starts, lowest)

    if program is not None and program.penalty != "l2":
        # Noise in a gradient, which a sparse penalty must outweigh, falls as √n.
        return walk(problem.loss, np.sqrt(usual / problem.features.width) / _STEP, program)
    if program is not None and program.constraints is not None:
        return walk(problem.loss, usual, program)
    if problem.loss.smooth:
        # A φ flatter than the squared hinge (φ″ = 2) needs a smaller alpha to shrink as much.
        curvature = float(problem.loss.curvature(np.array([-0.5]))[0]) or 2.0
        return walk(problem.loss, usual * np.sqrt(curvature / 2), native.solve)
    # The squared hinge has the same margins as a kinked φ, and fits several times faster.
    alpha, start = walk(SquaredHinge(), usual, native.solve)
    return min(alpha, usual * (alpha / usual) ** _HINGE_POWER), start


def _walk(
    problem: Problem,
    folds: Folds,
    solver: Solver,
    stopping: Stopping,
    starts: Sequence[Start],
    lowest: int,
) -> tuple[float, Start | None]:
    """Step away from `problem.alpha` for as long as the held-out rows get cheaper.

    Stopping at the first step that does not pay keeps noise from carrying alpha far.
    """
    if not folds.leave_something_to_fit(problem):
        return problem.alpha, None

    def attempt(power: int, near: Sequence[Start]) -> Trial:
        moved = replace(problem, alpha=problem.alpha * _STEP**power)
        return folds.trial(moved, solver, stopping, near)

    def beats(weaker: Trial, stronger: Trial, margin: float = 1.0) -> bool:
        return lead(weaker.losses, stronger.losses, margin) > _CLEAR_LEAD

    stronger = attempt(1, starts)
    usual = attempt(0, starts or stronger.fits)
    power, step, best = (0, -1, usual) if beats(usual, stronger) else (1, 1, stronger)
    while lowest <= power + step <= _HIGHEST:
        trial = attempt(power + step, best.fits)
        if not (beats(trial, best, _MARGIN) if step < 0 else not beats(best, trial)):
            break
        power, best = power + step, trial
    return problem.alpha * _STEP**power, best.fits[0]
