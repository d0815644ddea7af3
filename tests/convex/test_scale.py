"""Blocks, memory, limits and Dask."""

import os
import time
import tracemalloc

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone, config_context
from sklearn.model_selection import GridSearchCV

from skcalib import CostSensitiveLLWClassifier as LLW
from skcalib import certify
from skcalib.convex.subsample import subsample
from skcalib.data.hashing import row_hashes
from skcalib.data.rows import Rows
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.utils.threads import n_threads
from tests.helpers import C, blobs, numbers

MODELS = {"linear": {"kernel": "linear"}, "nystroem": {"n_components": 40}}
every_model = pytest.mark.parametrize("params", MODELS.values(), ids=MODELS)
(X, Y), (X_NEW, Y_NEW) = blobs(2000), blobs(500, seed=1)


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@every_model
@pytest.mark.parametrize("phi", ["logistic", "hinge"])
def test_small_working_memory_gives_the_same_model(params, phi):
    model = LLW(phi, cost_matrix=C, alpha=1e-3, tol=1e-8, **params)
    expected = model.fit(X, Y).decision_function(X_NEW)
    with config_context(working_memory=0.02):
        assert_allclose(model.fit(X, Y).decision_function(X_NEW), expected, atol=1e-4)


@every_model
def test_a_read_only_float32_memory_map_is_not_copied(params, tmp_path):
    wide = np.random.default_rng(0).standard_normal((40_000, 300), dtype=np.float32)
    y = np.arange(len(wide)) % 2
    np.save(tmp_path / "X.npy", wide)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = LLW(alpha=0.01, tol=0.1, **params)
    with config_context(working_memory=4):
        # The search for a kernel takes some 25 MB at any size, and a copy would take 48.
        assert peak_bytes(lambda: model.fit(mapped, y).predict(mapped)) < wide.nbytes * 2 / 3


@pytest.fixture
def small_subsample(monkeypatch):
    """Treat 2,000 rows as too many to tune on."""
    monkeypatch.setattr("skcalib.convex.solve._SUBSAMPLE_FROM", 1000)
    monkeypatch.setattr("skcalib.convex.solve._SUBSAMPLE_SIZE", 700)


@pytest.mark.usefixtures("small_subsample")
@pytest.mark.parametrize("phi", ["squared_hinge", "logistic", "hinge"])
def test_a_start_from_a_subsample_still_solves_the_whole_problem(phi):
    model = LLW(phi, cost_matrix=C, kernel="exponential", n_components=40, tol=1e-8).fit(X, Y)
    oracle = clone(model).set_params(alpha=model.alpha_, solver="cvxpy").fit(X, Y)
    assert model.objective_ == pytest.approx(oracle.objective_, rel=1e-6)
    shuffled = np.random.default_rng(0).permutation(len(X))
    again = clone(model).fit(X[shuffled], Y[shuffled])
    assert_allclose(again.decision_function(X_NEW), model.decision_function(X_NEW), atol=1e-3)


@pytest.mark.usefixtures("small_subsample")
def test_the_sample_is_unbiased_and_keeps_rare_rows():
    table, rows = np.array(C, dtype=float)[Y % 2], Rows(X)
    table[:5], table[5:10] = [1, 1, 0], [0, 500, 500]
    data = TrainingSet.of(rows, np.ones(len(X)), row_hashes(X), table)
    samples = [subsample(data, 700, seed) for seed in range(100)]
    assert all(len(few.origin) < 800 and few.origin[9] == 9 for few in samples)
    totals = np.array([few.costs.sum(axis=1) for few in samples])
    assert_allclose(totals.mean(axis=0), data.costs.sum(axis=1), rtol=0.02)


@pytest.mark.parametrize("kernel", ["linear", "exponential"])
def test_sparse_columns_are_never_densified(kernel):
    wide = sparse.random_array((2000, 50_000), density=2e-4, rng=0, format="csr")
    model = LLW(kernel=kernel, alpha=0.01, n_components=100)
    assert (
        peak_bytes(lambda: model.fit(wide, np.arange(2000) % 2).predict(wide))
        < 8 * 2000 * 50_000 / 6
    )


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_components": None}, 'limit is 20,000 landmarks. Use n_components="auto"'),
        ({"solver": "cvxpy"}, "cvxpy's limit of 200,000 rows.*native"),
        ({"kernel": "linear", "penalty": "l1"}, "cvxpy's limit"),
    ],
)
def test_hopeless_requests_are_refused_before_any_work(params, message):
    huge, y = np.zeros((10**6, 2), dtype=np.float32), np.arange(10**6) % 2

    def fit():
        with pytest.raises(ValueError, match=message):
            LLW(**params).fit(huge, y)

    assert peak_bytes(fit) < 10**6


def test_workers_of_a_parallel_search_share_the_cores():
    threads = joblib.Parallel(2)(joblib.delayed(n_threads)() for _ in range(2))
    assert sum(threads) <= max(joblib.cpu_count(), 2)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@every_model
def test_dask_gives_the_model_of_memory_and_gathers_nothing(client, params, monkeypatch):
    blocks, new_blocks = da.from_array(X, chunks=(700, 1)), da.from_array(X_NEW, chunks=(200, 2))
    local = LLW(cost_matrix=C, **params).fit(X, Y)
    compute = da.Array.compute

    def never_whole(array, **options):
        assert array.shape != X.shape
        return compute(array, **options)

    monkeypatch.setattr(da.Array, "compute", never_whole)
    remote = LLW(cost_matrix=C, **params).fit(blocks, da.from_array(Y))
    assert remote.alpha_ == pytest.approx(local.alpha_)
    assert_allclose(remote.decision_function(new_blocks), local.decision_function(X_NEW), atol=1e-6)
    assert_array_equal(remote.predict(new_blocks).compute(), local.predict(X_NEW))
    expected = numbers(certify(local, X_NEW, Y_NEW))
    assert numbers(certify(remote, new_blocks, Y_NEW)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="training data"):
        certify(remote, blocks, Y)


@pytest.mark.usefixtures("client", "small_subsample")
def test_dask_draws_the_same_subsample():
    model = LLW(cost_matrix=C, kernel="exponential", n_components=40, alpha=1e-3, tol=1e-8)
    expected = model.fit(X, Y).decision_function(X_NEW)
    model.fit(da.from_array(X, chunks=(700, -1)), Y)
    assert_allclose(model.decision_function(X_NEW), expected, atol=1e-4)


def test_a_fit_survives_the_death_of_a_worker(client, monkeypatch):
    model = LLW("logistic", cost_matrix=C, alpha=1e-3, kernel="linear", tol=1e-9)
    expected = model.fit(X, Y).coef_
    blocks = client.persist(da.from_array(X, chunks=(500, 2)) + 0)
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(*_):
        while victims:
            os.kill(victims.pop(), 9)
            time.sleep(0.2)
        return False

    monkeypatch.setattr(Progress, "__call__", kill_once)
    assert_allclose(model.fit(blocks, Y).coef_, expected, atol=1e-9)
    assert not victims


def test_dask_input_is_checked(client):
    with pytest.raises(ValueError, match="NaN"):
        LLW().fit(da.from_array(np.where(X > 3, np.nan, X)), Y)
    with pytest.raises(ValueError, match="cvxpy needs X in memory"):
        LLW(solver="cvxpy").fit(da.from_array(X), Y)


def test_a_grid_search_on_joblibs_dask_backend(client):
    model = LLW(cost_matrix=C, kernel="exponential")
    search = GridSearchCV(model, {"phi": ["squared", "logistic"]}, cv=2, n_jobs=2)
    with joblib.parallel_config(backend="dask"):
        remote = search.fit(X[:300], Y[:300]).cv_results_["mean_test_score"]
    assert_allclose(
        remote, search.set_params(n_jobs=1).fit(X[:300], Y[:300]).cv_results_["mean_test_score"]
    )
