"""What `fit` was given, read and checked once for every estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from skcalib.costs.importance import action_means
from skcalib.costs.log import LoggedCosts
from skcalib.costs.spec import CostSpec
from skcalib.costs.statement import refuse_rewards, warn_of_slips
from skcalib.costs.table import finite_range
from skcalib.data.holes import fill_holes
from skcalib.inputs.containers import check_same_rows
from skcalib.inputs.labels import positions, read_column
from skcalib.inputs.vectors import read_weights


@dataclass(frozen=True)
class Examples:
    """`X`, `y`, `costs` and `groups` are as the user passed them. `table` may have holes."""

    X: Any
    y: Any
    costs: Any
    groups: Any
    spec: CostSpec
    table: np.ndarray
    #: Each row's class, numbered as the outcomes; None when `y` is the table.
    labels: Any
    weights: np.ndarray
    #: The weights under which the classes have the frequencies of the prior.
    prior_weights: np.ndarray

    @classmethod
    def of(
        cls,
        cost_matrix: Any,
        class_prior: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        costs: Any,
        groups: Any = None,
    ) -> Self:
        """From an estimator's costs and prior, and the arguments of its `fit`."""
        spec = CostSpec.resolve(cost_matrix, y, costs).with_prior(class_prior)
        table, labels = spec.table(y, costs, X), spec.labels(y)
        weights = read_weights(sample_weight, table, X=X, y=y)
        if groups is not None:
            check_same_rows(groups, "groups", X=X)
            read_column(groups, "groups")
        if spec.outcomes is not None:
            assert labels is not None
            if getattr(y, "ndim", None) != 1:
                y = column_or_1d(np.asarray(y), warn=True)
            seen = spec.outcomes[np.bincount(labels).nonzero()]
            warn_of_slips(cost_matrix, spec.outcomes, spec.actions, seen)
            if spec.matrix is None:
                refuse_rewards(table, positions(spec.outcomes, spec.actions)[labels])
        return cls(X, y, costs, groups, spec, table, labels, weights, spec.reweighted(y, weights))

    @property
    def log(self) -> LoggedCosts | None:
        """`y`, if it is a log."""
        return self.spec.log(self.y)

    def with_action_means(self) -> np.ndarray:
        """A log's table, with each action's mean cost in its holes."""
        assert self.log is not None
        return np.where(np.isfinite(self.table), self.table, action_means(self.log, self.weights))

    def at_worst_where_untried(self, table: np.ndarray) -> np.ndarray:
        """A table of these rows, with a log's largest cost wherever it could not or did not try."""
        if (log := self.log) is None:
            return table
        never = ~np.isfinite(log.table[self.weights > 0]).any(axis=0)
        return np.where(log.untried | never, finite_range(log.table)[1], table)

    def completed(self) -> tuple[np.ndarray, np.ndarray]:
        """The table without holes, and the weights to learn costs with."""
        table = self.at_worst_where_untried(self.table)
        return fill_holes(table, self.prior_weights, self.X, self.labels)
