"""The contenders. Each fits on a `Split` and returns the function that decides on its test rows."""

import itertools
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ParameterSampler
from sklearn.svm import SVC, SVR

from benchmarks.data import Split
from skcalib import PlugInCostClassifier

Decide = Callable[[], np.ndarray]
_DENSE_COLUMNS = 2_000


def ours(make: Callable) -> Callable[[Split], Decide]:
    def fit(split: Split) -> Decide:
        model = make(cost_matrix=split.stated_costs).fit(split.X, split.target)
        return lambda: model.predict(split.X_test)

    return fit


def plug_in(split: Split, classifier, regressor) -> Decide:
    """The plug-in rule: probabilities for a matrix, regression for per-example costs."""
    estimator = regressor if split.matrix is None else classifier
    # In units of the mean cost, since SVR's C and epsilon assume targets near 1.
    target = split.costs / split.costs.mean() if is_regressor(estimator) else split.y
    model = PlugInCostClassifier(estimator, cost_matrix=split.stated_costs).fit(split.X, target)
    return lambda: model.predict(split.X_test)


def constant(split: Split) -> Decide:
    return lambda: np.full(len(split.test_costs), split.costs.mean(axis=0).argmin())


def linear(split: Split) -> Decide:
    return plug_in(split.scaled(), LogisticRegression(max_iter=2000), Ridge())


def calibrated_svc(y: np.ndarray, n_jobs: int | None = 2) -> CalibratedClassifierCV:
    # Five folds, as by default, unless a class has fewer rows than that.
    folds = int(np.clip(np.unique(y, return_counts=True)[1].min(), 2, 5))
    return CalibratedClassifierCV(SVC(C=10), ensemble=False, cv=folds, n_jobs=n_jobs)


def svm(split: Split) -> Decide:
    return plug_in(split.scaled(), split.matrix is None or calibrated_svc(split.y), SVR(C=10))


def hist_gradient_boosting(split: Split) -> Decide:
    split = split.frequent_terms(_DENSE_COLUMNS).densified()  # It needs dense input.
    params = {"early_stopping": False, "l2_regularization": 1, "random_state": 0}
    models = HistGradientBoostingClassifier(**params), HistGradientBoostingRegressor(**params)
    return plug_in(split.scaled(), *models)


def random_forest(split: Split) -> Decide:
    params = {"n_estimators": 200, "n_jobs": 2, "random_state": 0}
    return plug_in(
        split.scaled(), RandomForestClassifier(**params), RandomForestRegressor(**params)
    )


def extra_trees(split: Split) -> Decide:
    params = {"n_estimators": 300, "n_jobs": 2, "random_state": 0}
    return plug_in(split.scaled(), ExtraTreesClassifier(**params), ExtraTreesRegressor(**params))


def catboost(split: Split) -> Decide:
    """At its defaults, with its own handling of text columns and missing values."""
    return _all_costs_at_once(*for_catboost(split))


def for_catboost(split: Split) -> tuple:
    """The rows as CatBoost reads them, and its model before the fit."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    params = {"verbose": False, "allow_writing_files": False, "random_seed": 0}
    if isinstance(split.X, pd.DataFrame):
        split = split.with_times_as_numbers()
        params["cat_features"] = list(split.X.select_dtypes(exclude="number"))
    if split.matrix is None:
        return split, CatBoostRegressor(loss_function="MultiRMSE", **params)
    return split, CatBoostClassifier(**params)


def real_mlp(split: Split) -> Decide:
    """With half its default epochs. It stops by log loss, since the rule needs probabilities."""
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    split = split.densified().scaled()
    params = {"n_epochs": 128, "n_threads": 1, "device": "cpu", "random_state": 0}
    if split.matrix is None:
        return _all_costs_at_once(split, RealMLP_TD_Regressor(**params))
    model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **params)
    return _all_costs_at_once(split, model)


def _all_costs_at_once(split: Split, model) -> Decide:
    """The plug-in rule, for models whose tags do not say that they take several targets."""
    if split.matrix is None:
        model.fit(split.X, split.costs / split.costs.mean())
        return lambda X=split.X_test: model.predict(X).argmin(axis=1)
    matrix = split.matrix[model.fit(split.X, split.y).classes_]
    return lambda X=split.X_test: (model.predict_proba(X) @ matrix).argmin(axis=1)


def tuned_lightgbm(split: Split, seconds: float) -> Decide:
    """Random search by three-fold cost, from the defaults, until the time is about spent."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    split = split.encoded()

    def fit(part: Split, params: dict) -> Decide:
        params = params | {"verbosity": -1, "subsample_freq": 1, "random_state": 0, "n_jobs": 2}
        return plug_in(part, LGBMClassifier(**params), LGBMRegressor(**params))

    def held_out_cost(params: dict) -> float:
        total = 0.0
        for train, test in KFold(3, shuffle=True, random_state=0).split(split.costs):
            y = None if split.y is None else split.y[train]
            part = Split(
                split.X[train],
                y,
                split.costs[train],
                split.matrix,
                split.X[test],
                split.costs[test],
            )
            total += part.paid(fit(part, params)()).sum()
        return total

    space = {
        "n_estimators": [50, 100, 200, 400],
        "learning_rate": [0.03, 0.06, 0.1],
        "num_leaves": [4, 8, 16, 31, 63],
        "min_child_samples": [5, 10, 20, 50],
        "colsample_bytree": [0.3, 0.6, 1.0],
        "subsample": [0.7, 1.0],
        "reg_lambda": [0.1, 1.0, 10.0],
    }
    deadline, tried = time.perf_counter() + 0.85 * seconds, []
    for params in itertools.chain(
        [{"reg_lambda": 1.0}], ParameterSampler(space, 500, random_state=0)
    ):
        tried.append((held_out_cost(params), params))
        if time.perf_counter() > deadline:
            break
    return fit(split, min(tried, key=lambda trial: trial[0])[1])


def vowpal_wabbit(split: Split) -> Decide:
    from vowpalwabbit import Workspace

    split = split.scaled()

    def features(row: np.ndarray) -> str:
        return "| " + " ".join(f"{column}:{value:.6g}" for column, value in enumerate(row))

    learner = Workspace(f"--csoaa {split.costs.shape[1]} --quiet")
    lines = [
        " ".join(f"{action}:{cost:.6g}" for action, cost in enumerate(costs, 1))
        + " "
        + features(row)
        for row, costs in zip(split.X, split.costs / split.costs.mean(), strict=True)
    ]
    rng = np.random.default_rng(0)
    for _ in range(10):
        for index in rng.permutation(len(lines)):
            learner.learn(lines[index])
    return lambda: np.array([learner.predict(features(row)) - 1 for row in split.X_test])


def weighted_all_pairs(split: Split) -> Decide:
    from costsensitive import WeightedAllPairs

    split = split.scaled()
    model = WeightedAllPairs(LogisticRegression(max_iter=2000), njobs=1)
    costs, n_actions = split.costs / split.costs.mean(), split.costs.shape[1]
    if n_actions == 2:
        # It refuses two actions, for which it would be this one weighted classifier.
        model = LogisticRegression(max_iter=2000).fit(split.X, costs.argmin(1), costs.max(1))
    else:
        model.fit(split.X, costs)
    return lambda: model.predict(split.X_test)
