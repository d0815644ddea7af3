"""A user's constraints on the coefficients: stating them, and checking a solution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib.convex.solvers.problem import Problem

# A solution may break a constraint by what this relative change in the variables would do.
_SLACK, _PROBES = 1e-6, 4


def stated(constraints: Callable[[Any, Any], Any], problem: Problem, coef: Any) -> list[Any]:
    """The constraints, on expressions shaped like `coef_` and `intercept_`."""
    import cvxpy as cp

    # Two classes have one row of coefficients.
    shown = coef[1:] if len(problem.costs) == 2 else coef
    given = constraints(*problem.features.weights_and_intercept(shown))
    given = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(constraint, cp.Constraint) for constraint in given):
        raise ValueError("constraints(coef, intercept) must return cvxpy constraints.")
    return given


def first_broken(constraints: list[Any], variable: Any) -> tuple[int, float] | None:
    """The position and violation of a constraint that the variable's value breaks, if any.

    A constraint may be in any units, so its tolerance comes from its own sensitivity.
    """
    solution, rng = variable.value, np.random.default_rng(0)
    violations = [np.asarray(constraint.violation()) for constraint in constraints]
    tolerances = [np.zeros_like(violation) for violation in violations]
    for _ in range(_PROBES):
        nudge = _SLACK * (1 + np.abs(solution)) * rng.standard_normal(solution.shape)
        for moved in (solution + nudge, solution - nudge):
            variable.value = moved
            for constraint, violation, most in zip(
                constraints, violations, tolerances, strict=True
            ):
                np.fmax(most, np.abs(constraint.violation() - violation), out=most)
    variable.value = solution
    for position, (violation, most) in enumerate(zip(violations, tolerances, strict=True)):
        if not (violation <= most).all():
            return position, float(violation.max())
    return None
