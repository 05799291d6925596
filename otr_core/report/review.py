"""The review of a table before the fit, for the screen and the command line."""

import pandas as pd

from otr_core.basics.rounding import plain
from otr_core.tables.review import Review

MOST_LINES = 40
TITLES = {
    "arm": "Arm",
    "people": "People",
    "missing_outcome": "Outcome missing",
    "share": "Share with the event, unadjusted",
    "mean": "Mean outcome, unadjusted",
}


def rows_used(review: Review) -> str:
    study = review.study
    used = f"{len(study):,} of the" if len(review.rows) else "All"
    return f"{used} {len(study.table):,} rows will be used."


def arm_table(review: Review) -> pd.DataFrame:
    arms = review.arms.reset_index()
    if not arms.missing_outcome.any():
        arms = arms.drop(columns="missing_outcome")
    arms.loc[review.study.stages[0].reference, "arm"] += " (reference)"
    for name, show in (("share", "{:.1%}".format), ("mean", plain)):
        if name in arms:
            arms[name] = arms[name].map(show)
    events = f"Events up to {review.study.outcome.horizon:,.10g}"
    return arms.rename(columns=TITLES | {"events": events})


def value_table(review: Review) -> pd.DataFrame:
    return review.values.rename(columns=_title)


def cell_table(review: Review) -> pd.DataFrame:
    return review.cells.rename(columns=lambda name: _title(name.replace("_", " ")))


def review_text(review: Review) -> str:
    left_out = review.rows.groupby("reason", sort=False).row.agg(["size", "first"]).reset_index()
    tables = {
        rows_used(review): arm_table(review),
        "What each value counts as": value_table(review),
        "Rows left out": left_out.set_axis(["Reason", "Rows", "First row"], axis=1),
        "Values not read as written": cell_table(review),
    }
    parts = [
        f"{title}\n{table.to_string(index=False, max_rows=MOST_LINES)}"
        for title, table in tables.items()
        if len(table)
    ]
    if review.findings:
        parts.append("\n".join(["Findings", *(f"  {f.message}" for f in review.findings)]))
    return "\n\n".join(parts)


def _title(name: str) -> str:
    return name[0].upper() + name[1:]
