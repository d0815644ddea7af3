"""Every φ goes through one battery."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from skcalib import CalibrationBound, calibration_function, simplex_code
from skcalib.theory.calibration import as_loss
from skcalib.theory.margin import margin_factor, shrink, surrogate
from tests.helpers import PHIS, Cubic, Formula, Ramps, least_surrogate

OWN = [Cubic(), Ramps((-2, 1), (-0.5, 2))]
every_loss = pytest.mark.parametrize("loss", [as_loss(phi) for phi in PHIS + OWN], ids=str)
SCORES = np.array([-7.3, -1.6, -0.8, -0.1, 0.0, 0.4, 2.5])


@every_loss
def test_derivatives_and_expression_match_the_value(loss):
    step = 1e-6
    slope = (loss.value(SCORES + step) - loss.value(SCORES - step)) / (2 * step)
    bend = (loss.derivative(SCORES + step) - loss.derivative(SCORES - step)) / (2 * step)
    assert_allclose(loss.derivative(SCORES), slope, atol=1e-6)
    assert_allclose(loss.curvature(SCORES), bend, atol=1e-5)
    assert_allclose(loss.expression(cp.Constant(SCORES)).value, loss.value(SCORES), atol=1e-12)


@every_loss
def test_extreme_scores_stay_finite_and_the_infimum_is_zero(loss):
    extremes = np.array([-1e9, -800, -1.0, 800, 1e9])
    for function in (loss.value, loss.derivative, loss.curvature):
        assert np.isfinite(function(extremes)).all()
    assert loss.value(extremes).min() == pytest.approx(0, abs=1e-12)
    assert_allclose(pickle.loads(pickle.dumps(loss)).value(SCORES), loss.value(SCORES))


@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize(("a", "b"), [(0, 2), (0.3, 0.31), (1, 2), (1, 40), (3, 3), (0, 0)])
def test_table_1_equals_the_definition_of_delta(phi, a, b):
    value = as_loss(phi).value
    least = minimize_scalar(
        lambda s: a * value(np.array(-s)) + b * value(np.array(s)),
        bounds=(-40, 5),
        method="bounded",
        options={"xatol": 1e-11},
    ).fun
    definition = (a + b) * value(np.array(0.0)) - least
    assert calibration_function(phi, a, b) == pytest.approx(definition, abs=1e-5)


@every_loss
@pytest.mark.parametrize("k", range(2, 8))
def test_delta_is_below_the_maximal_calibration_function(loss, k):
    rho = np.sort(np.random.default_rng(k).uniform(0.05, 3, k))
    best = least_surrogate(loss, rho)
    assert loss.least_risk(rho[None])[0] <= best + 1e-6
    assert loss.least_risk(rho[None])[0] == pytest.approx(best, rel=1e-4)
    for worse in {1, k - 1}:
        maximal = least_surrogate(loss, rho, on_top=worse) - best
        delta = calibration_function(loss, rho[0], rho[worse])
        assert 0 < delta <= maximal + 1e-6
        if k == 2 and loss.name in PHIS:
            assert delta == pytest.approx(maximal, abs=1e-6)


@pytest.mark.parametrize("phi", [*PHIS, Cubic()], ids=str)
def test_optimal_scores_reach_the_least_risk(phi):
    loss, rho = as_loss(phi), 10 ** np.random.default_rng(0).uniform(-3, 1, (200, 5))
    scores = loss.optimal_scores(rho)
    assert_allclose(scores.sum(axis=1), 0, atol=1e-9)
    assert_allclose(surrogate(loss, scores, rho), loss.least_risk(rho), rtol=1e-3)
    assert (scores.argmax(axis=1) == rho.argmin(axis=1)).all()


@every_loss
@pytest.mark.parametrize("k", [2, 3, 6])
def test_pointwise_inequalities_never_fail(loss, k):
    rng = np.random.default_rng(k)
    rho = rng.dirichlet(np.full(k, 0.7), 3000) * (rng.random((3000, k)) > 0.05)
    noise = rng.normal(size=rho.shape) * 10 ** rng.uniform(-3, 0.5, (3000, 1))
    scores = rng.random((3000, 1)) * loss.optimal_scores(rho + 1e-3) + noise
    scores -= scores.mean(axis=1, keepdims=True)
    regret = surrogate(loss, scores, rho) - loss.least_risk(rho)
    paid, least = rho[np.arange(3000), scores.argmax(axis=1)], rho.min(axis=1)
    assert (paid > least).sum() > 100
    assert (loss.delta(least, paid) <= regret + 1e-9).all()
    runner_up, top = np.sort(scores, axis=1)[:, -2:].T
    for weight in (0.2, 1, 7, 300):
        factor = margin_factor(loss, top, runner_up, weight)
        assert (paid - least <= weight * regret + paid * factor + 1e-9).all()


@pytest.mark.parametrize("phi", PHIS)
def test_margin_factor_equals_its_definition(phi):
    loss, moves, q = as_loss(phi), np.linspace(0, 12, 6000), np.linspace(0, 1, 400)[:, None]
    for x, y, weight in [(0.3, 0.2, 2.0), (0.05, -0.05, 5.0), (1.0, -0.5, 0.2), (0.6, 0.6, 1.0)]:
        drop = loss.value(np.array(x)) - loss.value(x - moves)
        gain = (drop - q * (loss.value(y + moves) - loss.value(np.array(y)))).max(axis=1)
        definition = max(0, (1 - q[:, 0] - weight * gain).max())
        found = margin_factor(loss, np.array([x]), np.array([y]), weight)[0]
        assert found == pytest.approx(definition, abs=5e-3)


def test_shrinking_caps_the_loss_and_keeps_the_decision():
    loss, scores = as_loss("exponential"), np.array([[20.0, -5, -15], [0.5, 0, -0.5]])
    shrunk = shrink(loss, scores, 1.0, 18.0)
    assert 15 < loss.value(shrunk[0]).sum() <= 18
    assert shrunk[0].argmax() == 0
    assert_allclose(shrunk[1], scores[1])


def test_correction_1_logistic_at_zero_cost():
    assert calibration_function("logistic", 0, 3) == pytest.approx(3 * np.log(2))


def test_correction_2_the_expectation_of_delta_is_no_threshold():
    hinge, rho = as_loss("hinge"), np.array([[0.0, 1], [0, 9]])
    regret = (surrogate(hinge, np.array([[0.0, 0], [1, -1]]), rho) - hinge.least_risk(rho)).mean()
    excess = 0.5  # The tie on the first input is broken wrongly.
    assert regret == 0.5 < calibration_function("hinge", 0, rho[:, 1]).mean() == 5
    assert CalibrationBound("hinge", max_cost=9, n_actions=2)(regret) >= excess


def test_correction_3_a_kink_at_zero_calibrates_nothing():
    phi, rho = Ramps((-1, 1), (0, 1)), np.array([1, 1.5])
    assert least_surrogate(phi, rho, on_top=1) == pytest.approx(least_surrogate(phi, rho))
    with pytest.raises(ValueError, match="cannot be certified: it has a kink at 0,"):
        as_loss(phi)


def test_correction_4_a_later_kink_breaks_the_binary_formula():
    phi, rho = Ramps((-1, 1), (0.2, 3)), np.array([1.0, 2, 4])
    assert least_surrogate(phi, rho[:2], 1) - least_surrogate(phi, rho[:2]) == pytest.approx(0.2)
    assert least_surrogate(phi, rho, on_top=1) == pytest.approx(least_surrogate(phi, rho))
    with pytest.raises(ValueError, match=r"cannot be certified: it has a kink at 0\.2"):
        as_loss(phi)


@pytest.mark.parametrize("k", [2, 3, 7])
def test_correction_5_simplex_identity(k):
    code = simplex_code(k)
    assert_allclose((k - 1) / k * code @ code.T + 1 / k, np.eye(k), atol=1e-12)
    assert_allclose(np.linalg.norm(code, axis=1), 1)


@pytest.mark.parametrize(
    ("phi", "reason"),
    [
        (Ramps((0, 1)), "cannot be certified"),
        (Formula(lambda s: 1 + np.tanh(s), lambda s: 1 - np.tanh(s) ** 2), "not convex"),
        (Formula(lambda s: s + np.exp(s), lambda s: 1 + np.exp(s)), "not bounded below"),
        (Formula(lambda s: s, np.ones_like), "not bounded below"),
        (Formula(lambda s: (1 - s) ** 2, lambda s: 2 * (s - 1)), "must rise at 0"),
        (Formula(lambda s: np.exp(-s), lambda s: -np.exp(-s)), "must rise at 0"),
        (Formula(np.exp, lambda s: 2 * np.exp(s)), "does not match"),
        (Formula(lambda s: -np.log(1 - s), lambda s: 1 / (1 - s)), "finite"),
        ("hnige", "phi must be one of"),
    ],
)
def test_unusable_phi_is_refused_with_the_reason(phi, reason):
    with pytest.raises(ValueError, match=reason):
        calibration_function(phi, 1, 2)


@pytest.mark.parametrize("name", ["exponential", "squared_hinge", "logistic", "hinge"])
def test_a_users_copy_of_a_named_loss_gets_nearly_its_delta(name):
    named = as_loss(name)
    a = np.array([0, 0.2, 0.5, 0.8])
    found = calibration_function(Formula(named.value, named.derivative), a, 1)
    assert (found <= named.delta(a, np.ones(4))).all()
    assert_allclose(found, named.delta(a, np.ones(4)), rtol=0.15)
