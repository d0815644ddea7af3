"""The Newton system. In the K scores it is block diagonal, tied only by the sum-zero constraint."""

from collections.abc import Callable

import numpy as np

from skcalib.convex.solvers.problem import Problem

type Solve = Callable[[np.ndarray], np.ndarray]
# Up to this many unknowns, one dense solve costs little more than elimination.
_LARGEST_WHOLE = 800
# Added to diagonals, relatively, so that duplicate columns in huge units are not exactly singular.
_DAMPING = 1e-14


def block_solver(problem: Problem, curvature: np.ndarray) -> Solve:
    """The map from a gradient to H⁻¹·gradient, where φ″ is `curvature`.

    Eliminating the constraint's multiplier leaves K + 1 inversions of size d, not one of size Kd.
    """
    # The closures below must not refer to `problem`, or they would keep its features in memory.
    basis, blocks = problem.basis, _blocks(problem, curvature)
    if len(blocks) == 2:
        return _whole(basis, blocks)
    inverses = np.linalg.inv(blocks)
    schur = inverses.sum(axis=0)
    np.einsum("ii->i", schur)[:] *= 1 + _DAMPING
    coupling = np.linalg.inv(schur)

    def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return (matrices @ vectors[:, :, None])[:, :, 0]

    def solve_once(gradient: np.ndarray) -> np.ndarray:
        by_class = basis @ gradient
        multiplier = coupling @ times(inverses, by_class).sum(axis=0)
        return basis.T @ times(inverses, by_class - multiplier)

    def solve(gradient: np.ndarray) -> np.ndarray:
        # One round of refinement recovers the digits that explicit inverses lose.
        step = solve_once(gradient)
        return step + solve_once(gradient - basis.T @ times(blocks, basis @ step))

    return solve


def stable_solver(problem: Problem, curvature: np.ndarray) -> Solve:
    """`block_solver`, except that a small system is solved whole.

    Elimination loses digits when the blocks differ by many orders of magnitude, as they do at the
    end of an interior point method.
    """
    if problem.basis.shape[1] * problem.features.width > _LARGEST_WHOLE:
        return block_solver(problem, curvature)
    return _whole(problem.basis, _blocks(problem, curvature))


def _blocks(problem: Problem, curvature: np.ndarray) -> np.ndarray:
    blocks = problem.features.grams(problem.costs * curvature)
    diagonal = np.einsum("kii->ki", blocks)
    diagonal += problem.alpha + _DAMPING * diagonal
    return blocks


def _whole(basis: np.ndarray, blocks: np.ndarray) -> Solve:
    pairs = basis[:, :, None] * basis[:, None, :]
    hessian = np.tensordot(pairs, blocks, (0, 0)).transpose(0, 2, 1, 3)
    hessian = hessian.reshape(-1, hessian.shape[2] * hessian.shape[3])
    return lambda gradient: np.linalg.solve(hessian, gradient.ravel()).reshape(gradient.shape)
