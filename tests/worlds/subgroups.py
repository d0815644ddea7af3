"""Two classes in subgroups that differ in how well a model tells them apart, with known truth."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

from skcalib import ConstrainedClassifier, Limit

SHARE = 0.25
#: A miss is as dear as the class is rare, so the least cost is the best balanced accuracy.
COSTS = np.array([[0, 1], [(1 - SHARE) / SHARE, 0]])
MISSES = 0.15


class Pooled(ClassifierMixin, BaseEstimator):
    """It takes every subgroup for an average one."""

    classes_ = np.arange(2)

    def fit(self, X, y):
        return self

    def __sklearn_is_fitted__(self):
        return True

    def predict_proba(self, X):
        chance = expit(2 * (np.asarray(X["x"]) - 1) + logit(SHARE))
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def separations(n_subgroups):
    return np.linspace(1.2, 2.8, n_subgroups)


def draw(n_subgroups, n_rows, seed):
    rng = np.random.default_rng(seed)
    site, y = rng.integers(n_subgroups, size=n_rows), 1 * (rng.random(n_rows) < SHARE)
    x = rng.normal(size=n_rows) + y * separations(n_subgroups)[site]
    return pd.DataFrame({"x": x, "site": site}), y


@cache
def _grid(n_subgroups):
    x = np.linspace(-6, 9, 6001)
    X = pd.DataFrame({"x": np.tile(x, n_subgroups), "site": np.repeat(range(n_subgroups), len(x))})
    densities = np.exp(-((x - np.outer([0, 1], separations(n_subgroups))[..., None]) ** 2) / 2)
    return X, densities / densities.sum(axis=2, keepdims=True)


def truth(decide, n_subgroups):
    """The true cost, and each subgroup's true miss rate, of a function from X to chances of a 1."""
    X, densities = _grid(n_subgroups)
    alarms, hits = (densities * np.reshape(decide(X), (n_subgroups, -1))).sum(axis=2)
    return ((1 - SHARE) * alarms + SHARE * COSTS[1, 0] * (1 - hits)).mean(), 1 - hits


def constrained(within="site", level=MISSES, **params):
    limit = Limit(truth=1, action=0, at_most=level, within=within)
    return ConstrainedClassifier(FrozenEstimator(Pooled()), limit, cost_matrix=COSTS, **params)


def rows_for(n_subgroups, relevant, test_size):
    """So many rows hold out about `relevant` positives in each subgroup."""
    return round(n_subgroups * relevant / SHARE / test_size)
