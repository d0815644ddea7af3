import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.monitor import alarm_row
from skcalib import CostMonitor, CostMonitorDisplay
from tests.helpers import C


def alarms(make_stream, repeats=100, **options):
    rng = np.random.default_rng(0)
    rows = [alarm_row(make_stream(rng), **options) for _ in range(repeats)]
    return np.mean([row is not None for row in rows])


def test_false_alarms_at_the_threshold_are_rare_but_not_absent():
    assert 0.1 < alarms(lambda rng: rng.random(2000) < 0.12, threshold=0.12, confidence=0.6) <= 0.4


def test_benefits_need_min_cost_and_dependent_rows_need_groups():
    def stream(rng):
        return np.where(rng.random(1000) < 0.1, -8.0, 2.0)

    assert alarms(stream, 40, threshold=1.0, min_cost=-8) <= 0.05
    with pytest.raises(ValueError, match="min_cost"):
        alarms(stream, 1, threshold=1.0)

    def repeated(rng):
        return np.repeat(rng.random(60) < 0.3, 30)

    assert alarms(repeated, 40, threshold=0.3) > 0.5
    assert alarms(repeated, 40, threshold=0.3, groups=np.arange(1800) // 30) <= 0.05


@pytest.mark.parametrize(("good_rows", "soon"), [(0, 275), (5000, 610)])
def test_a_rise_is_caught_soon_even_after_a_long_calm(good_rows, soon):
    rng, chances = np.random.default_rng(0), np.repeat([0.1, 0.2], [good_rows, 3000])
    rows = [alarm_row(rng.random(len(chances)) < chances, threshold=0.12) for _ in range(21)]
    assert 0 < np.median(rows) - good_rows < soon


def test_batches_and_pickling_change_nothing_and_memory_is_constant():
    rng = np.random.default_rng(0)
    y, decisions = rng.integers(3, size=(2, 20_000))
    decisions[:9000] = y[:9000]
    whole = CostMonitor(1.0, cost_matrix=C).update(y, decisions)
    parts, sizes = CostMonitor(1.0, cost_matrix=C, classes=[0, 1, 2]), []
    for rows in np.split(np.arange(20_000), [1, 1, 2, 700, 9001, 15_000]):
        sizes.append(len(stored := pickle.dumps(parts.update(y[rows], decisions[rows]))))
        parts = pickle.loads(stored)
    assert 9000 < whole.alarm_row_ == parts.alarm_row_ < 9100
    assert_allclose(parts.history_, whole.history_)
    assert parts.mean_cost_ == pytest.approx(C[y, decisions].mean())
    assert max(sizes) < 15_000
    assert parts.update(y, y).alarm_row_ == whole.alarm_row_
    assert f"Alarm at row {whole.alarm_row_:,}" in repr(parts)
    display = CostMonitorDisplay.from_monitor(parts)
    assert display.ax_.lines[-1].get_xdata()[0] == whole.alarm_row_
    plt.close(display.figure_)


def test_labels_are_never_guessed_and_bad_rows_change_nothing():
    monitor = CostMonitor(1.0, cost_matrix=C)
    with pytest.raises(ValueError, match="Pass classes"):
        monitor.update([0, 1], [1, 1])
    monitor.update([1, 2, 3], [1, 2, 3])
    before = pickle.dumps(monitor)
    for y, decisions in [([7], [1]), ([1, 2], [1]), ([1], ["wait"])]:
        with pytest.raises(ValueError):
            monitor.update(y, decisions)
    assert pickle.dumps(monitor) == before
    assert monitor.update([1], [3]).mean_cost_ == C[0, 2] / 4
    with pytest.raises(ValueError, match="above the least possible cost"):
        CostMonitor(0.0).update([0, 1], [0, 1])


def test_per_example_costs_beside_labels_and_unmeasured_ones():
    y, costs = np.array([0, 1] * 50), np.tile([3.0, np.nan], (100, 1))
    assert CostMonitor(1.0).update(y, 0 * y, costs=costs).alarm_
    monitor = CostMonitor(1.0).update(y, 0 * y + 1, costs=costs)
    assert not monitor.alarm_
    assert "100 unmeasured" in repr(monitor)
    with pytest.raises(ValueError, match="in every update"):
        monitor.update(y, y)


def test_interleaved_groups_whose_size_goes_with_their_cost_raise_no_false_alarm():
    rng = np.random.default_rng(0)
    for _ in range(10):
        is_large = rng.random(500) < 0.2
        groups = rng.permutation(np.repeat(np.arange(500), np.where(is_large, 20, 1)))
        errors = rng.random(len(groups)) < np.where(is_large, 0.4, 0.025)[groups]
        assert alarm_row(errors, groups.astype(str).astype(object), threshold=0.12) is None
