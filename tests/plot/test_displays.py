import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix

from skcalib import (
    BoundsDisplay,
    CalibrationFunctionDisplay,
    CostBreakdownDisplay,
    certify,
    cross_validate_bounds,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from tests.helpers import PHIS, C, blobs

(X, Y), NEW = blobs(), blobs(300, seed=1)
MODEL = LLW(cost_matrix=C).fit(X, Y)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_calibration_functions():
    display = CalibrationFunctionDisplay.from_phis()
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == PHIS
    assert_allclose(display.lines_[2].get_ydata(), display.excess**2, atol=1e-9)
    assert CalibrationFunctionDisplay.from_estimator(MODEL).excess[-1] == 8


def test_bounds_across_folds_and_candidates():
    results = cross_validate_bounds(MODEL, *NEW, cv=3)
    assert_allclose(
        BoundsDisplay.from_cv_results(results).ax_.lines[1].get_xdata(), results.risk_bound
    )
    display = BoundsDisplay.from_estimators({"a": MODEL, "b": MODEL}, *NEW)
    assert display.certificates["a"] == certify(MODEL, *NEW, n_candidates=2)


def test_the_breakdown_is_confusion_times_cost():
    display = CostBreakdownDisplay.from_estimator(MODEL, *NEW)
    counts = confusion_matrix(NEW[1], MODEL.predict(NEW[0]))
    assert_array_equal(display.counts, counts)
    assert_allclose(display.im_.get_array(), counts * C / 300)
    table = CostBreakdownDisplay.from_predictions(
        C[NEW[1]], MODEL.predict(NEW[0]), cost_matrix="precomputed"
    )
    assert_allclose(table.costs, display.costs)


def test_users_text_is_drawn_as_text():
    labels = np.array([r"$\broken{ to $9", "_hidden", "<b>"])
    display = CostBreakdownDisplay.from_predictions(labels[Y], labels[Y[::-1]])
    display.figure_.canvas.draw()
    assert [tick.get_text() for tick in display.ax_.get_xticklabels()] == sorted(labels)
    BoundsDisplay.from_estimators({labels[0]: MODEL}, *NEW).figure_.canvas.draw()
