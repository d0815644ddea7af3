"""Ignoring a warning in one thread only.

`warnings.catch_warnings` swaps a global list, so in a threaded search one thread restores what
another had set, and an "ignore" outlives the fit. The filter used here matches only inside the
block that added it: a copy that another thread keeps hides nothing.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

_active: ContextVar[tuple[type, ...]] = ContextVar("muted", default=())


class _WhileMuted(type):
    """A warning category that stands for its base class while its block runs in this thread."""

    def __subclasscheck__(cls, category: type) -> bool:
        return cls in _active.get() and issubclass(category, cls.__bases__)


@contextmanager
def muted(category: type[Warning] = UserWarning, message: str = "") -> Iterator[None]:
    """Ignore this thread's warnings of `category` whose text starts with the pattern `message`."""
    gate = _WhileMuted("Muted", (category,), {})
    entry = ("ignore", re.compile(message), gate, None, 0)
    filters: Any = warnings.filters
    filters.insert(0, entry)
    token = _active.set((*_active.get(), gate))
    try:
        yield
    finally:
        _active.reset(token)
        # Another thread may have put a copy in the list's place.
        lists: tuple[Any, ...] = filters, warnings.filters
        for held in lists:
            with suppress(ValueError):
                held.remove(entry)
