"""Requests that a convex fit refuses, from the shape of X alone."""

from typing import Any

from skcalib.convex.features.kernels import DENSE_ONLY, RADIAL
from skcalib.convex.settings import ConvexSettings
from skcalib.convex.solve import EXACT_ROWS
from skcalib.data.rows import Rows, as_rows

MAX_LANDMARKS = 20_000
MAX_CVXPY_ROWS = 200_000
MAX_CVXPY_ENTRIES = 20_000_000
MAX_METRIC_COLUMNS = 5_000


def check_request(X: Any, settings: ConvexSettings) -> None:
    """Raise a ValueError that names the limit and the alternative."""
    rows, kernel, program = as_rows(X), settings.kernel, settings.program
    n_landmarks = min(settings.n_components or EXACT_ROWS, rows.n_rows)
    if kernel is not None:
        _check_kernel(rows, kernel.name, n_landmarks)
        if program is not None and (program.penalty != "l2" or program.constraints is not None):
            raise ValueError('A sparse penalty and constraints act on coef_: use kernel="linear".')
    if settings.learn_metric:
        if kernel is None or kernel.name not in ("auto", *RADIAL):
            raise ValueError(f"learn_metric needs a kernel of Euclidean distance: {RADIAL}.")
        if rows.is_sparse or rows.n_columns > MAX_METRIC_COLUMNS:
            raise ValueError(
                f"learn_metric needs dense X with at most {MAX_METRIC_COLUMNS:,} columns, not "
                "sparse or wider input. Reduce it first, with TruncatedSVD for example."
            )
    if program is not None:
        _check_cvxpy(rows, rows.stored_width if kernel is None else n_landmarks)


def _check_kernel(rows: Rows, name: Any, n_landmarks: int) -> None:
    if n_landmarks > MAX_LANDMARKS:
        raise ValueError(
            f"A kernel on {n_landmarks:,} landmarks needs {16 * n_landmarks**2 / 1e9:,.0f} GB; the "
            f'limit is {MAX_LANDMARKS:,} landmarks. Use n_components="auto" (Nyström) or a '
            "smaller number."
        )
    if name == "precomputed" and rows.n_rows != rows.n_columns:
        raise ValueError(f"A precomputed kernel must be square, got shape {rows.X.shape}.")
    if rows.is_sparse and name in DENSE_ONLY:
        raise ValueError(f"kernel={name!r} needs dense input, not sparse.")


def _check_cvxpy(rows: Rows, width: int) -> None:
    advice = 'Use the native solvers (solver="auto" with the L2 penalty), or fit on a sample.'
    if not rows.is_local:
        raise ValueError(f"cvxpy needs X in memory, not as a Dask array. {advice}")
    if rows.n_rows > MAX_CVXPY_ROWS or rows.n_rows * width > MAX_CVXPY_ENTRIES:
        raise ValueError(
            f"{rows.n_rows:,} rows of {width:,} features are past cvxpy's limit of "
            f"{MAX_CVXPY_ROWS:,} rows and {MAX_CVXPY_ENTRIES:,} entries. {advice}"
        )
