"""A stage's decisions as the tables that users read."""

from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns import Table
from otr_core.findings import OpenQuestions
from otr_core.findings.files import TwoReadings
from otr_core.rules.encoder import Coded, Encoder, Input
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.rules.stage import Bar, Decision, StageRule

DISCLAIMER = "This is decision support, not a validated medical device. A person decides."
INTERVAL_NOTE = (
    "A 95% interval is for the average of people with the same prediction; one person's own result "
    "varies far more."
)
UNTRIED = "nobody in this group of the tree got it"


def read_cohort(encoder: Encoder, people: pd.DataFrame | Table) -> Coded:
    """The people to advise. A saved rule's settings are fixed, so a question has no answer here."""
    try:
        return encoder.encode(people, tolerant=True)
    except OpenQuestions as error:
        doubt = error.questions[0].finding
        if not isinstance(doubt, TwoReadings):
            raise
        raise InputError(f"{doubt.statement} {doubt.remedy}") from None


def readable(cohort: Coded) -> tuple[Floats, Bools]:
    """The values of those whose cells could all be read, and which of them are unfamiliar."""
    if not cohort.unreadable.any():
        return cohort.values, cohort.unfamiliar
    who = ~cohort.unreadable.any(1)
    return cohort.values[who], cohort.unfamiliar[who]


def for_everyone(
    columns: dict[str, Any], encoder: Encoder, cohort: Coded, index: pd.Index
) -> pd.DataFrame:
    """From the advice for the readable people to a row for each person, blank for the others."""
    if not cohort.unreadable.any():
        return pd.DataFrame(columns, index, copy=False)
    skipped = cohort.unreadable.any(1)
    advised = pd.DataFrame(columns, np.flatnonzero(~skipped))
    table = advised.reindex(range(len(index)))
    for name, kind in advised.dtypes.items():
        if kind in ("str", bool):
            table[name] = advised[name].reindex(
                table.index, fill_value="" if kind == "str" else False
            )
    causes = zip(encoder.inputs, cohort.unreadable.T, strict=True)
    raised = [(f"no advice: {column.title} cannot be read", who) for column, who in causes]
    table["flags"] += _joined(raised, len(index))
    return table.set_axis(index)


def expectations(rule: StageRule, scale: Scale, people: pd.DataFrame) -> pd.DataFrame:
    cohort = read_cohort(rule.encoder, people)
    expected = np.full((len(people), len(rule.arms)), np.nan)
    expected[~cohort.unreadable.any(1)] = scale.outcomes(rule.model.predict(readable(cohort)[0]))
    return pd.DataFrame(expected, people.index, list(rule.arms))


def recommendations(
    rule: StageRule, scale: Scale, headline: str, people: pd.DataFrame
) -> pd.DataFrame:
    cohort = read_cohort(rule.encoder, people)
    x, unfamiliar = readable(cohort)
    decision = checked_decision(rule, x)
    rivals = decision.net.copy()
    rivals[np.arange(len(x)), decision.arm] = -np.inf
    rival = rivals.argmax(1)
    alone = np.isinf(rivals[np.arange(len(x)), rival])
    lead = _lead(rule, scale, decision, np.arange(len(x)), rival, alone)
    expected = scale.outcomes(decision.response)
    columns = {
        "verdict": texts([headline], np.zeros(len(x), np.int64)),
        "recommended": texts(list(rule.arms), decision.arm),
        "next_best": texts([*rule.arms, ""], np.where(alone, len(rule.arms), rival)),
        **lead,
        **{f"expected: {arm}": expected[:, index] for index, arm in enumerate(rule.arms)},
        "flags": flags(rule, x, unfamiliar),
    }
    return for_everyone(columns, rule.encoder, cohort, people.index)


def options(rule: StageRule, scale: Scale, x: Floats) -> pd.DataFrame:
    """`x` is one coded person, (1, inputs)."""
    decision, arms = checked_decision(rule, x), np.arange(len(rule.arms))
    chosen, closed = arms == decision.arm[0], np.isinf(decision.net[0])
    reasons = {bar.arm: bar.reason for bar in rule.bars if rule.encoder.meets(bar.when, x)[0]}
    columns = {
        "recommended": chosen,
        "expected": scale.outcomes(decision.response[0]),
        **_lead(rule, scale, decision, np.zeros_like(arms), arms, chosen | closed),
        "closed_because": [
            reasons.get(arm, UNTRIED) if closed[arm] else "" for arm in arms.tolist()
        ],
    }
    return pd.DataFrame(columns, pd.Index(rule.arms, name="arm"))


def beside(people: pd.DataFrame, advice: pd.DataFrame) -> pd.DataFrame:
    """The advice, then the people's own columns; one that shares a name is marked as theirs."""
    clashes = {name: f"{name} (your file)" for name in people.columns if name in advice.columns}
    return pd.concat([advice, people.rename(columns=clashes)], axis=1)


def checked_decision(rule: StageRule, x: Floats) -> Decision:
    with np.errstate(all="ignore"):
        decision = rule.decide(x)
    if not np.isfinite(decision.response).all():
        raise InputError("A person's values are too extreme for this rule to work with.")
    return decision


def texts(choices: list[str], index: Ints) -> pd.api.extensions.ExtensionArray:
    return pd.array(choices, dtype=str).take(index)


def after_prices(rule: StageRule) -> str:
    """To follow a comparison of arms that is not just of their expected outcomes."""
    counted = ["costs"] if np.ptp(rule.prices - rule.seat_prices) > 0 else []
    if rule.seat_prices.any():
        counted.append("scarce seats")
    return f", allowing for {' and '.join(counted)}" if counted else ""


def unfamiliar_flag(column: Input) -> str:
    if column.is_category:
        return f"{column.title} is a category not learned from, and is treated as blank"
    return f"{column.title} is outside the training range ({column.span})"


def blank_flag(column: Input) -> str:
    never = "" if column.blank_share else ", which it never was in training"
    return f"{column.title} is blank{never}"


def bar_flag(rule: StageRule, bar: Bar) -> str:
    return f"{rule.arms[bar.arm]} is ruled out: {bar.reason}"


def flags(rule: StageRule, x: Floats, unfamiliar: Bools) -> pd.api.extensions.ExtensionArray:
    """Per person, everything that calls for care, as one text."""
    raised: list[tuple[str, Bools]] = []
    used = set(rule.used)
    for index, column in enumerate(rule.encoder.inputs):
        raised.append((unfamiliar_flag(column), unfamiliar[:, index]))
        if index in used and not column.blank_share:
            blank = np.isnan(x[:, index]) & ~unfamiliar[:, index]
            raised.append((blank_flag(column), blank))
    for bar in Programs.of(rule.treatment, rule.arms).briefly(rule.bars):
        raised.append((bar_flag(rule, bar), rule.encoder.meets(bar.when, x)))
    return _joined(raised, len(x))


def _joined(raised: list[tuple[str, Bools]], people: int) -> pd.api.extensions.ExtensionArray:
    """People with the same flags share one text, so that a million cost little."""
    joined, choice = [""], np.zeros(people, np.int64)
    for message, who in raised:
        before, inverse = np.unique(choice[who], return_inverse=True)
        choice[who] = len(joined) + inverse
        joined += [f"{joined[old]}; {message}" if old else message for old in before]
    return texts(joined, choice)


def _lead(
    rule: StageRule, scale: Scale, decision: Decision, person: Ints, rival: Ints, skip: Bools
) -> dict[str, np.ndarray]:
    """The chosen arm's advantage over a rival, net of prices, in the outcome's units."""
    chosen = decision.arm[person]
    predicted = decision.response[person, chosen] - decision.response[person, rival]
    low = high = np.full(len(person), np.nan)
    if rule.calibration is not None:
        low, high = rule.calibration.interval(chosen, rival, predicted)
    price = np.where(skip, np.nan, rule.prices[chosen] - rule.prices[rival])
    bound = np.inf if scale.kind == "number" else 1.0
    lead, low, high = (
        abs(scale.factor) * (np.clip(gap, -bound, bound) - price) for gap in (predicted, low, high)
    )
    return {"advantage": lead, "advantage_low": low, "advantage_high": high, "too_close": low <= 0}
