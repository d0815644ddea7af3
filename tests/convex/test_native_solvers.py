"""Each native solver, called by name, against the problem written out in cvxpy."""

from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from skcalib.convex.features.expansions import ExactKernelFeatures, Landmarks
from skcalib.convex.features.kernels import Kernel
from skcalib.convex.features.linear import LinearFeatures
from skcalib.convex.solvers.augmented_lagrangian import augmented_lagrangian
from skcalib.convex.solvers.interior_point import interior_point
from skcalib.convex.solvers.lbfgs import lbfgs
from skcalib.convex.solvers.newton import newton
from skcalib.convex.solvers.problem import Problem, Stopping
from skcalib.data.rows import Rows
from skcalib.theory.code import sum_zero_basis
from skcalib.theory.table1 import TABLE_1
from tests.helpers import SMOOTH, C, blobs

X, Y = blobs(40)
COSTS, ALPHA, KINKED = C[Y].T / (40 * C[Y].mean()), 0.02, ["hinge", "absolute"]
CASES = [
    *((solver, phi, "linear") for solver in (newton, lbfgs) for phi in SMOOTH),
    *(
        (solver, phi, "linear")
        for solver in (interior_point, augmented_lagrangian)
        for phi in KINKED
    ),
    *((lbfgs, phi, "kernel") for phi in SMOOTH),
    *((augmented_lagrangian, phi, "kernel") for phi in KINKED),
]


@cache
def oracle(phi, kind):
    """The least objective and its scores, with none of our features."""
    Z = X if kind == "linear" else np.linalg.cholesky(np.exp(-cdist(X, X)))
    coef = cp.Variable((3, Z.shape[1]))
    risk = cp.sum(cp.multiply(COSTS, TABLE_1[phi].expression(coef @ Z.T)))
    program = cp.Problem(
        cp.Minimize(risk + ALPHA / 2 * cp.sum_squares(coef)), [cp.sum(coef, axis=0) == 0]
    )
    return program.solve(solver="CLARABEL"), coef.value @ Z.T


@pytest.mark.parametrize(("solver", "phi", "kind"), CASES)
def test_the_solver_reaches_the_optimum_and_its_gap_is_true_on_the_way(solver, phi, kind):
    if kind == "linear":
        features = LinearFeatures(Rows(X), np.ones(40), fit_intercept=False)
    else:
        landmarks = Landmarks(Rows(X), np.arange(40), Kernel("exponential"), False, np.float64)
        features = ExactKernelFeatures(landmarks)
    problem = Problem(features, COSTS, TABLE_1[phi], ALPHA, sum_zero_basis(3))
    least, scores = oracle(phi, kind)
    solution = solver(problem, Stopping(1e-6, 3000))
    assert solution.converged
    assert solution.objective == pytest.approx(least, rel=2e-6)
    assert_allclose(problem.scores(solution.coef), scores, atol=0.02)
    for steps in (0, 1, 3):
        early = solver(problem, Stopping(1e-6, steps))
        assert -1e-7 <= early.objective - least <= early.gap + 1e-7
