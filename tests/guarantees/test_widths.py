"""Bounds are not much wider than the normal approximation, which promises nothing."""

import numpy as np
import pytest

from skcalib import Limit, certify_decisions
from tests.worlds.priors import widths_under_a_prior

N = 2000


@pytest.mark.parametrize(
    ("frequencies", "prior"),
    [
        ([1 / 3] * 3, [0.9, 0.08, 0.02]),
        ([0.7, 0.2, 0.1], [1 / 3] * 3),
        ([0.5, 0.3, 0.2], [0.5, 0.3, 0.2]),
    ],
)
def test_bounds_under_a_class_prior(frequencies, prior):
    assert all(1 < ratio < 1.5 for ratio in widths_under_a_prior(frequencies, prior))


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
