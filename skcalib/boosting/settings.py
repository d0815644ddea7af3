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
# Below this many rows, coarse bins lose nothing and save time.
_FINE_BINS_FROM = 2_000
# No leaf moves a logit or a score further, however little curvature it has.
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Settings:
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

    def lightgbm_params(self, task: Task) -> dict[str, Any]:
        """The same in LightGBM's words, for an objective of our own."""
        n_rows, n_columns = task.inputs.table.shape
        share = 1.0 if n_columns < _FEW_COLUMNS else min(0.5, _COLUMNS_PER_ROOT / n_columns**0.5)
        return {
            "objective": "none",
            "metric": "none",
            "learning_rate": self.learning_rate,
            "num_leaves": self.max_leaf_nodes,
            "min_data_in_leaf": max(min(self.min_samples_leaf, n_rows // 10), 1),
            "lambda_l2": self.l2_regularization,
            "feature_fraction": share if self.max_features == "auto" else self.max_features,
            "bagging_fraction": np.clip(_FEWEST_SAMPLED_ROWS / n_rows, self.subsample, 1.0),
            "bagging_freq": 1,
            "max_bin": 63 if n_rows < _FINE_BINS_FROM else 255,
            "min_data_in_bin": 1,
            "min_data_per_group": 10,
            "max_delta_step": _LONGEST_STEP,
            "deterministic": True,
            "force_row_wise" if sparse.issparse(task.inputs.table) else "force_col_wise": True,
        }
