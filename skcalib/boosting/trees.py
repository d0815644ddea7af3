"""Fitted boosted trees."""

import zlib
from dataclasses import dataclass
from typing import Any, Self

from skcalib.utils.extras import require
from skcalib.utils.parts import part
from skcalib.utils.threads import n_threads

# Waking LightGBM's threads takes longer than predicting this many rows.
_ROWS_FOR_THREADS = 16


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
        """The (n, width) sums of the trees, or 0 if there are none."""
        threads = 1 if X.shape[0] < _ROWS_FOR_THREADS else n_threads()
        each = (b.predict(X, raw_score=True, num_threads=threads) for b in self.boosters)
        return sum(sums.reshape(X.shape[0], -1) / len(self.boosters) for sums in each)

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
