"""The scores of a fitted linear or kernel model on new rows."""

from typing import Any

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.data.rows import Rows


def evaluate(
    X: Any,
    weights: np.ndarray,
    intercept: np.ndarray,
    kernel: Kernel | None = None,
    landmarks: Any = None,
) -> np.ndarray:
    """z(X)·weightsᵀ + intercept in float64, block by block."""
    rows = Rows(X)
    if kernel is None and (rows.is_sparse or X.dtype == np.float64):
        return X @ weights.T + intercept
    features = np.asarray if kernel is None else kernel.against(landmarks)
    width = max(weights.shape[1], rows.stored_width)
    return rows.join(lambda block: (features(block) @ weights.T).T, width=width).T + intercept
