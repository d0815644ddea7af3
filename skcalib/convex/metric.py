"""Learning a kernel's metric from the average outer product of the scores' gradients."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from skcalib.convex.features.kernels import Kernel

#: "shrunk" is the full matrix with its better estimated diagonal counted twice.
type Shape = Literal["diagonal", "shrunk", "full"]
# A third round overfits more often than it gains.
_ROUNDS = 2
# Closer to a landmark than this, a row is taken to be on its peak, which has no gradient.
_PEAK = 1e-6


def learn_metric(
    kernel: Kernel,
    fit: Callable[[Kernel], tuple[np.ndarray, np.ndarray]],
    points: np.ndarray,
    shares: np.ndarray,
    shape: Shape,
) -> tuple[np.ndarray, np.ndarray]:
    """Alternate between a `fit`, which gives landmarks and weights, and the metric it suggests.

    Also returns each column's mean squared gradient times its variance, as shares of 1.
    """
    centred = (points - shares @ points / shares.sum()) * np.sqrt(shares)[:, None]
    for _ in range(_ROUNDS):
        product = gradient_outer_product(kernel, *fit(kernel), points, shares)
        kernel = replace(kernel, metric=metric_from(product, centred, shape))
    relevances = np.diagonal(product) * np.square(centred).sum(axis=0)
    relevances = relevances if relevances.any() else np.ones(len(product))
    return kernel.metric, relevances / relevances.sum()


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


def metric_from(product: np.ndarray, centred: np.ndarray, shape: Shape) -> np.ndarray:
    """A matrix that stretches the directions in which the scores change.

    It keeps the total variance of the `centred` rows, so that the kernel's width still suits them.
    """
    if shape == "diagonal":
        metric = np.diag(np.sqrt(np.maximum(np.diagonal(product), 0.0)))
    else:
        values, vectors = np.linalg.eigh(
            product + (shape == "shrunk") * np.diag(product.diagonal())
        )
        metric = (vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T
    stretched = np.linalg.norm(centred @ metric)
    return metric * np.linalg.norm(centred) / stretched if stretched > 0 else np.eye(len(metric))
