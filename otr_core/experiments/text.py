"""An experiment's results in plain text."""

from typing import Any

import pandas as pd

from otr_core.basics.rounding import plain
from otr_core.experiments.paired import ERRORS, FACTORS, GAP, Experiment

READING_NOTE = (
    "A change counts as real when its 95% interval, which is paired and rests on the data sets, "
    "leaves out 0. Among many intervals, one in twenty does so by chance."
)


def cell_label(row: Any) -> str:
    """Such as "tarnet, DRO, folds 5"."""
    levels = {"DRO": row.group_dro, "heads": row.group_heads}
    parts = [row.method, *(factor for factor, level in levels.items() if level == "on")]
    return ", ".join([*parts, f"folds {row.folds}"] if row.folds else parts)


def change_label(row: Any) -> str:
    return f"{row.method}, {row.change}" if row.method else row.change


def change_table(changes: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Experiment.changes`, ready to show."""
    rows = []
    for row in changes.itertuples():
        size, answer = f"{row.estimate:+.1%}", "Too few data sets"
        if row.datasets > 1:
            size += f" ({row.low:+.1%} to {row.high:+.1%})"
            answer = f"Yes, {'better' if row.high < 0 else 'worse'}" if row.real else "Not proven"
        rows.append((change_label(row), row.group, size, answer))
    return pd.DataFrame(rows, columns=["Comparison", "Group", "Change in error", "Real?"])


def change_lines(found: Experiment) -> list[str]:
    """Errors and their paired changes on test rows, by study."""
    lines = []
    for study in found.runs.study.unique():
        for measure, title in ERRORS.items():
            own, paired = found.view(study, measure, "test")
            lines.append(f"{study}: {title.lower()} on test rows")
            cells = own[own.group != GAP].groupby(["method", *FACTORS], sort=False)
            for _, cell in cells:
                rows = list(cell.itertuples())
                shown = "; ".join(f"{row.group}: {plain(row.estimate)}" for row in rows)
                lines.append(f"  {cell_label(rows[0])}. {shown}")
            if len(paired):
                lines += ["", *change_table(paired).to_string(index=False).splitlines()]
            lines.append("")
    return [*lines, READING_NOTE]
