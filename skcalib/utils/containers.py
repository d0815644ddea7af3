"""Refusing the containers that no estimator reads, with the conversion that helps."""

from typing import Any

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
