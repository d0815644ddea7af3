"""A weighted sample that stands for a very large training set."""

from dataclasses import dataclass

import numpy as np

from skcalib.data.training_set import TrainingSet

THIN_FROM = 250_000
_THIN_TO = 100_000


@dataclass(frozen=True)
class Thinned(TrainingSet):
    """Distinct rows, each with its costs divided by its chance of being drawn."""

    #: The rows' numbers in the whole set.
    origin: np.ndarray
    #: How many times noisier its mean cost is, in variance; alpha should be as much larger.
    dilution: float
    whole_size: float

    @property
    def sample_size(self) -> float:
        return self.whole_size / self.dilution


def thinned(data: TrainingSet, seed: int) -> Thinned:
    """Favour rows with much at stake and rows whose best action is rare, but give all a chance."""
    distinct = data.distinct
    costs = distinct.merge(data.costs)
    stakes, best = costs.sum(axis=0) + 1e-300, costs.argmin(axis=0)
    rarity = 1 / np.bincount(best)[best]
    shares = 0.6 * stakes / stakes.sum() + 0.1 * rarity / rarity.sum() + 0.3 / len(distinct)
    chances = np.minimum(_THIN_TO * shares, 1.0)
    drawn = np.flatnonzero(distinct.draws(seed) < chances)
    drawn = drawn[np.argsort(distinct.first[drawn])]
    origin, squares = distinct.first[drawn], np.square(stakes / stakes.max())
    return Thinned(
        rows=data.rows.subset(origin),
        weights=(distinct.merge(data.weights) / chances)[drawn],
        hashes=data.hashes[origin],
        costs=np.ascontiguousarray(costs[:, drawn] / chances[drawn]),
        cost_unit=data.cost_unit,
        origin=origin,
        dilution=float((squares / chances).sum() / squares.sum()),
        whole_size=data.sample_size,
    )
