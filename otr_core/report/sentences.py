"""The verdict and the rule in plain words. All of it is text: escape it before marking it up."""

from collections.abc import Sequence
from typing import Literal

from otr_core.basics.estimate import Interval
from otr_core.basics.rounding import decimals_for, plain
from otr_core.rules.outcome import Scale
from otr_core.rules.rule import Rule
from otr_core.rules.verdict import Verdict

Tone = Literal["good", "info", "warning", "serious"]

PROCEDURE_NOTE = (
    "Each person was advised by a rule that had not seen them. Those rules learned from fewer "
    "people than the final one, which should do at least a little better."
)
NOT_RANDOMIZED = (
    "The arms were not assigned at random, so this holds only if the covariates include all that "
    "swayed both the treatment and the outcome."
)


def amount(value: float, scale: Scale, precision: float | None = None) -> str:
    """An outcome or a gain, with the digits that `precision` earns; yes/no is "so many in 100"."""
    unit = 100 if scale.kind == "probability" else 1
    return _number(unit * value, precision and unit * precision) + (
        " in 100" if unit == 100 else ""
    )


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


def tone(rule: Rule, is_checked: bool = False) -> Tone:
    """The colour of a rule's headline."""
    serious = any(caution.severity == "serious" for caution in rule.cautions)
    if rule.harms and not serious:
        return "warning"
    return "serious" if serious else verdict_tone(rule.verdict, is_checked)


def verdict_tone(verdict: Verdict | None, is_checked: bool = False) -> Tone:
    """Without randomization, good news is green only beside its checks, which a rule file lacks."""
    if verdict and not verdict.causal:
        return "serious"
    if verdict and verdict.is_good_news:
        return "good" if verdict.randomized or is_checked else "info"
    return "info" if verdict and verdict.advice else "warning"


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
        best = f"“{verdict.best_arm}” for as many as possible (scarce seats filled by lottery)"
    elif any(stage.bars for stage in rule.stages):
        best += " to whom it is open"
    has_costs = any((stage.prices - stage.seat_prices).any() for stage in rule.stages)
    gain = "gain, net of any costs," if has_costs else "gain"
    tested = f"On {verdict.held_out:,} held-out people, "
    if verdict.gain_over_best_arm.se:
        over_best = with_interval(verdict.gain_over_best_arm, scale)
        whose = "a personalized rule's" if verdict.advice == "one_arm" else "the rule's"
        sentences = [f"{tested}{whose} {gain} over {best} was {over_best}."]
    else:
        sentences = [f"{tested}a personalized rule came down to {best}."]
    if verdict.advice == "one_arm" and has_costs:
        sentences.append("The choice allows for the costs or the smallest benefit that were set.")
    if verdict.advice != "one_arm":
        if not verdict.randomized:  # a trial's allocation is nobody's practice
            over_current = with_interval(verdict.gain_over_current, scale)
            sentences.append(f"Its {gain} over current practice was {over_current}.")
        if with_level:
            sentences.append(
                f"Under the rule, “{scale.name}” averaged {with_interval(verdict.rule, scale)}; "
                f"{scale.better} is better, and a positive gain is an improvement."
            )
    return [*sentences, *_what_follows(verdict, scale, best)]


def _what_follows(verdict: Verdict, scale: Scale, best: str) -> list[str]:
    if verdict.verdict == "personalize":
        if verdict.gain_over_best_arm.low > 0:
            return []
        return [
            "That each single choice is worse for some people is proven by a sharper test, which "
            "weighs people by their predicted gain. How much is gained on average is less sure."
        ]
    if verdict.evidence == "likely":
        advice = "Following the rule is the better bet."
        if verdict.advice == "one_arm":
            advice = f"As you require proof, the advice is {best}."
        return [f"{advice} Roughly {verdict.more_people:,} more people would settle it."]
    detectable = amount(verdict.detectable_gain, scale, verdict.detectable_gain / 3)
    sentences = [
        f"A gain of about {detectable} from personalizing would probably have shown; one of half "
        "that size would take four times as many people."
    ]
    if verdict.rivals and verdict.advice != "personalize":
        sentences.append(
            f"“{verdict.best_arm}” is not clearly better than {_either(verdict.rivals)}, so cost, "
            "risk or preference may decide between them. In choosing it, a small arm's lead was "
            "discounted for luck."
        )
    return sentences


def _either(arms: Sequence[str]) -> str:
    shown = [f"“{arm}”" for arm in arms[:3]]
    return " or ".join([*shown, f"{len(arms) - 3} more"] if len(arms) > 3 else shown)
