"""Terms and visits in their order, and what a person had before or does next."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.steps import AppearsNext, OverPeriods, Previous
from otr_core.columns import Table, as_labels, infer_kind, match_labels
from otr_core.columns.cells import quoted
from otr_core.findings.steps import OpenTermOrder, SmallPeriod
from otr_core.findings.words import listed
from otr_core.steps.applied import Applied, Unsettled
from otr_core.steps.cells import meets, numbers, taken, with_columns
from otr_core.steps.conventions import described_as
from otr_core.steps.keys import own_keys

# Where in the calendar year each falls.
SEASONS = {
    **dict.fromkeys(["w", "wi", "win", "wint", "winter"], 0.1),
    **dict.fromkeys(["s", "sp", "spr", "spring"], 0.3),
    **dict.fromkeys(["su", "sm", "sum", "summer"], 0.5),
    **dict.fromkeys(["f", "fa", "fl", "fall", "au", "aut", "autumn"], 0.8),
}
FALL = SEASONS["fall"]
YEAR = r"(?P<year>(?:19|20)?\d\d)(?P<span>[-/–](?:19|20)?\d\d)?"
SEASON = r"(?P<season>[a-z]+)(?: semester| term| quarter)?"
PART = r"(?:q|s|t|h|m|sem|semester|term|quarter)? ?(?P<part>\d\d?)"
TERMS = [
    re.compile(pattern)
    for pattern in (
        rf"{YEAR}[-/_ ]*{SEASON}",
        rf"{SEASON}[-/_' ]*{YEAR}",
        rf"(?P<year>(?:19|20)\d\d)(?P<span>)[-/_ ]?{PART}",
        rf"{PART}[-/_ ](?P<year>(?:19|20)\d\d)(?P<span>)",
    )
]
YEAR_OR_TERM_CODE = re.compile(r"(19[5-9]|20[0-9])\d(\d{1,2})?")  # 2023, 20231, 202310
MOST_PERIOD_LABELS = 2_000


def term_time(label: str, fall_first: bool = False) -> float:
    """A label such as 2024FA, Spring 2023-24 or 2024-Q1 in years; NaN for any other."""
    for pattern in TERMS:
        found = pattern.fullmatch(label.lower())
        if found is None:
            continue
        parts, year = found.groupdict(), int(found["year"])
        year += 2000 if year < 100 else 0
        if "part" in parts:
            return year + int(parts["part"]) / 100
        if (season := SEASONS.get(parts["season"])) is not None:
            return year + season + (season < FALL and (fall_first or bool(parts["span"])))
    return np.nan


def is_calendar(table: Table, name: str) -> bool:
    """Whether a column's values are dates, years or terms."""
    column = table.column(name)
    if infer_kind(column, table.origin) == "date":
        return True
    if not 0 < column.nunique() <= MOST_PERIOD_LABELS:
        return False
    labels = list(as_labels(column).categories)
    return all(YEAR_OR_TERM_CODE.fullmatch(x) or not np.isnan(term_time(x)) for x in labels)


def times(table: Table, name: str, order: Sequence[str] = (), fall_first: bool = False) -> Floats:
    """(rows,) numbers that rise with time; NaN for a blank."""
    column = table.column(name)
    if not order and column.dtype.kind in "iufM":
        return numbers(table, name)
    is_dated = infer_kind(column, table.origin) != "category"
    if not order and is_dated and column.nunique() > MOST_PERIOD_LABELS:
        return numbers(table, name)
    labels = as_labels(column)
    names = list(labels.categories)
    if order:
        found = match_labels(names, order).astype(float)
        if (found < 0).any():
            lacking = quoted(names[found.argmin()])
            raise InputError(f"The order of {quoted(name)} does not say where {lacking} comes.")
    else:
        found = np.array([term_time(label, fall_first) for label in names])
    if np.isnan(found).any():
        if is_dated:
            return numbers(table, name)
        found = _counted(names, name)
    return np.append(found, np.nan)[labels.codes]


def _counted(labels: list[str], name: str) -> Floats:
    """Labels that differ only in one number, as week 2 and week 10 do."""
    parts = [re.split(r"(\d+)", label.lower()) for label in labels]
    if all(len(part) == 3 for part in parts) and len({(p[0], p[2]) for p in parts}) == 1:
        return np.array([float(part[1]) for part in parts])
    raise InputError(
        f"The values of {quoted(name)} do not show their order: {listed(labels, 4)}. Use a column "
        "of dates or numbers, or state the order."
    )


def period_ranks(step: OverPeriods, table: Table, fall_first: bool | None = None) -> Ints:
    """(rows,) 0 for the table's first period, 1 for its second."""
    fall_first = step.year_starts == "fall" if fall_first is None else fall_first
    values = times(table, step.period, step.order, fall_first)
    if np.isnan(values).any():
        row = table.row_number(np.isnan(values).argmax())
        raise InputError(f"The period {quoted(step.period)} is blank in row {row}.")
    return np.unique(values, return_inverse=True)[1]


def successions(step: OverPeriods, table: Table) -> tuple[Ints, Ints, Ints]:
    """Each row's period; then each row that its person follows with another, and that other."""
    person, rank = own_keys(table, [step.person]), period_ranks(step, table)
    earlier, later = _neighbours(person, rank)
    if (twice := rank[earlier] == rank[later]).any():
        first, second = (table.row_number(rows[twice.argmax()]) for rows in (earlier, later))
        raise InputError(
            f"Rows {first} and {second} have the same {quoted(step.person)} and "
            f"{quoted(step.period)}. First make one row per person and period."
        )
    if not rank.any():
        raise InputError(
            f"{quoted(step.name)} needs more than one period in {quoted(step.period)}. Include the "
            f"{'earlier' if isinstance(step, Previous) else 'following'} one."
        )
    if step.year_starts is None and table.column(step.period).dtype.kind == "O":
        academic = period_ranks(step, table, fall_first=True)
        before, after = _neighbours(person, academic)
        if (academic[after] - academic[before] > 1).sum() < (rank[later] - rank[earlier] > 1).sum():
            answers = {f"The {first}": {"year_starts": first} for first in ("fall", "spring")}
            raise Unsettled(OpenTermOrder(step.period), answers)
    return rank, earlier, later


def _neighbours(person: Ints, rank: Ints) -> tuple[Ints, Ints]:
    order = np.lexsort((rank, person))
    follows = person[order[1:]] == person[order[:-1]]
    return order[:-1][follows], order[1:][follows]


def previous(step: Previous, table: Table) -> Applied:
    _, earlier, later = successions(step, table)
    rows = np.full(len(table), -1)
    rows[later] = earlier
    wider = with_columns(table, {step.name: taken(table.column(step.column), rows)})
    origin = described_as(table.origin, table.origin, {step.name: table.name(step.column)})
    settled = structs.replace(step, year_starts=step.year_starts or "spring")
    return Applied(Table(wider.frame, origin, wider.places, wider.typed), settled)


def appears_next(step: AppearsNext, table: Table) -> Applied:
    rank, earlier, later = successions(step, table)
    appears = np.zeros(len(table))
    appears[earlier] = rank[later] == rank[earlier] + 1
    appears[rank == rank.max()] = np.nan
    if step.unless:
        appears[meets(table, step.unless)] = np.nan
    sizes = np.bincount(rank)
    remarks = (SmallPeriod(step.period),) if (3 * sizes[1:] < sizes[:-1]).any() else ()
    settled = structs.replace(step, year_starts=step.year_starts or "spring")
    return Applied(with_columns(table, {step.name: appears}), settled, remarks)
