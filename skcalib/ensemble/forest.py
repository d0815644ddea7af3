"""Extremely randomised trees, kept in a few small arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from skcalib.boosting.walk import SPLIT, FlatTrees
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.member import Fitted, by_column, by_fold, in_threads, sample
from skcalib.utils.muting import muted
from skcalib.utils.parts import part

_MOST_TREES = 150
# A whole tree has up to a split for each row, so these two limit the time and the stored size.
_MOST_ROWS, _MOST_TREES_TIMES_ROWS = 30_000, 1_500_000
# A split tries this share of the columns: at least 8, and at most 40 or their square root.
_COLUMN_SHARE, _FEWEST_COLUMNS, _MOST_COLUMNS = 0.7, 8, 40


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
    def of(cls, trees: Sequence[Any], leaf_values: Sequence[np.ndarray]) -> Self:
        """From the `tree_` of each fitted tree, and the estimates in its leaves."""
        stacked = np.ascontiguousarray(np.vstack(leaf_values), dtype=np.float32)
        as_bytes = stacked.view(f"V{stacked[0].nbytes}").ravel()
        _, first, value_rows = np.unique(as_bytes, return_index=True, return_inverse=True)
        of_trees = np.split(value_rows, np.cumsum([len(values) for values in leaf_values])[:-1])
        roots, *splits = zip(*map(_splits, trees, of_trees, strict=True), strict=True)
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
        return self.flat.sums(inputs.scaled) / len(self.roots)

    @cached_property
    def flat(self) -> FlatTrees:
        """The trees, with their splits numbered throughout."""
        splits, children = np.zeros(len(self.columns), SPLIT), self.children.reshape(-1, 2)
        firsts = np.repeat(self.offsets, np.diff(self.offsets, append=len(splits)))
        splits["children"] = children + (children >= 0) * firsts[:, None]
        splits["column"], splits["threshold"] = self.columns, self.thresholds
        roots = self.roots + (self.roots >= 0) * self.offsets
        return FlatTrees(roots, splits, self.values, np.zeros_like(roots), self.values.shape[1])


def fit_forest(task: Task, tables: Sequence[np.ndarray] = ()) -> Fitted:
    """Each fold's trees estimate its rows, and then take those into their leaves.

    That does nearly as well as a second forest on all rows, in half the time. A tree needs every
    action's cost, so for a log each fold gets one of the completed `tables`.
    """
    count = min(_MOST_TREES, _MOST_TREES_TIMES_ROWS // min(task.n_rows, _MOST_ROWS), task.n_rows)
    grown, estimates = [], []
    for number, held_out in enumerate(task.left_out):
        task.report(f"fold {number + 1} of {len(task.left_out)}")
        taught = replace(task, costs=tables[number]) if tables else task
        own = _grow(taught, held_out, max(count // len(task.left_out), 1), number)
        estimates.append(np.mean([estimate for _, _, estimate in own], axis=0))
        grown += own
    trees, values, _ = zip(*grown, strict=True)
    importances = by_column(task, np.sum([tree.compute_feature_importances() for tree in trees], 0))
    return Fitted(Forest.of(trees, values), by_fold(task, estimates), importances)


def _grow(task: Task, held_out: np.ndarray, n_trees: int, salt: int) -> list[tuple[Any, ...]]:
    """Each tree, the means in its leaves, and its estimates before it took in the held-out rows."""
    rows, width = sample(task, task.rest(held_out), _MOST_ROWS, salt), task.inputs.scaled.shape[1]
    tried = np.clip(_COLUMN_SHARE * width, _FEWEST_COLUMNS, max(_MOST_COLUMNS, width**0.5))
    both = np.r_[rows, held_out]
    X_both, X, weights = task.inputs.scaled[both], task.inputs.scaled[rows], task.weights[both]
    X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    make, y = ExtraTreeRegressor, task.targets[rows]
    if task.labels is not None:
        make, y = partial(ExtraTreeClassifier, criterion="entropy"), task.labels[rows]
    targets = np.c_[task.targets[both], np.ones(len(both))] * weights[:, None]

    def leaf_means(leaves: np.ndarray) -> np.ndarray:
        n = len(leaves)
        sums = sparse.csc_array((np.ones(n), leaves, np.arange(n + 1))) @ targets[:n]
        return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)

    def grow(seed: int) -> tuple[Any, ...]:
        # Tree by tree: scikit-learn's forest takes as long to set up a small one as to grow it.
        with config_context(skip_parameter_validation=True), muted(message="The number of unique"):
            model = make(max_features=min(int(tried), width), random_state=seed)
            tree = model.fit(X, y, weights[: len(rows)], check_input=False).tree_
        leaves = np.cumsum(tree.children_left < 0)[model.apply(X_both, check_input=False)] - 1
        return tree, leaf_means(leaves), leaf_means(leaves[: len(rows)])[leaves[len(rows) :]]

    return in_threads(grow, np.random.SeedSequence([task.seed, salt]).generate_state(n_trees))


def _splits(tree: Any, value_rows: np.ndarray) -> tuple[Any, ...]:
    """A tree's root, and the columns, thresholds and pairs of children of its splits."""
    is_split = tree.children_left >= 0
    numbers = np.cumsum(is_split) - 1
    numbers[~is_split] = ~value_rows
    children = numbers[np.column_stack([tree.children_left, tree.children_right])[is_split]]
    return numbers[0], tree.feature[is_split], tree.threshold[is_split], children.ravel()


def _compact(integers: np.ndarray) -> np.ndarray:
    return integers.astype(np.min_scalar_type(-np.abs(integers).max(initial=0) - 1))
