"""The problem stated literally in cvxpy, with the penalties and constraints that only it allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.convex.solvers.native import is_native, solve
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping
from skcalib.theory.loss import Loss
from skcalib.utils.muting import muted


@dataclass(frozen=True)
class ConvexProgram:
    """A solver. With a `code` Q the variable is v in t = Qv; without, it is t with Σₖ tₖ = 0."""

    penalty: str = "l2"
    constraints: Callable[[Any, Any], Any] | None = None
    code: np.ndarray | None = None

    def has_true_gap(self, loss: Loss) -> bool:
        """Whether the gap is a bound; otherwise it is Clarabel's own estimate."""
        return self.penalty == "l2" and self.constraints is None and is_native(loss)

    def __call__(
        self, problem: Problem, stopping: Stopping, start: Start | None = None
    ) -> Solution:
        import cvxpy as cp

        n_actions, width = len(problem.costs), problem.features.width
        if self.code is None:
            unitless: Any = cp.Variable((n_actions, width))
            constraints = [cp.sum(unitless, axis=0) == 0]
        else:
            unitless, constraints = self.code @ cp.Variable((n_actions - 1, width)), []
        # Clarabel's tolerances are absolute, so its variables must be near 1 in any units.
        coef = cp.multiply(unitless, np.broadcast_to(1 / problem.features.sizes, unitless.shape))
        if self.constraints is not None:
            constraints += self._user_constraints(problem, coef)
        costly = np.nonzero(problem.costs)
        scores = problem.features.affine_scores(coef)
        # Summed over rows, not averaged: Clarabel's tolerances suit coefficients near 1.
        size = problem.features.n_rows
        loss = (
            problem.costs[costly] @ problem.loss.expression(scores[costly]) if costly[0].size else 0
        )
        objective = size * (loss + self._penalty(problem, unitless))
        program = cp.Problem(cp.Minimize(objective), constraints)
        if not program.is_dcp():
            raise ValueError("The constraints, or φ's expression, are not convex by cvxpy's rules.")
        raw = _clarabel(program, stopping)
        if program.status in cp.settings.INF_OR_UNB and self.constraints is not None:
            raise ValueError("No model with scores that sum to zero satisfies the constraints.")
        if coef.value is None:
            raise ValueError(
                f"cvxpy's solver failed ({raw.status}). Scale the features, or use a larger alpha."
            )
        return self._solution(problem, stopping, coef.value, raw, program.value / size, size)

    def _user_constraints(self, problem: Problem, coef: Any) -> list[Any]:
        import cvxpy as cp

        assert self.constraints is not None
        # In the shape of coef_ and intercept_, which have one row for two classes.
        shown = coef[1:] if len(problem.costs) == 2 else coef
        given = self.constraints(*problem.features.weights_and_intercept(shown))
        given = list(given) if isinstance(given, list | tuple) else [given]
        if not all(isinstance(constraint, cp.Constraint) for constraint in given):
            raise ValueError("constraints(coef, intercept) must return cvxpy constraints.")
        return given

    def _penalty(self, problem: Problem, unitless: Any) -> Any:
        """alpha times the penalty on unitless / sizes, with every cone's argument near 1."""
        import cvxpy as cp

        sizes = np.broadcast_to(problem.features.sizes, unitless.shape[1])
        if self.penalty == "l2":
            return cp.sum(cp.square(unitless), axis=0) @ (problem.alpha / 2 / sizes**2)
        weights, intercept = unitless[:, :-1], unitless[:, -1]
        norms = cp.norm(weights, 1 if self.penalty == "l1" else 2, axis=0)
        return cp.hstack([norms, cp.sum_squares(intercept) / 2]) @ (problem.alpha / sizes)

    def _solution(
        self,
        problem: Problem,
        stopping: Stopping,
        coef: np.ndarray,
        raw: Any,
        value: float,
        size: int,
    ) -> Solution:
        import cvxpy as cp

        reduced = problem.basis.T @ coef
        scores = problem.scores(reduced)
        loss = np.vdot(problem.costs, problem.loss.value(scores))
        unitless = cp.Constant(problem.basis @ reduced * problem.features.sizes)
        objective = float(loss + self._penalty(problem, unitless).value)
        if self.has_true_gap(problem.loss):
            # Clarabel's dual point is only nearly feasible. A native solver's gives a true bound.
            dual = solve(
                problem, Stopping(min(stopping.tol, 1e-6) / 10, 1000), Start(reduced, None)
            )
            gap = max(objective - dual.objective, 0.0) + dual.gap
            converged = stopping.reached(objective, gap / 10)
        else:
            gap = abs(objective - value) + abs(raw.obj_val - raw.obj_val_dual) / size
            converged = str(raw.status) == "Solved" or stopping.reached(objective, gap)
        return Solution(reduced, None, scores, objective, gap, raw.iterations, converged)


def _clarabel(program: Any, stopping: Stopping) -> Any:
    """Solve through cvxpy's two-step interface, which alone shows the dual objective."""
    tol = max(min(stopping.tol / 10, 1e-8), 1e-11)
    options = {"max_iter": stopping.max_iter, "tol_gap_rel": tol, "tol_gap_abs": tol}
    data, chain, inverse = program.get_problem_data("CLARABEL", solver_opts=options)
    raw = chain.solve_via_data(program, data, solver_opts=options)
    # The estimator warns in scikit-learn's terms, with the gap.
    with muted(message="Solution may be inaccurate"):
        solution = chain.invert(raw, inverse)
        if solution.status != "solver_error":
            program.unpack(solution)
    return raw
