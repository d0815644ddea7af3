"""Fit with a cost matrix, search over φ, and certify the result on held-out rows.

The task is to read the digits of an amount from a scan of their top quarter only. A mistake costs
the difference between the digit read and the digit written.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split

from skcalib import Challenger, CostSensitiveLLWClassifier, Limit, PlugInCostClassifier, certify

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X[:, :16] / 16, y, test_size=0.5, random_state=0
)
digits = np.arange(10)
costs = np.abs(digits[:, None] - digits)

model = CostSensitiveLLWClassifier(cost_matrix=costs)
search = GridSearchCV(model, {"phi": ["squared_hinge", "logistic"]}, cv=3).fit(X_train, y_train)
challenger = Challenger(search.best_estimator_).fit(X_train, y_train)
incumbent = PlugInCostClassifier(LogisticRegression(), cost_matrix=costs).fit(X_train, y_train)
overpaying = Limit(truth=[0, 1, 2], action=[7, 8, 9], at_most=0.15)

print("What we have: logistic regression with the plug-in rule")
print(certify(incumbent, X_test, y_test, reference=challenger))
print(f"\nThe kernel model, with phi={search.best_params_['phi']!r}")
print(certify(search, X_test, y_test, baseline=incumbent, reference=challenger, limits=overpaying))
