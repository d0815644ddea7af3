"""Fitted boosted trees."""

import zlib
from dataclasses import dataclass
from typing import Any

from skcalib.utils.extras import require

# Waking LightGBM's threads takes longer than predicting this many rows.
_ROWS_FOR_THREADS = 16


@dataclass
class Trees:
    """The mean of some LightGBM models of `rounds` rounds each. It is part of the stored format."""

    boosters: list[Any]
    rounds: int

    @classmethod
    def cut(cls, boosters: list[Any], rounds: int) -> "Trees":
        """The first rounds of some models, without their training data."""
        texts = (booster.model_to_string(num_iteration=rounds) for booster in boosters)
        return cls([_booster(text) for text in texts] if rounds else [], rounds)

    def sums(self, X: Any) -> Any:
        """The (n, width) sums of the trees, or 0 if there are none."""
        threads = {"num_threads": 1} if X.shape[0] < _ROWS_FOR_THREADS else {}
        each = (booster.predict(X, raw_score=True, **threads) for booster in self.boosters)
        return sum(sums.reshape(X.shape[0], -1) / len(self.boosters) for sums in each)

    def gains(self) -> Any:
        """Each column's total gain, or 0 if there are no trees."""
        return sum(booster.feature_importance("gain") for booster in self.boosters)

    def __getstate__(self) -> dict[str, Any]:
        # LightGBM stores its models as text, which shrinks to a third.
        texts = [zlib.compress(booster.model_to_string().encode(), 3) for booster in self.boosters]
        return {"texts": texts, "rounds": self.rounds}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.boosters = [_booster(zlib.decompress(text).decode()) for text in state["texts"]]
        self.rounds = state["rounds"]


def _booster(text: str) -> Any:
    return require("lightgbm", "boosting").Booster(model_str=text)
