"""Fitted boosted trees."""

import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from skcalib.boosting.walk import SPLIT, FlatTrees
from skcalib.utils.extras import require
from skcalib.utils.parts import part

# The bits of LightGBM's `decision_type`.
_IS_CATEGORICAL, _GAPS_LEFT, _SAW_GAPS = 1, 2, 8


@part("trees")
@dataclass
class Trees:
    """The mean of some LightGBM models, grown for `rounds` rounds."""

    boosters: list[Any]
    rounds: int

    @classmethod
    def cut(cls, boosters: list[Any], sizes: list[int], rounds: int) -> Self:
        """The first `sizes` iterations of some models, without their training data."""
        # LightGBM reads a size of 0 as all. One that could never split holds one empty tree.
        pairs = zip(boosters, sizes, strict=True) if rounds else ()
        return cls([_booster(b.model_to_string(num_iteration=max(n, 1))) for b, n in pairs], rounds)

    def sums(self, X: Any) -> Any:
        """The (n, width) sums of the trees, or a column of zeros if there are none."""
        return self.flat.sums(X) if self.boosters else np.zeros((X.shape[0], 1))

    @cached_property
    def flat(self) -> FlatTrees:
        """The trees of all the models, read from LightGBM's text format."""
        text = "".join(booster.model_to_string() for booster in self.boosters)

        def field(name: str, dtype: type = np.int64) -> np.ndarray:
            lines = re.findall(f"\n{name}=(.*)", text)
            return np.fromstring(" ".join(lines).strip(), dtype, sep=" ")

        n_leaves, kinds = field("num_leaves"), field("decision_type")
        first_leaves = np.cumsum(n_leaves) - n_leaves
        first_splits = first_leaves - np.arange(len(n_leaves))
        tree = np.repeat(np.arange(len(n_leaves)), n_leaves - 1)[:, None]
        children = np.column_stack([field("left_child"), field("right_child")])
        splits = np.zeros(len(tree), SPLIT)
        splits["children"] = children + np.where(
            children < 0, -first_leaves[tree], first_splits[tree]
        )
        splits["column"], splits["threshold"] = field("split_feature"), field("threshold", float)
        # Where training saw no gap, LightGBM reads one as 0.
        splits["gaps_right"] = np.where(
            kinds & _SAW_GAPS, kinds & _GAPS_LEFT == 0, splits["threshold"] < 0
        )
        # Each tree's boundaries rise from 0. Its sets are in the order of their splits.
        words = np.diff(field("cat_boundaries"))
        words, by_category = words[words > 0], np.flatnonzero(kinds & _IS_CATEGORICAL)
        splits["categories"][by_category] = 1 + np.cumsum(words) - words
        splits["threshold"][by_category] = 32 * words
        width = self.boosters[0].num_model_per_iteration()
        return FlatTrees(
            np.where(n_leaves > 1, first_splits, ~first_leaves),
            splits,
            field("leaf_value", float)[:, None] / len(self.boosters),
            np.arange(len(n_leaves)) % width,
            width,
            np.r_[0, field("cat_threshold")],
        )

    def gains(self) -> Any:
        """Each column's total gain, or 0 if there are no trees."""
        return sum(booster.feature_importance("gain") for booster in self.boosters)

    def to_state(self) -> dict[str, Any]:
        """LightGBM's own text format, which its later releases read. It compresses to a third."""
        texts = [zlib.compress(booster.model_to_string().encode(), 3) for booster in self.boosters]
        return {"texts": texts, "rounds": self.rounds}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The reverse of `to_state`."""
        texts = (zlib.decompress(text).decode() for text in state["texts"])
        return cls([_booster(text) for text in texts], state["rounds"])


def _booster(text: str) -> Any:
    return require("lightgbm", "boosting").Booster(model_str=text)
