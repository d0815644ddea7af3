"""Per-example costs through a Pipeline and a search: y is the table of costs."""

from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import CostSensitiveLLWClassifier, certify, savings_score
from skcalib.datasets import make_gaussian_mixture

# Think of each column as one solver's run time, cut off at a known timeout.
data = make_gaussian_mixture(3000, n_classes=4, n_features=5, per_example=True, random_state=0)
X_train, X_test, costs_train, costs_test = train_test_split(
    data.X, data.costs, test_size=0.5, random_state=0
)

chooser = CostSensitiveLLWClassifier(cost_matrix="precomputed", max_cost=data.max_cost)
pipeline = Pipeline([("scale", StandardScaler()), ("choose", chooser)])
search = GridSearchCV(pipeline, {"choose__phi": ["squared_hinge", "logistic"]}, cv=3)
search.fit(X_train, costs_train)

savings = savings_score(costs_test, search.predict(X_test), cost_matrix="precomputed")
print(f"Choosing for each instance saves {savings:.0%} of the best single solver's avoidable cost.")
print(certify(search, X_test, costs_test))
