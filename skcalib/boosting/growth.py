"""Growing LightGBM models in step, one without each set of held-out rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from skcalib.boosting.objectives import Objective
from skcalib.boosting.settings import TreeSettings
from skcalib.data.task import Task
from skcalib.utils.extras import require
from skcalib.utils.threads import n_threads, serial_blas

_ROUNDS_PER_CHECK = 10


def boost(
    task: Task,
    settings: TreeSettings,
    objective: Objective,
    starts: list[np.ndarray],
    should_stop: Callable[[int, list[np.ndarray], list[int]], bool],
) -> list[Any]:
    """Grow a model without each of `task.left_out`, from the matching (n, width) start.

    At first and every few rounds, `should_stop` sees their number, each model's values on all rows,
    and its number of iterations, which leaves out the rounds that found no split.
    """
    threads = n_threads()
    # Separate models use the cores better than LightGBM's threads within one small model.
    workers = min(threads, len(starts))
    models = [
        _Growing(task, settings, objective, start, rows, number, threads // workers)
        for number, (start, rows) in enumerate(zip(starts, task.left_out, strict=True))
    ]
    with serial_blas(), ThreadPoolExecutor(workers) as pool:
        # A lone model stays on this thread: a second team of OpenMP threads runs many times slower.
        each = pool.map if workers > 1 else map
        checks = [0, *range(0, settings.n_estimators, _ROUNDS_PER_CHECK), settings.n_estimators]
        for rounds in starmap(range, pairwise(checks)):
            values = list(each(_Growing.grow, models, [rounds] * len(models)))
            if should_stop(rounds.stop, values, [m.booster.current_iteration() for m in models]):
                break
    # LightGBM's log level belongs to the thread, so the user's next fit would be silent too.
    models[0].booster.predict(task.inputs.table[:1], raw_score=True, verbosity=1, num_threads=1)
    return [model.booster for model in models]


class _Growing:
    def __init__(
        self,
        task: Task,
        settings: TreeSettings,
        objective: Objective,
        start: np.ndarray,
        held_out: np.ndarray,
        number: int,
        threads: int,
    ) -> None:
        lightgbm, X = require("lightgbm", "boosting"), task.inputs.table
        self._training = task.rest(held_out)
        self._held_out = held_out
        self._held_out_X = X[held_out]
        self._derivatives = objective.derivatives_on(self._training)
        self._start, self._values = np.asfortranarray(start[self._training]), start
        self._random_share, self._seed = settings.extra_trees, task.seed + number
        # LightGBM keeps its log level for each thread, and resets its thread count on every call.
        self._every_call = {"verbosity": -1, "num_threads": threads}
        params = settings.lightgbm_params(task) | self._every_call
        params |= {"num_class": start.shape[1], "seed": self._seed}
        rows = lightgbm.Dataset(
            X[self._training],
            np.zeros(len(self._training)),
            categorical_feature=task.categorical or "auto",
            params=params,
        )
        self.booster = lightgbm.Booster(params, rows)
        # LightGBM raises instead of growing empty trees when no column varies.
        self._can_split = any(rows.feature_num_bin(j) > 1 for j in range(rows.num_feature()))

    def grow(self, rounds: range) -> np.ndarray:
        before, share = self.booster.current_iteration(), self._random_share
        for number in rounds if self._can_split else ():
            is_random = int((number + 1) * share) > int(number * share)
            # Setting any parameter restarts the random thresholds, so each round needs a seed.
            seed = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0] >> 2)
            self.booster.reset_parameter(
                {"extra_trees": is_random, "extra_seed": seed, **self._every_call}
            )
            self.booster.update(fobj=self._flat_derivatives)
        if self.booster.current_iteration() > before:
            self._values = np.array(self._values)
            self.booster.eval_train(self._note_training_values)
            if len(self._held_out):
                self._values[self._held_out] += self.booster.predict(
                    self._held_out_X, raw_score=True, start_iteration=before, **self._every_call
                ).reshape(len(self._held_out), -1)
        return self._values

    def _flat_derivatives(self, sums: np.ndarray, _: Any) -> list[np.ndarray]:
        return [each.ravel(order="F") for each in self._derivatives(self._plus_start(sums))]

    def _plus_start(self, sums: np.ndarray) -> np.ndarray:
        return self._start + sums.reshape(self._start.shape)

    def _note_training_values(self, sums: np.ndarray, _: Any) -> list[Any]:
        """A metric is LightGBM's public way to see them without walking every tree again."""
        self._values[self._training] = self._plus_start(sums)
        return []
