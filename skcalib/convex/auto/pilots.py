"""Small exact fits on part of a sample, which show what a kernel costs on the rest."""

from typing import Any, NamedTuple

import numpy as np

from skcalib.convex.features.expansions import ExactKernelFeatures, Landmarks
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.features.linalg import times
from skcalib.convex.features.mapped import map_rows
from skcalib.convex.held_out import row_losses
from skcalib.convex.metric import gradient_outer_product
from skcalib.convex.solvers import native
from skcalib.convex.solvers.problem import Problem, Stopping
from skcalib.data.rows import Rows
from skcalib.data.splitting import tuning_folds
from skcalib.theory.code import sum_zero_basis
from skcalib.theory.table1 import SquaredHinge

# Ranking kernels takes only the first steps of a fit.
_TOL, _ITERATIONS = 1e-2, 12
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
    losses: np.ndarray
    #: The metric as all the turns together estimate it, if one was learnt.
    metric: np.ndarray | None = None


class Pilots:
    """Fits of the squared hinge to `costs`, whose rows are in random order."""

    def __init__(self, costs: np.ndarray, most_rows: int, alpha: float, stopping: Stopping) -> None:
        rows = np.arange(costs.shape[1])
        folds = tuning_folds(rows, _TURNS, 0)
        #: The training and the held-out rows of each turn.
        self.turns: list[tuple[np.ndarray, np.ndarray]] = []
        while len(self.turns) < _TURNS and sum(len(t) for _, t in self.turns) < _ENOUGH_HELD_OUT:
            train = rows[folds != len(self.turns)][:most_rows]
            self.turns.append((train, np.delete(rows, train)))
        self._costs, self._alpha, self._basis = costs, alpha, sum_zero_basis(len(costs))
        self._stopping = Stopping(_TOL, _ITERATIONS, stopping.report, rough=True)

    def fit(self, points: Any, kernels: list[Kernel], penalty: float = 1.0) -> Candidate:
        """Fit each turn's kernel, at `penalty` times the usual alpha."""
        weights, losses, loss = [], [], SquaredHinge()
        for kernel, (train, held_out) in zip(kernels, self.turns, strict=True):
            landmarks = Landmarks(Rows(points), train, kernel, True, np.float32)
            features, costs = ExactKernelFeatures(landmarks), self._costs.take(train, axis=1)
            problem = Problem(features, costs, loss, penalty * self._alpha, self._basis)
            weights.append(native.solve(problem, self._stopping).coef)
            across = map_rows(points[held_out], landmarks.evaluate, len(train), np.float32)
            scores = self._basis @ times(weights[-1], across.T)
            losses.append(row_losses(scores, self._costs[:, held_out], loss, _SOFTNESS))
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
