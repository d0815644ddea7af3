"""Awkward data get a right answer or a clear error."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.estimators.progress import Progress
from tests.helpers import ALL, PHIS, SUM_ZERO, C

Y = np.arange(60) % 3
NOISE = np.random.default_rng(0).normal(size=(60, 200))
APART = np.array([[0, 6], [6, -4], [-6, -4]])[Y] + NOISE[:, :2] / 2
ONES = np.ones((60, 1))
SEPARABLE = {
    "plain": APART,
    "wide": np.hstack([APART.repeat(20, axis=1), NOISE]),
    "constant and duplicate columns": np.hstack([APART, 0 * ONES, 0.1 * ONES, APART]),
    "tiny": APART * 1e-8,
    "huge": APART.repeat(2, axis=1) * 1e12,
    "far from zero": APART + 1e12,
    "mixed units": np.hstack([APART * 1e12, NOISE[:, :1] * 1e-8]),
}
MODELS = {
    f"{phi} {kernel}": lambda phi=phi, kernel=kernel, **p: LLW(phi, kernel=kernel, **p)
    for phi in PHIS
    for kernel in ("linear", "exponential")
} | {name: SUM_ZERO[name] for name in ("nystroem", "boosting", "ensemble")}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
every_estimator = pytest.mark.parametrize("make", ALL.values(), ids=ALL)


@every_model
@pytest.mark.parametrize("X", SEPARABLE.values(), ids=SEPARABLE)
def test_separable_data_in_any_shape_are_separated(make, X):
    assert_array_equal(make(cost_matrix=C).fit(X, Y).predict(X), Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("phi", ["hinge", "exponential"])
@pytest.mark.parametrize("solver", ["native", "cvxpy"])
@pytest.mark.parametrize("name", ["plain", "huge", "mixed units"])
def test_a_vanishing_penalty_gives_an_answer_or_advice(phi, solver, name):
    X = SEPARABLE[name]
    try:
        model = LLW(phi, kernel="linear", alpha=1e-9, solver=solver).fit(X, Y)
    except ValueError as error:
        assert solver == "cvxpy"
        assert "Scale the features" in str(error)
    else:
        assert_array_equal(model.predict(X), Y)


@every_model
def test_costs_spanning_nine_orders_avoid_the_ruinous_mistake(make):
    matrix = np.array([[0, 1, 1], [1e9, 0, 1e9], [1, 1, 0]])
    model = make(cost_matrix=matrix).fit(APART, Y)
    assert np.isfinite(model.decision_function(APART)).all()
    assert (model.predict(APART)[Y == 1] == 1).all()


@every_model
def test_a_class_of_one_row(make):
    X, y = np.vstack([APART, [[0, 0]]]), np.r_[Y, 3]
    assert make().fit(X, y).score(APART, Y) > 0.9


@every_estimator
def test_equal_costs_give_zero_scores_and_a_warning(make):
    with pytest.warns(UserWarning, match="never costs more"):
        model = make(cost_matrix=np.full((3, 3), 4)).fit(APART, Y)
    assert np.abs(model.decision_function(APART)).max() < 1e-6
    assert model.score(APART, Y) == 1


@every_estimator
def test_rows_without_weight_are_ignored(make):
    X, y = np.vstack([APART, APART + 0.1]), np.r_[Y, (Y + 1) % 3]
    assert_array_equal(make().fit(X, y, np.arange(120) < 60).predict(APART), Y)


@every_estimator
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (APART, np.zeros(60), None, "only one class"),
        (APART, Y, np.zeros(60), "non-zero"),
        (APART, Y, -np.ones(60), "Negative"),
        (APART, Y[:-1], None, "59 rows but X has 60"),
        (APART, C[Y], None, "precomputed"),
        (APART, np.where(Y, "a", None), None, "missing values"),
        (np.abs(APART) * np.inf, Y, None, "infinity"),
    ],
)
def test_bad_input_is_refused_and_the_earlier_model_survives(make, X, y, weights, message):
    model = make()
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weights)
    with pytest.raises(NotFittedError):
        model.predict(APART)
    if message == "only one class":
        before = model.fit(APART, Y).decision_function(APART)
        with pytest.raises(ValueError, match=message):
            model.fit(NOISE, y)
        assert_array_equal(model.decision_function(APART), before)


def test_features_that_overflow_are_refused():
    with pytest.raises(ValueError, match="overflow"):
        LLW().fit(APART * 1e200, Y)


@pytest.mark.parametrize("make", SUM_ZERO.values(), ids=SUM_ZERO)
def test_an_interrupted_fit_leaves_no_model(make, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "__call__", interrupt)
    model = make()
    with pytest.raises(KeyboardInterrupt):
        model.fit(APART, Y)
    with pytest.raises(NotFittedError):
        model.predict(APART)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_a_refit_drops_the_attributes_of_the_earlier_model():
    model = LLW(kernel="linear").fit(APART, Y)
    assert not hasattr(model.set_params(kernel="rbf").fit(APART, Y), "coef_")
