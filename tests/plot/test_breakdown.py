"""The breakdown of the cost: legible, and summing to what `expected_cost` gives."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skcalib import CostBreakdownDisplay, PlugInCostClassifier, expected_cost
from tests.helpers import C, blobs


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_dollar_signs_stay_text_on_shared_axes():
    figure, axes = plt.subplots(2, 2, sharex=True, sharey=True)
    labels = ["$5_to_$9", "free"]
    CostBreakdownDisplay.from_predictions(labels, labels[::-1], ax=axes[0, 1])
    figure.canvas.draw()
    assert [tick.get_text() for tick in axes[1, 0].get_xticklabels()] == labels


def test_long_names_neither_overlap_nor_squeeze_the_plot():
    names = [f"send to the regional specialist team number {number}" for number in range(15)]
    display = CostBreakdownDisplay.from_predictions(names, names[::-1])
    display.figure_.canvas.draw()
    assert display.ax_.bbox.width > 0.4 * display.figure_.bbox.width
    assert {tick.get_rotation() for tick in display.ax_.get_xticklabels()} == {45}
    boxes = [tick.get_window_extent() for tick in display.ax_.get_yticklabels()]
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))


def test_ties_and_holes_are_blamed_on_no_action():
    table = [[7, 7, 7], [7, 7, 7], [np.nan, 3, 1], [np.inf, 1, 4], [np.nan] * 3]
    display = CostBreakdownDisplay.from_predictions(
        table, [1, 2, 1, 1, 0], cost_matrix="precomputed"
    )
    assert list(display.truths) == [0, 1, 2, "(tie)"]
    assert_allclose(display.costs * 4, [[0, 0, 0], [0, 1, 0], [0, 3, 0], [0, 7, 7]])


def test_a_model_chooses_among_the_allowed_actions():
    X, y = blobs()
    model = PlugInCostClassifier(cost_matrix="precomputed").fit(X, C[y])
    table = np.where([True, False, False], np.inf, C[y])
    assert CostBreakdownDisplay.from_estimator(model, X, table).counts[:, 0].sum() == 0


def test_formulas_and_priors_are_followed():
    X, y = blobs()
    X, y = pd.DataFrame({"signal": X[:, 0], "amount": 1 + X[:, 1] ** 2}), np.minimum(y, 1)
    costs = {"cost_matrix": {0: {0: 0, 1: 2}, 1: {0: "amount", 1: 2}}, "class_prior": [0.9, 0.1]}
    model = PlugInCostClassifier(class_prior=[0.5, 0.5]).fit(X, y)
    decisions = model.predict(X)
    shown = CostBreakdownDisplay.from_estimator(model, X, y, **costs)
    given = CostBreakdownDisplay.from_predictions(y, decisions, X=X, **costs)
    assert shown.costs.sum() == pytest.approx(expected_cost(y, decisions, X=X, **costs))
    assert_allclose(shown.costs, given.costs)
    own_prior = CostBreakdownDisplay.from_estimator(model, X, y, cost_matrix=costs["cost_matrix"])
    assert_allclose(own_prior.costs[1], 5 * shown.costs[1])
