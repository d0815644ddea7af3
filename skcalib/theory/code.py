"""Codes: matrices whose columns span the sum-zero score vectors."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_scalar


def simplex_code(n_classes: int) -> np.ndarray:
    """Unit vectors at the vertices of a regular simplex, one row for each class.

    The rows sum to zero, any two have inner product −1/(K − 1), and
    ((K − 1)/K)·CCᵀ + 11ᵀ/K = I.

    Parameters
    ----------
    n_classes : int
        K, at least 2.

    Returns
    -------
    ndarray of shape (K, K - 1)
        The code C.
    """
    check_scalar(n_classes, "n_classes", Integral, min_val=2)
    return sum_zero_basis(n_classes) * np.sqrt(n_classes / (n_classes - 1))


def sum_zero_basis(n_classes: int) -> np.ndarray:
    """Helmert's orthonormal basis of the sum-zero vectors, as (K, K - 1) columns."""
    column = np.arange(1, n_classes)
    row = np.arange(n_classes)[:, None]
    return (column * (row == column) - (row < column)) / np.sqrt(column * (column + 1.0))


def check_code(code: Any, n_classes: int) -> np.ndarray:
    """A user's code as an array, if its columns are a basis of the sum-zero vectors."""
    code = check_array(code, dtype=np.float64, copy=True, input_name="code")
    if code.shape != (n_classes, n_classes - 1):
        raise ValueError(
            f"code must have shape {(n_classes, n_classes - 1)} for {n_classes} actions, "
            f"got {code.shape}."
        )
    if (np.abs(code.sum(axis=0)) > 1e-6 * np.abs(code).sum(axis=0)).any():
        raise ValueError("Each column of code must sum to zero.")
    if np.linalg.matrix_rank(code) < n_classes - 1:
        raise ValueError("The columns of code must span the sum-zero vectors; their rank is short.")
    return code - code.mean(axis=0)
