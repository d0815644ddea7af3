"""Reading class probabilities and expected costs off fitted models of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.costs.formula import costs_by_outcome
from skcalib.costs.labels import positions
from skcalib.costs.models import unwrap
from skcalib.costs.protocols import PredictsOutcomes
from skcalib.costs.spec import CostSpec, shift
from skcalib.utils.formats import Stored


@dataclass(frozen=True)
class Readout(Stored):
    """The fitted parts of a plug-in rule. Those that it does not need are None or empty."""

    #: A model with sum-zero scores, which `classifier` and `regressors` then read in place of X.
    score_model: Any = None
    classifier: Any = None
    #: The number, among the outcomes, of each class that `classifier` gives a probability.
    classes: Any = None
    #: Factors that move its probabilities to other class frequencies.
    odds: Any = None
    #: For each outcome, the shifted cost of each action and then the row's minimum.
    class_costs: Any = None
    #: One of our models, which predicts these very costs.
    cost_model: Any = None
    #: Side by side they predict the shifted costs, and then the row's minimum if that varies.
    regressors: Sequence[Any] = ()
    #: The minimum of every row otherwise. None if the regressors predict the costs unshifted.
    least: float | None = None

    def probabilities(self, X: Any, spec: CostSpec) -> np.ndarray:
        """The (n, len(outcomes)) probabilities."""
        assert spec.outcomes is not None
        known = class_probabilities(self.classifier, self._inputs(X))
        chances = np.zeros((len(known), len(spec.outcomes)))
        chances[:, self.classes] = known
        if self.odds is None:
            return chances
        chances *= self.odds
        # A row that was sure of a class which will never occur says nothing about the others.
        chances[~chances.any(axis=1)] = spec.prior
        return chances / chances.sum(axis=1, keepdims=True)

    def costs(self, X: Any, spec: CostSpec, shifted: bool) -> np.ndarray:
        """The (n, K) expected costs."""
        if self.cost_model is not None:
            estimator, features = unwrap(self.cost_model, X)
            order = positions(spec.actions, estimator.cost_spec().actions)
            return np.asarray(estimator.predict_costs(features, shifted=shifted))[:, order]
        if self.regressors:
            estimates = self._regressed(X, len(spec.actions))
            if self.least is None:
                return shift(estimates) if shifted else estimates
        elif spec.formula is None:
            estimates = self.probabilities(X, spec) @ self.class_costs
        else:
            chances, tables = self.probabilities(X, spec).T, costs_by_outcome(spec.formula, X)
            estimates = np.zeros((chances.shape[1], len(spec.actions) + 1))
            for chance, table in zip(chances, tables, strict=True):
                estimates += chance[:, None] * with_minimum_apart(table)
        above_least, least = np.hsplit(estimates, [len(spec.actions)])
        return above_least if shifted else above_least + (least if least.size else self.least)

    def _regressed(self, X: Any, n_actions: int) -> np.ndarray:
        inputs = self._inputs(X)
        estimates = np.column_stack([model.predict(inputs) for model in self.regressors])
        if self.least is None and estimates.shape[1] != n_actions:
            raise ValueError(
                f"A frozen regressor must predict the cost of each of the {n_actions} actions, "
                f"but it has {estimates.shape[1]} outputs."
            )
        return estimates.astype(np.float64)

    def _inputs(self, X: Any) -> Any:
        return X if self.score_model is None else scores_of(self.score_model, X)


def with_minimum_apart(table: np.ndarray) -> np.ndarray:
    """The shifted costs and then each row's minimum, so that a shift cannot change a decision."""
    least = table.min(axis=1, keepdims=True)
    return np.hstack([table - least, least])


def scores_of(model: Any, X: Any) -> np.ndarray:
    """The (n, K) sum-zero scores of the estimator inside a model."""
    estimator, features = unwrap(model, X)
    # Rounded, since a map would magnify the last digits of scores that do not really vary.
    return np.asarray(estimator.sum_zero_scores(features), dtype=np.float32).astype(np.float64)


def outcome_model(model: Any) -> Any:
    """The estimator of ours inside a fitted model, if it gives class probabilities."""
    estimator, _ = unwrap(model)
    # From Python 3.12 a protocol also matches a method that `available_if` has withdrawn.
    offers = isinstance(estimator, PredictsOutcomes) and hasattr(estimator, "predict_outcomes")
    return estimator if offers and estimator.outcomes_ is not None else None


def known_classes(model: Any) -> np.ndarray | None:
    """The classes that a fitted model gives probabilities for, or None if it gives none."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.classes_)
    return None if (ours := outcome_model(model)) is None else np.asarray(ours.outcomes_)


def class_probabilities(model: Any, X: Any) -> np.ndarray:
    """The probabilities of `known_classes`."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    estimator, features = unwrap(model, X)
    return np.asarray(estimator.predict_outcomes(features))
