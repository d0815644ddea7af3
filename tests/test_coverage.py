"""Each confidence bound against its own population value, and proof that these tests can fail."""

import numpy as np
import pytest
from scipy.stats import beta

from benchmarks import tight
from skcalib import Challenger, PlugInCostClassifier, certify
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.datasets import make_gaussian_mixture
from skcalib.guarantees import conversions, excess, gaffke
from skcalib.guarantees.betting import Game
from skcalib.guarantees.evidence import Evidence
from skcalib.guarantees.gaffke import gaffke_upper
from skcalib.guarantees.sample import PriorSample, Sample
from tests.helpers import C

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


TRAIN, TEST = (make_gaussian_mixture(400, cost_matrix=C, random_state=seed) for seed in (0, 1))
MODEL = LLW(cost_matrix=C, kernel="linear").fit(TRAIN.X, TRAIN.y)
CHALLENGER = Challenger(PlugInCostClassifier(cost_matrix=C)).fit(TRAIN.X, TRAIN.y)
SOURCES = [
    {},
    {"surrogate_regret": 1.0},
    {"conditional_costs": TEST.conditional_costs},
    {"reference": CHALLENGER.estimator_, "reference_regret": 0.1},
    {"reference": CHALLENGER},
]


def error_spent(options, monkeypatch):
    """The total error probability of the bounds whose least becomes `excess_bound`."""
    spent = []

    def spy(module, name, error_of):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: spent.append(error_of(*a)) or function(*a))

    for module, name in [
        (excess, "cost_bound"),
        (excess, "curve_bound"),
        (conversions, "cost_bound"),
    ]:
        spy(module, name, lambda _, error: error)
    spy(conversions, "margin_bound", lambda *arguments: arguments[-1])
    is_measured = options and "surrogate_regret" not in options
    spy(excess, "informed_regret", lambda *arguments: arguments[-1] * bool(is_measured))
    certify(MODEL, TEST.X, TEST.y, **options)
    return sum(spent)


@pytest.mark.parametrize("options", SOURCES, ids=lambda options: " ".join(options) or "none")
def test_the_bounds_on_the_excess_share_one_error_probability(options, monkeypatch):
    assert error_spent(options, monkeypatch) == pytest.approx(0.05)


def test_giving_every_bound_the_whole_error_is_noticed(monkeypatch):
    monkeypatch.setattr(excess, "shares_for", lambda *_: excess.Shares(1, 1, 1, 1, 1))
    assert error_spent(SOURCES[-1], monkeypatch) > 0.2


def test_the_margin_bound_pays_for_each_weight_that_it_may_pick(monkeypatch):
    errors, found = [], tight.evidence_of(np.random.default_rng(0))
    monkeypatch.setattr(Sample, "upper", lambda *arguments: errors.append(arguments[4]) or 0.0)
    conversions.margin_bound(found, found.scores.values, 0.02, 0.054)
    assert errors == [pytest.approx(0.054 / 27)]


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
