"""Proposals from the shape of any tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from otr_core.basics import steps as kinds
from otr_core.basics.errors import InputError
from otr_core.basics.settings import Condition
from otr_core.basics.steps import Step, Summary
from otr_core.columns import Table, infer_kind
from otr_core.columns.cells import Cells
from otr_core.steps.applied import Unsettled
from otr_core.steps.cells import holds
from otr_core.steps.lineage import other_table
from otr_core.steps.periods import successions
from otr_core.steps.proposals import shapes
from otr_core.steps.proposals.shapes import Proposal

MOST_LEVELS = 20
MOST_OFFERED = 4  # of one kind
MOST_LISTS = 1_000  # distinct cells of a multi-select
CHANCE = 1e-6


def propose(tables: Mapping[str, Table], done: Sequence[Step]) -> list[Proposal]:
    for name, table in tables.items():
        alike = tuple(n for n, other in tables.items() if n != name and _same_columns(table, other))
        if alike:
            step = kinds.Stack(table=name, others=alike)
            return [Proposal("Stack the files that have the same columns", (step,))]
    name = _study_table(tables, done)
    table = tables[name]
    found = [each for other in tables if other != name for each in _bringing(name, other, tables)]
    if over := shapes.person_and_period(table):
        found += _over_periods(name, table, *over, done)
    elif not found and _has_repeats(table, first := str(table.frame.columns[0])):
        step_each = kinds.Summarize(table=name, on=first)
        found.append(Proposal(f"Make one row per “{first}”", (step_each,)))
    return [*found, *_splits(name, table)]


def _same_columns(table: Table, other: Table) -> bool:
    names = list(map(str, table.frame.columns))
    return len(names) == other.frame.shape[1] and all(holds(other, name) for name in names)


def _has_repeats(table: Table, name: str) -> bool:
    is_fine = table.column(name).nunique() > len(table) / MOST_LEVELS
    return is_fine and shapes.could_be_key(table, name) and not shapes.is_unique(table, [name])


def _study_table(tables: Mapping[str, Table], done: Sequence[Step]) -> str:
    """The one that others were added to; or that of terms; or else that of people."""
    for step in reversed(done):
        if other_table(step) and step.table in tables:
            return step.table or ""
    if len(tables) == 1:
        return next(iter(tables))
    if by_term := [name for name, table in tables.items() if shapes.person_and_period(table)]:
        return max(by_term, key=lambda name: len(tables[name]))
    first, second, *_ = tables.values()
    key = shapes.shared_key(first, second)
    is_finer = key and not shapes.is_unique(first, key[0]) and shapes.is_unique(second, key[1])
    # Many rows to each of a few is people in their schools; a few to each of many, their visits.
    return list(tables)[bool(is_finer and len(first) < MOST_LEVELS * len(second))]


def _bringing(name: str, source: str, tables: Mapping[str, Table]) -> Iterator[Proposal]:
    other = tables[source]
    if (key := shapes.shared_key(tables[name], other)) is None:
        return
    on, other_on = key[0], None if key[0] == key[1] else key[1]
    if shapes.is_unique(other, key[1]):
        join = kinds.Join(table=name, other=source, on=on, other_on=other_on)
        yield Proposal(f"Join “{source}”", (join,))
        return
    values, lists = [], []
    for column in (column for column in map(str, other.frame) if column not in key[1]):
        kind = infer_kind(other.column(column), other.origin)
        if kind == "number":
            values.append(Summary("mean", column))
        elif kind == "category" and other.column(column).nunique() <= MOST_LEVELS:
            lists.append(column)
    values = [*(Summary("any", each=column) for column in lists[:1]), *values[:MOST_OFFERED]]
    summaries = tuple(values) or (Summary("count", name=f"rows in {source}"),)
    step = kinds.Summarize(table=name, other=source, on=on, other_on=other_on, values=summaries)
    yield Proposal(f"Sum up “{source}” for each row", (step,))


def _over_periods(
    name: str, table: Table, person: str, period: str, done: Sequence[Step]
) -> Iterator[Proposal]:
    made = [step for step in done if isinstance(step, kinds.OverPeriods)]
    over: dict[str, Any] = {"table": name, "person": person, "period": period}
    try:
        ordered = kinds.OverPeriods(name=period, person=person, period=period, year_starts="spring")
        rank, earlier, later = successions(ordered, table)
    except (InputError, Unsettled):
        return
    taken = {period, *(s.name for s in made), *(getattr(s, "column", None) for s in made)}
    counters, varying = [], []
    for column in (column for column in map(str, table.frame) if column not in taken):
        if table.column(column).dtype.kind in "iuf":
            values = table.column(column).to_numpy(float, na_value=np.nan)
            change = (values[later] - values[earlier])[~np.isnan(values[later] - values[earlier])]
            if len(change) and (change == 1).mean() > 0.9:
                counters.append(column)
            elif len(change) and (change != 0).mean() > 0.1:
                varying.append(column)
    if not any(isinstance(step, kinds.AppearsNext) for step in made):
        ends = [c for column in counters for c in _final(table, column, rank, earlier)][:1]
        follows = kinds.AppearsNext(name="stayed", unless=tuple(ends), **over)
        yield Proposal(f"Add whether each appears in the next “{period}”", (follows,))
    for column in varying[:MOST_OFFERED]:
        stem = re.sub(rf"^{re.escape(period)}[ _]", "", column, flags=re.IGNORECASE)
        new = f"last {stem}" if " " in column else f"last_{stem}"
        if not holds(table, new):
            lag = kinds.Previous(name=new, column=column, **over)
            yield Proposal(f"Add the previous “{column}”", (lag,))


def _final(table: Table, counter: str, rank: np.ndarray, earlier: np.ndarray) -> list[Condition]:
    """The count of terms after which nobody goes on, as on graduating, if that is no chance."""
    count = table.column(counter).to_numpy(float, na_value=np.nan)
    could_go_on, highest = rank < rank.max(), np.nanmax(count)
    at_end = could_go_on & (count == highest)
    leaving = 1 - len(earlier) / max(int((could_go_on & ~at_end).sum()), 1)
    is_end = not at_end[earlier].any() and max(leaving, 0.01) ** at_end.sum() < CHANCE
    return [Condition(counter, ">=", int(highest))] if is_end else []


def _splits(name: str, table: Table) -> Iterator[Proposal]:
    """Text whose parts are a few choices, most of which also occur alone."""
    for column in map(str, table.frame):
        cells = table.column(column).iloc[: shapes.ROWS_TO_JUDGE]
        if cells.dtype.kind != "O" or any(str(n).startswith(f"{column}: ") for n in table.frame):
            continue
        with suppress(InputError):
            texts = set(Cells.of(cells).text[: MOST_LISTS + 1].to_pylist())
            for separator in ",;|" if len(texts) <= MOST_LISTS else "":
                lists = [text.split(separator) for text in texts if separator in text]
                choices = {part.strip() for parts in lists for part in parts}
                alone = len(choices & texts)
                is_list = (
                    len(lists) > 1 and len(choices) <= MOST_LEVELS and alone > len(choices) / 2
                )
                if is_list and infer_kind(cells, table.origin) == "category":
                    step = kinds.Split(table=name, column=column, separator=separator)
                    yield Proposal(f"Split the choices in “{column}”", (step,))
