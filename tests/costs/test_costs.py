"""Costs as people state them: each case is a fault that some other tool has had."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import VotingClassifier

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import SimplexCodingClassifier, expected_cost, savings_score
from tests.helpers import ALL, CONVEX, PHIS, SMOOTH, SUM_ZERO, C, blobs, constant_feature

LEVELS = ["low", "mid", "high"]
FRAME = pd.DataFrame(C, index=LEVELS, columns=LEVELS)
every_estimator = pytest.mark.parametrize("make", ALL.values(), ids=ALL)


def decision(model, *counts, labels=None):
    X, y = constant_feature(*counts, labels=labels)
    return model.fit(X, y).predict(X[:1])[0]


@pytest.mark.parametrize(
    ("name", "phi"), [(n, p) for n in SUM_ZERO for p in (PHIS if n in CONVEX else SMOOTH)]
)
def test_rows_are_truths_and_columns_actions(name, phi):
    assert decision(SUM_ZERO[name](phi=phi, cost_matrix=C), 4, 10, 6) == 2
    assert decision(SUM_ZERO[name](phi=phi, cost_matrix=C.T), 4, 10, 6) == 1


@every_estimator
def test_binary_threshold(make):
    model = make(cost_matrix=[[0, 1], [5, 0]])
    assert decision(model, 84, 16) == 0
    assert decision(model, 83, 17) == 1
    assert model.decision_function([[1.0]]).shape == (1,)
    assert not hasattr(model, "predict_proba")


@every_estimator
@pytest.mark.parametrize("labels", [["a", "b", "c"], [3, 10, 20]])
def test_an_extra_action(make, labels):
    matrix = pd.DataFrame(1 - np.eye(3), index=labels, columns=labels).assign(review=0.3)
    model = make(cost_matrix=matrix)
    assert decision(model, 5, 3, 2, labels=labels) == "review"
    assert model.score(*constant_feature(5, 3, 2, labels=labels)) == pytest.approx(0.7)
    assert decision(model, 8, 1, 1, labels=labels) == labels[0]
    assert list(model.classes_) == [*labels, "review"]
    assert list(model.outcomes_) == labels


@every_estimator
def test_per_example_costs_equal_the_matrix(make, routing):
    X, y = blobs()
    expected = make(cost_matrix=C).fit(X, y).decision_function(X)
    assert_allclose(make().fit(X, y, costs=C[y]).decision_function(X), expected, atol=1e-9)
    # The others estimate the probabilities of labels, which a bare table lacks.
    if make in CONVEX.values():
        precomputed = make(cost_matrix="precomputed").fit(X, C[y])
        assert_allclose(precomputed.decision_function(X), expected, atol=1e-9)
    with pytest.raises(ValueError, match="not both"):
        make(cost_matrix=C).fit(X, y, costs=C[y])


def test_a_named_cost_table_is_matched_by_name():
    X, y = blobs()
    times = pd.DataFrame(C[y], columns=["minisat", "glucose", "cadical"])
    model = LLW(cost_matrix="precomputed").fit(X, times)
    assert list(model.classes_) == ["cadical", "glucose", "minisat"]
    reference = LLW(cost_matrix=C).fit(X, y)
    assert_array_equal(model.predict(X), times.columns[reference.predict(X)])
    assert model.score(X, times.iloc[:, [1, 0, 2]]) == pytest.approx(reference.score(X, y))
    assert model.score(X, pl.DataFrame(times.to_dict("list"))) == model.score(X, times)
    with pytest.raises(ValueError, match="ambiguous"):
        model.score(X, times.to_numpy())
    with pytest.raises(ValueError, match="but the actions are"):
        model.score(X, times.rename(columns={"glucose": "kissat"}))


def test_misaligned_tables_are_refused(routing):
    X, y = blobs()
    shuffled = pd.DataFrame(C[y]).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="index of y differs from the index of X"):
        LLW(cost_matrix="precomputed").fit(pd.DataFrame(X), shuffled)
    with pytest.raises(ValueError, match="index of costs differs from the index of y"):
        LLW().fit(X, pd.Series(y), costs=shuffled)
    with pytest.raises(ValueError, match="4 columns but there are 2 classes"):
        LLW().fit(X, y > 0, costs=np.ones((90, 4)))
    with pytest.raises(ValueError, match="80 rows but X has 90"):
        LLW().fit(X, y, costs=C[y][:80])


def csv(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.mark.parametrize(
    "matrix",
    [
        FRAME,
        FRAME.iloc[[2, 0, 1], [1, 0, 2]],
        FRAME.to_dict("index"),
        pl.DataFrame({"truth": LEVELS} | FRAME.to_dict("list")),
        csv(",,,,\n,,low,mid,high\n,low,0,1,5\n,mid,4,0,1\n,high,1,8,0\n"),
        pl.read_csv(b"Truth,low,mid,high,,\nlow,0,1,5,,\nmid,4,0,1,,\nhigh,1,8,0,,\n,,,,,\n"),
        csv(",low,mid,high,\nlow,0,1,5,\nmid,4,0,1,\nhigh,1,8,0,\n,,,,\n"),
    ],
)
def test_labelled_matrices_are_matched_by_label(matrix):
    assert decision(LLW(cost_matrix=matrix), 2, 5, 3, labels=LEVELS) == "high"
    assert expected_cost(["low", "high"], ["high", "mid"], cost_matrix=matrix) == 6.5


@pytest.mark.parametrize("labels", [[1, 2, 3], ["1", "2", "3"], [1.0, 2.0, 3.0]])
def test_a_csv_matrix_of_numbered_classes(labels):
    model = LLW(cost_matrix=csv(",1,2,3\n1,0,1,5\n2,4,0,1\n3,1,8,0\n"))
    assert decision(model, 2, 5, 3, labels=labels) == labels[2]
    assert model.classes_.dtype == np.array(labels).dtype


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (FRAME.rename(columns={"high": "High "}), "'High' and 'high' differ only by case"),
        (FRAME.assign(**{"high.1": 1}), "'high' appears more than once"),
        (FRAME.assign(refer=0.5).T, "looks transposed: its row 'refer'"),
        (
            pd.DataFrame({t: dict(row, refer=0.5) for t, row in FRAME.iterrows()}),
            "looks transposed",
        ),
        (FRAME.drop(index="mid"), "label 'mid'"),
        (FRAME.replace(8, np.nan), "nan in row 'high', column 'mid'"),
        (FRAME.replace(8, np.inf), "inf in row 'high', column 'mid'"),
        (FRAME.astype(object).replace(8, "$8"), r"'\$8' in row 'high', column 'mid'"),
        (pd.concat([FRAME, FRAME.sum().to_frame("Total").T]), "spreadsheet's total"),
        (FRAME.reset_index(), "index_col=0"),
        (pd.concat([FRAME, FRAME[:1]]), "'low' appears more than once"),
        (csv(";low;mid\nlow;0;1\n"), "separator"),
        ({"low": {"low": 0, "mid": 1}, "mid": {"low": 1}, "high": {}}, "row 'mid', column 'mid'"),
        ({"low": 1, "mid": 2, "high": 3}, "truth: {action: cost}"),
        (np.ones((4, 4)), r"shape \(4, 4\) but there are 3 classes"),
        (np.where(C == 8, np.nan, C), "row 2, column 1"),
        ([1, 2, 3], "2-D table"),
        ("balanced", "precomputed"),
    ],
)
def test_bad_matrices_name_the_cause(matrix, message):
    with pytest.raises(ValueError, match=message):
        decision(LLW(cost_matrix=matrix), 2, 5, 3, labels=LEVELS)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (FRAME.assign(refer=0.5).to_dict(), "looks transposed: its row 'refer'"),
        (FRAME.rename(columns={"high": "hihg"}), "Is the column 'hihg' a misspelling"),
    ],
)
def test_a_likely_slip_in_a_legal_matrix_is_named(matrix, cause):
    with pytest.warns(UserWarning, match=cause):
        decision(LLW(cost_matrix=matrix), 4, 10, 6, labels=LEVELS)


@pytest.mark.parametrize("dtypes", [{}, {"a": "m8[ms]"}, {"a": "m8[ns]"}, {"a": object}])
def test_durations_are_costs_in_seconds(dtypes):
    times = pd.DataFrame({"a": [1, 4, None], "b": [2, 2, 2]}).apply(pd.to_timedelta, unit="s")
    times = times.astype(dtypes)
    assert expected_cost(times[:2], ["a", "a"], cost_matrix="precomputed") == 2.5
    with pytest.warns(UserWarning, match="1 of 3 decisions have no measured cost"):
        assert expected_cost(times, ["a", "a", "a"], cost_matrix="precomputed") == 2.5


def test_a_csv_read_without_its_index_is_not_an_extra_action():
    matrix = pd.read_csv(io.StringIO("truth,0,1,2\n0,0,1,5\n1,4,0,1\n2,1,8,0\n"))
    with pytest.raises(ValueError, match="index_col=0"):
        decision(LLW(cost_matrix=matrix), 2, 5, 3)


def test_an_ordered_y_needs_labelled_costs():
    X, y = constant_feature(2, 5, 3, labels=LEVELS)
    for ordered in (pd.Categorical(y, LEVELS, ordered=True), pl.Series(y, dtype=pl.Enum(LEVELS))):
        with pytest.raises(ValueError, match="ambiguous"):
            LLW(cost_matrix=C).fit(X, ordered)
        assert LLW(cost_matrix=FRAME).fit(X, ordered).predict(X)[0] == "high"


@every_estimator
def test_a_class_missing_from_training_is_charged_from_its_own_row(make):
    model = make(cost_matrix=FRAME)
    assert decision(model, 2, 8, labels=LEVELS[:2]) == "mid"
    assert model.score([[1.0], [1.0]], ["high", "low"]) == pytest.approx(1 - 9 / 13)
    with pytest.raises(ValueError, match="there are 2 classes"):
        decision(make(cost_matrix=C), 2, 8)


def test_score_is_accuracy_under_zero_one_cost_even_for_an_unseen_class():
    model = LLW().fit(*constant_feature(8, 2))
    assert model.score(np.ones((4, 1)), [0, 0, 1, 7]) == 0.5


def test_a_meta_estimator_that_reencodes_y_gets_the_remedy():
    voting = VotingClassifier([("llw", LLW(cost_matrix=FRAME))])
    with pytest.raises(ValueError, match=r"label 0.*re-encoded"):
        decision(voting, 2, 5, 3, labels=LEVELS)


@every_estimator
def test_a_dominant_action_is_predicted_with_a_warning(make):
    X, y = blobs()
    with pytest.warns(UserWarning, match="action 1 never costs more"):
        model = make(cost_matrix=[[2, 1, 5], [4, 0, 1], [1, 0, 0]]).fit(X, y)
    assert (model.predict(X) == 1).all()


@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize("kernel", ["linear", "exponential"])
def test_a_dominant_action_converges_for_every_phi(phi, kernel):
    X, y = blobs()
    with pytest.warns(UserWarning, match="never costs more"):
        model = SimplexCodingClassifier(phi, kernel=kernel, cost_matrix=C * [1, 0, 1]).fit(X, y)
    assert (model.predict(X) == 1).all()
    assert model.dual_gap_ <= 1e-4 * model.objective_


def test_metrics():
    truth, chosen = [0, 1, 2, 2], [0, 2, 2, 0]
    assert expected_cost(truth, chosen, cost_matrix=C) == 0.5
    assert expected_cost(truth, chosen, cost_matrix=C - 10) == -9.5
    assert expected_cost(truth, chosen) == 0.5
    assert expected_cost(truth, chosen, costs=C[truth], sample_weight=[0, 1, 0, 0]) == 1
    assert expected_cost(C[truth], chosen, cost_matrix="precomputed") == 0.5
    assert savings_score(truth, chosen, cost_matrix=C) == pytest.approx(1 - 0.5 / 1.5)
    assert savings_score(truth, chosen, cost_matrix=C - 10) == pytest.approx(1 - 0.5 / 1.5)
    assert savings_score(truth, [0] * 4, cost_matrix=C) == 0
    with pytest.raises(ValueError, match="prediction 'wait' has no cost"):
        expected_cost(["low"], ["wait"], cost_matrix=FRAME)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        expected_cost(truth, chosen[:3], cost_matrix=C)
