"""Finite populations in which every rule's cost and rates are known exactly."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from skcalib import Limit
from skcalib.decisions.limit import MaxRate
from skcalib.decisions.margins import Forecasts
from skcalib.guarantees.confidence.sample import PriorSample, Sample
from skcalib.guarantees.limits.testing import count_shown, propose

GROUP_SIZE = 5


class Outcome(NamedTuple):
    """Over the repeats: the share that return a rule, or one that breaks a limit; their costs."""

    found: float
    broken: float
    costs: np.ndarray


class World:
    """Gaussian classes. The model sees the true log odds times `sharpness`, plus `noise`.

    `design` is how rows are drawn: "plain", "groups" (copies of one row), "weights" (one region is
    rarely drawn, and weighted up) or "prior" (equally many of each class).
    """

    def __init__(
        self,
        prior,
        matrix,
        limits: list[Limit],
        separation: float = 2.0,
        sharpness: float = 1.0,
        noise: float = 0.0,
        design: str = "plain",
        size: int = 50_000,
    ):
        rng, prior = np.random.default_rng(0), np.asarray(prior) / np.sum(prior)
        self.matrix, self.limits, self.design = np.asarray(matrix, float), limits, design
        centres = separation / np.sqrt(2) * np.eye(len(prior))
        self.X = centres[rng.choice(len(prior), size, p=prior)] + rng.normal(
            size=(size, len(prior))
        )
        log_odds = self.X @ centres + np.log(prior)
        self.truth = softmax(log_odds, axis=1)
        self.model = softmax(sharpness * (log_odds + noise * rng.normal(size=self.X.shape)), axis=1)
        self.outcomes, self.actions = (np.arange(n) for n in self.matrix.shape)
        self.max_rates = [MaxRate.of(limit, self.outcomes, self.actions) for limit in limits]

    def cells(self, limit: Limit) -> np.ndarray:
        """A matrix like the costs, whose mean is at most 0 exactly when the limit is met.

        It is written apart from the package's own reading of a limit, which it checks.
        """
        truth = self.outcomes if limit.truth is None else limit.truth
        true, taken = np.isin(self.outcomes, truth)[:, None], np.isin(self.actions, limit.action)
        excess = (true & taken) - limit.level * (taken if limit.given == "action" else true)
        return excess if limit.is_at_most else -excess

    def judge(self, columns: np.ndarray) -> tuple[float, bool]:
        """The true cost of these decisions on the whole population, and whether a limit breaks."""
        joint = np.array([np.bincount(columns, p, len(self.actions)) for p in self.truth.T])
        is_broken = any((joint * self.cells(limit)).sum() > 0 for limit in self.limits)
        return (joint * self.matrix).sum() / len(columns), is_broken

    def least_cost(self, limits: list[Limit] | None = None) -> float:
        """The Lagrangian dual: no rule that meets the limits costs less, randomised or not."""
        cells = np.array([self.cells(limit) for limit in limits or self.limits])

        def minus_dual(multipliers):
            priced = self.truth @ (self.matrix + np.tensordot(multipliers, cells, 1))
            joint = self.truth.T @ np.eye(len(self.actions))[priced.argmin(axis=1)] / len(priced)
            return -priced.min(axis=1).mean(), -np.tensordot(cells, joint, 2)

        start, bounds = np.ones(len(cells)), [(0, None)] * len(cells)
        return -minimize(minus_dual, start, jac=True, bounds=bounds, tol=1e-10).fun

    def draw(self, n: int, rng) -> tuple[Forecasts, Sample]:
        if self.design == "prior":
            k = len(self.outcomes)
            labels, prior = np.repeat(self.outcomes, n // k), self.truth.mean(axis=0)
            rows = np.concatenate([rng.choice(len(p), n // k, p=p / p.sum()) for p in self.truth.T])
            return self._forecasts(rows, labels, PriorSample(labels, prior))
        if self.design == "weights":
            weights = np.where(self.X[:, -1] > 0, 1.0, 0.25)
            rows = rng.choice(len(weights), n, p=1 / weights / (1 / weights).sum())
            return self._forecasts(rows, self.labels(rows, rng), Sample(n, weights=weights[rows]))
        rows = rng.integers(len(self.truth), size=n)
        labels = self.labels(rows, rng)
        if self.design == "groups":
            groups = np.arange(n) // GROUP_SIZE
            return self._forecasts(rows[groups], labels[groups], Sample(n, groups=groups))
        return self._forecasts(rows, labels, Sample(n))

    def simulate(self, n_held_out, n_tuning, searches, tests, error=0.05):
        """Fresh tuning rows for each search, and `tests` fresh held-out samples after each."""
        rng, results = np.random.default_rng(1), []
        everyone = Forecasts(self.model @ self.matrix, self.model, None, None)
        for _ in range(searches):
            tuning, sample = self.draw(n_tuning, rng)
            n_units = sample.n_units * n_held_out // n_tuning
            penalties = propose(self.max_rates, tuning, sample, n_units, error).penalties
            judged = {}
            for _ in range(tests):
                if count := count_shown(
                    penalties, self.max_rates, *self.draw(n_held_out, rng), error
                ):
                    if count not in judged:
                        judged[count] = self.judge(everyone.decide(penalties[count - 1]))
                    results.append(judged[count])
        costs, broken = np.reshape(results, (-1, 2)).T
        return Outcome(len(costs) / (searches * tests), broken.sum() / (searches * tests), costs)

    def labels(self, rows: np.ndarray, rng) -> np.ndarray:
        return (self.truth[rows].cumsum(axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)

    def _forecasts(self, rows, labels, sample) -> tuple[Forecasts, Sample]:
        probabilities = self.model[rows]
        return Forecasts(probabilities @ self.matrix, probabilities, labels, sample.shares), sample


def triage(prior=(5, 3, 2), separation=2.0, extra: tuple[Limit, ...] = (), **options) -> World:
    """Low, middle and high risk, and a referral (action 3). Both limits bind."""
    matrix = [[0, 1, 2, 0.5], [3, 0, 1, 0.5], [6, 3, 0, 0.5]]
    limits = [Limit(action=3, at_most=0.15), Limit(truth=2, action=[0, 1], at_most=0.05), *extra]
    return World(prior, matrix, limits, separation, **options)


def screening(**options) -> World:
    """Two classes and one floor on recall. A miss costs as much as a false alarm."""
    return World([4, 1], 1 - np.eye(2), [Limit(truth=1, action=1, at_least=0.9)], **options)


def ten_classes(**options) -> World:
    """A recall, a precision and a share, with an action (10) that abstains."""
    limits = [
        Limit(truth=0, action=0, at_least=0.85),
        Limit(truth=1, action=1, given="action", at_least=0.9),
        Limit(action=10, at_most=0.1),
    ]
    matrix = np.c_[1 - np.eye(10), np.full(10, 0.3)]
    return World(np.ones(10), matrix, limits, separation=3.5, **options)


def tug_of_war(level: float = 0.21, **options) -> World:
    """Three misses that pull against each other; under about 0.19 they cannot all be had."""
    limits = [Limit(truth=k, action=k, at_least=1 - level) for k in range(3)]
    return World([5, 3, 2], 1 - np.eye(3), limits, separation=2.5, **options)
