"""What each part of the default models is worth: the cost and the time without it.

It reads only training rows, of sets that are not set aside.
Run as: python -m benchmarks.ablation --data DIR
"""

import time
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
from joblib import Parallel, delayed

from benchmarks import hard_cases
from benchmarks.common import arguments, publish, table
from benchmarks.data import SET_ASIDE, DataSet, load
from skcalib import CostSensitiveLLWClassifier, SimplexBoostingClassifier, SimplexEnsembleClassifier
from skcalib.boosting.pooling import HedgedPool, LogPool
from skcalib.convex.alpha import usual_alpha
from skcalib.convex.auto.search import _ROUNDS
from skcalib.ensemble import fit as ensemble_fit

_BUILT_IN, _HEDGED = ensemble_fit.built_in, HedgedPool.fit
MEMBERS = ["boosting", "forest", "kernel", "network", "linear"]


def _without_doubts(task, estimates):
    pool = _HEDGED(task, estimates)
    return replace(pool, doubts=0 * pool.doubts)


def _without_linear(task):
    return {name: member for name, member in _BUILT_IN(task).items() if name != "linear"}


def _usual(data, settings, problem, is_merged, starts):
    return usual_alpha(data, problem.features.scale), starts[0] if starts else None


# For each part, the replacements that remove it. Their names are below `skcalib.`.
ENSEMBLE = {
    **{f"The {name} member": {} for name in MEMBERS},
    "The mixture and the hedge, leaving the product": {"ensemble.fit.HedgedPool": LogPool},
    "The hedge for rare classes": {"boosting.pooling.HedgedPool.fit": _without_doubts},
    "Fitted weights for per-example costs": {"ensemble.blend._PRIOR": 1e12},
    "Dropping members of little weight": {"ensemble.fit._NEGLIGIBLE": 0.0},
    "`Repeats`": {"ensemble.repeats._FEWEST_REPEATS": np.inf},
    "The kernel member's metric": {"ensemble.kernel._WIDEST_METRIC": 0},
    "The kernel member's landmarks": {"ensemble.kernel._SMOOTH": np.inf},
}
KERNEL = {
    "The diagonal metric": {"convex.auto.search._ROUNDS": {"full": _ROUNDS["full"]}},
    "The full metric": {"convex.auto.search._ROUNDS": {"diagonal": _ROUNDS["diagonal"]}},
    "The RBF kernel": {"convex.auto.search._best_rbf": lambda pilots, points, rival: rival},
    "The RBF's other widths": {"convex.auto.search._RBF_STEPS": 0},
    "Compressing long tails": {"convex.auto.scaling._TAIL": np.inf},
    "Landmarks among hard rows": {"convex.landmarks._EASY": 1e9},
    "Growth past the first doubling": {"convex.landmarks._WORTH_ANOTHER": 0.0},
    "The search for `alpha`": {"convex.solve.choose_alpha": _usual},
}
# Parts that act only on rare kinds of data, each with a case of that kind.
SPECIAL = {
    "The mixture and the hedge": (
        SimplexEnsembleClassifier,
        hard_cases.six_in_2_000,
        {"ensemble.fit.HedgedPool": LogPool},
    ),
    "The linear member": (
        SimplexEnsembleClassifier,
        hard_cases.six_in_2_000,
        {"ensemble.fit.built_in": _without_linear},
    ),
    "Landmarks among hard rows": (
        CostSensitiveLLWClassifier,
        hard_cases.rare_islands,
        KERNEL["Landmarks among hard rows"],
    ),
    "`Repeats`": (SimplexEnsembleClassifier, hard_cases.returning_rows, ENSEMBLE["`Repeats`"]),
    "The trial of rare categories": (
        SimplexBoostingClassifier,
        hard_cases.rare_categories,
        {"boosting.stopping._RARE_SHARE": 1.0},
    ),
    "Undersampling the common class": (
        SimplexBoostingClassifier,
        hard_cases.ten_in_100_000,
        {"data.task._KEPT_ROWS": np.inf},
    ),
    "The ladder of cost ceilings": (
        CostSensitiveLLWClassifier,
        hard_cases.prohibitive_price,
        {"convex.ceiling._nearly_taken": lambda scores, _: np.zeros(scores.shape, bool)},
    ),
    "The full metric": (
        CostSensitiveLLWClassifier,
        hard_cases.ordinal_grid,
        KERNEL["The full metric"],
    ),
    "The RBF's other widths": (
        CostSensitiveLLWClassifier,
        hard_cases.ordinal_grid,
        KERNEL["The RBF's other widths"],
    ),
}


def measured(make, split, patches) -> np.ndarray:
    """The total test cost, and the processor's time for the fit."""
    with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for name, value in patches.items():
            stack.enter_context(mock.patch(f"skcalib.{name}", value))
        start = time.process_time()
        model = make(cost_matrix=split.stated_costs).fit(split.X, split.target)
        seconds = time.process_time() - start
        return np.array([split.paid(model.predict(split.X_test)).sum(), seconds])


def ensemble_on(split) -> list[np.ndarray]:
    """A member that a part does not touch is fitted once, and its time is charged to each."""
    fits, results = {}, []

    def fitted(name, member, is_touched, charges, task):
        if is_touched:
            return member(task)
        if name in fits:
            charges.append(fits[name][1])
        else:
            start = time.process_time()
            fits[name] = member(task), time.process_time() - start
        return fits[name][0]

    def members(part, charges, task):
        return {
            name: partial(fitted, name, member, f"{name} member's" in part, charges)
            for name, member in _BUILT_IN(task).items()
            if part != f"The {name} member"
        }

    for part, patches in ({"": {}} | ENSEMBLE).items():
        charges = []
        patches = patches | {"ensemble.fit.built_in": partial(members, part, charges)}
        found = measured(SimplexEnsembleClassifier, split, patches)
        results.append(found + np.array([0, sum(charges)]))
    return results


def kernel_on(split) -> list[np.ndarray]:
    return [measured(CostSensitiveLLWClassifier, split.scaled(), p) for p in [{}, *KERNEL.values()]]


def over_sets(function, parts, sets: list[DataSet]) -> str:
    jobs = [(data.name, split) for data in sets for split in data.tuning_splits()]
    found = np.array(Parallel(-1)(delayed(function)(split) for _, split in jobs))
    totals = np.array([found[[name == data.name for name, _ in jobs]].sum(axis=0) for data in sets])
    costs, times = np.log(totals[:, 1:] / totals[:, :1]).T
    rows = [
        [
            part,
            f"{np.exp(cost.mean()):.3f} ± {cost.std(ddof=1) / len(sets) ** 0.5:.3f}",
            f"{np.exp(cost.max()):.2f} ({sets[cost.argmax()].name})",
            f"{np.exp(seconds.mean()):.2f}",
        ]
        for part, cost, seconds in zip(parts, costs, times, strict=True)
    ]
    return table([f"Without, on {len(sets)} sets", "Cost", "At worst", "Fit time"], rows)


def special(part: str) -> list:
    make, case, patches = SPECIAL[part]
    splits = [case(seed) for seed in range(5)]
    measured(make, splits[0], {})  # Imports and compiles.
    whole, without = (sum(measured(make, s, each) for s in splits) for each in ({}, patches))
    n_rows = sum(len(split.test_costs) for split in splits)
    case_name = case.__doc__.splitlines()[0].rstrip(".")
    return [part, case_name, whole[0] / n_rows, without[0] / n_rows, without[1] / whole[1]]


if __name__ == "__main__":
    options = arguments(__doc__)
    sets = [d for d in load(options.data, options.sets) if d.is_dense and d.name not in SET_ASIDE]
    header = ["Without", "Case", "Cost with it", "Cost without", "Fit time"]
    publish(
        options.out,
        "ablation",
        "What each part is worth",
        "Each figure is the model without that part, over the whole model: the geometric mean "
        "over the sets, with its standard error. A cost above 1 is a part that helps.",
        "## The ensemble",
        over_sets(ensemble_on, ENSEMBLE, sets),
        '## `kernel="auto"`',
        over_sets(kernel_on, KERNEL, [data for data in sets if "cost_matrix" in data.arrays]),
        "## Parts for rare kinds of data",
        table(header, Parallel(-1)(map(delayed(special), SPECIAL))),
    )
