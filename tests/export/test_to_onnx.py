"""An exported graph is the rule that Python runs."""

import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC

from skcalib import (
    CertifiedClassifier,
    ConstrainedClassifier,
    CostSensitiveLLWClassifier,
    Limit,
    LoggedCosts,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexEnsembleClassifier,
    certify,
    to_onnx,
)
from skcalib.export import functions
from skcalib.models.layers import unwrap
from tests.helpers import ALL, SMOOTH, C, blobs

(X, Y), NEW = blobs(300), blobs(700, 1)[0]
TABLE = C[Y] * np.exp(X[:, :1]) + np.abs(X[:, 1:2])
LLW, PLUG_IN = CostSensitiveLLWClassifier, PlugInCostClassifier
NAMED = {"bad": {"pass": 9, "check": 1, "stop": 0}, "ok": {"pass": 0, "check": 1, "stop": 3}}


def feeds(rows):
    if not isinstance(rows, pd.DataFrame):
        return {"X": np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float)}
    numbers = rows.select_dtypes(["number", "bool"]).astype(float)
    return {
        name: (
            numbers[[name]] if name in numbers else rows[[name]].astype(object).fillna("")
        ).values
        for name in rows
    }


def run(exported, rows, **more):
    return InferenceSession(exported.SerializeToString()).run(None, feeds(rows) | more)


def assert_same_rule(model, rows=NEW):
    """On rows that `to_onnx` did not see."""
    exported = to_onnx(model, rows[:1])
    (estimator, features), (actions, values) = unwrap(model, rows), run(exported, rows)
    has_costs = hasattr(estimator, "predict_costs")
    expected = (estimator.predict_costs if has_costs else estimator.sum_zero_scores)(features)
    assert [each.name for each in exported.graph.output][1] == ["scores", "costs"][has_costs]
    assert_array_equal(actions, model.predict(rows))
    assert_allclose(values, expected, rtol=0, atol=1e-5 * np.ptp(expected))
    mask = np.random.default_rng(0).random(values.shape).argsort(axis=1) > 0
    assert_array_equal(run(exported, rows, available=mask)[0], estimator.predict(features, mask))
    return exported


def frame(n, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "amount": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n)),
            "shop": rng.choice([*(f"shop {k}" for k in range(40)), None], n),
            "country": pd.Categorical(rng.choice(["fr", "de", "é"], n)),
            "branch": rng.integers(3, size=n),
            "is_new": rng.random(n) < 0.5,
        }
    )
    risk = rows.shop.str.len().fillna(9) - 7 + (rows.country == "de") + rows.amount.fillna(0) / 2
    return rows, np.where(risk + rng.normal(size=n) > 1.5, "bad", "ok")


(FRAME, LABELS), NEW_FRAME = frame(900, 0), frame(400, 1)[0]


@pytest.mark.parametrize("name", ALL)
def test_each_estimator_under_a_matrix_and_a_table(name):
    onnx.checker.check_model(assert_same_rule(ALL[name](cost_matrix=C).fit(X, Y)), full_check=True)
    assert_same_rule(ALL[name](cost_matrix="precomputed").fit(X, TABLE))
    assert_same_rule(ALL[name]().fit(X, np.where(Y == 0, "yes", "no")))


@pytest.mark.parametrize("name", ["linear", "ensemble", "plug_in"])
def test_a_rule_from_a_log_with_actions_that_some_rows_never_tried(name):
    chances = np.where(X[:, :1] > 0, [0.5, 0.5, 0.0], 1 / 3)
    taken = (np.random.default_rng(0).random((len(X), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    assert_same_rule(ALL[name]().fit(X, LoggedCosts(taken, TABLE[range(len(X)), taken], chances)))


@pytest.mark.parametrize(
    "kernel", ["rbf", "laplacian", "poly", "sigmoid", "cosine", "chi2", "additive_chi2"]
)
def test_each_named_kernel(kernel):
    assert_same_rule(LLW(kernel=kernel, alpha=0.01, cost_matrix=C).fit(abs(X), Y), abs(NEW))


def test_a_learnt_metric_and_a_kernel_matrix():
    assert_same_rule(LLW(learn_metric=True, cost_matrix=C).fit(X, Y))
    assert_same_rule(LLW(kernel="precomputed", cost_matrix=C).fit(X @ X.T, Y), NEW @ X.T)


@pytest.mark.parametrize("init", ["auto", "constant"])
@pytest.mark.parametrize("phi", SMOOTH)
def test_trees_on_the_surrogate(phi, init):
    model = SimplexBoostingClassifier(phi, cost_matrix="precomputed", init=init, n_estimators=3)
    model.fit(X, C[Y])
    assert model.boosters_
    assert_same_rule(model)


@pytest.mark.parametrize("name", ["kernel", "ensemble"])
def test_wide_sparse_rows(name, monkeypatch):
    monkeypatch.setattr(functions, "_MOST_DENSIFIED", 0)
    words = sparse.random_array((500, 400), density=0.05, rng=0, format="csr")
    y = (words[:, :90].toarray().reshape(500, 3, 30).sum(axis=2)).argmax(axis=1)
    assert_same_rule(ALL[name](cost_matrix=C).fit(words[:300], y[:300]), words[300:])


def test_rows_that_the_ensemble_remembers():
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((150, 4)) < 0.1, np.nan, rng.normal(size=(150, 4)).round())
    drawn = rng.integers(150, size=600)
    model = SimplexEnsembleClassifier(cost_matrix=C).fit(rows[drawn], drawn % 3)
    assert b"repeats" in pickle.dumps(model)
    assert_same_rule(model, np.vstack([rows, -rows]))


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        RandomForestClassifier(10, random_state=0),
        RandomForestRegressor(10, random_state=0),
        GradientBoostingClassifier(n_estimators=10, random_state=0),
        HistGradientBoostingClassifier(max_iter=10),
        CalibratedClassifierCV(SVC(), cv=2),
        make_pipeline(MinMaxScaler(), PCA(2), MLPClassifier(5, tol=1, random_state=0)),
        ALL["kernel"](),
        ALL["boosting"](),
        FrozenEstimator(ALL["boosting"](cost_matrix="precomputed").fit(X[:150], TABLE[:150])),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_plug_in_rule_over_other_models(estimator):
    is_frozen = isinstance(estimator, FrozenEstimator)
    model = PLUG_IN(estimator, cost_matrix=None if is_frozen else C)
    assert_same_rule(model.fit(X, TABLE if is_frozen else Y))


def test_a_prior_and_a_cost_that_is_a_column():
    costs = {"bad": {"pass": "branch", "check": 0.2}, "ok": {"pass": 0, "check": 0.2}}
    model = PLUG_IN(ALL["boosting"](), cost_matrix=costs, class_prior={"bad": 0.1, "ok": 0.9})
    assert_same_rule(model.fit(FRAME, LABELS), NEW_FRAME)


def test_members_of_the_user_s():
    members = [("bayes", GaussianNB()), ("ridge", Ridge())]
    model = SimplexEnsembleClassifier(cost_matrix=C, estimators=members).fit(X, Y)
    assert "bayes" in model.members_
    assert_same_rule(model, np.where(NEW > 1.5, np.nan, NEW))


@pytest.mark.parametrize("name", ["boosting", "ensemble"])
def test_a_frame_with_categories_gaps_and_other_spellings(name):
    model = ALL[name](cost_matrix=NAMED, categorical_features=["branch"])
    model.fit(FRAME.replace({"shop 11": "shop  6"}), LABELS)
    rows = NEW_FRAME.assign(
        shop=NEW_FRAME.shop.replace(
            {
                "shop 1": " SHOP_1",
                "shop 2": "new",
                "shop 3": "Shop  3   ",
                "shop 4": "4 shop",
                "shop 5": "shop  6",
            }
        )
    )
    exported = assert_same_rule(model, rows)
    assert [each.name for each in exported.graph.input] == [*FRAME, "available"]
    assert to_onnx(model, pl.from_pandas(rows)).graph.input == exported.graph.input


def test_times_go_in_as_seconds_whatever_the_first_row_holds():
    days = pd.DataFrame(
        {"day": pd.to_datetime(X[:, 0].round(2), unit="D"), "text": X[:, 1].astype(str)}
    )
    model = ALL["boosting"](cost_matrix=C).fit(days, Y)
    numbers = pd.DataFrame({"day": X[:, 0].round(2) * 86_400, "text": X[:, 1]})
    exported = to_onnx(model, pd.DataFrame({"day": [None], "text": [None]}))
    assert_array_equal(run(exported, numbers)[0], model.predict(days))


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20, drop="if_binary"),
        OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
        make_pipeline(SimpleImputer(strategy="most_frequent"), TargetEncoder()),
    ],
)
def test_a_pipeline_that_encodes_and_fills_columns(encoder):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector("amount")),
        (encoder, ["shop", "country", "branch"]),
        remainder="passthrough",
    )
    pipeline = make_pipeline(columns, LLW(kernel="linear", cost_matrix=NAMED))
    search = GridSearchCV(pipeline, {"costsensitivellwclassifier__alpha": [0.01]}, cv=2)
    assert_same_rule(search.fit(FRAME, LABELS), NEW_FRAME.replace({"shop 2": "new"}))


def test_a_rule_with_subgroups_carries_its_certificate_and_refuses_a_new_one():
    limits = [
        Limit(action="check", at_most=0.3, within="country"),
        Limit(truth="bad", action="pass", at_most=0.4, within="branch"),
    ]
    rule = ConstrainedClassifier(ALL["boosting"](cost_matrix=NAMED), limits).fit(*frame(3000, 2))
    assert rule.subgroup_penalties_.any()
    exported = assert_same_rule(make_pipeline(FunctionTransformer(), rule), NEW_FRAME)
    metadata = {each.key: each.value for each in exported.metadata_props}
    assert json.loads(metadata["certificate"]) == rule.certificate_.to_dict()
    assert json.loads(metadata["actions"]) == list(rule.classes_)
    with pytest.raises(Exception, match="not prepared for this value of branch"):
        run(exported, NEW_FRAME.assign(branch=7))


def test_only_a_certificate_that_stands_is_attached():
    rule = CertifiedClassifier(PLUG_IN(cost_matrix=C))
    assert "certificate" in str(assert_same_rule(rule.fit(X, Y)).metadata_props)
    leaky = make_pipeline(SelectKBest(k=1), rule).fit(X, Y)
    with pytest.warns(UserWarning, match="SelectKBest learnt from the held-out rows"):
        assert "certificate" not in str(to_onnx(leaky, X).metadata_props)
    fresh = certify(leaky, *blobs(200, 5))
    assert to_onnx(leaky, X, certificate=fresh).metadata_props[-1].value == str(fresh)


def test_the_graph_stops_where_python_would():
    masked = LLW(cost_matrix="precomputed").fit(X, np.where(X[:, :1] > [1, 9, 9], np.inf, TABLE))
    exported, allowed = to_onnx(masked, X), np.ones((len(X), 3), bool)
    with pytest.raises(ValueError, match="available"):
        run(exported, X)
    with pytest.raises(Exception, match="No action is available"):
        run(exported, X, available=~allowed)
    with pytest.raises(Exception, match="X holds NaN"):
        run(exported, X * [np.nan, 1], available=allowed)
    assert len(run(exported, X[:0], available=allowed[:0])[0]) == 0


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB()])
def test_a_prior_does_not_stand_in_for_a_gap(estimator):
    model = PLUG_IN(estimator, class_prior=[0.2, 0.3, 0.5]).fit(X, Y)
    with pytest.raises(Exception, match="X holds NaN"):
        run(to_onnx(model, X), X * [np.nan, 1])


def test_dates_as_subgroups():
    days = 19_000 + FRAME.branch
    rows = pd.DataFrame({"amount": FRAME.amount, "day": pd.to_datetime(days, unit="D")})
    limit = Limit(action="check", at_most=0.3, within="day")
    rule = ConstrainedClassifier(ALL["boosting"](cost_matrix=NAMED), limit).fit(rows, LABELS)
    actions = run(to_onnx(rule, rows[:1]), rows.assign(day=86_400 * days))[0]
    assert_array_equal(actions, rule.predict(rows))


@pytest.mark.parametrize(
    ("steps", "column", "name"),
    [
        ([SimpleImputer(strategy="constant"), OneHotEncoder()], ["a", "b", None], "SimpleImputer"),
        ([OneHotEncoder()], [2**60, 2**60 + 1, 5], "A column with the categories"),
        ([HistGradientBoostingClassifier(categorical_features=[0])], [0, 1, np.nan], "HistGrad"),
        ([BaggingClassifier(random_state=0)], [0, 1, np.nan], "Bagging"),
    ],
)
def test_what_one_row_would_not_show_is_refused(steps, column, name):
    rows = pd.DataFrame({"c": pd.Series(entries := np.array(column)[Y], dtype=entries.dtype)})
    pipeline = make_pipeline(*steps, *[LogisticRegression()] * hasattr(steps[-1], "transform"))
    with pytest.raises(ValueError, match=f"{name}.* cannot be exported"):
        to_onnx(PLUG_IN(pipeline).fit(rows, Y), rows[Y == 0][:1])


def first(rows):
    return rows[:, 0] > 0


class Mine(PlugInCostClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (make_pipeline(FunctionTransformer(np.sinh), PLUG_IN()), "FunctionTransformer"),
        (LLW(kernel=np.inner), "The kernel inner"),
        (PLUG_IN(cost_matrix={k: {0: first, 1: 0.5} for k in range(3)}), "The cost first"),
        (ConstrainedClassifier(PLUG_IN(), Limit(action=1, at_most=0.9, within=first)), "first"),
        (LogisticRegression(), "LogisticRegression"),
        (Mine(), "Mine"),
    ],
)
def test_what_cannot_be_exported_is_named(model, name):
    with pytest.raises(ValueError, match=f"{name}.* cannot be exported"):
        to_onnx(model.fit(X, Y), X)


def test_a_graph_that_differs_on_the_given_rows_is_not_returned():
    model = PLUG_IN(LogisticRegression(), cost_matrix=C).fit(X, Y)
    inner = model.estimators_[0]
    inner.predict_proba = lambda rows: LogisticRegression.predict_proba(inner, rows + 0.001)
    with pytest.raises(ValueError, match="its costs differ"):
        to_onnx(model, X)
    del inner.predict_proba
    model.predict = lambda rows, available=None: np.argmax(np.broadcast_to(True, (len(rows), 3)), 1)
    with pytest.raises(ValueError, match="decides otherwise"):
        to_onnx(model, X)


def test_it_runs_with_only_onnxruntime_and_numpy(tmp_path):
    model = SimplexEnsembleClassifier(cost_matrix=C).fit(X, Y)
    onnx.save(to_onnx(model, X), tmp_path / "rule.onnx")
    np.save(tmp_path / "rows.npy", NEW)
    program = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('skcalib sklearn scipy lightgbm onnx'.split()))\n"
        "import numpy, onnxruntime\n"
        "rule = onnxruntime.InferenceSession('rule.onnx')\n"
        "print(rule.run(['action'], {'X': numpy.load('rows.npy')})[0].tolist())"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (json.loads(done.stdout), done.stderr) == (model.predict(NEW).tolist(), b"")
