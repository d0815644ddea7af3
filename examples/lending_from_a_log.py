"""Lending, where only the loans that were made have an outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import train_test_split

from skcalib import LoggedCosts, SimplexEnsembleClassifier, certify

rng, n = np.random.default_rng(0), 12_000
applicants = pd.DataFrame(
    {"score": rng.normal(650, 60, n), "debt_ratio": rng.beta(2, 4, n), "years": rng.poisson(5, n)}
)
risk = expit(-4.5 + (650 - applicants["score"]) / 60 + 7 * applicants["debt_ratio"])
cost_if_approved = np.where(rng.random(n) < risk, 800.0, -150.0)  # A default, or the interest.


def allowed(rows):
    """The bank has only ever lent above a score of 620, so nothing is known of the others."""
    return pd.DataFrame({"approve": rows["score"] > 620, "decline": True})


approved = allowed(applicants)["approve"]
log = LoggedCosts(
    np.where(approved, "approve", "decline"),
    np.where(approved, cost_if_approved, np.nan),
    propensity=np.ones(n),  # The bank's rule was not random.
    known={"decline": 0},
    available=allowed(applicants),
)
X, X_test, log, log_test = train_test_split(applicants, log, test_size=0.5, random_state=0)
model = SimplexEnsembleClassifier(cost_matrix="precomputed").fit(X, log)

decisions = model.predict(X_test, available=allowed(X_test))
print(pd.crosstab(log_test.action, decisions, rownames=["bank"], colnames=["model"]), end="\n\n")
# The saving is for each applicant, also those whom both rules decline.
print(certify(model, X_test, log_test, baseline=log_test.action, min_cost=-150, max_cost=800))
