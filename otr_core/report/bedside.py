"""One person's risks as a patient would be shown them: on both scales, and as so many in 100."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.report.sentences import amount
from otr_core.report.sizes import one_in
from otr_core.rules.outcome import Scale
from otr_core.rules.rule import Rule

MOST_PICTURED = 2  # outcomes, so that the sheet prints on one page
LEAST_RISK = 0.001  # a ratio to less is noise


class Expected(NamedTuple):
    scale: Scale
    values: Floats  # (arms,) on the outcome's scale

    def shown(self, arm: int) -> str:
        value = float(self.values[arm])
        return amount(value, self.scale, 0.01 if self.scale.kind == "probability" else None)


class Icons(NamedTuple):
    outcome: str
    counts: dict[str, int]  # in 100, by arm


def inputs_read(rule: Rule, stage: int) -> list[int]:
    """Further outcomes may read more than the advice does."""
    chosen = rule.stage(stage)
    return list(range(len(chosen.encoder.inputs))) if rule.further else chosen.used


def further_outcomes(rule: Rule, x: Floats) -> list[Expected]:
    """`x` is (1, inputs)."""
    return [Expected(f.scale, f.scale.outcomes(f.model.predict(x)[0])) for f in rule.further]


def icon_arrays(outcomes: list[Expected], arms: dict[str, int]) -> list[Icons]:
    risks = [each for each in outcomes if each.scale.kind == "probability"]
    return [
        Icons(each.scale.name, {name: round(100 * each.values[at]) for name, at in arms.items()})
        for each in risks[:MOST_PICTURED]
    ]


def both_scales(rule: Rule, main: Expected, arms: dict[str, int]) -> str:
    """The first of two arms against the second; empty unless the outcome is a risk."""
    if main.scale.kind != "probability" or len(arms) < 2:
        return ""
    (own, other), risks = arms, main.values[list(arms.values())]
    benefit = float(np.sign(main.scale.factor) * (risks[0] - risks[1]))
    what = f"chance of “{main.scale.name}”"
    if rule.question is not None and rule.question.measure == "survival":
        what, risks = "risk of the event", 1 - risks
    if abs(benefit) < LEAST_RISK:
        return f"“{own}” and “{other}” give about the same {what}."
    sentence = (
        f"With “{own}” in place of “{other}”, about 1 in {one_in(benefit)} such people is "
        f"expected to do {'better' if benefit > 0 else 'worse'}"
    )
    if risks[1] < LEAST_RISK:
        return f"{sentence}."
    return f"{sentence}, and the {what} is {risks[0] / risks[1]:.2f} times as large."
