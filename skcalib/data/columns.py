"""Reading a raw table as floats: categories become codes, and anything missing NaN."""

import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from heapq import nsmallest
from typing import Any

import numpy as np

from skcalib.data.column_kinds import READERS, describe
from skcalib.data.frames import columns_of, distinct_cells, rows_of, typed_values
from skcalib.data.values import meaning_of, seconds, text_of
from skcalib.utils.formats import Stored

#: For each column, None if it is numeric, or else its categories, most frequent first.
Categories = list[list[str] | None]

#: Rarer categories count as missing, which keeps a column of IDs from filling the model.
_MOST_CATEGORIES = 1_000
#: Up to this many rows, reading cell by cell is quicker than taking out each column.
_FEW_ROWS = 32
#: A larger batch draws a warning if this share of a column is new, where a new value was rare.
_NEARLY_ALL = 0.9


class ColumnReader(Stored):
    """Reads one column as training decided. A cell's value never depends on the other rows."""

    def __init__(self, name: Any, kind: str, counts: Counter[str] | None = None) -> None:
        self.name, self.kind, counts = name, kind, counts or Counter()
        levels = nsmallest(_MOST_CATEGORIES, counts, key=lambda text: (-counts[text], text))
        self.codes = {text: code for code, text in enumerate(levels)}
        # In reverse, so that the most frequent spelling wins.
        self.codes_by_meaning: dict[Hashable, int] = {
            meaning_of(text): self.codes[text] for text in reversed(levels)
        }
        recurring = sum(counts[text] for text in levels if counts[text] > 1)
        self.values_recurred = recurring > _NEARLY_ALL * counts.total()

    def read_cell(self, cell: Any) -> float:
        """One cell as a float. A category that training did not see counts as missing."""
        if self.kind == "nothing":
            return np.nan
        if self.kind == "categories":
            if not (text := text_of(cell)):
                return np.nan
            code = self.codes.get(text)
            return self.codes_by_meaning.get(meaning_of(text), np.nan) if code is None else code
        try:
            return READERS[self.kind](cell)
        except ValueError:
            raise ValueError(
                f"The column {self.name!r} held {self.kind} in training but now holds {cell!r}. "
                "Convert it, or replace it with a missing value."
            ) from None

    def read_column(self, column: Any) -> np.ndarray:
        """`read_cell` for every row."""
        if self.kind in READERS and (typed := typed_values(column)) is not None:
            is_time = typed.dtype.kind in "mM"
            if is_time == (self.kind == "times"):
                return seconds(typed) if is_time else typed
        cells, codes = distinct_cells(column)
        values = np.array([self.read_cell(cell) for cell in cells], dtype=np.float64)
        if self.values_recurred:
            new = [at for at in np.flatnonzero(np.isnan(values)) if text_of(cells[at])]
            if np.bincount(codes)[new].sum() > _NEARLY_ALL * len(codes):
                warnings.warn(
                    f"Nearly all cells of the column {self.name!r}, such as {cells[new[0]]!r}, are "
                    f"new, so they count as missing. Training had {list(self.codes)[:5]}.",
                    UserWarning,
                    stacklevel=2,
                )
        return values[codes]


def fit_readers(X: Any, names: Sequence[Any], declared: Collection[int]) -> list[ColumnReader]:
    """A reader for each column of a frame or array; those at `declared` are categorical."""
    return [
        ColumnReader(name, *describe(column, name, index in declared))
        for index, (name, column) in enumerate(zip(names, columns_of(X), strict=True))
    ]


def read_table(X: Any, readers: Sequence[ColumnReader]) -> np.ndarray:
    """The frame or array as floats."""
    table = np.empty(X.shape, order="F")
    if len(table) <= _FEW_ROWS:
        for index, row in enumerate(rows_of(X)):
            table[index] = [
                reader.read_cell(cell) for reader, cell in zip(readers, row, strict=True)
            ]
    else:
        for index, (reader, column) in enumerate(zip(readers, columns_of(X), strict=True)):
            table[:, index] = reader.read_column(column)
    if (infinite := np.isinf(table).any(axis=0)).any():
        raise ValueError(
            f"The column {readers[int(infinite.argmax())].name!r} holds infinity. Replace it with "
            "a large number or a missing value."
        )
    return table
