"""Drawing actions with stated chances."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skcalib import LoggedCosts, explore

COSTS = np.random.default_rng(0).random((20_000, 4))
GAPS = COSTS - COSTS.min(axis=1, keepdims=True)


def test_actions_come_as_often_as_their_chances_say():
    actions, chances = explore(np.tile([3.0, 1, 2, 1], (40_000, 1)), gamma=3, random_state=0)
    assert_allclose(chances[0], [1 / 10, 1 - 1 / 10 - 1 / 7 - 1 / 4, 1 / 7, 1 / 4])
    assert_allclose(np.bincount(actions) / len(actions), chances[0], atol=0.01)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_extra_cost_is_spent_but_not_passed(unit):
    found = explore(unit * COSTS, extra_cost=0.02 * unit)
    assert 0.01999 < (found[1] * GAPS).sum(axis=1).mean() <= 0.02
    assert_array_equal(explore(unit * COSTS[:5], gamma=found.gamma)[1], found[1][:5])
    assert pickle.loads(pickle.dumps(found)).gamma == found.gamma


def test_a_generous_budget_draws_uniformly_among_the_allowed():
    allowed = np.maximum(0.5, COSTS.min(axis=1, keepdims=True) + 1e-9) > COSTS
    actions, chances = explore(COSTS, extra_cost=9, available=allowed)
    assert_allclose(chances, allowed / allowed.sum(axis=1, keepdims=True))
    assert allowed[np.arange(len(actions)), actions].all()


def test_calls_do_not_repeat_their_draws():
    assert (explore(COSTS, gamma=0)[0] != explore(COSTS, gamma=0)[0]).any()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_its_names_on_the_way_to_a_log(frame):
    actions, chances = explore(frame({"z": [0.0] * 99, "a": [8.0] * 99}), gamma=1, random_state=0)
    log = LoggedCosts(actions, np.zeros(99), chances)
    assert_allclose(log.propensity, np.where(actions == "z", 0.9, 0.1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either extra_cost or gamma"),
        ({"gamma": 1, "extra_cost": 1}, "either extra_cost or gamma"),
        ({"extra_cost": 0}, "extra_cost"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": np.inf}, "gamma"),
        ({"gamma": np.nan}, "NaN"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        explore(COSTS, **options)


def test_only_many_rows_that_sum_to_1_are_taken_for_probabilities():
    assert_allclose(explore([[0.5, 0.5]], gamma=1)[1], 0.5)
    with pytest.raises(ValueError, match="like probabilities"):
        explore(COSTS / COSTS.sum(axis=1, keepdims=True), gamma=1)
