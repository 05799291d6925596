"""The programs that the arms combine, and the settings that name a program or an arm.

They are read from the arms' labels, which every saved rule has.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label
from otr_core.columns import match_labels, yes_no
from otr_core.columns.labels import in_natural_order
from otr_core.findings.words import listed
from otr_core.rules.arms import arm_index
from otr_core.rules.stage import Bar

NO_PROGRAM = "none"
CONTROL_WORDS = ("control", "placebo", "none", "usual", "standard", "untreated", "no ", "obs")


class Capacity(NamedTuple):
    """Largest shares of the people."""

    counted: Bools  # (arms, limits) the arms that count toward each
    share: Floats  # (limits,)

    @property
    def per_arm(self) -> Floats:
        """(arms,) the tightest share that each is under."""
        return np.where(self.counted, self.share, 1).min(1, initial=1)


@dataclass(frozen=True, eq=False)
class Programs:
    """Each treatment column is a program, or one per level, such as "heparin=low".

    A study with one treatment column has none: its arms exclude one another.
    """

    arms: tuple[str, ...]
    names: tuple[str, ...]
    columns: tuple[str, ...]  # of each program
    member: Bools  # (arms, programs)

    @classmethod
    def of(cls, treatment: Sequence[str], arms: Sequence[str]) -> "Programs":
        names, columns, member = [], [], []
        for column, values in _levels(treatment, arms).items():
            levels = in_natural_order(list(dict.fromkeys(values)))
            absent = next(filter(_means_none, levels), None)
            given = [level for level in levels if level != (absent or levels[0])]
            for level in given:
                names.append(column if absent and len(given) == 1 else f"{column}={level}")
                columns.append(column)
                member.append([value == level for value in values])
        table = np.array(member, bool).reshape(len(names), len(arms)).T
        return cls(tuple(arms), tuple(names), tuple(columns), table)

    def named(self, label: Label, setting: str) -> tuple[str, Bools]:
        """A program's or an arm's own spelling, and the (arms,) that it stands for."""
        if (program := self._program(label)) is not None:
            return program
        if self.names and match_labels([str(label)], self.arms)[0] < 0:
            raise InputError(
                f"`{setting}` names “{label}”, which is not an arm or a program. The programs are "
                f"{listed(self.names)}."
            )
        arm = arm_index(label, self.arms, setting)
        return self.arms[arm], np.arange(len(self.arms)) == arm

    def counted(self, labels: Iterable[Label], setting: str) -> Bools:
        """(arms, labels)"""
        found = [self.named(label, setting)[1] for label in labels]
        return np.array(found, bool).reshape(len(found), len(self.arms)).T

    def summed(self, amounts: Mapping[str, float], setting: str) -> Floats:
        """(arms,) the sum over each arm's programs, unless the arm has an amount of its own."""
        totals = np.zeros(len(self.arms))
        for label in sorted(amounts, key=lambda label: self._program(label) is None):
            arms = self.named(label, setting)[1]
            totals[arms] = amounts[label] + (totals[arms] if self._program(label) else 0)
        return totals

    def capacity(self, shares: Mapping[str, float]) -> Capacity:
        counted, share = self.counted(shares, "capacity"), np.array([*shares.values()], float)
        return Capacity(counted[:, share < 1], share[share < 1])

    def switched(self, program: int, on: bool) -> Ints:
        """(arms,) each arm with, or without, the program; −1 where no arm is that combination."""
        wanted = self.member.copy()
        wanted[:, np.array(self.columns) == self.columns[program]] = False
        wanted[:, program] = on
        same = (wanted[:, None] == self.member).all(2)
        return np.where(same.any(1), same.argmax(1), -1)

    def opened_by(self, program: int) -> Bools:
        """(arms, arms) where a seat in it can lead: beside one's programs, or in their place."""
        gained = self.member & ~self.member[:, None]
        return gained[:, :, program] & (gained.sum(2) == 1)

    def pairs(self, program: int) -> tuple[Ints, Ints]:
        """The arms with the program, and the same without it; those with the fewest first."""
        without = self.switched(program, False)
        arms = np.flatnonzero(self.member[:, program] & (without >= 0))
        arms = arms[np.argsort(self.member[arms].sum(1), kind="stable")]
        return arms, without[arms]

    def briefly(self, bars: Sequence[Bar]) -> list[Bar]:
        """Without those on a combination that repeat a bar on one of its programs alone."""
        alone = [bar for bar in bars if self.member[bar.arm].sum() == 1]
        return [
            bar
            for bar in bars
            if bar in alone
            or not any(
                other.reason == bar.reason and self.member[bar.arm] @ self.member[other.arm]
                for other in alone
            )
        ]

    def _program(self, label: Label) -> tuple[str, Bools] | None:
        """A column's name stands for all of its programs."""
        for known in (self.names, self.columns) if self.names else ():
            distinct = list(dict.fromkeys(known))
            if (at := match_labels([str(label)], distinct)[0]) >= 0:
                own = self.member[:, np.array(known) == distinct[at]]
                return distinct[int(at)], own.sum(1) > 0
        return None


def _means_none(level: str) -> bool:
    return level == "0" or yes_no(level) is False or level.casefold().startswith(CONTROL_WORDS)


def _levels(treatment: Sequence[str], arms: Sequence[str]) -> dict[str, list[str]]:
    """Each column's value in each arm. Empty unless every label is a combination of them."""
    if len(treatment) < 2:
        return {}
    names = list(map(re.escape, treatment))
    stated = re.compile(", ".join(f"{name}=(.*?)" for name in names), re.DOTALL)
    joined = re.compile("".join(rf"({name} \+ )?" for name in names))
    rows = []
    for arm in arms:
        if found := joined.fullmatch("" if arm == NO_PROGRAM else f"{arm} + "):
            rows.append(["yes" if part else "no" for part in found.groups()])
        elif found := stated.fullmatch(arm):
            rows.append(list(found.groups()))
        else:
            return {}
    return {column: [row[at] for row in rows] for at, column in enumerate(treatment)}
