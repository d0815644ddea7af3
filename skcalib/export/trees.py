"""Trees as a TreeEnsemble node."""

from typing import Any

import numpy as np

from skcalib.boosting.walk import FlatTrees
from skcalib.export.functions import by_blocks, take
from skcalib.export.graph import ML
from skcalib.export.tensor import Tensor

_AT_MOST, _IS_MEMBER = 0, 6


def tree_sums(trees: FlatTrees, X: Any) -> Any:
    """`FlatTrees.sums`, in a graph."""
    is_stump, n_values = trees.roots < 0, trees.values.shape[1]
    start = np.zeros(trees.width)
    places = trees.outputs[is_stump, None] + np.arange(n_values)
    np.add.at(start, places, trees.values[~trees.roots[is_stump]])
    if is_stump.all():
        return np.zeros_like(X[:, :1], float) + start
    roots, X = trees.roots[~is_stump], X[:, trees.columns].astype(np.float64)
    children = trees.splits["children"]
    # A tree's splits follow its root. Leaves may share their values, but not in the graph.
    owners = np.searchsorted(roots, np.nonzero(children < 0)[0], "right") - 1
    leaves = ~children[children < 0]
    if n_values == 1:
        outputs = trees.outputs[~is_stump][owners]
        return start + _walk(trees, roots, X, outputs, trees.values[leaves, 0], trees.width)

    def of_block(block: Tensor) -> Tensor:
        # A leaf adds to one output only, so each tree gives the number of its row of values.
        found = _walk(trees, roots, block, owners, 1.0 * leaves, len(roots))
        return take(trees.values, found.astype(np.int64)).sum(axis=1)

    return start + by_blocks(of_block, X, len(roots))


def _walk(trees: FlatTrees, roots: Any, X: Any, outputs: Any, values: Any, width: int) -> Tensor:
    splits, is_leaf = trees.splits, trees.splits["children"] < 0
    children = np.where(is_leaf, np.cumsum(is_leaf).reshape(-1, 2) - 1, splits["children"])
    by_category, members = splits["categories"] > 0, []
    for split in splits[by_category]:
        words = trees.bit_sets[split["categories"] :][: int(split["threshold"]) // 32]
        bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
        members += [*np.flatnonzero(bits), np.nan]
    return X.apply(
        "TreeEnsemble",
        X,
        domain=ML,
        like=np.zeros((1, width)),
        n_targets=width,
        tree_roots=roots.tolist(),
        nodes_featureids=splits["column"].tolist(),
        nodes_modes=np.where(by_category, _IS_MEMBER, _AT_MOST).astype(np.uint8),
        nodes_splits=splits["threshold"].copy(),
        nodes_missing_value_tracks_true=(1 * ~(splits["gaps_right"] | by_category)).tolist(),
        nodes_truenodeids=children[:, 0].tolist(),
        nodes_trueleafs=(1 * is_leaf[:, 0]).tolist(),
        nodes_falsenodeids=children[:, 1].tolist(),
        nodes_falseleafs=(1 * is_leaf[:, 1]).tolist(),
        leaf_targetids=outputs.tolist(),
        leaf_weights=values,
        membership_values=np.array(members) if members else None,
    )
