"""cvxpy is the oracle for every native solver."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import SimplexCodingClassifier, simplex_code
from skcalib.theory.calibration import as_loss
from tests.helpers import PHIS, C, Cubic, Ramps, blobs

MODELS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf"},
    "auto": {},
    "nystroem": {"n_components": 20},
}
CODE = np.array([[1.0, 2], [3, -5], [-4, 3]])
every_phi = pytest.mark.parametrize("phi", PHIS)


@every_phi
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_native_cvxpy_and_coded_fits_agree(phi, model):
    X, y = blobs(60)
    weights = np.random.default_rng(0).uniform(0, 2, 60)
    shared = {"phi": phi, "cost_matrix": C, "alpha": 2e-3, **model}
    fits = [
        make(solver=solver, tol=1e-8, **shared).fit(X, y, weights)
        for make in (LLW, lambda **params: SimplexCodingClassifier(code=CODE, **params))
        for solver in ("native", "cvxpy")
    ]
    least = min(fit.objective_ for fit in fits)
    loose = [LLW(tol=tol, **shared).fit(X, y, weights) for tol in (0.3, 1e-2, 1e-4)]
    for fit in fits:
        assert fit.objective_ == pytest.approx(least, rel=1e-6)
        assert_allclose(fit.decision_function(X), fits[0].decision_function(X), atol=0.01)
    for fit in fits + loose:
        assert fit.objective_ - least <= fit.dual_gap_


@every_phi
def test_the_objective_is_the_documented_one(phi):
    X, y = blobs(50)
    costs, loss = (C[y] / C[y].mean()), as_loss(phi)
    weights = cp.Variable((2, 3))
    risk = cp.sum(cp.multiply(costs, loss.expression(X @ weights))) / 50
    literal = cp.Problem(
        cp.Minimize(risk + 0.05 * cp.sum_squares(weights)), [cp.sum(weights, 1) == 0]
    )
    model = LLW(phi, cost_matrix=C + 3, kernel="linear", alpha=0.1, fit_intercept=False, tol=1e-8)
    assert model.fit(X, y).objective_ == pytest.approx(literal.solve(solver="CLARABEL"), rel=1e-6)
    assert_allclose(model.coef_, weights.value.T, atol=1e-3)


@every_phi
@pytest.mark.parametrize("n_components", [None, 550])
def test_first_order_solvers_in_single_precision_report_a_true_gap(phi, n_components):
    X, y = blobs(620)
    model = LLW(phi, cost_matrix=C, kernel="exponential", alpha=1e-3, n_components=n_components)
    model.fit(X, y)
    scores, costs = model.decision_function(X), C[y] / C[y].mean()
    gram = np.exp(
        -model.gamma_ * np.linalg.norm(model.landmarks_[:, None] - model.landmarks_, axis=2)
    )
    norm = np.trace(model.dual_coef_ @ (gram + 1) @ model.dual_coef_.T)
    objective = (costs * as_loss(phi).value(scores)).sum() / 620 + 1e-3 / 2 * norm
    # Nyström features carry a jitter, which adds a little to the penalty.
    assert model.objective_ == pytest.approx(objective, rel=2e-4 if n_components else 1e-5)
    reported, gap = model.objective_, model.dual_gap_
    assert reported - model.set_params(tol=5e-6).fit(X, y).objective_ <= gap <= 1e-4 * reported


@every_phi
@pytest.mark.parametrize("n_columns", [6, 400])
def test_sparse_input_gives_the_dense_model(phi, n_columns):
    X = sparse.random_array((80, n_columns), density=0.3, rng=0, format="csc")
    y = np.arange(80) % 3
    model = LLW(phi, kernel="linear", cost_matrix=C, alpha=0.5)
    expected = model.fit(X.toarray(), y).objective_
    assert model.fit(X, y).objective_ == pytest.approx(expected, rel=2e-4)
    assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)
    if phi == "squared":
        assert model.set_params(solver="cvxpy").fit(X, y).objective_ == pytest.approx(
            expected, 2e-4
        )


@every_phi
@pytest.mark.parametrize(
    "model", [{"kernel": "linear"}, {"kernel": "exponential"}], ids=["linear", "kernel"]
)
def test_warm_start_saves_iterations_and_survives_new_data(phi, model):
    X, y = blobs(300)
    fit = LLW(phi, cost_matrix=C, alpha=1e-3, warm_start=True, **model).fit(X, y)
    cold, objective = fit.n_iter_, fit.objective_
    assert fit.fit(X, y).n_iter_ == 1
    assert fit.objective_ == pytest.approx(objective, rel=1e-4)
    assert fit.set_params(alpha=1.02e-3).fit(X, y).n_iter_ < max(cold, 2)
    for other in (blobs(300, seed=1), blobs(70, n_features=3)):
        fresh = LLW(phi, cost_matrix=C, alpha=fit.alpha, **model).fit(*other)
        assert fit.fit(*other).objective_ == pytest.approx(fresh.objective_, rel=2e-4)


@pytest.mark.parametrize("phi", ["hinge", "logistic"])
@pytest.mark.parametrize(
    "model", [{"kernel": "linear"}, {"kernel": "rbf"}, {"kernel": "linear", "solver": "cvxpy"}]
)
def test_stopping_short_warns_and_keeps_the_gap_true(phi, model):
    X, y = blobs(250)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        short = LLW(phi, cost_matrix=C, alpha=1e-4, max_iter=1, **model).fit(X, y)
    full = LLW(phi, cost_matrix=C, alpha=1e-4, **model).fit(X, y)
    assert 0 < short.objective_ - full.objective_ <= short.dual_gap_


@pytest.mark.parametrize("make", [LLW, SimplexCodingClassifier])
@pytest.mark.parametrize("penalty", ["l1", "group_lasso"])
def test_sparse_penalties_select_features(make, penalty):
    y = np.arange(210) % 3
    X = np.random.default_rng(0).normal(size=(210, 10))
    X[:, :2] += 3 * simplex_code(3)[y]
    model = make(kernel="linear", penalty=penalty, alpha=0.5).fit(X, y)
    assert list(np.flatnonzero(model.coef_.any(axis=0))) == [0, 1]
    assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-12)
    assert model.set_params(alpha="auto").fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_users_constraints_hold_in_the_units_of_coef(n_classes):
    X, y = blobs(100)
    X, y = 10 * X + 5, y % n_classes

    def constraints(coef, intercept):
        return [coef[0, 0] == 0.03, cp.abs(intercept) <= 0.01]

    model = LLW(kernel="linear", constraints=constraints).fit(X, y)
    assert model.coef_[0, 0] == pytest.approx(0.03)
    assert np.abs(model.intercept_).max() <= 0.01 + 1e-7


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"constraints": lambda coef, _: [coef >= 1]}, "satisfies the constraints"),
        ({"constraints": lambda coef, _: [cp.norm(coef[0]) >= 1]}, "not convex"),
        ({"constraints": lambda coef, _: [True]}, "must return cvxpy constraints"),
        ({"penalty": "l1", "solver": "native"}, "native solvers need"),
        ({"penalty": "l1", "kernel": "rbf"}, 'kernel="linear"'),
        ({"learn_metric": True}, "Euclidean distance"),
    ],
)
def test_bad_pairings_name_the_cause(params, message):
    with pytest.raises(ValueError, match=message):
        LLW(**{"kernel": "linear"} | params).fit(*blobs())


def test_a_users_phi_fits_natively_or_by_cvxpy():
    X, y = blobs(60)
    native, literal = (
        LLW(Cubic(), cost_matrix=C, alpha=0.01, tol=1e-8, solver=solver).fit(X, y)
        for solver in ("native", "cvxpy")
    )
    assert native.objective_ == pytest.approx(literal.objective_, rel=1e-6)
    assert 0 < native.calibration_bound_(0.001) < 1
    own_hinge = LLW(Ramps((-1, 1)), cost_matrix=C).fit(X, y)
    assert own_hinge.objective_ == pytest.approx(
        LLW("hinge", cost_matrix=C).fit(X, y).objective_, 1e-4
    )


@pytest.mark.parametrize("params", [{"solver": "cvxpy"}, {"penalty": "l1"}])
@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_cvxpy_gives_the_same_model_in_any_units(params, unit):
    X, y = blobs(60)
    model = LLW("logistic", kernel="linear", **params)
    expected = model.set_params(alpha=0.01).fit(X, y).objective_
    model.set_params(alpha=0.01 * unit ** (1 if "penalty" in params else 2))
    assert model.fit(unit * X, y).objective_ == pytest.approx(expected, rel=1e-6)
    assert model.dual_gap_is_bound_ == ("solver" in params)
