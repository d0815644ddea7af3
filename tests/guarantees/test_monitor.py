import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from skcalib import CostMonitor, CostMonitorDisplay
from tests.helpers import C
from tests.worlds.streams import MODES, alarm_row, has_alarm


def alarms(make_stream, repeats=100, **options):
    rng = np.random.default_rng(0)
    rows = [alarm_row(make_stream(rng), **options) for _ in range(repeats)]
    return np.mean([row is not None for row in rows])


def test_false_alarms_at_the_threshold_are_rare_but_not_absent():
    assert (
        0.1
        < alarms(lambda rng: rng.random(2000) < 0.12, threshold=0.12, confidence=0.6, batch=20)
        <= 0.4
    )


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


@pytest.mark.parametrize(("good_rows", "soon"), [(0, 300), (5000, 650)])
def test_a_rise_is_caught_soon_even_after_a_long_calm(good_rows, soon):
    rng, chances = np.random.default_rng(0), np.repeat([0.1, 0.2], [good_rows, 3000])
    rows = [
        alarm_row(rng.random(len(chances)) < chances, threshold=0.12, batch=25) for _ in range(21)
    ]
    assert 0 < np.median(rows) - good_rows < soon


def test_pickling_changes_nothing_and_memory_is_constant():
    y, decisions = np.random.default_rng(0).integers(3, size=(2, 20_000))
    decisions[:9000] = y[:9000]
    kept, stored = (CostMonitor(1.0, cost_matrix=C, classes=[0, 1, 2]) for _ in range(2))
    for rows in np.split(np.arange(20_000), 800):
        kept.update(y[rows], decisions[rows])
        stored = pickle.loads(file := pickle.dumps(stored.update(y[rows], decisions[rows])))
        assert len(file) < 15_000
    assert 9000 < kept.alarm_row_ == stored.alarm_row_ <= 9100
    assert_allclose(stored.history_, kept.history_)
    assert stored.mean_cost_ == pytest.approx(C[y, decisions].mean())
    assert f"Alarm at row {kept.alarm_row_:,}" in repr(stored.update(y, y))
    display = CostMonitorDisplay.from_monitor(stored)
    assert display.ax_.lines[-1].get_xdata()[0] == kept.alarm_row_
    plt.close(display.figure_)


def test_the_order_within_one_call_does_not_matter():
    rng = np.random.default_rng(0)
    as_they_came, by_label = CostMonitor(0.12), CostMonitor(0.12)
    for _ in range(10):
        y = (rng.random(500) < 0.1).astype(int)
        as_they_came.update(y, 0 * y)
        by_label.update(np.sort(y)[::-1], 0 * y)
    assert by_label.evidence_ == as_they_came.evidence_
    assert not by_label.alarm_


def test_a_mark_for_a_pending_outcome_is_no_mistake():
    with pytest.raises(ValueError, match="-1 is none of the classes"):
        CostMonitor(0.1, classes=[0, 1]).update([0, 1, -1], [0, 1, 1])
    with pytest.raises(ValueError, match="differ only by case"):
        CostMonitor(0.1).update(["low"], ["low"]).update(["Low"], ["Low"])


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
    monitor = CostMonitor(1.0, missing="best").update(y, 0 * y + 1, costs=costs)
    assert not monitor.alarm_
    assert monitor.n_unmeasured_ == 100
    with pytest.raises(ValueError, match="in every update"):
        monitor.update(y, y)


def test_interleaved_groups_whose_size_goes_with_their_cost_raise_no_false_alarm():
    rng = np.random.default_rng(0)
    for _ in range(10):
        is_large = rng.random(500) < 0.2
        groups = rng.permutation(np.repeat(np.arange(500), np.where(is_large, 20, 1)))
        errors = rng.random(len(groups)) < np.where(is_large, 0.4, 0.025)[groups]
        assert (
            alarm_row(errors, groups.astype(str).astype(object), len(groups), threshold=0.12)
            is None
        )


def test_costs_may_decide_when_to_look():
    """The expected evidence stays 1 if we look after one row only when it was right."""

    def evidence(mistakes, rows):
        return CostMonitor(0.5).update([0] * rows, 1 * (np.arange(rows) < mistakes)).evidence_

    later = sum(binom.pmf(k, 19, 0.5) * evidence(k + 1, 20) for k in range(20))
    assert (evidence(0, 1) + later) / 2 == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("mode", MODES)
def test_no_mode_raises_false_alarms_and_each_catches_a_rise(mode):
    assert sum(has_alarm(mode, seed, 2_000) for seed in range(40)) <= 5
    assert has_alarm(mode, 0, 6_000, rise=0.2)


def test_a_pending_outcome_is_an_error_unless_told_otherwise():
    book = {"good": {"lend": -100, "decline": 0}, "bad": {"lend": 900, "decline": 0}}
    y, lend = (["good"] * 79 + ["bad"] * 11 + [None] * 10) * 40, ["lend"] * 4_000
    with pytest.raises(ValueError, match='missing="skip"'):
        CostMonitor(0, cost_matrix=book).update(y, lend)
    skipping, hopeful = (
        CostMonitor(10, cost_matrix=book, missing=way).update(y, lend) for way in ("skip", "best")
    )
    assert skipping.mean_cost_ == hopeful.mean_cost_ == pytest.approx(2_000 / 90)
    assert skipping.evidence_ > 1 > hopeful.evidence_
    assert "3,600 rows seen" in repr(hopeful) and "can hide a rise" in repr(hopeful)
    assert skipping.update([None], ["lend"]).n_unmeasured_ == 401


def test_a_baseline_comes_in_every_update_and_needs_a_range():
    y = np.arange(200) % 3
    monitor = CostMonitor(0, cost_matrix=C).update(y, 0 * y, baseline=y)
    assert monitor.alarm_ and monitor.mean_cost_ == pytest.approx(C[y, 0].mean())
    assert "above the baseline's" in repr(monitor)
    with pytest.raises(ValueError, match="baseline= in every update"):
        monitor.update(y, y)
    with pytest.raises(ValueError, match="need max_cost"):
        CostMonitor(0, cost_matrix="precomputed").update(C[y], y, baseline=0)
    with pytest.raises(ValueError, match="missing must be"):
        CostMonitor(0, missing="drop")


def test_skipping_missing_costs_does_not_hide_a_saving():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((20_000, 2)) < 0.3, np.nan, [0.0, 1.0])
    monitor = CostMonitor(-0.48, cost_matrix="precomputed", max_cost=1, missing="skip")
    monitor.update(table[:1] * np.nan, [0], baseline=0)
    assert not monitor.update(table, [0] * 20_000, baseline=[0, 1] * 10_000).alarm_
    assert monitor.mean_cost_ == pytest.approx(-0.5, abs=0.02)


def test_missing_outcomes_hide_nothing_where_the_rules_agree():
    costs = {"bad": {"pass": 50, "check": 1}, "ok": {"pass": 0, "check": 1}}
    monitor = CostMonitor(0, cost_matrix=costs, missing="best")
    y, decisions = ["ok"] * 900 + [None] * 100, ["check"] * 800 + ["pass"] * 200
    assert monitor.update(y, decisions, baseline="pass").alarm_
    assert not CostMonitor(0.1, cost_matrix=costs).update(y[:900], "pass").alarm_
