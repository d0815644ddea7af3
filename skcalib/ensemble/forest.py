"""Extremely randomised trees, kept in a few small arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from skcalib.data.rows import dense
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_column, by_fold, sample
from skcalib.utils.muting import muted
from skcalib.utils.parts import part
from skcalib.utils.threads import n_threads

_MOST_TREES = 200
# A whole tree has up to a split for each row, so these two limit the time and the stored size.
_MOST_ROWS, _MOST_TREES_TIMES_ROWS = 30_000, 1_500_000
# A split tries this share of the columns: at least 8, and at most 40 or their square root.
_COLUMN_SHARE, _FEWEST_COLUMNS, _MOST_COLUMNS = 0.7, 8, 40
# Predictions go by blocks of about this many numbers.
_BLOCK = 2**21


@part("forest")
@dataclass
class Forest:
    """scikit-learn's trees at a tenth of their size.

    Only splits are stored, numbered within each tree. A negative child c is a leaf, whose estimate
    is row ~c of `values`: whole trees have few distinct ones.
    """

    values: np.ndarray
    #: For each tree, its root and where its splits begin.
    roots: np.ndarray
    offsets: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, trees: list[Any], leaf_values: list[np.ndarray]) -> Self:
        """From the `tree_` of each fitted tree, and the estimates in its leaves."""
        stacked = np.ascontiguousarray(np.vstack(leaf_values), dtype=np.float32)
        as_bytes = stacked.view(f"V{stacked[0].nbytes}").ravel()
        _, first, value_rows = np.unique(as_bytes, return_index=True, return_inverse=True)
        of_trees = np.split(value_rows, np.cumsum([len(values) for values in leaf_values])[:-1])
        roots, *splits = zip(*map(_splits, trees, of_trees), strict=True)
        offsets = np.cumsum([0, *map(len, splits[0])])[:-1]
        columns, exact, children = map(np.concatenate, splits)
        # Rounded down, so that every float32 value stays on its side.
        thresholds = exact.astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
        return cls(
            stacked[first],
            np.array(roots),
            offsets,
            _compact(columns),
            thresholds,
            _compact(children),
        )

    def predict(self, inputs: Inputs) -> np.ndarray:
        """The mean of the trees' leaves."""
        n_rows, width = inputs.scaled.shape
        size = max(_BLOCK // max(width, len(self.roots) * self.values.shape[1]), 1)
        blocks = (dense(inputs.scaled[rows]) for rows in gen_batches(n_rows, size))
        return np.vstack([self.values[self._leaves(X)].mean(axis=0, dtype=float) for X in blocks])

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """Walk every tree with every row at once; the result is (trees, rows)."""
        nodes, entries = np.repeat(self.roots, len(X)), X.ravel()
        walking = np.flatnonzero(nodes >= 0)
        offsets, row_starts = self.offsets[walking // len(X)], walking % len(X) * X.shape[1]
        while len(walking):
            splits = offsets + nodes[walking]
            goes_right = entries[row_starts + self.columns[splits]] > self.thresholds[splits]
            nodes[walking] = children = self.children[2 * splits + goes_right]
            go_on = np.flatnonzero(children >= 0)
            walking, offsets, row_starts = walking[go_on], offsets[go_on], row_starts[go_on]
        return ~nodes.reshape(-1, len(X))


def fit_forest(task: Task) -> Fitted:
    """A forest on all rows. The folds share as many trees again, which only give estimates."""
    count = min(_MOST_TREES, _MOST_TREES_TIMES_ROWS // min(task.n_rows, _MOST_ROWS), task.n_rows)
    estimates = []
    for number, rows in enumerate(task.held_out, 1):
        task.report(f"fold {number} of {len(task.held_out)}")
        forest, _ = _grow(task, task.rest(rows), count // max(len(task.held_out), 2), number)
        estimates.append(forest.predict(Inputs(None, scaled=task.inputs.scaled[rows])))
    forest, importances = _grow(task, np.arange(task.n_rows), count, 0)
    return Fitted(forest, by_fold(task, estimates), by_column(task, importances))


def _grow(task: Task, rows: np.ndarray, n_trees: int, salt: int) -> tuple[Forest, np.ndarray]:
    # Slow to import, and needed only here.
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    rows, width = sample(task, rows, _MOST_ROWS, salt), task.inputs.scaled.shape[1]
    tried = np.clip(_COLUMN_SHARE * width, _FEWEST_COLUMNS, max(_MOST_COLUMNS, width**0.5))
    params = {"max_features": min(int(tried), width), "n_jobs": n_threads()}
    if task.labels is None:
        forest, y = ExtraTreesRegressor(n_trees, **params), task.targets
    else:
        forest, y = ExtraTreesClassifier(n_trees, criterion="entropy", **params), task.labels
    forest.set_params(random_state=task.seed + salt)
    with muted(message="The number of unique classes"):
        forest.fit(task.inputs.scaled[rows], y[rows], task.weights[rows])
    trees = [estimator.tree_ for estimator in forest.estimators_]
    values = [_leaf_values(tree, task, rows) for tree in trees]
    return Forest.of(trees, values), forest.feature_importances_


def _leaf_values(tree: Any, task: Task, rows: np.ndarray) -> np.ndarray:
    values = tree.value[tree.children_left < 0].reshape(tree.n_leaves, -1)
    if task.labels is None:
        return values
    # The tree's rows may lack some classes.
    chances = np.zeros((len(values), task.targets.shape[1]), dtype=np.float32)
    chances[:, np.flatnonzero(np.bincount(task.labels[rows]))] = values
    return chances


def _splits(tree: Any, value_rows: np.ndarray) -> tuple[Any, ...]:
    """A tree's root, and the columns, thresholds and pairs of children of its splits."""
    is_split = tree.children_left >= 0
    numbers = np.cumsum(is_split) - 1
    numbers[~is_split] = ~value_rows
    children = numbers[np.column_stack([tree.children_left, tree.children_right])[is_split]]
    return numbers[0], tree.feature[is_split], tree.threshold[is_split], children.ravel()


def _compact(integers: np.ndarray) -> np.ndarray:
    return integers.astype(np.min_scalar_type(-np.abs(integers).max(initial=0) - 1))
