"""Small ridge regressions on part of a sample, which show what a kernel costs on the rest.

One is the first step of a fit of the surrogate, and further steps rank kernels no better.
"""

from typing import Any, NamedTuple

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.convex.features.linalg import ridge_solve, times
from skcalib.convex.features.mapped import map_rows
from skcalib.convex.metric import gradient_outer_product
from skcalib.data.splitting import tuning_folds
from skcalib.decisions.smoothed_cost import smoothed_costs

# Kernels differ in how sharp their scores are, so their costs are smoothed less than alpha's.
_SOFTNESS = 0.15
# A third of the sample is held out, or more, in as many turns as hold out this many rows.
_TURNS, _ENOUGH_HELD_OUT = 3, 500
# Rows × actions × columns of gradients that cost about as much as the fit, and the fewest rows.
_GRADIENT_ENTRIES, _GRADIENT_ROWS = 400_000, 100


class Candidate(NamedTuple):
    """A kernel with its metric for each turn, the fits' weights, and their held-out losses."""

    kernels: list[Kernel]
    weights: list[np.ndarray]
    #: Each row's smoothed cost and squared error, as (2, n).
    losses: np.ndarray
    #: The metric as all the turns together estimate it, if one was learnt.
    metric: np.ndarray | None = None


class Pilots:
    """Fits of each action's saving on its row's mean cost. The rows are in random order."""

    def __init__(self, costs: np.ndarray, most_rows: int, alpha: float) -> None:
        rows = np.arange(costs.shape[1])
        folds = tuning_folds(rows, _TURNS, 0)
        #: The training and the held-out rows of each turn.
        self.turns: list[tuple[np.ndarray, np.ndarray]] = []
        while len(self.turns) < _TURNS and sum(len(t) for _, t in self.turns) < _ENOUGH_HELD_OUT:
            train = rows[folds != len(self.turns)][:most_rows]
            self.turns.append((train, np.delete(rows, train)))
        self._costs, self._alpha = costs, alpha
        self._stakes = np.maximum(costs.mean(axis=0), 1e-9 * alpha)
        self._savings = (costs.mean(axis=0) - costs) / self._stakes

    def fit(self, points: Any, kernels: list[Kernel], penalty: float = 1.0) -> Candidate:
        """Fit each turn's kernel, at `penalty` times the usual alpha."""
        weights, losses = [], []
        for kernel, (train, held_out) in zip(kernels, self.turns, strict=True):
            against = kernel.against(points[train], np.float32)
            values = map_rows(points[np.r_[train, held_out]], against, len(train), np.float32)
            values += 1.0  # The intercept.
            gram, across = values[: len(train)], values[len(train) :]
            ridges = penalty * self._alpha / self._stakes[train]
            weights.append(ridge_solve(gram, ridges, self._savings[:, train].T).T)
            scores = times(weights[-1], across.T)
            errors = np.square(scores - self._savings[:, held_out]).sum(axis=0)
            paid = smoothed_costs(scores, self._costs[:, held_out], _SOFTNESS)
            losses.append([paid, errors * self._stakes[held_out]])
        return Candidate(kernels, weights, np.hstack(losses))

    def gradient_products(self, points: np.ndarray, fitted: Candidate) -> list[np.ndarray]:
        """Each turn's `gradient_outer_product`, which its held-out rows have no part in."""
        size = max(_GRADIENT_ENTRIES // (len(self._costs) * points.shape[1]), _GRADIENT_ROWS)
        products = []
        for kernel, weights, (train, _) in zip(*fitted[:2], self.turns, strict=True):
            at = points[train[:size]]
            even = np.ones(len(at))
            products.append(gradient_outer_product(kernel, points[train], weights, at, even))
        return products
