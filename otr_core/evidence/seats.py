"""What a filling of the seats is worth: by the rule's predictions, and on held-out people."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Interval
from otr_core.evidence.evaluation import Evaluation
from otr_core.policy.backward import arm_prices
from otr_core.rules.allocation import Allocation
from otr_core.rules.offer import Offer
from otr_core.rules.seats import Seating, groups_of

MORE_SEATS = 10


class Promise(NamedTuple):
    """Totals for the cohort, in the outcome's units, positive when better, and before costs."""

    over_current: Interval
    over_risk_first: Interval
    over_nothing: Interval  # the reference arm for everyone
    held_out: int


def risk_first(seating: Seating, response: Floats) -> Ints:
    """Each scarce program in turn goes to those with the worst outlook, within the same limits.

    Nobody gets a second seat while others have none. A group's smallest share plays no part.
    """
    programs, net = seating.programs, seating.net
    limits = seating.under(replace(seating.offer, least_share={})).limits
    usage, everyone = limits.usage[0], np.arange(len(net))
    scarce = np.any([np.zeros(net.shape[1], bool), *seating.scarce.values()], axis=0)
    # Whatever is not scarce goes as the rule advises, so that only the seats differ.
    arm = np.where(scarce, np.where(np.isinf(net), -np.inf, -1e300), net).argmax(1)
    worst = np.lexsort((seating.rng(3).random(len(net)), response[:, seating.reference]))
    for arms in seating.scarce.values():
        inside = [at for at, own in enumerate(programs.member.T) if arms[own].all()]
        if inside:
            offered = programs.switched(inside[0], True)[arm]
        else:
            offered = np.where(scarce[arm], -1, arms.argmax())
        can = (offered >= 0) & ~arms[arm] & np.isfinite(net[everyone, offered])
        line = worst[can[worst]]
        line = line[np.argsort(scarce[arm[line]], kind="stable")]
        used = usage[arm].sum(0) + (usage[offered[line]] - usage[arm[line]]).cumsum(0)
        served = line[(used <= limits.room + 1e-9).all(1).cumprod() > 0]
        arm[served] = offered[served]
    return arm


def promise(evaluation: Evaluation, found: Allocation) -> Promise:
    """Each held-out block is seated as the cohort was, by a rule that had not seen it, with seats
    in proportion. It holds for a cohort like those people.
    """
    study, advised, seating = evaluation.study, evaluation.held.stages[0], found.seating
    people, scores = len(seating.values), advised.doubly_robust
    allowed = found.rule.allowed(study.stages[0].rule_x[advised.row])
    values = np.where(allowed, advised.predicted - found.rule.prices, -np.inf)
    groups = None
    if seating.offer.least_share:
        groups = groups_of(study.table.iloc[study.units.row[advised.row]], seating.offer)
    ruled, simple = np.zeros((2, len(scores)))
    for block in np.unique(advised.block):
        rows = np.flatnonzero(advised.block == block)
        own = replace(
            seating,
            offer=seating.offer.scaled(len(rows) / people),
            values=values[rows],
            groups=None if groups is None else groups[rows],
        )
        ruled[rows] = (own.draw.chances * scores[rows]).sum(1)
        simple[rows] = scores[rows, risk_first(own, advised.predicted[rows])]
    stage, units = study.stages[0], study.units.take(advised.row)
    observed = evaluation.current + arm_prices(study, stage)[stage.arm]
    others = observed[advised.row], simple, scores[:, seating.reference]
    current, by_risk, nothing = (
        evaluation.scale.gain(units.mean(ruled - other).rescaled(people)) for other in others
    )
    return Promise(current, by_risk, nothing, len(scores))


@dataclass(frozen=True, eq=False)
class Forecast:
    """The rule's own predictions for the cohort, as totals in the outcome's units."""

    found: Allocation
    factor: float  # outcome units per unit of response, unsigned

    @property
    def benefits(self) -> Floats:
        """(people, arms) over the reference."""
        response = self.found.response
        return self.factor * (response - response[:, [self.found.seating.reference]])

    def total(self, chances: Floats) -> float:
        return float((chances * self.benefits).sum())

    def over_risk_first(self) -> float:
        seating = self.found.seating
        arm = risk_first(seating, self.found.response)
        return self.total(seating.draw.chances - np.eye(len(seating.programs.arms))[arm])

    def change(self, offer: Offer) -> float:
        """What another offer would add, both without a lottery."""
        seating = self.found.seating
        return self.total(seating.under(offer).by_merit.chances - seating.by_merit.chances)

    def more_seats(self) -> dict[str, float]:
        offer, named = self.found.seating.offer, self.found.seating.programs.named
        return {
            named(label, "seats")[0]: self.change(
                replace(offer, seats={**offer.seats, label: count + MORE_SEATS})
            )
            for label, count in offer.seats.items()
        }

    def price_of_shares(self) -> float:
        return self.change(replace(self.found.seating.offer, least_share={}))

    def price_of_lottery(self) -> float:
        seating = self.found.seating
        return self.total(seating.by_merit.chances - seating.draw.chances)

    def lottery_margins(self, spread: float) -> dict[str, float]:
        """The half-width of the 95% interval that the lottery alone gives each program's effect.

        `spread` is the outcome's standard deviation.
        """
        seating, margins = self.found.seating, {}
        for name, arms in seating.scarce.items():
            share, offer = arms[seating.draw.arm].mean(), seating.offer
            information = offer.lottery * len(seating.values) * share * (1 - share)
            if information > 0:
                margins[name] = 1.96 * spread / information**0.5
        return margins
