"""Expected costs from a log: shrunk, and at their worst where it could never have tried."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skcalib.boosting.means import BoostedMeans, boost_means
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.shrinkage import Shrinkage
from skcalib.costs.log import LoggedCosts
from skcalib.data.task import COST_FLOOR, Inputs, Model, Task
from skcalib.utils.parts import part

# Estimates under this fall towards 0 without reaching it, which keeps them in order.
_LEAST = 1e-6


@part("logged_model")
@dataclass
class LoggedModel:
    """A model of the measured costs, and one of where the log had no chance to measure them."""

    measured: Model
    shrinkage: Shrinkage
    worst: float
    #: The actions that were never tried, and those that had no chance on some rows.
    never: np.ndarray
    sometimes: np.ndarray
    untried: BoostedMeans | None

    @classmethod
    def fit(
        cls, model: Model, out_of_fold: np.ndarray, task: Task, log: LoggedCosts, order: np.ndarray
    ) -> Self:
        """Around a model of `task`, whose actions are the log's in this `order`."""
        assert task.importances is not None
        shrinkage = Shrinkage.fit(task, out_of_fold, log.is_known[order])
        untried, allowed = (each[task.rows][:, order] for each in (log.untried, log.available))
        never, gaps = ~task.importances.any(axis=0), None
        if (sometimes := untried.any(axis=0) & ~never).any():
            asked = replace(
                task, costs=1.0 * untried[:, sometimes], importances=1.0 * allowed[:, sometimes]
            )
            gaps = boost_means(asked, TreeSettings())[0]
        return cls(model, shrinkage, float(task.costs.max()) + COST_FLOOR, never, sometimes, gaps)

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The (n, K) costs, in the units of the task."""
        costs = self.shrinkage(self.measured.predict(inputs))
        costs[:, self.never] = self.worst
        if self.untried is not None:
            doubts = np.clip(self.untried.predict(inputs) - COST_FLOOR, 0.0, 1.0)
            costs[:, self.sometimes] += doubts * (self.worst - costs[:, self.sometimes])
        return np.maximum(costs, _LEAST * np.exp(np.minimum(costs, 0.0)))
