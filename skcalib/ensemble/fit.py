"""Choosing the members for a task, fitting them on its folds, and blending them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skcalib.boosting.cost_model import Estimated
from skcalib.boosting.means import boost_means
from skcalib.boosting.pooling import HedgedPool, Pooled
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.stopping import out_of_fold
from skcalib.data.scaling import Scaling, TfIdf
from skcalib.data.task import Inputs, Task
from skcalib.ensemble.blend import LinearPool
from skcalib.ensemble.foreign import fit_foreign
from skcalib.ensemble.forest import fit_forest
from skcalib.ensemble.kernel import fit_kernel
from skcalib.ensemble.linear import fit_linear
from skcalib.ensemble.member import Fitted, Member
from skcalib.ensemble.network import fit_networks
from skcalib.ensemble.repeats import Repeats
from skcalib.utils.parts import part

BUILT_IN = {"boosting", "forest", "kernel", "network", "linear"}
_TREES = TreeSettings(n_estimators=300, l2_regularization=0.3, n_iter_no_change=20)
# A boosted tree's leaves grow as the square root of the rows, between these limits.
_LEAVES = (16, 31)
# Even where folds are dear, the blend needs the rows of two.
_FEWEST_FOLDS = 2
# A network on more columns takes longer than the other members together.
_WIDEST_NETWORK = 500
# A member with less of the weight is not worth storing or running.
_NEGLIGIBLE = 0.03


@part("blend")
@dataclass
class Blend:
    """Pooled members, with the scaling of their columns."""

    scaling: Scaling | TfIdf
    pooled: Pooled
    repeats: Repeats | None

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Class probabilities or costs."""
        estimates = self.pooled.predict(_with_scaled(inputs, self.scaling))
        return self.repeats.update(estimates, inputs.table) if self.repeats else estimates


class Summary(NamedTuple):
    """What the fit showed about the members."""

    #: They sum to 1, and are 0 for a member that was dropped.
    weights: dict[str, float]
    #: Each member's estimates for the task's `rows`: out of fold, unless there were no folds.
    estimates: dict[str, np.ndarray]
    rows: np.ndarray
    importances: np.ndarray


def fit_blend(estimators: dict[str, Any], announce: Callable[[str], None], task: Task) -> Estimated:
    """The `Blend` of the built-in members and a user's `estimators`, with its `Summary`."""
    scaling = Scaling.fit(task.inputs.table, task.categorical)
    held_out = task.held_out[: max(_TREES.affordable_folds(task), _FEWEST_FOLDS)]
    task = replace(task, inputs=_with_scaled(task.inputs, scaling), held_out=held_out)
    members = built_in(task)
    members |= {name: partial(fit_foreign, estimator) for name, estimator in estimators.items()}
    fits = fit_members(task, members, announce)
    pool, shares = _pool(task, fits)
    estimates = pool(np.array([fits[name].out_of_fold for name in shares]))
    pooled = Pooled({name: fits[name].model for name in shares}, pool)
    blend = Blend(scaling, pooled, Repeats.fit(task, estimates))
    return Estimated(
        blend, estimates, task, _summary(task, fits, dict.fromkeys(fits, 0.0) | shares)
    )


def fit_members(
    task: Task, members: dict[str, Member], announce: Callable[[str], None]
) -> dict[str, Fitted]:
    """Each member's fit. On a log, the forest comes last and learns from the others."""
    fits: dict[str, Fitted] = {}
    is_log = task.importances is not None
    for name in sorted(members, key=lambda name: is_log and name == "forest"):
        announce(f"fitting {name}")
        is_pupil = is_log and name == "forest"
        fits[name] = fit_forest(task, _completed(task, fits)) if is_pupil else members[name](task)
    return {name: fits[name] for name in members}


def _completed(task: Task, fits: dict[str, Fitted]) -> list[np.ndarray]:
    """For each fold, a log's costs with the holes filled by models that did not see that fold."""
    teachers = [fit for fit in fits.values() if fit.by_model]
    pool = LinearPool.fit(task, np.array([fit.out_of_fold for fit in teachers]))
    folds = zip(*(fit.by_model or () for fit in teachers), strict=True)
    return [np.where(task.entry_weights, task.costs, pool(np.array(each))) for each in folds]


def _with_scaled(inputs: Inputs, scaling: Scaling | TfIdf) -> Inputs:
    return inputs._replace(scaled=scaling.transform(inputs.table), sources=scaling.sources)


def _pool(task: Task, fits: dict[str, Fitted]) -> tuple[Any, dict[str, float]]:
    """The pool of the members that are worth keeping, and their shares of its weight."""
    estimates = np.array([fit.out_of_fold for fit in fits.values()])
    pool = (LinearPool if task.labels is None else HedgedPool).fit(task, estimates)
    weights = pool.weights if pool.weights.any() else np.ones(len(fits))
    shares = dict(zip(fits, (weights / weights.sum()).tolist(), strict=True))
    least = min(_NEGLIGIBLE, 1 / (2 * len(fits)))
    kept = {name: fit for name, fit in fits.items() if shares[name] >= least}
    return (pool, shares) if len(kept) == len(fits) else _pool(task, kept)


def _summary(task: Task, fits: dict[str, Fitted], weights: dict[str, float]) -> Summary:
    importances = np.zeros(task.inputs.table.shape[1])
    for name, fit in fits.items():
        if fit.importances is not None and fit.importances.any():
            # A dropped member has a tiny say, in case none of those that are kept has any.
            importances += (weights[name] + 1e-6) * fit.importances / fit.importances.sum()
    importances /= importances.sum() or 1.0
    if task.held_out:
        estimates = {name: fit.out_of_fold for name, fit in fits.items()}
        return Summary(weights, estimates, task.scored, importances)
    inputs = task.inputs._replace(given=task.given_rows())
    estimates = {name: fit.model.predict(inputs) for name, fit in fits.items()}
    return Summary(weights, estimates, np.arange(task.n_rows), importances)


def _fit_boosting(task: Task) -> Fitted:
    leaves = int(np.clip(task.n_rows**0.5 / 4, *_LEAVES))
    model, by_model = boost_means(task, replace(_TREES, max_leaf_nodes=leaves))
    gains = np.zeros(task.inputs.table.shape[1]) + model.trees.gains()
    return Fitted(
        model, out_of_fold(task, by_model), gains, None if task.importances is None else by_model
    )


def built_in(task: Task) -> dict[str, Member]:
    """Our own members that suit a task, by name."""
    members: dict[str, Member] = {
        "boosting": _fit_boosting,
        "forest": fit_forest,
        "kernel": fit_kernel,
    }
    scaled = task.inputs.scaled
    if not sparse.issparse(scaled) and scaled.shape[1] <= _WIDEST_NETWORK:
        members["network"] = fit_networks
    return members | {"linear": fit_linear}
