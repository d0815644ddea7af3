"""The fitted parts of a plug-in rule, and the probabilities and costs that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.costs.formula import costs_by_outcome
from skcalib.costs.spec import CostSpec
from skcalib.costs.table import shift
from skcalib.decisions.pricing import normalised, with_minimum_apart, without_noise
from skcalib.estimates.score_map import ScoreFeatures
from skcalib.estimates.sources import Classifier, Regressors, costs_of
from skcalib.inputs.tables import Table, by_action
from skcalib.utils.parts import part


@part("readout")
@dataclass(frozen=True)
class Readout:
    """Those parts that a rule does not need are None."""

    #: Features of a model's scores, which `classifier` and `regressors` then read in place of X.
    scores: ScoreFeatures | None = None
    classifier: Classifier | None = None
    #: Factors that move its probabilities to other class frequencies.
    odds: Any = None
    #: For each outcome, the shifted cost of each action and then the row's minimum.
    class_costs: Any = None
    #: One of our models, which predicts these very costs.
    cost_model: Any = None
    #: Side by side they predict the shifted costs, and then the row's minimum if that varies.
    regressors: Regressors | None = None
    #: The minimum of every row otherwise. None if the regressors predict the costs unshifted.
    least: float | None = None

    def probabilities(self, X: Any, spec: CostSpec) -> np.ndarray:
        """The (n, len(outcomes)) probabilities."""
        assert self.classifier is not None
        chances = self.classifier.predict(self._inputs(X))
        if self.odds is None:
            return chances
        chances *= self.odds
        # A row that was sure of a class which will never occur says nothing about the others.
        chances[~chances.any(axis=1)] = self.odds if spec.prior is None else spec.prior
        return normalised(chances)

    def costs(self, X: Any, spec: CostSpec, shifted: bool) -> np.ndarray:
        """The (n, K) expected costs."""
        if self.cost_model is not None:
            return costs_of(self.cost_model, X, spec, shifted)
        if self.regressors is not None:
            estimates = self.regressors.predict(self._inputs(X))
            if self.least is None:
                estimates = by_action(
                    Table(estimates, None, None), spec.actions, "The regressor's output"
                )
                return shift(estimates) if shifted else estimates
        else:
            estimates = self.settled(self._weighed(self.probabilities(X, spec), X, spec))
        above_least, least = np.hsplit(estimates, [len(spec.actions)])
        return above_least if shifted else above_least + (least if least.size else self.least)

    def settled(self, costs: np.ndarray) -> np.ndarray:
        """Expected costs in which ties do not depend on the batch."""
        return without_noise(costs)

    def _weighed(self, chances: np.ndarray, X: Any, spec: CostSpec) -> Any:
        if spec.formula is None:
            return chances @ self.class_costs
        pairs = zip(chances.T, costs_by_outcome(spec.formula, X), strict=True)
        return sum(chance[:, None] * with_minimum_apart(table) for chance, table in pairs)

    def _inputs(self, X: Any) -> Any:
        return X if self.scores is None else self.scores.of_rows(X)
