"""What there is to hand out to a cohort, and on what terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label


@dataclass(frozen=True)
class Offer:
    """Seats and money are keyed by a program or an arm. docs/programs.md describes each field."""

    seats: Mapping[Label, int] = field(default_factory=dict)
    money: Mapping[str, float] = field(default_factory=dict)  # what one seat costs
    budget: float | None = None
    most_programs: int | None = None  # for one person
    group: str | None = None  # a column of the cohort
    least_share: Mapping[Label, float] = field(default_factory=dict)  # of each program's seats
    lottery: float = 0.0  # the share of the seats that is filled at random
    seed: int = 0

    def __post_init__(self) -> None:
        for label, count in self.seats.items():
            _require(count, f"The seats in “{label}”", whole=True)
        for label, amount in self.money.items():
            _require(amount, f"The money for a seat in “{label}”")
        for label, share in self.least_share.items():
            _require(share, f"The smallest share for “{label}”", most=1)
        _require(self.budget or 0, "The budget")
        _require(self.most_programs or 0, "The most programs per person", whole=True)
        _require(self.lottery, "The share filled by lottery", most=1)
        _require(self.seed, "The lottery's seed", whole=True)
        if self.budget is not None and not any(self.money.values()):
            raise InputError("A budget needs the money that a seat costs, in at least one program.")
        if self.least_share and (self.group is None or not (self.seats or self.money)):
            raise InputError("A smallest share needs the column of the groups, and some seats.")
        if sum(self.least_share.values()) > 1 + 1e-9:
            raise InputError("The groups' smallest shares add up to more than all of the seats.")

    def scaled(self, factor: float) -> "Offer":
        """For a cohort that is `factor` times as large."""
        seats = {label: round(count * factor) for label, count in self.seats.items()}
        return replace(self, seats=seats, budget=self.budget and self.budget * factor)


def _require(value: object, what: str, whole: bool = False, most: float = np.inf) -> None:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (np.isfinite(number) and 0 <= number <= most) or (whole and number % 1):
        span = "0 or more" if np.isinf(most) else f"from 0 to {most:g}"
        raise InputError(f"{what} must be a {'whole number' if whole else 'number'}, {span}.")
