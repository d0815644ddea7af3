"""Held-out cost, smoothed so that it tells close candidates apart."""

import numpy as np


def typical_size(scores: np.ndarray, costs: np.ndarray) -> float:
    """The root mean square of (K, n) scores, with rows weighted by their costs."""
    weights = costs.sum(axis=0)
    return float(np.sqrt(np.square(scores).mean(axis=0) @ weights / (weights.sum() or 1.0)))


def smoothed_costs(scores: np.ndarray, costs: np.ndarray, softness: float) -> np.ndarray:
    """Each row's cost of a softmax choice, for (K, n) scores and weighted costs.

    The temperature follows the size of the scores, so that shrinking them changes nothing.
    """
    size = typical_size(scores, costs)
    odds = np.exp(np.maximum((scores - scores.max(axis=0)) / (softness * size or 1.0), -50.0))
    return (costs * odds).sum(axis=0) / odds.sum(axis=0)
