"""From format 1 to 2: what all estimators share, the plug-in rule and the cost scorer."""

from typing import Any

import numpy as np

from skcalib.costs.labels import positions
from skcalib.costs.metrics import CostScorer
from skcalib.estimators.base import CostSensitiveClassifier
from skcalib.estimators.plug_in import PlugInCostClassifier
from skcalib.plug_in.readout import Readout


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    is_fitted = "classes_" in state
    if isinstance(empty, CostSensitiveClassifier | CostScorer):
        state["class_prior"] = None
    if isinstance(empty, CostSensitiveClassifier) and is_fitted:
        state.update(class_prior_=None, _prior=None, _formula=None)
    if isinstance(empty, PlugInCostClassifier):
        state["training_prior"] = None
        if is_fitted:
            state["_readout"] = _readout(state, state.pop("_class_costs"), state.pop("_least"))


def _readout(state: dict[str, Any], costs: np.ndarray | None, least: float) -> Readout:
    if costs is None:
        return Readout(regressors=state["estimators_"], least=least)
    # The rows followed the classifier's classes, and a constant minimum had no column.
    classifier, outcomes = state["estimators_"][0], state["outcomes_"]
    classes = positions(classifier.classes_, outcomes)
    class_costs = np.full((len(outcomes), len(state["classes_"]) + 1), least)
    class_costs[classes, : costs.shape[1]] = costs
    return Readout(classifier=classifier, classes=classes, class_costs=class_costs)
