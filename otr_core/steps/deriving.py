"""Steps that work row by row. A value that a blank leaves open is blank."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics import steps
from otr_core.basics.arrays import Floats
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import plain
from otr_core.columns import Table, as_labels, as_numbers, match_labels
from otr_core.columns.cells import BLANKS, Cells, among, quoted
from otr_core.columns.recoding import recoded
from otr_core.steps import cells
from otr_core.steps.applied import MOST_NEW_COLUMNS, Applied
from otr_core.steps.conventions import described_as

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
OF_MANY = {"sum": np.sum, "mean": np.mean, "product": np.prod}


def calculate(step: steps.Calculate, table: Table) -> Applied:
    values = np.array([cells.numbers(table, name) for name in step.columns])
    if step.how not in OF_MANY and len(values) != 2:
        raise InputError(f"A {step.how.replace('_', ' ')} is of two columns.")
    with np.errstate(all="ignore"):
        if step.how in OF_MANY:
            found = OF_MANY[step.how](values, axis=0)  # type: ignore[operator]
        elif step.how == "ratio":
            found = values[0] / values[1]
        else:
            found = values[0] - values[1]
            found = found if step.how == "difference" else 100 * found / values[1]
    found = np.where(np.isfinite(found), found, np.nan)
    return Applied(cells.with_columns(table, {step.name: found}), step)


def band_labels(step: steps.Bands) -> tuple[str, ...]:
    cuts = [plain(cut, 12) for cut in step.cuts]
    inner = (f"{low} to under {high}" for low, high in pairwise(cuts))
    return step.labels or (f"under {cuts[0]}", *inner, f"{cuts[-1]} or more")


def bands(step: steps.Bands, table: Table) -> Applied:
    if any(low >= high for low, high in pairwise(step.cuts)):
        raise InputError("The cuts must rise.")
    if len(labels := band_labels(step)) != len(step.cuts) + 1:
        raise InputError(f"These cuts make {len(step.cuts) + 1} bands, and need as many labels.")
    values = cells.numbers(table, step.column)
    band = np.where(np.isnan(values), np.nan, np.searchsorted(step.cuts, values, "right"))
    return Applied(cells.with_columns(table, {step.name: cells.picked(labels, band)}), step)


def flag(step: steps.Flag, table: Table) -> Applied:
    """One yes settles "any", and one no settles "all", whatever is blank beside it."""
    truths = np.array([cells.truth(table, condition) for condition in step.when])
    decisive = float(step.need == "any")
    otherwise = np.where(np.isnan(truths).any(0), np.nan, 1 - decisive)
    found = np.where((truths == decisive).any(0), decisive, otherwise)
    return Applied(cells.with_columns(table, {step.name: cells.yes_or_no(found)}), step)


def score(step: steps.Score, table: Table, replaying: bool) -> Applied:
    """In a replay, a grade without a score costs only its own row's advice."""
    labels = as_labels(table.column(step.column), list(step.scores))
    found = match_labels(list(labels.categories), list(step.scores))
    points = np.array([*step.scores.values(), None], float)[np.append(found, -1)[labels.codes]]
    unknown = np.append(found < 0, False)[labels.codes]
    if not unknown.any():
        return Applied(cells.with_columns(table, {step.name: points}), step)
    if not replaying:
        raise InputError(
            f"{quoted(step.column)} has {quoted(labels[unknown.argmax()])} in row "
            f"{table.row_number(unknown.argmax())}, which has no score. Give it one, or a blank."
        )
    marked = np.where(unknown, "no score", points.astype(object))
    return Applied(cells.with_columns(table, {step.name: marked}), step)


def choice_name(step: steps.Split, choice: str) -> str:
    return f"{step.column}: {choice}"


def split(step: steps.Split, table: Table) -> Applied:
    held = Cells.of(table.column(step.column))
    held = held.without(among(held.text, BLANKS))
    lists = [
        {part.strip() for part in cell.split(step.separator)} - {""}
        for cell in held.text.to_pylist()
    ]
    choices = tuple(sorted(set().union(*lists))) if step.choices is None else step.choices
    if len(choices) > MOST_NEW_COLUMNS:
        raise InputError(
            f"{quoted(step.column)} has {len(choices):,} choices, and would make more than "
            f"{MOST_NEW_COLUMNS} columns."
        )
    blank = np.nan if step.blank == "unknown" else 0.0
    columns = {
        choice_name(step, choice): cells.yes_or_no(
            np.array([*(choice in chosen for chosen in lists), blank])[held.codes]
        )
        for choice in choices
    }
    return Applied(cells.with_columns(table, columns), structs.replace(step, choices=choices))


def elapsed(step: steps.Elapsed, table: Table) -> Applied:
    start, end = cells.days(table, step.start), cells.days(table, step.end)
    found = _age(start, end) if step.unit == "age" else (end - start) / DAYS_IN[step.unit]
    if step.unit == "age" and (found < 0).any():
        raise _out_of_order(table, step.end, step.start, found)
    return Applied(cells.with_columns(table, {step.name: found}), step)


def _age(born: Floats, on: Floats) -> Floats:
    first, last = (pd.DatetimeIndex(cells.as_dates(count)) for count in (born, on))
    early = last.month * 100 + last.day < first.month * 100 + first.day
    return np.array(last.year - first.year - early, float)


def time_to_event(step: steps.TimeToEvent, table: Table) -> Applied:
    names = steps.names_of(step.dates)
    happened = np.fmin.reduce([cells.days(table, name) for name in names])
    had = ~np.isnan(happened)
    time = np.where(had, happened, cells.days(table, step.last_seen)) - cells.days(
        table, step.start
    )
    if (time < 0).any():
        end = " or ".join(names) if had[(time < 0).argmax()] else step.last_seen
        raise _out_of_order(table, end, step.start, time)
    if step.name == step.event:
        raise InputError("The time and the event need different names.")
    event = cells.yes_or_no(np.where(np.isnan(time), np.nan, had))
    columns = {step.name: time / DAYS_IN[step.unit], step.event: event}
    return Applied(cells.with_columns(table, columns), step)


def _out_of_order(table: Table, end: str, start: str, time: Floats) -> InputError:
    row = table.row_number((time < 0).argmax())
    return InputError(f"In row {row}, {quoted(end)} comes before {quoted(start)}.")


def keep(step: steps.Keep, table: Table) -> Applied:
    if not (met := cells.meets(table, step.when)).any():
        raise InputError("No row meets the conditions.")
    return Applied(table.take(np.flatnonzero(met)), step)


def replace_values(step: steps.Replace, table: Table) -> Applied:
    columns = {
        table.name(name): recoded(table.column(name), changes, table.origin).array
        for name, changes in step.values.items()
    }
    return Applied(cells.with_columns(table, columns, replacing=True), step)


def rename(step: steps.Rename, table: Table) -> Applied:
    names = {table.name(old): new for old, new in step.names.items()}
    frame = table.frame.rename(columns=names)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns would be named {quoted(twice)}.")
    origin = described_as(table.origin, table.origin, {new: old for old, new in names.items()})
    typed = {names.get(name, name): text for name, text in table.typed.items()}
    return Applied(replace(table, frame=frame, origin=origin, typed=typed), step)


def read(step: steps.Read, table: Table) -> Applied:
    values = as_numbers(table.column(step.column), step.kind, table.origin)
    column = {table.name(step.column): cells.as_dates(values) if "date" in step.kind else values}
    return Applied(cells.with_columns(table, column, replacing=True), step)
