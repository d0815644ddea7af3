"""From format 1 to 2: certificates, scorers, CertifiedClassifier and training fingerprints."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

import numpy as np
from scipy.special import bdtrc

from skcalib.estimators.certified import CertifiedClassifier
from skcalib.guarantees.certificate import RiskCertificate
from skcalib.guarantees.options import Options
from skcalib.utils.formats import Stored

_SKETCH_SIZE = 1024
#: An example seen once in a sample is seen once in an independent one with chance below this.
_CHANCE_OF_RECURRING = 0.4


def migrate(empty: Any, state: dict[str, Any]) -> None:
    """Update the state in place."""
    if isinstance(empty, RiskCertificate | Options):
        for field in fields(empty):
            if field.default is not MISSING:
                state.setdefault(field.name, field.default)
    if isinstance(empty, CertifiedClassifier):
        state |= {"baseline": None, "limits": (), "class_prior": None, "allow_overlap": False}
    if "training_fingerprint_" in state:
        state["training_fingerprint_"] = UncountedFingerprint(**state["training_fingerprint_"])


@dataclass(frozen=True, eq=False)
class UncountedFingerprint(Stored):
    """Format 1 did not count duplicates, so it can recognise only a large overlap."""

    total: int
    sketch: np.ndarray

    def overlaps(self, examples: np.ndarray) -> bool:
        """Whether the examples are the training set, or mostly a part of it, or contain it."""
        if int(examples.sum()) == self.total:
            return True
        if len(self.sketch) == _SKETCH_SIZE:
            examples = examples[examples <= self.sketch[-1]]
        distinct, counts = np.unique(examples, return_counts=True)
        probe = distinct[counts == 1]
        shared, possible = np.isin(probe, self.sketch).sum(), min(len(self.sketch), len(probe))
        is_most = shared >= 0.8 * possible > 0
        return bool(is_most and bdtrc(shared - 1, possible, _CHANCE_OF_RECURRING) < 1e-7)
