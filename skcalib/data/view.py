"""Any X that a user's model takes, as scaled numbers."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from skcalib.data.columns import TableReader
from skcalib.data.frames import rows_of
from skcalib.data.rows import is_dask
from skcalib.data.scaling import Scaling, TfIdf
from skcalib.inputs.containers import is_frame
from skcalib.utils.muting import muted
from skcalib.utils.parts import part


@part("numeric_view")
@dataclass
class NumericView:
    """Any X as scaled numbers, for a model of our own beside the user's."""

    #: None for rows that are no table, such as texts or dicts: their words are counted.
    reader: TableReader | None
    #: None for a Dask array, which stays as it is.
    scaling: Scaling | TfIdf | None = None

    @classmethod
    def fit(cls, X: Any) -> Self:
        """The view of these training rows."""
        if is_dask(X):
            return cls(None)
        X, view = _shaped(X), cls(None)
        if len(X.shape) == 2:
            with suppress(ValueError):  # A column holds lists or the like.
                view.reader = TableReader.fit(X, is_strict=False)
        categorical = view.reader.categorical if view.reader else []
        return replace(view, scaling=Scaling.fit(view._floats(X), categorical))

    def transform(self, X: Any) -> Any:
        """The scaled numbers."""
        return X if self.scaling is None else self.scaling.transform(self._floats(_shaped(X)))

    def _floats(self, X: Any) -> Any:
        if self.reader is None:
            rows = rows_of(X) if is_frame(X) else X
            words = HashingVectorizer(n_features=2**12, alternate_sign=False, norm=None)
            return words.transform(map(str, rows))
        with muted(message="Nearly all entries"):
            table = self.reader.read(X)
        return table if sparse.issparse(table) else np.where(np.isinf(table), np.nan, table)


def _shaped(X: Any) -> Any:
    """A frame, a CSR matrix, a 2-D array, or a 1-D array of texts or other objects."""
    if is_frame(X) or sparse.issparse(X):
        return X.tocsr() if sparse.issparse(X) else X
    is_flat = isinstance(X, list | tuple) and isinstance(X[0], str | dict)
    array = np.fromiter(X, object) if is_flat else np.asarray(X)
    is_text = array.ndim == 1 and array.dtype.kind in "OU"
    return array if is_text else array.reshape(len(array), -1)
