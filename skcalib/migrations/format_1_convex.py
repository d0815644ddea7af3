"""From format 1 to 2: the linear and kernel estimators."""

from typing import Any

import numpy as np

from skcalib.estimators.convex import ConvexClassifier


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, ConvexClassifier) and "classes_" in state:
        state["cost_ceilings_"] = np.full(len(state["classes_"]), np.inf)
        if "_kernel" in state:
            state["kernel_"], state["_kernel_params"] = state.pop("_kernel")
            state["warp_"] = None
