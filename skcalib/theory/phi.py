"""The interface of a loss φ."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class Phi(ABC):
    """A convex loss of one score. Subclass it to fit and certify with your own.

    The surrogate charges ``cost[k] * value(score[k])`` for every action k, so φ rises with the
    score: the hinge is ``max(0, 1 + s)``. Define `value` and `derivative` on numpy arrays. A φ
    with a kink, which must lie below 0, also needs `expression`, because cvxpy fits it.

    φ is checked on first use. It must be convex, bounded below, rising at 0 and free of kinks
    from 0 upwards. It is shifted so that its infimum is 0.

    Examples
    --------
    >>> class Cubic(Phi):
    ...     def value(self, s):
    ...         return np.maximum(1 + s, 0) ** 3
    ...     def derivative(self, s):
    ...         return 3 * np.maximum(1 + s, 0) ** 2
    """

    @abstractmethod
    def value(self, s: np.ndarray) -> np.ndarray:
        """φ(s), element by element."""

    @abstractmethod
    def derivative(self, s: np.ndarray) -> np.ndarray:
        """φ′(s); at a kink, any subgradient."""

    def curvature(self, s: np.ndarray) -> np.ndarray:
        """φ″(s). It only steers the solvers, so the default central difference is enough."""
        step = 1e-5 * (1.0 + np.abs(s))
        return np.maximum(self.derivative(s + step) - self.derivative(s - step), 0.0) / (2 * step)

    def expression(self, s: Any) -> Any:
        """φ as a convex cvxpy expression, for ``solver="cvxpy"``."""
        raise ValueError(
            f"{self!r} must be fitted by cvxpy here (for a kink, a penalty or constraints), so it "
            "needs an expression(s) method that returns φ as a cvxpy expression."
        )

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"
