"""Kernels between rows and a fixed set of landmarks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skcalib.data.rows import dense
from skcalib.data.scaling import warped

KERNEL_NAMES = {*kernel_metrics(), "auto", "exponential", "precomputed"}
#: Functions of Euclidean distance, for which a metric can be learnt.
RADIAL = ("exponential", "rbf")
DENSE_ONLY = ("chi2", "additive_chi2", "precomputed")
_POSITIVE_DEFINITE = (*RADIAL, "laplacian", "chi2", "cosine")


# exp(−60) is nothing beside 1, and denormal numbers would slow every later product.
_LARGEST_EXPONENT = 60.0
# Squared norms are taken a little short, so that a row's distance to itself is exactly 0
# instead of rounding noise, which the square root would magnify to 1e-8.
SHORT = 1 - 2e-14


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters. A radial one takes distances between rows of `embed(X)`."""

    name: Any
    gamma: float = 1.0
    params: dict[str, Any] = field(default_factory=dict)
    #: A (d, d) array, or a sparse diagonal one.
    metric: Any = None
    #: Each column's centre and scale, as (2, d), if it is to pass through asinh before the metric.
    warp: np.ndarray | None = None
    #: Whether Nyström features may give up the smallest eigenvalues, so as to run in float32.
    is_coarse: bool = False

    @property
    def surely_positive_definite(self) -> bool:
        return self.name in _POSITIVE_DEFINITE

    @property
    def allows_float32(self) -> bool:
        return self.name == "exponential" or self.is_coarse

    @property
    def jitter(self) -> float:
        """What Nyström features add to the landmarks' Gram matrix, relative to its diagonal.

        It keeps rounding from making the matrix indefinite. It does not depend on the precision
        of a fit, so that every `tol` poses the same problem.
        """
        return 3e-3 if self.is_coarse else 3e-5 if self.allows_float32 else 1e-9

    def embed(self, block: Any, centre: Any = 0.0) -> Any:
        """Rows less `centre`, or warped, times the metric. They stay sparse if they can."""
        if self.warp is not None:
            points = warped(dense(block), self.warp)
        elif sparse.issparse(block) and not np.any(centre):
            points = block.astype(np.float64)
        else:
            points = np.subtract(dense(block), centre, dtype=np.float64)
        if self._scales is not None and not sparse.issparse(points):
            return np.multiply(points, self._scales, out=points)
        return points if self.metric is None else points @ self.metric

    @cached_property
    def _scales(self) -> np.ndarray | None:
        """The metric's diagonal if that is all of it, which saves a matrix product."""
        if self.metric is None:
            return None
        scales = self.metric.diagonal()
        entries = self.metric.data if sparse.issparse(self.metric) else self.metric
        return scales if np.count_nonzero(entries) == np.count_nonzero(scales) else None

    def against(self, landmarks: Any, dtype: type = np.float64) -> Callable[[Any], np.ndarray]:
        """The function from a block of rows to its kernel with the landmarks.

        The landmarks of a precomputed kernel are column numbers.
        """
        if self.name in RADIAL:
            return Radial(self, landmarks, dtype)
        return lambda block: np.array(dense(self._general(block, landmarks)), dtype=dtype)

    def _general(self, block: Any, landmarks: Any) -> Any:
        if self.name == "precomputed":
            return block[:, landmarks]
        block, landmarks = _for_scikit_learn(block), _for_scikit_learn(landmarks)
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


def _for_scikit_learn(rows: Any) -> Any:
    """float64 rows, and if sparse, with the int32 indices that its compiled distances need."""
    rows = rows.astype(np.float64)
    if sparse.issparse(rows):
        rows.indices, rows.indptr = sparse.safely_cast_index_arrays(rows, np.int32)
    return rows


class Radial:
    """exp(−γd) or exp(−γd²), with the squared distances from a single matrix product."""

    def __init__(self, kernel: Kernel, landmarks: Any, dtype: type) -> None:
        self._kernel, self._dtype, self._root = kernel, dtype, kernel.name == "exponential"
        self._stretch = kernel.gamma if self._root else np.sqrt(kernel.gamma)
        self._is_sparse = sparse.issparse(landmarks) and not isinstance(kernel.metric, np.ndarray)
        # Centring keeps a large offset from cancelling in the squared distances.
        self._centre = 0.0 if self._is_sparse else dense(landmarks).mean(axis=0, dtype=np.float64)
        points, norms = self._embed(landmarks)
        if self._is_sparse:
            self._right, self._norms = (-2 * points.T).tocsr(), norms
        else:
            self._right = np.vstack([-2 * points.T, np.ones(len(points)), norms])

    def _embed(self, block: Any) -> tuple[Any, np.ndarray]:
        """Rows where the kernel has unit width, and their squared norms."""
        block = block if self._is_sparse else dense(block)
        points = self._kernel.embed(block, self._centre) * self._stretch
        return points, SHORT * row_norms(points, squared=True)

    def __call__(self, block: Any) -> np.ndarray:
        values = self.exponents(block)
        return np.exp(values, out=values)

    def exponents(self, block: Any) -> np.ndarray:
        """−γd or −γd²."""
        points, norms = self._embed(block)
        if self._is_sparse:
            squared = safe_sparse_dot(points, self._right, dense_output=True)
            squared += norms[:, None] + self._norms
        else:
            squared = np.column_stack([points, norms, np.ones(len(points))]) @ self._right
        values = np.empty(squared.shape, dtype=self._dtype)
        largest = _LARGEST_EXPONENT ** (2 if self._root else 1)
        np.clip(squared, 0.0, largest, out=values, casting="same_kind")
        if self._root:
            np.sqrt(values, out=values)
        return np.negative(values, out=values)
