"""The dean's page: what these seats buy, what more would, and who gets them."""

import datetime
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.estimate import Interval
from otr_core.basics.rounding import plain
from otr_core.basics.spec import Label
from otr_core.basics.templates import template
from otr_core.evidence.seats import MORE_SEATS, Forecast, Promise, promise
from otr_core.findings import LEAST_COUNT
from otr_core.report.disclosure import WITHHELD, is_small, withheld
from otr_core.report.sentences import amount, tone
from otr_core.rules.advice import DISCLAIMER
from otr_core.rules.allocation import Allocation
from otr_core.rules.offer import Offer
from otr_core.rules.rule import Rule
from otr_core.steps.running import Tables

POOLED = "(smaller groups)"


class DeansPage:
    """Only a fit that is still at hand has the held-out people behind the tested figures."""

    def __init__(self, source: Rule | Fit, found: Allocation) -> None:
        self.rule, self.found = source.rule if isinstance(source, Fit) else source, found
        self.seating, self.people = found.seating, len(found.seating.values)
        if self.people < LEAST_COUNT:
            raise InputError(f"The dean's page needs a cohort of at least {LEAST_COUNT} people.")
        self.forecast = Forecast(found, abs(self.rule.scale.factor))
        self.promise: Promise | None = None
        self.untested = "A saved rule does not hold the past cases that would test these seats."
        if isinstance(source, Fit):
            self.untested = "This fit has no held-out test of one decision."
            if source.evaluation is not None and len(self.rule.stages) == 1:
                try:
                    self.promise = promise(source.evaluation, found)
                except InputError:
                    self.untested = "These limits could not be applied to the past cases."

    def _repr_html_(self) -> str:
        return self.html()

    def summary(self) -> dict[str, Any]:
        """JSON-ready totals for the cohort; docs/programs.md lists the keys."""
        forecast, tested = self.forecast, self.promise and self.promise._asdict()
        summary = {
            "people": self.people,
            "tested": tested,
            "expected_gain": forecast.total(self.seating.draw.chances),
            "expected_over_risk_first": forecast.over_risk_first(),
            "ten_more_seats": forecast.more_seats(),
            "price_of_shares": forecast.price_of_shares(),
            "price_of_lottery": forecast.price_of_lottery(),
        }
        return msgspec.json.decode(msgspec.json.encode(summary, enc_hook=np.generic.item))

    def html(self, rule_name: str = "", whole: bool = True) -> str:
        """A file that prints on one page; or a fragment, which pages/views/desk.css styles."""
        return template(__package__, "dean.html").render(
            page=self,
            whole=whole,
            rule_name=rule_name,
            is_causal=tone(self.rule) != "serious",
            disclaimer=DISCLAIMER,
            today=datetime.date.today(),
        )

    def unit(self, is_loss: bool = False) -> str:
        """What a total counts."""
        scale = self.rule.scale
        is_more = (scale.better == "higher") != is_loss
        if scale.kind == "probability":
            return f"{'more' if is_more else 'fewer'} people with “{scale.name}”"
        return f"{'more' if is_more else 'less'} “{scale.name}” in total"

    def headline(self) -> str:
        if self.promise is None:
            expected = self._total(self.forecast.total(self.seating.draw.chances))
            return f"With these seats, the rule expects {expected} {self.unit()} than with none"
        gain = self.promise.over_current
        if is_loss := gain.estimate < 0:
            gain = Interval(-gain.estimate, gain.se, -gain.high, -gain.low)
        return (
            f"With these seats, about {self._total(gain.estimate)} {self.unit(is_loss)} "
            f"({self._span(gain)}) than by today's practice"
        )

    def evidence(self) -> list[str]:
        if (tested := self.promise) is None:
            return [
                f"It expects {self._total(self.forecast.over_risk_first())} of them from choosing "
                "by benefit rather than serving the highest risk first.",
                f"These are predictions, and may be too hopeful. {self.untested}",
            ]
        risk, nothing = tested.over_risk_first, tested.over_nothing
        reference = self.seating.programs.arms[self.seating.reference]
        doubt = " An interval that reaches 0 leaves that gain unproven."
        return [
            f"Against serving the highest risk first, one seat each, the gain is "
            f"{self._total(risk.estimate)} "
            f"({self._span(risk)}). Against “{reference}” for everyone, it is "
            f"{self._total(nothing.estimate)} ({self._span(nothing)}).",
            "The ranges are 95% intervals, from seating past cases that the rule had not seen. "
            "They hold if this cohort is like those. Today's practice is what they really got, "
            "whatever seats that took."
            + (doubt if min(risk.low, nothing.low, tested.over_current.low) <= 0 else ""),
        ]

    def seats(self) -> pd.DataFrame:
        seating, more, rows = self.seating, self.forecast.more_seats(), []
        offer, named = seating.offer, seating.programs.named
        stated = {named(label, "seats")[0]: count for label, count in offer.seats.items()}
        for name, arms in seating.scarce.items():
            filled = int(arms[seating.draw.arm].sum())
            is_telling = (
                filled != stated.get(name) and is_small([filled, self.people - filled]).any()
            )
            rows.append(
                (
                    name,
                    f"{stated[name]:,.0f}" if name in stated else "No limit",
                    WITHHELD if is_telling else f"{filled:,}",
                    plain(round(more[name], 6), 2) if name in more else "",
                )
            )
        last = f"Expected gain from {MORE_SEATS} more seats"
        return pd.DataFrame(rows, columns=["Program", "Seats", "Filled", last])

    def groups(self) -> pd.DataFrame | None:
        """Seats and expected gain by the offer's group, with no small count or rare name."""
        if (groups := self.seating.groups) is None:
            return None
        labels, code = _pooled(list(groups.categories), groups.codes.astype(np.int64))
        arm, sizes = self.seating.draw.arm, np.bincount(code)
        columns = [(str(self.seating.offer.group), labels), ("People", [f"{n:,}" for n in sizes])]
        for name, arms in self.seating.scarce.items():
            seated = np.bincount(code[arms[arm]], minlength=len(labels))
            hidden = withheld(np.c_[seated, sizes - seated]).any(1)
            shares = seated / max(seated.sum(), 1)
            cells = [
                f"{count:,} ({share:.0%})" for count, share in zip(seated, shares, strict=True)
            ]
            columns.append((f"Seats in {name}", np.where(hidden, WITHHELD, cells).tolist()))
        gains = np.bincount(code, (self.seating.draw.chances * self.forecast.benefits).sum(1))
        columns.append(("Expected gain", list(map(self._total, gains))))
        return pd.concat([pd.Series(cells, name=name) for name, cells in columns], axis=1)

    def terms(self) -> list[str]:
        offer, verdict, lines = self.seating.offer, self.rule.verdict, []
        if offer.budget is not None:
            money = self.seating.programs.summed(offer.money, "money")[self.seating.draw.arm].sum()
            # Rounded, as the exact sum could give a small count of seats away.
            used = round(money / (offer.budget or 1), 1)
            lines.append(f"The seats take about {used:.0%} of a budget of {plain(offer.budget)}.")
        if offer.most_programs is not None:
            lines.append(f"The most programs for one person is {offer.most_programs:.0f}.")
        if offer.least_share:
            lines.append(
                "Keeping the groups' smallest shares of the seats lowers the expected gain by "
                f"{plain(round(self.forecast.price_of_shares(), 6), 2)}."
            )
        if offer.lottery:
            lines.append(
                f"Filling {offer.lottery:.0%} of the seats by lottery lowers the expected gain by "
                f"{plain(round(self.forecast.price_of_lottery(), 6), 2)}."
            )
        if offer.lottery and verdict:
            spread = verdict.current.se * verdict.held_out**0.5
            lines += [
                f"The lottery alone will measure the effect of “{name}” to within about "
                f"{amount(margin, self.rule.scale, margin / 2)}."
                for name, margin in self.forecast.lottery_margins(spread).items()
            ]
        return [*lines, f"Ties go by lottery, with seed {offer.seed:.0f}."]

    def _total(self, value: float) -> str:
        if self.rule.scale.kind == "probability":
            return f"{round(value):,}".replace("-", "−")
        return plain(round(value, 9), 2).replace("-", "−")

    def _span(self, found: Interval) -> str:
        return f"{self._total(found.low)} to {self._total(found.high)}"


def _pooled(labels: list[str], code: Ints) -> tuple[list[str], Ints]:
    """Small groups become one, together with the next smallest if they are still too few."""
    sizes = np.bincount(code, minlength=len(labels))
    pooled = sizes < LEAST_COUNT
    if is_small(sizes[pooled].sum()):
        pooled[np.where(pooled, np.inf, sizes).argmin()] = True
    kept = [label for label, is_pooled in zip(labels, pooled, strict=True) if not is_pooled]
    number = np.where(pooled, len(kept), (~pooled).cumsum() - 1)
    return [*kept, POOLED] if sizes[pooled].any() else kept, number[code]


def deans_page(
    source: Rule | Fit, people: Tables, seats: Mapping[Label, int], **terms: Any
) -> DeansPage:
    """For the list that `allocate` gives on the same terms. `source` is a result, or a rule."""
    rule = source.rule if isinstance(source, Fit) else source
    return DeansPage(source, rule.allocation(people, Offer(dict(seats), **terms)))
