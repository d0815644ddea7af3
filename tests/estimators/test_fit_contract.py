"""What every estimator's fit and predict promise, whatever the model."""

from inspect import signature

import dask.array as da
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.callback import FitCallback, ScoringMonitor

from skcalib import PlugInCostClassifier, expected_cost, make_cost_scorer, savings_score
from tests.helpers import ALL, CONVEX, C, blobs

X, Y = blobs()
QUICK = {name: make for name, make in ALL.items() if name != "ensemble"}


class Listener(FitCallback):
    """Raises in the hook named by `fails_in`."""

    def __init__(self, fails_in=None):
        self.fails_in = fails_in

    def _hear(self, hook):
        if hook == self.fails_in:
            raise RuntimeError(hook)

    def setup(self, estimator, context):
        self._hear("setup")

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self._hear("step" if fitted_estimator is None else "end")

    def teardown(self, estimator, context):
        self._hear("teardown")


@pytest.mark.parametrize("make", [CONVEX["linear"], PlugInCostClassifier])
def test_callbacks_get_the_weights_and_costs(make):
    # scikit-learn 1.10 tells training scores from validation scores.
    is_split = "scoring_train" in signature(ScoringMonitor).parameters
    scoring = {"scoring_train" if is_split else "scoring": {"score": make_cost_scorer()}}
    monitor, weights, costs = ScoringMonitor(**scoring), 1.0 + Y, 2 * C[Y]
    with config_context(enable_metadata_routing=True):
        model = make().set_callbacks(Listener(), monitor).fit(X, Y, weights, costs)
    rows = getattr(monitor.get_logs(), "train_scores" if is_split else "data")
    logged = [row["score"] for row in rows if row.get("score") is not None]
    assert logged == [make_cost_scorer()(model, X, Y, weights, costs)]


@pytest.mark.parametrize("hook", ["setup", "step", "end", "teardown"])
def test_an_error_in_a_callback_leaves_the_old_model(hook):
    model = CONVEX["linear"]().fit(X, Y)
    scores = model.decision_function(X)
    with pytest.raises(RuntimeError, match=hook):
        model.set_callbacks(Listener(hook)).fit(-X, Y)
    assert_array_equal(model.decision_function(X), scores)


def test_a_lazy_prediction_is_that_of_the_model_when_it_was_asked():
    model = CONVEX["kernel"]().fit(X, Y)
    expected, lazy = model.predict(X), model.predict(da.from_array(X, chunks=40))
    model.fit(-X, Y + 10)
    assert_array_equal(lazy.compute(), expected)


@pytest.mark.parametrize("make", QUICK.values(), ids=QUICK)
def test_reordered_polars_columns_are_refused(make):
    frame = pl.DataFrame(X, orient="row")
    model = make().fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.select(frame.columns[::-1]))


@pytest.mark.parametrize("name", ["nystroem", "boosting"])
def test_a_numpy_integer_seeds_as_a_python_one_does(name):
    one, same, other = (
        ALL[name](random_state=seed).fit(X, Y).decision_function(X) for seed in (1, np.int64(1), 2)
    )
    assert_array_equal(one, same)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("make", QUICK.values(), ids=QUICK)
def test_rewards_are_refused_in_any_form(make):
    labelled = {truth: dict(enumerate(row)) | {"skip": -1} for truth, row in enumerate(-C)}
    for options, costs in [(np.eye(3), None), (labelled, None), (None, -C[Y] * np.exp(X[:, :1]))]:
        with (
            config_context(enable_metadata_routing=True),
            pytest.raises(ValueError, match="Negate"),
        ):
            make(cost_matrix=options).fit(X, Y, costs=costs)


def test_one_row_whose_truth_is_dearest_is_not_taken_for_rewards():
    assert expected_cost([0, 1], [0, 1], cost_matrix=[[2, 1], [3, 0]]) == 1
    with pytest.raises(ValueError, match="Negate"):
        expected_cost([0, 1], [0, 1], cost_matrix=[[2, 1], [0, 3]])


@pytest.mark.parametrize("metric", [expected_cost, savings_score])
@pytest.mark.parametrize("matrix", [None, [[0, 1], [3, 0]], {0: {0: 0, 1: 1}, 1: {0: 3, 1: 0}}])
def test_probabilities_as_predictions_get_a_short_error(metric, matrix):
    chance = np.linspace(0, 1, 5000)
    for y_pred in (chance, chance.tolist(), chance.astype("f4"), np.c_[1 - chance, chance]):
        with pytest.raises(ValueError, match="look like probabilities") as error:
            metric(np.arange(5000) % 2, y_pred, cost_matrix=matrix)
        assert len(str(error.value)) < 200


def test_an_action_may_be_a_fraction():
    doses = {0: {0.5: 0, 1.5: 2}, 1: {0.5: 4, 1.5: 0}}
    assert expected_cost([0, 1], [1.5, 1.5], cost_matrix=doses) == 1
