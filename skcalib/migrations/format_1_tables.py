"""From format 1 to 2: how the tree estimators read columns.

Format 1 guessed currencies and decimal commas from text. Its models go on reading it that way.
"""

import re
import warnings
from datetime import timedelta
from typing import Any

import numpy as np

from skcalib.costs.labels import label_key
from skcalib.data.columns import ColumnReader
from skcalib.data.values import number_of, seconds_of, text_of
from skcalib.estimators.tabular import TabularClassifier

_UNITS = re.compile(r"[\s$€£¥%]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Format1Reader(ColumnReader):
    """Reads text as format 1 did. Pickles name this class, so it must not move."""

    def __init__(self, name: Any, reader: str, strays: list[str], levels: list[str] | None) -> None:
        super().__init__(name, reader.split()[0])
        self.has_decimal_comma, self.strays = reader.endswith("comma"), set(strays)
        self.codes = {text: code for code, text in enumerate(levels or ())}
        self.codes_by_meaning = {label_key(text): code for text, code in self.codes.items()}

    def read_cell(self, cell: Any) -> float:
        """One cell as a float. A word among numbers or times counts as missing."""
        if self.kind == "categories":
            text = f"{cell.total_seconds()} s" if isinstance(cell, timedelta) else text_of(cell)
            return self.codes.get(text, self.codes_by_meaning.get(label_key(text), np.nan))
        if not isinstance(cell, str):
            return super().read_cell(cell)
        try:
            return self._read_text(text_of(cell))
        except ValueError:
            if text_of(cell) not in self.strays:
                message = f"The column {self.name!r} holds {self.kind}, so {cell!r} is missing."
                warnings.warn(message, UserWarning, stacklevel=2)
            return np.nan

    def _read_text(self, text: str) -> float:
        if self.kind == "times":
            return float(text[:-2]) if text.endswith(" s") else seconds_of(text)
        text = _UNITS.sub("", text.translate(_SWAP_MARKS) if self.has_decimal_comma else text)
        return number_of(text.replace("," if _THOUSANDS.fullmatch(text) else "_", ""))


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, TabularClassifier) and "_formats" in state:
        formats = state.pop("_formats")
        names = state.get("feature_names_in_", range(len(formats)))
        state["_readers"] = [
            Format1Reader(name, reader, strays, levels)
            for name, (reader, strays), levels in zip(
                names, formats, state["categories_"], strict=True
            )
        ]
