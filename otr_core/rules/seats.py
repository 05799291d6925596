"""Fills a cohort's seats for the most total benefit, within every limit of an `Offer`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, Ints, one_hot
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.columns import as_labels, find_column, match_labels
from otr_core.findings.words import listed
from otr_core.rules.assignment import Limits, best_assignment, distinct_rows
from otr_core.rules.lottery import Draw, shuffled
from otr_core.rules.offer import Offer
from otr_core.rules.programs import Programs
from otr_core.rules.stage import StageRule

BLANK_GROUP = "(blank)"


@dataclass(frozen=True, eq=False)
class Seating:
    programs: Programs
    offer: Offer
    reference: int
    values: Floats  # (people, arms) the expected response less costs, −∞ where closed
    groups: pd.Categorical | None = None  # (people,) by the offer's column

    @cached_property
    def net(self) -> Floats:
        """Without the arms that are too many programs for one person."""
        most = self.offer.most_programs
        if most is None:
            return self.values
        if not self.programs.names:
            raise InputError("`most_programs` is for a rule with several treatment columns.")
        net = np.where(self.programs.member.sum(1) <= most, self.values, -np.inf)
        if np.isinf(net).all(1).any():
            raise InputError(f"For some people, no arm with at most {most} programs is open.")
        return net

    @cached_property
    def scarce(self) -> dict[str, Bools]:
        """What has seats or costs money, each with the (arms,) that count toward it."""
        named = [self.programs.named(label, "seats") for label in self.offer.seats]
        return dict(named + [self.programs.named(label, "money") for label in self.offer.money])

    @cached_property
    def limits(self) -> Limits:
        offer, people = self.offer, len(self.values)
        usage = self.programs.counted(offer.seats, "seats").astype(float)
        room = np.array([*offer.seats.values()], float)
        if usage.any(1).all() and room.sum() < people:
            raise InputError(
                f"There are {room.sum():,.0f} seats for {people:,} people. Leave one arm unlimited."
            )
        if offer.budget is not None:
            usage = np.c_[usage, self.programs.summed(offer.money, "money")]
            room = np.r_[room, offer.budget]
        # Group 0 is everyone who is promised nothing. Each seat that is filled owes a group its
        # share of a seat, and one that goes to the group pays a whole seat back.
        shares = np.array([*offer.least_share.values()], float)
        owed = shares - np.eye(len(shares) + 1)[:, 1:]
        fair = [owed[:, None, :] * arms[:, None] for arms in self.scarce.values()]
        whole = np.concatenate([np.tile(usage, (len(owed), 1, 1)), *fair], axis=2)
        return Limits(whole, np.r_[room, np.zeros(whole.shape[2] - len(room))], self._promised())

    @cached_property
    def by_merit(self) -> Draw:
        """The best filling, with ties drawn by lot."""
        arm, tie = best_assignment(self.net, self.limits, self.reference)
        return shuffled(Draw(arm, one_hot(arm, self.net.shape[1])), tie, 1, self.rng(0))

    @cached_property
    def draw(self) -> Draw:
        """The same after the offer's lottery, among people to whom the same arms are open."""
        if not self.offer.lottery or not len(self.net):
            return self.by_merit
        pool = distinct_rows(np.c_[self.limits.group, np.isfinite(self.net)])[1]
        return shuffled(self.by_merit, pool, self.offer.lottery, self.rng(1))

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([int(self.offer.seed), purpose])

    def under(self, offer: Offer) -> "Seating":
        return replace(self, offer=offer)

    def _promised(self) -> Ints:
        if self.groups is None or not self.offer.least_share:
            return np.zeros(len(self.values), np.int64)
        known, labels = list(self.groups.categories), list(map(str, self.offer.least_share))
        found = match_labels(labels, known)
        if (found < 0).any():
            raise InputError(
                f"Nobody's “{self.offer.group}” is “{labels[found.argmin()]}”. The groups are "
                f"{listed(known)}."
            )
        number = np.zeros(len(known), np.int64)
        number[found] = 1 + np.arange(len(found))
        return number[self.groups.codes]


def groups_of(people: pd.DataFrame, offer: Offer) -> pd.Categorical | None:
    if offer.group is None:
        return None
    groups = as_labels(find_column(people, offer.group))
    if groups.isna().any():
        groups = groups.set_categories(list(dict.fromkeys([*groups.categories, BLANK_GROUP])))
        return groups.fillna(BLANK_GROUP)
    return groups


def with_capacity(offer: Offer, programs: Programs, question: Spec | None, people: int) -> Offer:
    """A program's capacity becomes its seats, unless the offer states them."""
    stated = {programs.named(label, "seats")[0] for label in offer.seats}
    seats = dict(offer.seats)
    for label, share in question.capacity.items() if question and programs.names else ():
        if share < 1 and (name := programs.named(label, "capacity")[0]) not in stated:
            seats[name] = int(share * people + 1e-9)
    return replace(offer, seats=seats)


def for_seating(rule: StageRule, programs: Programs, offer: Offer) -> StageRule:
    """The rule without the capacity prices that hard seats replace.

    Release 0.1.0 barred only the arm with a program alone; here the bar covers its combinations.
    """
    seated = programs.counted(offer.seats, "seats").any(1)
    bars = list(rule.bars)
    for bar in (bar for bar in rule.bars if not bar.learned and programs.names):
        if programs.arms[bar.arm] in programs.names:
            arms = np.flatnonzero(programs.named(programs.arms[bar.arm], "forbid")[1]).tolist()
            bars += [wider for arm in arms if (wider := structs.replace(bar, arm=arm)) not in bars]
    if programs.names and (seated | ~programs.member.any(1)).all():
        # Holding one combination ahead of the rest would blur what each program adds.
        rule = structs.replace(rule, model=structs.replace(rule.model, lead=None))
    replaced = np.where(seated, rule.seat_prices, 0)
    return structs.replace(
        rule, prices=rule.prices - replaced, seat_prices=rule.seat_prices - replaced, bars=(*bars,)
    )
