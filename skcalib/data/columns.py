"""Reading a raw data frame as numbers: categories become codes, and anything missing NaN."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from skcalib.costs.labels import positions
from skcalib.data.cells import PLACEHOLDERS, READERS, spelled

#: For each column, None if it is numeric, or else its categories, most frequent first.
Categories = list[list[str] | None]
#: For each column, the name of its reader, and the stray words that stand for a missing value.
Formats = list[tuple[str, list[str]]]

_MOST_CATEGORIES = 1_000
_VALUES_PER_STRAY_WORD = 20
_SAMPLED_TEXTS = 2_000


def describe_columns(X: Any, declared: Collection[int] = ()) -> tuple[Categories, Formats]:
    """A column is categorical by dtype, as declared, or by holding text that no reader takes."""
    categories: Categories = []
    formats: Formats = []
    for index in range(X.shape[1]):
        column = _safe_indexing(X, index, axis=1)
        is_declared = index in declared or str(column.dtype).lower().startswith(("categ", "enum"))
        found = None if is_declared else _format(column)
        formats.append(found or ("categories", []))
        categories.append(None if found else _categories(column, is_declared))
    return categories, formats


def as_codes(X: Any, categories: Categories, formats: Formats) -> np.ndarray:
    """The table as floats. A category that training did not see counts as missing."""
    table = np.empty(X.shape, order="F")
    for index, (values, (reader, strays)) in enumerate(zip(categories, formats, strict=True)):
        column = _safe_indexing(X, index, axis=1)
        if values is None:
            table[:, index] = _numbers(column, getattr(column, "name", index), reader, strays)
            continue
        texts = _texts(column)
        # By meaning too: a batch without the code "X" is read from CSV with 1 in place of "01".
        distinct = list(set(texts))
        codes = dict(zip(distinct, positions(distinct, values).tolist(), strict=True))
        table[:, index] = [codes[text] if codes[text] >= 0 else np.nan for text in texts]
    return table


def _format(column: Any) -> tuple[str, list[str]] | None:
    """The reader that takes nearly all distinct cells, if there is one, and those it does not."""
    if (typed := _typed(column)) is not None:
        return typed[0], []
    texts = list(dict.fromkeys(_texts(column)))
    sample = sorted(texts)[:: 1 + len(texts) // _SAMPLED_TEXTS]
    reader = min(READERS, key=lambda name: len(_read(sample, name)[1]))
    values, strays = _read(texts, reader)
    if len(strays) * _VALUES_PER_STRAY_WORD > len(values):
        return None
    if strays:
        _warn_of_strays(getattr(column, "name", None), reader, strays)
    return reader, strays


def _categories(column: Any, is_declared: bool) -> list[str]:
    counts = Counter(_texts(column))
    del counts[""]
    values = sorted(counts, key=lambda text: (-counts[text], text))
    if not is_declared and len(values) > max(counts.total() / 2, 50):
        warnings.warn(
            f"Most cells of the column {getattr(column, 'name', None)!r} differ, such as "
            f"{values[0]!r}, so as categories they teach little. Convert it to numbers or times "
            "(pd.to_numeric, pd.to_datetime), or drop it.",
            UserWarning,
            stacklevel=2,
        )
    return values[:_MOST_CATEGORIES]


def _numbers(column: Any, name: Any, reader: str, known_strays: list[str]) -> np.ndarray:
    if (typed := _typed(column)) is not None:
        kind, numbers = typed
        if not reader.startswith(kind) and not np.isnan(numbers).all():
            raise ValueError(f"The column {name!r} held {reader} in training but now holds {kind}.")
        return numbers
    texts = _texts(column)
    values, strays = _read(set(texts), reader)
    if new := sorted(set(strays) - set(known_strays)):
        if len(new) > len(values):
            raise ValueError(
                f"The column {name!r} held {reader} in training but now holds {new[0]!r}."
            )
        _warn_of_strays(name, reader, new)
    return np.array([values.get(text, np.nan) for text in texts])


def _typed(column: Any) -> tuple[str, np.ndarray] | None:
    """What a column of a numeric or time dtype holds, and its floats, with times in seconds."""
    is_zoned = getattr(column.dtype, "tz", None) is not None
    values = np.asarray(column.dt.tz_convert(None) if is_zoned else column)
    if values.dtype.kind in "mM":
        return "times", (values - np.zeros(1, values.dtype)) / np.timedelta64(1, "s")
    return ("numbers", values.astype(np.float64)) if values.dtype.kind in "biuf" else None


def _read(texts: Iterable[str], reader: str) -> tuple[dict[str, float], list[str]]:
    values, strays = {}, []
    for text in texts:
        if text.lower() not in PLACEHOLDERS:
            try:
                values[text] = READERS[reader](text)
            except ValueError:
                strays.append(text)
    return values, sorted(strays)


def _warn_of_strays(name: Any, reader: str, strays: list[str]) -> None:
    message = (
        f"The column {name!r} holds {reader}, so cells such as {strays[0]!r} count as missing."
    )
    warnings.warn(message, UserWarning, stacklevel=2)


def _texts(column: Any) -> list[str]:
    cells = column.to_list() if hasattr(column, "to_list") else column.tolist()
    known = {cell: spelled(cell) for cell in {cell for cell in cells if isinstance(cell, str)}}
    return [known[cell] if isinstance(cell, str) else spelled(cell) for cell in cells]
