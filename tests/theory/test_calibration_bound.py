import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skcalib import CalibrationBound, calibration_function, check_calibration
from skcalib.theory.bound import rounded_up
from skcalib.theory.calibration import as_loss
from tests.helpers import PHIS, C, Ramps

BINARY = 1 - np.eye(2)


@pytest.mark.parametrize("regret", [0, 1e-6, 0.01, 0.5, 1, 30])
def test_binary_zero_one_cost_gives_bartletts_psi(regret):
    assert CalibrationBound("hinge", BINARY)(regret) == pytest.approx(min(regret, 1))
    assert CalibrationBound("squared", BINARY)(regret) == pytest.approx(min(regret**0.5, 1))


@pytest.mark.parametrize("phi", PHIS)
def test_inverse_and_units(phi):
    bound, excess = CalibrationBound(phi, C), np.array([0.01, 0.5, 3])
    assert bound(bound.inverse(excess)) == pytest.approx(excess)
    assert bound.inverse(9) == np.inf
    assert CalibrationBound(phi, 1000 * C - 7)(20) == pytest.approx(1000 * bound(0.02))


@given(st.integers(0, 10**6), st.sampled_from(PHIS), st.booleans())
def test_the_bound_holds_for_any_mixture_of_inputs(seed, phi, as_matrix):
    """Ties broken wrongly are the cheapest way to be wrong, so they test the bound hardest."""
    rng, loss = np.random.default_rng(seed), as_loss(phi)
    k = rng.integers(2, 6)
    matrix = rng.exponential(size=(k + 1, k))
    matrix -= matrix.min(axis=1, keepdims=True)
    limits = {"max_cost": matrix.max(), "n_actions": int(k)}
    bound = CalibrationBound(phi, matrix) if as_matrix else CalibrationBound(phi, **limits)
    rho = np.sort(rng.dirichlet(np.full(k + 1, 0.5), (200, 2)) @ matrix, axis=2)
    best, worse = rho[..., 0], rho[..., rng.integers(1, k)]
    regret = loss.delta(best, worse).mean(axis=1)
    assert ((worse - best).mean(axis=1) <= bound(regret) + 1e-9).all()


def test_repr_names_the_loss_and_the_assumption():
    text = repr(CalibrationBound("hinge", max_cost=5, n_actions=3, max_cost_is_observed=True))
    assert "hinge" in text
    assert "regret 0.05 -> excess cost <= 0.05" in text
    assert "the largest seen" in text


@given(st.floats(-1e12, 1e12, allow_subnormal=False).filter(lambda x: abs(x) > 1e-200))
def test_printed_bounds_are_rounded_up(value):
    assert value - 1e-10 * abs(value) <= float(rounded_up(value)) <= value + 0.011 * abs(value)


@pytest.mark.parametrize("regret", [-0.1, np.nan])
def test_impossible_arguments_are_refused(regret):
    with pytest.raises(ValueError, match="non-negative"):
        CalibrationBound("hinge", C)(regret)
    with pytest.raises(ValueError, match="rho_1 <= rho_j"):
        calibration_function("hinge", 0.1, regret)


def gold_above_the_sum(y, w):
    gaps = w - w.min()
    return max(0, 1 - 2 * gaps[y] + gaps.sum())


def crammer_singer(y, w):
    return max(0, 1 + np.delete(w, y).max() - w[y])


def weston_watkins(y, w):
    return np.maximum(0, 1 + np.delete(w, y) - w[y]).sum()


@pytest.mark.parametrize(
    "loss", [gold_above_the_sum, crammer_singer, weston_watkins, Ramps((-1, 1), (0, 1))]
)
def test_check_calibration_finds_known_failures(loss):
    found = check_calibration(loss)
    assert not found
    assert found.distribution[found.wrong_action] < found.distribution[found.best_action]
    assert found.scores[found.wrong_action] == pytest.approx(found.scores.max())
    assert "Not calibrated" in str(found)


@pytest.mark.parametrize("phi", PHIS)
def test_check_calibration_finds_none_for_ours(phi):
    assert check_calibration(phi, n_distributions=20)
    assert check_calibration(phi, 4, n_distributions=6)
    assert check_calibration(phi, cost_matrix=C, n_distributions=10)


def test_a_loss_that_ignores_the_costs_is_calibrated_only_without_them():
    def cross_entropy(y, w):
        return np.logaddexp.reduce(w) - w[y]

    assert check_calibration(cross_entropy, n_distributions=10)
    assert not check_calibration(cross_entropy, cost_matrix=C)
