"""A rule's steps, done again on new files. Only what the wanted columns need is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics import steps as kinds
from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.steps import Step
from otr_core.columns import Table, as_labels, match_labels
from otr_core.columns.cells import quoted
from otr_core.findings import OpenQuestions
from otr_core.findings.steps import FilterLapsed, StepFinding
from otr_core.findings.words import listed
from otr_core.steps.applied import Unsettled
from otr_core.steps.cells import holds, meets
from otr_core.steps.keys import first_rows, key_codes
from otr_core.steps.lineage import Needs, made, needed, reads, reduces, tables_named
from otr_core.steps.periods import is_calendar, period_ranks
from otr_core.steps.running import Preparation, Tables, apply, named, with_record

ALL_PERIODS, LATEST_PERIOD = "all", "latest"


def takes_several(steps: Sequence[Step], columns: Iterable[str]) -> bool:
    return bool(steps) and len(needed(steps, _as_made(steps, columns))[1]) > 1


def files_needed(steps: Sequence[Step], columns: Iterable[str]) -> dict[str, list[str]]:
    """By raw table, the columns that it must have. Those that are only stacked on are left out."""
    kept, needs = needed(steps, _as_made(steps, columns))
    optional = _stacked(kept)
    return {name: list(wanted) for name, wanted in needs.items() if name not in optional}


def replay(
    steps: Sequence[Step], tables: Tables, columns: Sequence[str], optional: Sequence[str] = ()
) -> Table:
    """A table with `columns`, and those of `optional` that the files allow.

    One that is prepared already, by steps or by hand, comes back as it is.
    """
    given = named(tables)
    columns, optional = _as_made(steps, columns), _as_made(steps, optional)
    if len(given) == 1:
        only = next(iter(given.values()))
        if not steps or _is_ready(steps, only, columns):
            return only
    if not steps:
        able = [table for table in given.values() if all(holds(table, name) for name in columns)]
        if len(able) != 1:
            raise InputError(f"Give one table, with the columns {listed(list(columns), 12)}.")
        return able[0]
    last = steps[-1].table or ""
    current = _matched(given, needed(steps, columns), last)
    is_given = partial(holds, current[last])
    wanted = list(columns)
    for name in optional:
        more, needs = needed(steps, [*wanted, name], last, is_given)
        if _lack(_matched(given, (more, needs), last), more, needs) is None:
            wanted.append(name)
    kept, needs = needed(steps, wanted, last, is_given)
    current = _matched(given, needed(steps, wanted), last)
    if (lack := _lack(current, kept, needs)) is not None:
        raise InputError(lack)
    findings: list[StepFinding] = []
    raw = dict(current)
    for step in kept:
        try:
            if isinstance(step, kinds.Stack):
                _restack(step, current, given, raw, needs)
            else:
                findings += _redo(step, current)
        except Unsettled as doubt:
            cause = getattr(doubt.finding, "statement", doubt.finding.message)
            raise InputError(f"{cause} Write them alike in both files.") from None
        except OpenQuestions as error:
            open_cells = error.questions[0].finding
            parts = (getattr(open_cells, part, "") for part in ("statement", "remedy"))
            raise InputError(" ".join(parts).strip() or open_cells.message) from None
    return with_record(current[last], Preparation(kept, kept, kept, tuple(findings)))


def people_to_advise(
    steps: Sequence[Step], people: Tables, columns: Sequence[str], period: str = ALL_PERIODS
) -> Table:
    """As `replay`, for one period or all. A table that keeps all its rows keeps its index."""
    if not isinstance(people, pd.DataFrame | Table | Mapping):
        raise InputError("The people to advise must be a pandas DataFrame, or several by name.")
    table = replay(steps, people, columns)
    if isinstance(people, pd.DataFrame) and table.frame is not people and len(table) == len(people):
        table = replace(table, frame=table.frame.set_axis(people.index))
    return in_period(steps, table, period)


def periods_in(steps: Sequence[Step], table: Table) -> dict[str, Ints]:
    """The rows of each period, the earliest first; empty unless the steps know of periods."""
    for step in steps:
        if isinstance(step, kinds.OverPeriods) and holds(table, step.period) and len(table):
            rank, labels = period_ranks(step, table), as_labels(table.column(step.period))
            firsts = first_rows(rank, int(rank.max()) + 1)
            return {labels[row]: np.flatnonzero(rank == at) for at, row in enumerate(firsts)}
    return {}


def in_period(steps: Sequence[Step], table: Table, period: str) -> Table:
    """The rows of one period, by its label or as LATEST_PERIOD; or those of ALL_PERIODS."""
    if period == ALL_PERIODS:
        return table
    labels = list(found := periods_in(steps, table))
    if period == LATEST_PERIOD:
        return table.take(found[labels[-1]]) if found else table
    if not found or (at := match_labels([period], labels)[0]) < 0:
        raise InputError(f"There is no period {quoted(period)} among: {listed(labels) or 'none'}.")
    return table.take(found[labels[at]])


def _as_made(steps: Sequence[Step], columns: Iterable[str]) -> list[str]:
    """Settings may spell a name in another case than the step that makes it."""
    names = list(dict.fromkeys(name for step in steps for name in made(step)))
    if not names:
        return list(columns)
    outline = Table.of(pd.DataFrame(columns=names))
    return [outline.name(name) if holds(outline, name) else name for name in columns]


def _is_ready(steps: Sequence[Step], table: Table, columns: Sequence[str]) -> bool:
    if not all(holds(table, name) for name in columns):
        return False
    if Preparation.of(table).asked:
        return True
    for step in needed(steps, columns, is_given=partial(holds, table))[0]:
        if isinstance(step, kinds.Replace | kinds.Read) and step.table == steps[-1].table:
            return False
        is_raw = reduces(step) and all(holds(table, name) for name in reads(step)[0])
        if is_raw and isinstance(step, kinds.Summarize):
            keys = key_codes([[table.column(name) for name in step.own_key]])[0]
            if keys.max(initial=-1) + 1 < len(keys) or any(s.where for s in step.values):
                return False
    return True


def _redo(step: Step, current: dict[str, Table]) -> Sequence[StepFinding]:
    name, lapsed = step.table or "", []
    table = current[name]
    if isinstance(step, kinds.Keep):  # last year's dates must not shut out this year's rows
        lapsed = [
            c for c in step.when if not meets(table, [c]).any() and is_calendar(table, c.column)
        ]
        step = structs.replace(step, when=tuple(c for c in step.when if c not in lapsed))
    elif isinstance(step, kinds.Summarize) and step.other is None:
        step = structs.replace(step, rest=True)  # so that the advice can show people's names
    elif not isinstance(step, kinds.Replace | kinds.Read):
        stale = [column for column in made(step) if column in table.frame.columns]
        current[name] = replace(table, frame=table.frame.drop(columns=stale))
    try:
        applied = apply(step, current, replaying=True)
    except OpenQuestions:
        raise
    except InputError as error:
        raise InputError(f"The table {quoted(name)} cannot be prepared. {error}") from None
    current[name] = applied.table
    warnings = [finding for finding in applied.findings if finding.severity != "info"]
    return [*warnings, *(FilterLapsed(condition.column) for condition in lapsed)]


def _restack(
    step: kinds.Stack,
    current: dict[str, Table],
    given: Mapping[str, Table],
    raw: Mapping[str, Table],
    needs: Needs,
) -> None:
    """A new term brings one file more, and each file goes by its own name."""
    home, slots = step.table or "", [name for name in tables_named(step) if name in current]
    own_names = {id(table): name for name, table in given.items()}
    parts = {own_names[id(raw[slot])]: current[slot] for slot in slots}
    for name, table in given.items():
        if table not in raw.values() and all(holds(table, column) for column in needs[home]):
            if current[home] is not raw[home]:
                raise InputError(f"The rule's steps have no place for the table {quoted(name)}.")
            parts[name] = table
    first, *others = parts
    renamed = structs.replace(step, table=first, others=tuple(others))
    current[home] = apply(renamed, parts, replaying=True).table


def _stacked(steps: Sequence[Step]) -> set[str]:
    return {name for step in steps if isinstance(step, kinds.Stack) for name in step.others}


def _matched(
    given: Mapping[str, Table], plan: tuple[Sequence[Step], Needs], last: str
) -> dict[str, Table]:
    """Tables go by their names, or else by their columns, as next term's files have new names."""
    steps, needs = plan
    found = {name: given[name] for name in needs if name in given}
    spare = {name: table for name, table in given.items() if name not in needs}
    optional = _stacked(steps)
    for name in sorted(needs.keys() - found.keys(), key=lambda n: (n in optional, n != last, n)):
        fits = {own: sum(holds(t, c) for c in needs[name]) for own, t in spare.items()}
        best = [own for own, fit in fits.items() if fit == max(fits.values())]
        if not best or (name != last and fits[best[0]] < len(needs[name])):
            continue
        if len(best) > 1 and not any(name in tables_named(s) for s in steps if _stacked([s])):
            raise InputError(
                f"Either of {listed(best[:2])} could be the table {quoted(name)}. Name it so."
            )
        found[name] = spare.pop(best[0])
    if last not in found:
        raise InputError(_wanted(last, needs))
    return found


def _lack(current: Mapping[str, Table], steps: Sequence[Step], needs: Needs) -> str | None:
    """In words, the first thing that the files do not have."""
    for name, columns in needs.items():
        if name not in current:
            if name not in _stacked(steps):
                return _wanted(name, needs)
        elif lacking := [column for column in columns if not holds(current[name], column)]:
            return f"The table {quoted(name)} lacks {listed(lacking, 8)}, which the rule needs."
    return None


def _wanted(name: str, needs: Needs) -> str:
    return (
        f"The rule needs a table {quoted(name)} with the columns {listed(list(needs[name]), 12)}."
    )
