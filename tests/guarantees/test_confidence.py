import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from skcalib import rows_needed
from skcalib.guarantees.confidence import betting
from skcalib.guarantees.confidence.methods import METHODS, upper_mean
from skcalib.guarantees.confidence.sample import Sample

VARIANTS = [(method, False) for method in METHODS] + [("betting", True)]


@pytest.mark.parametrize(("method", "mixture"), VARIANTS)
@pytest.mark.parametrize("n", [1, 2, 7, 30, 200])
def test_exact_coverage_for_every_coin(method, mixture, n):
    heads = np.arange(n + 1)
    bounds = np.array(
        [upper_mean(1.0 * (heads[1:] <= k), 0.05, method, mixture=mixture) for k in heads]
    )
    assert (bounds >= heads / n).all()
    assert (bounds <= 1).all()
    for chance in np.linspace(0.001, 0.999, 300):
        assert binom.pmf(heads, n, chance)[bounds < chance].sum() <= 0.05


def test_betting_is_far_tighter_than_hoeffding_on_skewed_costs():
    costs = np.repeat([0, 0.1, 0.4, 1], [880, 80, 30, 10])
    betting, hoeffding = (
        upper_mean(costs, 0.05, m) - costs.mean() for m in ("betting", "hoeffding")
    )
    assert hoeffding == pytest.approx(np.sqrt(np.log(20) / 2000))
    assert betting <= 0.30 * hoeffding


def test_a_mixture_of_bets_exploits_low_variance():
    values = 0.5 + 0.01 * np.random.default_rng(0).uniform(-1, 1, 1000)
    assert (
        upper_mean(values, 0.05, "betting", mixture=True)
        < 0.505
        < 0.515
        < upper_mean(values, 0.05, "betting")
    )


def test_the_grid_only_loosens_the_bound_and_barely(monkeypatch):
    values = np.random.default_rng(0).beta(0.3, 9, 50_000)
    gridded = upper_mean(values, 0.05, "betting")
    monkeypatch.setattr(betting, "_GRID", 10**6)
    assert 0 <= gridded - upper_mean(values, 0.05, "betting") < 1e-6


def test_weighted_bounds_cover_when_rare_rows_are_heavy_and_costly():
    rng, misses = np.random.default_rng(0), 0
    truth = 0.02 / (0.02 + 0.98 * 0.02)
    for _ in range(300):
        rare = rng.random(60) < 0.02
        sample = Sample(60, None, np.where(rare, 1, 0.02), "betting")
        misses += sample.upper(1.0 * rare, 0, 1, 0.05) < truth
    assert misses <= 15


@pytest.mark.parametrize("method", METHODS)
def test_rows_needed_reach_the_width_and_no_fewer_do(method):
    def width(n):
        return 10 * (upper_mean(1.0 * (np.arange(n) % 10 == 0), 0.05, method) - 0.1)

    n = rows_needed(0.2, max_cost=10, risk=1, method=method)
    assert width(n - n % 10 + 10) <= 0.2 < width(n - n % 10 - 10)
    assert rows_needed(0.2, max_cost=10, method=method) >= n
    assert rows_needed(0.2, max_cost=10, risk=1, method=method, n_candidates=50) > n
    assert rows_needed(0.2, min_cost=-4, max_cost=6, risk=-3, method=method) == n


@given(
    values=st.lists(
        st.sampled_from([0, 1e-17, 0.3, 1 - 1e-16, 1 - 1e-9, 1]), min_size=1, max_size=40
    ),
    error=st.sampled_from([0.5, 0.05, 1e-12]),
)
@settings(max_examples=150)
def test_gaffkes_bound_survives_values_at_the_ends(values, error):
    assert np.mean(values) - 1e-9 <= upper_mean(np.array(values, float), error, "gaffke") <= 1
