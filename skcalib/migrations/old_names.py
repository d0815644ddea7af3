"""Every class that a file of format 1 or 2 names, and what it stands for today.

`pickle.load` imports those names before any migration runs, so they are served here.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from skcalib.migrations import format_2_parts as parts
from skcalib.utils.formats import FORMAT_KEY
from skcalib.utils.parts import State, describe

#: A public name, or the function from the class's state to the kind and the state of a part.
OLD_NAMES: dict[str, str | Callable[[State], tuple[str, State]]] = {
    "boosting.cost_model.CostModel": parts.same("format_2_cost_model"),
    "boosting.means.BoostedMeans": parts.same("boosted_means"),
    "boosting.pooling.LogPool": parts.same("log_pool"),
    "boosting.pooling.Pooled": parts.same("pooled"),
    "boosting.trees.Trees": parts.same("trees"),
    "costs.metrics.CostScorer": "CostScorer",
    "data.columns.ColumnReader": parts.column,
    "data.fingerprint.Fingerprint": parts.fingerprint,
    "decisions.limit.Limit": "Limit",
    "ensemble.blend.CostPool": parts.same("format_2_cost_pool"),
    "ensemble.boosted.BoostedScores": parts.same("format_2_boosted_scores"),
    "ensemble.fit.Blend": parts.same("blend"),
    "ensemble.foreign.Foreign": parts.foreign,
    "ensemble.forest.Forest": parts.same("forest"),
    "ensemble.kernel.KernelRidge": parts.kernel_regions,
    "ensemble.linear.Linear": parts.same("linear"),
    "ensemble.network.Networks": parts.same("networks"),
    "ensemble.repeats.Repeats": parts.same("repeats"),
    "ensemble.scaling.Scaling": parts.scaling,
    "estimators.boosting.SimplexBoostingClassifier": "SimplexBoostingClassifier",
    "estimators.certified.CertifiedClassifier": "CertifiedClassifier",
    "estimators.challenger.Challenger": "Challenger",
    "estimators.constrained.ConstrainedClassifier": "ConstrainedClassifier",
    "estimators.ensemble.SimplexEnsembleClassifier": "SimplexEnsembleClassifier",
    "estimators.llw.CostSensitiveLLWClassifier": "CostSensitiveLLWClassifier",
    "estimators.plug_in.PlugInCostClassifier": "PlugInCostClassifier",
    "estimators.simplex.SimplexCodingClassifier": "SimplexCodingClassifier",
    "guarantees.certificate.RiskCertificate": "RiskCertificate",
    "guarantees.decomposition.ErrorTerm": "ErrorTerm",
    "guarantees.decomposition.RiskDecomposition": "RiskDecomposition",
    "guarantees.limit_bounds.LimitCheck": "LimitCheck",
    "guarantees.monitor.CostMonitor": "CostMonitor",
    "guarantees.options.Options": parts.options,
    "guarantees.scorer.BoundScorer": "BoundScorer",
    "migrations.format_1_guarantees.UncountedFingerprint": parts.fingerprint,
    "migrations.format_1_tables.Format1Reader": parts.column,
    "migrations.format_1_trees.Format1Boosting": parts.same("format_1_boosting"),
    "migrations.format_1_trees.Format1Ensemble": parts.format_1_ensemble,
    "plug_in.readout.Readout": parts.same("readout"),
    "theory.bound.CalibrationBound": "CalibrationBound",
    "theory.counterexamples.CalibrationCheck": "CalibrationCheck",
    "theory.table1.Exponential": parts.loss("exponential"),
    "theory.table1.Logistic": parts.loss("logistic"),
    "theory.table1.Squared": parts.loss("squared"),
    "theory.table1.SquaredHinge": parts.loss("squared_hinge"),
    "theory.user_loss.UserLoss": parts.loss(None),
}
#: The class that a pickle gets for each old name of a part, and fills with the old state.
_CLASSES: dict[type, str] = {}


def serve_old_names(public: dict[str, Any]) -> None:
    """Make every old name importable. A part's class that is gone becomes an empty one."""
    for old_name, today in OLD_NAMES.items():
        module = sys.modules["skcalib"]
        *path, name = old_name.split(".")
        for step in path:
            full_name = f"{module.__name__}.{step}"
            module = sys.modules.setdefault(full_name, ModuleType(full_name))
        if isinstance(today, str):
            setattr(module, name, public[today])
        else:
            _CLASSES[vars(module).setdefault(name, type(name, (), {}))] = old_name


def old_part(old_name: str, /, **state: Any) -> Any:
    """A part as a pickle of format 2 leaves it. The last word of its old name is enough."""
    empty: Any = next(
        object.__new__(c) for c, name in _CLASSES.items() if name.endswith(f".{old_name}")
    )
    vars(empty).update(state)
    return empty


def describe_old(value: Any) -> tuple[str, State] | None:
    """The kind and the state that a value from an old pickle has in format 3."""
    if isinstance(value, parts.Part):
        return value
    if type(value) not in _CLASSES:
        return describe(value)
    convert: Any = OLD_NAMES[_CLASSES[type(value)]]
    return convert({name: each for name, each in vars(value).items() if name != FORMAT_KEY})
