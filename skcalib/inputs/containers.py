"""Telling containers apart, and checking that several have the same rows."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

SPARSE_CHUNKS = (
    "A Dask X must have dense chunks. Pass X.map_blocks(lambda chunk: chunk.toarray()), or load "
    "it as one scipy sparse matrix with X.compute()."
)


def refuse_unreadable(X: Any) -> None:
    """Raise for a lazy data frame, which has no rows to count yet, and for sparse Dask chunks."""
    if hasattr(type(X), "to_dask_array") or hasattr(type(X), "collect"):
        raise ValueError(
            "A lazy data frame must be loaded first, with .compute() (Dask) or .collect() "
            "(polars). The linear and kernel estimators also take X.to_dask_array(lengths=True)."
        )
    # Dask's `_meta` is an empty chunk.
    if sparse.issparse(getattr(X, "_meta", None)):
        raise ValueError(SPARSE_CHUNKS)


def is_frame(X: Any) -> bool:
    """Whether X is a data frame in memory: pandas, polars, a pyarrow Table and the like."""
    return not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)


def n_rows(data: Any) -> int:
    """Number of rows of an array, frame, sparse matrix or list."""
    refuse_unreadable(data)
    if hasattr(data, "shape"):
        return int(data.shape[0])
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def is_table(y: Any) -> bool:
    """Whether `y` has several columns, as a table of costs has and labels have not."""
    shape = (
        y.shape
        if hasattr(y, "shape")
        else np.shape(y[:1] if isinstance(y, list) else np.asarray(y))
    )
    return len(shape) == 2 and shape[1] > 1


def check_same_rows(values: Any, name: str, *, any_index: bool = False, **others: Any) -> None:
    """Refuse `values` whose length or index is not that of the `others`.

    With `any_index`, rows go by position unless one index is the other in another order.
    """
    for other_name, other in others.items():
        if values is None or other is None:
            continue
        if n_rows(values) != n_rows(other):
            raise ValueError(
                f"{name} has {n_rows(values)} rows but {other_name} has {n_rows(other)}: "
                "inconsistent numbers of samples. If a step resamples or drops rows, it must do "
                "the same to both. polars reads an empty line of a file as a row."
            )
        if (is_reordered if any_index else _indexes_differ)(values, other):
            moved, fixed = (name, other_name) if hasattr(values, "loc") else (other_name, name)
            raise ValueError(
                f"The index of {name} differs from the index of {other_name}, so their rows may "
                f"not belong together. Align them with {moved}.loc[{fixed}.index] or, if they "
                f"go by position, pass {moved}.to_numpy()."
            )


def is_reordered(first: Any, second: Any) -> bool:
    """Whether both have an index, and one is the other in another order."""
    return _indexes_differ(first, second) and bool(index_of(first).isin(index_of(second)).all())


def _indexes_differ(first: Any, second: Any) -> bool:
    one, other = index_of(first), index_of(second)
    return one is not None and other is not None and not one.equals(other)


def index_of(data: Any) -> Any:
    """The row labels of a pandas or xarray object or a log, if it has any."""
    if hasattr(data, "dims"):
        return data.indexes.get(data.dims[0]) if data.dims else None
    index = getattr(data, "index", None)
    return index if hasattr(index, "equals") else None
