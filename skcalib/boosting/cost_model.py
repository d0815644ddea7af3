"""From a model of probabilities or costs to what a user asks for, in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.isotonic import isotonic_regression

from skcalib.boosting.logged import LoggedModel
from skcalib.boosting.means import boost_least, certain_class
from skcalib.boosting.objectives import centred
from skcalib.boosting.trees import Trees
from skcalib.costs.table import chosen, shift
from skcalib.data.task import COST_FLOOR, Inputs, Model, Task
from skcalib.data.training_set import TrainingSet
from skcalib.decisions.pricing import expected_costs, normalised
from skcalib.decisions.rearrangement import in_order_of
from skcalib.theory.loss import Loss
from skcalib.utils.parts import part

# A floor on estimated costs, so that only an action that is always free gets 0.
_LEAST_ESTIMATE = 1e-9


class Request(NamedTuple):
    """What an estimator asks to have fitted. `task` and `order` are those of `Task.of`."""

    data: TrainingSet
    task: Task
    order: np.ndarray
    loss: Loss
    n_outcomes: int


class Estimated(NamedTuple):
    """A model of a task's targets, as an estimator fits it."""

    model: Model
    #: For `task.scored`.
    out_of_fold: np.ndarray
    #: The task as it was fitted, perhaps on fewer folds.
    task: Task
    #: Whatever else the estimator wants back.
    details: Any = None


@part("cost_model")
@dataclass
class CostModel:
    """Sum-zero scores, expected costs and class probabilities that agree with one another.

    With a `matrix`, all come from the model of `classes`. Otherwise the costs have a model of their
    own.
    """

    loss: Loss
    unit: float
    #: For each of the user's actions, its number in the task.
    actions: np.ndarray
    matrix: np.ndarray | None
    classes: Model | None = None
    #: (classes, outcomes): each class's prior ratio, in the column of its outcome.
    to_outcomes: Any = None
    costs: Model | None = None
    #: The model of each row's least cost.
    least: Model | None = None
    #: The unit of each action's estimate: 0 for an action that is always free.
    units: Any = None
    #: For each capped action, the knots of an isotonic map from its estimate to what was cut off.
    excess: dict[int, np.ndarray] = field(default_factory=dict)
    #: The winner's curse: out of fold, the chosen action cost this share more than its estimate.
    optimism: float = 0.0
    #: Trees on the surrogate. They start from `constant` scores, or else from the optimal ones.
    surrogate: Trees = field(default_factory=lambda: Trees([], 0))
    constant: np.ndarray | None = None

    def scores(self, inputs: Inputs) -> np.ndarray:
        """The (n, K) sum-zero scores."""
        return self._scores(inputs, None if self.constant is not None else self._estimates(inputs))

    def ranking(self, inputs: Inputs) -> np.ndarray:
        """Numbers that rise as the scores fall. The costs behind optimal scores are quicker."""
        if self.is_boosted:
            return -self.scores(inputs)
        return self.shifted_costs(self._estimates(inputs))

    def expected_costs(self, inputs: Inputs, shifted: bool) -> np.ndarray:
        """The (n, K) costs, which rank the actions exactly as the scores do."""
        estimates = self._estimates(inputs)
        costs = self.shifted_costs(estimates)
        scores = self._scores(inputs, estimates) if self.is_boosted else -costs
        costs += self.optimism * costs.min(axis=1, keepdims=True)
        weights = None
        if self.matrix is not None:
            # An action's estimate moves in proportion to how much its cost varies by class.
            variances = (shift(self.matrix) if shifted else self.matrix).var(axis=0)
            weights = 1 / (variances + (1e-12 * variances.max() or 1.0))
        if self.matrix is not None and not shifted:
            costs = expected_costs(self._outcomes(estimates), self.matrix)
        elif self.least is not None and not shifted:
            costs += self.least.predict(inputs)
        return self.ordered(scores, costs, weights)

    def ordered(self, scores: np.ndarray, costs: np.ndarray, weights: Any) -> np.ndarray:
        """The costs, made to rise as the scores fall."""
        return in_order_of(scores, costs, weights)

    def outcomes(self, inputs: Inputs) -> np.ndarray:
        """The (n, outcomes) probabilities."""
        assert self.classes is not None
        return self._outcomes(self.classes.predict(inputs))

    def shifted_costs(self, estimates: np.ndarray) -> np.ndarray:
        """The costs above a row's minimum that some estimates of the task's targets imply."""
        estimates = np.maximum(estimates, 0.0 if self.matrix is not None else _LEAST_ESTIMATE)
        if self.matrix is not None:
            return expected_costs(self._outcomes(estimates), shift(self.matrix))
        costs = estimates[:, self.actions] * self.units
        for action, knots in self.excess.items():
            costs[:, action] += np.interp(costs[:, action], *knots)
        return costs

    def optimal_scores(self, estimates: np.ndarray) -> np.ndarray:
        """The scores that minimise the surrogate if the estimates are right."""
        return self.loss.optimal_scores(self.shifted_costs(estimates) / self.unit + COST_FLOOR)

    @property
    def is_boosted(self) -> bool:
        """Whether the scores are other than the optimal ones for the estimates."""
        return self.constant is not None or bool(self.surrogate.boosters)

    def _estimates(self, inputs: Inputs) -> np.ndarray:
        model = self.costs or self.classes
        assert model is not None
        return model.predict(inputs)

    def _outcomes(self, estimates: np.ndarray) -> np.ndarray:
        return normalised(estimates @ self.to_outcomes)

    def _scores(self, inputs: Inputs, estimates: Any) -> np.ndarray:
        start = self.optimal_scores(estimates) if self.constant is None else self.constant
        added = self.surrogate.sums(inputs.table)
        return start + (centred(added)[:, self.actions] if self.surrogate.boosters else added)


def fit_cost_model(
    request: Request, estimate: Callable[[Task], Estimated]
) -> tuple[CostModel, Estimated]:
    """Estimate what is needed. Also returns the fit that the decisions rest on."""
    data, task, order, loss, n_outcomes = request
    model = CostModel(loss, data.cost_unit, np.argsort(order), data.matrix)
    if data.log is not None:
        task, least, model.unit = task.of_log(data.log, order)
        fit = estimate(task)
        model.costs = LoggedModel.fit(fit.model, fit.out_of_fold, fit.task, data.log, order)
        model.least, model.units = boost_least(task, np.array([least])), model.unit
        return model, fit
    if data.labels is not None:
        classes, outcomes = task.of_classes(data)
        model.to_outcomes = (
            np.equal.outer(outcomes, np.arange(n_outcomes)) * np.c_[classes.prior_ratios]
        )
        model.matrix = _matrix(data, task.rows, n_outcomes) if len(outcomes) > 1 else None
        if len(outcomes) == 1:
            model.classes = certain_class()
        else:
            fit = estimate(classes)
            model.classes = fit.model
            if model.matrix is not None:
                return model, fit
    assert data.table is not None
    fit = estimate(task)
    task, table = fit.task, data.table[task.rows]
    model.costs, model.least = fit.model, boost_least(task, table.min(axis=1))
    model.units = data.cost_unit * shift(table).any(axis=0)
    if task.held_out:
        _calibrate(model, fit, shift(table[task.scored]), capped_actions(data))
    return model, fit


def _calibrate(model: CostModel, fit: Estimated, realised: np.ndarray, capped: np.ndarray) -> None:
    """Match the out-of-fold estimates to the `realised` costs: overall, and of the choices."""
    task = fit.task
    weights, costs = task.weights[task.scored], task.costs[task.scored]
    # A pseudo-count of one mistake, which steadies the ratio when there are few.
    model.units *= (weights @ costs.sum(axis=1) + 1) / (weights @ fit.out_of_fold.sum(axis=1) + 1)
    estimates = model.shifted_costs(fit.out_of_fold)
    removed = realised - costs[:, model.actions] * model.unit
    for action in np.flatnonzero(capped).tolist():
        model.excess[action] = _rising_map(estimates[:, action], removed[:, action], weights)
    estimates = model.shifted_costs(fit.out_of_fold)
    paid, expected = chosen(realised, estimates.argmin(axis=1)), estimates.min(axis=1)
    model.optimism = float(weights @ (paid - expected) / (weights @ expected + model.unit))


def capped_actions(data: TrainingSet) -> np.ndarray:
    """A mask of the actions whose costs in a task are below the true ones."""
    return np.asarray((data.capped_costs() < data.costs).any(axis=1))


def _matrix(data: TrainingSet, rows: np.ndarray, n_outcomes: int) -> np.ndarray | None:
    """The user's matrix or, if the costs beside the labels depend on those alone, that one."""
    if data.matrix is not None:
        return data.matrix
    assert data.table is not None and data.labels is not None
    table, labels = data.table[rows], data.labels[rows]
    matrix = np.zeros((n_outcomes, table.shape[1]))
    matrix[labels] = table
    return matrix if np.array_equal(matrix[labels], table) else None


def _rising_map(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The knots of the isotonic regression of y on x."""
    knots, group = np.unique(x, return_inverse=True)
    totals = np.bincount(group, weights)
    means = np.bincount(group, weights * y) / totals
    return np.array([knots, isotonic_regression(means, sample_weight=totals, y_min=0.0)])
