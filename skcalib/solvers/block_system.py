"""The Newton system, solved class by class."""

from collections.abc import Callable

import numpy as np

from skcalib.solvers.problem import Problem


def hessian_solver(problem: Problem, curvature: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The map from a gradient to H⁻¹·gradient, where φ″ is `curvature`.

    In the K scores the Hessian is block diagonal, tied only by the sum-zero constraint.
    Eliminating its multiplier leaves K + 1 inversions of size d, never one of size Kd.
    """
    blocks = problem.features.grams(problem.costs * curvature)
    diagonal = np.einsum("kii->ki", blocks)
    # The relative part keeps duplicate columns in huge units from being exactly singular.
    diagonal += problem.alpha + 1e-14 * diagonal
    inverses = np.linalg.inv(blocks)
    schur = inverses.sum(axis=0)
    np.einsum("ii->i", schur)[:] *= 1 + 1e-14
    coupling = np.linalg.inv(schur)

    def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return (matrices @ vectors[:, :, None])[:, :, 0]

    def solve_once(gradient: np.ndarray) -> np.ndarray:
        by_class = problem.basis @ gradient
        multiplier = coupling @ times(inverses, by_class).sum(axis=0)
        return problem.basis.T @ times(inverses, by_class - multiplier)

    def solve(gradient: np.ndarray) -> np.ndarray:
        # One round of refinement recovers the digits that explicit inverses lose.
        step = solve_once(gradient)
        return step + solve_once(gradient - problem.basis.T @ times(blocks, problem.basis @ step))

    return solve
