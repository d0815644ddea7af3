"""The stored form of a public object: plain data with a format number."""

from collections.abc import Callable
from typing import Any

from skcalib.utils import codecs  # noqa: F401 (registers its kinds)
from skcalib.utils.parts import State, pack, unpack

#: Raise it, and add a step to `skcalib.migrations`, when a release changes any stored state.
FORMAT = 3
FORMAT_KEY = "_skcalib_format"
#: For each earlier format, the step to the next. `skcalib.migrations` fills it in.
MIGRATIONS: dict[int, Callable[[type, State], State]] = {}


class Stored:
    """A public object, which pickle and skops can store and every later release opens."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # The number is read before the state, which may name classes that a reader lacks.
        return new_instance, (FORMAT, type(self)), self.__getstate__()

    def __getstate__(self) -> State:
        return pack(vars(self)) | {FORMAT_KEY: FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        number = state.pop(FORMAT_KEY, 1)  # Format 1 had no number.
        _refuse_newer(number)
        for earlier in range(number, FORMAT):
            state = MIGRATIONS[earlier](type(self), state)
        vars(self).update(unpack(state))


def new_instance(number: int, kind: type) -> Any:
    """An empty object for a pickle to fill. Pickles name this function, so it must not move."""
    _refuse_newer(number)
    return object.__new__(kind)


def _refuse_newer(number: int) -> None:
    if number > FORMAT:
        raise ValueError(
            f"This file was stored in format {number} by a newer skcalib, and this release reads "
            f"formats up to {FORMAT}. Upgrade skcalib to open it."
        )
