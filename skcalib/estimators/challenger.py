"""A strong model with a learning curve, which shows how much of another's cost is avoidable."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np

from skcalib.data.splitting import seed_of, tuning_folds, units_of, with_every_class
from skcalib.data.view import NumericView
from skcalib.estimators.base import atomic
from skcalib.estimators.ensemble import SimplexEnsembleClassifier
from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.estimators.wrapper import TransparentWrapper
from skcalib.guarantees.holdout import fit_on
from skcalib.guarantees.options import Options
from skcalib.inputs.containers import is_table, n_rows
from skcalib.inputs.labels import read_truths
from skcalib.inputs.vectors import read_weights
from skcalib.models.layers import ends_frozen, final_step
from skcalib.models.protocols import HasCosts
from skcalib.models.running import cost_table
from skcalib.utils.compat import Interval
from skcalib.utils.muting import muted

#: Averaging steadies the curve, but each copy costs far more than its share of the rows.
_N_COPIES = 2
#: Copies on fewer rows are no better than guesses, so their curve says nothing.
_FEWEST_ROWS_OF_A_COPY = 5


class Challenger(TransparentWrapper):
    """The `reference` that lets a certificate say how much of a model's cost is avoidable.

    It fits `estimator` on all rows, and copies of it on small parts of them. What the full model
    saves is avoidable for certain. What it gained over its copies limits what is left to gain, if
    the copies are at least `ratio` times as far from optimal as it is. No test can prove that.

    It is false of a model that is too simple for the data. So the default kernel model is fitted
    in the same way as a control, and the larger of the two bounds is reported.

    Parameters
    ----------
    estimator : one of our estimators, or a Pipeline or search that ends in one
        The strongest that you can afford, with the costs of the model to be certified.
    shrink : int, default=8
        Each copy gets 1/`shrink` of the rows.
    ratio : float, optional
        The assumption. By default the cube root of `shrink`: the distance to optimal falls at
        least as n^(−1/3). A ratio nearer 1 assumes less, and gives a wider bound.
    random_state : int, RandomState or None, default=0
        Seeds the parts.

    Attributes
    ----------
    estimator_ : estimator
        The model fitted on all rows, which makes the challenger's own decisions.
    copies_ : list
        The models fitted on the parts.
    controls_ : list
        The control on all rows, and then its copies. Empty if `estimator` is itself the ensemble
        or the default kernel model.
    classes_ : ndarray
        The actions.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TransparentWrapper._parameter_constraints,
        "shrink": [Interval(Integral, _N_COPIES, None, closed="left")],
        "ratio": [Interval(Real, 1, None, closed="neither"), None],
    }

    _view: NumericView | None
    controls_: list[Any]

    def __init__(
        self, estimator: Any, *, shrink: int = 8, ratio: float | None = None, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.shrink = shrink
        self.ratio = ratio
        self.random_state = random_state

    @atomic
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
        final = final_step(self.estimator)
        if ends_frozen(self.estimator) or not isinstance(final, HasCosts):
            raise ValueError(
                "A Challenger needs one of our estimators, or a Pipeline or search that ends in "
                "one, and must be free to refit it. Wrap any other model in PlugInCostClassifier."
            )
        options = Options(sample_weight=sample_weight, costs=costs, groups=groups)
        X, y = self._read_rows(X, y, options)
        everyone = np.arange(n_rows(y))
        self._adopt(fit_on(self.estimator, X, y, options, everyone))
        parts, self._shrink = self._parts(y, groups), self.shrink
        # A small part may lack what the full fit has already checked.
        with muted(UserWarning):
            self.copies_ = [fit_on(self.estimator, X, y, options, rows) for rows in parts]
            self._view, self.controls_ = None, []
            if not _is_flexible(self.estimator):
                self._fit_controls(X, y, options, [everyone, *parts])
        return self

    def learning_curves(self, X: Any) -> tuple[list[list[tuple[Any, Any]]], float, float]:
        """Each curve's models with X as they read it, the `shrink` of the fit, and the ratio."""
        self._validate_params()
        curves = [[(model, X) for model in (self.wrapped_model(), *self.copies_)]]
        if self._view is not None:
            scaled = self._view.transform(X)
            curves.append([(model, scaled) for model in self.controls_])
        return curves, self._shrink, self.ratio or float(np.cbrt(self._shrink))

    def _fit_controls(self, X: Any, y: Any, options: Options, parts: list[np.ndarray]) -> None:
        spec, table = cost_table(self.estimator_, X, y, None, options.costs)
        weights = spec.reweighted(y, read_weights(options.sample_weight, table))
        self._view = NumericView.fit(X)
        scaled, log = self._view.transform(X), spec.log(y)
        for rows in parts:
            control = CostSensitiveLLWClassifier(cost_matrix="precomputed")
            target = (table if log is None else log)[rows]
            control.fit(scaled[rows], target, weights[rows]).classes_ = spec.actions
            self.controls_.append(control)

    def _parts(self, y: Any, groups: Any) -> list[np.ndarray]:
        units = units_of(groups, n_rows(y))
        if units.max() + 1 < _FEWEST_ROWS_OF_A_COPY * self.shrink:
            raise ValueError(
                f"A Challenger with shrink={self.shrink} needs at least "
                f"{_FEWEST_ROWS_OF_A_COPY * self.shrink} independent samples, got "
                f"{units.max() + 1} samples."
            )
        part = tuning_folds(units, self.shrink, seed_of(self.random_state))
        # An unlabelled cost matrix needs every class.
        labels, rows = None if is_table(y) else read_truths(y).codes, np.arange(len(units))
        return [np.flatnonzero(with_every_class(part == k, rows, labels)) for k in range(_N_COPIES)]


def _is_flexible(estimator: Any) -> bool:
    """Whether an estimator is as flexible as the control, with no step before it that is not."""
    if isinstance(estimator, CostSensitiveLLWClassifier):
        return estimator.kernel == estimator.n_components == estimator.alpha == "auto"
    return isinstance(estimator, SimplexEnsembleClassifier)
