"""From format 1 to 2: the boosted and ensemble estimators.

Format 1 had scores but no expected costs. Pickles name the classes here, so they must not move.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skcalib.boosting.objectives import centred
from skcalib.boosting.trees import Trees
from skcalib.data.rows import dense
from skcalib.data.task import Inputs
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.ensemble import SimplexEnsembleClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.theory.loss import Loss

# Format 1's own constants, which today's must not change.
_CLASS_COST_FLOOR, _MEMBER_COST_FLOOR, _SPARSE_ROW_SQUARE = 1e-3, 0.03, 30.0


class _ScoresOnly:
    def expected_costs(self, inputs: Inputs, shifted: bool = False) -> np.ndarray:
        raise ValueError(
            "This model was fitted by skcalib 0.1, which kept no expected costs or probabilities. "
            "Fit it again to get them."
        )

    outcomes = expected_costs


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


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, SimplexEnsembleClassifier):
        state["estimators"] = None
        if "members_" in state:
            columns, scaling, factors = map(state.pop, ["_columns", "_scaling", "_factors"])
            state["_model"] = Format1Ensemble(columns, scaling, state["members_"], factors)
    elif isinstance(empty, SimplexBoostingClassifier) and "boosters_" in state:
        start, surrogate = (_trees(state.pop(name)) for name in ("class_boosters_", "boosters_"))
        state["_class_trees"] = start
        state["_model"] = Format1Boosting(
            state["calibration_bound_"].loss,
            state.pop("_columns"),
            state.pop("_baseline"),
            start,
            state.pop("_log_prior", None),
            state.pop("_class_costs", None),
            surrogate,
        )


def _trees(boosters: list[Any]) -> Trees:
    return Trees(boosters, max((booster.current_iteration() for booster in boosters), default=0))
