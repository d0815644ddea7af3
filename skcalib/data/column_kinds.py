"""Deciding, once in training, whether a column holds numbers, times or categories."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np

from skcalib.data.frames import distinct_entries, is_categorical, typed_values
from skcalib.data.values import is_missing, number_of, seconds_of, text_of

#: How an entry is read in a column of each kind but "categories" and "nothing".
READERS: dict[str, Callable[[Any], float]] = {"numbers": number_of, "times": seconds_of}

#: Rarer categories count as missing, which keeps a column of IDs from filling the model.
MOST_CATEGORIES = 1_000
#: Up to this many distinct values can serve as categories, however seldom each occurs.
_FEW_CATEGORIES = 50

_LEADING_ZERO = re.compile(r"[+-]?0\d")
_UP_TO_ONE_THOUSANDS_MARK = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})?)")
_WORD = r"[^\W\d]{1,3}"
#: Digits, signs and at most a unit or month: "$5", "45 kg", "31-Dec-20", but not "N187JB" or "1st".
_DIGIT_TEXT = re.compile(rf"({_WORD}\s)?\W*+\d([\d\W]++{_WORD})?[\d\W]*+")


class Column(NamedTuple):
    """What training showed of a column."""

    #: "numbers", "times", "categories" or "nothing".
    kind: str
    #: How often each category occurs.
    counts: Counter[str]
    #: An entry that may be a number or a time, in a column of categories that is mostly digits.
    doubtful: Any = None

    @property
    def has_many_values(self) -> bool:
        """Whether there are too many distinct values to serve as categories."""
        return len(self.counts) > max(
            min(self.counts.total() / 2, MOST_CATEGORIES), _FEW_CATEGORIES
        )


def describe_column(column: Any, name: Any, is_declared: bool) -> Column:
    """The kind that every entry has, or else categories."""
    is_declared = is_declared or is_categorical(column)
    if not is_declared and (values := typed_values(column)) is not None:
        kind = "times" if values.dtype.kind in "mM" else "numbers"
        return Column("nothing" if np.isnan(values).all() else kind, Counter())
    try:
        entries, codes = distinct_entries(column)
    except TypeError as error:
        raise ValueError(
            f"The column {name!r} holds lists, arrays or the like. Give each value its own column."
        ) from error
    doubtful = None
    if not is_declared and (present := [entry for entry in entries if not is_missing(entry)]):
        if all(_can_read(number_of, entry) for entry in present):
            doubtful = _doubtful_number(
                [entry.strip() for entry in present if isinstance(entry, str)]
            )
            if doubtful is None:
                return Column("numbers", Counter())
        elif all(_can_read(seconds_of, entry) for entry in present):
            return Column("times", Counter())
        elif 2 * sum(map(_is_digit_text, present)) > len(present):
            doubtful = next(filterfalse(_is_number_or_time, present), present[0])
    counts: Counter[str] = Counter()
    for entry, count in zip(entries, np.bincount(codes).tolist(), strict=True):
        counts[text_of(entry)] += count
    del counts[""]
    return Column("categories" if counts else "nothing", counts, doubtful)


def _doubtful_number(texts: list[str]) -> str | None:
    """One that parses but may mean something else: the code "02134", or "1.200" beside "950"."""
    dotted = [text for text in texts if "." in text]
    if 0 < len(dotted) < len(texts) and all(map(_UP_TO_ONE_THOUSANDS_MARK.fullmatch, texts)):
        return dotted[0]
    return next(filter(_LEADING_ZERO.match, texts), None)


def _is_digit_text(entry: Any) -> bool:
    text = str(entry).strip()
    return bool(_DIGIT_TEXT.fullmatch(text)) or (text[:1].isdigit() and _is_number_or_time(entry))


def _is_number_or_time(entry: Any) -> bool:
    return any(_can_read(reader, entry) for reader in READERS.values())


def _can_read(reader: Callable[[Any], float], entry: Any) -> bool:
    try:
        reader(entry)
    except ValueError:
        return False
    return True
