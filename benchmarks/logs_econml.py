"""econml on the logs of `benchmarks.logs`. It needs an environment of its own, without skcalib.

Run as: python -m benchmarks.logs_econml --data DIR
"""

import warnings

import numpy as np
from econml.policy import DRPolicyForest
from lightgbm import LGBMRegressor
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import arguments
from benchmarks.made_logs import Log, judge


def policy_forest(log: Log) -> np.ndarray:
    """With deep trees. It must estimate the propensities, so it gets the logging rule's form."""
    model = DRPolicyForest(
        model_regression=LGBMRegressor(verbosity=-1),
        model_propensity=DecisionTreeClassifier(max_leaf_nodes=4, min_samples_leaf=100),
        min_propensity=log.chances.min(),
        max_depth=None,
        min_samples_leaf=5,
        cv=3,
        random_state=0,
    )
    return model.fit(-log.cost, log.action, X=log.split.X).predict(log.split.X_test)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    judge(arguments(__doc__), {"DRPolicyForest": policy_forest})
