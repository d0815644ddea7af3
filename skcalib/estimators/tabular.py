"""Reading raw tables, for the estimators that take them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skcalib.data.columns import Categories, ColumnReader, fit_readers, read_table
from skcalib.data.frames import is_frame
from skcalib.data.rows import canonical, is_dask
from skcalib.estimators.sum_zero import SumZeroClassifier
from skcalib.utils.containers import refuse_unreadable


class TabularClassifier(SumZeroClassifier):
    """Takes data frames of mixed types, missing values and sparse matrices."""

    categorical_features: Any
    categories_: Categories
    #: None after a fit on an array of numbers, which may have very many columns.
    _readers: list[ColumnReader] | None

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        if is_dask(X):
            raise ValueError(
                "Trees need X in memory. Pass X.compute(), or use CostSensitiveLLWClassifier."
            )
        if not is_frame(X):
            refuse_unreadable(X)
            if not (self.categorical_features is not None if reset else any(self.categories_)):
                return self._read_numbers(X, reset)
            X = check_array(X, dtype=None, ensure_all_finite=False)
        if 0 in X.shape:
            raise ValueError(f"X needs at least one row and one column, but has shape {X.shape}.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", range(X.shape[1]))
        if reset:
            self._readers = fit_readers(X, names, self._declared_columns())
            self.categories_ = [
                list(reader.codes) if reader.kind == "categories" else None
                for reader in self._readers
            ]
        return read_table(X, self._readers or [ColumnReader(name, "numbers") for name in names])

    def _read_numbers(self, X: Any, reset: bool) -> Any:
        options = {"ensure_all_finite": "allow-nan", "dtype": [np.float64, np.float32]}
        X = canonical(validate_data(self, X, reset=reset, accept_sparse="csr", **options))
        if reset:
            self.categories_, self._readers = [None] * X.shape[1], None
        # LightGBM warns about sparse arrays, and takes sparse matrices.
        return sparse.csr_matrix(X) if sparse.issparse(X) else X

    def _declared_columns(self) -> list[int]:
        names = list(getattr(self, "feature_names_in_", []))
        declared = [] if self.categorical_features is None else list(self.categorical_features)
        for column in declared:
            if isinstance(column, bool | np.bool_) or column not in [
                *names,
                *range(self.n_features_in_),
            ]:
                raise ValueError(f"categorical_features holds {column!r}, which is no column of X.")
        return [names.index(column) if column in names else int(column) for column in declared]

    def _categorical_columns(self) -> list[int]:
        return [index for index, values in enumerate(self.categories_) if values]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
