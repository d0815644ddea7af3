"""The page and the chart of test costs, from the stored results of both cost benchmarks."""

import json
from pathlib import Path

import numpy as np

from benchmarks.common import geometric_mean, publish, table
from benchmarks.data import SECOND_COLLECTION, SET_ASIDE

Results = dict[str, dict[str, dict[str, float]]]
OURS = ["ensemble", "boosting"]
SCIKIT_LEARN = ["linear", "SVM", "HGB", "forest"]
WHOLE = [*SCIKIT_LEARN, "LightGBM", "csoaa", "all-pairs", "constant"]
CAPPED = ["CatBoost", "AutoGluon", "RealMLP", "extra trees", "forest", "HGB"]
TIMES = {"seconds": "Fit time", "batch_seconds": "Time for 20,000 rows", "one_row_ms": "One row"}


def stored(folder: Path, name: str) -> Results:
    path = folder / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def ratios(results: Results, ours: str, *rivals: str, field: str = "cost") -> dict[str, float]:
    """Our figure over the least of the rivals', on each set that they all ran on."""
    return {
        name: row[ours][field] / min(row[rival][field] for rival in rivals)
        for name, row in results.items()
        if all(field in row.get(contender, {}) for contender in (ours, *rivals))
    }


def summary(found: dict[str, dict[str, float]]) -> str:
    lines = []
    for label, each in found.items():
        if each:
            worst, wins = max(each, key=each.get), sum(ratio < 1 for ratio in each.values())
            aside = [ratio for name, ratio in each.items() if name in SET_ASIDE]
            means = [geometric_mean(each.values()), float(np.median(list(each.values())))]
            means.append(geometric_mean(aside) if aside else "")
            lines.append([label, *means, f"{wins} of {len(each)}", f"{each[worst]:.2f} ({worst})"])
    return table(["Ratio", "Geometric mean", "Median", "Set aside", "Below 1", "Worst"], lines)


def grid(results: Results, columns: dict[str, tuple[str, str]]) -> str:
    rows = (
        [name, *(row.get(contender, {}).get(field, "") for contender, field in columns.values())]
        for name, row in sorted(results.items())
    )
    return table(["Data set", *columns], rows)


def capped_section(results: Results) -> list[str]:
    found = {f"ensemble / {rival}": ratios(results, "ensemble", rival) for rival in CAPPED}
    for field, label in TIMES.items():
        found[f"{label} / CatBoost's"] = ratios(results, "ensemble", "CatBoost", field=field)
    second = {
        label: {name: ratio for name, ratio in each.items() if name in SECOND_COLLECTION}
        for label, each in found.items()
    }
    ours = [row["ensemble"] for row in results.values() if "ensemble" in row]
    if not ours:
        return []
    sizes, errors = [r["megabytes"] for r in ours], [r["expected"] / r["cost"] - 1 for r in ours]
    details = {
        "Expected cost": ("ensemble", "expected"),
        "Realised cost": ("ensemble", "cost"),
        "Stored MB": ("ensemble", "megabytes"),
        "One row, ms": ("ensemble", "one_row_ms"),
        "20,000 rows, s": ("ensemble", "batch_seconds"),
        "CatBoost's, s": ("CatBoost", "batch_seconds"),
        "Fit, s": ("ensemble", "seconds"),
        "CatBoost's fit, s": ("CatBoost", "seconds"),
        "Splits": ("ensemble", "fits"),
    }
    return [
        "## Beside the strongest peers, on at most 4,000 training rows",
        summary(found),
        "The same on the second collection alone:",
        summary(second),
        f"The stored ensemble takes {geometric_mean(sizes):.1f} MB in geometric mean and at most "
        f"{max(sizes):.1f} MB. It decides one row in "
        f"{geometric_mean(r['one_row_ms'] for r in ours):.1f} ms. The cost that `predict_costs` "
        f"expects of its own decisions is within {np.median(np.abs(errors)):.1%} of the realised "
        "cost on the median set.",
        "### Mean test cost above each row's minimum",
        grid(results, {name: (name, "cost") for name in ["ensemble", *CAPPED]}),
        "### The ensemble's expected cost, size and time",
        grid(results, details),
    ]


def whole_section(results: Results) -> list[str]:
    found = {f"ensemble / {rival}": ratios(results, "ensemble", rival) for rival in WHOLE}
    found["ensemble / best scikit-learn peer on each set"] = ratios(
        results, "ensemble", *SCIKIT_LEARN
    )
    found["boosting / HGB"] = ratios(results, "boosting", "HGB")
    return [
        "## On the whole sets",
        summary(found),
        "### Mean test cost above each row's minimum",
        grid(results, {name: (name, "cost") for name in OURS + WHOLE}),
    ]


def report(folder: Path) -> None:
    whole, capped = stored(folder, "cost"), stored(folder, "cost_capped")
    picture = "![Cost of the ensemble over that of each peer, on each data set](cost.png)"
    publish(folder, "cost", "Test cost", picture, *capped_section(capped), *whole_section(whole))
    rows = {
        "Logistic or ridge regression": ratios(whole, "ensemble", "linear"),
        "Calibrated SVC or SVR": ratios(whole, "ensemble", "SVM"),
        "Random forest": ratios(whole, "ensemble", "forest"),
        "HistGradientBoosting": ratios(whole, "ensemble", "HGB"),
        "Tuned LightGBM": ratios(whole, "ensemble", "LightGBM"),
        "RealMLP*": ratios(capped, "ensemble", "RealMLP"),
        "Extra trees*": ratios(capped, "ensemble", "extra trees"),
        "CatBoost*": ratios(capped, "ensemble", "CatBoost"),
        "AutoGluon*": ratios(capped, "ensemble", "AutoGluon"),
    }
    chart({label: found for label, found in rows.items() if found}, folder / "cost.png")


def chart(rows: dict[str, dict[str, float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for row, each in enumerate(rows.values()):
        found = np.array(list(each.values()))
        jitter, mean = np.linspace(-0.17, 0.17, len(found)), geometric_mean(found)
        ax.scatter(
            found.clip(min=0.1), row + jitter, s=16, c=np.where(found < 1, "C0", "C3"), alpha=0.7
        )
        ax.plot([mean, mean], [row - 0.3, row + 0.3], color="black", linewidth=2)
        ax.annotate(f"{mean:.2f}", (1.01, row), xycoords=("axes fraction", "data"), va="center")
    ax.axvline(1, color="0.5", linewidth=1)
    ax.set_xscale("log")
    ax.set_xlabel(
        "Cost of SimplexEnsembleClassifier over the peer's (lower is better)\n"
        "* on at most 4,000 training rows"
    )
    ax.set_title("One dot for each data set; bars and numbers are geometric means", size="medium")
    ax.set_xticks([0.1, 0.25, 0.5, 1, 1.5], ["≤ 0.1", "0.25", "0.5", "1", "1.5"])
    ax.set_yticks(range(len(rows)), rows)
    ax.minorticks_off()
    ax.invert_yaxis()
    figure.savefig(path, dpi=110)
