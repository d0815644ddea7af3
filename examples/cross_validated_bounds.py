"""Cross-validate a grading of diabetes progression, with bounds for each fold's model."""

import numpy as np
from sklearn.datasets import load_diabetes

from skcalib import Challenger, CostSensitiveLLWClassifier, cross_validate_bounds

X, progression = load_diabetes(return_X_y=True)
y = np.digitize(progression, [100, 200])  # Slow, moderate or fast.
costs = [[0, 1, 2], [2, 0, 1], [4, 2, 0]]  # Grading too low costs twice as much as too high.

model = CostSensitiveLLWClassifier(cost_matrix=costs)
results = cross_validate_bounds(model, X, y, cv=2, reference=Challenger(model))

print("fold   cost   at most   best constant action")
for fold, row in enumerate(
    zip(results.risk, results.risk_bound, results.constant_risk, strict=True), 1
):
    print("{:>4}  {:.3f}  {:>8.3f}  {:>21.3f}".format(fold, *row))
print("\nThe first fold in full:")
print(results.certificate[0])
