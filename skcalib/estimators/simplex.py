"""The Lee-Lin-Wahba problem in K − 1 unconstrained coordinates."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from skcalib.estimators.llw import CostSensitiveLLWClassifier
from skcalib.theory.code import check_code, simplex_code
from skcalib.theory.phi import Phi


class SimplexCodingClassifier(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, CostSensitiveLLWClassifier
):
    """Linear or kernel classifier whose sum-zero scores are t = Qv, with v unconstrained.

    The penalty is on Qv, so every code gives the model of `CostSensitiveLLWClassifier`, whose
    parameters and attributes this class shares. It adds the coordinates v, as a transformer.

    Parameters
    ----------
    code : array-like of shape (K, K - 1), optional
        Any Q whose columns span the sum-zero vectors, with rows in the order of `classes_`. The
        default is `simplex_code(K)`.

    Attributes
    ----------
    code_ : ndarray of shape (K, K - 1)
        The code used.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CostSensitiveLLWClassifier._parameter_constraints,
        "code": ["array-like", None],
    }

    def __init__(
        self,
        phi: str | Phi = "squared_hinge",
        *,
        cost_matrix: Any = None,
        code: Any = None,
        alpha: float | str = "auto",
        kernel: Any = "auto",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | str | None = "auto",
        learn_metric: bool | str = False,
        penalty: str = "l2",
        constraints: Any = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 5000,
        warm_start: bool = False,
        class_prior: Any = None,
        max_cost: float | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            phi=phi,
            cost_matrix=cost_matrix,
            alpha=alpha,
            kernel=kernel,
            gamma=gamma,
            degree=degree,
            coef0=coef0,
            n_components=n_components,
            learn_metric=learn_metric,
            penalty=penalty,
            constraints=constraints,
            fit_intercept=fit_intercept,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            warm_start=warm_start,
            class_prior=class_prior,
            max_cost=max_cost,
            random_state=random_state,
            verbose=verbose,
        )
        self.code = code

    def transform(self, X: Any) -> Any:
        """The coordinates v, such that the scores are ``v @ code_.T``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            Features.

        Returns
        -------
        ndarray of shape (n, K - 1)
            The coordinates.
        """
        return self.sum_zero_scores(X) @ np.linalg.pinv(self.code_).T

    @property
    def _n_features_out(self) -> int:
        return int(self.code_.shape[1])

    def _fit_code(self, n_actions: int) -> np.ndarray:
        self.code_ = (
            simplex_code(n_actions) if self.code is None else check_code(self.code, n_actions)
        )
        return self.code_
