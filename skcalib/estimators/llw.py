"""The Lee-Lin-Wahba classifier, linear or with a kernel."""

import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.convex.features.kernels import DENSE_ONLY, KERNEL_NAMES, Kernel
from skcalib.convex.fit import ConvexFit, fit_convex
from skcalib.convex.model import ConvexModel
from skcalib.convex.refusals import check_request
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solvers.convex_program import ConvexProgram
from skcalib.convex.solvers.native import is_native
from skcalib.convex.solvers.problem import Start, Stopping
from skcalib.data.examples import Examples
from skcalib.data.rows import DaskRows, canonical, is_dask
from skcalib.data.training_set import TrainingSet
from skcalib.ensemble.completion import estimated_table
from skcalib.estimators.progress import Progress
from skcalib.estimators.sum_zero import SumZeroClassifier
from skcalib.theory.calibration import as_loss
from skcalib.theory.phi import Phi
from skcalib.utils.compat import Interval, StrOptions

_POSITIVE = Interval(Real, 0, None, closed="neither")


class CostSensitiveLLWClassifier(SumZeroClassifier):
    """Linear or kernel classifier on the cost-weighted Lee-Lin-Wahba surrogate.

    It fits K scores that sum to zero by minimising the weighted mean of Σₖ c̃ₖ·φ(tₖ) plus
    (alpha/2)·Σₖ‖tₖ‖², and predicts the action with the highest. c̃ are the costs less each row's
    minimum, over `cost_unit_`. For a named kernel, scale the features first, as for an SVM.

    Parameters
    ----------
    phi : str or Phi, default="squared_hinge"
        "hinge", "absolute", "squared", "squared_hinge", "exponential", "logistic", or your own.
    cost_matrix : array, DataFrame, nested dict, "precomputed" or None, default=None
        The cost of each action (column) for each truth (row). An array is square and follows the
        sorted labels; a labelled matrix may have extra actions. With "precomputed", `y` is the
        (n, K) cost table. None is 0-1 cost.
    alpha : float or "auto", default="auto"
        Strength of the penalty. "auto" chooses it by held-out cost.
    kernel : str or callable, default="auto"
        "auto" scales the columns, and chooses a metric, the exponential or RBF kernel and the
        number of landmarks by held-out cost; the columns' units then change nothing.
        "exponential" is exp(−gamma·Euclidean distance). Also "linear", any other name that
        `sklearn.metrics.pairwise_kernels` knows, "precomputed", or a callable from two arrays of
        rows to their kernel matrix. Of an indefinite kernel, the positive part is used.
    gamma : float or "scale", default="scale"
        Inverse width of the kernel. "scale" sets it from the weighted variance of the columns.
        A number is in the units of X, so with it "auto" means the exponential kernel on X as given.
    degree : int, default=3
        Degree of the polynomial kernel.
    coef0 : float, default=1.0
        Constant of the polynomial and sigmoid kernels.
    n_components : int, "auto" or None, default="auto"
        Number of Nyström landmarks, at most 20,000. None asks for the exact kernel. "auto" is
        exact up to 2,000 distinct rows (more with hundreds of actions), and takes 400 to 4,000
        landmarks beyond.
    learn_metric : bool or "diagonal", default=False
        Learn the distance of the exponential or RBF kernel from the data: any linear map, or
        with "diagonal" one scale for each column. With "auto", this replaces its own choice.
    penalty : {"l2", "l1", "group_lasso"}, default="l2"
        For a linear model, "l1" zeroes single coefficients and "group_lasso" whole features.
    constraints : callable, optional
        For a linear model, ``constraints(coef, intercept)`` returns a list of cvxpy constraints
        on expressions shaped like `coef_` and `intercept_`.
    fit_intercept : bool, default=True
        Whether to fit a (lightly penalised) intercept.
    solver : {"auto", "native", "cvxpy"}, default="auto"
        "auto" is native, unless the penalty, constraints or φ need cvxpy.
    tol : float, default=1e-4
        Stop when the duality gap is at most `tol` times the objective.
    max_iter : int, default=5000
        Most iterations of the final solve.
    warm_start : bool, default=False
        Start a native solver from the previous fit, when that helps.
    class_prior : dict, Series or array, optional
        The class frequencies to decide and score for, if they will differ from the training rows'.
    max_cost : float, optional
        For per-example costs, a limit that no cost will ever exceed. Bounds rely on it.
    random_state : int, RandomState or None, default=0
        Seeds the landmarks and the held-out rows.
    verbose : int, default=0
        1 prints progress about once a second, 2 at every iteration.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
        The actions, sorted.
    outcomes_ : ndarray or None
        The true classes, which label the rows of `cost_matrix_`.
    cost_matrix_ : ndarray or None
        The matrix in the order of `outcomes_` and `classes_`; None for per-example costs.
    class_prior_ : ndarray or None
        The frequencies of `outcomes_` that the model was fitted for.
    calibration_bound_ : CalibrationBound
        Maps a surrogate regret to a bound on the cost above the Bayes rule's.
    coef_ : ndarray of shape (K, d), or (1, d) for two actions
        Coefficients of a linear model.
    dual_coef_ : ndarray of shape (K, m), or (1, m) for two actions
        Coefficients of a kernel model on `landmarks_`.
    intercept_ : ndarray of shape (K,), or (1,) for two actions
        Constant terms.
    landmarks_ : array of shape (m, d)
        The training rows that a kernel model keeps (their numbers, for a precomputed kernel).
    kernel_ : str or callable
        The kernel used.
    metric_ : array of shape (d, d)
        With "auto" or `learn_metric`, distances are taken between rows of ``X @ metric_``. Past
        1,000 columns, "auto" makes it a sparse diagonal array.
    warp_ : ndarray of shape (2, d) or None
        Where "auto" compresses long tails, ``arcsinh((X - warp_[0]) / warp_[1])`` stands for X.
    feature_relevances_ : ndarray of shape (d,)
        With `learn_metric`, each column's share of the variation of the scores.
    alpha_, gamma_ : float
        The values used.
    objective_, dual_gap_ : float
        The objective reached, and a bound on how far it is above its minimum.
    dual_gap_is_bound_ : bool
        False for a problem that only cvxpy can solve, whose `dual_gap_` is its solver's estimate.
    cost_unit_ : float
        One unit of c̃ in the user's units: the mean entry, leaving prohibitive prices aside.
    cost_ceilings_ : ndarray of shape (K,)
        Where an action's price is prohibitive, the most that it counted for in the objective,
        above a row's minimum. Otherwise infinity.
    n_iter_ : int
        Iterations of the final solve.

    Examples
    --------
    >>> X, y = [[0.0]] * 10, [0] * 8 + [1] * 2
    >>> CostSensitiveLLWClassifier(cost_matrix=[[0, 1], [5, 0]]).fit(X, y).predict([[0.0]])
    array([1])
    """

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

    def sum_zero_scores(self, X: Any) -> Any:
        """`decision_function` as an (n, K) array, also for two actions."""
        return self._by_block(type(self)._scores, X)

    def _ranking(self, X: Any, is_masked: bool) -> Any:
        check_is_fitted(self)
        if is_masked and self._runners_up is not None:
            return self._by_block(type(self)._best_then_regressed, X)
        return super()._ranking(X, is_masked)

    def _by_block(self, method: Callable[[Any, Any], np.ndarray], X: Any) -> Any:
        check_is_fitted(self)
        X = self._read_X(X, reset=False)
        if is_dask(X):
            # A refit replaces the attributes, so a shallow copy keeps today's model for later.
            return DaskRows(X).lazily(partial(method, copy(self)), len(self.classes_))
        return method(self, X)

    def _fit_code(self, n_actions: int) -> np.ndarray | None:
        """The code Q in t = Qv, or None to state the sum-zero constraint literally."""
        return None

    def _read_X(self, X: Any, *, reset: bool) -> Any:
        X = self._as_table(X)
        if is_dask(X):
            X = validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            dtype = [np.float64, np.float32]
            X = canonical(validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtype))
        if reset:
            # Before any pass over the rows, so that a hopeless request is refused at once.
            check_request(X, self._settings(X.shape[0]))
        return X

    def _settings(self, n_rows: int) -> ConvexSettings:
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
        return ConvexSettings(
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

    def _table_from_log(self, examples: Examples, seed: int) -> np.ndarray:
        return estimated_table(examples, seed)

    def _fit_scores(self, data: TrainingSet, given: Any, seed: int, progress: Progress) -> None:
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
                stacklevel=4,
            )

    def _store(self, fit: ConvexFit) -> None:
        model, kernel = fit.model, fit.model.kernel
        # As in scikit-learn, two classes have one row of coefficients.
        shown = slice(int(len(self.classes_) == 2), None)
        self.intercept_, self.cost_ceilings_ = model.intercept[shown], fit.ceilings
        self._runners_up: Any = fit.runners_up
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

    def _model(self) -> ConvexModel:
        if hasattr(self, "coef_"):
            return ConvexModel(self.coef_, self.intercept_)
        metric = getattr(self, "metric_", None)
        kernel = Kernel(self.kernel_, self.gamma_, self._kernel_params, metric, self.warp_)
        return ConvexModel(self.dual_coef_, self.intercept_, kernel, self.landmarks_)

    def _scores(self, X: Any) -> np.ndarray:
        scores = self._model().scores(X)
        return np.hstack([-scores, scores]) if len(self.classes_) == 2 else scores

    def _best_then_regressed(self, X: Any) -> np.ndarray:
        weights, intercept = self._runners_up
        costs = replace(self._model(), weights=weights, intercept=intercept).scores(X)
        costs[np.arange(len(costs)), self._scores(X).argmax(axis=1)] = -np.inf
        return costs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel not in DENSE_ONLY and not self.learn_metric
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
