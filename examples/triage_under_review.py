"""A rule for a review: limits at every site, disputed costs, and one report."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skcalib import ConstrainedClassifier, Limit, ValidationReport
from skcalib.datasets import make_gaussian_mixture

data = make_gaussian_mixture(24_000, n_features=4, separation=2, priors=[5, 3, 2], random_state=0)
rng = np.random.default_rng(0)
site = rng.choice(["central", "harbour", "rural"], len(data.y), p=[0.55, 0.3, 0.15])
noise = (site == "rural")[:, None] * rng.normal(0, 0.7, data.X.shape)  # Its instruments are older.
X = pd.DataFrame(data.X + noise).add_prefix("test_").assign(site=site)
y = np.array(["low", "mid", "high"])[data.y]


def costs(miss):
    return {
        "low": {"low": 0, "mid": 1, "high": 2, "refer": 0.5},
        "mid": {"low": 3, "mid": 0, "high": 1, "refer": 0.5},
        "high": {"low": miss, "mid": miss / 2, "high": 0, "refer": 0.5},
    }


encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
model = make_pipeline(encode, LogisticRegression())
rule = ConstrainedClassifier(
    model,
    [
        Limit(action="refer", at_most=0.15, within="site"),
        Limit(truth="high", action=["low", "mid"], at_most=0.05, within="site"),
    ],
    cost_matrix=costs(miss=6),
    scenarios={"a miss costs 4": costs(miss=4), "a miss costs 20": costs(miss=20)},
    baseline=model,  # Its likeliest class, whatever the costs.
).fit(X, y)
print(rule.certificate_)

tested = rule.test_indices_
report = ValidationReport.from_estimator(rule, X.iloc[tested], y[tested], title="Triage rule")
report.save("triage_report.html")
