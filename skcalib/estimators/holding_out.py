"""What the wrappers that certify on rows of their own share."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcalib.data.hashing import label_hashes, mix, row_hashes
from skcalib.data.splitting import certifying_splits, last_rows
from skcalib.guarantees.reporting.certificate import RiskCertificate
from skcalib.inputs.containers import is_table, n_rows
from skcalib.utils.compat import split_rows

_IN_ORDER = (
    "The held-out rows are the last ones, not a random part. So the bounds assume that the future "
    "will be like that period, and that rows (or groups) close in time are independent."
)


class HoldingOut:
    """Subclasses' `fit` calls `_split`, and ends with `_keep`."""

    shuffle: bool
    test_size: float
    random_state: Any

    def held_out(self, X: Any, y: Any) -> bool:
        """Whether these are exactly the rows of `test_indices_`, in any order."""
        if self.test_indices_ is None or n_rows(X) != len(self.test_indices_):
            return False
        return _checksum(X, y) == self._held_out_checksum

    def _split(self, X: Any, y: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        if not self.shuffle:
            return last_rows(X, groups, self.test_size)
        return next(certifying_splits(X, y, groups, self.random_state, test_size=self.test_size))

    def _keep(self, certificate: RiskCertificate, X: Any, y: Any, train: Any, test: Any) -> None:
        order = {} if self.shuffle else {"order": _IN_ORDER}
        self.certificate_ = replace(certificate, assumptions=certificate.assumptions | order)
        self.test_indices_: np.ndarray | None = test
        self._held_out_checksum = _checksum(*split_rows(self, X, y, test, train))


def _checksum(X: Any, y: Any) -> int:
    return int(mix(row_hashes(X) + (0 if is_table(y) else label_hashes(y))).sum())
