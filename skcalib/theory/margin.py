"""The factor g of the margin-aware bound (docs/theory.md, "The margin-aware bound")."""

import numpy as np

from skcalib.theory.loss import CACHED_ENTRIES, Loss


def margin_factor(loss: Loss, top: np.ndarray, runner_up: np.ndarray, weight: float) -> np.ndarray:
    """g_λ for λ = `weight`: excess ≤ λ·regret + (cost of the chosen action)·g_λ at every input.

    Every move s ≥ 0 of score from the top action to the runner-up gives a valid g, so the
    approximate inverse of φ below can cost tightness but never validity.
    """
    before = loss.value(runner_up)
    move = np.minimum(loss.inverse(before + 1.0 / weight) - runner_up, top - loss.minimiser)
    move = np.maximum(move, 0.0)
    drop = weight * (loss.value(top) - loss.value(top - move))
    rise = weight * (loss.value(runner_up + move) - before)
    return np.clip(np.maximum(1.0, rise) - drop, 0.0, 1.0)


def shrink(loss: Loss, scores: np.ndarray, costs: np.ndarray | float, cap: float) -> np.ndarray:
    """Scale rows towards 0, which keeps their argmax, until Σ costs·φ(scores) ≤ cap."""
    costs = np.broadcast_to(costs, scores.shape)
    over = np.flatnonzero(surrogate(loss, scores, costs) > cap)
    rows, their_costs = scores[over], costs[over]
    factor = np.zeros((len(over), 1))
    for step in 0.5 ** np.arange(1, 9):
        fits = surrogate(loss, (factor + step) * rows, their_costs) <= cap
        factor[fits] += step
    shrunk = scores.copy()
    shrunk[over] = factor * rows
    return shrunk


def surrogate(loss: Loss, scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Σₖ cₖ φ(tₖ) for each row."""
    losses = np.empty(len(scores))
    for first in range(0, len(scores), size := max(CACHED_ENTRIES // scores.shape[1], 1)):
        rows = slice(first, first + size)
        losses[rows] = np.einsum("ik,ik->i", costs[rows], loss.value(scores[rows]))
    return losses
