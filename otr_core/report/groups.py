"""The group audit as sentences and tables. All of it is text: escape it before marking it up."""

from typing import Any

import pandas as pd

from otr_core.basics.estimate import Interval
from otr_core.evidence.groups import MEASURES, VERDICTS, Audit
from otr_core.report.sentences import amount, with_interval
from otr_core.rules.outcome import Scale

PERCENT = Scale("", "probability", 1.0, 0.0)


def group_sentences(audit: Audit, scale: Scale) -> list[str]:
    """A line for each group."""
    lines = []
    for group in audit.groups.itertuples():
        own = audit.measures[audit.measures.group == group.group]
        shares = own[(own.measure == "share") & (own.estimate > 0)]
        advice = ", ".join(f"{row.estimate:.0%} “{row.arm}”" for row in shares.itertuples())
        line = f"{group.group} ({group.people:,} people): {VERDICTS[group.verdict].lower()}."
        if group.verdict != "too_small":
            found = {row.measure: _interval(row) for row in own.itertuples()}
            trained, held, effect = (
                amount(found[name].estimate, scale, found[name].se)
                for name in ("training_error", "held_out_error", "effect_error")
            )
            line += (
                f" Gain {with_interval(found['gain_over_current'], scale)}. Prediction error "
                f"{trained} in training and {held} held out; effect error at least {effect}."
            )
        lines.append(f"{line} Advised: {advice}.")
    return lines


def group_table(audit: Audit, scale: Scale) -> pd.DataFrame:
    """A row per group, ready to show."""
    groups, measures = audit.groups, audit.measures
    gains = measures[measures.measure == "gain_over_current"].itertuples()
    shown = {row.group: with_interval(_interval(row), scale) for row in gains}
    return pd.DataFrame(
        {
            "Group": groups.group,
            "People": groups.people,
            "Held out": groups.held_out,
            "Under the rule": groups.verdict.map(VERDICTS),
            MEASURES["gain_over_current"]: [shown.get(label, "") for label in groups.group],
        }
    )


def gap_table(audit: Audit, scale: Scale) -> pd.DataFrame:
    """A row per group and measure, ready to show: its difference from the largest group."""
    rows = [
        (
            row.group,
            MEASURES[row.measure] + f" “{row.arm}”" * (row.measure == "share"),
            with_interval(_interval(row), PERCENT if row.measure == "share" else scale),
            "Yes" if row.differs else "Not proven",
        )
        for row in audit.gaps.itertuples()
    ]
    return pd.DataFrame(rows, columns=["Group", "Measure", "Difference", "Real?"])


def _interval(row: Any) -> Interval:
    # The error only decides how many digits are shown.
    return Interval(row.estimate, (row.high - row.low) / 4, row.low, row.high)
