import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcalib.datasets import make_gaussian_mixture, make_lee_lin_wahba
from tests.helpers import C


@pytest.mark.parametrize(
    "data",
    [
        make_lee_lin_wahba(100_000, cost_matrix=C + 2, random_state=0),
        make_gaussian_mixture(100_000, priors=[8, 1, 1], random_state=0),
        make_gaussian_mixture(100_000, n_classes=5, per_example=True, random_state=0),
    ],
)
def test_conditional_costs_are_the_mean_of_the_shifted_costs_in_every_region(data):
    shifted = data.costs - data.costs.min(axis=1, keepdims=True)
    assert data.costs.max() <= data.max_cost
    assert_allclose(data.conditional_costs_of(data.X), data.conditional_costs)
    for region in np.array_split(np.argsort(data.X[:, 0]), 4):
        assert_allclose(shifted[region].mean(0), data.conditional_costs[region].mean(0), atol=0.06)
