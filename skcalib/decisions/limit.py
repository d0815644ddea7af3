"""A limit on how often a rule takes an action, misses a class or raises a false alarm."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from skcalib.costs.formula import describe
from skcalib.inputs.labels import plain, positions, sorted_labels
from skcalib.utils.formats import Stored


@dataclass(frozen=True, kw_only=True, repr=False)
class Limit(Stored):
    """A rate that a rule must keep to, such as the share of referrals or of missed emergencies.

    Parameters
    ----------
    truth : label or list of labels, optional
        The true classes in question. Without it, the rate is the share of all rows that get
        `action`.
    action : label or list of labels
        The actions in question.
    at_most, at_least : float
        The level, from 0 to 1. Give one of the two.
    given : {"truth", "action"}, default="truth"
        With "truth" the rate is P(action | truth): a miss rate or a recall. With "action" it is
        P(truth | action): a precision.
    within : str, int or callable, optional
        The limit must then hold in every subgroup: each value of this column of X, or of this
        function of X. A row's subgroup must not depend on the other rows.

    Examples
    --------
    >>> print(Limit(action="refer", at_most=0.15))
    at most 15% of all rows get 'refer'
    >>> print(Limit(truth="high", action=["low", "mid"], at_most=0.05))
    at most 5% of the rows that are truly 'high' get 'low' or 'mid'
    >>> print(Limit(truth="fraud", action="block", given="action", at_least=0.9))
    at least 90% of the rows that get 'block' are truly 'fraud'
    """

    truth: Any = None
    action: Any = None
    at_most: float | None = None
    at_least: float | None = None
    given: str = "truth"
    within: Any = None

    def __post_init__(self) -> None:
        if self.action is None:
            raise ValueError(
                "A Limit needs action=. For the recall of a class, name it as both truth and "
                "action; for its miss rate, list the actions that miss it."
            )
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError(
                "A Limit needs exactly one of at_most and at_least. For a range, use two limits."
            )
        name = "at_most" if self.is_at_most else "at_least"
        level = getattr(self, name)
        if isinstance(level, bool) or not isinstance(level, Real) or not 0 <= float(level) <= 1:
            raise ValueError(f"{name} must be a rate from 0 to 1 (0.05 for 5%), got {level!r}.")
        if self.given not in ("truth", "action"):
            raise ValueError(f'given must be "truth" or "action", got {self.given!r}.')
        if self.given == "action" and self.truth is None:
            raise ValueError('given="action" limits P(truth | action), so it needs truth=.')
        if not (callable(self.within) or isinstance(self.within, str | int | None)):
            raise ValueError(
                "A Limit's within must be a column of X or a function of X. For a label on each "
                "row, pass within= to certify; for two columns, use two limits."
            )
        # One spelling for each meaning, so that equal limits compare and hash alike.
        vars(self).update({name: float(level), "action": _canonical(self.action, "action")})
        if self.truth is not None:
            vars(self)["truth"] = _canonical(self.truth, "truth")

    @property
    def is_at_most(self) -> bool:
        """Whether the level is `at_most`."""
        return self.at_most is not None

    @property
    def level(self) -> float:
        """`at_most` or `at_least`, whichever was given."""
        return self.at_most if self.at_most is not None else self.at_least  # type: ignore[return-value]

    def to_dict(self) -> dict[str, Any]:
        """The arguments that build this limit again, as plain values; a function by its name."""
        stated = {n: v for n, v in vars(self).items() if n != "within" or v is not None}
        return {n: list(v) if isinstance(v, tuple) else describe(v) for n, v in stated.items()}

    def subject(self, rows: str = "all rows") -> str:
        """The rate in words, to follow a percentage."""
        gets = f"get {_either(self.action)}"
        if self.truth is None:
            return f"of {rows} {gets}"
        is_truly = f"are truly {_either(self.truth)}"
        condition, event = (is_truly, gets) if self.given == "truth" else (gets, is_truly)
        return f"of the rows that {condition} {event}"

    def sentence(self, rows: str = "all rows") -> str:
        """The limit in words. `rows` are those of which a plain share is taken."""
        side = "most" if self.is_at_most else "least"
        where = f", in every subgroup by {describe(self.within)!r}" * (self.within is not None)
        return f"at {side} {100 * self.level:.10g}% {self.subject(rows)}{where}"

    __str__ = sentence

    def __repr__(self) -> str:
        stated = {name: value for name, value in self.to_dict().items() if value is not None}
        if self.given == "truth":
            del stated["given"]
        return f"Limit({', '.join(f'{name}={value!r}' for name, value in stated.items())})"


class MaxRate(NamedTuple):
    """A limit as P(event | condition) ≤ `level`. `at_least` limits the opposite event.

    `outcomes` and `actions` are masks. With `given_action` the actions are the condition and the
    outcomes the event; otherwise the reverse. `outcomes` ends with an entry for unknown labels.
    """

    outcomes: np.ndarray
    actions: np.ndarray
    given_action: bool
    level: float
    #: Its number among `Subgroups`; 0 is everyone.
    subgroup: int = 0

    @classmethod
    def of(cls, limit: Limit, outcomes: np.ndarray | None, actions: np.ndarray) -> MaxRate:
        """The limit on these classes and actions. `outcomes` is None when there are no labels."""
        taken = _mask(limit.action, actions, limit, "actions")
        if limit.truth is None:
            true = np.ones(1 if outcomes is None else len(outcomes) + 1, dtype=bool)
        elif outcomes is None:
            raise ValueError(
                f"{limit!r} needs the true labels, but y is a cost table. Pass the labels as y and "
                "the table as costs=."
            )
        else:
            true = np.append(_mask(limit.truth, outcomes, limit, "true classes"), False)
        given_action = limit.given == "action"
        if limit.is_at_most:
            return cls(true, taken, given_action, limit.level)
        if given_action:
            return cls(~true, taken, given_action, 1 - limit.level)
        return cls(true, ~taken, given_action, 1 - limit.level)

    def fewest_rows(self, error: float) -> float:
        """How many rows must meet the condition to prove the limit, even if none has the event."""
        if not 0 < self.level < 1:
            return 1.0 if self.level else np.inf
        return float(np.ceil(np.log(error) / np.log1p(-self.level)))

    def rows(self, labels: np.ndarray | None, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows meet the condition, and which of them have the event too."""
        taken = self.actions[columns]
        true = np.ones_like(taken) if labels is None else self.outcomes[labels]
        return taken if self.given_action else true, taken & true


def read_limits(limits: Any) -> tuple[Limit, ...]:
    """One limit or several, as a tuple."""
    found = tuple(limits) if isinstance(limits, Iterable) else () if limits is None else (limits,)
    if not all(isinstance(limit, Limit) for limit in found):
        raise TypeError(
            f'limits must be a list like [Limit(action="refer", at_most=0.15)], got {limits!r}.'
        )
    return found


def _canonical(labels: Any, name: str) -> Any:
    """One label, or a sorted tuple of several."""
    is_many = isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
    distinct = set(plain(labels if is_many else [labels]))
    if not distinct or not all(isinstance(label, str | Real) for label in distinct):
        raise ValueError(f"{name} must be a label or a non-empty list of labels, got {labels!r}.")
    ordered = plain(sorted_labels(list(distinct)))
    return ordered[0] if len(ordered) == 1 else tuple(ordered)


def _listed(labels: Any) -> list[Any]:
    return list(labels) if isinstance(labels, tuple) else [labels]


def _either(labels: Any) -> str:
    return " or ".join(map(repr, _listed(labels)))


def _mask(labels: Any, among: np.ndarray, limit: Limit, kind: str) -> np.ndarray:
    found = positions(_listed(labels), among)
    if (found < 0).any():
        stranger = _listed(labels)[found.argmin()]
        raise ValueError(f"{limit!r} names {stranger!r}, but the {kind} are {plain(among)}.")
    return np.isin(np.arange(len(among)), found)
