"""Fraud checks: a missed fraud costs its amount, and the team can check 100 payments a day."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from skcalib import PlugInCostClassifier, decide, expected_cost

rng = np.random.default_rng(0)


def payments(n):
    """Three risk signals and the logarithm of the amount, and whether each payment is a fraud."""
    X = np.c_[rng.normal(size=(n, 3)), rng.normal(4, 1.3, n)]
    log_odds = X @ [1.2, 0.8, 0.5, 0.2] - 5
    return X, np.where(rng.logistic(size=n) < log_odds, "fraud", "ok")


def amount(X):
    return np.exp(X[:, 3])


costs = {"fraud": {"pass": amount, "check": 10}, "ok": {"pass": 0, "check": 10}}
model = PlugInCostClassifier(LogisticRegression(), cost_matrix=costs).fit(*payments(30_000))
fraud = list(model.outcomes_).index("fraud")


def within_capacity(X):
    return decide(model.predict_costs(X), classes=model.classes_, capacity={"check": 100})


def likeliest(X):
    rank = np.argsort(np.argsort(-model.predict_outcomes(X)[:, fraud]))
    return np.where(rank < 100, "check", "pass")


days = [payments(5000) for _ in range(20)]
policies = {
    "Check nothing": lambda X: np.full(len(X), "pass"),
    "Check the 100 likeliest frauds": likeliest,
    "Check the 100 that save most": within_capacity,
    "Check all that are worth it": model.predict,
}
for name, policy in policies.items():
    checks = np.mean([(policy(X) == "check").sum() for X, _ in days])
    cost = np.mean([len(y) * expected_cost(y, policy(X), cost_matrix=costs, X=X) for X, y in days])
    print(f"{name}: {checks:.0f} checks and a cost of {cost:,.0f} a day")
