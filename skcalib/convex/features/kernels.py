"""Kernels between rows and a fixed set of landmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skcalib.data.rows import dense

KERNEL_NAMES = {*kernel_metrics(), "exponential", "precomputed"}
#: Functions of Euclidean distance, for which a metric can be learnt.
RADIAL = ("exponential", "rbf")
DENSE_ONLY = ("chi2", "additive_chi2", "precomputed")
_POSITIVE_DEFINITE = (*RADIAL, "laplacian", "chi2", "cosine")


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters. With a `metric`, distances are between rows of X @ metric."""

    name: Any
    gamma: float = 1.0
    params: dict[str, Any] = field(default_factory=dict)
    metric: np.ndarray | None = None

    @property
    def surely_positive_definite(self) -> bool:
        return self.name in _POSITIVE_DEFINITE

    def against(self, landmarks: Any, dtype: type = np.float64) -> Callable[[Any], np.ndarray]:
        """The function from a block of rows to its kernel with the landmarks.

        The landmarks of a precomputed kernel are column numbers.
        """
        if self.name in RADIAL:
            return _Radial(self, landmarks, dtype)
        return lambda block: np.array(dense(self._general(block, landmarks)), dtype=dtype)

    def _general(self, block: Any, landmarks: Any) -> Any:
        if self.name == "precomputed":
            return block[:, landmarks]
        block, landmarks = block.astype(np.float64), landmarks.astype(np.float64)
        if callable(self.name):
            gram = self.name(block, landmarks)
            if np.shape(gram) != (block.shape[0], landmarks.shape[0]):
                raise ValueError(
                    "A callable kernel must map two arrays of rows to their kernel matrix, as for "
                    f"SVC; it returned shape {np.shape(gram)}."
                )
            return gram
        params = {"gamma": self.gamma, **self.params}
        return pairwise_kernels(block, landmarks, metric=self.name, filter_params=True, **params)


def scaled_gamma(name: Any, mean: np.ndarray, variance: np.ndarray) -> float:
    """The width for gamma="scale": a typical pair of rows gets a kernel well inside (0, 1)."""
    if name == "exponential":
        spread = 2 * np.sqrt(variance.sum())
    elif name == "laplacian":
        spread = np.sqrt(variance).sum()
    elif name == "rbf":
        spread = variance.sum()
    else:
        spread = variance.sum() + len(mean) * mean.var()
    return 1.0 / float(spread) if spread > 0 else 1.0


class _Radial:
    """exp(−γd) or exp(−γd²), with the squared distances from a single matrix product."""

    # Squared norms are taken a little short, so that a row's distance to itself is exactly 0
    # instead of rounding noise, which the square root would magnify to 1e-8.
    _SHORT = 1 - 2e-14

    def __init__(self, kernel: Kernel, landmarks: Any, dtype: type) -> None:
        self._root = kernel.name == "exponential"
        self._stretch = kernel.gamma if self._root else np.sqrt(kernel.gamma)
        self._metric, self._dtype = kernel.metric, dtype
        self._is_sparse = sparse.issparse(landmarks)
        self._centre = 0.0 if self._is_sparse else landmarks.mean(axis=0, dtype=np.float64)
        points, norms = self.embed(landmarks)
        if self._is_sparse:
            self._right, self._norms = (-2 * points.T).tocsr(), norms
        else:
            self._right = np.vstack([-2 * points.T, np.ones(len(points)), norms])

    def embed(self, block: Any) -> tuple[Any, np.ndarray]:
        """Rows where the kernel has unit width, and their squared norms."""
        if self._is_sparse:
            points = block.astype(np.float64) * self._stretch
        else:
            points = np.subtract(dense(block), self._centre, dtype=np.float64) * self._stretch
            points = points if self._metric is None else points @ self._metric
        return points, self._SHORT * row_norms(points, squared=True)

    def __call__(self, block: Any) -> np.ndarray:
        points, norms = self.embed(block)
        if self._is_sparse:
            squared = safe_sparse_dot(points, self._right, dense_output=True)
            squared += norms[:, None] + self._norms
        else:
            squared = np.column_stack([points, norms, np.ones(len(points))]) @ self._right
        # Beyond exp(-60) nothing counts, and denormal numbers would slow every later product.
        values = np.empty(squared.shape, dtype=self._dtype)
        np.clip(squared, 0.0, 3600.0 if self._root else 60.0, out=values, casting="same_kind")
        if self._root:
            np.sqrt(values, out=values)
        return np.exp(np.negative(values, out=values), out=values)
