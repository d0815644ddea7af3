"""The linear and kernel model behind both convex estimators."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import validate_data

from skcalib.convex.features.kernels import DENSE_ONLY, KERNEL_NAMES, Kernel
from skcalib.convex.fit import ConvexFit, fit_convex
from skcalib.convex.model import ConvexModel
from skcalib.convex.settings import Settings
from skcalib.convex.size_limits import check_request
from skcalib.convex.solvers.convex_program import ConvexProgram
from skcalib.convex.solvers.native import is_native
from skcalib.convex.solvers.problem import Start, Stopping
from skcalib.data.rows import canonical, is_dask
from skcalib.data.training_set import TrainingSet
from skcalib.estimators.progress import Progress
from skcalib.estimators.sum_zero import SumZeroClassifier
from skcalib.theory.calibration import as_loss
from skcalib.theory.phi import Phi
from skcalib.utils.containers import refuse_unreadable

_POSITIVE = Interval(Real, 0, None, closed="neither")


class ConvexClassifier(SumZeroClassifier):
    """See `CostSensitiveLLWClassifier` for the parameters."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SumZeroClassifier._parameter_constraints,
        "alpha": [_POSITIVE, StrOptions({"auto"})],
        "kernel": [StrOptions(KERNEL_NAMES), callable],
        "gamma": [_POSITIVE, StrOptions({"scale"})],
        "degree": [Interval(Integral, 1, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "n_components": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"}), None],
        "learn_metric": ["boolean", StrOptions({"diagonal"})],
        "penalty": [StrOptions({"l2", "l1", "group_lasso"})],
        "constraints": [callable, None],
        "fit_intercept": ["boolean"],
        "solver": [StrOptions({"auto", "native", "cvxpy"})],
        "tol": [_POSITIVE],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        phi: str | Phi = "squared_hinge",
        *,
        cost_matrix: Any = None,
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
        self.phi = phi
        self.cost_matrix = cost_matrix
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.learn_metric = learn_metric
        self.penalty = penalty
        self.constraints = constraints
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.class_prior = class_prior
        self.max_cost = max_cost
        self.random_state = random_state
        self.verbose = verbose

    def _fit_code(self, n_actions: int) -> np.ndarray | None:
        """The code Q in t = Qv, or None to state the sum-zero constraint literally."""
        return None

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        refuse_unreadable(X)
        if is_dask(X):
            X = validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            dtype = [np.float64, np.float32]
            X = canonical(validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtype))
        if reset:
            # Before any pass over the rows, so that a hopeless request is refused at once.
            check_request(X, self._settings(X.shape[0]))
        return X

    def _settings(self, n_rows: int) -> Settings:
        loss = as_loss(self.phi)
        needs_cvxpy = self.penalty != "l2" or self.constraints is not None or not is_native(loss)
        if needs_cvxpy and self.solver == "native":
            raise ValueError(
                "The native solvers need the L2 penalty, no constraints, and a smooth or built-in "
                'phi. Use solver="auto" or "cvxpy".'
            )
        scale_gamma = self.gamma == "scale"
        shape = {"degree": self.degree, "coef0": self.coef0}
        # A width in the units of X leaves nothing for "auto" to choose.
        name = "exponential" if self.kernel == "auto" and not scale_gamma else self.kernel
        kernel = Kernel(name, 1.0 if scale_gamma else float(self.gamma), shape)
        uses_cvxpy = needs_cvxpy or self.solver == "cvxpy"
        return Settings(
            loss=loss,
            stopping=Stopping(self.tol, self.max_iter),
            kernel=None if self.kernel == "linear" else kernel,
            scale_gamma=scale_gamma,
            alpha=None if self.alpha == "auto" else float(self.alpha),
            n_components=None if self.n_components == "auto" else int(self.n_components or n_rows),
            fit_intercept=bool(self.fit_intercept),
            learn_metric=self.learn_metric,
            program=ConvexProgram(self.penalty, self.constraints) if uses_cvxpy else None,
        )

    def _fit_scores(self, data: TrainingSet, seed: int, progress: Progress) -> None:
        settings = replace(
            self._settings(data.rows.n_rows),
            stopping=Stopping(self.tol, self.max_iter, progress),
            code=self._fit_code(len(self.classes_)),
            seed=seed,
        )
        earlier = getattr(self, "_start", None) if self.warm_start else None
        fit = fit_convex(data, settings, earlier and Start(*earlier))
        solution = fit.solution
        self._store(fit)
        self.alpha_, self.cost_unit_ = fit.alpha, data.cost_unit
        self.objective_, self.dual_gap_ = solution.objective, solution.gap
        self.dual_gap_is_bound_ = not settings.program or settings.program.has_true_gap(
            settings.loss
        )
        self.n_iter_ = max(solution.n_iter, 1)
        # The dual point is as large as the cost table, so it is kept only on request.
        self._start = solution.coef, solution.slopes if self.warm_start else None
        progress.announce(
            f"alpha {fit.alpha:.3g}: gap {solution.gap:.2g} after {self.n_iter_} steps"
        )
        if not solution.converged:
            warnings.warn(
                f"The solver stopped after {self.n_iter_} iterations at a duality gap of "
                f"{solution.gap:.2g}, above tol × objective = {self.tol * solution.objective:.2g}. "
                "Scale the features, or raise max_iter, tol or alpha.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _store(self, fit: ConvexFit) -> None:
        model, kernel = fit.model, fit.model.kernel
        # As in scikit-learn, two classes have one row of coefficients.
        shown = slice(int(len(self.classes_) == 2), None)
        self.intercept_, self.cost_ceilings_ = model.intercept[shown], fit.ceilings
        if kernel is None:
            self.coef_ = np.ascontiguousarray(model.weights[shown])
            return
        self.dual_coef_, self.landmarks_ = model.weights[shown], model.landmarks
        self.kernel_, self.gamma_, self.warp_ = kernel.name, kernel.gamma, kernel.warp
        self._kernel_params = kernel.params
        if kernel.metric is not None:
            self.metric_ = kernel.metric
        if fit.relevances is not None:
            self.feature_relevances_ = fit.relevances

    def _scores(self, X: Any) -> np.ndarray:
        if hasattr(self, "coef_"):
            model = ConvexModel(self.coef_, self.intercept_)
        else:
            metric = getattr(self, "metric_", None)
            kernel = Kernel(self.kernel_, self.gamma_, self._kernel_params, metric, self.warp_)
            model = ConvexModel(self.dual_coef_, self.intercept_, kernel, self.landmarks_)
        scores = model.scores(X)
        return np.hstack([-scores, scores]) if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel not in DENSE_ONLY and not self.learn_metric
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
