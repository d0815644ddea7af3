"""Test cost and fit time of every contender, under one referee.

Run as: python -m benchmarks.cost --data DIR
"""

import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.common import arguments, geometric_mean, publish, table, timed
from benchmarks.data import DataSet, load
from skcalib import CostSensitiveLLWClassifier, SimplexBoostingClassifier, SimplexEnsembleClassifier

OURS = {
    "ensemble": peers.ours(SimplexEnsembleClassifier),
    "boosting": peers.ours(SimplexBoostingClassifier),
    "kernel": peers.ours(CostSensitiveLLWClassifier, scaled=True),
}
SCIKIT_LEARN = {
    "linear": peers.linear,
    "SVM": peers.svm,
    "HGB": peers.hist_gradient_boosting,
    "forest": peers.random_forest,
}
PER_EXAMPLE_ONLY = {"csoaa": peers.vowpal_wabbit, "all-pairs": peers.weighted_all_pairs}
CONTENDERS = (
    OURS
    | SCIKIT_LEARN
    | {"LightGBM": peers.tuned_lightgbm, **PER_EXAMPLE_ONLY, "constant": peers.constant}
)
Results = dict[str, dict[str, dict[str, float]]]


def referee(data: DataSet, fit) -> dict[str, float]:
    """Mean cost over all test rows, and the total fit time."""
    paid, seconds = [], 0.0
    for split in data.splits():
        decide, fit_time = timed(partial(fit, split))
        paid.append(split.paid(decide()))
        seconds += fit_time
    return {"cost": float(np.concatenate(paid).mean()), "seconds": seconds, "fits": len(paid)}


def ratios(results: Results, ours: str, *rivals: str) -> dict[str, float]:
    """Our cost over the least of the rivals', on each set that they all ran on."""
    return {
        name: row[ours]["cost"] / min(row[rival]["cost"] for rival in rivals)
        for name, row in results.items()
        if all(contender in row for contender in (ours, *rivals))
    }


def report(results: Results, folder: Path) -> None:
    def grid(field: str) -> list[list]:
        return [
            [name, *(row[c][field] if c in row else "" for c in CONTENDERS)]
            for name, row in results.items()
        ]

    def summary(ours: str, label: str, *rivals: str) -> list:
        found = ratios(results, ours, *rivals)
        worst = max(found, key=found.get)
        wins = sum(ratio < 1 for ratio in found.values())
        return [
            f"{ours} / {label}",
            geometric_mean(found.values()),
            f"{wins} of {len(found)}",
            f"{found[worst]:.2f} ({worst})",
        ]

    rivals = [c for c in CONTENDERS if c not in OURS and ratios(results, "ensemble", c)]
    lines = [summary("ensemble", rival, rival) for rival in rivals]
    lines.append(summary("ensemble", "best scikit-learn peer on each set", *SCIKIT_LEARN))
    lines += [summary("boosting", "HGB", "HGB"), summary("kernel", "SVM", "SVM")]
    totals = [sum(row[c]["seconds"] for row in results.values() if c in row) for c in CONTENDERS]
    publish(
        folder,
        "cost",
        "Test cost",
        table(["Cost ratio", "Geometric mean", "Wins", "Worst"], lines),
        "![Cost of the ensemble over that of each peer, on each data set](cost.png)",
        "## Mean test cost above each row's minimum",
        table(["Data set", *CONTENDERS], grid("cost")),
        "## Fit time in seconds",
        table(["Data set", *CONTENDERS], [*grid("seconds"), ["**total**", *totals]]),
    )
    chart(results, folder / "cost.png")


def chart(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    labels = {
        "linear": "Logistic or ridge regression",
        "SVM": "Calibrated SVC or SVR",
        "forest": "Random forest",
        "HGB": "HistGradientBoosting",
        "LightGBM": "Tuned LightGBM",
    }
    figure, ax = plt.subplots(figsize=(8, 2.9), layout="constrained")
    for row, rival in enumerate(labels):
        found = np.array(list(ratios(results, "ensemble", rival).values()))
        jitter, mean = np.linspace(-0.17, 0.17, len(found)), geometric_mean(found)
        ax.scatter(
            found.clip(min=0.1), row + jitter, s=16, c=np.where(found < 1, "C0", "C3"), alpha=0.7
        )
        ax.plot([mean, mean], [row - 0.3, row + 0.3], color="black", linewidth=2)
        ax.annotate(f"{mean:.2f}", (1.01, row), xycoords=("axes fraction", "data"), va="center")
    ax.axvline(1, color="0.5", linewidth=1)
    ax.set(
        xscale="log", xlabel="Cost of SimplexEnsembleClassifier over the peer's (lower is better)"
    )
    ax.set_title("One dot for each data set; bars and numbers are geometric means", size="medium")
    ax.set_xticks([0.1, 0.25, 0.5, 1, 1.5], ["≤ 0.1", "0.25", "0.5", "1", "1.5"])
    ax.set_yticks(range(len(labels)), labels.values())
    ax.minorticks_off()
    ax.invert_yaxis()
    figure.savefig(path, dpi=110)


def main() -> None:
    options = arguments(__doc__, CONTENDERS)
    store = options.out / "cost.json"
    options.out.mkdir(parents=True, exist_ok=True)
    # Contenders left out by --only or --sets keep their stored figures.
    results: Results = json.loads(store.read_text()) if store.exists() else {}
    warnings.simplefilter("ignore")
    for data in load(options.data, options.sets):
        row = results.setdefault(data.name, {})
        for name, fit in CONTENDERS.items():
            if name not in options.only or (
                name in PER_EXAMPLE_ONLY and "costs" not in data.arrays
            ):
                continue
            if name == "LightGBM":
                fit = partial(fit, seconds=row["ensemble"]["seconds"] / row["ensemble"]["fits"])
            row[name] = referee(data, fit)
            print(data.name, name, row[name], flush=True)
            store.write_text(json.dumps(results, indent=1))
    if all(
        name in row for name in OURS | SCIKIT_LEARN | {"LightGBM": 0} for row in results.values()
    ):
        report(results, options.out)


if __name__ == "__main__":
    main()
