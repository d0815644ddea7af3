"""Boosted trees as members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from skcalib.boosting.fit import boost_surrogate
from skcalib.boosting.means import boost_means
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.stopping import out_of_fold
from skcalib.boosting.trees import Trees
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted
from skcalib.theory.loss import Loss
from skcalib.utils.parts import part


@part("boosted_scores")
@dataclass
class BoostedScores:
    """Trees on the surrogate, whose scores fix a row's costs only up to a factor."""

    constant: np.ndarray
    trees: Trees

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Costs with a mean of 1 on each row."""
        start = np.tile(self.constant, (inputs.table.shape[0], 1))
        return _relative_costs(start + self.trees.sums(inputs.table))


def fit_boosted_means(settings: TreeSettings, task: Task) -> Fitted:
    """Trees on the log loss of the classes, or on the Poisson loss of the costs."""
    model, by_model = boost_means(task, settings)
    return Fitted(model, out_of_fold(task, by_model), _gains(model.trees, task))


def fit_boosted_scores(settings: TreeSettings, loss: Loss, task: Task) -> Fitted:
    """Trees on the surrogate."""
    constant, grown = boost_surrogate(task, settings, loss)
    estimates = _relative_costs(out_of_fold(task, grown.values))
    return Fitted(BoostedScores(constant, grown.trees), estimates, _gains(grown.trees, task))


def _relative_costs(scores: Any) -> np.ndarray:
    return scores.shape[1] * softmax(-scores, axis=1)


def _gains(trees: Trees, task: Task) -> np.ndarray:
    return np.zeros(task.inputs.table.shape[1]) + trees.gains()
