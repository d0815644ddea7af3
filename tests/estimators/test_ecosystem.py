"""scikit-learn's tools keep the costs, and stored models open again."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.inspection import DecisionBoundaryDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_score,
    learning_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import PlugInCostClassifier, SimplexCodingClassifier, certify, make_cost_scorer
from tests.helpers import ALL, C, blobs

(X, Y), (X_NEW, Y_NEW) = blobs(600), blobs(4000, seed=1)
COST = make_cost_scorer(C)
#: Deciding by accuracy costs this much, so any tool that drops the costs fails.
BY_ACCURACY = -COST(LogisticRegression().fit(X, Y), X_NEW, Y_NEW)
AWARE = 0.85 * BY_ACCURACY


@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(LLW(cost_matrix=C), n_estimators=5, random_state=0),
        HalvingGridSearchCV(LLW(cost_matrix=C), {"alpha": [1e3, 1e2, 1e-3]}, cv=3, random_state=0),
        StackingClassifier([("llw", LLW())], PlugInCostClassifier(cost_matrix=C), cv=3),
        PlugInCostClassifier(CalibratedClassifierCV(LLW(), cv=3), cost_matrix=C),
    ],
    ids=["bagging", "halving", "stacking", "calibrated"],
)
def test_meta_estimators_keep_the_costs(model):
    assert -COST(model.fit(X, Y), X_NEW, Y_NEW) < AWARE


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_through_a_column_transformer(frame):
    if frame is pl.DataFrame and sklearn.__version__.startswith("1.8"):
        pytest.skip("scikit-learn 1.8's own ColumnTransformer cannot read polars 2.")

    def table(X):
        return frame({"a": 1e4 * X[:, 0], "b": X[:, 1], "side": np.where(X[:, 0] > 0, "r", "l")})

    columns = make_column_transformer(
        (StandardScaler(), ["a", "b"]), (OneHotEncoder(sparse_output=False), ["side"])
    )
    model = make_pipeline(columns, SimplexCodingClassifier(cost_matrix=C))
    model.set_output(transform=frame.__module__.partition(".")[0]).fit(table(X), Y)
    assert model[-1].feature_names_in_[0] == "standardscaler__a"
    assert isinstance(model.transform(table(X)), frame)
    assert certify(model, table(X_NEW), Y_NEW).risk < AWARE


def test_nested_cross_validation_and_learning_curve():
    search = GridSearchCV(LLW(cost_matrix=C), {"phi": ["squared", "logistic"]}, cv=2)
    assert -cross_val_score(search, X, Y, cv=3, scoring=COST).mean() < AWARE
    _, _, scores = learning_curve(
        LLW(cost_matrix=C), X, Y, train_sizes=[0.1, 1.0], cv=3, scoring=COST
    )
    assert -scores[1].mean() < min(-scores[0].mean(), AWARE)


def test_permutation_importance_is_in_cost():
    noise = np.random.default_rng(0).normal(size=(4000, 1))
    model = LLW(cost_matrix=C).fit(np.c_[X, noise[:600]], Y)
    found = permutation_importance(model, np.c_[X_NEW, noise], Y_NEW, scoring=COST, random_state=0)
    assert found.importances_mean[:2].min() > 0.03 > abs(found.importances_mean[2])


def test_the_decision_boundary_shows_the_cost_sensitive_rule():
    model = LLW(cost_matrix=C).fit(X, Y)
    shown = DecisionBoundaryDisplay.from_estimator(
        model, X, response_method="predict", grid_resolution=20
    )
    assert_array_equal(
        shown.response.ravel(), model.predict(np.c_[shown.xx0.ravel(), shown.xx1.ravel()])
    )
    assert -COST(model, X_NEW, Y_NEW) < AWARE


def test_stored_models_open_in_a_new_process(tmp_path):
    models = [make(cost_matrix=C).fit(X[:100], Y[:100]) for make in ALL.values()]
    certificates = [certify(model, X_NEW, Y_NEW) for model in models]
    stored = models, certificates, X_NEW, Y_NEW
    (tmp_path / "models.pickle").write_bytes(pickle.dumps(stored))
    joblib.dump(stored, tmp_path / "models.joblib")
    script = """
import pickle, joblib, skcalib
for stored in pickle.load(open("models.pickle", "rb")), joblib.load("models.joblib"):
    models, certificates, X, y = stored
    assert [skcalib.certify(model, X, y) for model in models] == certificates
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_importing_loads_neither_cvxpy_nor_an_extra():
    heavy = {"cvxpy", "lightgbm", "matplotlib", "dask", "polars"}
    script = f"import sys, skcalib, skcalib.datasets; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_verbose_reports_the_gap(capsys):
    LLW(verbose=2).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) > 5
    assert "gap" in lines[-1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_callbacks_see_each_step_and_can_stop_the_fit():
    callback = pytest.importorskip("sklearn.callback")
    ended = []

    class StopAtThree(callback.FitCallback):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)
            return len(ended) > 3

    assert LLW(kernel="rbf", alpha=1e-5).set_callbacks(StopAtThree()).fit(X, Y).n_iter_ == 3
    assert ended == ["iteration"] * 4 + ["fit"]
