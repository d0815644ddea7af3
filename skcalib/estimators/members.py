"""The members of the ensemble, and the task that they are given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from skcalib.data.classes import find_classes
from skcalib.ensemble.scaling import SPARSE_ROW_SQUARE
from skcalib.estimators.boosting import SimplexBoostingClassifier
from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.utils.extras import require
from skcalib.utils.threads import n_threads

_WIDEST_METRIC = 500
_MOST_CLASSES = 60


@dataclass(frozen=True)
class Task:
    """The costs as every member sees them, free of the user's labels and units.

    When the table has few distinct rows, those act as classes, however the costs were stated.
    """

    y: np.ndarray
    cost_matrix: Any
    weights: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, weights: np.ndarray, held_out: list[np.ndarray]) -> "Task":
        classes = find_classes(table, max(_MOST_CLASSES, table.shape[1]))
        # A classifier needs two classes outside every fold.
        if classes is None or not all(np.ptp(np.delete(classes.labels, rows)) for rows in held_out):
            return cls(table, "precomputed", weights)
        # Numbered after the actions, since these classes are not those actions.
        first = table.shape[1]
        matrix = {label: dict(enumerate(row)) for label, row in enumerate(classes.costs, first)}
        return cls(classes.labels + first, matrix, weights)

    @property
    def has_classes(self) -> bool:
        return self.y.ndim == 1


def templates(task: Task, view: Any, phi: Any, categorical: list[int], seed: int) -> dict[str, Any]:
    """The unfitted members. Boosted ones read the raw table, and the others its scaled `view`."""
    from sklearn.ensemble import ExtraTreesRegressor  # Slow to import, and needed only here.

    (n_rows, width), is_sparse = view.shape, not isinstance(view, np.ndarray)
    common = {"cost_matrix": task.cost_matrix, "random_state": seed}
    trees: dict[str, Any] = {
        "categorical_features": categorical or None,
        "init": "constant",
        "n_estimators": 300,
        "n_iter_no_change": 40,
    }
    kernel: dict[str, Any] = {"tol": 1e-2, "max_iter": 100}
    forest = ExtraTreesRegressor(
        n_estimators=200 if n_rows < 10_000 else 100,
        max_features="sqrt" if width > 200 else 0.5 if width >= 8 else 1.0,
        # Whole trees on many rows would make the model hundreds of megabytes.
        max_leaf_nodes=8_000 if n_rows > 8_000 else None,
        n_jobs=n_threads(),
        random_state=seed,
    )
    linear = Ridge(alpha=SPARSE_ROW_SQUARE if is_sparse else width)
    members = {
        "boosting": SimplexBoostingClassifier(phi, **trees, **common),
        "kernel": CostSensitiveLLWClassifier(**kernel, **common),
        "forest": PlugInCostClassifier(forest, cost_matrix=task.cost_matrix),
    }
    if not is_sparse and 1 < width <= _WIDEST_METRIC:
        members["metric_kernel"] = CostSensitiveLLWClassifier(learn_metric=True, **kernel, **common)
    if task.has_classes:
        linear = LogisticRegression(max_iter=200)
        probabilities = require("lightgbm", "boosting").LGBMClassifier(
            n_estimators=120,
            min_child_samples=max(min(10, n_rows // 10), 1),
            reg_lambda=0.1,
            max_delta_step=4.0,
            colsample_bytree=min(0.5, 7 / np.sqrt(width)) if width >= 8 else 1.0,
            n_jobs=n_threads(),
            random_state=seed,
            deterministic=True,
            verbosity=-1,
            **{"force_row_wise" if is_sparse else "force_col_wise": True},
        )
        members["class_boosting"] = PlugInCostClassifier(
            probabilities, cost_matrix=task.cost_matrix
        )
    if not is_sparse:
        members["random_boosting"] = SimplexBoostingClassifier(
            "exponential", extra_trees=1.0, l2_regularization=0.01, **trees, **common
        )
    return members | {"linear": PlugInCostClassifier(linear, cost_matrix=task.cost_matrix)}
