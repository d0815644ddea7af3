"""Triage that refers at most 15% of the cases, and misses at most 5% of the emergencies."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from skcalib import ConstrainedClassifier, Limit, LimitCostDisplay, certify
from skcalib.datasets import make_gaussian_mixture

data = make_gaussian_mixture(20_000, n_features=4, separation=1.4, priors=[5, 3, 2], random_state=0)
labels = np.array(["routine", "urgent", "emergency"])[data.y]
X, X_new, y, y_new = train_test_split(data.X, labels, test_size=0.3, random_state=0)
costs = {
    "routine": {"routine": 0, "urgent": 1, "emergency": 2, "refer": 0.5},
    "urgent": {"routine": 3, "urgent": 0, "emergency": 1, "refer": 0.5},
    "emergency": {"routine": 6, "urgent": 3, "emergency": 0, "refer": 0.5},
}
limits = [
    Limit(action="refer", at_most=0.15),
    Limit(truth="emergency", action=["routine", "urgent"], at_most=0.05),
]

model = ConstrainedClassifier(LogisticRegression(), limits, cost_matrix=costs).fit(X, y)
print(model.certificate_)

unlimited = certify(model.estimator_, X_new, y_new, limits=limits)
print(f"\nWithout limits, the same model costs {unlimited.risk:.3g}.", *unlimited.limits, sep="\n")

display = LimitCostDisplay.from_estimator(model, X_new, y_new, vary=1)
display.figure_.savefig("limit_cost.png")
print("\nlimit_cost.png shows what other limits on missed emergencies would cost.")
