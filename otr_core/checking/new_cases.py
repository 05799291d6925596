"""New files and a saved rule's settings, brought into line with one another."""

from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition, Spec, as_steps
from otr_core.columns import Table, as_labels
from otr_core.findings import Finding
from otr_core.findings.steps import FilterLapsed, LaterPeriods
from otr_core.steps.cells import holds, meets
from otr_core.steps.periods import is_calendar, times
from otr_core.steps.replay import replay
from otr_core.steps.running import Tables, prepared


def new_cases(asked: Spec | None, tables: Tables, **settings: Any) -> pd.DataFrame:
    """The table to check on: by the steps in `settings` if they have any, or else the rule's."""
    if settings.get("prepare") or asked is None:
        return prepared(tables, as_steps(settings.get("prepare") or ())).frame
    optional = [name for name in (asked.id, asked.cluster, asked.weight) if name]
    optional += [condition.column for condition in asked.where]
    given = {name: value for name, value in settings.items() if value is not None}
    return replay(asked.prepare, tables, needed_for_check(asked.changed(**given)), optional).frame


def needed_for_check(asked: Spec) -> list[str]:
    return asked.changed(id=None, cluster=None, weight=None, where=None).columns


def filters_for(asked: Spec, cases: pd.DataFrame) -> tuple[list[Condition], list[Finding]]:
    """The rule's filters that still apply, and what became of the others.

    A filter on the calendar chose the cases to learn from, so later rows are the ones to check.
    """
    table, kept = Table.of(cases), list[Condition]()
    findings: list[Finding] = []
    for name in dict.fromkeys(condition.column for condition in asked.where):
        own = [condition for condition in asked.where if condition.column == name]
        if not holds(table, name):
            continue
        if name in asked.recode or name in asked.kinds:  # only the study can read it
            kept += own
        elif not (met := meets(table, own)).any():
            findings.append(FilterLapsed(name))
        elif (later := _later_rows(table, name, met)) is not None:
            kept.append(later)
            findings.append(LaterPeriods(name))
        else:
            kept += own
    return kept, findings


def _later_rows(table: Table, name: str, met: np.ndarray) -> Condition | None:
    try:
        time = times(table, name) if is_calendar(table, name) else None
    except InputError:
        return None
    if time is None or not (later := time > np.nan_to_num(time[met], nan=-np.inf).max()).any():
        return None
    return Condition(name, "in", tuple(as_labels(table.column(name)[later]).categories))
