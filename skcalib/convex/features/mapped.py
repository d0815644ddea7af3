"""Features that are a function of each row, kept in memory as far as they fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from skcalib.convex.features.linalg import times, times_root
from skcalib.data.rows import Rows

type FeatureMap = Callable[[Any], np.ndarray]
#: Fewer features than this are best stored column by column.
NARROW = 64
# Rows of a block that BLAS multiplies at full speed, and of one too small for it to pack or thread.
_LARGE_BLOCK, _SMALL_BLOCK = 4096, 256


def map_rows(X: Any, feature_map: FeatureMap, width: int, dtype: Any) -> np.ndarray:
    """feature_map(X), filled in block by block."""

    def fill(block: Any, destination: np.ndarray) -> int:
        destination.T[:] = feature_map(block)
        return 0

    order: Any = "F" if width < NARROW else "C"
    rows, mapped = Rows(X), np.empty((X.shape[0], width), dtype=dtype, order=order)
    rows.sum(fill, mapped.T, width=max(width, rows.stored_width))
    return mapped


class MappedRows:
    """Products with Z = feature_map(X). Rows past `budget` bytes are mapped again on each pass."""

    def __init__(
        self,
        rows: Rows,
        feature_map: FeatureMap,
        width: int,
        budget: int,
        dtype: type = np.float64,
    ) -> None:
        self._rows, self._map = rows, feature_map
        self._block_width = max(width, rows.stored_width)
        fitting = budget // (width * np.dtype(dtype).itemsize) if rows.is_local else 0
        self.all_kept = fitting >= rows.n_rows
        self._kept: np.ndarray = np.empty((0, width), dtype=dtype)
        if fitting:
            head = rows.X if self.all_kept else rows.X[:fitting]
            self._kept = map_rows(head, feature_map, width, dtype)

    def multiply(self, root: np.ndarray) -> None:
        """Replace Z, which must be kept whole, by Z·root, without a second copy of it."""
        width = root.shape[1]
        for rows in gen_batches(len(self._kept), _LARGE_BLOCK):
            self._kept[rows, :width] = times_root(self._kept[rows], root)
        self._kept = np.ascontiguousarray(self._kept[:, :width])

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Some rows of Z."""
        if self.all_kept:
            return self._kept[indices]
        return map_rows(self._rows.take(indices), self._map, self._kept.shape[1], self._kept.dtype)

    def scores(self, coef: np.ndarray) -> np.ndarray:
        """coef·Zᵀ."""
        product = partial(_scores, coef=coef)
        scores = product(self._kept)
        return (
            scores if self.all_kept else np.hstack([scores, self._rest(self._rows.join, product)])
        )

    def pullback(self, residuals: np.ndarray) -> np.ndarray:
        """residuals·Z."""
        return self._sum(_pullback, residuals)

    def grams(self, weights: np.ndarray) -> np.ndarray:
        """Zᵀ·diag(w)·Z for each row w of `weights`."""
        return self._sum(_narrow_grams if self._kept.shape[1] < NARROW else _wide_grams, weights)

    def _sum(self, function: Callable[..., np.ndarray], per_row: np.ndarray) -> np.ndarray:
        total = function(self._kept, per_row[:, : len(self._kept)])
        return total if self.all_kept else total + self._rest(self._rows.sum, function, per_row)

    def _rest(self, fold: Callable[..., np.ndarray], function: Any, *per_row: np.ndarray) -> Any:
        on_block = partial(_after_map, function, self._map)
        return fold(on_block, *per_row, width=self._block_width, start=len(self._kept))


def _after_map(function: Any, feature_map: FeatureMap, block: Any, *per_row: np.ndarray) -> Any:
    return function(feature_map(block), *per_row)


def _scores(features: np.ndarray, coef: np.ndarray) -> np.ndarray:
    return times(coef, features.T)


def _pullback(features: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return times(residuals, features)


def _narrow_grams(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """All classes at once, on small blocks."""
    width = features.shape[1]
    grams = np.zeros((len(weights), width, width))
    for first in range(0, len(features), _SMALL_BLOCK):
        block = features[first : first + _SMALL_BLOCK]
        grams += (weights[:, None, first : first + _SMALL_BLOCK] * block.T) @ np.ascontiguousarray(
            block
        )
    return grams


def _wide_grams(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Class by class, on the rows with weight: a hinge leaves most rows without curvature."""
    width = features.shape[1]
    grams = np.zeros((len(weights), width, width))
    for gram, roots in zip(grams, np.sqrt(weights).astype(features.dtype), strict=True):
        active = np.flatnonzero(roots)
        for first in range(0, len(active), _LARGE_BLOCK):
            rows = active[first : first + _LARGE_BLOCK]
            scaled = features[rows]
            scaled *= roots[rows, None]
            gram += scaled.T @ scaled
    return grams
