"""Speed, as ratios to peers measured side by side.

Run as: python -m benchmarks.speed --data DIR
"""

import compileall
import subprocess
import sys
import warnings
from functools import partial
from itertools import product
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


def one_hot_grid() -> DataSet:
    """Every combination of six ordinal features, labelled without noise by an interacting rule."""
    levels = [4, 4, 4, 3, 3, 3]
    a, b, c, d, e, f = grid = np.array(list(product(*map(range, levels)))).T
    merit = (a + b) * (1 + f) + 2 * np.minimum(c, e)
    y = np.where((d == 0) | (f == 0), 0, np.digitize(merit, [7, 12, 16]))
    too_low = np.subtract.outer(np.arange(4), np.arange(4))
    arrays = {
        "X": np.hstack([np.eye(n)[column] for n, column in zip(levels, grid, strict=True)]),
        "y": y,
        "classes": np.arange(4),
        "cost_matrix": np.maximum(3 * too_low, -too_low),
        "test": np.random.default_rng(0).permutation(len(y)) % 3 == 0,
    }
    return DataSet("one-hot grid", arrays)


def kernel_row(data: DataSet) -> dict:
    split = data.split().scaled()
    X, target = split.X, split.target
    make = partial(LLW, cost_matrix=split.stated_costs)
    default, ours = timed(partial(make().fit, X, target), 1.5)
    tuned = make(kernel="exponential").fit(X, target)
    _, named = timed(partial(make(kernel="exponential", alpha=tuned.alpha_).fit, X, target), 0.5)
    svc, theirs = timed(partial(calibrated_svc(split.y).fit, X, split.y), 1.5)
    # With per-example costs, the SVC's probabilities weigh each class's mean costs.
    matrix = np.array([split.costs[split.y == label].mean(axis=0) for label in np.unique(split.y)])
    their_cost = split.paid((svc.predict_proba(split.X_test) @ matrix).argmin(axis=1)).mean()
    return {
        "Data set": data.name,
        "Rows": len(X),
        "Kernel": default.kernel_,
        "Landmarks": len(default.landmarks_),
        "Default fit (s)": ours,
        "SVC fit (s)": theirs,
        "Speed-up": theirs / ours,
        "Cost ratio": float(split.paid(default.predict(split.X_test)).mean() / their_cost),
        "Named: speed-up": theirs / named,
        "Named: cost ratio": float(split.paid(tuned.predict(split.X_test)).mean() / their_cost),
    }


def against_svc(sets: list[DataSet], out: Path) -> None:
    sets = [data for data in sets if data.is_dense and "y" in data.arrays]
    calibrated_svc(np.arange(20) % 2).fit(np.eye(20), np.arange(20) % 2)  # Starts its workers.
    rows = [kernel_row(data) for data in sets]
    groups = {
        "2,000 rows or more": [row for row in rows if row["Rows"] >= 2000],
        "with a cost matrix": [
            row for row, data in zip(rows, sets, strict=True) if "cost_matrix" in data.arrays
        ],
    }
    header = list(rows[0])
    ratios = header[header.index("Speed-up") :]
    means = [
        [f"**{label}, {name}**"]
        + [""] * (len(header) - len(ratios) - 1)
        + [float(average([row[key] for row in part])) for key in ratios]
        for label, part in groups.items()
        for name, average in [("geometric mean", geometric_mean), ("median", np.median)]
        if part
    ]
    body = [*(row.values() for row in rows), *means, kernel_row(one_hot_grid()).values()]
    note = (
        'Bold rows are over the real sets. "Named" is `kernel="exponential"`, '
        "timed at a fixed `alpha`."
    )
    title = "The default kernel against the calibrated SVC"
    publish(out, "kernel", title, table(header, body), note)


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
