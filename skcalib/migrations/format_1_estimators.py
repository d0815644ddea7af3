"""From format 1 to 2: what all estimators share."""

from typing import Any

from skcalib.costs.metrics import CostScorer
from skcalib.estimators.base import CostSensitiveClassifier


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, CostSensitiveClassifier | CostScorer):
        state["class_prior"] = None
    if isinstance(empty, CostSensitiveClassifier) and "classes_" in state:
        state.update(class_prior_=None, _prior=None, _formula=None)
