"""A view of a table in which distances mean something, whatever its units and outliers."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from skcalib.data.rows import dense
from skcalib.data.task import Inputs

# A sparse matrix of no more columns than this is treated as the table that it is.
_WIDEST_DENSIFIED = 300
# A sparse row gets the length of 30 standardised columns, which the default penalties suit.
_SPARSE_LENGTH = np.sqrt(30.0)
# The commonest categories of all columns get an indicator each.
_MOST_INDICATORS = 400
# Rare values stay within this many standard deviations, as do new values far outside the old.
_FURTHEST = 8.0


class Scaling:
    """Numbers, then indicators of categories and of gaps; or tf-idf, for wide sparse data.

    It is part of the stored format.
    """

    def __init__(self, X: Any, categorical: list[int]) -> None:
        self.tf_idf = None
        if sparse.issparse(X) and X.shape[1] > _WIDEST_DENSIFIED:
            self.tf_idf, self.sources = TfidfTransformer().fit(_damped(X)), np.arange(X.shape[1])
            return
        X = dense(X)
        low, high, gaps = np.fmin.reduce(X), np.fmax.reduce(X), np.isnan(X)
        is_number = (low < high) & ~np.isin(np.arange(X.shape[1]), categorical)
        is_flag = ((low == X) | (high == X) | gaps).all(axis=0)
        self.numbers = np.flatnonzero(is_number & ~is_flag)
        self.flags = np.flatnonzero(is_number & is_flag)
        # Not in a Pipeline, whose checks would take a sixth of the time to predict one row.
        if len(self.numbers):
            values = X[:, self.numbers].astype(np.float64)
            # This unit remains for a column whose quantiles coincide.
            spans = np.subtract(high, low, dtype=np.float64)[self.numbers]
            self.units = spans * np.nanstd(values / spans, axis=0)
            self.robust = RobustScaler(quantile_range=(10, 90)).fit(values / self.units)
            self.standard = StandardScaler().fit(self._squashed(X))
        if len(self.flags):
            # A two-valued column differs by 2 whether it is rare or not, as a balanced one would.
            self.min_max = MinMaxScaler((-1, 1)).fit(X[:, self.flags].astype(np.float64))
        self.levels = _common_levels(X, categorical)
        self.gappy = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        # The last column is constant, so that there is always one.
        self.sources = np.concatenate([self.numbers, self.flags, self.levels[0], self.gappy, [0]])

    def add_to(self, inputs: Inputs) -> Inputs:
        """The inputs with their scaled form."""
        return inputs._replace(scaled=self._transform(inputs.table), sources=self.sources)

    def _transform(self, X: Any) -> Any:
        if self.tf_idf is not None:
            return (self.tf_idf.transform(_damped(X)) * _SPARSE_LENGTH).astype(np.float32)
        X, (columns, codes) = dense(X), self.levels
        numbers = [self.standard.transform(self._squashed(X))] if len(self.numbers) else []
        if len(self.flags):
            numbers.append(self.min_max.transform(X[:, self.flags].astype(np.float64)))
        indicators = [2.0 * (X[:, columns] == codes), np.isnan(X[:, self.gappy])]
        scaled = np.hstack([*numbers, *indicators, np.zeros((len(X), 1))])
        return np.nan_to_num(scaled.clip(-_FURTHEST, _FURTHEST), copy=False).astype(np.float32)

    def _squashed(self, X: np.ndarray) -> np.ndarray:
        """The numbers, linear near the median and logarithmic in the tails."""
        return np.arcsinh(self.robust.transform(X[:, self.numbers] / self.units))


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
