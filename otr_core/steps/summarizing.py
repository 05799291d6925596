"""From a person's many rows to one value each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.limits import MAX_ROWS
from otr_core.basics.settings import Condition
from otr_core.basics.steps import Summarize, Summary
from otr_core.columns import Table, as_labels
from otr_core.columns.cells import quoted
from otr_core.findings.steps import LeftBehind, Unmatched
from otr_core.steps import cells
from otr_core.steps.applied import MOST_NEW_COLUMNS, Applied
from otr_core.steps.conventions import described_as, reconciled
from otr_core.steps.keys import first_rows, found_in, matched_keys, no_match, own_keys
from otr_core.steps.periods import times

COPYING = ("only", "first", "last", "nearest")  # these pick a cell; the others work one out
MOST_PAIRS = 4 * MAX_ROWS


class Conflict(InputError):
    """One group has two values where it should have one."""


@dataclass(frozen=True, eq=False)
class Groups:
    """Entries, each a row of `source` in one of `count` groups. A row may be in several."""

    source: Table
    rows: Ints  # (entries,)
    group: Ints  # (entries,)
    count: int
    order: str | None
    decision: Floats | None = None  # (groups,)
    _met: dict[Condition, Bools] = field(default_factory=dict, init=False)

    @cached_property
    def time(self) -> Floats:
        """(entries,) Without a column for it, the file's order."""
        if self.order is None:
            return self.rows.astype(float)
        return times(self.source, self.order)[self.rows]

    def summarized(self, summary: Summary) -> Any:
        """(groups,)"""
        if (how := summary.how) in COPYING:
            return cells.taken(self.source.column(summary.column or ""), self.givers(summary))
        chosen = self._chosen(summary)
        if summary.column is None:
            counts = np.bincount(self.group[chosen], minlength=self.count)
            return counts if how == "count" else cells.yes_or_no(np.minimum(counts, 1))
        column = self.source.column(summary.column)
        if how == "count":
            filled = (cells.codes(column) >= 0)[self.rows]
            return np.bincount(self.group[chosen & filled], minlength=self.count)
        values = cells.numbers(self.source, summary.column)[self.rows]
        return self._reduced(summary, values, chosen)

    def givers(self, summary: Summary) -> Ints:
        """(groups,) the row whose cell counts, or −1. A blank is passed over."""
        column, entries = (
            self.source.column(summary.column or ""),
            np.flatnonzero(self._chosen(summary)),
        )
        codes = np.full(len(column), -1)
        is_all = len(entries) >= len(column)
        read = slice(None) if is_all else self.rows[entries]
        codes[read] = cells.codes(column.iloc[read])
        entries = entries[codes[self.rows[entries]] >= 0]
        if summary.how != "only":
            entries = self._best(summary, entries)
        rows, group = self.rows[entries], self.group[entries]
        givers = first_rows(group, self.count, rows)
        if summary.how == "only" and (clash := codes[rows] != codes[givers[group]]).any():
            one, other = map(
                self.source.row_number, (givers[group[clash.argmax()]], rows[clash.argmax()])
            )
            raise Conflict(
                f"{quoted(summary.column)} has two values for one key, in rows {one} and {other}. "
                "Say which counts: the first, the last, the mean, or the one at a named visit."
            )
        return givers

    def _best(self, summary: Summary, entries: Ints) -> Ints:
        """Of equals, the last is the later row in the file, and the nearest is the earlier day."""
        time = self.time[entries]
        if np.isnan(time).any():
            row = self.source.row_number(self.rows[entries[np.isnan(time).argmax()]])
            raise InputError(
                f"Row {row} has a value but no {quoted(self.order)} to put it in order."
            )
        if summary.how == "nearest":
            entries = self._least(entries, np.abs(self._gap[entries] - summary.offset))
        if summary.how == "last":
            return self._least(entries, -self.time[entries])[::-1]
        return self._least(entries, self.time[entries])

    def _least(self, entries: Ints, values: Floats) -> Ints:
        least = np.full(self.count, np.inf)
        np.fmin.at(least, self.group[entries], values)
        return entries[values == least[self.group[entries]]]

    @cached_property
    def _gap(self) -> Floats:
        """(entries,) from the decision."""
        assert self.decision is not None
        return self.time - self.decision[self.group]

    def _chosen(self, summary: Summary) -> Bools:
        chosen = np.ones(len(self.rows), bool)
        for condition in summary.where:  # many summaries share theirs
            if condition not in self._met:
                self._met[condition] = cells.meets(self.source, [condition])[self.rows]
            chosen &= self._met[condition]
        if self.decision is None:
            return chosen
        if summary.when is not None:
            chosen &= self._gap <= 0 if summary.when == "before" else self._gap > 0
        if summary.how == "nearest" or summary.within is not None:
            reach = np.inf if summary.within is None else summary.within
            chosen &= np.abs(self._gap - summary.offset) <= reach
        return chosen

    def _reduced(self, summary: Summary, values: Floats, chosen: Bools) -> Any:
        """With no rows, a sum is 0 and "any" is no. With rows that are all blank, it is blank."""
        how, known = summary.how, chosen & ~np.isnan(values)
        group, values = self.group[known], values[known]
        if how == "any" and not np.isin(values, (0, 1)).all():
            raise InputError(f"{quoted(summary.column)} is not a yes/no column. Use a condition.")
        counts = np.bincount(group, minlength=self.count)
        if how in ("min", "max"):
            found = np.full(self.count, np.nan)
            (np.fmin if how == "min" else np.fmax).at(found, group, values)
        else:
            found = np.bincount(group, values, self.count).astype(float)
            unknown = (counts == 0) & (np.bincount(self.group[chosen], minlength=self.count) > 0)
            found[counts == 0 if how == "mean" else unknown] = np.nan
            found /= np.maximum(counts, 1) if how == "mean" else 1
        if how == "any":
            return cells.yes_or_no(np.minimum(found, 1))
        is_dated = how != "sum" and cells.is_dated(self.source, summary.column or "")
        return cells.as_dates(found) if is_dated else found

    def columns(self, summaries: list[Summary]) -> dict[str, Any]:
        """A value that needs the decision's date is blank for those who have none."""
        found = {}
        for summary in summaries:
            values = self.summarized(summary)
            is_timed = summary.when is not None or summary.within is not None
            if self.decision is not None and is_timed and np.isnan(self.decision).any():
                values = pd.Series(values).mask(np.isnan(self.decision)).array
            found[summary.name or ""] = values
        return found


def reduce_rows(step: Summarize, table: Table) -> Applied:
    """Each key keeps the number of its first row."""
    key, group = list(map(table.name, step.own_key)), own_keys(table, step.own_key)
    groups = Groups(table, np.arange(len(table)), group, int(group.max()) + 1, step.order)
    if step.decision is not None:
        rows = groups.givers(Summary("only", step.decision))
        groups = replace(groups, decision=np.append(times(table, step.decision), np.nan)[rows])
    asked, kept, varying = _spelled_out(step, table), {}, []
    for name in table.frame.columns if step.rest else ():
        if name not in key and all(name != summary.name for summary in asked):
            try:
                kept[name] = groups.summarized(Summary("only", name))
            except Conflict:
                varying.append(name)
    first = table.take(first_rows(group, groups.count))
    origin = (
        structs.replace(table.origin, hidden_rows=()) if table.origin.hidden_rows else table.origin
    )
    origin = described_as(origin, origin, _copied(asked))
    short = cells.with_columns(
        Table(first.frame[key], origin, first.places), kept | groups.columns(asked)
    )
    used = {step.order, *(s.column for s in asked), *(c.column for s in asked for c in s.where)}
    lost = tuple(name for name in varying if name not in used)
    values = (*(Summary("only", name, name) for name in kept), *asked)
    settled = structs.replace(step, values=values, rest=False)
    return Applied(short, settled, (LeftBehind(lost),) if lost else ())


def summarize_other(step: Summarize, table: Table, other: Table, replaying: bool) -> Applied:
    name = step.other or ""
    own, theirs = matched_keys(step, table, other, name)
    is_used = found_in(theirs, own)
    if not (is_used.any() or replaying):
        raise no_match(step, table, other, name)
    asked, rows = _spelled_out(step, other), np.flatnonzero(is_used)
    if not asked:
        raise InputError(f"Say which values to take from {quoted(name)}.")
    table, other = reconciled(table, other, list(dict.fromkeys(_copied(asked).values())))
    if step.decision is None:
        groups, place = Groups(other, rows, theirs[rows], int(own.max()) + 1, step.order), own
    else:  # each row has a decision of its own
        entry, owner = _pairs(own, theirs[rows])
        decision = times(table, step.decision)
        groups = Groups(other, rows[entry], owner, len(table), step.order, decision)
        place = np.where(own < 0, -1, np.arange(len(table)))
    columns = {n: cells.taken(pd.Series(v), place) for n, v in groups.columns(asked).items()}
    wider = cells.with_columns(table, columns)
    stray = np.flatnonzero(~is_used)
    remark = Unmatched(name, step.table or "", len(stray), "such rows are not used")
    return Applied(
        replace(wider, origin=described_as(wider.origin, other.origin, _copied(asked))),
        structs.replace(step, values=tuple(asked)),
        (remark,) if len(stray) else (),
        table.take(np.flatnonzero(~found_in(own, theirs))),
        other.take(stray),
    )


def _pairs(own: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """Each position in `theirs` beside each position in `own` that has the same key."""
    order = np.argsort(own, kind="stable")[np.count_nonzero(own < 0) :]
    sizes = np.bincount(own[order], minlength=1)
    repeats = sizes[theirs]
    if repeats.sum() > MOST_PAIRS:
        raise InputError(
            f"The key pairs up {repeats.sum():,} rows, past the limit of {MOST_PAIRS:,}. "
            "Add a column to the key."
        )
    entry = np.repeat(np.arange(len(theirs)), repeats)
    within = np.arange(len(entry)) - (repeats.cumsum() - repeats)[entry]
    return entry, order[(sizes.cumsum() - sizes)[theirs[entry]] + within]


def _copied(summaries: list[Summary]) -> dict[str, str]:
    return {s.name or "": s.column or "" for s in summaries if s.how in COPYING}


def _spelled_out(step: Summarize, source: Table) -> list[Summary]:
    """One summary per new column, each with its name."""
    if step.decision is not None and step.order is None:
        raise InputError("To compare rows with the decision, name the column with their dates.")
    found = [one for summary in step.values for one in _each(summary, source)]
    for summary in found:
        if summary.column is None and summary.how not in ("any", "count"):
            raise InputError(f"Say of which column to take the {summary.how} value.")
        if step.decision is None and (summary.how == "nearest" or summary.within is not None):
            raise InputError(f"{quoted(summary.name)} needs the column with the decision's date.")
    names = pd.Index([summary.name for summary in found])
    if names.has_duplicates:
        raise InputError(f"Two new columns would be named {quoted(names[names.duplicated()][0])}.")
    return found


def _each(summary: Summary, source: Table) -> Iterator[Summary]:
    column = summary.column and source.name(summary.column)
    stem = summary.name or column
    if summary.each is None:
        usual = column if summary.how == "only" else f"{summary.how} {column or 'rows'}"
        yield structs.replace(summary, column=column, name=summary.name or usual)
        return
    met = source.column(summary.each)[cells.meets(source, summary.where)]
    values = as_labels(met).categories
    if len(values) > MOST_NEW_COLUMNS:
        raise InputError(
            f"{quoted(summary.each)} has {len(values):,} values, and would make more than "
            f"{MOST_NEW_COLUMNS} columns."
        )
    for value in values:
        where = (*summary.where, Condition(source.name(summary.each), "in", (value,)))
        name = f"{stem} ({value})" if stem else value
        yield structs.replace(summary, column=column, name=name, where=where, each=None)
