"""Charging every contender alike, and storing the results. It does not import skcalib."""

import json
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from benchmarks.common import timed
from benchmarks.cost_page import report, stored
from benchmarks.data import DataSet, Split, load_with_raw_tables


def referee(splits: Iterable[Split], fit: Callable) -> dict[str, float]:
    """Mean cost over all test rows, and the total fit time."""
    paid, seconds = [], 0.0
    for split in splits:
        decide, fit_time = timed(partial(fit, split))
        paid.append(split.paid(decide()))
        seconds += fit_time
    return {"cost": float(np.concatenate(paid).mean()), "seconds": seconds, "fits": len(paid)}


def run(options: Namespace, name: str, judge: Callable[[DataSet, str, dict], dict | None]) -> None:
    """Judge set by set, and store each result at once. What is left out keeps its figures."""
    warnings.simplefilter("ignore")
    options.out.mkdir(parents=True, exist_ok=True)
    results = stored(options.out, name)
    for data in load_with_raw_tables(options.data, options.sets):
        row = results.setdefault(data.name, {})
        for contender in options.only:
            if figures := judge(data, contender, row):
                row[contender] = figures
                print(data.name, contender, figures, flush=True)
                (options.out / f"{name}.json").write_text(json.dumps(results, indent=1) + "\n")
    report(options.out)
