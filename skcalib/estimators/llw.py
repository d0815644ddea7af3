"""The Lee-Lin-Wahba classifier."""

from skcalib.estimators.convex import ConvexClassifier


class CostSensitiveLLWClassifier(ConvexClassifier):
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
        exact up to 2,000 distinct rows, and takes 400 to 4,000 landmarks beyond.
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
