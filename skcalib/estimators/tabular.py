"""Reading raw tables, for the estimators that take them."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skcalib.data.columns import Categories, Formats, as_codes, describe_columns
from skcalib.data.rows import canonical, is_dask
from skcalib.estimators.sum_zero import SumZeroClassifier


class TabularClassifier(SumZeroClassifier):
    """Takes data frames of mixed types, missing values and sparse matrices."""

    categorical_features: Any
    categories_: Categories
    _formats: Formats

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        if is_dask(X):
            raise ValueError(
                "Trees need X in memory. For Dask arrays, use CostSensitiveLLWClassifier."
            )
        has_categories = self.categorical_features is not None if reset else any(self.categories_)
        numeric: dict[str, Any] = {
            "ensure_all_finite": "allow-nan",
            "dtype": [np.float64, np.float32],
        }
        if not (has_categories or hasattr(X, "columns")):
            X = canonical(validate_data(self, X, reset=reset, accept_sparse="csr", **numeric))
            if reset:
                self.categories_, self._formats = (
                    [None] * X.shape[1],
                    [("numbers", [])] * X.shape[1],
                )
            # LightGBM warns about sparse arrays, and takes sparse matrices.
            return sparse.csr_matrix(X) if sparse.issparse(X) else X
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self.categories_, self._formats = describe_columns(X, self._declared_columns())
        return check_array(as_codes(X, self.categories_, self._formats), input_name="X", **numeric)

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
