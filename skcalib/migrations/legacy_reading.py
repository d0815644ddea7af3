"""How old models read their columns and recognise their training rows."""

import re
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from skcalib.data.columns import ColumnReader
from skcalib.data.fingerprint import Fingerprint
from skcalib.data.frames import columns_of
from skcalib.data.hashing import Precision, label_hashes, row_hashes
from skcalib.data.rows import is_dask
from skcalib.data.values import number_of, seconds_of, text_of
from skcalib.inputs.containers import is_frame
from skcalib.inputs.labels import label_key
from skcalib.utils.parts import part

_UNITS = re.compile(r"[\s$€£¥%]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_SKETCH_SIZE = 1024
#: An example seen once in a sample is seen once in an independent one with chance below this.
_CHANCE_OF_RECURRING = 0.4


@part("format_1_column")
@dataclass
class Format1Reader(ColumnReader):
    """Format 1 guessed currencies and decimal commas from text."""

    has_decimal_comma: bool = False
    strays: list[str] = field(default_factory=list)

    @cached_property
    def codes_by_meaning(self) -> dict[Hashable, int]:
        return {label_key(text): code for text, code in self.codes.items()}

    def read_entry(self, entry: Any) -> float:
        """One entry as a float. A word among numbers or times counts as missing."""
        if self.kind == "categories":
            text = f"{entry.total_seconds()} s" if isinstance(entry, timedelta) else text_of(entry)
            return self.codes.get(text, self.codes_by_meaning.get(label_key(text), np.nan))
        if not isinstance(entry, str):
            return super().read_entry(entry)
        try:
            return self._read_text(text_of(entry))
        except ValueError:
            if text_of(entry) not in self.strays:
                message = f"The column {self.name!r} holds {self.kind}, so {entry!r} is missing."
                warnings.warn(message, UserWarning, stacklevel=2)
            return np.nan

    def _read_text(self, text: str) -> float:
        if self.kind == "times":
            return float(text[:-2]) if text.endswith(" s") else seconds_of(text)
        text = _UNITS.sub("", text.translate(_SWAP_MARKS) if self.has_decimal_comma else text)
        return number_of(text.replace("," if _THOUSANDS.fullmatch(text) else "_", ""))


@part("format_1_sketch")
@dataclass(frozen=True, eq=False)
class Format1Sketch:
    """Format 1 did not count duplicates, so it can recognise only a large overlap."""

    total: int
    sketch: np.ndarray

    def overlaps(self, examples: np.ndarray) -> bool:
        """Whether the examples are the training set, or mostly a part of it, or contain it."""
        if int(examples.sum()) == self.total:
            return True
        if len(self.sketch) == _SKETCH_SIZE:
            examples = examples[examples <= self.sketch[-1]]
        distinct, counts = np.unique(examples, return_counts=True)
        probe = distinct[counts == 1]
        shared, possible = np.isin(probe, self.sketch).sum(), min(len(self.sketch), len(probe))
        is_most = shared >= 0.8 * possible > 0
        return bool(is_most and bdtrc(shared - 1, possible, _CHANCE_OF_RECURRING) < 1e-7)


@part("format_2_fingerprint")
class Format2Fingerprint(Fingerprint):
    """Up to format 2, an entry that was no number was hashed as it prints."""

    def hashes(self, X: Any, precision: Precision) -> np.ndarray:
        if sparse.issparse(X) or is_dask(X):
            return row_hashes(X)
        if is_frame(X) and len({str(kind) for kind in getattr(X, "dtypes", ())}) != 1:
            columns = [np.asarray(column.to_native()) for column in columns_of(X)]
        else:
            entries = (
                np.fromiter(X, object)
                if isinstance(X, list | tuple) and isinstance(X[0], str)
                else np.asarray(X)
            )
            columns = list(entries.reshape(len(entries), -1).T)
        return row_hashes(np.column_stack([_printed_numbers(column) for column in columns]))


def _printed_numbers(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "biufmM":
        return column.astype(np.float64)
    texts = np.array([f"{entry!r};" for entry in column.tolist()], dtype=object)
    return (label_hashes(texts) >> 40).astype(np.float64)
