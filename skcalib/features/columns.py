"""Reading a raw data frame as numbers: categories become codes, and anything missing NaN."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

#: For each column, None if it is numeric, or else its categories, most frequent first.
Categories = list[list[str] | None]

_MOST_CATEGORIES = 1_000
_NOT_A_VALUE = {"", "nan", "none", "<na>", "nat"}
_NOT_A_NUMBER = _NOT_A_VALUE | {"?", "-", "na", "n/a", "null"}


def find_categories(X: Any, declared: Collection[int] = ()) -> Categories:
    """The values of each column that is categorical: by dtype, by holding text, or as declared."""
    found: Categories = []
    for index in range(X.shape[1]):
        column = _safe_indexing(X, index, axis=1)
        is_categorical = index in declared or str(column.dtype).lower().startswith(
            ("categ", "enum")
        )
        if not is_categorical and _numbers(column) is not None:
            found.append(None)
            continue
        counts = Counter(_texts(column))
        values = sorted(set(counts) - {""}, key=lambda text: (-counts[text], text))
        found.append(values[:_MOST_CATEGORIES])
    return found


def as_codes(X: Any, categories: Categories) -> np.ndarray:
    """The table as floats. A category that training did not see counts as missing."""
    table = np.empty(X.shape, order="F")
    for index, values in enumerate(categories):
        column = _safe_indexing(X, index, axis=1)
        if values is not None:
            codes = {text: code for code, text in enumerate(values)}
            table[:, index] = [codes.get(text, np.nan) for text in _texts(column)]
        elif (numbers := _numbers(column)) is not None:
            table[:, index] = numbers
        else:
            name = getattr(column, "name", index)
            raise ValueError(f"The column {name!r} was numeric in training but now holds text.")
    return table


def _numbers(column: Any) -> np.ndarray | None:
    """The column as floats, with times in seconds; None if it holds text."""
    is_zoned = getattr(column.dtype, "tz", None) is not None
    values = np.asarray(column.dt.tz_convert(None) if is_zoned else column)
    if values.dtype.kind in "mM":
        return (values - np.zeros(1, values.dtype)) / np.timedelta64(1, "s")
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    try:
        return np.array([_number(cell) for cell in values], dtype=np.float64)
    except (TypeError, ValueError):
        return None


def _number(cell: Any) -> float:
    return np.nan if str(cell).strip().lower() in _NOT_A_NUMBER else float(cell)


def _texts(column: Any) -> list[str]:
    """Cells as text, with "" for a missing one. A missing value turns the code 3 into 3.0."""
    cells = column.to_list() if hasattr(column, "to_list") else column.tolist()
    spelled = {cell: str(cell).strip().removesuffix(".0") for cell in set(cells)}
    for cell, text in spelled.items():
        if not isinstance(cell, str) and text.lower() in _NOT_A_VALUE:
            spelled[cell] = ""
    return [spelled[cell] for cell in cells]
