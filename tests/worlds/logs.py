"""Logs of three actions whose true costs are known, under each kind of logging rule."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from skcalib import LoggedCosts, PlugInCostClassifier, certify

ACTIONS = np.array(["a", "b", "c"])
KNOWN_COST = 0.45


def true_costs(X):
    """The chance that each action costs 1, and not 0."""
    x = X[:, 0]
    return np.column_stack([0.05 + 0.8 * x, 0.9 - 0.8 * x, np.full(len(x), KNOWN_COST)])


def rule(X):
    return true_costs(X).argmin(axis=1)


def incumbent(X):
    """It agrees with `rule` on most rows, but not on all."""
    return np.where(X[:, 0] < 0.7, 0, 1)


class Guesser(PlugInCostClassifier):
    """It follows `rule`, and predicts the true costs or, `is_wrong`, very different ones."""

    is_wrong = False

    def predict(self, X, available=None):
        allowed = True if available is None else available
        return ACTIONS[np.where(allowed, true_costs(X), np.inf).argmin(axis=1)]

    def predict_costs(self, X, *, shifted=False):
        # Right enough on most rows to beat a constant, and far too hopeful on the others.
        return np.where(self.is_wrong & (X[:, 1:] < 0.2), -5.0, true_costs(X))


@dataclass(frozen=True)
class Design:
    """The incumbent takes its own action unless it explores."""

    exploration: float = 1.0
    #: It never tries "b" where the second feature is under this.
    gap: float = 0.0
    #: Whether the log states only the chances of the actions taken.
    is_terse: bool = False
    has_known: bool = False
    has_mask: bool = False
    #: Rows share their first feature, their action's draw and their luck in groups of this size.
    group_size: int = 1
    is_weighted: bool = False
    guesses_wrong: bool = False

    def allowed(self, X):
        return np.column_stack([np.ones((len(X), 2), bool), (X[:, 1] < 0.5) | (not self.has_mask)])

    def chances(self, X):
        possible = self.allowed(X)
        possible[:, 1] &= X[:, 1] >= self.gap
        own = np.where(possible[np.arange(len(X)), incumbent(X)], incumbent(X), 0)
        uniform = possible / possible.sum(axis=1, keepdims=True)
        return self.exploration * uniform + (1 - self.exploration) * np.eye(3)[own]

    def weights(self, X):
        return 0.2 + 0.8 * X[:, 0] if self.is_weighted else None

    def draw(self, n_rows, seed):
        """X, its log and its groups."""
        rng, groups = np.random.default_rng(seed), np.arange(n_rows) // self.group_size
        x, draws, luck = rng.random((3, groups[-1] + 1))[:, groups]
        X = np.column_stack([x, rng.random(n_rows)])
        chances, rows = self.chances(X), np.arange(n_rows)
        taken = (chances.cumsum(axis=1) <= draws[:, None]).sum(axis=1)
        cost = 1.0 * (luck < true_costs(X)[rows, taken])
        log = LoggedCosts(
            ACTIONS[taken],
            np.where(self.has_known & (taken == 2), np.nan, cost),
            chances[rows, taken] if self.is_terse else chances,
            known={"c": KNOWN_COST} if self.has_known else None,
            available=self.allowed(X) if self.has_mask else None,
            actions=ACTIONS,
        )
        return X, log, groups if self.group_size > 1 else None

    @cache  # noqa: B019
    def truths(self):
        """The rule's cost, and its savings over the logging rule, a rule of X and constants."""
        X = np.random.default_rng(0).random((400_000, 2))
        costs, allowed = true_costs(X), self.allowed(X)

        def mean(values):
            return np.average(values, weights=self.weights(X))

        own = mean(np.where(allowed, costs, np.inf).min(axis=1))
        constants = [mean(costs[:, at]) for at in np.flatnonzero(allowed.all(axis=0))]
        logged, other = (
            (self.chances(X) * costs).sum(axis=1),
            costs[np.arange(len(X)), incumbent(X)],
        )
        return own, np.array([mean(logged), mean(other), min(constants)]) - own

    def certificates(self, n_rows, seed, **options):
        """Against the logging rule, a rule of X, and the best constant action."""
        X, log, groups = self.draw(n_rows, seed)
        model = guesser(self.guesses_wrong)
        options |= {"groups": groups, "sample_weight": self.weights(X), "max_weight": 1.0}
        return [
            certify(model, X, log, baseline=baseline, max_cost=1, **options)
            for baseline in (log.action, ACTIONS[incumbent(X)], None)
        ]

    def failures(self, n_rows, seed, **options):
        """Whether the upper and the lower bound on the cost, and each on a saving, is false."""
        (cost, savings), found = self.truths(), self.certificates(n_rows, seed, **options)
        too_high = np.array([each.saving_bound for each in found], float) > savings
        return [found[0].risk_bound < cost, found[0].risk_lower_bound > cost, *too_high]


@cache
def guesser(is_wrong):
    model = Guesser().fit(*Design().draw(60, 10**6)[:2])
    model.is_wrong = is_wrong
    return model


SKEWED = Design(exploration=0.02)
DESIGNS = {
    "uniform": Design(),
    "uniform, only the chances taken": Design(is_terse=True),
    "2% exploration": SKEWED,
    "2% exploration, only the chances taken": replace(SKEWED, is_terse=True),
    "gapped": Design(exploration=0.5, gap=0.03),
    "gapped, only the chances taken": Design(exploration=0.5, gap=0.03, is_terse=True),
    "deterministic": Design(exploration=0.0),
    "a known action": Design(exploration=0.3, has_known=True),
    "masks": Design(exploration=0.5, has_mask=True),
    "groups": Design(group_size=4),
    "weights": Design(is_weighted=True),
    "a bad guess": Design(exploration=0.5, guesses_wrong=True),
}
