"""Cross-validate a tumour classifier, with a bound on each fold's expected cost."""

from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import CostSensitiveLLWClassifier, PlugInCostClassifier, cross_validate_bounds

data = load_breast_cancer()
X, y = data.data, data.target_names[data.target]
costs = {"malignant": {"malignant": 0, "benign": 5}, "benign": {"malignant": 1, "benign": 0}}

model = make_pipeline(StandardScaler(), CostSensitiveLLWClassifier(cost_matrix=costs))
reference = make_pipeline(StandardScaler(), PlugInCostClassifier(cost_matrix=costs))
results = cross_validate_bounds(model, X, y, cv=3, reference=reference)

print("fold   cost   95% bound   best constant action")
for fold, (certificate, constant) in enumerate(
    zip(results.certificate, results.constant_risk, strict=True), 1
):
    print(f"{fold:>4}  {certificate.risk:.3f}  {certificate.risk_bound:>10.3f}  {constant:>21.3f}")
print("\nThe first fold in full:")
print(results.certificate[0])
