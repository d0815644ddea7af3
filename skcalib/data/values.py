"""The number, time or category in one entry of a table. None depends on any other entry."""

from collections.abc import Hashable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from skcalib.inputs.labels import PRINTED_GAPS, is_gap, label_key

#: What stands for a missing value among numbers or times, in any case.
MISSING_MARKS = PRINTED_GAPS | {"", "?", "-", ".", "na", "n/a", "#n/a", "null", "unknown"}

_BOOLEANS = {"true": 1.0, "false": 0.0}
_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def text_of(entry: Any) -> str:
    """An entry as text, or "" if it is missing. A gap in a column turns the code 3 into 3.0."""
    return "" if is_gap(entry) else str(entry).strip().removesuffix(".0")


def meaning_of(text: str) -> Hashable:
    """What a category's spellings share: "New York" is "new_york", and "01" is 1."""
    return label_key(" ".join(text.replace("_", " ").split()).casefold())


def is_missing(entry: Any) -> bool:
    """Whether the entry is a gap, or one of the usual marks for a gap."""
    return str(entry).strip().lower() in MISSING_MARKS


def number_of(entry: Any) -> float:
    """The entry's number, or NaN if it is missing. Raises ValueError if it holds anything else."""
    if isinstance(entry, (float, int)):
        return float(entry)
    text = str(entry).strip().lower()
    if text in MISSING_MARKS:
        return np.nan
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    # Python would read the code "2020_01" as 202001.
    return float(text.replace("_", " "))


def seconds_of(entry: Any) -> float:
    """A duration, or a time since 1970, as `number_of` gives a number. No zone means UTC."""
    text = str(entry).strip()
    if text.lower() in MISSING_MARKS:
        return np.nan
    if isinstance(entry, (str, date, time)):
        moment = datetime.fromisoformat(f"1970-01-01 {text}" if text[2:3] == ":" else text)
        entry = moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)
    if isinstance(entry, timedelta):
        return (entry // _MICROSECOND) / 1e6
    if isinstance(entry, np.datetime64 | np.timedelta64):
        return float(seconds(np.array(entry)))
    raise ValueError(f"{entry!r} is no time.")


def seconds(times: np.ndarray) -> np.ndarray:
    """`seconds_of` for a whole array of a time dtype, to the same last digit."""
    times = times.astype(f"{times.dtype.kind}8[us]")
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
