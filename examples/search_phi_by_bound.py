"""Search over φ by a bound on the avoidable cost, then certify the winner on fresh rows."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV

from skcalib import (
    Challenger,
    CostSensitiveLLWClassifier,
    certify,
    make_bound_scorer,
    make_cost_scorer,
)

# Digits seen through one line of the scanner; a mistake costs the difference.
X, y = load_digits(return_X_y=True)
X, costs = X[:, 24:32], np.abs(np.subtract.outer(range(10), range(10)))
aside, train, test = np.split(np.random.default_rng(0).permutation(len(y)), [600, 1300])

# The scorer's challenger must not have seen the rows that it scores on.
challenger = Challenger(CostSensitiveLLWClassifier(cost_matrix=costs)).fit(X[aside], y[aside])
search = GridSearchCV(
    CostSensitiveLLWClassifier(cost_matrix=costs),
    {"phi": ["hinge", "squared_hinge", "exponential", "logistic"]},
    scoring={"cost": make_cost_scorer(), "excess": make_bound_scorer(reference=challenger)},
    refit="excess",
    cv=2,
).fit(X[train], y[train])

results = search.cv_results_
print("Means over the folds, which rank the candidates but guarantee nothing:")
for phi, cost, excess in zip(
    results["param_phi"], results["mean_test_cost"], results["mean_test_excess"], strict=True
):
    print(f"  {phi:<14} cost {-cost:.3f}   avoidable, at most {-excess:.3f}")
print(f"\nThe winner, {search.best_params_['phi']}, on fresh rows:")
print(certify(search, X[test], y[test], reference=challenger))
