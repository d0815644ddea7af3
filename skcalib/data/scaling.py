"""Scaling columns so that distances mean something, whatever their units and outliers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from skcalib.data.rows import dense
from skcalib.utils.parts import part

#: asinh bends at this many typical deviations from the median (2σ for a normal column), so the
#: bulk of a column stays nearly linear and only its tails are compressed.
BEND = 3.0
# A sparse matrix of no more columns than this is treated as the table that it is.
_WIDEST_DENSIFIED = 300
# A sparse row gets the length of 30 standardised columns, which the default penalties suit.
SPARSE_LENGTH = np.sqrt(30.0)
# The commonest categories of all columns get an indicator each.
_MOST_INDICATORS = 400
# Rare values stay within this many standard deviations, as do new values far outside the old.
_FURTHEST = 8.0


def tail_warp(X: np.ndarray) -> np.ndarray:
    """Each column's median and bend, as (2, d). Gaps are ignored; a constant has a bend of 0."""
    median = np.nanmedian(X, axis=0)
    distances = np.sort(np.nan_to_num(np.abs(X - median), copy=False), axis=0)
    # The median of the nonzero distances: a plain median is 0 for a mostly zero column.
    middle = len(X) - 1 - np.count_nonzero(distances, axis=0) // 2
    return np.array([median, BEND * np.take_along_axis(distances, middle[None], axis=0)[0]])


def warped(X: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """The columns, linear near their medians and logarithmic in the tails."""
    return np.arcsinh((X - warp[0]) / warp[1])


@part("scaling")
@dataclass
class Scaling:
    """Standardised numbers, two-valued columns, then indicators of categories and of gaps."""

    #: The columns that pass through `warp`, and the two-valued ones.
    numbers: np.ndarray
    warp: np.ndarray
    flags: np.ndarray
    #: Of the warped numbers, and then of the flags.
    centre: np.ndarray
    spread: np.ndarray
    #: The columns and the codes of the categories that have an indicator.
    levels: np.ndarray
    gappy: np.ndarray

    @classmethod
    def fit(cls, X: Any, categorical: list[int]) -> Scaling | TfIdf:
        """The scaling of a table of floats; tf-idf if it is wide and sparse."""
        if sparse.issparse(X) and X.shape[1] > _WIDEST_DENSIFIED:
            return TfIdf(TfidfTransformer().fit(_damped(X)).idf_)
        X = dense(X)
        low, high = (extreme.reduce(X).astype(np.float64) for extreme in (np.fmin, np.fmax))
        gaps = np.isnan(X)
        is_number = (low < high) & ~np.isin(np.arange(X.shape[1]), categorical)
        is_flag = ((low == X) | (high == X) | gaps).all(axis=0)
        numbers, flags = np.flatnonzero(is_number & ~is_flag), np.flatnonzero(is_number & is_flag)
        warp = tail_warp(X[:, numbers].astype(np.float64))
        values = warped(X[:, numbers], warp)
        # A two-valued column differs by 2 whether it is rare or not, as a balanced one would.
        centre = np.r_[np.nanmean(values, axis=0), (high + low)[flags] / 2]
        spread = np.r_[np.nanstd(values, axis=0), (high - low)[flags] / 2]
        gappy = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        return cls(numbers, warp, flags, centre, spread, _common_levels(X, categorical), gappy)

    @property
    def sources(self) -> np.ndarray:
        """The column of the table behind each scaled one."""
        return np.concatenate([self.numbers, self.flags, self.levels[0], self.gappy, [0]])

    def transform(self, X: Any) -> np.ndarray:
        """Finite float32 columns. The last is constant, so that there is always one."""
        X, (columns, codes) = dense(X), self.levels
        values = np.hstack([warped(X[:, self.numbers], self.warp), X[:, self.flags]])
        indicators = [2.0 * (X[:, columns] == codes), np.isnan(X[:, self.gappy])]
        scaled = np.hstack(
            [(values - self.centre) / self.spread, *indicators, np.zeros_like(X[:, :1], float)]
        )
        return np.nan_to_num(scaled.clip(-_FURTHEST, _FURTHEST), copy=False).astype(np.float32)


@part("tf_idf")
@dataclass
class TfIdf:
    """Damped counts times their rarity, in rows of one length."""

    rarity: np.ndarray

    @property
    def sources(self) -> np.ndarray:
        return np.arange(len(self.rarity))

    def transform(self, X: Any) -> Any:
        """Sparse float32 rows."""
        damped = _damped(X)
        damped.data *= self.rarity[damped.indices]
        return (normalize(damped, copy=False) * SPARSE_LENGTH).astype(np.float32)


def _damped(X: Any) -> Any:
    """Counts on a logarithmic scale. A gap counts as absent."""
    damped = sparse.csr_matrix(X, dtype=np.float64, copy=True)
    damped.data = np.arcsinh(np.nan_to_num(damped.data))
    return damped


def _common_levels(X: np.ndarray, categorical: list[int]) -> np.ndarray:
    """The columns and the codes of the categories that get an indicator."""
    found = [
        (-count, column, code)
        for column in categorical
        for code, count in zip(*np.unique(X[:, column], return_counts=True), strict=True)
        if 1 < count < len(X) and not np.isnan(code)
    ]
    return np.array(sorted(found)[:_MOST_INDICATORS], dtype=np.intp).reshape(-1, 3).T[1:]
