"""Linear models on dense or sparse columns."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from skcalib.convex.features.base import Features, Preconditioner
from skcalib.convex.features.linalg import damped_inverse_root, positive_part_root
from skcalib.convex.features.mapped import MappedRows
from skcalib.data.rows import Rows, dense, working_bytes

# Centred copies of X, and sketches, may take this much memory; a larger X is centred on each pass.
_KEPT_BYTES = 2**25
# Text has a few dozen directions that dwarf the rest, which the diagonal then describes well.
_SKETCH_RANK = 40
# Past this many columns, a Gram matrix takes longer than the iterations that it saves.
_WIDEST_GRAM = 2_000
# Up to this many columns, dense blocks multiply faster than sparse ones.
_WIDEST_DENSIFIED = 200
# A coefficient that moves the scores less than this is a solver's noise.
_NEGLIGIBLE_EFFECT = 1e-6


class LinearFeatures(Features):
    """Centred columns and one constant, which is 0 when there is no intercept.

    The intercept is penalised, which keeps the optimum finite when an action is free. Its
    feature is as large as a typical row, so that the penalty barely touches it in any units.
    """

    def __init__(self, rows: Rows, row_weights: np.ndarray, fit_intercept: bool) -> None:
        self.n_rows, self.width = rows.n_rows, rows.n_columns + 1
        mean, variance = rows.moments(row_weights)
        self.centre = mean * fit_intercept
        squares = variance + (mean - self.centre) ** 2
        # The median, so that one column in huge units does not set the scale for all.
        varying = squares[squares > 0]
        self.scale = float(np.median(varying) * len(varying)) if len(varying) else 1.0
        self.constant = np.sqrt(self.scale) * fit_intercept
        self._squares = np.r_[squares, self.constant**2]
        self._rows = rows
        self._sketch: np.ndarray | None = None
        self._stay_sparse = rows.is_sparse and self.width > _WIDEST_DENSIFIED
        cheap_gram = self.width <= _WIDEST_GRAM and not self._stay_sparse
        self.gram_width = self.width if cheap_gram else None

    @property
    def sizes(self) -> np.ndarray:
        return np.sqrt(np.where(self._squares > 0, self._squares, self.scale))

    def scores(self, coef: np.ndarray) -> np.ndarray:
        if not self._stay_sparse:
            return self._mapped.scores(coef)
        weights, intercept = self.weights_and_intercept(coef)
        return np.add((self._rows.X @ weights.T).T, intercept[:, None], order="C")

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        if not self._stay_sparse:
            return self._mapped.pullback(residuals)
        pulled = np.outer(residuals.sum(axis=1), np.r_[-self.centre, self.constant])
        pulled[:, :-1] += (self._rows.X.T @ residuals.T).T
        return pulled

    def grams(self, weights: np.ndarray) -> np.ndarray:
        return self._mapped.grams(weights)

    def affine_scores(self, coef: Any) -> Any:
        if not self._stay_sparse:
            return super().affine_scores(coef)
        weights, intercept = self.weights_and_intercept(coef)
        return weights @ self._rows.X.T + intercept[:, None] @ np.ones((1, self.n_rows))

    def _factorise(self, row_weights: np.ndarray, ridge: float) -> Preconditioner:
        if self.gram_width is not None:
            return super()._factorise(row_weights, ridge)

        # A random sketch finds the few large directions, and the diagonal stands for the rest.
        def hessian_times(vectors: np.ndarray) -> np.ndarray:
            return self.pullback(self.scores(vectors) * row_weights)

        rank = min(_SKETCH_RANK, max(_KEPT_BYTES // (self.width + self.n_rows) // 8, 4))
        diagonal = row_weights.sum() * self._squares
        if self._sketch is None:
            probes = hessian_times(np.random.default_rng(0).standard_normal((rank, self.width)))
            probes = positive_part_root(probes @ probes.T).T @ probes
            images = hessian_times(probes)
            self._sketch = (
                positive_part_root(images @ probes.T).T @ images / np.sqrt(row_weights.sum())
            )
        large = self._sketch * np.sqrt(row_weights.sum())
        # Kept above rounding noise, for columns in huge units that the sketch explains in full.
        rest = np.maximum(diagonal - np.square(large).sum(axis=0), 1e-6 * diagonal) + ridge
        scaled = large / rest
        correction = damped_inverse_root(scaled @ large.T, 1.0).T @ scaled
        return lambda gradient: gradient / rest - gradient @ correction.T @ correction

    def with_exact_zeros(self, coef: np.ndarray) -> np.ndarray:
        """Sum-zero `coef` with exact zeros where a sparse penalty left only solver noise."""
        effect = np.abs(coef) * np.sqrt(self._squares)
        kept = np.where(effect > _NEGLIGIBLE_EFFECT, coef, 0.0)
        kept[effect.argmax(axis=0), np.arange(self.width)] -= kept.sum(axis=0)
        return kept

    def weights_and_intercept(self, coef: np.ndarray) -> tuple[Any, Any]:
        return coef[:, :-1], self.constant * coef[:, -1] - coef[:, :-1] @ self.centre

    @cached_property
    def _mapped(self) -> MappedRows:
        budget = min(_KEPT_BYTES, working_bytes())
        budget *= 8 * self.n_rows * self.width <= budget
        augment = partial(_augment, centre=self.centre, constant=self.constant)
        return MappedRows(self._rows, augment, self.width, budget)


def _augment(block: Any, centre: np.ndarray, constant: float) -> np.ndarray:
    features = np.empty((block.shape[0], len(centre) + 1))
    np.subtract(dense(block), centre, out=features[:, :-1])
    features[:, -1] = constant
    return features
