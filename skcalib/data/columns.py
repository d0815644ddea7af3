"""Reading a raw table as floats: categories become codes, and anything missing NaN."""

import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import nsmallest
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from skcalib.data.column_kinds import MOST_CATEGORIES, READERS, Column, describe_column
from skcalib.data.frames import columns_of, distinct_entries, rows_of, typed_values
from skcalib.data.rows import canonical
from skcalib.data.values import meaning_of, seconds, text_of
from skcalib.inputs.containers import is_frame
from skcalib.utils.parts import part

FREE_TEXT = (
    "X holds nothing but free text or identifiers, which teach nothing as categories. Turn text "
    "into counts of words first: make_pipeline(TfidfVectorizer(), model), fitted on that column."
)
#: Up to this many rows, reading entry by entry is quicker than taking out each column.
_FEW_ROWS = 32
#: A larger batch draws a warning if this share of a column is new, where a new value was rare.
_NEARLY_ALL = 0.9


@part("column")
@dataclass
class ColumnReader:
    """Reads one column as training decided. An entry's value never depends on the other rows."""

    name: Any
    kind: str
    #: The most frequent first.
    categories: list[str] = field(default_factory=list)
    values_recurred: bool = False

    @classmethod
    def of(cls, name: Any, kind: str, counts: Counter[str]) -> Self:
        """For a column of this kind, whose categories occurred so often."""
        categories = nsmallest(MOST_CATEGORIES, counts, key=lambda text: (-counts[text], text))
        recurring = sum(counts[text] for text in categories if counts[text] > 1)
        return cls(name, kind, categories, recurring > _NEARLY_ALL * counts.total())

    @cached_property
    def codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.categories)}

    @cached_property
    def codes_by_meaning(self) -> dict[Hashable, int]:
        # In reverse, so that the most frequent spelling wins.
        return {meaning_of(text): self.codes[text] for text in reversed(self.categories)}

    def read_entry(self, entry: Any) -> float:
        """One entry as a float. A category that training did not see counts as missing."""
        if self.kind == "nothing":
            return np.nan
        if self.kind == "categories":
            if not (text := text_of(entry)):
                return np.nan
            code = self.codes.get(text)
            return self.codes_by_meaning.get(meaning_of(text), np.nan) if code is None else code
        try:
            return READERS[self.kind](entry)
        except ValueError:
            raise ValueError(
                f"The column {self.name!r} held {self.kind} in training but now holds {entry!r}. "
                "Convert it, or replace it with a missing value."
            ) from None

    def read_all(self, column: Any) -> np.ndarray:
        """`read_entry` for every row."""
        if self.kind in READERS and (typed := typed_values(column)) is not None:
            is_time = typed.dtype.kind in "mM"
            if is_time == (self.kind == "times"):
                return seconds(typed) if is_time else typed
        entries, codes = distinct_entries(column)
        values = np.array([self.read_entry(entry) for entry in entries], dtype=np.float64)
        if self.values_recurred:
            new = [at for at in np.flatnonzero(np.isnan(values)) if text_of(entries[at])]
            if np.bincount(codes)[new].sum() > _NEARLY_ALL * len(codes):
                warnings.warn(
                    f"Nearly all entries of the column {self.name!r}, such as {entries[new[0]]!r}, "
                    f"are new, so they count as missing. Training had {list(self.codes)[:5]}.",
                    UserWarning,
                    stacklevel=2,
                )
        return values[codes]


@part("table_reader")
@dataclass
class TableReader:
    """Reads a frame, or an array, as training decided."""

    #: None after a fit on an array of numbers, which may have very many columns.
    columns: list[ColumnReader] | None

    @classmethod
    def fit(cls, X: Any, categorical_features: Any = None, *, is_strict: bool = True) -> Self:
        """If `is_strict`, undeclared text that is no good as categories is refused or warned of."""
        if not is_frame(X) and categorical_features is None and X.dtype.kind in "biuf":
            return cls(None)
        names = _names(X)
        declared = _positions(categorical_features, names)
        described = [
            describe_column(column, name, at in declared)
            for at, (name, column) in enumerate(zip(names, columns_of(X), strict=True))
        ]
        if is_strict:
            _check({at: names[at] for at in range(len(names)) if at not in declared}, described)
        return cls(
            [ColumnReader.of(n, *each[:2]) for n, each in zip(names, described, strict=True)]
        )

    @property
    def categorical(self) -> list[int]:
        """The positions of the columns that hold categories."""
        return [at for at, column in enumerate(self.columns or ()) if column.categories]

    def read(self, X: Any) -> Any:
        """The table as floats."""
        if not is_frame(X) and not self.categorical and X.dtype.kind in "biuf":
            # LightGBM warns about sparse arrays, and takes sparse matrices.
            return sparse.csr_matrix(canonical(X)) if sparse.issparse(X) else X
        readers = self.columns or [ColumnReader(name, "numbers") for name in _names(X)]
        table = np.empty(X.shape, order="F")
        if len(table) <= _FEW_ROWS:
            for at, row in enumerate(rows_of(X)):
                table[at] = [
                    each.read_entry(entry) for each, entry in zip(readers, row, strict=True)
                ]
        else:
            for at, (reader, column) in enumerate(zip(readers, columns_of(X), strict=True)):
                table[:, at] = reader.read_all(column)
        return table

    def read_finite(self, X: Any) -> Any:
        """`read`, with an error that names any column that holds infinity."""
        table = self.read(X)
        if not sparse.issparse(table) and (infinite := np.isinf(table).any(axis=0)).any():
            raise ValueError(
                f"The column {_names(X)[int(infinite.argmax())]!r} holds infinity. Replace it with "
                "a large number or a missing value."
            )
        return table


def _names(X: Any) -> Sequence[Any]:
    return nw.from_native(X).columns if is_frame(X) else range(X.shape[1])


def _positions(columns: Any, names: Sequence[Any]) -> list[int]:
    columns = [] if columns is None else list(columns)
    for column in columns:
        if isinstance(column, bool | np.bool_) or column not in [*names, *range(len(names))]:
            raise ValueError(f"categorical_features holds {column!r}, which is no column of X.")
    return [names.index(column) if isinstance(column, str) else int(column) for column in columns]


def _check(undeclared: dict[int, Any], columns: list[Column]) -> None:
    crowded = {name: columns[at] for at, name in undeclared.items() if columns[at].has_many_values}
    for name, column in crowded.items():
        if column.doubtful is not None:
            raise ValueError(
                f"The column {name!r} is ambiguous: it is mostly digits, with too many values to "
                f"be categories, but {column.doubtful!r} is not plainly a number or an ISO 8601 "
                "time like the rest. Either convert the column (pd.to_numeric, pd.to_datetime, or "
                "read_csv's decimal=, thousands= and na_values=), or list it in "
                "categorical_features."
            )
    unique = {n: c for n, c in crowded.items() if len(c.counts) > c.counts.total() / 2}
    if unique and len(unique) == sum(column.kind != "nothing" for column in columns):
        raise ValueError(FREE_TEXT)
    for name, column in unique.items():
        warnings.warn(
            f"Most entries of the column {name!r} differ, such as {min(column.counts)!r}, so as "
            "categories they teach little. Convert it to numbers or times, or drop it.",
            UserWarning,
            stacklevel=2,
        )
