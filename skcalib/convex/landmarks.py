"""Choosing Nyström landmarks where a small pilot model finds the problem hard."""

import numpy as np

from skcalib.convex.features.expansions import Basis, Sample, WhitenedFeatures
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.solvers.lbfgs import lbfgs
from skcalib.convex.solvers.problem import Problem, Stopping
from skcalib.data.distinct import DistinctRows
from skcalib.data.rows import Rows
from skcalib.data.training_set import TrainingSet
from skcalib.theory.code import sum_zero_basis
from skcalib.theory.table1 import SquaredHinge

_PILOT_LANDMARKS = 150
_PILOT_STEPS = 10


def nystroem(basis: Basis, rows: Rows, distinct: DistinctRows, seed: int) -> WhitenedFeatures:
    """Nyström features on `basis`, preconditioned from a sample of the rows."""
    # The more a pass over the rows costs, the more a closer preconditioner is worth.
    size = len(basis.chosen)
    sample = distinct.sample(int(np.clip(len(distinct) // 10, 3 * size, 30 * size)), seed + 1)
    return WhitenedFeatures(basis, rows, basis.root(), Sample(basis.chosen, sample, distinct.group))


def choose_landmarks(
    data: TrainingSet, kernel: Kernel, n_components: int | None, seed: int
) -> np.ndarray:
    """Row numbers of landmarks, drawn in proportion to the pilot's squared gradient.

    The pilot is the same for every φ and alpha, so a search over those compares like with like.
    """
    rows, distinct, costs = data.rows, data.distinct, data.costs
    basis = Basis(rows, distinct.sample(_PILOT_LANDMARKS, seed), kernel, True, np.float64)
    features, loss = nystroem(basis, rows, distinct, seed), SquaredHinge()
    alpha = features.scale / (8 * len(distinct))
    problem = Problem(features, costs, loss, alpha, sum_zero_basis(len(costs)))
    pilot = lbfgs(problem, Stopping(1e-6, _PILOT_STEPS), None, lambda *_: False)
    pull = distinct.merge(problem.basis.T @ (costs * loss.derivative(pilot.scores)))
    hardness = np.square(pull).sum(axis=0)
    hardness /= hardness.mean() or 1.0
    size = n_components or _enough_landmarks(hardness)
    return distinct.sample(size, seed + 2, hardness + 0.05)


def _enough_landmarks(hardness: np.ndarray) -> int:
    """More where more rows are hard, within a budget that keeps time linear in the rows."""
    n_rows = len(hardness)
    n_hard = hardness.sum() ** 2 / (np.square(hardness).sum() or 1.0)
    affordable = min(np.clip(2**26 / n_rows, 1000, 4000), n_rows / 3)
    fewest = np.clip(n_rows / 80, 600, 1000)
    return int(round(np.clip(n_hard, fewest, affordable), -2))
