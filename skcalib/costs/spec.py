"""The ways to state costs, reduced to one (n, K) table."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib.costs.formula import costs_by_outcome, describe
from skcalib.costs.importance import refuse_inverse_weights
from skcalib.costs.log import LoggedCosts
from skcalib.costs.prior import read_prior, reweighted
from skcalib.costs.statement import outcome_rows, read_statement
from skcalib.costs.table import refuse_forbidden, shift
from skcalib.inputs.containers import check_same_rows, is_reordered, n_rows
from skcalib.inputs.labels import (
    NOT_DECISIONS,
    declared_order,
    plain,
    positions,
    read_decisions,
    read_truths,
    refuse_ambiguous_order,
    refuse_near_misses,
    refuse_unrelated,
    sorted_labels,
)
from skcalib.inputs.tables import (
    by_action,
    is_labelled_vector,
    read_actions,
    read_table,
    with_a_choice,
)

_PRECOMPUTED = 'y (with cost_matrix="precomputed")'
_BOTH = "Give either cost_matrix or per-example costs, not both."
_LOG_AND_COSTS = 'A log holds its own costs: give no others, only cost_matrix="precomputed".'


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
    #: The `max_cost` that the model was given.
    max_cost: float | None = None
    #: The least and the largest finite cost that the model was fitted on.
    seen_range: tuple[float, float] | None = None
    #: Whether the model was fitted with forbidden actions, so that it needs a mask to decide.
    needs_mask: bool = False
    #: The user's own order of the classes, where it is not the sorted one.
    declared: list[Any] | None = None

    @classmethod
    def resolve(
        cls, cost_matrix: Any, y: Any, costs: Any = None, classes: Any = None, decisions: Any = None
    ) -> CostSpec:
        """Read a user's costs. Unlabelled ones cover `y`, a model's `classes` and `decisions`."""
        if cost_matrix is not None and costs is not None:
            raise ValueError(_BOTH)
        if isinstance(y, LoggedCosts):
            if costs is not None or not (cost_matrix is None or is_precomputed(cost_matrix)):
                raise ValueError(_LOG_AND_COSTS)
            return cls(y.actions)
        if is_precomputed(cost_matrix):
            values, _, columns = read_actions(y, _PRECOMPUTED)
            return cls(sorted_labels(columns or list(range(values.shape[1]))))
        seen, known = read_truths(y).distinct, [] if classes is None else plain(classes)
        taken = np.empty(0)
        if decisions is not None:
            taken = read_decisions(decisions, "decisions").distinct
            # A fraction can only be a named action.
            taken = taken[np.array([not _is_fraction(label) for label in plain(taken)], bool)]
        declared, others = declared_order(y, classes), np.fromiter({*known, *plain(taken)}, object)
        spec = cls(**read_statement(cost_matrix, costs, seen, others, declared), declared=declared)
        if spec.actions is spec.outcomes:  # The costs have no labels, so the data named them.
            refuse_near_misses(spec.actions, known)
            refuse_unrelated(seen, np.array(known or seen, dtype=object), "y")
            if (positions(taken, known) < 0).all():
                refuse_unrelated(taken, seen, "the decisions", n_rows(y))
        return spec

    @property
    def is_per_example(self) -> bool:
        """Whether the costs come with the data, as a table that may have holes."""
        return self.matrix is None and self.formula is None

    def with_prior(self, class_prior: Any) -> CostSpec:
        """These costs under a user's `class_prior`. None keeps the prior that they have."""
        prior = read_prior(class_prior, self.outcomes, self.declared)
        return self if prior is None else replace(self, prior=prior)

    def prior_by_class(self) -> dict[Any, float] | None:
        """The prior as a user would state it."""
        if self.prior is None or self.outcomes is None:
            return None
        return dict(zip(plain(self.outcomes), self.prior.tolist(), strict=True))

    def labels(self, y: Any) -> np.ndarray | None:
        """Each row's index into `outcomes`; None when `y` is the table.

        Where the costs need no row for it, a class that is not among them gets -1.
        """
        if self.outcomes is None or isinstance(y, LoggedCosts):
            return None
        distinct, codes = read_truths(y)
        if not (self.zero_one or self.is_per_example):
            return outcome_rows(distinct, self.outcomes)[codes]
        found = positions(distinct, self.outcomes)
        if (found < 0).any():
            refuse_near_misses(distinct[found < 0], self.outcomes)
            refuse_unrelated(distinct, self.outcomes, "y")
        return found[codes]

    def log(self, y: Any) -> LoggedCosts | None:
        """`y` with these actions, if it is a log."""
        return y.over(self.actions) if isinstance(y, LoggedCosts) else None

    def reweighted(self, y: Any, weights: np.ndarray) -> np.ndarray:
        """The weights under which the rows have the class frequencies of `prior`, if any."""
        if (log := self.log(y)) is not None:
            refuse_inverse_weights(log, weights)
        if self.prior is None or self.outcomes is None:
            return weights
        return reweighted(self.prior, self.outcomes, self.labels(y), weights)

    def table(self, y: Any, costs: Any = None, X: Any = None) -> np.ndarray:
        """The cost of every action on every row, in the user's units. Treat it as read-only.

        Per-example costs may have holes: NaN was not measured, and infinity is not allowed.
        """
        if costs is not None and (
            self.outcomes is None or not (self.is_per_example or self.zero_one)
        ):
            raise ValueError(_BOTH)
        if (log := self.log(y)) is not None:
            check_same_rows(log, "y", X=X)
            return log.table
        if (labels := self.labels(y)) is None:
            return self._with_holes(y, _PRECOMPUTED, X=X)
        check_same_rows(labels, "y", X=X)
        if self.formula is not None:
            check_same_rows(y, "y", X=X)
            realised = np.empty((len(labels), len(self.actions)))
            for outcome, possible in enumerate(costs_by_outcome(self.formula, X)):
                realised[labels == outcome] = possible[labels == outcome]
            return realised
        if is_reordered(y, X):
            warnings.warn(
                "y has the index of X in another order, and rows are matched by position. If the "
                "index says which rows belong together, pass y.loc[X.index].",
                UserWarning,
                stacklevel=4,
            )
        if costs is not None:
            return self._with_holes(costs, "costs", X=X, y=y)
        if self.matrix is None:
            raise ValueError(
                "This model was fitted on per-example costs, so it needs costs= for these rows "
                "too. In a search or a Pipeline, pass them with metadata routing enabled, or use "
                'cost_matrix="precomputed" and give the cost table as y.'
            )
        # Under 0-1 cost, a class that training never saw is an error for every action.
        return np.vstack([self.matrix, np.ones(len(self.actions))])[labels]

    def per_example(self, costs: Any, name: str, **same_rows: Any) -> np.ndarray:
        """An (n, K) table with its columns in the order of the actions."""
        table = read_table(costs, name)
        rows = table.values if is_labelled_vector(costs) else costs
        check_same_rows(rows, name.split()[0], **same_rows)
        if table.columns is None:
            refuse_ambiguous_order(self.declared, "table of costs")
            is_named = plain(self.actions) != list(range(len(self.actions)))
            if name == _PRECOMPUTED and is_named:
                raise ValueError(
                    f"The actions are named {plain(self.actions)}, so {name} needs those column "
                    "names too: by position it would be ambiguous."
                )
        return by_action(table, self.actions, name)

    def columns_of(self, decisions: Any, name: str = "decisions") -> np.ndarray:
        """The table column of each decision."""
        distinct, codes = read_decisions(decisions, name)
        columns = positions(distinct, self.actions)
        if strangers := plain(distinct[columns < 0]):
            if any(map(_is_fraction, strangers)):
                raise ValueError(NOT_DECISIONS)
            raise ValueError(
                f"The prediction {strangers[0]!r} has no cost: the costs name the actions "
                f"{plain(self.actions)}."
            )
        return columns[codes]

    def allowed_columns(
        self, decisions: Any, table: np.ndarray, name: str = "decisions"
    ) -> np.ndarray:
        """`columns_of` the decisions on the rows of `table`, none of which may be forbidden."""
        columns = self.columns_of(decisions, name)
        check_same_rows(columns, name, y=table)
        refuse_forbidden(table, columns, self.actions)
        return columns

    def same_decisions(self, other: CostSpec) -> bool:
        """Whether two matrices charge the same above each row's minimum, on the rows they share."""
        assert self.matrix is not None and other.matrix is not None and self.outcomes is not None
        columns = positions(self.actions, other.actions)
        if len(self.actions) != len(other.actions) or (columns < 0).any():
            return False
        rows = positions(self.outcomes, other.outcomes)  # type: ignore[arg-type]
        theirs = shift(other.matrix)[np.ix_(rows[rows >= 0], columns)]
        return bool(np.allclose(shift(self.matrix)[rows >= 0], theirs, atol=0))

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

    def _with_holes(self, costs: Any, name: str, **same_rows: Any) -> np.ndarray:
        table = self.per_example(costs, name, **same_rows)
        with_a_choice(table != np.inf)
        return table


def _is_fraction(label: Any) -> bool:
    return isinstance(label, float) and label % 1 > 0


def _for_json(values: np.ndarray | None) -> list[Any] | None:
    if values is None or values.dtype.kind == "f":
        return None if values is None else values.tolist()
    described = map(describe, plain(values))
    return [value if isinstance(value, int | float) else str(value) for value in described]
