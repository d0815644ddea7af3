"""What a solver may ask of a space of score functions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib.convex.features.linalg import damped_inverse_root, times

type Preconditioner = Callable[[np.ndarray], np.ndarray]
# A factorisation still preconditions well for a ridge within this factor: a step of alpha.
_REUSE_WITHIN = 5.0


class Features(ABC):
    """Score functions on the training rows.

    Coefficients are (J, width) and per-row arrays (J, n_rows) for J functions at once: with rows
    last, numpy's sums over classes run along contiguous memory.
    """

    n_rows: int
    width: int
    #: The typical squared norm of a row's features, which sets the scale of alpha.
    scale: float
    #: Whether a function's norm is that of its coefficients. If not, `image` equals `scores`.
    is_explicit = True
    #: The landmarks that the weights refer to; None if they refer to the columns of X.
    landmarks: Any = None
    #: `width`, where `grams` is affordable.
    gram_width: int | None = None

    _factorised: tuple[tuple[np.ndarray, float, Preconditioner], ...] = ()

    @property
    def sizes(self) -> np.ndarray:
        """The typical size of each feature, or one size for all."""
        return np.sqrt([self.scale])

    @abstractmethod
    def scores(self, coef: np.ndarray) -> np.ndarray:
        """Each function's value on each row."""

    @abstractmethod
    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        """Σᵢ residualᵢ·(features of row i), as coefficients."""

    @abstractmethod
    def weights_and_intercept(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The functions as weights on columns of X (or on landmarks), plus constants."""

    def image(self, coef: np.ndarray) -> np.ndarray:
        """The array whose dot product with other coefficients is the penalty's inner product."""
        return coef if self.is_explicit else self.scores(coef)

    def grams(self, weights: np.ndarray) -> np.ndarray:
        """Σᵢ weightᵢ·zᵢzᵢᵀ for each row of `weights`."""
        raise NotImplementedError

    def affine_scores(self, coef: Any) -> Any:
        """`scores` for a cvxpy expression."""
        return coef @ self.scores(np.eye(self.width))

    def preconditioner(self, row_weights: np.ndarray, ridge: float) -> Preconditioner:
        """A fast approximation of (Σᵢ weightᵢ·zᵢzᵢᵀ + ridge·I)⁻¹.

        The last two factorisations, one for each fold, serve again for a ridge near their own.
        """
        for weights, own_ridge, apply in self._factorised:
            if 1 / _REUSE_WITHIN < ridge / own_ridge < _REUSE_WITHIN and np.array_equal(
                weights, row_weights
            ):
                return apply
        apply = self._factorise(row_weights, ridge)
        self._factorised = (row_weights, ridge, apply), *self._factorised[:1]
        return apply

    def _factorise(self, row_weights: np.ndarray, ridge: float) -> Preconditioner:
        root = damped_inverse_root(self._shared_gram(row_weights), ridge)
        return lambda gradient: times(times(gradient, root), root.T)

    def _shared_gram(self, row_weights: np.ndarray) -> np.ndarray:
        return self.grams(row_weights[None])[0]
