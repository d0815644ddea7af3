"""The subgroups that limits must hold in, and which rows belong to each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from sklearn.utils import indexable

from skcalib.costs.formula import describe
from skcalib.data.rows import dense
from skcalib.decisions.limit import Limit, MaxRate
from skcalib.inputs.containers import check_same_rows, is_frame, n_rows
from skcalib.inputs.labels import plain, positions, read_column, refuse_near_misses
from skcalib.utils.compat import take_rows
from skcalib.utils.parts import part

MAX_SUBGROUPS = 200
UNNAMED = "the subgroup"


class Partition(NamedTuple):
    """What the subgroups are called, their labels, and each row's index among those."""

    name: str
    labels: list[Any]
    codes: np.ndarray


def read_partition(within: Any, X: Any) -> Partition:
    """From a column's name or number, a function of X, or a label for each row."""
    is_of_x = callable(within) or isinstance(within, str | Integral)
    found = _read(within, X) if is_of_x else _labelled(within, getattr(within, "name", None), X)
    if len(found.labels) > MAX_SUBGROUPS:
        raise ValueError(
            f"{found.name} has {len(found.labels):,} values, and the limit is {MAX_SUBGROUPS} "
            "subgroups. Put a quantity into bands; for independent units, pass groups."
        )
    refuse_near_misses(found.labels)
    for rows in np.array_split(np.argsort(found.codes), 2) if callable(within) else ():
        again = _read(within, take_rows(indexable(X)[0], rows)) if len(rows) else None
        if (
            again
            and (positions(again.labels, found.labels)[again.codes] != found.codes[rows]).any()
        ):
            raise ValueError(
                f"The subgroup that {found.name} gives a row depends on the other rows, as with "
                "quantiles. Use fixed thresholds."
            )
    return found


def is_in(within: Any, X: Any) -> bool:
    """Whether X can supply these subgroups."""
    if X is None or not isinstance(within, str):
        return X is not None
    return within in (nw.from_native(X).columns if is_frame(X) else _first_record(X))


@part("subgroups")
@dataclass(frozen=True)
class Subgroups:
    """The labels of each `within` of some limits. They are numbered from 1; 0 is everyone."""

    withins: list[Any]
    labels: list[list[Any]]

    @classmethod
    def of(cls, limits: Sequence[Limit], X: Any, rows: Any = slice(None)) -> Self:
        """Those that these `rows` of X show."""
        withins = list(dict.fromkeys(each.within for each in limits if each.within is not None))
        found = [read_partition(within, X) for within in withins]
        return cls(withins, [[p.labels[at] for at in np.unique(p.codes[rows])] for p in found])

    @property
    def names(self) -> list[tuple[str, Any]]:
        """Each one's column and label."""
        pairs = zip(self.withins, self.labels, strict=True)
        return [(name_of(within), label) for within, labels in pairs for label in labels]

    def members(self, X: Any) -> np.ndarray:
        """A mask with a row for each of X, and a column for everyone and for each subgroup."""
        masks = [np.ones((n_rows(X), 1), bool)]
        for within, labels in zip(self.withins, self.labels, strict=True):
            name, seen, codes = _read(within, X)
            if ((places := positions(seen, labels)) < 0).any():
                raise ValueError(
                    f"{name} is {seen[places.argmin()]!r} on some rows, but the rule was prepared "
                    f"only for {labels}, so nothing shows that it keeps its limits there. Correct "
                    "the label, or fit on more rows of that subgroup, or merge it with another."
                )
            masks.append(np.equal.outer(places[codes], np.arange(len(labels))))
        return np.hstack(masks)

    def split(self, limit: Limit, max_rate: MaxRate) -> list[MaxRate]:
        """A limit as one for each of its subgroups."""
        if limit.within is None:
            return [max_rate]
        at = self.withins.index(limit.within)
        first = 1 + sum(map(len, self.labels[:at]))
        return [max_rate._replace(subgroup=first + k) for k in range(len(self.labels[at]))]


def name_of(within: Any) -> str:
    """What a sentence calls a `within`."""
    if isinstance(within, Integral):
        return f"column {within}"
    return str(describe(within)).replace("<lambda>(X)", UNNAMED)


def _read(within: Any, X: Any) -> Partition:
    if not is_in(within, X):
        has = f" X has {nw.from_native(X).columns}." if is_frame(X) else ""
        raise ValueError(
            f"within={describe(within)!r} needs X, with that column if it is a name.{has} For an "
            "array, give a column's number or a function of X; in a Pipeline, set_output keeps "
            "the names. A certificate also takes one label for each row, as its own within=."
        )
    if callable(within):
        values = within(X)
    elif is_frame(X):
        values = nw.from_native(X)[:, within].to_numpy()
    else:
        values = [row[within] for row in X] if isinstance(X, list) else dense(X[:, [within]])
    return _labelled(values, name_of(within), X)


def _labelled(values: Any, name: Any, X: Any) -> Partition:
    name = name if isinstance(name, str) and name else UNNAMED
    if np.ndim(values) == 0 or np.shape(values)[1:] not in ((), (1,)):
        raise ValueError(
            "within must give one label for each row. To cross two columns, join them."
        )
    check_same_rows(values, "within", X=X)
    distinct, codes = read_column(values, name)
    # Dates and intervals as text, so that a certificate holds only plain values.
    labels = plain(
        np.datetime_as_string(distinct, "auto") if distinct.dtype.kind == "M" else distinct
    )
    return Partition(
        name, [v if isinstance(v, str | int | float) else str(v) for v in labels], codes
    )


def _first_record(X: Any) -> Mapping[str, Any]:
    return X[0] if isinstance(X, list) and X and isinstance(X[0], Mapping) else {}
