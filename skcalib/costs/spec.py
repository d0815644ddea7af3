"""The ways to state costs, reduced to one (n, K) table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib.costs import labels as lab
from skcalib.costs.formula import costs_by_outcome, describe, is_formula, read_formula
from skcalib.costs.matrix import (
    action_columns,
    actions_named,
    in_sorted_order,
    outcome_rows,
    refuse_rewards,
)
from skcalib.costs.prior import check_classes_present, class_shares, prior_weights, read_prior
from skcalib.costs.tables import Table, check_same_rows, read_matrix, read_per_example

_PRECOMPUTED = 'y (with cost_matrix="precomputed")'
_BOTH = "Give either cost_matrix or per-example costs, not both."


def is_precomputed(cost_matrix: Any) -> bool:
    """Whether `y` is itself the cost table."""
    return isinstance(cost_matrix, str) and cost_matrix == "precomputed"


@dataclass(frozen=True)
class CostSpec:
    """What each action costs.

    The rows of `matrix` or `formula` follow `outcomes`, and the columns `actions`. With neither,
    costs come with the data: as `costs` beside labels or, when `outcomes` is None, as `y` itself.
    """

    actions: np.ndarray
    outcomes: np.ndarray | None = None
    matrix: np.ndarray | None = None
    zero_one: bool = False
    #: In place of `matrix`, entries that may be a column's name or a function of X.
    formula: np.ndarray | None = None
    #: The frequencies of `outcomes` to judge by, when they are not those of the rows.
    prior: np.ndarray | None = None
    #: The limit on costs that the model was given.
    max_cost: float | None = None
    #: The least and the largest finite cost that the model was fitted on.
    seen_range: tuple[float, float] | None = None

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
            return cls(actions_named(table.columns, seen), seen)
        if is_formula(cost_matrix):
            actions, outcomes, formula = in_sorted_order(read_formula(cost_matrix), seen)
            return cls(actions, outcomes, formula=formula)
        if cost_matrix is not None and (table := read_matrix(cost_matrix)).rows is not None:
            return cls._of_matrix(*in_sorted_order(table, seen))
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
        return cls._of_matrix(seen, seen, table.values.copy())

    @classmethod
    def with_table(
        cls, cost_matrix: Any, y: Any, costs: Any, X: Any
    ) -> tuple["CostSpec", np.ndarray]:
        """The costs that a fit is given, and their table on its rows."""
        if y is not None and not is_precomputed(cost_matrix) and np.ndim(np.asarray(y)) != 1:
            y = lab.read_labels(y)  # A column vector is warned about once.
        spec = cls.resolve(cost_matrix, y, costs)
        if (
            cost_matrix is not None
            and spec.outcomes is not None
            and spec.outcomes is not spec.actions
        ):
            lab.warn_of_slips(spec.outcomes, spec.actions, y)
        table = spec.table(y, costs, X)
        if spec.matrix is None and spec.outcomes is not None:
            refuse_rewards(table, lab.positions(spec.outcomes, spec.actions)[spec.labels(y)])
        return spec, table

    @classmethod
    def _of_matrix(
        cls, actions: np.ndarray, outcomes: np.ndarray, matrix: np.ndarray
    ) -> "CostSpec":
        refuse_rewards(matrix, lab.positions(outcomes, actions))
        return cls(actions, outcomes, matrix)

    @property
    def is_per_example(self) -> bool:
        """Whether the costs come with the data, as a table that may have holes."""
        return self.matrix is None and self.formula is None

    def with_prior(self, class_prior: Any) -> "CostSpec":
        """These costs under a user's `class_prior`. None keeps the prior that they have."""
        prior = read_prior(class_prior, self.outcomes)
        return self if prior is None else replace(self, prior=prior)

    def labels(self, y: Any) -> np.ndarray:
        """Each row's true class, numbered as `outcomes`."""
        distinct, codes = lab.encode(lab.read_labels(y))
        return outcome_rows(distinct, self.outcomes)[codes]

    def reweighted(self, y: Any, weights: np.ndarray) -> np.ndarray:
        """The weights under which the rows have the class frequencies of `prior`, if any."""
        if self.prior is None or self.outcomes is None:
            return weights
        labels = self.labels(y)
        shares = class_shares(labels, weights, len(self.prior))
        check_classes_present(self.prior, shares, self.outcomes)
        return prior_weights(self.prior / self.prior[shares > 0].sum(), labels, weights)

    def table(self, y: Any, costs: Any = None, X: Any = None) -> np.ndarray:
        """The cost of every action on every row, in the user's units. Treat it as read-only.

        Per-example costs may have holes: NaN was not measured, and infinity is not allowed.
        """
        if costs is not None:
            if self.outcomes is None or not (self.is_per_example or self.zero_one):
                raise ValueError(_BOTH)
            return _with_a_choice(self.per_example(costs, "costs", X=X, y=y))
        if self.outcomes is None:
            table = read_per_example(y, _PRECOMPUTED)
            check_same_rows(y, "y", X=X)
            if table.columns is None and lab.plain(self.actions) != list(range(len(self.actions))):
                raise ValueError(
                    f"The actions are named {lab.plain(self.actions)}, so the cost table y needs "
                    "those column names too: by position it would be ambiguous."
                )
            return _with_a_choice(self._aligned(table, "y"))
        if self.formula is not None:
            labels = self.labels(y)
            check_same_rows(labels, "y", X=X)
            realised = np.empty((len(labels), len(self.actions)))
            for outcome, possible in enumerate(costs_by_outcome(self.formula, X)):
                realised[labels == outcome] = possible[labels == outcome]
            return realised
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
        return self.matrix[outcome_rows(distinct, self.outcomes)][codes]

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
        return action_columns(predictions, self.actions)

    def to_dict(self) -> dict[str, Any]:
        """A description that `json.dumps` takes. A function in a formula is given by its name."""
        entries = self.matrix if self.formula is None else self.formula
        kind = "matrix" if self.formula is None else "formula"
        return {
            "kind": "per-example" if entries is None else kind,
            "actions": _for_json(self.actions),
            "outcomes": _for_json(self.outcomes),
            **({} if entries is None else {kind: [_for_json(row) for row in entries]}),
            "class_prior": _for_json(self.prior),
        }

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
    """Costs above each row's least finite one: the same decisions and excess cost. Holes stay."""
    least = np.fmin.reduce(table, axis=1, keepdims=True)
    return table - np.where(np.isfinite(least), least, 0.0)


def finite_range(table: np.ndarray) -> tuple[float, float]:
    """The least and the largest cost that is no hole."""
    measured = np.isfinite(table)
    if not measured.any():
        raise ValueError("Every cost is NaN or infinite, so nothing was measured.")
    values = table if measured.all() else table[measured]
    return float(values.min()), float(values.max())


def check_max_cost(costs: np.ndarray, max_cost: float | None) -> None:
    """Refuse costs above the limit that the user stated, since every bound relies on it."""
    if max_cost is None:
        return
    if (largest := costs.max(where=np.isfinite(costs), initial=-np.inf)) > max_cost:
        raise ValueError(f"A cost of {largest:g} exceeds the stated max_cost={max_cost:g}.")


def chosen(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One entry of each row."""
    return table[np.arange(len(table)), columns]


def _with_a_choice(table: np.ndarray) -> np.ndarray:
    forbidden = table == np.inf
    if forbidden.any() and (closed := forbidden.all(axis=1)).any():
        raise ValueError(
            f"Every cost in row {closed.argmax()} is infinite, so no action is allowed."
        )
    return table


def _for_json(values: np.ndarray | None) -> list[Any] | None:
    if values is None:
        return None
    described = map(describe, lab.plain(values))
    return [value if isinstance(value, int | float) else str(value) for value in described]
