"""Each container gives the result of a plain array, or an error that names the conversion."""

from functools import cache

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import clone

from skcalib import (
    CertifiedClassifier,
    ConstrainedClassifier,
    CostSensitiveLLWClassifier,
    Limit,
    PlugInCostClassifier,
    SimplexBoostingClassifier,
    SimplexCodingClassifier,
    SimplexEnsembleClassifier,
    certify,
)
from tests.helpers import C, blobs

pytestmark = pytest.mark.filterwarnings("ignore:X has feature names", "ignore:X does not have")

(X, Y), (X_NEW, Y_NEW) = blobs(45), blobs(60, seed=1)
MODELS = {
    "kernel": CostSensitiveLLWClassifier(kernel="rbf", alpha=0.01, cost_matrix=C),
    "linear": SimplexCodingClassifier(kernel="linear", alpha=0.01),
    "boosting": SimplexBoostingClassifier(n_estimators=3),
    "ensemble": SimplexEnsembleClassifier(),
    "plug-in": PlugInCostClassifier(cost_matrix=C),
    "certified": CertifiedClassifier(SimplexCodingClassifier(kernel="linear"), random_state=0),
    "constrained": ConstrainedClassifier(
        PlugInCostClassifier(), Limit(action=0, at_most=0.9), random_state=0
    ),
}
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return clone(MODELS[name]).fit(X, Y)


def frame(values):
    return pd.DataFrame(values).add_prefix("x")


@every_model
@pytest.mark.parametrize("hold", [xr.DataArray, lambda values: pa.table(frame(values))])
def test_containers_in_memory_work(name, hold):
    model = clone(MODELS[name]).fit(hold(X), Y)
    assert_array_equal(model.predict(hold(X_NEW)), fitted(name).predict(X_NEW))
    assert certify(model, hold(X_NEW), Y_NEW).risk == certify(fitted(name), X_NEW, Y_NEW).risk


@every_model
@pytest.mark.parametrize(
    "hold",
    [
        lambda values: dd.from_pandas(frame(values), 2),
        lambda values: pl.from_pandas(frame(values)).lazy(),
        lambda values: da.from_array(values, (20, -1)).map_blocks(sparse.csr_matrix),
    ],
)
def test_lazy_frames_and_sparse_chunks_name_the_conversion(name, hold):
    for call in (
        lambda: clone(MODELS[name]).fit(hold(X), Y),
        lambda: fitted(name).predict(hold(X_NEW)),
        lambda: certify(fitted(name), hold(X_NEW), Y_NEW),
    ):
        with pytest.raises(ValueError, match=r"\.compute\(\)"):
            call()


def test_sparse_chunks_that_claim_to_be_dense_are_refused_when_they_are_read():
    chunks = da.from_array(X, (20, -1)).map_blocks(sparse.csr_matrix, meta=np.empty((0, 0)))
    with pytest.raises(ValueError, match="must have dense chunks"):
        fitted("linear").predict(chunks).compute()
