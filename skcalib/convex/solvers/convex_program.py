"""The problem stated literally in cvxpy, with the penalties and constraints that only it allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib.convex.solvers.constraints import first_broken, stated
from skcalib.convex.solvers.native import is_native, solve
from skcalib.convex.solvers.problem import Problem, Solution, Start, Stopping
from skcalib.theory.loss import Loss
from skcalib.utils.muting import muted

# Clarabel's options. By default it rescales a constraint by at most 1e4.
_ANY_UNITS = {"equilibrate_min_scaling": 1e-12, "equilibrate_max_scaling": 1e12}
_KNOWN_FEASIBLE = {
    f"{reduced}tol_infeas_{kind}": 1e-30 for reduced in ("", "reduced_") for kind in ("abs", "rel")
}
# Clarabel's own default, since the user's max_iter is meant for the fit.
_FEASIBILITY_STEPS = 200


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
        variable = cp.Variable((n_actions - (self.code is not None), width))
        unitless: Any = variable if self.code is None else self.code @ variable
        sum_zero = [cp.sum(variable, axis=0) == 0] if self.code is None else []
        # Clarabel's tolerances are absolute, so its variables must be near 1 in any units.
        coef = cp.multiply(unitless, np.broadcast_to(1 / problem.features.sizes, unitless.shape))
        users = [] if self.constraints is None else stated(self.constraints, problem, coef)
        costly = np.nonzero(problem.costs)
        scores = problem.features.affine_scores(coef)
        # Summed over rows, not averaged: Clarabel's tolerances suit coefficients near 1.
        size = problem.features.n_rows
        loss = (
            problem.costs[costly] @ problem.loss.expression(scores[costly]) if costly[0].size else 0
        )
        objective = size * (loss + self._penalty(problem, unitless))
        program = cp.Problem(cp.Minimize(objective), sum_zero + users)
        if not program.is_dcp():
            raise ValueError("The constraints, or φ's expression, are not convex by cvxpy's rules.")
        if users:
            # Asked apart: Clarabel takes a feasible problem with a huge objective for infeasible.
            feasibility = cp.Problem(cp.Minimize(0), sum_zero + users)
            _clarabel(feasibility, Stopping(stopping.tol, _FEASIBILITY_STEPS), _ANY_UNITS)
            if feasibility.status in cp.settings.INF_OR_UNB:
                raise ValueError("No model with scores that sum to zero satisfies the constraints.")
        raw = _clarabel(program, stopping, _ANY_UNITS | _KNOWN_FEASIBLE if users else {})
        if coef.value is None or program.status is None:
            raise ValueError(
                f"cvxpy's solver failed ({raw.status}). Scale the features, or use a larger alpha."
            )
        if not stopping.rough and (broken := first_broken(users, variable)):
            raise ValueError(
                f"The solver stopped ({raw.status}) at coefficients that break constraint "
                f"{broken[0]} by {broken[1]:.2g}. Raise max_iter, or scale the features."
            )
        return self._solution(problem, stopping, coef.value, raw, program.value / size, size)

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


def _clarabel(program: Any, stopping: Stopping, options: dict[str, float]) -> Any:
    """Solve through cvxpy's two-step interface, which alone shows the dual objective."""
    tol = max(min(stopping.tol / 10, 1e-8), 1e-11)
    options = options | {"max_iter": stopping.max_iter, "tol_gap_rel": tol, "tol_gap_abs": tol}
    data, chain, inverse = program.get_problem_data("CLARABEL", solver_opts=options)
    raw = chain.solve_via_data(program, data, solver_opts=options)
    # The estimator warns in scikit-learn's terms, with the gap.
    with muted(message="Solution may be inaccurate"):
        solution = chain.invert(raw, inverse)
        if solution.status != "solver_error":
            program.unpack(solution)
    return raw
