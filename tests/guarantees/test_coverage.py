"""Each confidence bound against its own population value, and proof that these tests can fail."""

import numpy as np
import pytest
from scipy.stats import beta

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import certify
from skcalib.datasets import make_gaussian_mixture
from skcalib.guarantees.confidence import gaffke
from skcalib.guarantees.confidence.betting import Game
from skcalib.guarantees.confidence.gaffke import gaffke_upper
from skcalib.guarantees.confidence.sample import PriorSample, Sample
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.excess.bounds import SHARES
from skcalib.guarantees.excess.conversions import margin_bound
from skcalib.theory.margin import margin_factor
from tests.helpers import C, blobs
from tests.worlds import tight

# At 80%, few repeats tell a bound (20% failures) from an estimate (50%).
CONFIDENCE, REPEATS, MOST_FAILURES = 0.8, 70, 0.32


def check_coverage(name):
    failures = tight.failure_rate(tight.CASES[name], REPEATS, CONFIDENCE)
    assert failures <= MOST_FAILURES
    return failures


@pytest.mark.parametrize("name", tight.CASES)
def test_each_bound_covers_and_the_sharp_ones_only_just(name):
    assert check_coverage(name) >= 0.07 * (name in tight.SHARP)


def no_margin(self, values, low, high, error, **_):
    # The check of a user's conditional costs is no bound, and runs at a tiny error.
    return self.mean(values) if error > 1e-9 else high


def correcting_twice(self, n_rows, groups, weights, method, start=Sample.__init__):
    rows = np.unique(groups, return_inverse=True)[1]
    start(self, n_rows, None, 1 / np.bincount(rows)[rows] ** 2, method)


def imputing(self, costs):
    return np.where(np.isnan(costs), np.nanmean(costs), costs)


@pytest.mark.parametrize(
    ("owner", "attribute", "fault", "name"),
    [
        *((Sample, "upper", no_margin, name) for name in tight.SHARP if "risk" not in name),
        (Sample, "upper", no_margin, "risk_bound"),
        (Sample, "upper", no_margin, "margin-aware bound"),
        (PriorSample, "upper", no_margin, "risk_bound under class_prior"),
        (Game, "log_odds", lambda *_: 1e-3, "excess from cells"),
        (Sample, "__init__", correcting_twice, "risk_bound, copied rows with groups"),
        (Evidence, "at_most", imputing, "risk_bound, dearest costs unmeasured"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bound_broken_on_purpose_is_noticed(owner, attribute, fault, name, monkeypatch):
    monkeypatch.setattr(owner, attribute, fault)
    with pytest.raises(AssertionError):
        check_coverage(name)


def test_the_bounds_on_the_excess_share_one_error_probability():
    assert [sum(shares) for shares in SHARES.values()] == pytest.approx([1] * len(SHARES))
    test = make_gaussian_mixture(400, cost_matrix=C, random_state=1)
    model = LLW(cost_matrix=C, kernel="linear").fit(*blobs(400))
    # So large a regret bounds nothing, but the cost's own bound is left a fifth of the error.
    shared = certify(model, test.X, test.y, surrogate_regret=1e3)
    alone = certify(model, test.X, test.y, confidence=1 - 0.05 / 5)
    assert shared.excess_bound == pytest.approx(alone.excess_bound)


def test_the_margin_bound_pays_for_each_weight_that_it_may_pick():
    found = tight.evidence_of(np.random.default_rng(0))
    runner_up, top = np.sort(found.scores.values, axis=1)[:, -2:].T
    each = [
        0.6 * weight
        + found.sample.upper(
            found.incurred * margin_factor(tight.LOSS, top, runner_up, weight), 0, 2, 0.002
        )
        for weight in 2.0 ** (np.arange(-6, 21) / 2)
    ]
    assert margin_bound(found, found.scores.values, 0.6, 27 * 0.002) == pytest.approx(
        min(each), rel=1e-4
    )


@pytest.mark.parametrize(("n", "values"), [(3, (0, 0.2, 0.6, 1)), (12, (0, 0.3, 1))])
def test_gaffkes_bound_covers_by_exact_enumeration(n, values):
    assert 0.04 < tight.exact_failure_rate(n, values, 500) <= 0.05


@pytest.mark.parametrize(("ones", "n"), [(0, 1), (0, 50), (2, 69), (30, 31), (4000, 10**5)])
@pytest.mark.parametrize("error", [0.3, 0.05, 1e-9])
def test_on_two_values_it_is_clopper_and_pearsons(ones, n, error):
    exact = beta.isf(error, ones + 1, n - ones)
    assert 0 <= gaffke_upper(1.0 * (np.arange(n) < ones), None, error) - exact < 1e-3 / np.sqrt(n)


@pytest.mark.parametrize("seed", range(12))
def test_it_is_the_quantile_of_its_definition(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 40)
    values = np.clip(rng.random() + 10 ** rng.uniform(-5, 0) * rng.standard_cauchy(n), 0, 0.99)
    weights = rng.random(n) ** 3 if seed % 2 else np.ones(n)
    bound = gaffke_upper(weights * values, weights if seed % 2 else None, 0.1)
    draws = rng.exponential(size=(20_000, n + 1)) * np.r_[weights, 1]
    assert np.mean(draws @ np.r_[values, 1] > bound * draws.sum(1)) == pytest.approx(0.1, abs=0.008)


def test_its_grid_only_raises_it_and_barely(monkeypatch):
    values = np.random.default_rng(0).beta(0.3, 9, 5000)
    exact = gaffke_upper(values, None, 0.05)
    monkeypatch.setattr(gaffke, "_GRID", 2000)
    assert 0 < gaffke_upper(values, None, 0.05) - exact < 0.1 * (exact - values.mean())


@pytest.mark.parametrize("seed", range(10))
def test_no_bet_beats_it_even_when_chosen_afterwards(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.uniform(-1, rng.random(), 30), rng.random(30)
    sample = Sample(30, rng.integers(20, size=30), weights)
    bound = sample.upper(values, -1, 1, 0.05)
    gains = sample.game(1.0).gains(values, bound - 1e-3)
    wealths = np.log1p(np.outer(np.linspace(0, 0.99, 100), gains)) @ sample.game(1.0).power
    assert wealths.max() < np.log(20)
