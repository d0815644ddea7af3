"""The ways to state costs, reduced to one (n, K) table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib.costs import labels as lab
from skcalib.costs.formula import costs_by_outcome, describe
from skcalib.costs.matrix import action_columns, outcome_rows, refuse_rewards
from skcalib.costs.prior import read_prior, reweighted
from skcalib.costs.statement import in_action_order, read_statement, with_a_choice
from skcalib.costs.tables import check_same_rows, read_per_example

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
        return cls(**read_statement(cost_matrix, y, costs, classes))

    @classmethod
    def with_table(
        cls, cost_matrix: Any, y: Any, costs: Any, X: Any
    ) -> tuple["CostSpec", np.ndarray]:
        """The costs that a fit is given, and their table on its rows."""
        if y is not None and not is_precomputed(cost_matrix) and np.ndim(np.asarray(y)) != 1:
            y = lab.read_labels(y)  # A column vector is warned about once.
        spec = cls.resolve(cost_matrix, y, costs)
        if cost_matrix is not None and spec.outcomes is not None:
            lab.warn_of_slips(spec.outcomes, spec.actions, y)
        table = spec.table(y, costs, X)
        if spec.matrix is None and spec.outcomes is not None:
            refuse_rewards(table, lab.positions(spec.outcomes, spec.actions)[spec.labels(y)])
        return spec, table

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
        return reweighted(self.prior, self.outcomes, y, weights)

    def table(self, y: Any, costs: Any = None, X: Any = None) -> np.ndarray:
        """The cost of every action on every row, in the user's units. Treat it as read-only.

        Per-example costs may have holes: NaN was not measured, and infinity is not allowed.
        """
        if costs is not None:
            if self.outcomes is None or not (self.is_per_example or self.zero_one):
                raise ValueError(_BOTH)
            return with_a_choice(self.per_example(costs, "costs", X=X, y=y))
        if self.outcomes is None:
            table = read_per_example(y, _PRECOMPUTED)
            check_same_rows(y, "y", X=X)
            if table.columns is None and lab.plain(self.actions) != list(range(len(self.actions))):
                raise ValueError(
                    f"The actions are named {lab.plain(self.actions)}, so the cost table y needs "
                    "those column names too: by position it would be ambiguous."
                )
            return with_a_choice(in_action_order(table, self.actions, "y"))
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
        return in_action_order(read_per_example(costs, name), self.actions, name)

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


def _for_json(values: np.ndarray | None) -> list[Any] | None:
    if values is None:
        return None
    described = map(describe, lab.plain(values))
    return [value if isinstance(value, int | float) else str(value) for value in described]
