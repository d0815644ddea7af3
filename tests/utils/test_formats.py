"""Today's stored form names only public classes, and passes through skops and MLflow."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import clone

from skcalib import (
    Challenger,
    CostMonitor,
    PlugInCostClassifier,
    SimplexEnsembleClassifier,
    certify,
    decompose_risk,
    make_bound_scorer,
    make_cost_scorer,
)
from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib.utils.parts import pack, unpack
from tests.helpers import C, blobs, foreign_names
from tests.stored.write import LIMIT, N_TRAIN, cases, parts, scores_of
from tests.worlds.logs import Design

pytestmark = pytest.mark.filterwarnings("ignore:The action")
LABELLED = pd.DataFrame(C, index=pd.Index(range(3), name="truth"))
GAPPED = Design(gap=0.3, has_known=True).draw(100, 0)[:2]
CASES = cases() | {
    "labelled": (LLW(cost_matrix=LABELLED, class_prior=pd.Series([0.2, 0.3, 0.5])), *blobs(100)),
    "controlled": (Challenger(PlugInCostClassifier(cost_matrix=C)), *blobs(100)),
    "ensemble_on_a_log": (SimplexEnsembleClassifier(), *GAPPED),
    "plug_in_on_a_log": (PlugInCostClassifier(), *GAPPED),
}


def through_skops(value):
    file = skops.io.dumps(value)
    return skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    model, X, y = CASES[request.param]
    train, new = parts(X)
    return clone(model).fit(train, y[:N_TRAIN]), new


def test_a_model_names_only_public_classes_and_what_the_user_passed_in(fitted):
    model, _ = fitted
    assert not foreign_names(model, clone(model))


def test_a_model_passes_through_skops(fitted):
    model, X = fitted
    assert_array_equal(scores_of(through_skops(model), X), scores_of(model, X))


def test_a_model_passes_through_mlflows_default_format(fitted, tmp_path):
    mlflow = pytest.importorskip("mlflow.sklearn")
    model, X = fitted
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    mlflow.save_model(model, tmp_path / "rule", skops_trusted_types=trusted, pip_requirements=[])
    assert_array_equal(mlflow.load_model(str(tmp_path / "rule")).predict(X), model.predict(X))


def test_certificates_scorers_and_monitors_are_plain_too():
    model, (X, y) = LLW(cost_matrix=C).fit(*blobs()), blobs(seed=1)
    records = [
        certify(model, X, y, limits=LIMIT),
        decompose_risk(model, X, y),
        model.calibration_bound_,
    ]
    scorers = [make_cost_scorer(LABELLED), make_bound_scorer("risk", limits=LIMIT)]
    monitor = CostMonitor(1.0, cost_matrix=LABELLED).update(y, model.predict(X))
    assert not foreign_names([records, scorers, monitor])
    assert list(map(repr, through_skops(records))) == list(map(repr, records))
    assert [each(model, X, y) for each in through_skops(scorers)] == [
        each(model, X, y) for each in scorers
    ]
    assert through_skops(monitor).update(y, 0 * y).evidence_ == monitor.update(y, 0 * y).evidence_


def test_a_log_is_plain_too():
    log = GAPPED[1]
    assert not foreign_names(log)
    assert_array_equal(through_skops(log)[5:].table, log.table[5:])


def test_the_check_of_names_can_fail():
    model = PlugInCostClassifier().fit(*blobs())
    assert foreign_names(vars(model)) >= {"skcalib.estimates.readout.Readout"}


@pytest.mark.parametrize(
    "value",
    [
        {1: {2: 3.0}, (4, 5): None},
        {"kind": "forest", "state": {}},
        LABELLED.rename(columns=str),
        pd.Series({"a": 0.5, "b": 0.5}),
        pl.DataFrame({"truth": ["a"], "a": [1.0]}),
        xr.DataArray([0.5, 0.5], coords={"truth": ["a", "b"]}),
        sparse.csr_array(np.eye(2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_users_container_comes_back_as_it_was(value):
    packed = pack({"value": value})
    assert not foreign_names(packed)
    assert repr(unpack(pickle.loads(pickle.dumps(packed)))["value"]) == repr(value)
