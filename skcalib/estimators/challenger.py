"""A strong model with a learning curve, which shows how much of another's cost is avoidable."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import HasMethods, Interval

from skcalib.costs.labels import encode
from skcalib.costs.layers import unfitted_layers
from skcalib.costs.tables import n_rows
from skcalib.estimators.base import CostSensitiveClassifier, all_or_nothing, refuse_unrouted
from skcalib.estimators.wrapper import WrappingClassifier
from skcalib.guarantees.holdout import fit_on, splittable
from skcalib.guarantees.options import Options
from skcalib.utils.muting import muted

#: Averaging steadies the curve, but each copy costs far more than its share of the rows.
_N_COPIES = 2
#: Copies on fewer rows are no better than guesses, so their curve says nothing.
_FEWEST_ROWS_OF_A_COPY = 5


class Challenger(WrappingClassifier):
    """The `reference` that lets a certificate say how much of a model's cost is avoidable.

    It fits `estimator` on all rows, and copies of it on small parts of them. What the full model
    saves is avoidable for certain. What it gained over its copies limits what is left to gain, if
    the copies are at least `ratio` times as far from optimal as it is. No test can prove that.

    Parameters
    ----------
    estimator : one of our estimators, or a Pipeline or search that ends in one
        The strongest that you can afford, with the costs of the model to be certified.
    shrink : int, default=8
        Each copy gets 1/`shrink` of the rows.
    ratio : float, default=2.0
        The assumption. At the defaults, the distance to optimal falls at least as n^(−1/3). A
        ratio nearer 1 assumes less, and gives a wider bound.
    random_state : int, RandomState or None, default=0
        Seeds the parts.

    Attributes
    ----------
    estimator_ : estimator
        The model fitted on all rows, which makes the challenger's own decisions.
    copies_ : list
        The models fitted on the parts.
    classes_ : ndarray
        The actions.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit"])],
        "shrink": [Interval(Integral, _N_COPIES, None, closed="left")],
        "ratio": [Interval(Real, 1, None, closed="neither")],
        "random_state": ["random_state"],
    }

    def __init__(
        self, estimator: Any, *, shrink: int = 8, ratio: float = 2.0, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.shrink = shrink
        self.ratio = ratio
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None, groups: Any = None
    ) -> Self:
        """Fit the full model and its copies.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for `CostSensitiveLLWClassifier.fit`.
        groups : array-like of shape (n,), optional
            The independent unit of each row. The parts are then made of groups.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        refuse_unrouted(costs)
        *_, final = unfitted_layers(self.estimator)
        is_frozen = any(
            isinstance(layer, FrozenEstimator) for layer in unfitted_layers(self.estimator)
        )
        if is_frozen or not isinstance(final, CostSensitiveClassifier):
            raise ValueError(
                "A Challenger needs one of our estimators, or a Pipeline or search that ends in "
                "one, and must be free to refit it. Wrap any other model in PlugInCostClassifier."
            )
        options = Options(sample_weight=sample_weight, costs=costs, groups=groups)
        X, y = splittable(X, y, options)
        parts = self._parts(y, groups)
        with all_or_nothing(self):
            self._adopt(fit_on(self.estimator, X, y, options, np.arange(n_rows(y))))
            # A small part may lack what the full fit has already checked.
            with muted(UserWarning):
                self.copies_ = [fit_on(self.estimator, X, y, options, rows) for rows in parts]
            self._shrink = self.shrink
        return self

    def learning_curve(self) -> tuple[Any, list[Any], float, float]:
        """The full model, its copies, the `shrink` that they were fitted with, and `ratio`."""
        self._validate_params()
        return self.wrapped_model(), self.copies_, self._shrink, self.ratio

    def _parts(self, y: Any, groups: Any) -> list[np.ndarray]:
        unit = np.arange(n_rows(y)) if groups is None else encode(groups)[1]
        if unit.max() + 1 < _FEWEST_ROWS_OF_A_COPY * self.shrink:
            raise ValueError(
                f"A Challenger with shrink={self.shrink} needs at least "
                f"{_FEWEST_ROWS_OF_A_COPY * self.shrink} independent samples, got {unit.max() + 1}."
            )
        rng = check_random_state(self.random_state)
        part = rng.permutation(unit.max() + 1)[unit] % self.shrink
        parts = [np.flatnonzero(part == number) for number in range(_N_COPIES)]
        if np.ndim(y) == 2 and np.shape(y)[1] > 1:
            return parts
        # An unlabelled cost matrix needs every class, so a part borrows a row of any that it lacks.
        labels, order = encode(y)[1], rng.permutation(len(unit))
        spares = order[np.unique(labels[order], return_index=True)[1]]
        return [np.union1d(rows, np.delete(spares, np.unique(labels[rows]))) for rows in parts]
