"""Features of sum-zero scores, from which a linear model learns probabilities or costs.

Such scores fix the costs only up to a factor for each row, and the hinge's not even so far.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcalib.data.examples import Examples
from skcalib.estimates.refitting import refits
from skcalib.models.layers import ends_frozen, unwrap
from skcalib.utils.compat import take_rows
from skcalib.utils.parts import part

#: Enough to compare the mean and spread of two models' scores.
_ROWS_TO_ALIGN = 1_000
_N_KNOTS = 5


@part("score_features")
@dataclass(frozen=True)
class ScoreFeatures:
    """Each score standardised, then its quadratic B-splines: the link to costs depends on φ."""

    model: Any
    mean: np.ndarray
    deviation: np.ndarray
    #: The first and the last of each score's evenly spaced knots.
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, model: Any, scores: np.ndarray) -> Self:
        """For a fitted model, from the scores of unseen rows."""
        low, high = scores.min(axis=0), scores.max(axis=0)
        return cls(
            model, scores.mean(axis=0), np.where(high > low, scores.std(axis=0), 1), low, high
        )

    def of_rows(self, X: Any) -> np.ndarray:
        """The features of these rows."""
        return self.of_scores(_scores(self.model, X))

    def of_scores(self, scores: np.ndarray) -> np.ndarray:
        """The features of these scores. Beyond the knots, the splines are constant."""
        span = np.where(self.high > self.low, self.high - self.low, np.inf)
        position = np.clip((scores - self.low) / span, 0, 1) * (_N_KNOTS - 1)
        distance = np.abs(position[:, :, None] + 0.5 - np.arange(_N_KNOTS + 1))
        splines = np.where(
            distance < 0.5, 0.75 - distance**2, np.maximum(1.5 - distance, 0) ** 2 / 2
        )
        splines = splines.reshape(-1, len(self.mean) * (_N_KNOTS + 1))
        return np.hstack([(scores - self.mean) / self.deviation, splines])


def held_out_scores(model: Any, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Some of the training rows, and their scores from clones of the model that left them out."""
    if ends_frozen(model):
        estimator, features = unwrap(model, examples.X)
        if estimator.has_seen(features, examples.y):
            raise ValueError(
                f"The scores of {type(estimator).__name__} need a map to become costs, which must "
                "be learnt on new rows, and these are in the frozen estimator's training data. "
                "Pass other rows, or leave it unfrozen."
            )
        return np.arange(len(examples.table)), _scores(model, examples.X)
    rows, scores = [], []
    for refit in refits(model, examples, examples.y, examples.costs):
        if len(refit.test):
            shared = refit.train[:: 1 + len(refit.train) // _ROWS_TO_ALIGN]
            unseen, seen = (_scores(refit.model, refit.features(r)) for r in (refit.test, shared))
            scores.append(_aligned(unseen, seen, _scores(model, take_rows(refit.X, shared))))
        if len(refit.kept):
            scores.append(_scores(model, take_rows(refit.X, refit.kept)))
        rows += [refit.test, refit.kept]
    return np.concatenate(rows), np.vstack(scores)


def _scores(model: Any, X: Any) -> np.ndarray:
    estimator, features = unwrap(model, X)
    # Rounded, since a map would magnify the last digits of scores that do not really vary.
    return np.asarray(estimator.sum_zero_scores(features), dtype=np.float32).astype(np.float64)


def _aligned(scores: np.ndarray, own: np.ndarray, final: np.ndarray) -> np.ndarray:
    """A fold's scores on the scale of the final model's, from rows that both were fitted on.

    A fold's intercept falls as its held-out rows gain a class, which the map would learn.
    """
    spread, wanted = (np.sqrt(each.var(axis=0).sum()) for each in (own, final))
    return final.mean(axis=0) + (scores - own.mean(axis=0)) * (wanted / spread if spread else 0.0)
