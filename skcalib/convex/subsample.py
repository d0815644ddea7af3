"""A weighted sample that stands for a larger training set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skcalib.data.training_set import TrainingSet

# The shares of a sample that go by a row's stakes, by the rarity of its best action, and evenly.
# The first gives the least variance; the others keep cheap and rare rows from being left out.
_BY_STAKES, _BY_RARITY, _EVENLY = 0.6, 0.1, 0.3


@dataclass(frozen=True)
class Subsample(TrainingSet):
    """Distinct rows, each with its costs and weight divided by its chance of being drawn."""

    #: The rows' numbers in the whole set.
    origin: np.ndarray
    #: How many times the variance of its mean cost is the whole set's; alpha scales with that.
    design_effect: float
    whole_size: float
    whole_share: float

    @property
    def sample_size(self) -> float:
        return self.whole_size / self.design_effect

    @cached_property
    def effective_share(self) -> float:
        return self.whole_share


def subsample(data: TrainingSet, size: int, seed: int) -> Subsample:
    """At most about `size` rows, favouring those with much at stake or a rare best action."""
    distinct = data.distinct
    costs = distinct.merge(data.costs)
    stakes, best = costs.sum(axis=0) + 1e-300, costs.argmin(axis=0)
    rarity = 1 / np.bincount(best)[best]
    shares = _BY_STAKES * stakes / stakes.sum() + _BY_RARITY * rarity / rarity.sum()
    chances = np.minimum(size * (shares + _EVENLY / len(distinct)), 1.0)
    if len(distinct) <= size:
        chances[:] = 1.0
    drawn = np.flatnonzero(distinct.draws(seed) < chances)
    drawn = drawn[np.argsort(distinct.first[drawn])]
    origin, squares = distinct.first[drawn], np.square(stakes / stakes.max())
    return Subsample(
        rows=data.rows.subset(origin),
        weights=(distinct.merge(data.weights) / chances)[drawn],
        hashes=data.hashes[origin],
        costs=np.ascontiguousarray(costs[:, drawn] / chances[drawn]),
        cost_unit=data.cost_unit,
        origin=origin,
        design_effect=float((squares / chances).sum() / squares.sum()),
        whole_size=data.sample_size,
        whole_share=data.effective_share,
    )
