"""CDISC ADaM: a table of subjects, and others with a row per subject, parameter and visit."""

from collections.abc import Iterator, Mapping

import numpy as np

from otr_core.basics.settings import Condition
from otr_core.basics.steps import Flag, Step, Summarize, Summary
from otr_core.columns import Table, as_labels
from otr_core.steps.applied import MOST_NEW_COLUMNS
from otr_core.steps.cells import meets, numbers
from otr_core.steps.proposals.shapes import Proposal, is_unique

SUBJECT, PARAMETER, VALUE, VISIT = "USUBJID", "PARAMCD", "AVAL", "AVISIT"
BASELINE = Condition("ABLFL", "in", ("Y",))
FOR_ANALYSIS = Condition("ANL01FL", "in", ("Y",))
OBSERVED = Condition("DTYPE", "in", (), True)  # a derived row, such as LOCF, names its method


def propose(tables: Mapping[str, Table]) -> Iterator[Proposal]:
    own = {name: table for name, table in tables.items() if SUBJECT in table.frame.columns}
    long = {n: t for n, t in own.items() if {PARAMETER, VALUE} <= set(t.frame.columns)}
    if not long:
        return
    subjects = next((n for n, t in own.items() if n not in long and is_unique(t, [SUBJECT])), None)
    for name, table in long.items():
        parameters = list(as_labels(table.column(PARAMETER)).categories)
        home, flags = subjects or name, list[Step]()
        if "CNSR" in table.frame.columns:
            title = f"ADaM: take each time to an event from “{name}”"
            values = [summary for code in parameters for summary in _time_to_event(code)]
            flags += [
                Flag(
                    table=home, name=f"{code} event", when=(Condition(f"{code} CNSR", "in", (0,)),)
                )
                for code in parameters
            ]
        elif VISIT in table.frame.columns:
            title = (
                f"ADaM: take the values observed at each visit from “{name}”, none carried forward"
            )
            visits = [list(_by_visit(table, code)) for code in parameters]
            if sum(map(len, visits)) > MOST_NEW_COLUMNS:  # the baseline and the last visit
                visits = [list(dict.fromkeys([*each[:1], *each[-1:]])) for each in visits]
            values = [summary for each in visits for summary in each]
        else:
            continue
        # Where a subject has one row, the parameter's own columns survive the step.
        if values and values[0].name not in own[home].frame.columns:
            other = None if subjects is None else name
            step = Summarize(table=home, other=other, on=SUBJECT, values=tuple(values))
            yield Proposal(title, (step, *flags))


def _time_to_event(code: str) -> Iterator[Summary]:
    where = (Condition(PARAMETER, "in", (code,)),)
    yield Summary("only", VALUE, f"{code} time", where, when="after")
    yield Summary("only", "CNSR", f"{code} CNSR", where, when="after")


def _by_visit(table: Table, code: str) -> Iterator[Summary]:
    """The baseline, then each later visit in order. Several values at one visit are averaged."""
    own: tuple[Condition, ...] = (Condition(PARAMETER, "in", (code,)),)
    rows = table.take(np.flatnonzero(meets(table, own)))
    baseline = meets(rows, [BASELINE]) if "ABLFL" in rows.frame else np.zeros(len(rows), bool)
    if baseline.any():
        is_one = is_unique(rows.take(np.flatnonzero(baseline)), [SUBJECT])
        name = f"{code} (baseline)"
        yield Summary("only" if is_one else "mean", VALUE, name, (*own, BASELINE), when="before")
    own += tuple(
        c for c in (FOR_ANALYSIS, OBSERVED) if c.column in rows.frame and meets(rows, [c]).any()
    )
    chosen, visits = meets(rows, own) & ~baseline, as_labels(rows.column(VISIT))
    order = numbers(rows, "AVISITN") if "AVISITN" in rows.frame else visits.codes.astype(float)
    day = numbers(rows, "ADY") if "ADY" in rows.frame else np.full(len(rows), np.nan)
    for visit in visits[chosen][np.argsort(order[chosen], kind="stable")].dropna().unique():
        at = chosen & (visits == visit)
        # Screening and baseline visits lie on or before day 1.
        if not (baseline[visits == visit].any() or (day[at] <= 1).mean() > 0.5):
            is_one = is_unique(rows.take(np.flatnonzero(at)), [SUBJECT])
            where = (*own, Condition(VISIT, "in", (visit,)))
            yield Summary(
                "only" if is_one else "mean", VALUE, f"{code} ({visit})", where, when="after"
            )
