"""Reading one cell of a raw table as people type it. Each reader raises ValueError if it cannot."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

_NOT_A_VALUE = {"nan", "none", "<na>", "nat"}
#: What people type in a column of numbers or times when they have none.
PLACEHOLDERS = _NOT_A_VALUE | {"", "?", "-", "na", "n/a", "null"}

_UNITS = re.compile(r"[\s$€£¥%]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


def spelled(cell: Any) -> str:
    """A cell as text, or "" if it is missing. A gap in a column turns the code 3 into 3.0."""
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds()} s"
    text = str(cell).strip().removesuffix(".0")
    return "" if not isinstance(cell, str) and text.lower() in _NOT_A_VALUE else text


def _number(text: str) -> float:
    bare = _UNITS.sub("", text)
    if bare.lower() in ("true", "false"):
        return float(bare.lower() == "true")
    return float(bare.replace(",", "") if _THOUSANDS.fullmatch(bare) else bare)


def _decimal_comma(text: str) -> float:
    return _number(text.translate(_SWAP_MARKS))


def _seconds(text: str) -> float:
    if text.endswith(" s"):
        return float(text[:-2])
    moment = datetime.fromisoformat(f"1970-01-01 {text}" if text[2:3] == ":" else text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


#: By the names that stored models use, in the order that settles a tie.
READERS: dict[str, Callable[[str], float]] = {
    "numbers": _number,
    "numbers with a decimal comma": _decimal_comma,
    "times": _seconds,
}
