"""`TableReader` in a graph: raw columns as numbers, with codes for categories."""

from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from skcalib.data.columns import ColumnReader, TableReader
from skcalib.data.frames import distinct_entries
from skcalib.data.values import number_of
from skcalib.export.columns import Column, Columns, Input, key_text
from skcalib.export.functions import look_up
from skcalib.export.tensor import Tensor

#: Words get random numbers under this, so that two texts all but never have the same sum.
_WORD_NUMBERS = 2**48
_LARGEST_EXACT = 2**53


def table_of(X: Columns, reader: TableReader) -> Any:
    """The table that trees read."""
    columns, texts = list(X.columns), {}
    for at, own in enumerate(reader.columns or ()):
        if own.kind == "nothing":
            columns[at] = Column(np.zeros_like(columns[at].read_as(None)) + np.nan)
        elif own.kind != "categories":
            columns[at].whole(own.kind)
        elif (numbers := _numbers(own)) and columns[at].read_as(None).dtype != object:
            columns[at] = Column(columns[at].codes(numbers, np.nan))
        else:
            texts[at] = _codes(columns[at], own)
    if texts:
        found = _by_words([columns[at].read_as("text") for at in texts], list(texts.values()))
        for at, column in zip(texts, found, strict=True):
            columns[at] = column
    return Columns(columns).matrix()


def _numbers(reader: ColumnReader) -> dict[float, float]:
    """The code of each category, if all are numbers that doubles tell apart."""
    with suppress(ValueError):
        numbers = {number_of(text): reader.read_entry(text) for text in reader.categories[::-1]}
        return numbers if (np.abs(list(numbers)) < _LARGEST_EXACT).all() else {}
    return {}


def _codes(column: Column, reader: ColumnReader) -> dict[str, float]:
    """Python reads a category by its meaning; a graph can only list the ways to write it."""
    sample = column.source.sample if isinstance(column.source, Input) else None
    texts = {*map(key_text, distinct_entries(sample)[0] if isinstance(sample, nw.Series) else ())}
    for text in reader.categories:
        joined = text, text.replace("_", " "), text.replace(" ", "_")
        cases = str, str.lower, str.upper, str.title, str.capitalize
        texts.update(case(each) for each in joined for case in cases)
    codes = {
        text: float(reader.read_entry(text)) for text in sorted(texts, key=lambda t: (len(t), t))
    }
    return {text: code for text, code in codes.items() if code >= 0}


def _by_words(texts: list[Any], tables: list[dict[str, float]]) -> list[Column]:
    """Each column's codes, however many spaces surround the words. ONNX cannot strip text."""
    words = sorted({word for table in tables for text in table for word in text.split(" ")} - {""})
    drawn = np.random.default_rng(0).integers(1, _WORD_NUMBERS, len(words) + len(tables))
    numbers, offsets = dict(zip(words, drawn.tolist(), strict=False)), drawn[len(words) :]
    codes: dict[int, float] = {}
    exceptions: list[dict[str, float]] = [{} for _ in tables]
    for offset, table, own in zip(offsets.tolist(), tables, exceptions, strict=True):
        for text, code in table.items():
            places = enumerate(filter(None, text.split(" ")), 1)
            key = offset + sum(place * numbers[word] for place, word in places)
            if codes.setdefault(key, code) != code:  # Categories that differ only by spaces.
                own[text] = code
    joined: Any = np.hstack(texts)
    split = joined.graph.node("StringSplit", joined.name, n_outputs=2)[0]
    found = look_up(Tensor(joined.graph, split, joined.like[:, :, None]), numbers | {"": 0}, -1)
    found = look_up(found.apply("CumSum", found, 2, reverse=1).sum(axis=2) + offsets, codes, np.nan)
    columns = [Column(found, at) for at in range(len(tables))]
    for at, own in enumerate(exceptions):
        if own:
            exact: Any = look_up(texts[at], own, np.nan)
            exact = np.where(np.isnan(exact), found[:, [at]], exact)
            columns[at] = Column(exact)
    return columns
