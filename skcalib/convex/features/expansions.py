"""Kernel expansions over landmarks: every distinct row (exact), or some of them (Nyström)."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from skcalib.convex.features.base import Features, Preconditioner
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.features.linalg import (
    damped_inverse_root,
    dot,
    inverse_root,
    positive_part_root,
    times,
    times_root,
)
from skcalib.convex.features.mapped import MappedRows, map_rows
from skcalib.data.distinct import DistinctRows
from skcalib.data.rows import Rows, working_bytes

# Past this mean of the Gram matrix's inverse eigenvalues, applying R on each pass adds enough
# float32 noise to slow the solver.
_ILL_CONDITIONED = 400.0
# The preconditioner's rows: a tenth of all, since dearer passes repay a closer one, within these
# multiples of the number of landmarks.
_PRECONDITIONER_SHARE, _PRECONDITIONER_ROWS = 0.1, (3, 30)


class Landmarks:
    """The kernel functions at the `chosen` rows.

    The intercept is a constant added to the kernel, as large as the kernel's diagonal.
    """

    def __init__(
        self, rows: Rows, chosen: np.ndarray, kernel: Kernel, fit_intercept: bool, dtype: type
    ) -> None:
        self.points, self.chosen = rows.take(chosen), chosen
        #: What a model keeps: the rows, or their numbers for a precomputed kernel.
        self.kept = chosen if kernel.name == "precomputed" else self.points
        to_landmarks = kernel.against(self.kept, dtype)
        self.gram = map_rows(self.points, to_landmarks, len(chosen), dtype)
        if not (kernel.surely_positive_definite or np.isfinite(self.gram).all()):
            raise ValueError(
                "The kernel returned NaN or infinity. Check it, or scale the features."
            )
        self.scale = float(np.abs(np.diagonal(self.gram)).mean()) or 1.0
        self._jitter = self.scale * kernel.jitter
        self.constant = self.scale * fit_intercept
        self.gram += self.constant
        self.evaluate = partial(_plus, to_landmarks, self.constant)

    def root(self) -> np.ndarray | None:
        """Upper triangular R with RRᵀ = (Gram matrix + jitter)⁻¹; None for an indefinite kernel."""
        return inverse_root(self.gram, self._jitter)


class ExactKernelFeatures(Features):
    """Functions Σⱼ aⱼ·k(xⱼ, ·), where the landmarks are also the only training rows."""

    is_explicit = False

    def __init__(self, landmarks: Landmarks) -> None:
        self._gram, self._constant = landmarks.gram, landmarks.constant
        self.scale, self.landmarks = landmarks.scale, landmarks.kept
        self.n_rows = self.width = len(landmarks.gram)

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return times(coef, self._gram)

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        return residuals

    def weights_and_intercept(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coef, self._constant * coef.sum(axis=1)

    def _factorise(self, row_weights: np.ndarray, ridge: float) -> Preconditioner:
        # (DG + λI)⁻¹ = (G + λD⁻¹)⁻¹D⁻¹. Rows without weight only need their coefficients shrunk.
        used = row_weights > 0
        gram = self._gram if used.all() else self._gram[used][:, used]
        weights = row_weights[used]
        root = damped_inverse_root(gram, ridge / weights)

        def apply(gradient: np.ndarray) -> np.ndarray:
            step = gradient / ridge
            step[:, used] = times(times(gradient[:, used] / weights, root), root.T)
            return step

        return apply


class NystroemFeatures(Features):
    """Features k(x, landmarks)·R, whose Euclidean norm is the kernel's.

    The kernel is stored as far as it fits in half of `working_memory`, and the rest is computed on
    each pass. Multiplying it by R costs n·m², so R goes on the coefficients instead, unless a
    solver asks for `grams` or rounding requires it.
    """

    def __init__(
        self,
        landmarks: Landmarks,
        rows: Rows,
        distinct: DistinctRows,
        seed: int,
        exact: bool = False,
    ) -> None:
        # Without jitter, features on all the rows pose exactly the kernel's problem.
        gram, root = landmarks.gram, None if exact else landmarks.root()
        dtype = gram.dtype.type
        self._root = positive_part_root(gram).astype(dtype) if root is None else root
        self.scale, self.landmarks, self.chosen = landmarks.scale, landmarks.kept, landmarks.chosen
        self.n_rows, self.width = rows.n_rows, self._root.shape[1]
        self._constant, self._distinct, self._seed = landmarks.constant, distinct, seed
        self._mapped = MappedRows(rows, landmarks.evaluate, len(gram), working_bytes() // 2, dtype)
        self._includes_root = False
        # Applying R to a float32 Gram matrix after the fact would magnify its rounding errors.
        self.gram_width = self.width if self._mapped.all_kept or dtype is np.float64 else None
        self._last_gram: tuple[np.ndarray, np.ndarray] | None = None
        is_noisy = dtype is np.float32 and dot(self._root, self._root) > _ILL_CONDITIONED * len(
            gram
        )
        if is_noisy and self._mapped.all_kept:
            self._include_root()

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return self._mapped.scores(coef if self._includes_root else times(coef, self._root.T))

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        pulled = self._mapped.pullback(residuals)
        return pulled if self._includes_root else times(pulled, self._root)

    def grams(self, weights: np.ndarray) -> np.ndarray:
        if not self._mapped.all_kept:
            return self._root.T @ self._mapped.grams(weights) @ self._root
        self._include_root()
        return self._mapped.grams(weights)

    def weights_and_intercept(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = coef @ self._root.T
        return weights, self._constant * weights.sum(axis=1)

    def _include_root(self) -> None:
        if not self._includes_root:
            self._mapped.multiply(self._root)
            self._includes_root = True

    @cached_property
    def _sampled(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows drawn to stand for all but the landmarks, and the features of the two in turn."""
        least, most = np.multiply(_PRECONDITIONER_ROWS, len(self.chosen))
        size = int(np.clip(_PRECONDITIONER_SHARE * len(self._distinct), least, most))
        others = np.setdiff1d(self._distinct.sample(size, self._seed), self.chosen)
        features = self._mapped.take(np.r_[self.chosen, others])
        return others, features if self._includes_root else times_root(features, self._root)

    def _shared_gram(self, row_weights: np.ndarray) -> np.ndarray:
        # Each fold needs its own: a landmark's row dominates its direction, and may be held out.
        if self._last_gram is None or not np.array_equal(self._last_gram[0], row_weights):
            others, features = self._sampled
            merged = self._distinct.merge(row_weights)[self._distinct.group]
            own = merged[self.chosen]
            inflation = max(row_weights.sum() - own.sum(), 0.0) / (merged[others].sum() or 1.0)
            roots = np.sqrt(np.r_[own, inflation * merged[others]]).astype(features.dtype)
            weighted = features[roots > 0]
            weighted *= roots[roots > 0, None]
            self._last_gram = row_weights, weighted.T @ weighted
        return self._last_gram[1]


def _plus(function: Callable[[Any], np.ndarray], constant: float, block: Any) -> np.ndarray:
    values = function(block)
    values += constant
    return values
