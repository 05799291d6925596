"""Each diagnostic in words: its question, one sentence in answer, and what to do next."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd
from msgspec import Struct

from otr_core.evidence.diagnostics import LARGE_GAP, WELL_BALANCED, Diagnostics
from otr_core.findings.evidence import ControlFailed
from otr_core.findings.words import listed

Code = Literal["overlap", "balance", "ranking", "subgroups", "confounding", "negative_control"]
Status = Literal["good", "neutral", "unknown", "untestable", "caution", "failed"]
BADGES: dict[Status, str] = {
    "good": "Fine",
    "neutral": "For information",
    "unknown": "Too little data to tell",
    "untestable": "Cannot be ruled out",
    "caution": "Take care",
    "failed": "Failed",
}
GRAVE = ("caution", "failed")
PARTIAL_VIEW = "See whether any unused column came before the decision: this ignores them."
CONTROL_TITLE = "Do the arms seem to change what they cannot?"
SMALL_BIAS = 0.2  # standard deviations of a negative control
FEWEST_TO_JUDGE = 50  # people in an arm; with fewer, the model of who got what stays flat
NO_ACTION = "Nothing to do."


class Diagnosis(Struct, frozen=True):
    code: Code
    stage: int
    title: str
    status: Status
    sentence: str
    next_step: str
    figures: list[dict[str, Any]]  # the rows of its table

    @property
    def badge(self) -> str:
        return BADGES[self.status]


def in_doubt(stages: Sequence[Diagnostics]) -> list[Diagnosis]:
    """A trial need not have people enough for its checks; any other study must."""
    return [
        diagnosis
        for found in stages
        for diagnosis in diagnose(found)
        if diagnosis.status in GRAVE
        or (diagnosis.status == "unknown" and not found.stage.randomized)
    ]


class Assessment(NamedTuple):
    table: pd.DataFrame
    status: Status
    sentence: str
    next_step: str = NO_ACTION


def diagnose(found: Diagnostics) -> tuple[Diagnosis, ...]:
    """Those that apply to this stage."""
    questions: list[tuple[Code, str, Assessment | None]] = [
        ("overlap", "Did similar people get different arms?", _overlap(found)),
        ("balance", "Are the arms alike after adjusting?", _balance(found)),
        ("ranking", "Do effects differ between people?", _ranking(found)),
        ("subgroups", "Does the benefit differ by group?", _subgroups(found)),
        ("confounding", "Could something unmeasured explain it?", _confounding(found)),
    ]
    made = [_worded(code, found, title, answer) for code, title, answer in questions if answer]
    if not found.index and found.named_control is not None:
        made.append(diagnose_control(found, found.named_control))
    return tuple(made)


def diagnose_control(found: Diagnostics, table: pd.DataFrame) -> Diagnosis:
    """`table` is `found.negative_control(column)`."""
    return _worded("negative_control", found, CONTROL_TITLE, _control(table))


def _worded(code: Code, found: Diagnostics, title: str, answer: Assessment) -> Diagnosis:
    if answer.status == "good" and found.unused_confounders:
        answer = answer._replace(status="neutral", next_step=PARTIAL_VIEW)
    return Diagnosis(code, found.index + 1, title, *answer[1:], answer.table.to_dict("records"))


def _overlap(found: Diagnostics) -> Assessment:
    table = found.overlap.arms.reset_index()
    problem = next((f for f in found.overlap.findings if f.severity != "info"), None)
    if problem is not None and found.overlap.fails:
        remedy = "Find people for whom the choice was open, or run a trial."
        if found.study.spec.population == "everyone":
            remedy = "Ask about those who could have had any of the arms, and fit again."
        return Assessment(table, "failed", problem.message, remedy)
    if problem is not None:
        remedy = "For a firmer answer, ask only about those who could have had any of the arms."
        if found.overlap.trimmed:
            remedy = "Expect wide intervals: a few people carry much of the weight."
        return Assessment(table, "caution", problem.message, remedy)
    if found.overlap.closed:
        sentence = f"Nothing shows what {listed(found.overlap.closed, 6)} does for some people."
        return Assessment(table, "caution", sentence, "The rule does not recommend it to them.")
    if table.people.min() < FEWEST_TO_JUDGE and not found.stage.randomized:
        sentence = "An arm is too small to show whether people of every kind got it."
        return Assessment(table, "unknown", sentence, "Ask who was given it, and why.")
    who = "Among those who can be compared, people" if found.overlap.trimmed else "People"
    return Assessment(table, "good", f"{who} of every kind got each of the arms.")


def _balance(found: Diagnostics) -> Assessment | None:
    if (table := found.balance).empty:
        return None
    worst = table.loc[table.after.idxmax()]
    where = found.stage.encoder.titled(worst.covariate)
    gap = f"the widest gap is {worst.after:.2f} standard deviations, in “{where}”"
    few = found.overlap.arms.effective_size.min() < FEWEST_TO_JUDGE and not found.stage.randomized
    if few and worst.after <= found.tolerated_gap:
        sentence = f"The weights rest on so few people that a small gap may be luck: {gap}."
        return Assessment(table, "unknown", sentence, "Go by the overlap, and by the intervals.")
    if worst.after <= WELL_BALANCED:
        sentence = f"After weighting, the arms are alike in the covariates: {gap}."
        return Assessment(table, "good", sentence)
    if worst.after <= found.tolerated_gap:
        return Assessment(
            table, "good", f"The arms differ no more than in a trial this size: {gap}."
        )
    remedy = "The result leans on the outcome model here. Check the overlap, and this covariate."
    if found.stage.randomized:
        remedy = "The estimates adjust for it. Check that it was recorded before the treatment."
    if worst.after <= found.imbalance_by_chance and not found.overlap.fails:
        sentence = f"The arms differ, and there are too few people to tell bias from chance: {gap}."
        return Assessment(table, "unknown", sentence, remedy)
    status: Status = "failed" if worst.after > LARGE_GAP else "caution"
    return Assessment(table, status, f"The arms still differ after weighting: {gap}.", remedy)


def _ranking(found: Diagnostics) -> Assessment | None:
    if (table := found.ranking_tests).empty:
        return None
    arm, over = (found.stage.arms[each] for each in found.clearest_pair)
    p_value = table.p_value.min()
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if p_value < 0.05:
        sentence = (
            f"Those predicted to gain more from “{arm}” over “{over}” did gain more ({shown})."
        )
        advice = "Follow the verdict: effects can differ while one arm stays best for everyone."
        return Assessment(table, "neutral" if found.overlap.fails else "good", sentence, advice)
    sentence = f"The rule could not tell who benefits more than others ({shown})."
    advice = "Effects may still differ; showing it would take more people or other covariates."
    return Assessment(table, "neutral", sentence, advice)


def _subgroups(found: Diagnostics) -> Assessment:
    tables = found.subgroup_tables
    rows = pd.concat([table.assign(by=by or "baseline risk") for by, table in tables.items()])
    names = {by: f"“{found.study.whole.title(by)}”" if by else "baseline risk" for by in tables}
    if differing := [names[by] for by, table in tables.items() if table.differs.any()]:
        sentence = f"A benefit differs by {' and '.join(differing)}, by more than chance."
        advice = "See whether the best arm changes between groups, or only its lead."
        return Assessment(rows, "neutral", sentence, advice)
    return Assessment(
        rows, "neutral", f"No benefit differs clearly by {' or '.join(names.values())}."
    )


def _confounding(found: Diagnostics) -> Assessment | None:
    """Never fine: no table can show what it does not hold."""
    if found.stage.randomized:
        return None
    table, unused = found.robustness, found.unused_confounders
    remedy = "Ask those who chose the treatments what they knew that is not in the table."
    if unused:
        remedy = (
            f"First look at the unused columns that predict both the arm and the outcome: "
            f"{listed(unused, 5)}. Add those that were known before the decision."
        )
    if (proven := table[table.to_lose_proof > 0]).empty:
        sentence = "No difference is proven, but something unmeasured could be hiding one."
        return Assessment(table, "caution" if unused else "untestable", sentence, remedy)
    weakest = proven.loc[proven.to_lose_proof.idxmin()]
    sentence = (
        f"The finding “{weakest.claim}” would no longer be proven if something unmeasured "
        f"explained {weakest.to_lose_proof:.1%} of what is left of both the arm and the outcome."
    )
    if len(strengths := found.covariate_strengths):
        top = strengths.iloc[0]
        title = found.stage.encoder.titled(top.covariate)
        sentence += f" The strongest covariate, “{title}”, rates {top.strength:.1%}."
    if found.plausible_strength is None:
        sentence += " The covariates explain too little to show how strong such a factor might be."
        return Assessment(table, "caution", sentence, remedy)
    if weakest.to_lose_proof <= found.plausible_strength:
        return Assessment(table, "caution", f"{sentence} Such a factor could easily exist.", remedy)
    sentence += " It would take a strong factor, but only a trial can rule one out."
    return Assessment(table, "caution" if unused else "untestable", sentence, remedy)


def _control(table: pd.DataFrame) -> Assessment:
    column = table.column.iloc[0]
    if ((table.low > 0) | (table.high < 0)).any():
        remedy = "Add the covariates that explain it. Until then, do not take the result as cause."
        return Assessment(table, "failed", ControlFailed(column).message, remedy)
    reach = max(table.high.max(), -table.low.min())
    sentence = f"No arm seems to change “{column}”"
    if reach > SMALL_BIAS:
        sentence += f", but a bias of {reach:.2f} standard deviations could have been missed."
        return Assessment(
            table, "unknown", sentence, "This test neither helps nor hurts the result."
        )
    sentence += f": any bias in it is below {reach:.2f} standard deviations."
    return Assessment(table, "good", sentence, "It cannot show a bias that this column lacks.")
