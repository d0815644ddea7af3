"""The graph's inputs, and the columns that each step of a model hands to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from numbers import Real
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np

from skcalib.data.columns import ColumnReader
from skcalib.data.frames import columns_of, distinct_entries
from skcalib.data.rows import dense
from skcalib.data.values import seconds_of
from skcalib.export.functions import look_up
from skcalib.export.graph import Graph, declared, refusal
from skcalib.export.tensor import Tensor
from skcalib.inputs.containers import is_frame
from skcalib.inputs.labels import is_gap
from skcalib.utils.compat import take_columns

RESERVED = ("action", "costs", "scores", "available")
NONE_IS_NO_GAP = "It fills only NaN unless it is given missing_values=None."
_NUMBER = Real | Decimal | np.bool_


class Input:
    """One of the graph's inputs. The first step that reads it settles whether it is text."""

    def __init__(self, graph: Graph, name: str, sample: Any) -> None:
        self.graph, self.name, self.sample = graph, name, sample
        self.kind: str | None = None
        self.width = 1 if isinstance(sample, nw.Series) else sample.shape[1]
        if name in RESERVED or not name:
            raise refusal(f"A column named {name!r}", f"The graph uses {RESERVED}: rename it.")

    def read_as(self, kind: str | None) -> Tensor:
        """As "text", or as "numbers" or "times" in doubles. None takes what the sample holds."""
        self.kind = self.kind or kind or self.kind_of_sample()
        if kind and (kind == "text") != (self.kind == "text"):
            raise refusal(f"The input {self.name!r}, read both as text and as numbers,")
        like = np.zeros((1, self.width), object if self.kind == "text" else float)
        return Tensor(self.graph, self.name, like)

    def declaration(self) -> Any:
        """Its name, type and shape."""
        return declared(self.name, self.read_as(None).like)

    def feed(self, rows: slice) -> np.ndarray:
        """These rows of the sample, as a service would send them."""
        sample = self.sample[rows]
        if not isinstance(sample, nw.Series) and sample.dtype.kind in "biuf":
            return np.asarray(dense(sample), np.float64)
        columns = [sample] if isinstance(sample, nw.Series) else sample.T
        if self.kind != "text":
            reader = ColumnReader(self.name, str(self.kind))
            return np.column_stack([reader.read_all(each) for each in columns]).astype(np.float64)
        found = map(distinct_entries, columns)
        return np.column_stack([np.array(list(map(key_text, e)), object)[at] for e, at in found])

    def kind_of_sample(self) -> str:
        """One of "text", "times" and "numbers"."""
        if isinstance(self.sample, nw.Series):
            if self.sample.dtype.is_temporal():
                return "times"
            entries = distinct_entries(self.sample)[0]
        else:
            entries = self.sample.ravel() if self.sample.dtype.kind in "OU" else []
        return (
            "text" if any(not (is_gap(e) or isinstance(e, _NUMBER)) for e in entries) else "numbers"
        )


class Column(NamedTuple):
    """A position in an input or in a tensor."""

    source: Input | Tensor
    at: int = 0
    is_imputed: bool = False

    @property
    def has_none_for_gaps(self) -> bool:
        """Whether scikit-learn gets None for a gap, as in the text columns of polars."""
        sample = self.source.sample if isinstance(self.source, Input) else None
        if not isinstance(sample, nw.Series) or sample.implementation.is_pandas():
            return False
        return not sample.dtype.is_numeric()

    def whole(self, kind: str | None) -> Tensor:
        """All of its source."""
        return self.source.read_as(kind) if isinstance(self.source, Input) else self.source

    def read_as(self, kind: str | None) -> Tensor:
        """The (n, 1) values."""
        return self.whole(kind)[:, [self.at]]

    def codes(self, table: dict[Any, Any], default: Any) -> Any:
        """The value that a table of categories, with None for a gap, gives each entry."""
        source = self.source
        is_time = isinstance(source, Input) and source.kind_of_sample() == "times"
        has_text = not is_time and not all(is_gap(key) or isinstance(key, _NUMBER) for key in table)
        values = self.read_as("text" if has_text else None)
        if self.is_imputed and any(key_text(key) == "" for key in table):
            raise refusal("SimpleImputer on a column whose gaps are None", NONE_IS_NO_GAP)
        read: Any = key_text if values.dtype == object else seconds_of if is_time else float
        keys = {key: "" if is_gap(key) else read(key) for key in table}
        if len(set(keys.values())) < len(keys):
            twins = [key for key in keys if [*keys.values()].count(keys[key]) > 1][:2]
            raise refusal(
                f"A column with the categories {twins}", "A graph cannot tell them apart."
            )
        if values.dtype == object:
            return look_up(values, {keys[key]: value for key, value in table.items()}, default)
        numbers = {keys[key]: value for key, value in table.items() if not is_gap(key)}
        gap = next((value for key, value in table.items() if is_gap(key)), default)
        values = values.astype(np.float64)
        found = look_up(values, numbers or {np.inf: default}, default)
        return np.where(np.isnan(values), gap, found)


@dataclass(frozen=True)
class Columns:
    """X at some step: where each column is in the graph, and some rows as Python has them."""

    columns: Sequence[Column]
    sample: Any = None

    @classmethod
    def of_inputs(cls, graph: Graph, X: Any) -> tuple[Self, list[Input]]:
        """One input for each column of a frame or of mixed rows, or else one for all."""
        if is_frame(X):
            inputs = [Input(graph, str(column.name), column) for column in columns_of(X)]
        elif X.dtype.kind in "OU" and X.ndim == 2:
            inputs = [Input(graph, f"x{at}", X[:, [at]]) for at in range(X.shape[1])]
        else:
            inputs = [Input(graph, "X", X if X.ndim == 2 else X[:, None])]
        return cls([Column(each, at) for each in inputs for at in range(each.width)], X), inputs

    @classmethod
    def of_matrix(cls, matrix: Tensor, sample: Any = None) -> Self:
        """The columns of one tensor."""
        return cls([Column(matrix, at) for at in range(matrix.width)], sample)

    @property
    def names(self) -> list[Any]:
        """A frame's names; an array has none."""
        return nw.from_native(self.sample).columns if is_frame(self.sample) else []

    def named(self, name: Any, role: str) -> Column:
        """The column of this name or number."""
        if callable(name):
            what = f"{role} {getattr(name, '__name__', name)}, a Python function,"
            raise refusal(what, "Add its result to X as a column, and give that column's name.")
        return self.columns[self.names.index(name) if isinstance(name, str) else name]

    def select(self, key: Any) -> Columns:
        """The columns that a ColumnTransformer's key stands for."""
        every: Any = np.arange(len(self.columns))[None]
        if is_frame(self.sample):
            backend = nw.get_native_namespace(self.sample)
            every = nw.from_dict(dict(zip(self.names, every.T, strict=True)), backend=backend)
            every = every.to_native()
        found = np.asarray(take_columns(every, key)).ravel()
        return Columns([self.columns[at] for at in found], take_columns(self.sample, key))

    def matrix(self, kind: str | None = "numbers") -> Any:
        """All the columns side by side."""
        runs = [list(run) for _, run in groupby(self.columns, lambda column: id(column.source))]
        return np.hstack([run[0].whole(kind)[:, [each.at for each in run]] for run in runs])

    def constant(self, value: float) -> Any:
        """A column with this value in every row."""
        return np.zeros_like(self.columns[0].read_as(None)) + value

    def each(self, change: Callable[[Column, Any], Tensor | None], values: Any) -> Columns:
        """With each column changed by its value, unless `change` gives None."""
        changed = ((old, change(old, v)) for old, v in zip(self.columns, values, strict=True))
        return replace(self, columns=[old if new is None else Column(new) for old, new in changed])

    def filled(self, medians: np.ndarray) -> Columns:
        """With these values in the gaps, where they are not NaN."""

        def fill(column: Column, median: float) -> Any:
            values = None if np.isnan(median) else column.read_as(None)
            return None if values is None else np.where(np.isnan(values), median, values)

        return self.each(fill, medians) if len(medians) else self


def key_text(entry: Any) -> str:
    """A category as the graph takes it: a gap is empty."""
    return "" if is_gap(entry) else str(entry)
