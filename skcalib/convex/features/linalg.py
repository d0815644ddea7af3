"""Factorisations of Gram matrices.

numpy and scipy each ship a BLAS, and the idle threads of one spin against the other. So the
convex solvers' products run on numpy's, and they call scipy's LAPACK only here, on one thread.
"""

import numpy as np
from scipy.linalg import cho_solve, get_lapack_funcs
from sklearn.utils import gen_batches

from skcalib.utils.threads import serial_blas

# Columns enough for BLAS to run at full speed.
_PANEL = 256
# Relative dampings to try in turn, in rounding errors: the first rarely fails.
_DAMPINGS = 30.0 ** np.arange(1, 12)


def inverse_root(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray | None:
    """R with RRᵀ = (gram + diag(ridge))⁻¹, or None if that is not positive definite."""
    factor = _cholesky(gram, ridge)
    return None if factor is None else _inverse(factor)


def damped_inverse_root(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """`inverse_root` for a preconditioner, which may add to a ridge that rounding has swamped."""
    return _inverse(_damped_cholesky(gram, ridge))


def ridge_solve(gram: np.ndarray, ridge: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(gram + diag(ridge))⁻¹·targets, in the precision of `gram`, damped in the same way."""
    factor = _damped_cholesky(gram, ridge)
    with serial_blas():
        return cho_solve((factor, True), targets.astype(gram.dtype), check_finite=False)


def _cholesky(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray | None:
    shifted = gram.copy(order="C")
    shifted[np.diag_indices_from(shifted)] += ridge
    with serial_blas():
        factor, failed = get_lapack_funcs("potrf", [gram])(shifted.T, lower=True, overwrite_a=True)
    return None if failed else factor


def _damped_cholesky(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    for damping in np.finfo(gram.dtype).eps * _DAMPINGS:
        if (factor := _cholesky(gram, ridge + damping * np.diagonal(gram))) is not None:
            return factor
    raise ValueError("The kernel is not positive semi-definite on these rows.")


def _inverse(factor: np.ndarray) -> np.ndarray:
    with serial_blas():
        return get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0].T


def positive_part_root(gram: np.ndarray) -> np.ndarray:
    """R with RRᵀ the pseudo-inverse of the positive part of `gram`."""
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    keep = values > 4 * np.finfo(gram.dtype).eps * np.abs(values).max()
    if not keep.any():
        return np.zeros((len(gram), 1))
    return vectors[:, keep] / np.sqrt(values[keep])


def times_root(matrix: np.ndarray, root: np.ndarray) -> np.ndarray:
    """matrix·root in panels, which skip the zeros of a triangular root: nearly half the work."""
    product = np.empty((len(matrix), root.shape[1]), dtype=root.dtype)
    for columns in gen_batches(root.shape[1], _PANEL):
        depth = len(root) if root[columns.stop :, columns].any() else columns.stop
        np.matmul(matrix[:, :depth], root[:depth, columns], out=product[:, columns])
    return product


def dot(left: np.ndarray, right: np.ndarray) -> float:
    """The sum of the elementwise product."""
    return float(np.vdot(left, right))


def times(coef: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """coef·matrix in the precision of the (large) matrix, as float64."""
    coef = coef.astype(matrix.dtype, copy=False)
    # BLAS is up to twice as fast when it reads the large operand in its stored order.
    product = coef @ matrix if matrix.flags.c_contiguous else (matrix.T @ coef.T).T
    return np.ascontiguousarray(product, dtype=np.float64)
