"""Hashes of rows, so that nothing depends on their order or on how often they repeat.

Stored models hold these hashes: changing a constant here disarms their training-set check.
"""

import io
import pickle
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from hashlib import blake2b
from numbers import Real
from typing import Any, Literal

import narwhals as nw
import numpy as np
from scipy import sparse

from skcalib.data.frames import columns_of, distinct_entries, typed_values
from skcalib.data.rows import as_rows, canonical, is_dask
from skcalib.data.values import seconds, seconds_of
from skcalib.inputs.containers import is_frame, refuse_unreadable
from skcalib.inputs.labels import encode, is_gap

type Precision = Literal["exact", "float32", "coarse"]
_PRINTED_WHOLE = {str, bytes, bool, int, float, complex, type(None)}


def mix(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser: a bijection of uint64 that scatters nearby values."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def row_hashes(X: Any, precision: Precision = "float32") -> np.ndarray:
    """One uint64 for each row of an array, frame, sparse matrix or list.

    "float32" ignores the last-digit noise of a scaler, the dtype, and which mark a gap has.
    "coarse" keeps about three digits, so most rows keep their hash in a file that rounds them.
    "exact" tells apart any rows that differ at all, but for a chance near 2⁻⁶⁴ a pair.
    """
    is_exact = precision == "exact"
    if sparse.issparse(X):
        X = canonical(X.tocsr()) if is_exact else X.tocsr()
    elif not is_dask(X):
        X = _as_numbers(X, is_exact)
    rows = as_rows(X)
    multipliers = column_multipliers(rows.n_columns)
    block_hashes = partial(_block_hashes, multipliers=multipliers, precision=precision)
    return mix(rows.join(block_hashes, width=rows.stored_width))


def column_multipliers(n_columns: int) -> np.ndarray:
    """What each column's bits are multiplied by in a row's hash."""
    return mix(np.arange(1, n_columns + 1, dtype=np.uint64)) | np.uint64(1)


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


def _block_hashes(block: Any, multipliers: np.ndarray, precision: Precision) -> np.ndarray:
    values, exact = block.data if sparse.issparse(block) else block, precision == "exact"
    if exact and values.dtype.kind in "iu":
        values = values.astype(np.int64)
    else:
        with np.errstate(over="ignore"):
            if precision == "coarse":
                # The offset keeps short decimals, such as 0.5, away from the edges of the steps.
                values = np.floor(np.multiply(values, 1024.0) + 1 / np.pi) / 1024
            # Adding 0 turns -0 into 0, whose bits are 0: sparse and dense rows then agree.
            values = np.add(values, 0, dtype=np.float64 if exact else np.float32, casting="unsafe")
        if exact:  # NaN has a sign too, which depends on how it arose.
            values[np.isnan(values)] = np.nan
    bits = values.view(f"u{values.itemsize}")
    if precision == "coarse":
        bits >>= 12
    bits ^= bits >> (4 * values.itemsize)
    # Some multipliers are nearly twice others, so a plain sum can cancel for small integers.
    if not sparse.issparse(block):
        return mix(bits * multipliers).sum(1) if exact else np.einsum("ij,j->i", bits, multipliers)
    terms = bits * multipliers[block.indices]
    running = np.cumsum(np.r_[np.uint64(0), mix(terms) if exact else terms])
    return np.diff(running[block.indptr])


def _as_numbers(X: Any, exact: bool) -> np.ndarray:
    """A 2-D numeric array that tells the same rows apart as X."""
    refuse_unreadable(X)
    if is_frame(X):
        columns = list(columns_of(X))
    else:
        array = _whole(X, exact)
        array = array.reshape(len(array), -1)
        if array.dtype.kind in "biuf" and (array.itemsize <= 8 or not exact):
            return array
        columns = list(array.T)
    return np.column_stack([(_exact_bits if exact else _values)(column) for column in columns])


def _whole(entries: Any, exact: bool) -> np.ndarray:
    """An array of the entries, as objects wherever a common dtype would merge some of them."""
    series = nw.from_native(entries, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        array = np.asarray(series.to_native())
        # A gap turns integers into floats, which merge the large ones.
        is_lossy = array.ndim > 1 or (array.dtype.kind == "f" and not series.dtype.is_float())
        return np.fromiter(series.to_list(), object) if exact and is_lossy else array
    if isinstance(entries, list | tuple):
        if not (exact or isinstance(entries[0], str)):
            with suppress(ValueError):  # The rows differ in length.
                return np.asarray(entries)
        return np.fromiter(entries, object)
    if exact and np.ma.is_masked(entries):
        return np.array(entries.tolist(), dtype=object)
    return np.asarray(entries)


def _values(column: Any) -> np.ndarray:
    """A column as floats that depend on what its entries mean, not on its dtype."""
    if (typed := typed_values(column)) is not None:
        values = seconds(typed) if typed.dtype.kind in "mM" else typed.astype(np.float64)
        return np.where(np.isnan(values), np.nan, values)
    try:
        entries, codes = distinct_entries(column)
    except TypeError:  # The entries are lists, dicts or the like.
        entries, codes = list(column), np.arange(len(column))
    return np.array([_value(entry) for entry in entries])[codes]


def _value(entry: Any) -> float:
    if isinstance(entry, Real | np.bool_) and not isinstance(entry, np.timedelta64):
        return np.nan if is_gap(entry) else float(entry)
    if isinstance(entry, date | timedelta | np.datetime64 | np.timedelta64):
        return seconds_of(entry)
    if is_gap(entry):
        return np.nan
    text = entry if isinstance(entry, str) else _text(entry)
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=3).digest())


def _exact_bits(column: Any) -> np.ndarray:
    """A column as int64: "3.1" is not "3.10", and large integers stay whole."""
    column = _whole(column, True)
    if column.dtype.kind in "biumM":
        return column.astype(np.int64)
    if column.dtype.kind == "f" and column.itemsize <= 8:
        return (column.astype(np.float64) + 0).view(np.int64)
    texts = [_text(entry) + ";" for entry in column.tolist()]
    return label_hashes(np.array(texts, dtype=object)).astype(np.int64)


def _text(entry: Any) -> str:
    """Text that stands for the entry. Unlike a pickle, a repr may abbreviate or hide state."""
    if type(entry) in _PRINTED_WHOLE:
        return repr(entry)
    file = io.BytesIO()
    pickler = pickle.Pickler(file, protocol=5)
    pickler.fast = (
        True  # Without a memo, equal entries pickle alike however they share their parts.
    )
    try:
        pickler.dump(entry)
    except Exception:
        # Telling equal entries apart only loosens a bound; merging distinct ones would falsify it.
        return f"object {id(entry)}"
    return blake2b(file.getbuffer()).hexdigest()
