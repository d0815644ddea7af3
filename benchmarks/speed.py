"""Speed, as ratios to peers measured side by side.

Run as: python -m benchmarks.speed --data DIR
"""

import compileall
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import skcalib
from benchmarks import hard_cases
from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import SET_ASIDE, DataSet, Split, load
from benchmarks.peers import calibrated_svc
from skcalib import CostSensitiveLLWClassifier as LLW

SMOOTH = ["squared", "squared_hinge", "exponential", "logistic"]


def against_cvxpy(sets: list[DataSet], out: Path) -> None:
    rows = []
    for data in (data for data in sets if data.name in ("satimage", "pendigits")):
        split = data.split().scaled()
        for phi in ["hinge", "absolute", *SMOOTH]:
            make = partial(
                LLW, phi, cost_matrix=split.matrix, kernel="linear", alpha=1e-3, tol=1e-6
            )
            native, ours = timed(partial(make().fit, split.X, split.y), 1.0)
            literal, theirs = timed(partial(make(solver="cvxpy").fit, split.X, split.y))
            difference = abs(native.objective_ / literal.objective_ - 1)
            rows.append([data.name, phi, ours, theirs, theirs / ours, difference])
    header = ["Data set", "φ", "Native (s)", "cvxpy (s)", "Speed-up", "Objectives differ by"]
    publish(out, "cvxpy", "Linear fits against cvxpy and Clarabel", table(header, rows))


def kernel_row(name: str, split: Split) -> dict:
    split = split.scaled()
    X, target = split.X, split.target
    make = partial(LLW, cost_matrix=split.stated_costs)
    default, ours = timed(partial(make().fit, X, target), 1.5)
    svc, theirs = timed(partial(calibrated_svc(split.y).fit, X, split.y), 1.5)
    expected = svc.predict_proba(split.X_test) @ split.matrix[svc.classes_]
    their_cost = split.paid(expected.argmin(axis=1)).mean()
    return {
        "Data set": name,
        "Rows": len(X),
        "Kernel": default.kernel_,
        "Landmarks": len(default.landmarks_),
        "Default fit (s)": ours,
        "SVC fit (s)": theirs,
        "Speed-up": theirs / ours,
        "Cost ratio": float(split.paid(default.predict(split.X_test)).mean() / their_cost),
    }


def against_svc(sets: list[DataSet], out: Path) -> None:
    sets = [data for data in sets if data.is_dense and "cost_matrix" in data.arrays]
    calibrated_svc(np.arange(20) % 2).fit(np.eye(20), np.arange(20) % 2)  # Starts its workers.
    rows = [kernel_row(data.name, data.split()) for data in sets]
    groups = {"all": rows, "set aside": [row for row in rows if row["Data set"] in SET_ASIDE]}
    header = list(rows[0])
    means = [
        [f"**{label}, {name}**"]
        + [""] * (len(header) - 3)
        + [float(average([row[key] for row in part])) for key in header[-2:]]
        for label, part in groups.items()
        for name, average in [("geometric mean", geometric_mean), ("median", np.median)]
        if part
    ]
    grid = kernel_row("A noise-free one-hot grid", hard_cases.ordinal_grid(0))
    blobs = hard_cases.many_blobs(1_000).scaled()
    (ours, seconds), (theirs, their_seconds) = (
        timed(partial(model.fit, blobs.X, blobs.y)) for model in (LLW(), LogisticRegression())
    )
    our_error, their_error = (blobs.paid(m.predict(blobs.X_test)).mean() for m in (ours, theirs))
    publish(
        out,
        "kernel",
        "The default kernel against the calibrated SVC",
        table(header, [*(row.values() for row in rows), *means, grid.values()]),
        f"On 1,000 separate blobs of 5 rows each, it errs on {our_error:.1%} of new rows after "
        f"{seconds:.0f} s, and logistic regression on {their_error:.1%} after "
        f"{their_seconds:.0f} s.",
    )


def against_logistic_regression(sets: list[DataSet], out: Path) -> None:
    rows = []
    for data in (data for data in sets if "y" in data.arrays):
        split = data.split().scaled()
        _, theirs = timed(partial(LogisticRegression(max_iter=10_000).fit, split.X, split.y), 0.7)
        make = partial(LLW, kernel="linear", cost_matrix=split.stated_costs)
        # The penalty of LogisticRegression's C=1.
        fits = [make(phi, alpha=1 / len(split.y)).fit for phi in SMOOTH] + [make().fit]
        times = [timed(partial(fit, split.X, split.target), 0.4)[1] for fit in fits]
        rows.append([data.name, theirs, *(theirs / seconds for seconds in times)])
    dense = [
        row
        for row, data in zip(rows, (d for d in sets if "y" in d.arrays), strict=True)
        if data.is_dense
    ]
    rows.append(
        ["**dense sets**", "", *(geometric_mean(row[j] for row in dense) for j in range(2, 7))]
    )
    header = ["Data set", "LogisticRegression (s)", *SMOOTH, 'squared_hinge, alpha="auto"']
    note = "Speed-up of each φ over LogisticRegression. The bold row is the geometric mean."
    publish(out, "linear", "Linear fits against LogisticRegression", note, table(header, rows))


def import_seconds() -> float:
    compileall.compile_dir(Path(skcalib.__file__).parent, quiet=1)  # As pip does on installing.
    script = (
        "import sklearn.svm, time; start = time.perf_counter(); "
        "import skcalib; print(time.perf_counter() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def small_calls(_: list[DataSet], out: Path) -> None:
    X, y = load_iris(return_X_y=True)
    linear, logistic = LLW(kernel="linear").fit(X, y), LogisticRegression(max_iter=1000).fit(X, y)
    pairs = {
        "Default fit on iris, against the calibrated SVC": (
            partial(LLW().fit, X, y),
            partial(calibrated_svc(y, None).fit, X, y),
        ),
        "Linear predict on one row, against LogisticRegression": (
            partial(linear.predict, X[:1]),
            partial(logistic.predict, X[:1]),
        ),
    }
    rows = []
    for label, calls in pairs.items():
        ours, theirs = (1000 * timed(call, 1.0)[1] for call in calls)
        rows.append([label, ours, theirs, ours / theirs])
    rows.append(["import skcalib, after sklearn.svm", 1000 * import_seconds(), "", ""])
    publish(
        out, "small", "Small calls", table(["Call", "Ours (ms)", "Peer (ms)", "Time ratio"], rows)
    )


PARTS = {
    "cvxpy": against_cvxpy,
    "kernel": against_svc,
    "linear": against_logistic_regression,
    "small": small_calls,
}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    warnings.filterwarnings("ignore", "The least populated class")
    for part in options.only:
        PARTS[part](load(options.data, options.sets), options.out)
