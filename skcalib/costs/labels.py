"""Reading labels, and matching the labels of a cost table to those of the data."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d


def plain(labels: Iterable[Any]) -> list[Any]:
    """Labels as Python scalars, which print and hash alike whatever array held them."""
    return [label.item() if isinstance(label, np.generic) else label for label in labels]


def label_key(label: Any) -> Hashable:
    """What a label means: a CSV header spells the class 1 as "1", or pads it as " 1"."""
    if not isinstance(label, str):
        return label
    label = unicodedata.normalize("NFC", label.strip())
    if label.lower() in ("true", "false"):
        return label.lower() == "true"
    if re.fullmatch(r"[+-]?\d+(\.\d*)?([eE][+-]\d+)?", label):
        return int(label) if label.lstrip("+-").isdecimal() else float(label)
    return label


def positions(labels: Iterable[Any], among: Iterable[Any]) -> np.ndarray:
    """Index of each label in `among`, or -1. An exact match beats one by meaning."""
    known = plain(among)
    by_meaning = {label_key(label): index for index, label in enumerate(known)}
    exact = {label: index for index, label in enumerate(known)}
    found = [exact.get(label, by_meaning.get(label_key(label), -1)) for label in plain(labels)]
    return np.array(found, dtype=np.intp)


def encode(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Distinct labels and each row's index among them; numbers may mix with text."""
    labels = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if labels.dtype != object:
        return np.unique(labels.ravel(), return_inverse=True)
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(label, len(seen)) for label in labels.ravel()], np.intp)
    return np.array(list(seen), dtype=object), codes


def read_labels(y: Any) -> np.ndarray:
    """`y` as a checked 1-D array of class labels."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array of labels, got shape {values.shape}. "
            'If y is a table of costs, pass cost_matrix="precomputed".'
        )
    values = column_or_1d(values, warn=True)
    if values.dtype.kind in "iubU":
        return values
    if values.dtype == object:
        kinds = {isinstance(label, str) for label in set(values)}
        if len(kinds) > 1:
            raise ValueError(
                "y mixes text labels with missing values or numbers. "
                "Leave out the rows whose outcome is not known."
            )
    assert_all_finite(values, input_name="y")
    # The check sorts what it is given, which is slow on a million Python strings.
    check_classification_targets(np.repeat(encode(values)[0], 3))
    return values


def refuse_ambiguous_order(y: Any) -> None:
    """Unlabelled costs follow the sorted labels, which a categorical `y` may contradict."""
    dtype: Any = getattr(y, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):
        order = plain(dtype.categories)
        if order != plain(sorted_labels(order)):
            raise ValueError(
                f"y has the category order {order}, which is not the sorted order, so the order "
                "of unlabelled costs is ambiguous. Give costs with labels: a DataFrame or a "
                "nested dict."
            )


def refuse_repeats(labels: Sequence[Any], where: str) -> None:
    """A label that stands twice on one axis has two costs."""
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise ValueError(f"The label {repeated[0]!r} appears more than once in {where}.")


def refuse_near_misses(strangers: Iterable[Any], known: Iterable[Any]) -> None:
    """A column that differs from a label only by case or spacing is a slip, not an action."""

    def loosely(label: Any) -> Hashable:
        return label_key(re.sub(r"[\s_\ufeff\u200b'\"]+|(?<=\w)-", "", str(label)).casefold())

    spelled = {loosely(label): label for label in plain(known)}
    for stranger in strangers:
        # pandas renames the second of two "high" columns to "high.1".
        for reading in (stranger, re.sub(r"(?<=\D)\.\d+$", "", str(stranger))):
            twin = spelled.get(loosely(reading))
            if twin is not None:
                raise ValueError(
                    f"The cost matrix has a column {stranger!r} and a row {twin!r}. Spell them "
                    "alike if they are one class, or give the extra action a distinct name."
                )


def warn_of_slips(outcomes: Any, actions: np.ndarray, y: Any) -> None:
    """A labelled matrix that is legal, but more likely transposed or misspelt than meant."""
    unchoosable = outcomes[positions(outcomes, actions) < 0]
    extra = [str(action) for action in actions[positions(actions, outcomes) < 0]]
    if len(unchoosable) in (0, len(outcomes)):
        return
    if not extra and (positions(unchoosable, encode(y)[0]) < 0).all():
        warnings.warn(
            f"cost_matrix looks transposed: its row {plain(unchoosable)[0]!r} is neither a label "
            "in y nor a column. Rows are truths and columns are actions; pd.DataFrame transposes "
            "a nested dict.",
            UserWarning,
            stacklevel=5,
        )
    for label in plain(unchoosable):
        for twin in get_close_matches(str(label), extra, n=1, cutoff=0.75):
            warnings.warn(
                f"cost_matrix has a row {label!r} but no such column, so it is never predicted. "
                f"Is the column {twin!r} a misspelling of it?",
                UserWarning,
                stacklevel=5,
            )


def in_style_of(label: Any, examples: np.ndarray) -> Any:
    """A label that the data lack, in the type of those they have."""
    if len(examples) and isinstance(examples[0], str):
        return str(label)
    key = label_key(label)
    whole = isinstance(key, float) and key.is_integer() and examples.dtype.kind in "iu"
    return int(key) if whole else key  # type: ignore[call-overload]


def sorted_labels(labels: Sequence[Any]) -> np.ndarray:
    """Sorted labels. Numbers that meet text come first, in an array of objects."""
    text = sorted(label for label in labels if isinstance(label, str))
    others = sorted(label for label in labels if not isinstance(label, str))
    return np.array(others + text, dtype=object if text and others else None)
