"""The verdict and the rule in plain words. All of it is text: escape it before marking it up."""

from collections.abc import Sequence
from typing import Literal

from otr_core.basics.estimate import Interval
from otr_core.basics.rounding import decimals_for, plain
from otr_core.rules.outcome import Scale
from otr_core.rules.rule import Rule
from otr_core.rules.verdict import Verdict

Tone = Literal["good", "warning", "serious"]

PROCEDURE_NOTE = (
    "Each person was advised by a rule that had not seen them. Those rules learned from fewer "
    "people than the final one, which should do at least a little better."
)


def amount(value: float, scale: Scale, precision: float | None = None) -> str:
    """An outcome or a gain, with the digits that `precision` earns; yes/no is "so many in 100"."""
    unit = 100 if scale.kind == "probability" else 1
    return _number(unit * value, precision and unit * precision) + " in 100" * (unit == 100)


def with_interval(found: Interval, scale: Scale) -> str:
    """Such as "3.4 (95% interval 2.4 to 4.5)"."""
    unit = 100 if scale.kind == "probability" else 1
    low, high = (_number(unit * end, unit * found.se) for end in (found.low, found.high))
    return f"{amount(found.estimate, scale, found.se)} (95% interval {low} to {high})"


def _number(value: float, precision: float | None) -> str:
    if not precision or precision < 1e-9:
        return plain(value)
    decimals = decimals_for(precision)
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"


def tone(rule: Rule) -> Tone:
    """The colour of a rule's headline."""
    serious = any(caution.severity == "serious" for caution in rule.cautions)
    return "serious" if serious else verdict_tone(rule.verdict)


def verdict_tone(verdict: Verdict | None) -> Tone:
    if verdict and not verdict.causal:
        return "serious"
    return "good" if verdict and verdict.verdict == "personalize" else "warning"


def verdict_sentences(rule: Rule, with_level: bool = True) -> list[str]:
    """What follows `rule.headline`: the gains and, `with_level`, the average outcome."""
    verdict, scale = rule.verdict, rule.scale
    if verdict is None and rule.method == "single_arm":
        return ["Everyone gets the choice that did best on average, if it is open to them."]
    if verdict is None:
        return ["Nothing shows whether this rule does better than another."]
    if not verdict.causal:
        serious = [caution.message for caution in rule.cautions if caution.severity == "serious"]
        return [*serious, "Do not act on this rule."]
    best = f"“{verdict.best_arm}” for everyone"
    if any(stage.seat_prices.any() for stage in rule.stages):
        best = f"“{verdict.best_arm}” for as many as possible, with scarce seats filled by lottery"
    elif any(stage.bars for stage in rule.stages):
        best += " to whom it is open"
    net = ", net of any costs," * any((s.prices - s.seat_prices).any() for s in rule.stages)
    over_current = with_interval(verdict.gain_over_current, scale)
    gains = (
        f"On {verdict.held_out:,} held-out people, the rule's gain{net} over {best} was "
        f"{with_interval(verdict.gain_over_best_arm, scale)}, and over current practice "
        f"{over_current}."
    )
    if not verdict.gain_over_best_arm.se:
        gains = (
            f"On {verdict.held_out:,} held-out people, the rule came down to {best}. Its gain{net} "
            f"over current practice was {over_current}."
        )
    level = (
        f"Under the rule, “{scale.name}” averaged {with_interval(verdict.rule, scale)}; "
        f"{scale.better} is better, and a positive gain is an improvement."
    )
    sentences = [gains, level] if with_level else [gains]
    if verdict.verdict == "personalize":
        return sentences
    if verdict.gain_over_best_arm.low > 0:
        unbeaten = [arm for arm, gain in verdict.gains.items() if gain.low <= 0]
        sentences.append(f"It did not clearly beat {_either(unbeaten)} for everyone.")
    choice = f"On this evidence, prefer {best}."
    if verdict.rivals:
        choice = (
            f"On average, {best} did best, but not clearly better than {_either(verdict.rivals)}"
            f"{', given how many were compared' * (len(verdict.gains) > 2)}; "
            "cost, risk or preference may decide between them."
        )
    detectable = amount(verdict.detectable_gain, scale, verdict.detectable_gain / 3)
    return [
        *sentences,
        f"{choice} A gain of about {detectable} from personalizing would probably have shown; a "
        "smaller one may exist.",
    ]


def _either(arms: Sequence[str]) -> str:
    shown = [f"“{arm}”" for arm in arms[:3]]
    return " or ".join(shown + [f"{len(arms) - 3} more"] * (len(arms) > 3))
