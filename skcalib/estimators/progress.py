"""Reporting on a fit, by printing and through scikit-learn's callbacks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:  # scikit-learn 1.8 has no callbacks.

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """Stands in for scikit-learn's mixin."""

    def with_callbacks(method: Any) -> Any:
        """Stands in for scikit-learn's decorator."""
        return method


__all__ = ["CallbackSupportMixin", "Progress", "reporting", "with_callbacks"]


class Progress:
    """Called once for each step of a fit; returns True when a callback asks to stop.

    With `verbose=1` it prints at most a line a second, and with 2 every step.
    """

    def __init__(self, estimator: Any, context: Any) -> None:
        self._estimator, self._context = estimator, context
        self._verbose = getattr(estimator, "verbose", 0)
        self._started, self._printed = time.monotonic(), -float("inf")

    def __call__(self, message: str) -> bool:
        if self._verbose > 1 or (self._verbose and time.monotonic() - self._printed > 1):
            self.announce(message)
        if self._context is None:
            return False
        step = self._context.subcontext(task_name="iteration")
        step.call_on_fit_task_begin(estimator=self._estimator)
        return bool(step.call_on_fit_task_end(estimator=self._estimator))

    def announce(self, message: str) -> None:
        """Print a milestone."""
        if self._verbose:
            self._printed = time.monotonic()
            elapsed = self._printed - self._started
            print(f"[{type(self._estimator).__name__} {elapsed:.1f}s] {message}", flush=True)


@contextmanager
def reporting(estimator: Any, X: Any, y: Any) -> Iterator[Progress]:
    """The progress of one fit, which callbacks see as a task with one subtask for each step."""
    if not getattr(estimator, "_skl_callbacks", None):
        yield Progress(estimator, None)
        return
    context = estimator._init_callback_context(max_subtasks=None)
    context.call_on_fit_task_begin(estimator=estimator, X=X, y=y)
    yield Progress(estimator, context)
    context.call_on_fit_task_end(estimator=estimator, X=X, y=y, reconstruction_attributes={})
