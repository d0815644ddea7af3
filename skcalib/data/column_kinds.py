"""Deciding, once in training, whether a column holds numbers, times or categories."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import filterfalse
from typing import Any

import numpy as np

from skcalib.data.frames import distinct_cells, is_categorical, typed_values
from skcalib.data.values import is_missing, number_of, seconds_of, text_of

#: How a cell is read in a column of each kind but "categories" and "nothing".
READERS: dict[str, Callable[[Any], float]] = {"numbers": number_of, "times": seconds_of}

#: With fewer levels than this, a column of mostly distinct cells is more likely short than an ID.
_FEWEST_IDS = 50

_LEADING_ZERO = re.compile(r"[+-]?0\d")
_UP_TO_ONE_THOUSANDS_MARK = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})?)")
_WORD = r"[^\W\d]{1,3}"
#: Digits, signs and at most a unit or month: "$5", "45 kg", "31-Dec-20", but not "N187JB" or "1st".
_DIGIT_TEXT = re.compile(rf"({_WORD}\s)?\W*+\d([\d\W]++{_WORD})?[\d\W]*+")


def describe(column: Any, name: Any, is_declared: bool) -> tuple[str, Counter[str]]:
    """The column's kind and, if that is "categories", how often each occurs."""
    is_declared = is_declared or is_categorical(column)
    if not is_declared and (values := typed_values(column)) is not None:
        kind = "times" if values.dtype.kind in "mM" else "numbers"
        return "nothing" if np.isnan(values).all() else kind, Counter()
    try:
        cells, codes = distinct_cells(column)
    except TypeError as error:
        raise ValueError(
            f"The column {name!r} holds lists, arrays or the like. Give each value its own column."
        ) from error
    if not is_declared and (found := _kind_of_cells(cells, name)):
        return found, Counter()
    counts: Counter[str] = Counter()
    for cell, count in zip(cells, np.bincount(codes).tolist(), strict=True):
        counts[text_of(cell)] += count
    del counts[""]
    if not is_declared and len(counts) > max(counts.total() / 2, _FEWEST_IDS):
        warnings.warn(
            f"Most cells of the column {name!r} differ, such as {min(counts)!r}, so as categories "
            "they teach little. Convert it to numbers or times, or drop it.",
            UserWarning,
            stacklevel=2,
        )
    return "categories" if counts else "nothing", counts


def _kind_of_cells(cells: list[Any], name: Any) -> str | None:
    """The kind that every cell has; None for categories; an error if it could be either."""
    cells = [cell for cell in cells if not is_missing(cell)]
    if not cells:
        return None
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    if all(_can_read(number_of, cell) for cell in cells):
        if (doubtful := _doubtful_number(texts)) is None:
            return "numbers"
        raise _ambiguity(name, doubtful)
    if all(_can_read(seconds_of, cell) for cell in cells):
        return "times"
    if 2 * sum(map(_is_digit_text, cells)) > len(cells):
        raise _ambiguity(name, next(filterfalse(_is_number_or_time, cells), cells[0]))
    return None


def _doubtful_number(texts: list[str]) -> str | None:
    """One that parses but may mean something else: the code "02134", or "1.200" beside "950"."""
    dotted = [text for text in texts if "." in text]
    if 0 < len(dotted) < len(texts) and all(map(_UP_TO_ONE_THOUSANDS_MARK.fullmatch, texts)):
        return dotted[0]
    return next(filter(_LEADING_ZERO.match, texts), None)


def _is_digit_text(cell: Any) -> bool:
    text = str(cell).strip()
    return bool(_DIGIT_TEXT.fullmatch(text)) or (text[:1].isdigit() and _is_number_or_time(cell))


def _is_number_or_time(cell: Any) -> bool:
    return any(_can_read(reader, cell) for reader in READERS.values())


def _can_read(reader: Callable[[Any], float], cell: Any) -> bool:
    try:
        reader(cell)
    except ValueError:
        return False
    return True


def _ambiguity(name: Any, cell: Any) -> ValueError:
    return ValueError(
        f"The column {name!r} is ambiguous: it is mostly digits, but {cell!r} is not plainly a "
        "number or an ISO 8601 time like the rest. Either convert the column (pd.to_numeric, "
        "pd.to_datetime, or read_csv's decimal=, thousands= and na_values=), or list it in "
        "categorical_features."
    )
