"""A cohort's seats as the list that an advisor works from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.basics.spec import Spec
from otr_core.rules import advice
from otr_core.rules.offer import Offer
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.rules.seats import Seating, for_seating, groups_of, with_capacity
from otr_core.rules.stage import StageRule


@dataclass(frozen=True, eq=False)
class Allocation:
    """The arrays cover the people whose cells could be read; the table covers everyone."""

    rule: StageRule
    seating: Seating
    response: Floats  # (people, arms)
    table: pd.DataFrame


def allocation(
    rule: StageRule,
    scale: Scale,
    headline: str,
    question: Spec | None,
    people: pd.DataFrame,
    offer: Offer,
) -> Allocation:
    programs = Programs.of(rule.treatment, rule.arms)
    cohort = advice.read_cohort(rule.encoder, people)
    x, unfamiliar = advice.readable(cohort)
    offer, groups = with_capacity(offer, programs, question, len(x)), groups_of(people, offer)
    rule = for_seating(rule, programs, offer)
    _, response, net = advice.checked_decision(rule, x)
    groups = None if groups is None else groups[~cohort.unreadable.any(1)]
    seating = Seating(programs, offer, rule.reference, net, groups)
    (given, chances), everyone = seating.draw, np.arange(len(x))
    columns = {
        "verdict": advice.texts([headline], np.zeros(len(x), np.int64)),
        "recommended": advice.texts(list(rule.arms), given),
        "expected": scale.outcomes(response[everyone, given]),
        **_waiting(seating, abs(scale.factor)),
        "flags": advice.flags(rule, x, unfamiliar),
        "chance": chances[everyone, given],
        **{f"chance: {arm}": chances[:, at] for at, arm in enumerate(rule.arms)},
        "lottery_seed": pd.array(np.full(len(x), int(offer.seed)), "Int64"),
    }
    table = advice.for_everyone(columns, rule.encoder, cohort, people.index)
    return Allocation(rule, seating, response, table)


def _waiting(seating: Seating, factor: float) -> dict[str, Any]:
    """Lines in order of what a seat would add, and by lot among equals.

    There is one per scarce program. Without programs, each person waits for their best arm.
    """
    net, given, programs = seating.net, seating.draw.arm, seating.programs
    everyone, lot = np.arange(len(net)), seating.rng(2).permutation(len(net))
    gains = factor * (net - net[everyone, given][:, None])
    lines: dict[str, Floats] = {}
    for at, name in enumerate(programs.names):
        if any(arms[programs.member[:, at]].all() for arms in seating.scarce.values()):
            lines[name] = np.where(programs.opened_by(at)[given], gains, 0).max(1)
    per_program = bool(lines)
    if not per_program:
        best = gains.argmax(1)
        lines = {arm: np.where(best == at, gains[:, at], 0) for at, arm in enumerate(programs.arms)}
    adds = pd.DataFrame(lines).round(12).iloc[lot]
    places = adds.where(adds > 0).rank(method="first", ascending=False).sort_index()
    nearest = places.fillna(np.inf).to_numpy().argmin(1)
    waits = places.notna().any(axis=1)
    columns = {
        "waiting_for": advice.texts([*lines, ""], np.where(waits, nearest, len(lines))),
        "waiting_place": places.min(axis=1).astype("Int64").array,
        "benefit_forgone": gains.max(1),
    }
    for name in lines if per_program else ():
        columns[f"waiting_place: {name}"] = places[name].astype("Int64").array
    return columns
