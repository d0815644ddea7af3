"""Boosted scores in a graph: the optimal ones to start from, and costs that follow their order."""

from typing import Any

import numpy as np

from skcalib.export.functions import by_blocks
from skcalib.export.graph import refusal
from skcalib.theory.table1 import TABLE_1, Logistic

#: Newton's steps for the logistic scores. A graph takes them all, where Python stops early.
_STEPS = 10


def traceable(loss: Any) -> Any:
    """The loss, or a stand-in for one whose optimal scores have no closed form."""
    if isinstance(loss, Logistic):
        return _Logistic()
    return loss if loss in TABLE_1.values() else _UserLoss(loss.name)


class _Logistic:
    def optimal_scores(self, rho: Any) -> Any:
        ratio = rho.min(axis=1, keepdims=True) / rho
        logs, shortfall, top = np.log(ratio), 1.0 - ratio, np.zeros_like(rho[:, :1])
        for _ in range(_STEPS):
            shifted = shortfall + (odds := np.exp(-top))
            scores = logs - np.log(shifted)
            slope = (odds / shifted).sum(axis=1, keepdims=True)
            top = np.minimum(top - scores.sum(axis=1, keepdims=True) / slope, 700.0)
        is_best = (ratio == 1).astype(np.float64)
        residual = scores.sum(axis=1, keepdims=True) / is_best.sum(axis=1, keepdims=True)
        return scores - is_best * residual


class _UserLoss:
    def __init__(self, name: str) -> None:
        self.name = name

    def optimal_scores(self, rho: Any) -> Any:
        raise refusal(f"Boosting on phi={self.name}, a Python function,", "Use a named phi.")


def in_order_of(scores: Any, costs: Any, weights: np.ndarray | None) -> Any:
    """As `rearrangement.in_order_of`: a cost becomes a max-min of means over ranges of ranks."""
    n_actions = scores.width
    weights = np.ones(n_actions) if weights is None else weights
    steps = [np.arange(n_actions) + 2**power for power in range((n_actions - 1).bit_length())]
    is_range = np.triu(np.ones((n_actions, n_actions), bool))

    def of_block(block: Any) -> Any:
        scores, costs = block[:, :n_actions], block[:, n_actions:]
        order = block.graph.node("TopK", scores.name, [n_actions], n_outputs=2)[1]
        shares = np.zeros_like(costs) + weights
        totals, shares = (
            (each.apply("GatherElements", each, order, axis=1)[:, None] * is_range).cumsum(2)
            for each in (costs * shares, shares)
        )
        means = np.where(is_range, totals / shares, np.inf)
        for later in steps:  # The least mean from each end on, by doubling.
            means = np.minimum(means, means[:, :, np.minimum(later, n_actions - 1)])
        rising: Any = np.where(is_range, means, -np.inf).max(axis=1)
        return rising.apply("ScatterElements", rising, order, rising, axis=1)

    return by_blocks(of_block, np.hstack([scores, costs]), n_actions**2)
