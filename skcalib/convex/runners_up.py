"""Ranking the actions after the best, for rows on which a mask removes it.

The surrogate pushes every clearly worse action's score to the same margin, however much worse it
is. So those are ranked by a ridge regression of the costs, on the same features.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from skcalib.convex.solvers.problem import Problem

# The solver's own preconditioner is nearly this system's inverse, so a few steps are enough.
_STEPS, _TOL = 8, 0.05


def regressed_costs(problem: Problem) -> np.ndarray:
    """The (K, width) coefficients of each action's centred cost over its row's mean cost."""
    features, weights = problem.features, problem.costs.mean(axis=0)
    right = features.pullback(problem.costs - weights)
    precondition = features.preconditioner(weights, problem.alpha)

    def normal_matrix_times(flat: np.ndarray) -> np.ndarray:
        coef = flat.reshape(right.shape)
        product = features.pullback(weights * features.scores(coef)) + problem.alpha * coef
        return precondition(product).ravel()

    system = LinearOperator((right.size, right.size), normal_matrix_times, dtype=float)
    found, _ = gmres(system, precondition(right).ravel(), rtol=_TOL, restart=_STEPS, maxiter=1)
    return found.reshape(right.shape)
