"""Newton boosting of the surrogate, on LightGBM's trees."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.extras import require
from skcalib.features.threads import n_threads, serial_blas
from skcalib.theory.loss import Loss

_ROUNDS_PER_CHECK = 10


def check_boostable(loss: Loss) -> None:
    """Refuse a φ whose Newton steps are undefined."""
    if not loss.smooth:
        raise ValueError(
            f"Boosting cannot use phi={loss.name}: it has a kink, and no curvature to size "
            'leaves by. Use "logistic", "exponential", "squared_hinge" or "squared", or fit this '
            "phi with CostSensitiveLLWClassifier."
        )


@dataclass(frozen=True)
class BoostingProblem:
    """Minimise Σ costs·φ(t) over t = baseline + f − mean(f), where f are sums of trees.

    `costs` is (K, n) with a mean of 1, and `params` are LightGBM's.
    """

    X: Any
    costs: np.ndarray
    loss: Loss
    baseline: np.ndarray
    categorical: list[int]
    params: dict[str, Any]


def boost(
    problem: BoostingProblem,
    held_out: list[np.ndarray],
    max_rounds: int,
    should_stop: Callable[[int, np.ndarray], bool],
) -> list[Any]:
    """Grow one model without each set of `held_out` rows, in step.

    Every few rounds `should_stop` sees their number and the (K, n) held-out scores, side by side.
    An empty set grows a model on all rows.
    """
    threads = n_threads()
    # Separate models use the cores better than LightGBM's threads within one small model.
    workers = min(threads, len(held_out))
    models = [_Model(problem, rows, threads // workers) for rows in held_out]
    with serial_blas(), ThreadPoolExecutor(workers) as pool:
        # A lone model stays on this thread: a second team of OpenMP threads runs many times slower.
        each = pool.map if workers > 1 else map
        for done in range(0, max_rounds, _ROUNDS_PER_CHECK):
            rounds = min(_ROUNDS_PER_CHECK, max_rounds - done)
            scores = list(each(_Model.grow, models, [rounds] * len(models)))
            if should_stop(done + rounds, np.hstack(scores)):
                break
    return [model.booster for model in models]


def cut(booster: Any, rounds: int) -> Any:
    """The first rounds of a model, without its training data."""
    text = booster.model_to_string(num_iteration=rounds)
    return require("lightgbm", "boosting").Booster(model_str=text)


def tree_scores(booster: Any, X: Any, **params: Any) -> np.ndarray:
    """f − mean(f) as an (n, K) array."""
    sums = booster.predict(X, raw_score=True, **params)
    return sums - sums.mean(axis=1, keepdims=True)


class _Model:
    def __init__(self, problem: BoostingProblem, held_out: np.ndarray, threads: int) -> None:
        lightgbm = require("lightgbm", "boosting")
        training = np.setdiff1d(np.flatnonzero(problem.costs.any(axis=0)), held_out)
        self._problem, self._costs = problem, np.ascontiguousarray(problem.costs[:, training])
        self._held_out_X = problem.X[held_out]
        self._held_out_scores = np.tile(problem.baseline[:, None], len(held_out))
        # LightGBM keeps its log level for each thread, and resets its thread count on every call.
        self._setting = {"verbosity": -1, "num_threads": threads}
        params = problem.params | {
            "objective": "none",
            "num_class": len(problem.costs),
            "deterministic": True,
            **self._setting,
        }
        rows = lightgbm.Dataset(
            problem.X[training],
            np.zeros(len(training)),
            categorical_feature=problem.categorical or "auto",
            params=params,
        )
        self.booster = lightgbm.Booster(params, rows)
        # LightGBM raises instead of growing empty trees when no column varies.
        self._can_split = any(rows.feature_num_bin(j) > 1 for j in range(rows.num_feature()))

    def grow(self, rounds: int) -> np.ndarray:
        if not self._can_split:
            return self._held_out_scores
        self.booster.reset_parameter(self._setting)
        before = self.booster.current_iteration()
        for _ in range(rounds):
            self.booster.update(fobj=self._derivatives)
        if self._held_out_scores.size and self.booster.current_iteration() > before:
            new = tree_scores(
                self.booster, self._held_out_X, start_iteration=before, **self._setting
            )
            self._held_out_scores += new.T
        return self._held_out_scores

    def _derivatives(self, sums: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        """The gradient in f, and the diagonal of the Hessian, both through the centring."""
        loss, k = self._problem.loss, len(self._costs)
        scores = sums.T - sums.T.mean(axis=0) + self._problem.baseline[:, None]
        gradient = self._costs * loss.derivative(scores)
        curvature = self._costs * loss.curvature(scores)
        if np.isfinite(loss.minimiser):
            # Where φ is flat, a leaf would otherwise see no cost in crossing back over the margin.
            curvature += 0.1 * self._costs
        hessian = curvature * (1 - 2 / k) + curvature.sum(axis=0) / k**2
        return (gradient - gradient.mean(axis=0)).T, hessian.T
