"""Hashes of rows, so that nothing depends on their order or on how often they repeat.

Stored models hold these hashes: changing a constant here disarms their training-set check.
"""

import io
import pickle
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from skcalib.costs.labels import encode
from skcalib.data.frames import columns_of, is_frame
from skcalib.data.rows import as_rows, canonical, is_dask
from skcalib.utils.containers import refuse_unreadable

_PRINTED_WHOLE = {str, bytes, bool, int, float, complex, type(None)}


def mix(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser: a bijection of uint64 that scatters nearby values."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def row_hashes(X: Any, *, exact: bool = False) -> np.ndarray:
    """One uint64 for each row of an array, frame, sparse matrix or list of texts.

    Unless `exact`, numbers are first rounded to float32, so that the last-digit noise of a
    scaler or of a change of dtype leaves the hash alone. When `exact`, rows that differ at all
    get different hashes, but for a chance near 2⁻⁶⁴ a pair; those hashes are not for storing.
    """
    if sparse.issparse(X):
        X = canonical(X.tocsr()) if exact else X.tocsr()
    elif not is_dask(X):
        refuse_unreadable(X)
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
    # Some multipliers are nearly twice others, so a plain sum can cancel for small integers.
    if not sparse.issparse(block):
        return mix(bits * multipliers).sum(1) if exact else np.einsum("ij,j->i", bits, multipliers)
    terms = bits * multipliers[block.indices]
    running = np.cumsum(np.r_[np.uint64(0), mix(terms) if exact else terms])
    return np.diff(running[block.indptr])


def _as_numbers(X: Any, exact: bool) -> np.ndarray:
    """A 2-D numeric array that tells the same rows apart as X."""
    if is_frame(X) and (exact or len({str(kind) for kind in getattr(X, "dtypes", ())}) != 1):
        columns = [_whole(column, exact) for column in columns_of(X)]
    else:
        array = _whole(X, exact)
        array = array.reshape(len(array), -1)
        if array.dtype.kind in "biuf" and (array.itemsize <= 8 or not exact):
            return array
        columns = list(array.T)
    return np.column_stack([_column_numbers(column, exact) for column in columns])


def _whole(cells: Any, exact: bool) -> np.ndarray:
    """An array of the cells, as objects wherever a common dtype would merge some of them."""
    series = nw.from_native(cells, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        array = np.asarray(series.to_native())
        # A gap turns integers into floats, which merge the large ones.
        is_lossy = array.ndim > 1 or (array.dtype.kind == "f" and not series.dtype.is_float())
        return np.fromiter(series.to_list(), object) if exact and is_lossy else array
    if isinstance(cells, list | tuple):
        if not (exact or isinstance(cells[0], str)):
            with suppress(ValueError):  # The rows differ in length.
                return np.asarray(cells)
        return np.fromiter(cells, object)
    if exact and np.ma.is_masked(cells):
        return np.array(cells.tolist(), dtype=object)
    return np.asarray(cells)


def _column_numbers(column: np.ndarray, exact: bool) -> np.ndarray:
    """Floats or, when `exact`, their bits: "3.1" is not "3.10", and large integers stay whole."""
    if column.dtype.kind in "biumM":
        return column.astype(np.int64 if exact else np.float64)
    if column.dtype.kind == "f" and not exact:
        return column.astype(np.float64)
    if column.dtype.kind == "f" and column.itemsize <= 8:
        return (column.astype(np.float64) + 0).view(np.int64)
    texts = [_text(cell, exact) + ";" for cell in column.tolist()]
    hashes = label_hashes(np.array(texts, dtype=object))
    return hashes.astype(np.int64) if exact else (hashes >> 40).astype(np.float64)


def _text(cell: Any, exact: bool) -> str:
    """Text that stands for the cell. A repr may abbreviate or hide state, and a pickle does not."""
    if type(cell) in _PRINTED_WHOLE:
        return repr(cell)
    if not exact and "..." not in (text := repr(cell)):
        return text
    file = io.BytesIO()
    pickler = pickle.Pickler(file, protocol=5)
    pickler.fast = True  # Without a memo, equal cells pickle alike however they share their parts.
    try:
        pickler.dump(cell)
    except Exception:
        # Telling equal cells apart only loosens a bound; merging distinct ones would falsify it.
        return f"object {id(cell)}"
    return blake2b(file.getbuffer()).hexdigest()
