"""The options of a certificate, checked before any model is fitted or scored."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import indexable

from skcalib.decisions.limit import read_limits
from skcalib.guarantees.confidence.methods import error_probability
from skcalib.inputs.containers import check_same_rows
from skcalib.inputs.labels import MANY_ROWS, plain, read_column
from skcalib.utils.compat import take_rows

_FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Options:
    """See `certify` for their meaning."""

    confidence: float = 0.95
    method: str = "gaffke"
    n_candidates: int = 1
    cost_matrix: Any = None
    costs: Any = None
    max_cost: float | None = None
    min_cost: float | None = None
    surrogate_regret: Any = None
    conditional_costs: Any = None
    reference: Any = None
    reference_regret: Any = None
    cells: Any = None
    groups: Any = None
    sample_weight: Any = None
    max_weight: float | None = None
    baseline: Any = None
    class_prior: Any = None
    limits: Any = ()
    within: Any = None
    scenarios: Any = None
    allow_overlap: bool = False
    #: The actions allowed on each row, as a mask in the order of the actions.
    available: Any = None
    #: Which of max_cost, min_cost and max_weight are only the most extreme values seen.
    observed: tuple[str, ...] = ()

    #: The options that may hold one entry for each row.
    PER_ROW = (
        "costs",
        "conditional_costs",
        "cells",
        "groups",
        "sample_weight",
        "baseline",
        "within",
        "available",
    )

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        """The options among a call's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        error_probability(self.confidence, self.n_candidates, self.method)
        read_limits(self.limits)
        if self.scenarios is not None and not (
            isinstance(self.scenarios, Mapping)
            and all(
                isinstance(n, str) and not isinstance(m, str | Real | None)
                for n, m in self.scenarios.items()
            )
        ):
            raise TypeError('scenarios must name each cost matrix in text: {"harsh": matrix}.')
        sources = ("surrogate_regret", "conditional_costs", "reference")
        given = [name for name in sources if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"Give one source of the regret, not both {given[0]} and {given[1]}.")
        if self.reference_regret is not None and self.reference is None:
            raise ValueError("reference_regret needs the reference that it speaks of.")
        for name in ("max_cost", "min_cost", "max_weight"):
            _check_number(name, getattr(self, name), -np.inf)
        for name in ("surrogate_regret", "reference_regret"):
            value = getattr(self, name)
            for regret in value.values() if isinstance(value, Mapping) else [value]:
                _check_number(name, regret, 0.0)

    @property
    def error(self) -> float:
        """The chance that one bound of the certificate may fail."""
        return error_probability(self.confidence, self.n_candidates, self.method)

    @property
    def states_regret(self) -> bool:
        """Whether the user vouches for something that only a surrogate can use."""
        stated = self.surrogate_regret, self.conditional_costs, self.reference_regret
        return any(value is not None for value in stated)

    def per_row(self) -> dict[str, Any]:
        """The options that were given as arrays over rows."""
        values = {name: getattr(self, name) for name in self.PER_ROW}
        return {name: v for name, v in values.items() if is_column(v)}

    def check_rows(self, **data: Any) -> None:
        """Refuse an option over rows whose length or index is not that of the data."""
        for name, values in self.per_row().items():
            check_same_rows(values, name, **data)

    def take(self, rows: np.ndarray) -> Options:
        """The options, for some of the rows."""
        return replace(
            self, **{n: take_rows(indexable(v)[0], rows) for n, v in self.per_row().items()}
        )

    def regret_for(self, name: str, phi: Any) -> float | None:
        """A stated regret, which may be a dict with one for each φ."""
        value = getattr(self, name)
        if not isinstance(value, Mapping):
            return None if value is None else float(value)
        if phi not in value:
            raise ValueError(f"{name} has no entry for phi={phi!r}.")
        return float(value[phi])


def refuse_subgroups(groups: Any) -> None:
    """Raise for a few large groups, which are kinds of rows and not independent units."""
    if groups is None:
        return
    names, codes = read_column(groups, "groups")
    if len(names) < _FEWEST_GROUPS and len(codes) >= MANY_ROWS * len(names):
        raise ValueError(
            f"groups has only {len(names)} values, {plain(names)}, so they look like subgroups. It "
            "must name each row's independent unit, such as a patient, and so few units bound next "
            "to nothing. For subgroups, pass within= instead."
        )


def is_model(value: Any) -> bool:
    """Whether an option holds something that decides, as opposed to its decisions."""
    return callable(getattr(value, "predict", None))


def is_column(value: Any) -> bool:
    """Whether an option holds an entry for each row, and not one value, a function or a model."""
    is_array = isinstance(value, Sized) or hasattr(value, "__array__")
    return is_array and not (np.isscalar(value) or is_model(value))


def _check_number(name: str, value: Any, least: float) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) < np.inf):
        kind = "a finite number" if least < 0 else "a finite number, at least 0"
        raise ValueError(f"{name} must be {kind}; got {value!r}.")
