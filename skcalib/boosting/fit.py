"""The whole fit of boosted trees: probabilities or costs first, then the surrogate."""

from dataclasses import replace

import numpy as np

from skcalib.boosting.cost_model import (
    CostModel,
    Estimated,
    Request,
    capped_actions,
    fit_cost_model,
)
from skcalib.boosting.means import boost_means
from skcalib.boosting.objectives import Surrogate
from skcalib.boosting.pooling import HedgedPool, Pooled
from skcalib.boosting.settings import TreeSettings
from skcalib.boosting.stopping import Grown, grow, out_of_fold
from skcalib.boosting.trees import Trees
from skcalib.costs.table import shift
from skcalib.data.task import COST_FLOOR, Model, Task
from skcalib.theory.loss import Loss

# After a good start, the surrogate's trees help at once or not at all.
_PATIENCE_AFTER_A_START = 10


def fit_boosting(
    request: Request,
    settings: TreeSettings,
    *,
    from_constant: bool,
    early_stopping: bool,
) -> tuple[CostModel, Trees]:
    """The model, and the trees of its probabilities or costs."""

    def estimate(task: Task) -> Estimated:
        n_folds = settings.affordable_folds(task) if early_stopping else 0
        task = replace(task, held_out=task.held_out[:n_folds])
        means, by_model = boost_means(task, settings)
        model: Model = means
        if task.labels is not None and task.held_out:
            pool = HedgedPool.fit(task, out_of_fold(task, by_model)[None])
            model, by_model = Pooled({"trees": means}, pool), [pool(p[None]) for p in by_model]
        return Estimated(model, out_of_fold(task, by_model), task, (means.trees, by_model))

    data, _, order, loss, _ = request
    model, fit = fit_cost_model(request, estimate)
    task, (trees, by_model) = fit.task, fit.details
    if data.free_action is not None or (data.log is not None and not from_constant):
        return model, trees
    if data.log is not None:  # The surrogate needs every action's cost, so it gets the estimates.
        assert model.costs is not None
        task = replace(task, costs=shift(model.costs.predict(task.inputs)), importances=None)
    if from_constant:
        constant, grown = boost_surrogate(task, settings, loss)
        model.constant, model.surrogate = constant[model.actions], grown.trees
    elif not capped_actions(data).any():
        # The surrogate sees capped costs, so it would undo the caution that the true ones call for.
        starts = [model.optimal_scores(estimates)[:, order] for estimates in by_model]
        patience = min(settings.n_iter_no_change, _PATIENCE_AFTER_A_START)
        briefly = replace(settings, n_iter_no_change=patience)
        model.surrogate = grow(task, briefly, _surrogate(task, loss), starts, fewest=0).trees
    return model, trees


def boost_surrogate(task: Task, settings: TreeSettings, loss: Loss) -> tuple[np.ndarray, Grown]:
    """The best constant scores, and trees on the surrogate that start from them."""
    objective = _surrogate(task, loss)
    constant = loss.optimal_scores(objective.costs.mean(axis=0, keepdims=True) + COST_FLOOR)[0]
    starts = [np.broadcast_to(constant, task.costs.shape)] * len(task.left_out)
    return constant, grow(task, settings, objective, starts)


def _surrogate(task: Task, loss: Loss) -> Surrogate:
    return Surrogate(task.costs * task.true_weights[:, None], loss)
