"""Logs made from full tables, whose test rows give each rule's true cost. It needs no skcalib."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from benchmarks.common import timed
from benchmarks.data import Split, load

TABLES = [
    *("aslib_qbf_2014", "bank_marketing", "cardiotocography", "diamonds", "hpc_scheduling"),
    *("pendigits", "satimage", "wine_quality"),
    *("abalone", "ann_thyroid", "covertype_15k", "optdigits"),
]
MOST_ROWS = 5_000
#: The share of rows on which the logging rule draws uniformly.
EXPLORATION = {"uniform": 1.0, "20%": 0.2}


class Log(NamedTuple):
    """The training rows of a split, with one action each."""

    split: Split
    action: np.ndarray
    chances: np.ndarray

    @property
    def cost(self) -> np.ndarray:
        return self.split.costs[np.arange(len(self.action)), self.action]

    @property
    def propensity(self) -> np.ndarray:
        return self.chances[np.arange(len(self.action)), self.action]


def weak_rule(split: Split) -> Callable[[np.ndarray], np.ndarray]:
    """A tree of four leaves, from 200 rows."""
    rows = np.random.default_rng(0).permutation(len(split.costs))[:200]
    tree = DecisionTreeRegressor(max_depth=2, random_state=0).fit(split.X[rows], split.costs[rows])
    return lambda X: tree.predict(X).argmin(axis=1)


def drawn(split: Split, preferred: np.ndarray, exploration: float, seed: int) -> Log:
    """The log of a rule that takes its `preferred` action unless it explores."""
    rng, (n_rows, n_actions) = np.random.default_rng(seed), split.costs.shape
    action = np.where(
        rng.random(n_rows) < exploration, rng.integers(n_actions, size=n_rows), preferred
    )
    chances = exploration / n_actions + (1 - exploration) * np.eye(n_actions)[preferred]
    return Log(split, action, chances)


def capped(split: Split, n_rows: int = MOST_ROWS) -> Split:
    rows = np.random.default_rng(0).permutation(len(split.costs))[:n_rows]
    return split._replace(X=split.X[rows], y=None, costs=split.costs[rows], matrix=None)


def logs(options: Namespace) -> Iterator[tuple[str, Log]]:
    for data in load(options.data, options.sets or TABLES):
        test = data.arrays["test"]
        split = capped(data.split_at(~test, test)).scaled()
        preferred = weak_rule(split)(split.X)
        for name, exploration in EXPLORATION.items():
            yield f"{data.name}, {name}", drawn(split, preferred, exploration, seed=0)


def judge(options: Namespace, contenders: dict[str, Callable]) -> dict:
    """Each contender's true cost and time on each log. What is left out keeps its figures."""
    path = options.out / "logs.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    for name, log in logs(options):
        for contender, fit in contenders.items():
            actions, seconds = timed(partial(fit, log))
            figures = {"cost": float(log.split.paid(actions).mean()), "seconds": seconds}
            results.setdefault(name, {})[contender] = figures
            print(name, contender, figures, flush=True)
        path.write_text(json.dumps(results, indent=1) + "\n")
    return results
