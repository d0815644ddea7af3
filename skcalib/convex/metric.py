"""Learning a kernel's metric from the average outer product of the scores' gradients."""

import numpy as np

from skcalib.convex.features.kernels import Kernel


def gradient_outer_product(
    kernel: Kernel,
    landmarks: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Σᵢ shareᵢ Σₖ ∇tₖ(xᵢ)∇tₖ(xᵢ)ᵀ, up to a factor, for tₖ = Σⱼ weightsₖⱼ·k(landmarkⱼ, ·)."""
    pull = kernel.against(landmarks)(points)
    if kernel.name == "exponential":
        # A landmark's own peak has no gradient; near-duplicates are tamed likewise.
        distance = -np.log(pull)
        pull = np.where(distance > 1e-6, pull / np.maximum(distance, 1e-6), 0.0)
    centre = landmarks.mean(axis=0)
    landmarks, points = landmarks - centre, points - centre
    product = np.zeros((points.shape[1],) * 2)
    for class_weights in weights:
        gradients = pull @ (class_weights[:, None] * landmarks)
        gradients -= (pull @ class_weights)[:, None] * points
        gradients *= np.sqrt(shares)[:, None]
        product += gradients.T @ gradients
    if kernel.metric is None:
        return product
    stretch = kernel.metric @ kernel.metric.T
    return stretch @ product @ stretch


def metric_from(
    product: np.ndarray, points: np.ndarray, shares: np.ndarray, diagonal: bool
) -> np.ndarray:
    """A matrix that stretches the directions in which the scores change.

    It keeps the total variance of the rows, so that the kernel's width still suits them.
    """
    values, vectors = np.linalg.eigh(np.diag(np.diagonal(product)) if diagonal else product)
    metric = (vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T
    spread = _spread(points, shares)
    stretched = np.linalg.norm(spread @ metric)
    return metric * np.linalg.norm(spread) / stretched if stretched > 0 else np.eye(len(metric))


def relevances_from(product: np.ndarray, points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each column's mean squared gradient times its variance, as shares of 1."""
    relevances = np.diagonal(product) * np.square(_spread(points, shares)).sum(axis=0)
    total = relevances.sum()
    return relevances / total if total > 0 else np.full(len(product), 1 / len(product))


def _spread(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (points - shares @ points / shares.sum()) * np.sqrt(shares)[:, None]
