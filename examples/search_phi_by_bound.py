"""Search over φ by a bound in cost units, then certify the winner on fresh rows."""

from sklearn.model_selection import GridSearchCV

from skcalib import CostSensitiveLLWClassifier, certify, make_bound_scorer, make_cost_scorer
from skcalib.datasets import make_lee_lin_wahba

train, test = make_lee_lin_wahba(1500, random_state=0), make_lee_lin_wahba(20_000, random_state=1)
# A simulation knows the true conditional costs, so the excess bound can be far below the cost.
known = {"conditional_costs": train.conditional_costs_of}

search = GridSearchCV(
    CostSensitiveLLWClassifier(),
    {"phi": ["hinge", "squared", "squared_hinge", "exponential", "logistic"]},
    scoring={"cost": make_cost_scorer(), "excess": make_bound_scorer("excess", **known)},
    refit="excess",
    cv=3,
).fit(train.X, train.y)

results = search.cv_results_
print("Means over the folds, which rank the candidates but guarantee nothing:")
for phi, cost, excess in zip(
    results["param_phi"], results["mean_test_cost"], results["mean_test_excess"], strict=True
):
    print(f"  {phi:<14} cost {-cost:.3f}   excess bound {-excess:.3f}")
print(f"\nThe winner, {search.best_params_['phi']}, on fresh rows:")
print(certify(search, test.X, test.y, **known))
