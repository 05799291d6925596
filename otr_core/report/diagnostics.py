"""Each diagnostic in words: its question, one sentence in answer, and what to do next."""

from typing import Any, Literal, NamedTuple

import pandas as pd
from msgspec import Struct

from otr_core.evidence.diagnostics import WELL_BALANCED, Diagnostics

Code = Literal["overlap", "balance", "ranking", "subgroups", "confounding"]
Status = Literal["good", "neutral", "caution", "failed"]
NO_ACTION = "Nothing to do."


class Diagnosis(Struct, frozen=True):
    code: Code
    stage: int
    title: str
    status: Status
    sentence: str
    next_step: str
    figures: list[dict[str, Any]]  # the rows of its table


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
    return tuple(
        Diagnosis(code, found.index + 1, title, *answer[1:], answer.table.to_dict("records"))
        for code, title, answer in questions
        if answer
    )


def _overlap(found: Diagnostics) -> Assessment:
    table = found.overlap.arms.reset_index()
    problem = next((f for f in found.overlap.findings if f.severity != "info"), None)
    if problem is None:
        return Assessment(table, "good", "People of every kind got each of the arms.")
    remedy = "Keep only the people who could have had any arm (a row filter), and fit again."
    return Assessment(
        table, "failed" if found.overlap.fails else "caution", problem.message, remedy
    )


def _balance(found: Diagnostics) -> Assessment | None:
    if (table := found.balance).empty:
        return None
    worst = table.loc[table.after.idxmax()]
    gap = f"the widest gap is {worst.after:.2f} standard deviations, in “{worst.covariate}”"
    if worst.after <= WELL_BALANCED:
        return Assessment(table, "good", f"The arms are alike after weighting: {gap}.")
    if worst.after <= found.imbalance_by_chance:
        return Assessment(table, "good", f"The arms differ no more than chance explains: {gap}.")
    remedy = "The result leans on the outcome model here. Check the overlap, and this covariate."
    return Assessment(table, "caution", f"The arms still differ after weighting: {gap}.", remedy)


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
        return Assessment(table, "good", sentence, advice)
    sentence = f"The rule could not tell who benefits more than others ({shown})."
    advice = "Effects may still differ; showing it would take more people or other covariates."
    return Assessment(table, "neutral", sentence, advice)


def _subgroups(found: Diagnostics) -> Assessment:
    tables = found.subgroup_tables
    rows = pd.concat([table.assign(by=by or "baseline risk") for by, table in tables.items()])
    names = {by: f"“{by}”" if by else "baseline risk" for by in tables}
    if differing := [names[by] for by, table in tables.items() if table.differs.any()]:
        sentence = f"A benefit differs by {' and '.join(differing)}, by more than chance."
        advice = "See whether the best arm changes between groups, or only its lead."
        return Assessment(rows, "neutral", sentence, advice)
    return Assessment(
        rows, "neutral", f"No benefit differs clearly by {' or '.join(names.values())}."
    )


def _confounding(found: Diagnostics) -> Assessment | None:
    if found.stage.randomized:
        return None
    table, strengths = found.robustness, found.covariate_strengths
    if (proven := table[table.to_lose_proof > 0]).empty:
        sentence = "No difference is proven, but something unmeasured could be hiding one."
        advice = "If the arms were assigned at random, say so among the settings."
        return Assessment(table, "neutral", sentence, advice)
    weakest = proven.loc[proven.robustness_value.idxmin()]
    sentence = (
        f"To erase “{weakest.claim}”, something unmeasured would have to explain "
        f"{weakest.robustness_value:.1%} of what is left of both treatment and outcome"
    )
    if len(strengths):
        top = strengths.iloc[0]
        sentence += f"; the strongest covariate, “{top.covariate}”, rates {top.strength:.1%}"
    fragile = strengths.empty or top.strength >= weakest.robustness_value
    remedy = "Ask those who chose the treatments what they knew that is not in the table."
    return Assessment(table, "caution" if fragile else "good", f"{sentence}.", remedy)
