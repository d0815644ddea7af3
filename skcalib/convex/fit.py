"""From rows and a cost table to a fitted linear or kernel model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib.convex.alpha import N_FOLDS, choose_alpha
from skcalib.convex.features.base import Features
from skcalib.convex.features.expansions import Basis, ExactKernelFeatures, Sample, WhitenedFeatures
from skcalib.convex.features.kernels import Kernel, scaled_gamma
from skcalib.convex.features.linear import LinearFeatures
from skcalib.convex.landmarks import choose_landmarks, nystroem
from skcalib.convex.metric import gradient_outer_product, metric_from, relevances_from
from skcalib.convex.settings import Settings
from skcalib.convex.solvers import native
from skcalib.convex.solvers.problem import Problem, Solution, Solver, Start
from skcalib.convex.subsample import THIN_FROM, thinned
from skcalib.data.rows import Rows, dense
from skcalib.data.training_set import TrainingSet
from skcalib.theory.code import sum_zero_basis
from skcalib.theory.loss import Loss
from skcalib.theory.table1 import SquaredHinge

EXACT_ROWS = 2_000
_USUAL_ALPHA = 0.125
_SPECTRAL_ROWS = 200
_FLOAT32_FROM = 500
_METRIC_ROUNDS = 2
_METRIC_ROWS = 2_000


@dataclass(frozen=True)
class ConvexFit:
    """Scores weights·z(x) + intercept, where z(x) is x or its kernel with the landmarks."""

    weights: np.ndarray
    intercept: np.ndarray
    kernel: Kernel | None
    landmarks: Any
    alpha: float
    solution: Solution
    #: With a learnt metric, each column's share of the scores' variation.
    relevances: np.ndarray | None = None


def fit_convex(data: TrainingSet, settings: Settings, start: Start | None = None) -> ConvexFit:
    """Choose what the settings leave open, then solve the problem."""
    kernel, relevances = settings.kernel, None
    if kernel is not None and settings.scale_gamma:
        kernel = replace(kernel, gamma=scaled_gamma(kernel.name, *data.rows.moments(data.weights)))
    if kernel is not None and settings.learn_metric:
        kernel, relevances = _learn_metric(data, replace(settings, kernel=kernel))
    settings = replace(settings, kernel=kernel)
    if kernel is not None and len(data.distinct) > THIN_FROM:
        settings, start = _rehearse(data, settings, start)
    problem, solution = _solve(data, settings, start)
    features, coef, program = problem.features, problem.basis @ solution.coef, settings.program
    if isinstance(features, LinearFeatures) and program and program.penalty != "l2":
        coef = features.without_traces(coef)
    weights, intercept = features.weights_and_intercept(coef)
    return ConvexFit(
        weights, intercept, kernel, features.landmarks, problem.alpha, solution, relevances
    )


def _solve(data: TrainingSet, settings: Settings, start: Start | None) -> tuple[Problem, Solution]:
    features, costs = _features(data, settings)
    basis = sum_zero_basis(len(costs)) if settings.code is None else np.linalg.qr(settings.code)[0]
    problem = Problem(features, costs, settings.loss, settings.alpha or 0.0, basis)
    program = settings.program and replace(settings.program, code=settings.code)
    if settings.alpha is None:
        alpha, found = _tune(data, settings, problem)
        problem, start = replace(problem, alpha=alpha), start or found
    return problem, (program or native.solve)(problem, settings.stopping, start)


def _is_exact(data: TrainingSet, settings: Settings) -> bool:
    return settings.kernel is not None and len(data.distinct) <= (
        settings.n_components or EXACT_ROWS
    )


def _rehearse(data: TrainingSet, settings: Settings, start: Start | None) -> tuple[Settings, Start]:
    """Take the landmarks, alpha, a start and a Hessian from a sample that stays in memory."""
    few = thinned(data, settings.seed + 4)
    rows = _landmark_rows(few, settings)
    rough = replace(
        settings,
        stopping=replace(settings.stopping, rough=True),
        alpha=settings.alpha and settings.alpha * few.dilution,
        landmark_rows=rows,
    )
    problem, solution = _solve(few, rough, None)
    alpha = settings.alpha or problem.alpha / few.dilution
    hessian = native.affordable_hessian(replace(problem, alpha=alpha), solution.scores)
    start = replace(start or Start(solution.coef, None), precondition=hessian)
    return replace(settings, alpha=alpha, landmark_rows=few.origin[rows]), start


def _landmark_rows(data: TrainingSet, settings: Settings) -> np.ndarray:
    if settings.landmark_rows is not None:
        return settings.landmark_rows
    assert settings.kernel is not None
    return choose_landmarks(data, settings.kernel, settings.n_components, settings.seed)


def _features(data: TrainingSet, settings: Settings) -> tuple[Features, np.ndarray]:
    """The features, and the costs of their rows: an exact kernel merges duplicates."""
    kernel = settings.kernel
    if kernel is None:
        return LinearFeatures(data.rows, data.weights, settings.fit_intercept), data.costs
    distinct = data.distinct
    precise = settings.stopping.tol < native.PRECISE or settings.program is not None

    def basis(chosen: np.ndarray) -> Basis:
        # Smoother kernels have eigenvalues that float32 cannot resolve.
        single = kernel.name == "exponential" and len(chosen) >= _FLOAT32_FROM and not precise
        dtype = np.float32 if single else np.float64
        return Basis(data.rows, chosen, kernel, settings.fit_intercept, dtype)

    if not _is_exact(data, settings):
        chosen = _landmark_rows(data, settings)
        return nystroem(basis(chosen), data.rows, distinct, settings.seed), data.costs
    exact, costs = basis(distinct.first), distinct.merge(data.costs)
    factorised = not settings.loss.smooth and (precise or len(distinct) <= _SPECTRAL_ROWS)
    indefinite = not kernel.surely_positive_definite and exact.root() is None
    if settings.program is None and not factorised and not indefinite:
        return ExactKernelFeatures(exact), costs
    everyone = np.arange(len(distinct))
    return WhitenedFeatures(exact, Rows(exact.points), None, Sample(*[everyone] * 3)), costs


def _tune(data: TrainingSet, settings: Settings, problem: Problem) -> tuple[float, Start | None]:
    distinct, program = data.distinct, settings.program
    group = np.arange(len(distinct)) if _is_exact(data, settings) else distinct.group
    folds = distinct.folds(N_FOLDS, settings.seed)

    def choose(loss: Loss, usual: float, solver: Solver) -> tuple[float, Start | None]:
        first = replace(problem, loss=loss, alpha=usual)
        return choose_alpha(first, group, folds, solver, settings.stopping.report)

    usual = _USUAL_ALPHA * problem.features.scale / data.sample_size
    if program is not None and program.penalty != "l2":
        # Noise in a gradient, which a sparse penalty must outweigh, falls as √n.
        return choose(problem.loss, np.sqrt(usual / problem.features.width) / 4, program)
    if program is not None and program.constraints is not None:
        return choose(problem.loss, usual, program)
    if problem.loss.smooth:
        # A flatter φ pulls less, so the same shrinkage takes a smaller alpha.
        curvature = float(problem.loss.curvature(np.array([-0.5]))[0]) or 2.0
        return choose(problem.loss, usual * np.sqrt(curvature / 2), native.solve)
    # The squared hinge has the same margins and fits several times faster. The hinge masks
    # classes sooner as alpha grows, so it follows a large one only part of the way.
    alpha, start = choose(SquaredHinge(), usual, native.solve)
    return min(alpha, usual * (alpha / usual) ** 0.6), start


def _learn_metric(data: TrainingSet, settings: Settings) -> tuple[Kernel, np.ndarray]:
    """Alternate between a quick fit and the metric that its gradients suggest."""
    assert settings.kernel is not None
    kernel, distinct = settings.kernel, data.distinct
    n_landmarks = _METRIC_ROWS if len(distinct) <= _METRIC_ROWS else _METRIC_ROWS // 2
    sample = distinct.sample(_METRIC_ROWS, settings.seed + 3)
    points = dense(data.rows.take(sample)).astype(np.float64)
    shares = distinct.merge(data.weights)[distinct.group[sample]]
    quick = replace(
        settings,
        loss=SquaredHinge(),
        stopping=replace(settings.stopping, tol=1e-2, max_iter=30),
        scale_gamma=False,
        alpha=2 * _USUAL_ALPHA / data.sample_size,
        n_components=min(settings.n_components or n_landmarks, n_landmarks),
        learn_metric=False,
        program=None,
    )
    for _ in range(_METRIC_ROUNDS):
        fit = fit_convex(data, replace(quick, kernel=kernel))
        product = gradient_outer_product(kernel, dense(fit.landmarks), fit.weights, points, shares)
        metric = metric_from(product, points, shares, settings.learn_metric == "diagonal")
        kernel = replace(kernel, metric=metric)
    return kernel, relevances_from(product, points, shares)
