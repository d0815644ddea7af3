"""The boosted and blended estimators on raw tables."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier

from skcalib import (
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexEnsembleClassifier,
    certify,
)
from skcalib.datasets import make_gaussian_mixture
from tests.helpers import SMOOTH, C, Cubic, Ramps, blobs

both = pytest.mark.parametrize("make", [SimplexBoostingClassifier, SimplexEnsembleClassifier])


def messy_table(n, seed):
    """The label needs the text column, the gaps in another, and the date."""
    rng = np.random.default_rng(seed)
    city, gap, day = rng.choice(list("abcdef"), n), rng.random(n) < 0.2, rng.integers(0, 300, n)
    frame = pd.DataFrame(
        {
            "city": city,
            "income": np.where(gap, np.nan, rng.lognormal(20, 2, n)),
            "joined": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(day, "D"),
            "plan": pd.Categorical(rng.choice([1, 2, None], n)),
            "visits": pd.array(rng.choice([1, 5, None], n), dtype="Int64"),
            "typed": rng.choice(["1.5", " 2", "?", ""], n),
            "member": rng.random(n) < 0.5,
            "empty": np.nan,
        }
    )
    return frame, np.where(gap, "gap", np.where(np.isin(city, list("ace")) & (day > 100), "x", "y"))


@both
def test_a_raw_frame_needs_no_preparation(make):
    (X, y), (X_new, y_new) = messy_table(400, 0), messy_table(300, 1)
    before = X.copy()
    model = make().fit(X, y)
    pd.testing.assert_frame_equal(X, before)
    assert [values is not None for values in model.categories_] == [1, 0, 0, 1, 0, 0, 0, 0]
    assert certify(model, X_new, y_new).risk < 0.03
    as_polars = pl.DataFrame(
        {n: X_new[n].astype(object).where(X_new[n].notna(), None).tolist() for n in X}
    )
    assert_allclose(model.decision_function(as_polars), model.decision_function(X_new))
    unseen = X_new.assign(city="zzz", plan=None)
    with pytest.warns(UserWarning, match="'city', such as 'zzz', are new"):
        assert (model.predict(unseen)[y_new == "gap"] == "gap").all()
    with pytest.raises(ValueError, match="'income' held numbers in training but now holds 'high'"):
        model.predict(X_new.assign(income="high"))
    with pytest.raises(ValueError, match="training data"):
        certify(model, X, y)


def test_importances_declared_categories_and_early_stopping():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=900), rng.integers(0, 30, 900)])
    y = (X[:, 1] % 2 == 0) ^ (rng.random(900) < 0.1)
    model = SimplexBoostingClassifier(categorical_features=[1], max_leaf_nodes=2).fit(X, y)
    assert model.feature_importances_[1] > 0.9
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.score(X, y) > 0.88
    assert model.n_iter_ < 500
    assert model.set_params(early_stopping=False, n_estimators=13).fit(X, y).n_iter_ == 26
    assert [b.current_iteration() for b in model.class_boosters_ + model.boosters_] == [13, 13]
    with pytest.raises(ValueError, match="'zip', which is no column"):
        model.set_params(categorical_features=["zip"]).fit(X, y)


def test_a_start_from_class_probabilities_helps_with_many_classes():
    X, y = load_digits(return_X_y=True)
    costs = np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    started, constant = (
        SimplexBoostingClassifier(cost_matrix=costs, init=init, n_estimators=40).fit(X[::4], y[::4])
        for init in ("auto", "constant")
    )
    assert started.class_boosters_
    assert not constant.class_boosters_
    assert started.score(X[1::2], y[1::2]) > constant.score(X[1::2], y[1::2])


def test_costs_without_classes_start_from_a_constant():
    X, _ = blobs()
    model = SimplexBoostingClassifier(cost_matrix="precomputed").fit(X, np.abs(X[:, :2]))
    assert not model.class_boosters_
    assert np.mean(model.predict(X) == np.abs(X[:, :2]).argmin(axis=1)) > 0.85


@pytest.mark.parametrize("init", ["auto", "constant"])
@pytest.mark.parametrize("phi", [*SMOOTH, Cubic()], ids=str)
def test_boosting_costs_less_than_plain_boosting_on_noisy_data(phi, init):
    train, test = (make_gaussian_mixture(n, cost_matrix=C, random_state=n) for n in (600, 5000))
    plain = PlugInCostClassifier(HistGradientBoostingClassifier(), cost_matrix=C)
    ours = SimplexBoostingClassifier(phi, cost_matrix=C, init=init)
    plain, ours = (model.fit(train.X, train.y).score(test.X, test.y) for model in (plain, ours))
    assert ours > plain


@both
@pytest.mark.parametrize("phi", ["hinge", "absolute", Ramps((-1, 1))], ids=str)
def test_a_phi_with_a_kink_is_refused_with_the_reason(make, phi):
    with pytest.raises(ValueError, match="no curvature"):
        make(phi).fit(*blobs())


@both
def test_a_missing_extra_names_its_install_command(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match=r'pip install ".\[boosting\]"'):
        make().fit(*blobs())


@both
def test_wide_sparse_counts(make):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 3
    rates = np.full((400, 500), 0.02)
    rates[np.arange(400), y] = 4
    X = sparse.csr_array(rng.poisson(rates))
    model = make().fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.93
    assert_array_equal(model.predict(X.toarray()), model.predict(X))


def test_the_ensemble_shows_its_weights_and_reports_only_when_asked(capfd):
    X = np.random.default_rng(0).normal(size=(500, 6))
    y = X.sum(axis=1) > 0
    model = SimplexEnsembleClassifier().fit(X, y)
    assert capfd.readouterr() == ("", "")
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert model.member_costs_["linear"] < model.member_costs_["boosting"]
    assert model.weights_["forest"] < 0.1
    model.set_params(verbose=1).fit(X[:60], y[:60])
    assert "fitting forest" in capfd.readouterr().out
