"""Growing LightGBM models in step, one without each set of held-out rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from skcalib.boosting.objectives import Objective
from skcalib.utils.extras import require
from skcalib.utils.threads import n_threads, serial_blas

_ROUNDS_PER_CHECK = 10


@dataclass(frozen=True)
class Trees:
    """What the trees see and how they grow; `params` are LightGBM's."""

    X: Any
    #: The rows that have any cost.
    used: np.ndarray
    categorical: list[int]
    params: dict[str, Any]
    #: The share of rounds that try one random threshold for each column.
    random_share: float


def boost(
    trees: Trees,
    objectives: list[Objective],
    held_out: list[np.ndarray],
    max_rounds: int,
    should_stop: Callable[[int, list[np.ndarray]], bool],
) -> list[Any]:
    """Grow a model on each objective, without the matching `held_out` rows, which may be none.

    At the start and every few rounds, `should_stop` sees their number and each model's sums of
    trees on all rows.
    """
    threads = n_threads()
    # Separate models use the cores better than LightGBM's threads within one small model.
    workers = min(threads, len(held_out))
    pairs = zip(objectives, held_out, strict=True)
    models = [_Model(trees, objective, rows, threads // workers) for objective, rows in pairs]
    with serial_blas(), ThreadPoolExecutor(workers) as pool:
        # A lone model stays on this thread: a second team of OpenMP threads runs many times slower.
        each = pool.map if workers > 1 else map
        checks = [0, *range(0, max_rounds, _ROUNDS_PER_CHECK), max_rounds]
        for rounds in starmap(range, pairwise(checks)):
            if should_stop(rounds.stop, list(each(_Model.grow, models, [rounds] * len(models)))):
                break
    return [model.booster for model in models]


def cut(booster: Any, rounds: int) -> Any:
    """The first rounds of a model, without its training data."""
    text = booster.model_to_string(num_iteration=rounds)
    return require("lightgbm", "boosting").Booster(model_str=text)


class _Model:
    def __init__(
        self, trees: Trees, objective: Objective, held_out: np.ndarray, threads: int
    ) -> None:
        lightgbm = require("lightgbm", "boosting")
        training = np.setdiff1d(trees.used, held_out)
        self._trees, self._training, self._held_out = trees, training, held_out
        self._derivatives = objective.derivatives_on(training)
        self._held_out_X = trees.X[held_out]
        self._sums = np.zeros((trees.X.shape[0], objective.width))
        # LightGBM keeps its log level for each thread, and resets its thread count on every call.
        self._setting = {"verbosity": -1, "num_threads": threads}
        params = trees.params | {
            "objective": "none",
            "metric": "none",
            "num_class": objective.width,
            "deterministic": True,
            **self._setting,
        }
        rows = lightgbm.Dataset(
            trees.X[training],
            np.zeros(len(training)),
            categorical_feature=trees.categorical or "auto",
            params=params,
        )
        self.booster = lightgbm.Booster(params, rows)
        # LightGBM raises instead of growing empty trees when no column varies.
        self._can_split = any(rows.feature_num_bin(j) > 1 for j in range(rows.num_feature()))

    def grow(self, rounds: range) -> np.ndarray:
        before, share = self.booster.current_iteration(), self._trees.random_share
        for number in rounds if self._can_split else ():
            is_random = int((number + 1) * share) > int(number * share)
            # Setting any parameter restarts the random thresholds, so each round needs a seed.
            seed = (self._trees.params["seed"] + 7919 * number) % 2**30
            self.booster.reset_parameter(
                {"extra_trees": is_random, "extra_seed": seed, **self._setting}
            )
            self.booster.update(fobj=lambda sums, _: self._derivatives(sums))
        if self.booster.current_iteration() > before:
            self._sums = self._sums.copy()
            self.booster.eval_train(self._note_training_sums)
            if len(self._held_out):
                self._sums[self._held_out] += self.booster.predict(
                    self._held_out_X, raw_score=True, start_iteration=before, **self._setting
                )
        return self._sums

    def _note_training_sums(self, sums: np.ndarray, _: Any) -> list[Any]:
        """A metric is LightGBM's public way to see them without walking every tree again."""
        self._sums[self._training] = sums
        return []
