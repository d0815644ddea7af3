"""Fits in several threads leave BLAS and the warning filters as they were."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from threadpoolctl import ThreadpoolController, threadpool_limits

from skcalib import CostSensitiveLLWClassifier
from skcalib.utils import threads
from skcalib.utils.muting import muted
from tests.helpers import SUM_ZERO, blobs

BLAS = ThreadpoolController().select(user_api="blas")


def blas_threads():
    return max(pool["num_threads"] for pool in BLAS.info())


@pytest.fixture
def two_blas_threads():
    """Set from a thread that then ends, so that no thread owns the limit, as in a new process."""
    if not BLAS.info():
        pytest.skip("threadpoolctl sees no BLAS")

    def limit(n_threads):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(BLAS.limit, limits=n_threads).result()

    before = blas_threads()
    limit(2)
    if blas_threads() != 2:
        pytest.skip("this BLAS has a limit for each thread")
    yield
    limit(before)


def overlap(first, second):
    """Enter two contexts in two threads, and leave them in the order of entry."""
    entered, may_leave = threading.Event(), threading.Event()

    def later():
        with second():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=later)
    with first():
        thread.start()
        entered.wait()
    may_leave.set()
    thread.join()


@pytest.mark.parametrize("first", [threads.serial_blas, lambda: threadpool_limits(1)])
def test_threads_that_leave_out_of_turn_restore_blas(two_blas_threads, first):
    overlap(first, threads.serial_blas)
    assert blas_threads() == 2


def test_the_limit_passes_from_one_thread_to_the_next(two_blas_threads):
    def inside():
        with threads.serial_blas(), threads.serial_blas():
            return blas_threads(), threads.n_threads()

    with ThreadPoolExecutor(1) as pool:
        assert [pool.submit(inside).result(), inside()] == [(1, 1), (1, 1)]
    assert threads.n_threads() == 2


def test_a_threaded_search_leaves_blas_and_hides_no_warning(two_blas_threads):
    search = GridSearchCV(CostSensitiveLLWClassifier(kernel="rbf"), {"alpha": [0.1, 0.01]}, cv=3)
    with joblib.parallel_config("threading"):
        search.set_params(n_jobs=3).fit(*blobs())
    assert blas_threads() == 2
    with pytest.raises(ConvergenceWarning), warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning, append=True)
        warnings.warn("still heard", ConvergenceWarning, stacklevel=1)


def test_all_cores_are_used_where_no_blas_is_visible(monkeypatch):
    monkeypatch.setattr(threads, "_pools", lambda _: BLAS.select(user_api="none"))
    monkeypatch.setattr(threads, "_usable_cores", lambda: 8)
    assert threads.n_threads() == 8
    with threads.serial_blas():
        assert threads.n_threads() == 1


@pytest.mark.filterwarnings("error")
def test_muting_holds_for_one_thread_one_message_and_one_block():
    before = list(warnings.filters)
    with muted(message="noise"), ThreadPoolExecutor(1) as pool:
        warnings.warn("noise", ConvergenceWarning, stacklevel=1)
        assert isinstance(pool.submit(warnings.warn, "noise").exception(), UserWarning)
        with pytest.raises(UserWarning):
            warnings.warn("signal", stacklevel=1)
    overlap(muted, muted)
    assert warnings.filters == before
    overlap(muted, warnings.catch_warnings)
    with pytest.raises(UserWarning):
        warnings.warn("noise", stacklevel=1)


def test_no_more_threads_are_used_than_a_quota_allows():
    script = "from skcalib.utils.threads import n_threads; assert n_threads() == 1"
    # joblib reads a container's quota, and this variable in the same place.
    quota = {"LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "4"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | quota, check=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_forked_worker_can_predict():
    script = """
import os, signal, numpy as np, skcalib
X = np.random.default_rng(0).normal(size=(3000, 4))
model = skcalib.SimplexBoostingClassifier(n_estimators=10).fit(X, X[:, 0] > 0)
decisions = model.predict(X)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((model.predict(X) != decisions).any()))
assert os.wait()[1] == 0
"""
    threaded = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | threaded, check=True)


@pytest.mark.parametrize("make", SUM_ZERO.values(), ids=SUM_ZERO)
def test_two_threads_fit_the_model_that_one_does(make, two_blas_threads):
    X, y = blobs(700)
    on_two = make().fit(X, y).decision_function(X)
    with threadpool_limits(1):
        assert_allclose(make().fit(X, y).decision_function(X), on_two, atol=0.02)
