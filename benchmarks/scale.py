"""Time and memory at tenfold steps in rows, features, classes and sparse columns.

Each fit runs in a new process, under a memory cap. Run as: python -m benchmarks.scale
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.common import arguments, publish, table, timed
from skcalib import CostSensitiveLLWClassifier as LLW

_CAP_BYTES = 8 * 2**30
# (rows, columns, classes, kernel)
STEPS = {
    "rows": [(n, 50, 10, "exponential") for n in (10**3, 10**4, 10**5, 10**6)],
    "linear-rows": [(n, 50, 10, "linear") for n in (10**4, 10**5, 10**6)],
    "features": [(10**4, d, 10, "exponential") for d in (10, 100, 1_000, 10_000)],
    "classes": [(10**4, 50, k, "exponential") for k in (3, 30, 300)],
    "sparse-columns": [(20_000, d, 10, "sparse") for d in (10**4, 10**5, 10**6)],
}


def generate(n: int, d: int, k: int, kind: str):
    """Overlapping classes; dense rows are float32 and are made without a second copy."""
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    if kind == "sparse":
        # Fifty words a row, of Zipf-like frequency; a tenth of them depend on the class.
        words = (d ** rng.random((n, 50))).astype(np.int64)
        words[:, :5] = (words[:, :5] + 97 * y[:, None]) % d
        X = sparse.csr_array(
            (np.full(50 * n, 50**-0.5), words.ravel(), np.arange(n + 1) * 50), (n, d)
        )
        X.sum_duplicates()
        return X, y
    X = rng.standard_normal((n, d), dtype=np.float32)
    for label, mean in enumerate(rng.normal(size=(k, d)) * 3 / np.sqrt(d)):
        X[y == label] += mean
    return X, y


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line.split()[1] for line in lines if line.startswith(field)))


def product_rate() -> float:
    """Flops a second of a large float32 matrix product."""
    square = np.ones((3000, 3000), dtype=np.float32)
    return 2 * 3000**3 / timed(lambda: square @ square, 1.0)[1]


def measure(n: int, d: int, k: int, kind: str, rate: float) -> list:
    resource.setrlimit(resource.RLIMIT_AS, (_CAP_BYTES, _CAP_BYTES))
    X, y = generate(n, d, k, kind)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_bytes("VmRSS")
    model = LLW(kernel="linear" if kind == "sparse" else kind)
    _, seconds = timed(partial(model.fit, X, y))
    peak = (resident_bytes("VmHWM") - before) / 1e6
    _, fixed = timed(partial(model.set_params(alpha=model.alpha_).fit, X, y))
    if kind != "exponential":
        return [n, d, k, "", seconds, fixed, model.n_iter_, peak, ""]
    # The least that these steps need: two products with the kernel each, and the kernel once
    # (or twice a step, where it does not fit in memory).
    m, passes = len(model.landmarks_), 2 * (model.n_iter_ + 1)
    flops = 2 * n * m * (passes * (k - 1) + d * (passes if 4 * n * m > 2**29 else 1))
    return [n, d, k, m, seconds, fixed, model.n_iter_, peak, f"{flops / fixed / rate:.0%}"]


def refusal_seconds(**params) -> float:
    resource.setrlimit(resource.RLIMIT_AS, (_CAP_BYTES, _CAP_BYTES))
    X, y = generate(10**6, 50, 10, "dense")
    start = time.perf_counter()
    try:
        LLW(**params).fit(X, y)
    except ValueError:
        return time.perf_counter() - start
    raise AssertionError(f"{params} was not refused")


def in_new_process(function):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result()


if __name__ == "__main__":
    options = arguments(__doc__, STEPS, data=False)
    rate = product_rate()
    header = ["Rows", "Columns", "Classes", "Landmarks", "Default fit (s)", "Fixed alpha (s)"]
    header += ["Its iterations", "Peak beyond input (MB)", "Share of product rate"]
    sections = []
    for name in options.only:
        rows = [in_new_process(partial(measure, *step, rate)) for step in STEPS[name]]
        sections += [f"## {name.replace('-', ' ').capitalize()}", table(header, rows)]
    exact, literal = (
        in_new_process(partial(refusal_seconds, **p))
        for p in ({"n_components": None}, {"solver": "cvxpy"})
    )
    publish(
        options.out,
        "scale",
        "Time and memory",
        f"A large float32 matrix product runs at {rate / 1e9:.0f} Gflop/s. On a million rows, "
        f"an exact kernel is refused in {exact:.2f} s and cvxpy in {literal:.2f} s.",
        *sections,
    )
