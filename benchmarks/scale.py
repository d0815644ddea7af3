"""Time and memory at twofold steps in rows, and tenfold steps in the other sizes.

Each fit runs in a new process, under a memory cap. Run as: python -m benchmarks.scale
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.common import arguments, publish, table, timed
from skcalib import CostSensitiveLLWClassifier as LLW

_CAP_BYTES = 8 * 2**30
# (rows, columns, classes, kernel)
STEPS = {
    "rows": [(10**6 >> halvings, 20, 10, "auto") for halvings in range(10, -1, -1)],
    "linear-rows": [(n, 50, 10, "linear") for n in (10**4, 10**5, 10**6)],
    "features": [(10**4, d, 10, "auto") for d in (10, 100, 1_000, 10_000)],
    "classes": [(10**4, 50, k, "auto") for k in (3, 30, 300)],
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
    # The same means at every size, so that steps in rows differ in nothing else.
    for label, mean in enumerate(np.random.default_rng(1).normal(size=(k, d)) * 3 / np.sqrt(d)):
        X[y == label] += mean
    return X, y


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line.split()[1] for line in lines if line.startswith(field)))


def peak_megabytes(function) -> tuple:
    """The result, and the most memory that the call added."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_bytes("VmRSS")
    return function(), (resident_bytes("VmHWM") - before) / 1e6


def measure(n: int, d: int, k: int, kind: str) -> list:
    resource.setrlimit(resource.RLIMIT_AS, (_CAP_BYTES, _CAP_BYTES))
    X, y = generate(n, d, k, kind)
    model = LLW(kernel="linear" if kind == "sparse" else kind)
    (_, seconds), peak = peak_megabytes(partial(timed, partial(model.fit, X, y), 0.5))
    chosen = [model.kernel_, len(model.landmarks_)] if kind == "auto" else ["linear", ""]
    return [n, d, k, *chosen, model.n_iter_, peak, seconds]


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
    header = ["Rows", "Columns", "Classes", "Kernel", "Landmarks", "Final iterations"]
    header += ["Peak beyond input (MB)", "Fit (s)", "Over the step before"]
    sections = []
    for name in options.only:
        rows = [in_new_process(partial(measure, *step)) for step in STEPS[name]]
        growth = ["", *(after[-1] / before[-1] for before, after in pairwise(rows))]
        rows = [[*row, ratio] for row, ratio in zip(rows, growth, strict=True)]
        sections += [f"## {name.replace('-', ' ').capitalize()}", table(header, rows)]
    exact, literal = (
        in_new_process(partial(refusal_seconds, **p))
        for p in ({"n_components": None}, {"solver": "cvxpy"})
    )
    publish(
        options.out,
        "scale",
        "Time and memory",
        "Each time is a whole fit, with every search. On a million rows, "
        f"an exact kernel is refused in {exact:.2f} s and cvxpy in {literal:.2f} s.",
        *sections,
    )
