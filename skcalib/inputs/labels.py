"""The one reader of a column of labels (truths, decisions or groups), and matching labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from skcalib.inputs.containers import is_frame

#: How the missing values of Python, numpy and pandas print.
PRINTED_GAPS = frozenset({"nan", "none", "<na>", "nat"})
NOT_DECISIONS = (
    "The predictions look like probabilities or scores, but must be one action for each row. "
    "Pass the result of predict, or of decide(probabilities, cost_matrix=...)."
)
_MISSING_TRUTHS = (
    "If the outcome is seen only after some actions, as a loan's is only if it was made, the other "
    "rows are no fair sample: pass LoggedCosts(action, cost, propensity) as y."
)
#: With fewer rows than this, a pattern that looks like a slip may be chance.
MANY_ROWS = 30


class Labels(NamedTuple):
    """The distinct labels of a column, and each row's index among them."""

    distinct: np.ndarray
    codes: np.ndarray


def read_column(values: Any, name: str) -> Labels:
    """One label for each row, from any container. None may be missing."""
    labels = Labels(*encode(values))
    if labels.distinct.dtype.kind not in "iubU":
        gaps = [at for at, label in enumerate(labels.distinct) if is_gap(label)]
        if gaps:
            raise ValueError(
                f"{name} has missing values (NaN), the first in row "
                f"{np.isin(labels.codes, gaps).argmax()}. "
                + (_MISSING_TRUTHS if name == "y" else "Every row needs one.")
            )
        # Sorted, so that folds do not depend on the container. Some objects have no order.
        with suppress(TypeError):
            order = np.argsort(labels.distinct)
            return Labels(labels.distinct[order], np.argsort(order)[labels.codes])
    return labels


def read_truths(y: Any) -> Labels:
    """`y` as class labels."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = _as_array(y)
    if values.ndim == 2 and values.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array of labels, got shape {values.shape}. "
            'If y is a table of costs, pass cost_matrix="precomputed".'
        )
    labels = read_column(values.ravel() if values.ndim == 2 else column_or_1d(values), "y")
    if labels.distinct.dtype.kind not in "iubU":
        if len(_kinds(labels.distinct)) > 1:
            raise ValueError("y mixes text labels with numbers. Give them all one type.")
        assert_all_finite(labels.distinct, input_name="y")
        # Repeated, or scikit-learn warns that most labels are unique.
        check_classification_targets(np.repeat(labels.distinct, 3))
    return labels


def read_decisions(decisions: Any, name: str) -> Labels:
    """The action taken on each row."""
    values = _as_array(decisions)
    if np.prod(values.shape[1:]) > 1:
        raise ValueError(NOT_DECISIONS)
    return read_column(values, name)


def encode(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Distinct labels and each row's index among them, unchecked. Numbers may mix with text."""
    labels = _as_array(labels).ravel()
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(label, len(seen)) for label in labels], np.intp)
    return np.fromiter(seen, object), codes


def is_gap(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or NA. Text never is."""
    return not isinstance(value, str) and str(value).lower() in PRINTED_GAPS


def plain(labels: Iterable[Any]) -> list[Any]:
    """Labels as Python scalars, which print and hash alike whatever array held them."""
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        return labels.tolist()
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


def refuse_repeats(labels: Sequence[Any], where: str) -> None:
    """A label that stands twice on one axis has two costs."""
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise ValueError(f"The label {repeated[0]!r} appears more than once in {where}.")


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


def is_sorted(labels: Iterable[Any]) -> bool:
    """Whether labels are in the order of `sorted_labels`."""
    return plain(labels) == plain(sorted_labels(plain(labels)))


def declared_order(y: Any, classes: Any = None) -> list[Any] | None:
    """The order of `classes` or of a categorical `y`, where it is not the sorted one."""
    orders = [] if classes is None else [classes]
    if is_frame(y) and y.shape[1] == 1:
        y = nw.from_native(y)[:, 0].to_native()
    dtype: Any = getattr(y, "dtype", None)
    if type(dtype).__name__ in ("CategoricalDtype", "Enum"):
        orders.append(dtype.categories)
    elif getattr(getattr(y, "type", None), "ordered", False) and len(y):  # pyarrow
        orders.append(getattr(y, "chunks", [y])[0].dictionary.to_pylist())
    return next((plain(order) for order in orders if not is_sorted(order)), None)


def refuse_ambiguous_order(declared: list[Any] | None, name: str) -> None:
    """Unlabelled values follow the sorted classes, which a `declared_order` contradicts."""
    if declared is not None:
        raise ValueError(
            f"The classes come in the order {declared}, which is not the sorted order, so the "
            f"order of an unlabelled {name} is ambiguous. Give it with labels: a dict, a Series "
            "or a DataFrame."
        )


def refuse_near_misses(labels: Iterable[Any], known: Iterable[Any] = ()) -> None:
    """Refuse labels that differ only by case, spacing or Unicode form, unless both are `known`."""
    stated = plain(known)
    spelled = {_spelling(label): label for label in stated}
    for label in plain(labels):
        if label not in stated and (twin := spelled.setdefault(_spelling(label), label)) != label:
            raise ValueError(
                f"The labels {label!r} and {twin!r} differ only by case, spacing or Unicode form. "
                "Spell them alike or, if they are two classes, give each a row and a column of a "
                "labelled cost_matrix."
            )


def refuse_unrelated(labels: np.ndarray, known: np.ndarray, name: str, n_rows: int = 0) -> None:
    """Refuse labels of which none is `known`, if one side is codes or the rows are many."""
    is_suspect = _kinds(labels).isdisjoint(_kinds(known)) or (
        n_rows >= MANY_ROWS and len(known) > 1
    )
    if is_suspect and len(labels) and (positions(labels, known) < 0).all():
        raise ValueError(
            f"No label of {name} is one of the classes: they begin {plain(labels)[:3]} and "
            f"{plain(known)[:3]}. Map codes to their labels. Pass cost_matrix if the actions have "
            "names of their own."
        )


def _as_array(values: Any) -> np.ndarray:
    array = np.asarray(values)
    # numpy would turn the numbers and gaps in a list of text into text.
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        objects = np.array(values, dtype=object)
        return objects if len(_kinds(set(objects.ravel()))) > 1 else array
    return array


def _kinds(labels: Iterable[Any]) -> set[bool]:
    return {isinstance(label, str) for label in labels}


def _spelling(label: Any) -> Hashable:
    """Text without case, quotes or separators. "A-" is not "A", and "1-2" is not "12"."""
    if not isinstance(label, str):
        return label
    text = unicodedata.normalize("NFKC", label).casefold().strip("\ufeff\u200b \t\r\n")
    text = re.sub(r"""^(['"])(.*)\1$""", r"\2", text)
    return re.sub(r"(?<!\d)[\s_]+|[\s_]+(?!\d)|(?<=[^\W\d])-(?=[^\W\d])", "", text)
