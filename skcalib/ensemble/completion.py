"""A full table of costs from a log, for the estimators that need one."""

from dataclasses import replace

import numpy as np

from skcalib.boosting.shrinkage import Shrinkage
from skcalib.data.examples import Examples
from skcalib.data.hashing import row_hashes
from skcalib.data.holes import summarised
from skcalib.data.rows import as_rows
from skcalib.data.splitting import tuning_folds
from skcalib.data.task import FEWEST_ROWS, N_FOLDS, Inputs, Task
from skcalib.data.training_set import TrainingSet
from skcalib.ensemble.blend import LinearPool
from skcalib.ensemble.fit import built_in, fit_members


def estimated_table(examples: Examples, seed: int) -> np.ndarray:
    """Each row's costs as the ensemble's members estimate them without that row.

    Correcting them by importance weights adds more noise than it removes bias (docs/logs.md).
    """
    log, weights = examples.log, examples.weights
    assert log is not None
    X, table = summarised(examples.X, len(log)).astype(np.float32), examples.with_action_means()
    data = TrainingSet.of(as_rows(X), weights, row_hashes(X), table, log=log)
    task, order = Task.of(data, Inputs(X), [], seed, lambda _: False)
    if task.n_rows >= FEWEST_ROWS:
        task, least, unit = task.of_log(log, order)
        folds = tuning_folds(task.rows, N_FOLDS, seed)
        task = replace(
            task,
            inputs=Inputs(task.inputs.table, None, task.inputs.table, np.arange(X.shape[1])),
            held_out=[np.flatnonzero(folds == fold) for fold in range(N_FOLDS)],
        )
        # Boosting needs an extra, which these estimators do not.
        members = {name: member for name, member in built_in(task).items() if name != "boosting"}
        fits = fit_members(task, members, lambda _: None)
        estimates = np.array([fit.out_of_fold for fit in fits.values()])
        pooled = LinearPool.fit(task, estimates)(estimates)
        shrunk = Shrinkage.fit(task, pooled, log.is_known[order])(pooled)
        table[np.ix_(task.rows[task.scored], order)] = least + unit * shrunk
    known = log.is_known & log.available
    return examples.at_worst_where_untried(np.where(known, log.table, table))
