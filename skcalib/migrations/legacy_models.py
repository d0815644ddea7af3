"""Parts that only stored models have, which must go on giving the scores that they gave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from skcalib.boosting.cost_model import CostModel
from skcalib.boosting.objectives import centred
from skcalib.boosting.trees import Trees
from skcalib.convex.features.kernels import Kernel
from skcalib.data.rows import dense
from skcalib.data.task import Inputs, Model
from skcalib.decisions.rearrangement import in_order_of
from skcalib.ensemble.kernel import KernelRidge, embedded
from skcalib.estimates.readout import Readout
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.theory.loss import Loss
from skcalib.utils.parts import part

# The earlier formats' own constants, which today's must not change.
_CLASS_COST_FLOOR, _MEMBER_COST_FLOOR, _SPARSE_ROW_SQUARE = 1e-3, 0.03, 30.0
_GAP = 1e-8


class _ScoresOnly:
    def expected_costs(self, inputs: Inputs, shifted: bool = False) -> np.ndarray:
        raise ValueError(
            "This model was fitted by skcalib 0.1, which kept no expected costs or probabilities. "
            "Fit it again to get them."
        )

    outcomes = expected_costs

    def ranking(self: Any, inputs: Inputs) -> np.ndarray:
        return -self.scores(inputs)


@part("format_1_boosting")
@dataclass
class Format1Boosting(_ScoresOnly):
    """The scores of a `SimplexBoostingClassifier` of format 1."""

    loss: Loss
    columns: np.ndarray
    baseline: np.ndarray
    start: Trees
    log_prior: Any
    class_costs: Any
    surrogate: Trees

    def scores(self, inputs: Inputs) -> np.ndarray:
        """The (n, K) sum-zero scores."""
        X = inputs.table
        if self.start.boosters:
            chances = softmax(self.start.sums(X) + self.log_prior, axis=1)
            scores = self.loss.optimal_scores(chances @ self.class_costs + _CLASS_COST_FLOOR)
        else:
            scores = np.tile(self.baseline, (X.shape[0], 1))
        if self.surrogate.boosters:
            scores += centred(self.surrogate.sums(X))
        return scores[:, self.columns]


@part("format_1_ensemble")
@dataclass
class Format1Ensemble(_ScoresOnly):
    """The scores of a `SimplexEnsembleClassifier` of format 1."""

    columns: np.ndarray
    scaling: dict[str, np.ndarray]
    members: dict[str, Any]
    factors: dict[str, float]

    def scores(self, inputs: Inputs) -> np.ndarray:
        """The (n, K) sum-zero scores."""
        X = inputs.table if "rarity" in self.scaling else dense(inputs.table)
        scaled, blended = self._scaled(X), 0.0
        for name, member in self.members.items():
            if isinstance(member, PlugInCostClassifier):
                costs = np.maximum(member.predict_costs(scaled, shifted=True), 0.0)
                scores = -centred(np.log(costs + _MEMBER_COST_FLOOR))
            else:
                is_boosted = isinstance(member, SimplexBoostingClassifier)
                scores = member.sum_zero_scores(X if is_boosted else scaled)
            blended += self.factors[name] * scores
        return np.asarray(blended)[:, self.columns]

    def _scaled(self, X: Any) -> Any:
        scaling = self.scaling
        if "rarity" in scaling:
            damped = sparse.csr_matrix(X, dtype=np.float64, copy=True)
            damped.data = np.arcsinh(damped.data) * scaling["rarity"][damped.indices]
            return normalize(damped) * np.sqrt(_SPARSE_ROW_SQUARE)
        columns, codes = scaling["levels"]
        squashed = np.arcsinh((X[:, scaling["numeric"]] - scaling["centre"]) / scaling["unit"])
        indicators = [2.0 * (X[:, columns] == codes), np.isnan(X[:, scaling["gappy"]])]
        scaled = np.hstack([np.nan_to_num(squashed) / scaling["spread"], *indicators])
        return scaled if scaled.shape[1] else np.zeros((len(scaled), 1))


@part("format_1_member")
@dataclass
class Format1Member:
    """Stands in for another library's forest or boosted classifier in such an ensemble."""

    model: Model
    classes_: Any

    def predict(self, X: Any) -> np.ndarray:
        """A forest's estimates, or a classifier's logits."""
        return self.model.predict(Inputs(X, scaled=X.astype(np.float32)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities. Of two classes, only the second has a logit."""
        logits = self.predict(X)
        return softmax(np.pad(logits, [(0, 0), (len(self.classes_) - logits.shape[1], 0)]), axis=1)


@part("format_2_cost_model")
class Format2CostModel(CostModel):
    """It orders its costs by `_reassigned`."""

    def ordered(self, scores: np.ndarray, costs: np.ndarray, weights: Any) -> np.ndarray:
        return super().ordered(scores, _reassigned(scores, costs), weights)


@part("format_2_cost_pool")
@dataclass
class Format2CostPool:
    """Costs from a linear blend, in the order that a blend of their logarithms gives."""

    ranking: np.ndarray
    sizing: np.ndarray
    weights: np.ndarray

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, K) costs."""
        estimates = np.maximum(estimates, 0.0)
        logs = np.log(estimates + _MEMBER_COST_FLOOR)
        scores = np.tensordot(self.ranking, logs.mean(axis=2, keepdims=True) - logs, 1)
        costs = np.maximum(np.tensordot(self.sizing, estimates, 1), _GAP)
        return in_order_of(scores, _reassigned(scores, costs), gap=_GAP)


@part("format_2_boosted_scores")
@dataclass
class Format2BoostedScores:
    """A member of trees on the surrogate, whose scores fix a row's costs only up to a factor."""

    constant: np.ndarray
    trees: Trees

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Costs with a mean of 1 on each row."""
        start = np.tile(self.constant, (inputs.table.shape[0], 1))
        return len(self.constant) * softmax(-start - self.trees.sums(inputs.table), axis=1)


@part("format_2_kernel_ridge")
class Format2KernelRidge(KernelRidge):
    """Its kernel is in single precision, which shows in the sixth digit of a score."""

    def kernel_with(self, points: Any) -> Callable[[Any], np.ndarray]:
        exponential = Kernel("exponential").against(points, np.float32)
        return lambda block: (values := exponential(block)) * (1 - np.log(values))


@part("format_2_regions")
@dataclass
class Format2Regions:
    """A member that gives each row to the kernel machine of the nearest centre."""

    centres: np.ndarray
    models: list[KernelRidge]

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Estimates of the targets."""
        X, first = inputs.scaled, self.models[0]
        nearest = euclidean_distances(embedded(X, first.metric), self.centres).argmin(axis=1)
        estimates = np.empty((len(nearest), len(first.mean)))
        for region in np.unique(nearest):
            rows = np.flatnonzero(nearest == region)
            estimates[rows] = self.models[region].predict(Inputs(None, scaled=X[rows]))
        return estimates


@part("format_2_readout")
class Format2Readout(Readout):
    """Rounding noise breaks its ties, as it did when the rule was certified."""

    def settled(self, costs: np.ndarray) -> np.ndarray:
        return costs


def _reassigned(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each row's costs, handed to its actions in the order of their scores."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return np.take_along_axis(np.sort(costs), ranks, axis=1)
