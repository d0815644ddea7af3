"""Kernel expansions over landmarks: every distinct row (exact), or some of them (Nyström)."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcalib.convex.features.base import Features, Preconditioner
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.features.linalg import (
    damped_inverse_root,
    inverse_root,
    positive_part_root,
    times,
)
from skcalib.convex.features.mapped import MappedRows, map_rows
from skcalib.data.rows import Rows, working_bytes


class Basis:
    """The kernel functions at the landmarks, which are the chosen rows.

    The intercept is a constant added to the kernel, as large as the kernel's diagonal.
    """

    def __init__(
        self, rows: Rows, chosen: np.ndarray, kernel: Kernel, fit_intercept: bool, dtype: type
    ) -> None:
        points = rows.take(chosen)
        self.points, self.chosen = points, chosen
        self.landmarks = chosen if kernel.name == "precomputed" else points
        to_landmarks = kernel.against(self.landmarks, dtype)
        self.gram = map_rows(points, to_landmarks, len(chosen), dtype)
        if not (kernel.surely_positive_definite or np.isfinite(self.gram).all()):
            raise ValueError(
                "The kernel returned NaN or infinity. Check it, or scale the features."
            )
        self.scale = float(np.abs(np.diagonal(self.gram)).mean()) or 1.0
        # The exponential kernel may run in float32, and must pose the same problem in float64.
        self._jitter = self.scale * (3e-5 if kernel.name == "exponential" else 1e-9)
        self.constant = self.scale * fit_intercept
        self.gram += self.constant
        self.evaluate = partial(_plus, to_landmarks, self.constant)

    def root(self) -> np.ndarray | None:
        """R with RRᵀ = (Gram matrix + jitter)⁻¹, or None for an indefinite kernel."""
        return inverse_root(self.gram, self._jitter)


class ExactKernelFeatures(Features):
    """Functions Σⱼ aⱼ·k(xⱼ, ·), where the landmarks are also the only training rows."""

    is_explicit = False

    def __init__(self, basis: Basis) -> None:
        self.basis, self.scale, self.landmarks = basis, basis.scale, basis.landmarks
        self.n_rows = self.width = len(basis.gram)

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return times(coef, self.basis.gram)

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        return residuals

    def weights_and_intercept(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coef, self.basis.constant * coef.sum(axis=1)

    def _factorise(self, row_weights: np.ndarray, ridge: float) -> Preconditioner:
        # (DG + λI)⁻¹ = (G + λD⁻¹)⁻¹D⁻¹. Rows without weight only need their coefficients shrunk.
        used = row_weights > 0
        gram = self.basis.gram if used.all() else self.basis.gram[used][:, used]
        weights = row_weights[used]
        root = damped_inverse_root(gram, ridge / weights)

        def apply(gradient: np.ndarray) -> np.ndarray:
            step = gradient / ridge
            step[:, used] = times(times(gradient[:, used] / weights, root), root.T)
            return step

        return apply


class Sample(NamedTuple):
    """Distinct rows that stand for all of them in a preconditioner."""

    landmarks: np.ndarray
    drawn: np.ndarray
    #: Each row's group of duplicates, whose whole weight one of them carries.
    group: np.ndarray


class WhitenedFeatures(Features):
    """Features k(x, landmarks)·R, whose norm is the kernel's: the Nyström method.

    They are stored if they fit in half of `working_memory`. Otherwise R moves to the coefficients,
    so that no pass costs n·m², and the kernel of the rows that do not fit is computed each time.
    """

    def __init__(self, basis: Basis, rows: Rows, root: np.ndarray | None, sample: Sample) -> None:
        dtype = basis.gram.dtype.type
        self.basis, self.scale, self.landmarks = basis, basis.scale, basis.landmarks
        self._root = positive_part_root(basis.gram).astype(dtype) if root is None else root
        self.n_rows, self.width = rows.n_rows, self._root.shape[1]
        budget = working_bytes() // 2
        self._is_stored = rows.is_local and rows.n_rows * basis.gram[0].nbytes <= budget
        self._mapped = MappedRows(rows, basis.evaluate, len(basis.gram), budget, dtype)
        if self._is_stored:
            self._mapped.multiply(self._root)
        # Whitening a float32 Gram matrix after the fact would magnify its rounding errors.
        self.gram_width = self.width if self._is_stored or dtype is np.float64 else None
        self._sample = sample
        self._unit_gram: np.ndarray | None = None

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return self._mapped.scores(coef if self._is_stored else times(coef, self._root.T))

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        pulled = self._mapped.pullback(residuals)
        return pulled if self._is_stored else times(pulled, self._root)

    def grams(self, weights: np.ndarray) -> np.ndarray:
        grams = self._mapped.grams(weights)
        return grams if self._is_stored else self._root.T @ grams @ self._root

    def weights_and_intercept(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = coef @ self._root.T
        return weights, self.basis.constant * weights.sum(axis=1)

    def _shared_gram(self, row_weights: np.ndarray) -> np.ndarray:
        """The landmarks count for themselves and the sample for the rest. It is computed once."""
        total = float(row_weights.sum()) or 1.0
        if self._unit_gram is None:
            own, drawn, group = self._sample
            shares, others = (
                np.bincount(group, row_weights / total)[group],
                np.setdiff1d(drawn, own),
            )
            rest = max(1.0 - shares[own].sum(), 0.0) / (shares[others].sum() or 1.0)
            features = self._mapped.take(np.r_[own, others])
            features = features if self._is_stored else features @ self._root
            features *= np.sqrt(np.r_[shares[own], shares[others] * rest])[:, None]
            self._unit_gram = features.T @ features
        return total * self._unit_gram


def _plus(function: Callable[[Any], np.ndarray], constant: float, block: Any) -> np.ndarray:
    values = function(block)
    values += constant
    return values
