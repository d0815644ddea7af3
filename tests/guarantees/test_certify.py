import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import PlugInCostClassifier, certify, decompose_risk, expected_cost
from skcalib.datasets import make_gaussian_mixture
from tests.helpers import ALL, PHIS, SUM_ZERO, C, Cubic, blobs, numbers
from tests.worlds.truth import Setting, simulate

TRAIN = make_gaussian_mixture(400, cost_matrix=C, random_state=0)
TEST = make_gaussian_mixture(3000, cost_matrix=C, random_state=1)
MODEL = LLW(cost_matrix=C).fit(TRAIN.X, TRAIN.y)
REFERENCE = PlugInCostClassifier(cost_matrix=C).fit(TRAIN.X, TRAIN.y)


def certified(model=MODEL, **options):
    return certify(model, TEST.X, TEST.y, **options)


@pytest.mark.parametrize(
    "setting",
    [
        *(Setting(phi, 3, "skewed", 300, "good") for phi in PHIS),
        Setting("squared_hinge", 2, "zero-one", 2000, "bad"),
        Setting("logistic", 5, "per-example", 30, "bad"),
        Setting(Cubic(), 3, "per-example", 1000, "bad"),
    ],
    ids=str,
)
def test_bounds_cover_the_known_truth(setting):
    """Whole certificates of fitted models. test_coverage.py tests each margin on its own."""
    outcome = simulate(setting, repeats=10, confidence=0.99, population=30_000)
    assert outcome.inequalities_hold
    assert min(outcome.coverage.values()) == 1


def test_the_margin_bound_beats_the_calibration_bound():
    cert = certified(surrogate_regret=0.005)
    assert cert.excess_method == "margin"
    assert cert.excess_bound == cert.calibration_bound < MODEL.calibration_bound_(0.005) / 2
    assert "surrogate_regret" in cert.assumption
    assert certified(surrogate_regret={"squared_hinge": 0.005, "hinge": 9}) == cert


@pytest.mark.parametrize("make", SUM_ZERO.values(), ids=SUM_ZERO)
def test_every_estimator_gets_every_guarantee(make):
    model = make(cost_matrix=C).fit(TRAIN.X[:150], TRAIN.y[:150])
    cert = certified(model, conditional_costs=TEST.conditional_costs)
    assert cert.risk == pytest.approx(expected_cost(TEST.y, model.predict(TEST.X), cost_matrix=C))
    assert 0 < cert.true_excess < cert.excess_bound <= cert.calibration_bound
    parts = decompose_risk(model, TEST.X[:300], TEST.y[:300], reference=REFERENCE)
    assert parts.estimation.value + parts.approximation.value == pytest.approx(parts.regret.value)


def test_a_reference_alone_gives_an_estimate_and_no_guarantee():
    cert, plain = certified(reference=REFERENCE), certified()
    assert cert.regret_is_estimate
    assert "not a guarantee" in str(cert)
    assert cert.calibration_bound < plain.calibration_bound
    assert cert.excess_bound == plain.excess_bound


def test_a_refuted_reference_regret_is_dropped_with_the_reason():
    poor = PlugInCostClassifier(DummyClassifier(), cost_matrix=C).fit(TRAIN.X, TRAIN.y)
    cert = certified(reference=poor, reference_regret=0.01)
    assert "data refute it" in cert.assumption
    assert cert.regret_source == "none"
    assert cert.excess_bound > cert.risk
    assert certified(reference=REFERENCE, reference_regret=0.01).excess_bound < cert.risk


def test_cells_bound_the_excess_from_data_alone():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(3), 40)
    cell = rng.integers(40, size=30_000)
    X, y = np.eye(40)[cell], (rng.random((30_000, 1)) > chances.cumsum(1)[cell]).sum(1)
    model = LLW().fit(X[:300], y[:300])
    cert = certify(model, X[300:], y[300:])
    excess = (chances.max(1) - chances[np.arange(40), model.predict(np.eye(40))]).mean()
    assert cert.excess_method == "cells"
    assert excess < cert.excess_bound < excess + 0.03
    coarse = certified(cells=lambda X: X[:, 0] > 0)
    assert coarse.excess_bound < certified().excess_bound
    assert "best rule on those cells" in coarse.assumption


def test_bounds_are_in_the_users_units_and_ignore_row_order():
    base = certified(surrogate_regret=0.01)
    moved = certified(LLW(cost_matrix=1000 * C - 10).fit(TRAIN.X, TRAIN.y), surrogate_regret=10)
    assert moved.risk_bound == pytest.approx(1000 * base.risk_bound - 10)
    for name in ("excess_bound", "calibration_bound", "surrogate_risk"):
        assert getattr(moved, name) == pytest.approx(1000 * getattr(base, name))
    order = np.argsort(TEST.y)
    shuffled = certify(MODEL, TEST.X[order], TEST.y[order], surrogate_regret=0.01)
    assert numbers(shuffled) == pytest.approx(numbers(base), abs=1e-10)


def test_selection_confidence_and_method_widen_the_bound():
    base = certified().risk_bound
    assert certified(n_candidates=5).risk_bound == pytest.approx(
        certified(confidence=0.99).risk_bound
    )
    assert base < certified(confidence=0.99).risk_bound < certified(method="hoeffding").risk_bound
    assert base < certified(method="bernstein").risk_bound


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("method", ["betting", "bernstein", "hoeffding"])
def test_tiny_samples_give_wide_finite_bounds(n, method):
    cert = certify(
        MODEL, TEST.X[:n], TEST.y[:n], method=method, reference=REFERENCE, reference_regret=1
    )
    assert 3 < cert.risk_bound <= 8
    assert 3 < cert.excess_bound <= 8
    assert np.isfinite([cert.surrogate_risk, cert.surrogate_regret, cert.calibration_bound]).all()


def test_repeating_rows_within_groups_adds_no_evidence():
    rows = np.repeat(np.arange(200), 10)
    grouped = certify(MODEL, TEST.X[rows], TEST.y[rows], groups=rows)
    assert grouped.n_units == 200
    assert grouped.risk_bound == pytest.approx(
        certify(MODEL, TEST.X[:200], TEST.y[:200]).risk_bound
    )


def test_weights_need_a_limit():
    weights = 1.0 + TEST.y
    cert = certified(sample_weight=weights, max_weight=3)
    paid = expected_cost(TEST.y, MODEL.predict(TEST.X), cost_matrix=C, sample_weight=weights)
    assert paid == pytest.approx(cert.risk)
    assert paid < cert.risk_bound < certified(sample_weight=weights, max_weight=100).risk_bound
    with pytest.raises(ValueError, match="needs max_weight"):
        certified(sample_weight=weights)
    with pytest.raises(ValueError, match="exceeds the stated max_weight"):
        certified(sample_weight=weights, max_weight=2)


def test_per_example_costs_need_their_limits():
    model = LLW(cost_matrix="precomputed").fit(TRAIN.X, TRAIN.costs)
    assert "the largest seen" in model.calibration_bound_.assumption
    assert certify(model, TEST.X, TEST.costs, max_cost=8).risk_bound == certified().risk_bound
    benefits = certify(model, TEST.X, TEST.costs - 5, max_cost=3, min_cost=-5)
    assert benefits.risk_bound == pytest.approx(certified().risk_bound - 5)
    for table, options, message in [
        (TEST.costs, {}, "need max_cost"),
        (TEST.costs, {"max_cost": 7}, "cost of 8 exceeds"),
        (TEST.costs - 5, {"max_cost": 8}, "min_cost"),
    ]:
        with pytest.raises(ValueError, match=message):
            certify(model, TEST.X, table, **options)


def test_any_classifier_gets_the_risk_bound_given_its_costs():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(TRAIN.X, TRAIN.y)
    cert = certified(model, cost_matrix=C)
    assert cert.risk < cert.risk_bound == certified(model, costs=TEST.costs, max_cost=8).risk_bound
    assert cert.calibration_bound is None
    with pytest.raises(ValueError, match="no costs of its own"):
        certified(model)
    with pytest.raises(ValueError, match="no sum-zero scores"):
        certified(model, cost_matrix=C, surrogate_regret=0.1)


@pytest.mark.parametrize("make", ALL.values(), ids=ALL)
def test_the_training_set_is_refused_in_any_guise(make):
    (X, y), (X_new, y_new) = blobs(), blobs(seed=1)
    model = make_pipeline(StandardScaler(), make(cost_matrix=C)).fit(X, y)
    for rows, labels in [(X[::-1], y[::-1]), (X[:40], y[:40]), (np.r_[X, X_new], np.r_[y, y_new])]:
        with pytest.raises(ValueError, match="training data"):
            certify(model, rows, labels, cost_matrix=2 * C)
    assert certify(model, np.r_[X[:5], X_new], np.r_[y[:5], y_new]).n_samples == 95


def test_a_search_and_a_reference_are_refused_on_their_training_set():
    search = GridSearchCV(LLW(cost_matrix=C), {"phi": ["squared"]}, cv=2).fit(TRAIN.X, TRAIN.y)
    assert certified(search) == certified(search.best_estimator_)
    with pytest.raises(ValueError, match="model's training data"):
        certify(search, TRAIN.X, TRAIN.y)
    with pytest.raises(ValueError, match="reference's training data"):
        certified(reference=PlugInCostClassifier(cost_matrix=C).fit(TEST.X, TEST.y))


@pytest.mark.parametrize("n_values", [2, 30, 300, 3000])
def test_rows_that_merely_recur_are_legitimate(n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(n_values, size=(6000, 1))
    model = LLW().fit(X[:300], X[:300, 0] % 2)
    for stop in (330, 601, 6000):
        assert certify(model, X[300:stop], X[300:stop, 0] % 2).risk_bound <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "confidence"),
        ({"method": "normal"}, "method must be"),
        ({"n_candidates": 0}, "n_candidates"),
        ({"surrogate_regret": -1}, "at least 0"),
        ({"surrogate_regret": {"hinge": 1}}, "no entry"),
        ({"surrogate_regret": 1, "reference": REFERENCE}, "one source"),
        ({"reference_regret": 1}, "needs the reference"),
        ({"reference": LogisticRegression()}, "predict_costs"),
        ({"reference": PlugInCostClassifier().fit(TRAIN.X, TRAIN.y)}, "other costs"),
        ({"conditional_costs": TEST.conditional_costs / 2}, "do not match"),
        ({"conditional_costs": TEST.conditional_costs[:9]}, "9 rows"),
        ({"cells": [1, 2]}, "cells has 2 rows"),
        ({"max_cost": 2}, "exceeds"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        certified(**options)


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        certified(LLW())


def test_a_certificate_prints_renders_and_converts():
    cert = certified(conditional_costs=TEST.conditional_costs)
    assert f"Mean cost on 3,000 held-out rows: {cert.risk:.4g}." in str(cert)
    assert "true excess" in str(cert)
    assert json.loads(json.dumps(cert.to_dict()))["risk_bound"] == cert.risk_bound
    assert pickle.loads(pickle.dumps(cert)) == cert
    hostile = replace(cert, assumptions={"notes": "<script>"})
    assert "&lt;script&gt;" in hostile._repr_html_()
    assert len(pd.DataFrame([cert.to_dict()])) == 1


def test_decomposition_tells_a_small_sample_from_a_poor_class():
    truth = {"conditional_costs": TEST.conditional_costs}
    starved = LLW(cost_matrix=C).fit(TRAIN.X[:40], TRAIN.y[:40])
    stiff = LLW(cost_matrix=C, kernel="linear").fit(TRAIN.X, TRAIN.y)
    starved, stiff = (decompose_risk(model, TEST.X, TEST.y, **truth) for model in (starved, stiff))
    assert starved.estimation.value > 5 * starved.approximation.value
    assert stiff.approximation.value > stiff.estimation.value
    kinds = [term["kind"] for term in stiff.to_dict().values()]
    assert kinds == ["bound", "estimate", "estimate", "estimate", "bound"]
    blind = decompose_risk(MODEL, TEST.X, TEST.y)
    assert blind.approximation.kind == "estimate"
    assert decompose_risk(MODEL, TEST.X, TEST.y, surrogate_regret=1).estimation[:2] == (1, "bound")
    assert blind.regret.value > decompose_risk(MODEL, TEST.X, TEST.y, **truth).regret.value
    assert "optimisation" in str(blind)


@pytest.mark.parametrize("values", [["3.1", "3.10"], ["v2", "v2.0"], [2**60, 2**60 + 1]])
@pytest.mark.parametrize("beside_a_float", [False, True])
def test_inputs_that_look_alike_are_separate_cells(values, beside_a_float):
    y = np.arange(4000) % 2
    X = pd.DataFrame({"key": np.array(values)[y]} | ({"other": 0.5} if beside_a_float else {}))
    cert = certify(DummyClassifier().fit(X, y), X, y, cost_matrix=1 - np.eye(2))
    assert cert.excess_bound >= 0.5


def test_supplied_truths_must_hold_under_the_weights():
    X, y = np.zeros((3000, 1)), np.arange(3000) % 10 < 3
    model, weighted = LLW().fit(X[:100], y[:100]), {"sample_weight": 1 + 9 * y, "max_weight": 10}
    with pytest.raises(ValueError, match="under any weights"):
        certify(model, X, y, conditional_costs=np.tile([0.3, 0.7], (3000, 1)), **weighted)
    cert = certify(model, X, y, conditional_costs=np.tile([30 / 37, 7 / 37], (3000, 1)), **weighted)
    assert cert.excess_bound >= cert.true_excess == pytest.approx(23 / 37)
    assert "as reweighted" in cert.assumption
    assert str(cert).startswith("Weighted mean cost")


def test_zero_one_cost_compares_with_rules_on_the_training_classes_and_says_so():
    model = LLW().fit(TRAIN.X[TRAIN.y < 2], TRAIN.y[TRAIN.y < 2])
    cert = certified(model)
    assert cert.risk > 0.3
    assert "that uses the model's classes" in cert.rival
