"""The columns and entries of a data frame of any library, or of a 2-D array."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.inputs.containers import is_frame


def columns_of(X: Any) -> Iterator[Any]:
    """Each column, as a narwhals Series or a 1-D array."""
    return nw.from_native(X).iter_columns() if is_frame(X) else iter(X.T)


def rows_of(X: Any) -> list[Any]:
    """The entries of each row. For a few rows, this is far quicker than taking out each column."""
    if nw.dependencies.is_pandas_dataframe(X):
        return X.to_numpy(dtype=object).tolist()
    return nw.from_native(X).rows() if is_frame(X) else X.tolist()


def is_categorical(column: Any) -> bool:
    """Whether the column has a categorical dtype."""
    return isinstance(column, nw.Series) and column.dtype in (nw.Categorical, nw.Enum)


def typed_values(column: Any) -> np.ndarray | None:
    """The column as an array of numbers or of UTC times, if its dtype is one of those."""
    if isinstance(column, nw.Series):
        dtype = column.dtype
        if not (dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean):
            return None
        column = column.to_numpy()
    return column if column.dtype.kind in "biufmM" else None


def distinct_entries(column: Any) -> tuple[list[Any], np.ndarray]:
    """The distinct entries of a column, gaps included, and each row's index among them."""
    if isinstance(column, nw.Series) and column.implementation.is_pandas():
        codes, distinct = column.to_native().factorize(use_na_sentinel=False)
        return distinct.tolist(), codes
    entries = column.to_list() if isinstance(column, nw.Series) else column.tolist()
    index = {entry: at for at, entry in enumerate(dict.fromkeys(entries))}
    return list(index), np.fromiter(map(index.__getitem__, entries), np.intp, len(entries))
