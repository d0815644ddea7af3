"""Hashes of rows, so that nothing depends on their order or on how often they repeat.

Stored models hold these hashes: changing a constant here disarms their training-set check.
"""

from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from skcalib.costs.labels import encode
from skcalib.data.rows import as_rows, is_dask


def mix(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser: a bijection of uint64 that scatters nearby values."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def row_hashes(X: Any, *, exact: bool = False) -> np.ndarray:
    """One uint64 for each row of an array, frame, sparse matrix or list of texts.

    Unless `exact`, numbers are first rounded to float32, so that the last-digit noise of a
    scaler or of a change of dtype leaves the hash alone.
    """
    if sparse.issparse(X):
        X = X.tocsr()
    elif not is_dask(X):
        X = _as_numbers(X, exact)
    rows = as_rows(X)
    multipliers = mix(np.arange(1, rows.n_columns + 1, dtype=np.uint64)) | np.uint64(1)
    block_hashes = partial(_block_hashes, multipliers=multipliers, exact=exact)
    return mix(rows.join(block_hashes, width=rows.stored_width))


def label_hashes(labels: Any) -> np.ndarray:
    """One uint64 for each label, the same in every process."""
    distinct, codes = encode(labels)
    texts = (str(label).removesuffix(".0").encode(errors="replace") for label in distinct)
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, dtype="<u8")[codes]


def uniform(hashes: np.ndarray, seed: int) -> np.ndarray:
    """A draw from (0, 1) for each hash."""
    salt = mix(np.array([seed + 1], dtype=np.uint64))
    return ((mix(hashes ^ salt) >> 12) + 0.5) / 2.0**52


def _block_hashes(block: Any, multipliers: np.ndarray, exact: bool) -> np.ndarray:
    values = block.data if sparse.issparse(block) else block
    if exact and values.dtype.kind in "iu":
        values = values.astype(np.int64)
    else:
        with np.errstate(over="ignore"):
            # Adding 0 turns -0 into 0, whose bits are 0: sparse and dense rows then agree.
            values = np.add(values, 0, dtype=np.float64 if exact else np.float32, casting="unsafe")
    bits = values.view(f"u{values.itemsize}")
    bits ^= bits >> (4 * values.itemsize)
    if not sparse.issparse(block):
        return np.einsum("ij,j->i", bits, multipliers)
    running = np.cumsum(np.r_[np.uint64(0), bits * multipliers[block.indices]])
    return np.diff(running[block.indptr])


def _as_numbers(X: Any, exact: bool) -> np.ndarray:
    """A 2-D numeric array that tells the same rows apart as X."""
    if hasattr(X, "columns") and len({str(dtype) for dtype in X.dtypes}) > 1:
        columns = [np.asarray(_safe_indexing(X, j, axis=1)) for j in range(X.shape[1])]
    else:
        texts = isinstance(X, list | tuple) and isinstance(X[0], str)
        array = np.asarray(X, dtype=object if texts else None)
        array = array.reshape(len(array), -1)
        if array.dtype.kind in "biuf":
            return array
        columns = list(array.T)
    return np.column_stack([_column_numbers(column, exact) for column in columns])


def _column_numbers(column: np.ndarray, exact: bool) -> np.ndarray:
    """Floats or, when `exact`, their bits: "3.1" is not "3.10", and large integers stay whole."""
    if column.dtype.kind == "f" and exact:
        return (column.astype(np.float64) + 0).view(np.int64)
    if column.dtype.kind in "biufmM":
        return column.astype(np.int64 if exact else np.float64)
    hashes = label_hashes(np.array([repr(cell) + ";" for cell in column.tolist()], dtype=object))
    return hashes.astype(np.int64) if exact else (hashes >> 40).astype(np.float64)
