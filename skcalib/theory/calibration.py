"""Looking up a loss, and its calibration function δ."""

from typing import Any

import numpy as np

from skcalib.theory.loss import Loss
from skcalib.theory.phi import Phi
from skcalib.theory.table1 import TABLE_1
from skcalib.theory.user_loss import UserLoss
from skcalib.utils.parts import KINDS, Codec


def as_loss(phi: str | Phi) -> Loss:
    """The checked loss behind a name or a user's `Phi`."""
    if isinstance(phi, Loss):
        return phi
    if isinstance(phi, Phi):
        return UserLoss(phi)
    if isinstance(phi, str) and phi in TABLE_1:
        return TABLE_1[phi]
    raise ValueError(f"phi must be one of {list(TABLE_1)} or a Phi instance, got {phi!r}.")


KINDS["loss"] = Codec(
    lambda value: isinstance(value, Loss),
    lambda loss: {"phi": loss.phi if isinstance(loss, UserLoss) else loss.name},
    lambda state: as_loss(state["phi"]),
)


def calibration_function(phi: str | Phi, rho_1: Any, rho_j: Any) -> Any:
    """The least surrogate regret at which an action of cost `rho_j` can beat one of `rho_1`.

    For the six named losses this is δ(a, b) = (a + b)φ(0) − inf over s of [aφ(−s) + bφ(s)]. For
    a `Phi` it is a convex lower bound that holds for any convex φ.

    Parameters
    ----------
    phi : str or Phi
        The loss.
    rho_1, rho_j : float or array-like
        Conditional costs of the best action and of a worse one: 0 ≤ rho_1 ≤ rho_j.

    Returns
    -------
    float or ndarray
        δ, in the units of the costs.
    """
    a, b = np.broadcast_arrays(np.asarray(rho_1, dtype=float), np.asarray(rho_j, dtype=float))
    if not (np.isfinite(b) & (a >= 0) & (a <= b)).all():
        raise ValueError("Conditional costs must be finite, with 0 <= rho_1 <= rho_j.")
    return np.asarray(as_loss(phi).delta(a, b))[()]
