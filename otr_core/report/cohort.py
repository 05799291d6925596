"""The advice for a file of people, for the screen. `advised` is a rule's advice or allocation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from otr_core.basics.rounding import decimals_for
from otr_core.columns import Table
from otr_core.findings.files import HiddenAdvised, Unadvised
from otr_core.report.figures.theme import unit
from otr_core.rules.advice import beside
from otr_core.rules.calls import CALLS
from otr_core.rules.rule import Rule

if TYPE_CHECKING:  # SciPy's solvers are slow to import
    from otr_core.rules.seats import Seating

TITLES = {
    "next_best": "Next best",
    "advantage": "Lead",
    "advantage_low": "Lead from",
    "advantage_high": "Lead to",
    "too_close": "Too close to call",
    "waiting_for": "Waiting for",
    "waiting_place": "Place in line",
    "chance": "Chance of this",
    "benefit_forgone": "Benefit forgone",
}


def with_calls(rule: Rule, people: pd.DataFrame, stage: int = 1) -> pd.DataFrame:
    """The rule's advice, with a call on each program after the recommended arm."""
    advice, calls = rule.recommend(people, stage), rule.calls(people, stage).add_prefix("call: ")
    return pd.concat([advice.iloc[:, :2], calls, advice.iloc[:, 2:]], axis=1)


def cohort_sentence(advised: pd.DataFrame) -> str:
    def tally(column: str) -> str:
        counts = advised[column][advised[column] != ""].value_counts()
        return ", ".join(f"“{arm}” for {count:,}" for arm, count in counts.items())

    parts = [f"Among these {len(advised):,} people, the rule picks {tally('recommended')}."]
    if "waiting_for" in advised and (waiting := (advised.waiting_for != "").sum()):
        parts.append(f"Waiting for a seat: {waiting:,}.")
    calls = advised.filter(regex="^call: ")
    for name, call in calls.items():
        clear = [int((call == words).sum()) for words in (CALLS[0], CALLS[-1])]
        if (close := int(call.isin(CALLS[1:-1]).sum())) or any(clear):
            parts.append(
                f"“{str(name).removeprefix('call: ')}” is clearly yes for {clear[0]:,}, clearly no "
                f"for {clear[1]:,}, and too close to call for {close:,}."
            )
    if not calls.shape[1] and "too_close" in advised and (close := advised.too_close.sum()):
        parts.append(f"Too close to call: {close:,}.")
    if flagged := (advised["flags"] != "").sum():
        parts.append(f"With a flag to read: {flagged:,}.")
    return " ".join(parts)


def seats_sentence(seating: "Seating") -> str:
    named = seating.programs.named
    seats = {named(label, "seats")[0]: count for label, count in seating.offer.seats.items()}
    filled = []
    for name, arms in seating.scarce.items():
        of = f" of {seats[name]:,}" if name in seats else ""
        filled.append(f"{arms[seating.draw.arm].sum():,}{of} in “{name}”")
    return f"Seats filled: {', '.join(filled)}." if filled else "No seats are limited."


def cohort_remarks(people: Table, advised: pd.DataFrame) -> list[str]:
    """Which rows of the file got no advice, or were advised though the sheet hides them."""
    found = list(people.findings)
    if people.origin.hidden_rows:
        found.append(HiddenAdvised(people.origin.hidden_rows))
    if len(unadvised := np.flatnonzero(advised["recommended"] == "")):
        found.append(Unadvised(tuple(people.row_numbers(unadvised).tolist())))
    return [finding.message for finding in found]


def cohort_list(rule: Rule, people: pd.DataFrame, advised: pd.DataFrame) -> pd.DataFrame:
    """Rounded, in the units of one person's sheet, and led by the file's first column."""
    shown, factor = advised.drop(columns="verdict"), unit(rule.scale)
    shown = shown.loc[:, ~shown.columns.str.match("chance: |lottery_seed")]
    amounts = shown.select_dtypes("float").columns.drop("chance", errors="ignore")
    error = factor * rule.verdict.precision if rule.verdict else 0
    shown[amounts] = (factor * shown[amounts]).round(decimals_for(error or 0.01))
    shown = shown.round({"chance": 3})
    shown.columns = [
        TITLES.get(name, (name[0].upper() + name[1:]).replace("Waiting_place:", "In line for"))
        + (" (in 100)" if name in amounts and factor > 1 else "")
        for name in shown
    ]
    both = beside(people, shown)
    first = both.columns[len(shown.columns) :][:1]
    return both[[*first, *both.columns.drop(first)]]
