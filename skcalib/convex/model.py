"""A fitted linear or kernel model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.data.rows import Rows


@dataclass(frozen=True)
class ConvexModel:
    """Scores weights·z(x) + intercept, where z(x) is x or its kernel with the landmarks."""

    weights: np.ndarray
    intercept: np.ndarray
    kernel: Kernel | None = None
    landmarks: Any = None

    def scores(self, X: Any) -> np.ndarray:
        """The (n, K) scores of dense or CSR rows, in float64, block by block."""
        rows, weights = Rows(X), self.weights
        if self.kernel is None and (rows.is_sparse or X.dtype == np.float64):
            return X @ weights.T + self.intercept
        features = np.asarray if self.kernel is None else self.kernel.against(self.landmarks)
        width = max(weights.shape[1], rows.stored_width)
        scores = rows.join(lambda block: (features(block) @ weights.T).T, width=width)
        return scores.T + self.intercept
