"""The widths of bounds under a class prior, beside the normal approximation's."""

import numpy as np
from scipy.special import ndtri

from skcalib import Limit, certify_decisions

C = np.array([[0.0, 1, 5], [4, 0, 1], [1, 8, 0]])
N_ROWS = 2000


def widths_under_a_prior(frequencies, prior, seed: int = 0) -> list[float]:
    """Ratios for the cost from above and below, a saving and a share. A fifth of rows are wrong."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, N_ROWS, p=frequencies)
    decisions = np.where(rng.random(N_ROWS) < 0.8, y, (y + rng.integers(1, 3, N_ROWS)) % 3)
    options = {"class_prior": prior, "baseline": 2, "limits": Limit(action=0, at_most=0.9)}
    cert = certify_decisions(y, decisions, cost_matrix=C, **options)
    paid, [check] = C[y, decisions], cert.limits

    def normal(values: np.ndarray) -> float:
        variances = [values[y == k].var() / np.sum(y == k) for k in range(3)]
        return ndtri(0.95) * np.sqrt(np.square(prior) @ variances)

    return [
        (cert.risk_bound - cert.risk) / normal(paid),
        (cert.risk - cert.risk_lower_bound) / normal(paid),
        (cert.saving - cert.saving_bound) / normal(C[y, 2] - paid),
        (check.bound - check.rate) / normal(decisions == 0),
    ]
