"""Our walk of LightGBM's trees, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from skcalib.boosting.trees import Trees

PARAMS = {"objective": "multiclass", "num_class": 3, "verbosity": -1, "min_data_per_group": 5}


def table(rng, n, n_levels):
    X = np.c_[rng.integers(n_levels, size=(n, 2)), rng.normal(size=(n, 3)).round(1)]
    y = (X[:, 0] % 3 + (X[:, 1] % 5 == 0) + X[:, 2:].sum(axis=1)).round().clip(0, 2)
    X[::7, [0, 2]], X[::5, 3] = np.nan, 0.0
    return X, y


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("categorical", [[], [0, 1]])
def test_gaps_zeros_and_categories_go_where_lightgbm_sends_them(container, categorical):
    rng = np.random.default_rng(0)
    rows = lightgbm.Dataset(*table(rng, 2000, 70), categorical_feature=categorical)
    boosters = [lightgbm.train(PARAMS | {"extra_trees": each}, rows, 8) for each in (False, True)]
    # Unseen categories, and gaps in columns that had none.
    X = table(rng, 700, 140)[0]
    X[::3, [1, 3, 4]] = np.nan
    expected = np.mean([booster.predict(X, raw_score=True) for booster in boosters], axis=0)
    assert_allclose(Trees(boosters, 8).sums(container(X)), expected, atol=1e-12)


def test_trees_without_a_split_give_their_constants():
    X, y = np.arange(12.0)[:, None], np.arange(12) % 5 % 3
    booster = lightgbm.train(PARAMS, lightgbm.Dataset(X, y), 2)
    assert_allclose(Trees([booster], 1).sums(X), booster.predict(X, raw_score=True))
