"""How far inside a limit a rule is, judged from a model's forecasts for labelled rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit, ndtri

from skcalib.decisions.limit import MaxRate
from skcalib.decisions.pricing import without_noise

# A floor on probabilities, so that a large multiplier can move a row whose estimate is 0.
_LEAST_PROBABILITY = 1e-6
# The model's estimate of a miss rate is a prior worth this many rows, which keeps the margin
# growing once the labelled rows show no miss.
_MODEL_ROWS = 5


@dataclass(frozen=True)
class Forecasts:
    """A model's forecasts for rows that it was not fitted on, with their labels and weights.

    `costs` is (n, K), infinite where an action is ruled out. `labels` index the columns of
    `probabilities`; when no limit names a truth, one column of ones will do.
    """

    costs: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    shares: np.ndarray
    #: The mask of `Subgroups.members`, if any limit has subgroups.
    members: np.ndarray | None = None

    def rows_of(self, max_rate: MaxRate) -> np.ndarray | slice:
        """The rows of a limit's subgroup."""
        mask = self.mask_of(max_rate)
        return slice(None) if mask is None else np.flatnonzero(mask)

    def mask_of(self, max_rate: MaxRate) -> np.ndarray | None:
        """The same as a mask; None for everyone."""
        if self.members is None or not max_rate.subgroup:
            return None
        return self.members[:, max_rate.subgroup]

    def decide(self, penalty: np.ndarray) -> np.ndarray:
        """The column of each row under these `penalties`."""
        return (self.costs + penalties(self.probabilities, self.members, penalty)).argmin(axis=1)


def penalties(probabilities: np.ndarray, members: Any, matrices: np.ndarray) -> np.ndarray:
    """What is added to each row's costs by everyone's matrix, and by those of its subgroups."""
    added = probabilities @ matrices[0]
    for subgroup in np.flatnonzero(matrices[1:].any(axis=(1, 2))) + 1:
        rows = members[:, subgroup]
        added[rows] += probabilities[rows] @ matrices[subgroup]
    return without_noise(added)


@dataclass(frozen=True)
class Gauge:
    """One limit's margin: how safely a rule would pass its test, in standard errors.

    At a margin of 0 it would pass half of the time. Margins are measured in log odds, so that they
    keep growing as a rate nears 0.
    """

    max_rate: MaxRate
    #: The rows of its subgroup, to which the arrays below belong.
    rows: np.ndarray | slice
    #: Each row's chance of the limit's truth, by the model.
    chance: np.ndarray
    #: What each row adds to the events and to the trials if it takes one of the limit's actions.
    per_row: np.ndarray
    #: The events and trials when no row does.
    base: np.ndarray
    #: The held-out sample's size over the tuning sample's.
    scale: float
    #: The test's critical value, and the standard error of both samples over that of the test's.
    critical: float
    noise: float

    @classmethod
    def of(cls, max_rate: MaxRate, rows: Forecasts, scale: float = 1.0, error: float = 0.5) -> Self:
        """The gauge for a test on `scale` times as many rows, at this error probability.

        At the defaults, a margin of 0 just meets the limit on these rows.
        """
        own = rows.rows_of(max_rate)
        chance = rows.probabilities[own] @ by_outcome(max_rate, rows.probabilities.shape[1])
        shares, true = _scaled(rows.shares[own], len(chance)), max_rate.outcomes[rows.labels[own]]
        if max_rate.given_action:
            # A pseudo-count of one event, so that a rarely taken action does not look safe.
            per_row, base = np.array([shares * true, shares]), np.ones(2)
        else:
            events = _scaled(shares * true, true.sum()) + _scaled(shares * chance, _MODEL_ROWS)
            trials = max(true.sum(), 0.5)
            per_row = np.array([_scaled(events, trials), np.zeros(len(events))])
            base = np.array([0.0, trials])
        return cls(max_rate, own, chance, per_row, base, scale, -ndtri(error), np.sqrt(1 + scale))

    def counts(self, columns: np.ndarray) -> np.ndarray:
        """The events and the trials under these decisions."""
        return self.base + self.per_row @ self.max_rate.actions[columns[self.rows]]

    def margin(self, counts: Any) -> np.ndarray:
        """The margin for these events and trials."""
        level, tested = self.max_rate.level, counts[1] * self.scale
        # The largest rate that passes. Under a tenth of the level the normal approximation fails.
        passing = level - self.critical * np.sqrt(level * (1 - level) / tested)
        passing = np.clip(passing, level / 10, 1 - 1e-9)
        information = np.maximum(tested * passing * (1 - passing), 0.5)
        rate = np.clip(counts[0] / counts[1], 1e-15, 1 - 1e-15)
        return (logit(passing) - logit(rate)) * np.sqrt(information) / self.noise

    def grown(self, factor: float) -> Self:
        """The gauge for a test, and a search, on `factor` times as many rows."""
        return replace(self, scale=self.scale * factor)


def by_outcome(max_rate: MaxRate, n_outcomes: int) -> np.ndarray:
    """1 for each class that the limit names, and next to nothing for the others."""
    return np.maximum(max_rate.outcomes[:n_outcomes], _LEAST_PROBABILITY)


def _scaled(values: np.ndarray, total: float) -> np.ndarray:
    return values * (total / (values.sum() or 1.0))
