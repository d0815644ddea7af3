"""Posing and solving the problem, once the kernel is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skcalib.convex.alpha import choose_alpha
from skcalib.convex.features.base import Features
from skcalib.convex.features.expansions import ExactKernelFeatures, NystroemFeatures
from skcalib.convex.features.linear import LinearFeatures
from skcalib.convex.landmarks import (
    FEWEST_AT_SCALE,
    STORED_ENTRIES,
    fewest_landmarks,
    landmarks_at,
    nystroem,
)
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solvers import native
from skcalib.convex.solvers.problem import Problem, Solution, Start
from skcalib.convex.subsample import subsample
from skcalib.data.distinct import DistinctRows
from skcalib.data.rows import Rows
from skcalib.data.training_set import TrainingSet
from skcalib.theory.code import sum_zero_basis

#: Up to here an exact kernel takes no longer than choosing landmarks would.
EXACT_ROWS = 2_000
# Past this the kernel is not stored, and passes are too dear to spend on a search.
_SUBSAMPLE_FROM = STORED_ENTRIES // FEWEST_AT_SCALE
_SUBSAMPLE_SIZE = 100_000
# Up to here a kinked φ is fastest by the interior point method, which needs explicit features.
_INTERIOR_POINT_ROWS = 200


def solve(
    data: TrainingSet, settings: ConvexSettings, start: Start | None
) -> tuple[Problem, Solution]:
    """Choose the landmarks and alpha if they are open, and solve."""
    if settings.kernel is not None and len(data.distinct) > _SUBSAMPLE_FROM:
        settings, start = _presolve(data, settings, start)
    return _solve(data, settings, start)


def is_exact(data: TrainingSet, settings: ConvexSettings) -> bool:
    """Whether every distinct row is a landmark. The problem's rows are then those."""
    most = settings.n_components or max(EXACT_ROWS, 2 * fewest_landmarks(len(data.costs)))
    return settings.kernel is not None and len(data.distinct) <= most


def pose(data: TrainingSet, settings: ConvexSettings) -> tuple[Problem, Sequence[Start]]:
    """The problem, and fits of its folds if choosing the features took some."""
    features: Features
    starts: Sequence[Start] = ()
    costs = data.costs
    if settings.kernel is None:
        features = LinearFeatures(data.rows, data.weights, settings.fit_intercept)
    elif is_exact(data, settings):
        features, costs = _exact_features(data, settings), data.distinct.merge(costs)
    else:
        features, starts = nystroem(data, settings)
    basis = sum_zero_basis(len(costs))
    if settings.code is not None:
        coded = np.linalg.qr(settings.code)[0]
        starts, basis = [Start(coded.T @ basis @ start.coef, None) for start in starts], coded
    return Problem(features, costs, settings.loss, settings.alpha or 0.0, basis), starts


def _solve(
    data: TrainingSet, settings: ConvexSettings, start: Start | None
) -> tuple[Problem, Solution]:
    problem, starts = pose(data, settings)
    found = starts[0] if starts else None
    if settings.alpha is None:
        alpha, found = choose_alpha(data, settings, problem, is_exact(data, settings), starts)
        problem = replace(problem, alpha=alpha)
    program = settings.program and replace(settings.program, code=settings.code)
    return problem, (program or native.solve)(problem, settings.stopping, start or found)


def _presolve(
    data: TrainingSet, settings: ConvexSettings, start: Start | None
) -> tuple[ConvexSettings, Start]:
    """Take the landmarks, alpha, a start and a Hessian from a subsample that stays in memory."""
    few = subsample(data, _SUBSAMPLE_SIZE, settings.seed + 4)
    rough = replace(
        settings,
        stopping=replace(settings.stopping, rough=True),
        alpha=settings.alpha and settings.alpha * few.design_effect,
    )
    problem, solution = _solve(few, rough, None)
    alpha = settings.alpha or problem.alpha / few.design_effect
    hessian = native.affordable_hessian(replace(problem, alpha=alpha), solution.scores)
    start = replace(start or Start(solution.coef, None), precondition=hessian)
    features = problem.features
    chosen = features.chosen if isinstance(features, NystroemFeatures) else few.distinct.first
    return replace(settings, alpha=alpha, landmark_rows=few.origin[chosen]), start


def _exact_features(data: TrainingSet, settings: ConvexSettings) -> Features:
    assert settings.kernel is not None
    landmarks, n_rows = landmarks_at(data, settings, data.distinct.first), len(data.distinct)
    precise = settings.stopping.tol < native.PRECISE
    interior_point = not settings.loss.smooth and (precise or n_rows <= _INTERIOR_POINT_ROWS)
    indefinite = not settings.kernel.surely_positive_definite and landmarks.root() is None
    if settings.program is None and not interior_point and not indefinite:
        return ExactKernelFeatures(landmarks)
    everyone = landmarks.chosen = np.arange(n_rows)
    distinct = DistinctRows(everyone, everyone, data.distinct.hashes)
    return NystroemFeatures(landmarks, Rows(landmarks.points), distinct, 0, exact=True)
