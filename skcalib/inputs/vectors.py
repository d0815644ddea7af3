"""The one reader of a number for each class or action, and those of a number for each row."""

from typing import Any

import numpy as np

from skcalib.inputs.containers import check_same_rows, is_frame
from skcalib.inputs.entries import as_floats, with_holes
from skcalib.inputs.labels import plain, positions, refuse_repeats
from skcalib.inputs.tables import is_labelled_vector, read_table
from skcalib.utils.compat import check_sample_weight


def read_by_label(values: Any, labels: Any, name: str, ignored: float) -> np.ndarray | None:
    """The numbers of a dict, Series, xarray or one-row frame, in the order of `labels`.

    A label that it leaves out gets NaN, and one that is not among `labels` must have the number
    `ignored`. The result is None for values that carry no labels.
    """
    if not (is_labelled_vector(values) or is_frame(values)):
        return None
    numbers, _, named = read_table(values, name)
    if len(numbers) != 1 or named is None or np.isnan(numbers).any():
        raise ValueError(f"{name} must hold one number for each label, as a dict does.")
    found, labels = positions(named, labels), plain(labels)
    for label, number, at in zip(named, numbers[0], found, strict=True):
        if at < 0 and number != ignored:
            raise ValueError(f"{name} names {label!r}, which is none of {labels}.")
    refuse_repeats([labels[at] for at in found if at >= 0], name)
    ordered = np.full(len(labels), np.nan)
    ordered[found[found >= 0]] = numbers[0, found >= 0]
    return ordered


def read_numbers(values: Any, name: str, **same_rows: Any) -> np.ndarray:
    """One number for each row, with NaN where it is missing."""
    shape = as_floats(values).shape
    if len(shape) == 0 or shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must hold one number for each row, but has the shape {shape}.")
    check_same_rows(values, name, **same_rows)
    return with_holes(np.asarray(values).reshape(-1, 1), name, None, [name])[:, 0]


def read_weights(sample_weight: Any, table: np.ndarray, **same_rows: Any) -> np.ndarray:
    """Non-negative float64 weights, one for each row of the table."""
    weights = check_sample_weight(sample_weight, table, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if getattr(sample_weight, "ndim", 0):
        check_same_rows(sample_weight, "sample_weight", any_index=True, **same_rows)
    return weights
