"""Ordinary calls on which a careless certificate would be false, or crash."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import (
    CertifiedClassifier,
    Challenger,
    ConstrainedClassifier,
    Limit,
    Phi,
    PlugInCostClassifier,
    certify,
    certify_decisions,
    cross_validate_bounds,
    decompose_risk,
    expected_cost,
    make_bound_scorer,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.costs.spec import CostSpec
from skcalib.data.fingerprint import Fingerprint
from skcalib.theory.calibration import as_loss
from skcalib.theory.margin import surrogate
from tests.helpers import C, after_a_sampler, blobs

(X, Y), NEW = blobs(300), blobs(600, seed=1)


def linear(**params):
    return LLW(kernel="linear", **{"cost_matrix": C} | params)


def test_the_test_part_of_another_split_is_refused_unless_vouched_for():
    X_train, _, y_train, _ = train_test_split(X, Y, random_state=0)
    _, X_test, _, y_test = train_test_split(X, Y, random_state=1)
    model = linear().fit(X_train, y_train)
    with pytest.raises(ValueError, match=r"training data.*allow_overlap=True"):
        certify(model, X_test, y_test)
    assert certify(model, X_test, y_test, allow_overlap=True).n_samples == 75


def is_refused(train, test):
    spec = CostSpec.resolve(None, [0, 1])
    known = Fingerprint.of(train[:, None], np.zeros(len(train), int), spec)
    return known.overlaps(test[:, None], np.zeros(len(test), int), spec)


@pytest.mark.parametrize("n_train", [100, 1000, 30_000, 1_000_000])
def test_a_leak_of_a_twentieth_is_caught(n_train):
    rows = np.random.default_rng(0).permutation(n_train + 1000).astype(float)
    assert is_refused(rows[:n_train], rows[n_train - 50 : n_train + 950])
    assert not is_refused(rows[:n_train], rows[n_train:])


@pytest.mark.parametrize("seed", range(60))
def test_honest_splits_full_of_duplicates_are_accepted(seed):
    rng = np.random.default_rng(seed)
    n, m = (10 ** rng.uniform(1.3, 4, 2)).astype(int)
    rows = rng.zipf(rng.uniform(1.05, 2), n + m) if seed % 2 else rng.integers(3 * n, size=n + m)
    assert not is_refused(1.0 * rows[:n], 1.0 * rows[n:])


class Contrary(LLW):
    def predict(self, X, available=None):
        return self.classes_[self.decision_function(X).argmin(axis=1)]


class ContraryPipeline(Pipeline):
    def predict(self, X):
        return (super().predict(X) + 1) % 3


@pytest.mark.parametrize(
    "model", [Contrary(kernel="linear", cost_matrix=C), ContraryPipeline([("llw", linear())])]
)
def test_the_outermost_predict_is_what_is_judged(model):
    cert = certify(model.fit(X, Y), *NEW, surrogate_regret=0.001)
    assert cert.risk == pytest.approx(expected_cost(NEW[1], model.predict(NEW[0]), cost_matrix=C))
    assert cert.excess_bound > cert.risk > 2
    assert cert.calibration_bound is None
    assert "highest score" in str(cert)
    assert cert.rule.startswith(f"{type(model).__name__}.predict")


def test_cross_validation_uses_a_stated_limit_beside_negative_costs():
    costs = C[Y] - 3 * (np.arange(300) < 3)[:, None]
    results = cross_validate_bounds(linear(cost_matrix="precomputed"), X, costs, max_cost=100)
    assert {cert.cost_range for cert in results.certificate} == {(-3, 100)}


def test_the_largest_seen_is_that_of_all_rows():
    costs, weights = C[Y].copy(), np.ones(300)
    costs[0, 1], weights[1] = 500, 9
    results = cross_validate_bounds(DummyClassifier(), X, Y, costs=costs, sample_weight=weights)
    for assumption in results.assumption:
        assert "500, the largest seen" in assumption
        assert "none exceeds 9, the largest seen" in assumption


def test_equal_weights_need_their_limit_too():
    with pytest.raises(ValueError, match="needs max_weight"):
        certify(linear().fit(X, Y), *NEW, sample_weight=np.ones(600))


def test_large_arrays_in_a_column_are_separate_cells():
    y, images = np.arange(1000) % 2, np.zeros((2, 32, 32))
    images[1, 16, 16] = 1
    frame = pd.DataFrame({"image": list(images[y])})
    cert = certify(DummyClassifier().fit(frame, y), frame, y, cost_matrix=1 - np.eye(2))
    assert cert.excess_bound >= 0.5


class FlatThenSteep(Phi):
    def value(self, s):
        return np.maximum(1 + s, 0) + np.maximum(s - 1, 0) ** 2

    def derivative(self, s):
        return (s > -1) + 2 * np.maximum(s - 1, 0)


def test_optimal_scores_are_optimal_where_the_slope_is_flat():
    loss = as_loss(FlatThenSteep())
    rho = np.vstack([[0.5, 0.75, 0.75], np.random.default_rng(0).integers(1, 5, (200, 3)) / 4])
    scores = loss.optimal_scores(rho)
    assert scores[0] == pytest.approx([1.25, -0.625, -0.625], abs=2e-3)
    assert surrogate(loss, scores, rho) == pytest.approx(loss.least_risk(rho), rel=2e-3)


def test_folds_of_groups_are_never_chosen_by_size():
    groups = np.r_[np.zeros(100), np.arange(200) // 4 + 1]

    def giants_fold(seed):
        results = cross_validate_bounds(
            DummyClassifier(),
            X,
            Y,
            cost_matrix=C,
            groups=groups,
            cv=GroupKFold(3),
            random_state=seed,
        )
        return np.argmax([cert.n_samples for cert in results.certificate]), results.certificate

    assert len({giants_fold(seed)[0] for seed in range(6)}) > 1
    assert [cert.n_units for cert in giants_fold(0)[1]] == [17] * 3
    with pytest.raises(ValueError, match="not random samples"):
        cross_validate_bounds(linear(), X, Y, groups=groups, cv=StratifiedGroupKFold(3))


def test_a_reference_worse_than_the_model_gives_no_estimate_anywhere():
    model = linear().fit(X, Y)
    poor = PlugInCostClassifier(DummyClassifier(), cost_matrix=C).fit(X, Y)
    cert, parts = certify(model, *NEW, reference=poor), decompose_risk(model, *NEW, reference=poor)
    assert not cert.regret_is_estimate
    assert "regret is not estimated" in str(cert)
    assert "regret is not estimated" in parts.regret.note
    good = PlugInCostClassifier(cost_matrix=C).fit(*blobs(3000, seed=2))
    estimate = certify(model, *NEW, reference=good).surrogate_regret
    assert decompose_risk(model, *NEW, reference=good).regret.value == estimate


def test_a_stated_regret_that_a_constant_action_refutes_is_dropped():
    cert = certify(linear().fit(X, (Y + 1) % 3), *NEW, surrogate_regret=0)
    assert "surrogate_regret was dropped" in str(cert)
    assert cert.excess_bound > -cert.saving > 0


class Doubler(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


@pytest.mark.parametrize("make", [after_a_sampler, make_pipeline])
def test_pipelines_with_a_sampler_or_a_stateless_step(make):
    model = make(Doubler(), linear())
    cert = certify(model.fit(X, Y), *NEW)
    assert cert.risk == pytest.approx(expected_cost(NEW[1], model.predict(NEW[0]), cost_matrix=C))
    with pytest.raises(ValueError, match="training data"):
        certify(model, X, Y)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), linear()),
        GridSearchCV(linear(), {"alpha": [0.01]}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), linear()), {}, cv=2),
        AdaBoostClassifier(n_estimators=1),
    ],
    ids=["pipeline", "search", "search over a pipeline", "adaboost"],
)
def test_weights_and_groups_reach_any_model(model):
    weights, groups = np.where(Y == 2, 1.0, 1e-4), np.arange(300) // 2
    options = {"cost_matrix": C, "max_weight": 1}
    wrapped = CertifiedClassifier(model, **options).fit(X, Y, weights, groups=groups)
    assert np.mean(wrapped.predict(X[Y == 2]) == 2) == 1
    folds = [(train.tolist(), test.tolist()) for train, test in KFold(3).split(X)]
    results = cross_validate_bounds(
        model, X, Y, cv=folds, sample_weight=weights, groups=groups, **options
    )
    assert results.risk.mean() < 0.1


def test_rows_of_one_class_do_not_prove_that_nothing_costs():
    assert certify_decisions([0] * 5, [0] * 5).risk_bound > 0.4


def test_a_stated_regret_speaks_of_the_references_own_scores():
    model = linear(phi="hinge", alpha=50.0).fit(X, Y)
    assert certify(model, *NEW, reference=model, reference_regret=2).surrogate_regret >= 2
    with pytest.raises(ValueError, match="scores for another"):
        certify(linear().fit(X, Y), *NEW, reference=model, reference_regret=2)


def test_training_costs_refute_a_limit_and_an_assumed_one_is_named():
    model = linear(cost_matrix="precomputed").fit(X, 10 * C[Y])
    assert "has seen costs from 0 to 80" in str(certify(model, NEW[0], C[NEW[1]], max_cost=8))
    with pytest.raises(ValueError, match="Pass min_cost"):
        certify(model.fit(X, C[Y] - 1), NEW[0], C[NEW[1]], max_cost=8)
    reference = PlugInCostClassifier(cost_matrix="precomputed").fit(X, C[Y])
    poor = model.fit(X, C[Y][:, ::-1])
    parts = decompose_risk(poor, NEW[0], C[NEW[1]], reference=reference)
    assert "the largest seen" in parts.excess_lower_bound.note


def test_a_wrappers_prior_stays_when_it_is_certified_again():
    model = CertifiedClassifier(linear(), class_prior=[0.1, 0.1, 0.8]).fit(X, Y)
    assert certify(model, *NEW) == certify(model.estimator_, *NEW, class_prior=[0.1, 0.1, 0.8])


def test_columns_with_another_index_are_refused():
    y = pd.Series(Y)
    shuffled = y.sample(frac=1, random_state=0)
    for options in [{"decisions": shuffled}, {"baseline": shuffled}, {"groups": shuffled}]:
        with pytest.raises(ValueError, match="index of"):
            certify_decisions(y, **{"decisions": y} | options)


def test_sentences_stay_true_with_absent_classes_holes_cells_and_offsets():
    costs, prior = {"a": {"a": 0, "b": 1}, "b": {"a": 20, "b": 10}}, [0.7, 0.3]
    absent = str(certify_decisions(["a"] * 200, ["a"] * 200, cost_matrix=costs, class_prior=prior))
    assert "classes ['b']" in absent
    assert "at least 3" not in absent
    unknown = np.tile([1.0, np.nan], (50, 1))
    cert = certify_decisions(unknown, [0] * 50, cost_matrix="precomputed", baseline=1, max_cost=2)
    assert cert.saving is None
    assert "at most 10000." in str(certify_decisions(Y, Y[::-1], cost_matrix=10_001 - np.eye(3)))
    good = PlugInCostClassifier(cost_matrix=C).fit(X, Y)
    poor = linear().fit(X, (Y + 1) % 3)
    assert "not clearly cheaper" not in str(
        certify(poor, *NEW, reference=good, cells=NEW[0][:, 0] > 0)
    )


def test_a_limit_is_not_met_by_decisions_in_another_case():
    y, limit = np.repeat(["high", "low"], 500), Limit(truth="high", action="low", at_most=0.1)
    for twin in ("Low", "l ow", "\uff4cow"):
        with pytest.raises(ValueError, match="differ only by case, spacing or Unicode form"):
            certify_decisions(y, np.tile(["high", twin], 500), limits=limit)
    assert certify_decisions(y, np.tile(["high", "low "], 500), limits=limit).limits[0].rate == 0.5


def test_every_sentence_names_groups_and_weights_give_the_rate_of_rows():
    sizes = np.tile([1, 1, 1, 7], 100)
    groups = np.repeat(np.arange(400), sizes)
    is_sick = (sizes[groups] == 7).astype(int)
    options = {"groups": groups, "limits": Limit(action=1, at_most=0.4), "baseline": 0}
    by_group = certify_decisions(is_sick, is_sick, **options)
    assert by_group.limits[0].rate == pytest.approx(0.25)
    assert "all rows" not in str(by_group)
    for start in ("Cost", "Saving", "Limit met"):
        assert f"{start} in the average group:" in str(by_group)
    by_row = certify_decisions(
        is_sick, is_sick, sample_weight=sizes[groups], max_weight=7, **options
    )
    assert by_row.limits[0].rate == pytest.approx(is_sick.mean())
    assert not by_row.limits[0].holds


def test_subgroups_are_not_taken_for_independent_units():
    with pytest.raises(ValueError, match="look like subgroups"):
        certify_decisions(Y, Y, groups=np.arange(300) % 3)


@pytest.mark.parametrize(
    "limits", [None, Limit(action="refer", at_most=0.3)], ids=["plain", "limit"]
)
def test_ties_are_broken_alike_alone_and_in_a_batch(limits):
    matrix = {t: {a: float(a != t) for a in "abc"} | {"refer": 0.6} for t in "abc"}
    X, y = blobs(600, separation=0.5)
    rule = PlugInCostClassifier(KNeighborsClassifier(10), cost_matrix=matrix)
    rule = rule if limits is None else ConstrainedClassifier(rule, limits)
    rule.fit(X, np.array([*"abc"])[y])
    rows = NEW[0][:150]
    assert list(rule.predict(rows)) == [rule.predict(row[None])[0] for row in rows]


@pytest.mark.parametrize("model", [PlugInCostClassifier(), make_pipeline(PCA(1), LLW())])
def test_a_weak_challenger_does_not_give_a_false_bound(model):
    X, y = make_moons(3000, noise=0.15, random_state=0)
    (X, X_new), (y, y_new) = np.split(X, [600]), np.split(y, [600])
    weak = Challenger(model).fit(X, y)
    cert = certify(weak.estimator_, X_new, y_new, reference=weak)
    gain = cert.risk - certify(LLW().fit(X, y), X_new, y_new).risk
    assert cert.excess_bound > gain > 0.08
    assert "flexible control" in cert.assumption


def test_the_assumed_ratio_follows_shrink():
    challenger = Challenger(LLW(cost_matrix=C), shrink=2).fit(X, Y)
    assert "at least 1.26 times" in certify(challenger, *NEW, reference=challenger).assumption


def test_a_log_of_the_actions_taken_gives_no_saving_and_no_score():
    rng = np.random.default_rng(0)
    table, taken = rng.uniform(0, 1, (400, 3)) + np.array([0, 1, 1]), rng.integers(3, size=400)
    log, best = np.where(np.eye(3)[taken], table, np.nan), np.zeros(400, int)
    options = {"cost_matrix": "precomputed", "baseline": 1, "max_cost": 2}
    assert "cannot be measured" in str(certify_decisions(log, best, **options))
    with pytest.raises(ValueError, match="only the action taken"):
        expected_cost(log, best, cost_matrix="precomputed")
    table[rng.random(table.shape) < 0.3] = np.nan
    text = str(certify_decisions(table, best, **options))
    assert "was not measured, and the bound assumes the worst" in text
    assert "chance" not in text


def test_a_bound_scorer_gets_the_groups_of_a_search(routing):
    groups, folds = np.arange(300) // 5, GroupKFold(2)
    search = GridSearchCV(linear(), {}, scoring=make_bound_scorer("risk"), cv=folds)
    train, test = next(folds.split(X, Y, groups))
    bound = certify(linear().fit(X[train], Y[train]), X[test], Y[test], groups=groups[test])
    scores = search.fit(X, Y, groups=groups).cv_results_["split0_test_score"]
    assert scores == pytest.approx([-bound.risk_bound])


@pytest.mark.parametrize(
    "resave",
    [
        lambda frame: frame.astype({"day": "datetime64[us]"}),
        lambda frame: frame.assign(ward=frame.ward.where(frame.ward.notna(), None)),
        lambda frame: frame.assign(a=frame.a.round(6), b=frame.b.round(6)),
    ],
    ids=["microseconds", "None", "rounded"],
)
def test_training_rows_are_recognised_after_saving(resave):
    frame = pd.DataFrame(X / 100, columns=["a", "b"]).assign(
        day=pd.date_range("2020", periods=300, unit="ns"),
        ward=pd.Series(["east", np.nan] * 150, dtype=object),
    )
    numbers = make_column_transformer(("passthrough", ["a", "b"]))
    model = PlugInCostClassifier(make_pipeline(numbers, KNeighborsClassifier(1))).fit(frame, Y)
    with pytest.raises(ValueError, match="training data"):
        certify(model, resave(frame), Y)


@pytest.mark.parametrize("options", [{"groups": np.arange(100) // 10}, {"confidence": 1 - 1e-12}])
def test_perfect_decisions_get_a_certificate(options):
    cert = certify_decisions(Y[:100], Y[:100], **options)
    assert cert.risk == 0 < cert.risk_bound < 1
    assert cert.saving_bound < cert.saving


def test_a_baseline_may_be_a_function_of_the_rows():
    model, rule = linear().fit(X, Y), lambda X: (X[:, 0] > 0).astype(int)
    assert certify(model, *NEW, baseline=rule) == certify(model, *NEW, baseline=rule(NEW[0]))


def test_a_baseline_may_name_a_class_that_the_rows_lack():
    cert = certify_decisions([0, 1] * 20, [0, 1] * 20, baseline=[0, 1] * 19 + [2, 1])
    assert cert.saving == pytest.approx(1 / 40)
