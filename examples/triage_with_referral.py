"""Triage with an action that is no class: refer the case to a person, at a fixed price."""

from collections import Counter

import numpy as np

from skcalib import CertifiedClassifier, CostSensitiveLLWClassifier
from skcalib.datasets import make_gaussian_mixture

data = make_gaussian_mixture(4000, n_features=4, separation=2, priors=[6, 3, 1], random_state=0)
X, y = data.X, np.array(["routine", "urgent", "emergency"])[data.y]
costs = {
    "routine": {"routine": 0, "urgent": 1, "emergency": 3},
    "urgent": {"routine": 5, "urgent": 0, "emergency": 2},
    "emergency": {"routine": 20, "urgent": 8, "emergency": 0},
}
with_referral = {truth: row | {"refer": 0.7} for truth, row in costs.items()}

for title, matrix in [("Without referral", costs), ("With referral", with_referral)]:
    model = CertifiedClassifier(CostSensitiveLLWClassifier(cost_matrix=matrix), test_size=0.5)
    model.fit(X, y)
    print(f"{title}: {dict(Counter(model.predict(X).tolist()))}")
    print(model.certificate_, end="\n\n")
