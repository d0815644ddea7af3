"""What a linear or kernel fit is asked to do."""

from dataclasses import dataclass

import numpy as np

from skcalib.convex.features.kernels import Kernel
from skcalib.convex.solvers.convex_program import ConvexProgram
from skcalib.convex.solvers.problem import Stopping
from skcalib.theory.loss import Loss


@dataclass(frozen=True)
class Settings:
    """What to fit. None stands for "choose it"; a `kernel` of None is the linear model."""

    loss: Loss
    stopping: Stopping
    kernel: Kernel | None
    scale_gamma: bool = True
    alpha: float | None = None
    n_components: int | None = None
    fit_intercept: bool = True
    learn_metric: bool | str = False
    program: ConvexProgram | None = None
    code: np.ndarray | None = None
    seed: int = 0
    #: Row numbers of the Nyström landmarks.
    landmark_rows: np.ndarray | None = None
