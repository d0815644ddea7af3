"""Calibrating class probabilities out of fold: one model's, or a blend of several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from skcalib.data.task import Inputs, Model, Task
from skcalib.decisions.pricing import normalised, softmax
from skcalib.utils.parts import part
from skcalib.utils.threads import serial_blas

# Additive smoothing for a model that gives exact zeros, as a forest does.
_RESOLUTION = 0.005
_TINY = 1e-12
# Penalties, in units of log likelihood: on unequal weights, on a sum of weights other than 1 (it
# would be infinite where no held-out row is wrong), and on the classes' offsets.
_UNEQUAL, _SHARPENING, _OFFSETS = 3.0, 1.0, 3.0
_EM_STEPS = 100
# The flatter model has this share of the evidence, in log odds.
_FLATTER = 0.2


@part("log_pool")
@dataclass
class LogPool:
    """Probabilities in proportion to prior·exp(offset)·Π (estimate / prior)^weight."""

    prior: np.ndarray
    #: (models, classes) amounts that keep the estimates away from 0.
    floors: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray) -> LogPool:
        """The pool of least log loss, for (models, rows, classes) estimates of `task.scored`."""
        count, prior = len(estimates), task.mean
        is_coarse = (estimates <= 0).any(axis=(1, 2)) | (not task.held_out)
        floors = np.where(np.c_[is_coarse], np.minimum(_RESOLUTION, prior / 4), _TINY)
        pool = cls(prior, floors, np.full(count, 1 / count), np.zeros(len(prior)))
        evidence, weights = pool._evidence(estimates), task.weights[task.scored, None]
        truth = task.targets[task.scored] * weights

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            own, offsets = point[:count], point[count:]
            logs = log_softmax(np.log(prior) + offsets + np.tensordot(own, evidence, 1), axis=1)
            errors, spread, excess = np.exp(logs) * weights - truth, own - own.mean(), own.sum() - 1
            penalty = _UNEQUAL * spread @ spread + _SHARPENING * excess**2
            slopes = np.tensordot(evidence, errors) + 2 * (_UNEQUAL * spread + _SHARPENING * excess)
            return (
                penalty + _OFFSETS * offsets @ offsets - np.vdot(logs, truth),
                np.r_[slopes, errors.sum(axis=0) + 2 * _OFFSETS * offsets],
            )

        start = np.r_[pool.weights, pool.offsets]
        bounds = [(0, None)] * count + [(None, None)] * len(prior)
        with serial_blas():
            found = minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 50}).x
        return cls(prior, floors, found[:count], found[count:])

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, classes) probabilities."""
        logits = np.tensordot(self.weights, self._evidence(estimates), 1)
        return softmax(np.log(self.prior) + self.offsets + logits)

    def _evidence(self, estimates: np.ndarray) -> np.ndarray:
        floors = self.floors[:, None]
        logs = np.log((np.maximum(estimates, 0.0) + floors) / (self.prior + floors))
        return logs - logs.mean(axis=2, keepdims=True)


@part("hedged_pool")
@dataclass
class HedgedPool:
    """The mean of a calibrated product of the models and a calibrated mixture of them.

    A product is sharp, but is all but sure where one model is. A mixture never is. Neither can know
    a rare class's tail: the next of its m rows is the most atypical yet with chance 1/(m + 1). So
    that share of each class's probability comes from a much flatter model.
    """

    product: LogPool
    shares: np.ndarray
    mixture: LogPool
    doubts: np.ndarray

    @classmethod
    def fit(cls, task: Task, estimates: np.ndarray) -> HedgedPool:
        """For (models, rows, classes) estimates of `task.scored`."""
        assert task.labels is not None
        labels, weights = task.labels[task.scored], task.weights[task.scored]
        likelihoods = _as_chances(estimates)[:, np.arange(len(labels)), labels]
        shares = np.full(len(estimates), 1 / len(estimates))
        for _ in range(_EM_STEPS):
            counts = shares * (likelihoods @ (weights / (shares @ likelihoods))) + _UNEQUAL
            shares = counts / counts.sum()
        mixture = LogPool.fit(task, _mixed(shares, estimates))
        return cls(
            LogPool.fit(task, estimates), shares, mixture, 1 / (1 + np.bincount(task.labels))
        )

    @property
    def weights(self) -> np.ndarray:
        """Each model's part in the two."""
        return self.shares + self.product.weights / (self.product.weights.sum() or 1.0)

    def __call__(self, estimates: np.ndarray) -> np.ndarray:
        """The (n, classes) probabilities."""
        chances = (self.product(estimates) + self.mixture(_mixed(self.shares, estimates))) / 2
        flatter = normalised(chances**_FLATTER * self.product.prior ** (1 - _FLATTER))
        return normalised(chances + self.doubts * (flatter - chances))


def _as_chances(estimates: np.ndarray) -> np.ndarray:
    odds = np.maximum(estimates, _TINY)
    return odds / odds.sum(axis=2, keepdims=True)


def _mixed(shares: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    return np.einsum("m,mnk->nk", shares, _as_chances(estimates))[None]


@part("pooled")
@dataclass
class Pooled:
    """Models by name, and the pool of their estimates."""

    models: dict[str, Model]
    pool: Any

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The pooled probabilities or costs."""
        return self.pool(np.stack([model.predict(inputs) for model in self.models.values()]))
