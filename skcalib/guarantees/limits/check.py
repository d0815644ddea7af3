"""What held-out rows show about one limit, and how that reads."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from skcalib.decisions.limit import Limit
from skcalib.theory.bound import rounded_down, rounded_up
from skcalib.utils.formats import Stored

#: A sentence names at most this many subgroups.
_MOST_NAMED = 5


@dataclass(frozen=True)
class LimitCheck(Stored):
    """What held-out rows show about one limit.

    Attributes
    ----------
    limit : Limit
        The limit.
    rate : float
        The held-out rate: an estimate. NaN if no row met the limit's condition.
    bound : float
        A confidence bound on the true rate: from above for `at_most`, from below for `at_least`.
    holds : bool
        Whether the bound is within the limit. False means "not shown"; see `is_missed`.
    is_grouped, is_weighted : bool
        Whether the rate is that of the average group (of those with a row that meets the limit's
        condition), and whether rows or classes were reweighted.
    n_events, n_rows : int or None
        The plain counts behind the rate, as in "0 of 41".
    rows_needed : int or None
        The fewest such rows (or groups) that could prove the limit, were none of them against it.
    within : str or None
        What the subgroups are called.
    subgroups : dict of label to LimitCheck
        The check in each subgroup that the rows showed. `rate` and its counts are then the worst
        subgroup's, `bound` is the worst bound, and `holds` says that the limit holds in all. The
        confidence is in those two, not in every subgroup's bound at once.
    """

    limit: Limit
    rate: float
    bound: float
    holds: bool
    is_grouped: bool = False
    is_weighted: bool = False
    n_events: int | None = None
    n_rows: int | None = None
    rows_needed: int | None = None
    within: str | None = None
    subgroups: dict[Any, LimitCheck] = field(default_factory=dict, hash=False)

    @classmethod
    def of_subgroups(cls, within: str, subgroups: dict[Any, LimitCheck]) -> LimitCheck:
        """The check that the limit holds in all of these."""
        checks = list(subgroups.values())
        worst = max(checks, key=lambda check: np.nan_to_num(check._excess, nan=-np.inf))
        bound = (max if worst.limit.is_at_most else min)(check.bound for check in checks)
        holds = all(check.holds for check in checks)
        return replace(worst, bound=bound, holds=holds, within=within, subgroups=subgroups)

    def as_shown(self) -> Self:
        """The check of a rule that these rows chose: the limit holds, but nothing tighter."""
        subgroups = {label: check.as_shown() for label, check in self.subgroups.items()}
        return replace(self, bound=self.limit.level, holds=True, subgroups=subgroups)

    @property
    def is_missed(self) -> bool:
        """Whether the held-out rate itself is on the wrong side of the limit."""
        return not self.holds and self._excess > 1e-12

    @property
    def status(self) -> str:
        """One of "met", "missed" and "not proven"."""
        return "met" if self.holds else "missed" if self.is_missed else "not proven"

    @property
    def counted(self) -> str:
        """The held-out rate with its counts."""
        if np.isnan(self.rate):
            return "no such row"
        plainly = " rows, before averaging" * (self.is_grouped or self.is_weighted)
        counts = "" if self.n_rows is None else f" ({self.n_events:,} of {self.n_rows:,}{plainly})"
        return f"{100 * self.rate:.3g}%{counts}"

    @property
    def shortage(self) -> str:
        """How many rows it takes, if no rule could have proven the limit on so few."""
        is_short = self.n_rows is not None and self.n_rows < (self.rows_needed or 0)
        return f" (a proof takes at least {self.rows_needed} such rows)" * is_short

    @property
    def true_rate(self) -> str:
        """What the bound says, as a percentage that is rounded to the safe side."""
        return (rounded_up if self.limit.is_at_most else rounded_down)(100 * self.bound) + "%"

    def to_dict(self) -> dict[str, Any]:
        """Every field as JSON values, with None for a rate that no row measured."""
        return vars(self) | {
            "limit": self.limit.to_dict(),
            "rate": None if np.isnan(self.rate) else self.rate,
            "subgroups": {str(label): each.to_dict() for label, each in self.subgroups.items()},
        }

    def __str__(self) -> str:
        verdict, how = f"Limit {self.status}", basis(self.is_grouped, self.is_weighted)
        if not self.subgroups:
            return f"{verdict}{how}: {self._finding('its rows' if self.is_grouped else 'all rows')}"
        alike = {k: check for k, check in self.subgroups.items() if check.status == self.status}
        label = max(alike, key=lambda k: np.nan_to_num(alike[k]._excess, nan=np.inf))
        share = "all" if len(alike) == len(self.subgroups) else f"{len(alike)} of"
        others = [
            f"where it is {k!r}, with {check.counted}{check.shortage}"
            for k, check in self.subgroups.items()
            if check.status == "not proven" and k != label
        ]
        more = f"; and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
        # A smaller subgroup may have a lower rate and yet the looser bound.
        worst = replace(alike[label], bound=self.bound) if self.holds else alike[label]
        return (
            f"{verdict} in {share} {len(self.subgroups)} subgroups. The worst{how}"
            f"{',' * self.is_weighted} is where {self.within} is {label!r}: "
            f"{worst._finding('its rows')}"
        ) + f" Nothing is proven {'; '.join(others[:_MOST_NAMED])}{more}." * bool(others)

    def _finding(self, rows: str) -> str:
        limit, side = self.limit, "most" if self.limit.is_at_most else "least"
        subject, allowed = limit.subject(rows), f"the limit is at {side} {100 * limit.level:.10g}%"
        if np.isnan(self.rate):
            return f"no held-out row shows what share {subject}{self.shortage}; {allowed}."
        found = f"{self.counted} {subject}, {'but' if self.is_missed else 'and'} {allowed}."
        if self.holds:
            is_tighter = abs(100 * limit.level - float(self.true_rate[:-1])) > 1e-9
            return found + f" The true rate is at {side} {self.true_rate}." * is_tighter
        extreme, shortage = (
            "high" if limit.is_at_most else "low",
            self.shortage * (not self.is_missed),
        )
        return f"{found} The true rate may be as {extreme} as {self.true_rate}{shortage}."

    @property
    def _excess(self) -> float:
        return (self.rate - self.limit.level) * (1 if self.limit.is_at_most else -1)


def basis(is_grouped: bool, is_weighted: bool) -> str:
    """What a mean or a rate is taken over, unless that is plain rows."""
    return " in the average group" * is_grouped + ", as weighted" * is_weighted
