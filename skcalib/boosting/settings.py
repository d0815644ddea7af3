"""How boosted trees grow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skcalib.data.task import Task

# With fewer columns, hiding half of them from a tree would hide their interactions too.
_FEW_COLUMNS = 8
# A tree sees at most this many times the square root of the number of columns.
_COLUMNS_PER_ROOT = 7
# A subsample is never smaller than this, or its trees would have nothing to split.
_FEWEST_SAMPLED_ROWS = 35
# No leaf moves a logit or a score further, however little curvature it has.
_LONGEST_STEP = 2.0
# The work of a round on all folds together, in rows × trees × columns seen. Beyond it, the folds
# are fewer. However small, a tree takes as long to make and store as the second number.
_AFFORDABLE_WORK, _LEAST_WORK = 5e6, 3e4
# LightGBM ignores a category with fewer rows than its `cat_smooth`, whatever they show.
_CAUTIOUS = {"cat_smooth": 10, "min_data_per_group": 10}
_TRUSTING = {"cat_smooth": 0.5, "min_data_per_group": 1, "cat_l2": 0.1, "max_cat_threshold": 128}


@dataclass(frozen=True)
class TreeSettings:
    """The parameters of `SimplexBoostingClassifier` that shape the trees."""

    n_estimators: int = 500
    learning_rate: float = 0.15
    max_leaf_nodes: int = 31
    min_samples_leaf: int = 5
    l2_regularization: float = 0.03
    max_features: float | str = "auto"
    subsample: float = 0.7
    extra_trees: float = 0.5
    n_iter_no_change: int = 30
    #: Whether to split on rare categories. Held-out rows decide it, not the user.
    trusts_rare_categories: bool = False

    def affordable_folds(self, task: Task) -> int:
        """How many folds can have a model each: few with very many classes or columns."""
        work = task.n_rows * task.inputs.table.shape[1] * self._column_share(task)
        return max(int(_AFFORDABLE_WORK / max(work, _LEAST_WORK) / len(task.mean)), 1)

    def lightgbm_params(self, task: Task) -> dict[str, Any]:
        """The same in LightGBM's words, for an objective of our own."""
        n_rows = task.n_rows
        return {
            "objective": "none",
            "metric": "none",
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaf_nodes,
            "min_data_in_leaf": max(min(self.min_samples_leaf, n_rows // 10), 1),
            "lambda_l2": self.l2_regularization,
            "feature_fraction": self._column_share(task),
            "bagging_fraction": np.clip(_FEWEST_SAMPLED_ROWS / n_rows, self.subsample, 1.0),
            "bagging_freq": 1,
            "min_data_in_bin": 1,
            **(_TRUSTING if self.trusts_rare_categories else _CAUTIOUS),
            "max_delta_step": _LONGEST_STEP,
            "deterministic": True,
            "force_row_wise" if sparse.issparse(task.inputs.table) else "force_col_wise": True,
        }

    def _column_share(self, task: Task) -> float:
        if self.max_features != "auto":
            return float(self.max_features)
        n_columns = task.inputs.table.shape[1]
        return 1.0 if n_columns < _FEW_COLUMNS else min(0.5, _COLUMNS_PER_ROOT / n_columns**0.5)
