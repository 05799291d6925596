"""The group audit as sentences and tables. All of it is text: escape it before marking it up."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.estimate import Interval
from otr_core.columns import yes_no
from otr_core.evidence.groups import MEASURES, VERDICTS, Audit
from otr_core.findings import LEAST_COUNT
from otr_core.report import disclosure
from otr_core.report.sentences import with_interval
from otr_core.rules.outcome import Scale
from otr_core.tables.source import Source

PERCENT = Scale("", "probability", 1.0, 0.0)
SHARES = {"share_given": "Got until now", "share": "The rule advises"}
MOST_NAMED = 4  # arms in one cell, and groups in one sentence
HOW_TO_READ = (
    "A gain is how much better the outcome would be under the rule than it was, on people whom the "
    "rule had not seen. Groups may get different advice, or gain different amounts, because they "
    "start from different places: that alone is not bias."
)


def titled(audit: Audit, source: Source) -> Audit:
    """With its column under the label that a reader knows it by."""
    title = source.title(audit.column)
    findings = tuple(finding.labelled({audit.column: title}) for finding in audit.findings)
    return replace(audit, column=title, findings=findings)


def audit_headline(audit: Audit) -> str:
    """Who gains and who loses."""

    def named(verdict: str) -> str:
        found = audit.groups.group[audit.groups.verdict == verdict]
        groups = [f"“{g}”" if _stands_alone(g) else f"“{audit.column}: {g}”" for g in found]
        return f"{len(groups)} groups" if len(groups) > MOST_NAMED else " and ".join(groups)

    if not {"better", "worse", "unclear"} & set(audit.groups.verdict):
        return "These data cannot show how any group would fare under the rule."
    if named("worse"):
        better = f", and {named('better')} better" if named("better") else ""
        return f"Under the rule, {named('worse')} would do worse than now{better}."
    gaps = audit.gaps[audit.gaps.measure == "gain_over_current"]
    if named("better") and named("unclear") and not gaps.differs.any():
        return f"The groups' gains do not clearly differ. A gain is proven for {named('better')}."
    if named("better"):
        return f"Under the rule, {named('better')} would do better. None is shown to do worse."
    return "No group is shown to do better or worse under the rule than now."


def _stands_alone(group: str) -> bool:
    """Without its column, "1", "above 40", "Yes" or "(blank)" would not say of what."""
    return not re.search(r"\d|^\(blank\)$", group) and yes_no(group) is None


def group_sentences(audit: Audit, scale: Scale) -> list[str]:
    """The headline, and a line for each group."""
    lines = [audit_headline(audit)]
    for group, people, given, advised, verdict, gain in group_table(audit, scale).values:
        gained = f" Gain {gain}." if gain else ""
        lines.append(
            f"{group} ({people} people): {verdict.lower()}.{gained} Got until now: {given}. "
            f"The rule advises: {advised}."
        )
    return lines


def group_table(audit: Audit, scale: Scale, shareable: bool = False) -> pd.DataFrame:
    """A row per group: who gets what, and who gains. A shareable one gives away no small count."""
    groups, measures = audit.groups, audit.measures
    gains = measures[measures.measure == "gain_over_current"].itertuples()
    # A spreadsheet would take a leading hyphen for a formula.
    shown = {row.group: with_interval(_interval(row), scale).replace("-", "−") for row in gains}
    table = pd.DataFrame(
        {
            "Group": groups.group,
            "People": groups.people.map(disclosure.about if shareable else "{:,}".format),
            **{title: _mixes(audit, measure, shareable) for measure, title in SHARES.items()},
            "Under the rule": groups.verdict.map(VERDICTS),
            MEASURES["gain_over_current"]: [shown.get(label, "") for label in groups.group],
        }
    )
    return table[groups.people >= LEAST_COUNT] if shareable else table


def _mixes(audit: Audit, measure: str, shareable: bool) -> list[str]:
    """Per group, such as "62% Tutoring, 38% None"."""
    rows = audit.measures[audit.measures.measure == measure]
    shares = rows.estimate.to_numpy().reshape(len(audit.groups), -1)
    arms, mixes = rows.arm.to_numpy()[: shares.shape[1]], []
    hidden = [shareable and row.any() for row in disclosure.withheld(audit.counts[measure])]
    for own, hide in zip(shares, hidden, strict=True):
        order = [at for at in np.argsort(-own, kind="stable") if own[at] > 0]
        mix = ", ".join(f"{_percent(own[at])} “{arms[at]}”" for at in order[:MOST_NAMED])
        mixes.append(disclosure.WITHHELD if hide else f"{mix}, …" if order[MOST_NAMED:] else mix)
    return mixes


def _percent(share: float) -> str:
    return "under 1%" if share <= 0.005 else f"{share:.0%}"


def gap_table(audit: Audit, scale: Scale) -> pd.DataFrame:
    """A row per group and measure, ready to show: its difference from the largest group."""
    rows = [
        (
            row.group,
            f"{MEASURES[row.measure]} “{row.arm}”" if row.arm else MEASURES[row.measure],
            with_interval(_interval(row), PERCENT if row.measure in SHARES else scale),
            "Yes" if row.differs else "No",
        )
        for row in audit.gaps.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Group", "Measure", "Difference", "More than chance?"])


def _interval(row: Any) -> Interval:
    # The error only decides how many digits are shown.
    return Interval(row.estimate, (row.high - row.low) / 4, row.low, row.high)
