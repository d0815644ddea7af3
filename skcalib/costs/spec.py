"""The three ways to state costs, reduced to one (n, K) table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.costs import labels as lab
from skcalib.costs.tables import Table, check_same_rows, read_matrix, read_per_example

_PRECOMPUTED = 'y (with cost_matrix="precomputed")'
_BOTH = "Give either cost_matrix or per-example costs, not both."


def is_precomputed(cost_matrix: Any) -> bool:
    """Whether `y` is itself the cost table."""
    return isinstance(cost_matrix, str) and cost_matrix == "precomputed"


@dataclass(frozen=True)
class CostSpec:
    """What each action costs.

    With `matrix`, rows follow `outcomes` and columns follow `actions`. Without it, costs come
    with the data: as `costs` beside labels or, when `outcomes` is None too, as `y` itself.
    """

    actions: np.ndarray
    outcomes: np.ndarray | None = None
    matrix: np.ndarray | None = None
    zero_one: bool = False

    @classmethod
    def resolve(
        cls, cost_matrix: Any, y: Any, costs: Any = None, classes: Any = None
    ) -> "CostSpec":
        """Read a user's statement of costs. Unlabelled costs cover `y` and `classes` together."""
        if cost_matrix is not None and costs is not None:
            raise ValueError(_BOTH)
        if is_precomputed(cost_matrix):
            values, _, columns = read_per_example(y, _PRECOMPUTED)
            return cls(lab.sorted_labels(columns or list(range(values.shape[1]))))
        seen = np.sort(lab.encode(lab.read_labels(y))[0])
        table = None if costs is None else read_per_example(costs, "costs")
        if table is not None and table.columns is not None:
            return cls(_actions(table.columns, seen), seen)
        if cost_matrix is not None and (table := read_matrix(cost_matrix)).rows is not None:
            return cls._labelled(table, seen)
        if classes is not None:
            known = np.asarray(classes)
            unseen = lab.plain(known[lab.positions(known, seen) < 0])
            seen = lab.sorted_labels(lab.plain(seen) + unseen)
        if table is None:
            return cls(seen, seen, 1.0 - np.eye(len(seen)), zero_one=True)
        lab.refuse_ambiguous_order(y)
        if costs is not None:
            return cls(seen, seen)
        if table.values.shape != (len(seen), len(seen)):
            raise ValueError(
                f"cost_matrix has shape {table.values.shape} but there are {len(seen)} classes: "
                f"{lab.plain(seen)}. An array must be square and follow the sorted labels. For "
                "extra actions, or for data that may lack a class, give a labelled matrix: a "
                "DataFrame or {truth: {action: cost}}."
            )
        return cls(seen, seen, table.values.copy())

    @classmethod
    def with_table(
        cls, cost_matrix: Any, y: Any, costs: Any, X: Any
    ) -> tuple["CostSpec", np.ndarray]:
        """The costs that a fit is given, and their table on its rows."""
        if y is not None and not is_precomputed(cost_matrix) and np.ndim(np.asarray(y)) != 1:
            y = lab.read_labels(y)  # A column vector is warned about once.
        spec = cls.resolve(cost_matrix, y, costs)
        if spec.matrix is not None and spec.outcomes is not spec.actions:
            lab.warn_of_slips(spec.outcomes, spec.actions, y)
        return spec, spec.table(y, costs, X)

    @classmethod
    def _labelled(cls, table: Table, seen: np.ndarray) -> "CostSpec":
        assert table.rows is not None and table.columns is not None
        _outcome_rows(seen, table.rows)
        outcomes = lab.sorted_labels(_spelled_like(table.rows, seen))
        actions = _actions(table.columns, outcomes)
        cells = np.ix_(lab.positions(outcomes, table.rows), lab.positions(actions, table.columns))
        return cls(actions, outcomes, table.values[cells])

    def table(self, y: Any, costs: Any = None, X: Any = None) -> np.ndarray:
        """The cost of every action on every row, in the user's units. Treat it as read-only."""
        if costs is not None:
            if self.outcomes is None or (self.matrix is not None and not self.zero_one):
                raise ValueError(_BOTH)
            return self.per_example(costs, "costs", X=X, y=y)
        if self.outcomes is None:
            table = read_per_example(y, _PRECOMPUTED)
            check_same_rows(y, "y", X=X)
            if table.columns is None and lab.plain(self.actions) != list(range(len(self.actions))):
                raise ValueError(
                    f"The actions are named {lab.plain(self.actions)}, so the cost table y needs "
                    "those column names too: by position it would be ambiguous."
                )
            return self._aligned(table, "y")
        if self.matrix is None:
            raise ValueError(
                "This model was fitted on per-example costs, so it needs costs= for these rows "
                "too. In a search or a Pipeline, pass them with metadata routing enabled, or use "
                'cost_matrix="precomputed" and give the cost table as y.'
            )
        distinct, codes = lab.encode(lab.read_labels(y))
        check_same_rows(codes, "y", X=X)
        if self.zero_one:
            # A class that training never saw is an error for every action.
            rows = np.vstack([self.matrix, np.ones(len(self.actions))])
            return rows[lab.positions(distinct, self.outcomes)][codes]
        return self.matrix[_outcome_rows(distinct, self.outcomes)][codes]

    def per_example(self, costs: Any, name: str, **same_rows: Any) -> np.ndarray:
        """An (n, K) table with its columns in the order of the actions."""
        check_same_rows(costs, name, **same_rows)
        return self._aligned(read_per_example(costs, name), name)

    def same_decisions(self, other: "CostSpec") -> bool:
        """Whether two matrices charge the same above each row's minimum, on the rows they share."""
        assert self.matrix is not None and other.matrix is not None and self.outcomes is not None
        columns = lab.positions(self.actions, other.actions)
        if len(self.actions) != len(other.actions) or (columns < 0).any():
            return False
        rows = lab.positions(self.outcomes, other.outcomes)  # type: ignore[arg-type]
        theirs = shift(other.matrix)[np.ix_(rows[rows >= 0], columns)]
        return bool(np.allclose(shift(self.matrix)[rows >= 0], theirs, atol=0))

    def columns_of(self, predictions: Any) -> np.ndarray:
        """The table column of each predicted action."""
        distinct, codes = lab.encode(predictions)
        columns = lab.positions(distinct, self.actions)
        if (columns < 0).any():
            raise ValueError(
                f"The prediction {lab.plain(distinct[columns < 0])[0]!r} has no cost: the costs "
                f"name the actions {lab.plain(self.actions)}."
            )
        return columns[codes]

    def _aligned(self, table: Table, name: str) -> np.ndarray:
        width, actions = table.values.shape[1], lab.plain(self.actions)
        if table.columns is None:
            if width != len(actions):
                raise ValueError(
                    f"{name} has {width} columns but there are {len(actions)} classes: {actions}. "
                    "It needs one column for each action, in sorted order or named; a layout of "
                    "false positive, false negative, true positive and true negative costs must "
                    "be converted."
                )
            return table.values
        columns = lab.positions(actions, table.columns)
        if (columns < 0).any() or width != len(actions):
            raise ValueError(f"{name} has columns {table.columns}, but the actions are {actions}.")
        return table.values[:, columns]


def shift(table: np.ndarray) -> np.ndarray:
    """Costs above each row's minimum: the same decisions and the same excess cost."""
    return table - table.min(axis=1, keepdims=True)


def check_max_cost(costs: np.ndarray, max_cost: float | None) -> None:
    """Refuse costs above the limit that the user stated, since every bound relies on it."""
    if max_cost is not None and costs.max() > max_cost:
        raise ValueError(f"A cost of {costs.max():g} exceeds the stated max_cost={max_cost:g}.")


def chosen(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One entry of each row."""
    return table[np.arange(len(table)), columns]


def _outcome_rows(labels: np.ndarray, outcomes: Any) -> np.ndarray:
    rows = lab.positions(labels, outcomes)
    if (rows < 0).any():
        known = lab.plain(outcomes)
        raise ValueError(
            f"y holds the label {lab.plain(labels[rows < 0])[0]!r}, but cost_matrix has rows only "
            f"for {known[:20]}{' and others' * (len(known) > 20)}. Give a labelled matrix with a "
            "row for it. If Stacking, Voting, Bagging or cross_val_predict re-encoded y as 0, 1, "
            "..., give an array in sorted label order instead. For a row of costs for each "
            'example, pass cost_matrix="precomputed" and that table as y.'
        )
    return rows


def _spelled_like(labels: list[Any], known: np.ndarray) -> list[Any]:
    spellings = lab.plain(known)
    spelled = [
        spellings[index] if index >= 0 else lab.in_style_of(label, known)
        for label, index in zip(labels, lab.positions(labels, known), strict=True)
    ]
    lab.refuse_repeats(spelled, "the costs")
    return spelled


def _actions(columns: list[Any], outcomes: np.ndarray) -> np.ndarray:
    found = lab.positions(columns, outcomes)
    lab.refuse_near_misses([c for c, at in zip(columns, found, strict=True) if at < 0], outcomes)
    return lab.sorted_labels(_spelled_like(columns, outcomes))
