"""Learning a kernel's metric from the average outer product of the scores' gradients."""

from dataclasses import replace

import numpy as np

from skcalib.convex.alpha import usual_alpha
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.settings import Settings
from skcalib.convex.solve import EXACT_ROWS, solve
from skcalib.data.rows import dense
from skcalib.data.training_set import TrainingSet
from skcalib.theory.table1 import SquaredHinge

# A third round overfits more often than it gains.
_ROUNDS = 2
# Gradients need only a rough fit, and are steadier with twice the usual penalty.
_TOL, _ITERATIONS, _PENALTY = 1e-2, 30, 2.0
# Closer to a landmark than this, a row is taken to be on its peak, which has no gradient.
_PEAK = 1e-6


def learn_metric(
    data: TrainingSet, settings: Settings, kernel: Kernel
) -> tuple[Kernel, np.ndarray]:
    """Alternate between a quick fit and the metric that its gradients suggest.

    Also returns each column's mean squared gradient times its variance, as shares of 1.
    """
    distinct = data.distinct
    n_landmarks = EXACT_ROWS if len(distinct) <= EXACT_ROWS else EXACT_ROWS // 2
    sample = distinct.sample(EXACT_ROWS, settings.seed + 3)
    points = dense(data.rows.take(sample)).astype(np.float64)
    shares = distinct.merge(data.weights)[distinct.group[sample]]
    spread = (points - shares @ points / shares.sum()) * np.sqrt(shares)[:, None]
    # The metric is learnt for the columns as the kernel has scaled them.
    scales = np.ones(points.shape[1]) if kernel.metric is None else kernel.metric.diagonal()
    quick = replace(
        settings,
        loss=SquaredHinge(),
        stopping=replace(settings.stopping, tol=_TOL, max_iter=_ITERATIONS),
        alpha=_PENALTY * usual_alpha(data),
        n_components=min(settings.n_components or n_landmarks, n_landmarks),
        program=None,
    )
    scaled, points, spread = replace(kernel, metric=None), points * scales, spread * scales
    for _ in range(_ROUNDS):
        problem, solution = solve(data, replace(quick, kernel=kernel), None)
        weights, _ = problem.features.weights_and_intercept(solution.coef)
        landmarks = dense(problem.features.landmarks) * scales
        product = gradient_outer_product(scaled, landmarks, weights, points, shares)
        metric = metric_from(product, spread, settings.learn_metric == "diagonal")
        scaled = replace(scaled, metric=metric)
        kernel = replace(kernel, metric=scales[:, None] * metric)
    relevances = np.diagonal(product) * np.square(spread).sum(axis=0)
    total = relevances.sum()
    return kernel, relevances / total if total > 0 else np.full(len(product), 1 / len(product))


def gradient_outer_product(
    kernel: Kernel,
    landmarks: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Σᵢ shareᵢ Σₖ ∇tₖ(xᵢ)∇tₖ(xᵢ)ᵀ, up to a factor, for tₖ = Σⱼ weightsₖⱼ·k(landmarkⱼ, ·)."""
    # The gradient of each k(landmark, x) is this factor times (landmark − x).
    factors = kernel.against(landmarks)(points)
    if kernel.name == "exponential":
        distance = -np.log(factors)
        distance[distance <= _PEAK] = np.inf
        factors /= distance
    centre = landmarks.mean(axis=0)
    landmarks, points = landmarks - centre, points - centre
    product = np.zeros((points.shape[1],) * 2)
    for class_weights, totals in zip(weights, weights @ factors.T, strict=True):
        gradients = factors @ (class_weights[:, None] * landmarks) - totals[:, None] * points
        gradients *= np.sqrt(shares)[:, None]
        product += gradients.T @ gradients
    if kernel.metric is None:
        return product
    stretch = kernel.metric @ kernel.metric.T
    return stretch @ product @ stretch


def metric_from(product: np.ndarray, centred: np.ndarray, diagonal: bool) -> np.ndarray:
    """A matrix that stretches the directions in which the scores change.

    It keeps the total variance of the `centred` rows, so that the kernel's width still suits them.
    """
    if diagonal:
        metric = np.diag(np.sqrt(np.maximum(np.diagonal(product), 0.0)))
    else:
        values, vectors = np.linalg.eigh(product)
        metric = (vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T
    stretched = np.linalg.norm(centred @ metric)
    return metric * np.linalg.norm(centred) / stretched if stretched > 0 else np.eye(len(metric))
