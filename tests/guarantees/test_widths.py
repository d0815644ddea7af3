"""Bounds are not much wider than the normal approximation, which promises nothing."""

import numpy as np
import pytest
from scipy.special import ndtri

from skcalib import Limit, certify_decisions
from tests.helpers import C

N, Z = 2000, ndtri(0.95)


def decided(frequencies, seed=0):
    """Truths, and decisions that are right four times in five."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, N, p=frequencies)
    return y, np.where(rng.random(N) < 0.8, y, (y + rng.integers(1, 3, N)) % 3)


def normal_width(values, y, prior):
    return Z * np.sqrt(sum(p**2 * values[y == k].var() / sum(y == k) for k, p in enumerate(prior)))


@pytest.mark.parametrize(
    ("frequencies", "prior"),
    [
        ([1 / 3] * 3, [0.9, 0.08, 0.02]),
        ([0.7, 0.2, 0.1], [1 / 3] * 3),
        ([0.5, 0.3, 0.2], [0.5, 0.3, 0.2]),
    ],
)
def test_bounds_under_a_class_prior(frequencies, prior):
    y, decisions = decided(frequencies)
    limit = Limit(action=0, at_most=0.9)
    cert = certify_decisions(
        y, decisions, cost_matrix=C, class_prior=prior, baseline=2, limits=limit
    )
    paid, [check] = C[y, decisions], cert.limits
    for width, values in [
        (cert.risk_bound - cert.risk, paid),
        (cert.risk - cert.risk_lower_bound, paid),
        (cert.saving - cert.saving_bound, C[y, 2] - paid),
        (check.bound - check.rate, decisions == 0),
    ]:
        assert 1 < width / normal_width(values, y, prior) < 1.5


def test_one_action_as_baseline_proves_what_the_default_does():
    rng = np.random.default_rng(0)
    y = (rng.random(N) < 0.03).astype(int)
    decisions, matrix = np.where(y, 1, rng.random(N) < 0.5), [[0, 1], [100, 0]]
    default, named = (
        certify_decisions(y, decisions, cost_matrix=matrix, baseline=each) for each in (None, 1)
    )
    assert named.saving_bound == pytest.approx(default.saving_bound)
    assert named.saving_bound > 0


def test_groups_with_one_relevant_row_each_are_as_good_as_rows():
    y, limit = np.tile([1] + [0] * 9, 200), Limit(truth=1, action=0, at_most=0.05)
    grouped, plain = (
        certify_decisions(y, y, limits=limit, groups=groups).limits[0].bound
        for groups in (np.arange(N) // 10, None)
    )
    assert grouped == pytest.approx(plain, rel=1e-3)
    assert grouped < 0.015
