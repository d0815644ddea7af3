"""The format number that every stored object carries."""

from importlib import import_module
from typing import Any

#: Raise it, and add a step to `skcalib.migrations`, when a release changes any stored state.
FORMAT = 2
_KEY = "_skcalib_format"


class Stored:
    """An object whose pickles open in every later release."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # The number is read before the state, which may name classes that a reader lacks.
        return new_instance, (FORMAT, type(self)), {**self.__getstate__(), _KEY: FORMAT}  # type: ignore[dict-item]

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        # Format 1 had no number.
        if (number := state.pop(_KEY, 1)) < FORMAT:
            # By name, because migrations build objects of every layer above this one.
            state = import_module("skcalib.migrations").migrate(self, state, number)
        # scikit-learn's estimators check their own version here.
        getattr(super(), "__setstate__", vars(self).update)(state)


def new_instance(number: int, kind: type) -> Any:
    """An empty object for a pickle to fill. Pickles name this function, so it must not move."""
    if number > FORMAT:
        raise ValueError(
            f"This file was stored in format {number} by a newer skcalib, and this release reads "
            f"formats up to {FORMAT}. Upgrade skcalib to open it."
        )
    return object.__new__(kind)
