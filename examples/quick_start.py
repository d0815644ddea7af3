"""Fit with a cost matrix in a Pipeline, search over φ, and certify the result on held-out rows.

The task is to read handwritten digits in an amount, where a mistake costs the difference between
the digit read and the digit written.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skcalib import CostSensitiveLLWClassifier, PlugInCostClassifier, certify, expected_cost

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=0)
digits = np.arange(10)
costs = np.abs(digits[:, None] - digits)

model = Pipeline(
    [("scale", MinMaxScaler()), ("llw", CostSensitiveLLWClassifier(cost_matrix=costs))]
)
search = GridSearchCV(model, {"llw__phi": ["hinge", "squared_hinge", "logistic"]}, cv=3)
search.fit(X_train, y_train)
print("Best phi:", search.best_params_["llw__phi"])

baseline = PlugInCostClassifier(LogisticRegression(max_iter=1000), cost_matrix=costs)
baseline = make_pipeline(MinMaxScaler(), baseline).fit(X_train, y_train)
for name, fitted in [("skcalib", search), ("logistic regression, plug-in rule", baseline)]:
    cost = expected_cost(y_test, fitted.predict(X_test), cost_matrix=costs)
    print(f"Held-out cost of {name}: {cost:.3f}")

print()
print(search.best_estimator_["llw"].calibration_bound_)
print()
print(certify(search, X_test, y_test))
