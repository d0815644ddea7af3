"""Turning the inner parts of a public object into plain data, and back.

A part is stored as {"kind": name, "state": {...}}, so no stored file names a private class.
Anything without a kind stays as it is: arrays, numbers, text, public objects and the user's own.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

type State = dict[str, Any]
#: The kind and the state of a value, or None if it is no part.
type Describe = Callable[[Any], tuple[str, State] | None]


class Codec(NamedTuple):
    """How to recognise one kind of part, take it apart and rebuild it."""

    matches: Callable[[Any], bool]
    to_state: Callable[[Any], State]
    from_state: Callable[[State], Any]


#: Stored files hold these names and the keys of their states. Changing one needs a migration.
KINDS: dict[str, Codec] = {
    # skops keeps only keys that are text, and a user's dict must not pass for a part.
    "dict": Codec(
        lambda value: (
            type(value) is dict and (is_part(value) or any(type(key) is not str for key in value))
        ),
        lambda value: {"keys": list(value), "values": list(value.values())},
        lambda state: dict(zip(state["keys"], state["values"], strict=True)),
    )
}


def part[Class: type](kind: str) -> Callable[[Class], Class]:
    """Register a class. Its state is its dataclass fields, or what its `to_state` returns."""

    def register(cls: Any) -> Any:
        KINDS[kind] = Codec(
            lambda value: type(value) is cls,
            getattr(cls, "to_state", lambda it: {f.name: getattr(it, f.name) for f in fields(it)}),
            getattr(cls, "from_state", lambda state: cls(**state)),
        )
        return cls

    return register


def is_part(value: Any) -> bool:
    """Whether a value is a packed part."""
    return type(value) is dict and value.keys() == {"kind", "state"}


def describe(value: Any) -> tuple[str, State] | None:
    """The registered kind and the state of a value, if it has them."""
    for kind, codec in KINDS.items():
        if codec.matches(value):
            return kind, codec.to_state(value)
    return None


def pack(state: State, describe: Describe = describe) -> State:
    """The state with each part, at any depth, as a plain dict."""

    def packed(value: Any, inner: Callable[[Any], Any]) -> Any:
        if (found := describe(value)) is None:
            return value
        return {"kind": found[0], "state": {name: inner(v) for name, v in found[1].items()}}

    return _rebuilt(state, packed)


def unpack(state: State, build: Callable[[str, State], Any] | None = None) -> State:
    """The reverse of `pack`. With `build`, each part becomes its result, the innermost first."""

    def unpacked(value: Any, inner: Callable[[Any], Any]) -> Any:
        if not is_part(value):
            return value
        kind, own = value["kind"], {name: inner(v) for name, v in value["state"].items()}
        return build(kind, own) if build else KINDS[kind].from_state(own)

    return _rebuilt(state, unpacked)


def _rebuilt(state: State, convert: Callable[[Any, Callable[[Any], Any]], Any]) -> State:
    """A copy in which `convert` has met every value once, so that shared parts stay shared."""
    done: dict[int, tuple[Any, Any]] = {}

    def visit(value: Any) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if id(value) not in done:
            new = convert(value, visit)
            if new is value and type(value) in (list, tuple):
                new = type(value)(map(visit, value))
            elif new is value and type(value) is dict:
                new = {key: visit(item) for key, item in value.items()}
            done[id(value)] = value, new  # The value is kept alive, so that its id stays its own.
        return done[id(value)][1]

    return {name: visit(value) for name, value in state.items()}
