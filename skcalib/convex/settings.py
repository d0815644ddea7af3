"""What a linear or kernel fit is asked to do."""

from dataclasses import dataclass

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.convex.solvers.convex_program import ConvexProgram
from skcalib.convex.solvers.problem import Stopping
from skcalib.theory.loss import Loss


@dataclass(frozen=True)
class ConvexSettings:
    """What to fit. An `alpha` or `n_components` of None is chosen from the data."""

    loss: Loss
    stopping: Stopping
    #: None is the linear model, and ``Kernel("auto")`` is chosen from the data.
    kernel: Kernel | None
    scale_gamma: bool = True
    alpha: float | None = None
    n_components: int | None = None
    fit_intercept: bool = True
    learn_metric: bool | str = False
    program: ConvexProgram | None = None
    code: np.ndarray | None = None
    seed: int = 0
    #: Whether `kernel` came from "auto". Held-out cost then decides the number of landmarks too.
    is_auto: bool = False
    #: Row numbers of the Nyström landmarks, once they are known.
    landmark_rows: np.ndarray | None = None
