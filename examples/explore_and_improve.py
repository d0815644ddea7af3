"""The whole cycle: deploy with exploration, collect a log, fit a successor, prove it cheaper."""

import numpy as np
from scipy.special import expit

from skcalib import (
    LoggedCosts,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    certify,
    explore,
)

OFFERS = np.array(["call", "discount", "none"])
rng = np.random.default_rng(0)


def outcomes(X, actions):
    """What the world shows of the action taken: 1 for a lost customer."""
    logits = np.column_stack([1 - 2 * np.abs(X[:, 0]), X[:, 1] - 0.5, 0.5 * X[:, 2] - 0.3])
    return rng.random(len(X)) < expit(logits[np.arange(len(X)), np.searchsorted(OFFERS, actions)])


# A small uniform trial gives a first, linear rule.
X, sent = rng.normal(size=(600, 3)), rng.choice(OFFERS, 600)
first = PlugInCostClassifier(cost_matrix="precomputed")
first.fit(X, LoggedCosts(sent, outcomes(X, sent), propensity=1 / 3))

# It goes into service, and may spend 0.03 a customer on trying other offers.
gamma = explore(first.predict_costs(X), extra_cost=0.03, classes=first.classes_).gamma


def serve(n_customers, seed):
    X = rng.normal(size=(n_customers, 3))
    # The seed only makes this example repeatable. A service passes none.
    sent, propensity = explore(
        first.predict_costs(X), gamma=gamma, classes=first.classes_, random_state=seed
    )
    return X, LoggedCosts(sent, outcomes(X, sent), propensity, actions=first.classes_)


successor = SimplexBoostingClassifier(cost_matrix="precomputed").fit(*serve(10_000, seed=1))

# Later rows of the same log judge it against the first rule, as that would run without exploring.
X_later, log_later = serve(20_000, seed=2)
print(certify(successor, X_later, log_later, baseline=first, max_cost=1))
