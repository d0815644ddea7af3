"""Reporting on a fit, by printing and through scikit-learn's callbacks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """Called once for each step of a fit; returns True when a callback asks to stop.

    With `verbose=1` it prints at most a line a second, and with 2 every step.
    """

    def __init__(self, estimator: Any, context: Any, begin: Any, end: Any) -> None:
        self._estimator, self._context, self._begin, self._end = estimator, context, begin, end
        self._verbose = getattr(estimator, "verbose", 0)
        self._started, self._printed = time.monotonic(), -float("inf")

    def __call__(self, message: str) -> bool:
        if self._verbose > 1 or (self._verbose and time.monotonic() - self._printed > 1):
            self.announce(message)
        if self._context is None:
            return False
        step = self._context.subcontext(task_name="iteration")
        step.call_on_fit_task_begin(**self._begin)
        return bool(step.call_on_fit_task_end(**self._end))

    def announce(self, message: str) -> None:
        """Print a milestone."""
        if self._verbose:
            self._printed = time.monotonic()
            elapsed = self._printed - self._started
            print(f"[{type(self._estimator).__name__} {elapsed:.1f}s] {message}", flush=True)


@contextmanager
def reporting(estimator: Any, X: Any, y: Any, **metadata: Any) -> Iterator[Progress]:
    """The progress of one fit, which callbacks see as a task with one subtask for each step."""
    given = {name: values for name, values in metadata.items() if values is not None}
    context, by_hook = estimator.callback_context(given)
    if context is None:
        yield Progress(estimator, None, None, None)
        return
    begin, end = (
        {"estimator": estimator, "X": X, "y": y, "metadata": own} for own in by_hook.values()
    )
    context.call_on_fit_task_begin(**begin)
    yield Progress(estimator, context, begin, end)
    context.call_on_fit_task_end(**end, reconstruction_attributes={})
