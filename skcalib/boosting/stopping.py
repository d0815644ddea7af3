"""Choosing the number of boosting rounds by held-out cost."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skcalib.boosting.growth import Trees, boost, cut
from skcalib.boosting.objectives import Objective
from skcalib.decisions.smoothed_cost import smoothed_costs

_SOFTNESS = 0.1
_GAIN = 0.995


class Grown(NamedTuple):
    """Models cut to their best round, with each one's sums of trees on the training rows."""

    boosters: list[Any]
    sums: list[np.ndarray]
    rounds: int


@dataclass(frozen=True)
class EarlyStopping:
    """Grows a model without each of `left_out`, to be averaged; the last leaves out nothing.

    The held-out surrogate would stop far too soon: a few confident mistakes raise it long before
    the decisions stop improving. So the (K, n) `costs` decide.
    """

    trees: Trees
    costs: np.ndarray
    left_out: list[np.ndarray]
    max_rounds: int
    report: Callable[[str], bool]

    def grow(self, objectives: list[Objective], patience: int, fewest: int) -> Grown:
        """Keep at least `fewest` rounds, and stop `patience` rounds after the last gain."""
        costs = self.costs[:, np.concatenate(self.left_out)]
        lowest, best = np.inf, Grown([], [], 0)

        def should_stop(rounds: int, sums: list[np.ndarray]) -> bool:
            nonlocal lowest, best
            if not costs.size or rounds < fewest:
                best = Grown([], sums, rounds)
                return rounds >= fewest and self.report(f"round {rounds}")
            parts = zip(objectives, sums, self.left_out, strict=True)
            scores = np.vstack([each.scores(f[rows], rows) for each, f, rows in parts])
            cost = smoothed_costs(scores.T, costs, _SOFTNESS).mean()
            if cost < _GAIN * lowest:
                lowest, best = cost, Grown([], sums, rounds)
            message = f"round {rounds}: held-out cost {cost:.4g} of a random action's"
            return self.report(message) or rounds >= best.rounds + patience

        models = boost(self.trees, objectives, self.left_out, self.max_rounds, should_stop)
        return best._replace(boosters=[cut(model, best.rounds) for model in models if best.rounds])
