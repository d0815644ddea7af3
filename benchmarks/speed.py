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
from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import DataSet, load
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


def kernel_row(data: DataSet) -> dict:
    split = data.split().scaled()
    X, target = split.X, split.target
    make = partial(LLW, cost_matrix=split.stated_costs)
    tuned, auto = timed(partial(make().fit, X, target), 1.5)
    fixed, fit = timed(partial(make(alpha=tuned.alpha_).fit, X, target), 1.5)
    _, hinge = timed(partial(make("hinge", alpha=tuned.alpha_).fit, X, target), 1.5)
    _, predict = timed(partial(fixed.predict, split.X_test), 0.2)
    # With per-example costs, the SVC's probabilities weigh each class's mean costs.
    matrix = np.array([split.costs[split.y == label].mean(axis=0) for label in np.unique(split.y)])
    svc = calibrated_svc(split.y)
    chances, theirs = timed(lambda: svc.fit(X, split.y).predict_proba(split.X_test), 1.5)
    their_cost = split.paid((chances @ matrix).argmin(axis=1)).mean()
    return {
        "Data set": data.name,
        "Rows": len(X),
        "Landmarks": len(fixed.landmarks_),
        "Ours (s)": fit + predict,
        "SVC (s)": theirs,
        "Speed-up": theirs / (fit + predict),
        "Cost ratio": float(split.paid(tuned.predict(split.X_test)).mean() / their_cost),
        "auto / fixed": auto / fit,
        "hinge / squared hinge": hinge / fit,
    }


def against_svc(sets: list[DataSet], out: Path) -> None:
    sets = [data for data in sets if data.is_dense and "y" in data.arrays]
    calibrated_svc(np.arange(20) % 2).fit(np.eye(20), np.arange(20) % 2)  # Starts its workers.
    rows = [kernel_row(data) for data in sets]
    large = [row for row in rows if row["Rows"] >= 2000]
    with_matrix = [
        row for row, data in zip(rows, sets, strict=True) if "cost_matrix" in data.arrays
    ]
    means = [
        [
            label,
            "",
            "",
            "",
            "",
            *(geometric_mean(row[key] for row in part) for key in list(rows[0])[5:]),
        ]
        for label, part in [
            ("**2,000 rows or more**", large),
            ("**with a cost matrix**", with_matrix),
        ]
    ]
    body = table(list(rows[0]), [*(row.values() for row in rows), *means])
    publish(
        out,
        "kernel",
        "The default kernel against the calibrated SVC",
        body,
        "Bold rows are geometric means.",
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
