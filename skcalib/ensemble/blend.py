"""Blending members' estimates of per-example costs."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from skcalib.data.task import Task
from skcalib.utils.parts import part

# The strength of the prior of equal weights: this many times the mean squared error.
_PRIOR = 30.0
# In units of the mean cost. No cheaper estimate gets more weight than about this one.
_CHEAP = 0.1


@part("linear_pool")
@dataclass
class LinearPool:
    """A weighted sum of the members' costs."""

    weights: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray) -> LinearPool:
        """Non-negative ridge regression, for (members, rows, K) estimates of `task.scored`."""
        equal = np.full(len(estimates), 1 / len(estimates))
        if not task.held_out:
            return cls(equal)
        estimates, weights = np.maximum(estimates, 0.0), task.entry_weights[task.scored]
        if task.importances is not None:
            # Decisions turn on the cheap actions, and a log has few rows to show those by.
            weights = weights / (estimates.mean(axis=0) + _CHEAP)
        roots = np.broadcast_to(np.sqrt(weights), estimates.shape[1:])
        design = (estimates * roots)[:, roots > 0].T
        costs = (task.costs[task.scored] * roots)[roots > 0]
        ridge = np.sqrt(_PRIOR * np.mean(np.square(costs - design @ equal))) * np.eye(len(equal))
        return cls(nnls(np.vstack([design, ridge]), np.r_[costs, ridge @ equal])[0])

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, K) costs."""
        return np.einsum("m,mnk->nk", self.weights, np.maximum(estimates, 0.0))
