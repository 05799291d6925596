"""Which of a file's top rows name its columns, and what the names are."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from otr_core.basics.errors import InputError
from otr_core.columns.cells import BLANKS_AMONG_NUMBERS, INVISIBLE, SPACES

Row = list[str]

TOP_ROWS = 60  # the header is among the first so many rows that hold anything
MOST_HEADER_ROWS = 4
FEWEST_RECORDS = 3  # to tell what a column holds
NUMERIC = re.compile(r"[-+$€£<>]?[\d.,/: -]*\d[%+]?")
QUALTRICS_ID = '{"ImportId":'
EMPTY = "The file is empty."


class Header(NamedTuple):
    rows: list[int]  # in the file, from 0
    names: Row  # "" where a column has none
    other_names: dict[int, str]  # by column: a question's wording, or the name with its group's


def stripped(cells: Row) -> Row:
    return [cell.strip(SPACES + INVISIBLE) for cell in cells]


def is_worded(row: Row) -> bool:
    return not any(NUMERIC.fullmatch(cell) for cell in row if len(cell) < 40)


def find_header(top: dict[int, Row], header_row: int | None = None) -> Header:
    """`top` holds the first rows that are not empty, by number from 0; `header_row` counts from 1.

    A header of several rows has headings of groups above the names, or wordings and units below.
    """
    if header_row is not None and header_row - 1 not in top:
        raise InputError(f"Row {header_row} cannot be the header: it is empty, or past the end.")
    if not top:
        raise InputError(EMPTY)
    numbers, width = list(top), max(map(len, top.values()))
    rows = [row + [""] * (width - len(row)) for row in top.values()]
    first = last = _fullest(rows) if header_row is None else numbers.index(header_row - 1)
    while below := _rows_that_continue(rows[last], rows[last + 1 :]):
        last += below
        if last - first + 1 >= MOST_HEADER_ROWS:
            break

    named = first  # the row with the names: a lower one, if it tells columns apart
    while named < last and _is_grouped(rows[named], rows[named + 1]):
        named += 1
    names, other_names, upper = rows[named], {}, named
    while upper and numbers[upper] - numbers[upper - 1] == 1 and named - upper < MOST_HEADER_ROWS:
        upper -= 1
        headings = rows[upper]
        if not _is_grouped(headings, names) or (upper < first and not _lacking(names)):
            break
        joined = _joined(headings, names)
        lacking = _lacking(names)
        if upper < first and (not any(headings[1:]) or not _helps(headings, names, joined)):
            break
        other_names = {at: name for at, name in enumerate(joined) if name != names[at]}
        names = [joined[at] if at in lacking else name for at, name in enumerate(names)]
        first = min(first, upper)
    if named < last:
        other_names |= {at: name for at, name in enumerate(rows[named + 1]) if name}
    length = max(len(top[number]) for number in numbers[first : last + 1])
    return Header(numbers[first : last + 1], names[:length], other_names)


def _fullest(rows: list[Row]) -> int:
    """The first row that is as full as the records, unless it is one. Titles are narrower."""
    filled = np.array([sum(map(bool, row)) for row in rows])
    usual = np.quantile(filled, 0.75, method="higher")
    first = int(np.argmax(filled >= usual))
    if _could_name(rows, first):
        return first
    # The first full row is a record, so the header leaves some columns without a name.
    earlier = [
        at for at in range(first) if filled[at] >= max(usual / 2, 2) and _could_name(rows, at)
    ]
    if not earlier and first and not rows[first - 1][0] and filled[first - 1] == usual - 1:
        return first - 1
    if not earlier:
        return first
    at = earlier[-1]
    return (
        at - 1 if at - 1 in earlier and _continues(rows[at - 1], rows[at], rows[at + 1 :]) else at
    )


def _could_name(rows: list[Row], at: int) -> bool:
    """A record has numbers, or words that come again further down their columns."""
    row = rows[at]
    if not is_worded(row):
        return False
    others = [other for other in rows[at + 2 :] if other != row]
    again = [
        any(other[place] == cell for other in others) for place, cell in enumerate(row) if cell
    ]
    return sum(again) < min(2, len(again) / 2)


def _rows_that_continue(header: Row, below: list[Row]) -> int:
    for at, row in enumerate(below[:2]):
        if any(cell.startswith(QUALTRICS_ID) for cell in row):
            return at + 1
    return int(bool(below) and _continues(header, below[0], below[1:]))


def _continues(header: Row, row: Row, below: list[Row]) -> bool:
    """Whether a row has words where the records have numbers, and nothing that a record has."""
    records = [other for other in below if not is_worded(other)]
    if len(records) < FEWEST_RECORDS or not is_worded(row):
        return False
    over_numbers = elsewhere = uncovered = 0
    for cell, name, column in zip(row, header, zip(*records, strict=True), strict=True):
        filled = [value for value in column if value]
        numeric = sum(bool(NUMERIC.fullmatch(value)) for value in filled) > 0.8 * len(filled)
        if cell.lower() in (*BLANKS_AMONG_NUMBERS, "none"):
            uncovered += numeric
        elif cell in column:
            return False
        else:
            over_numbers += numeric
            elsewhere += not numeric and cell != name
    return over_numbers > 0 and (not elsewhere or (over_numbers > 1 and not uncovered))


def _lacking(names: Row) -> set[int]:
    """The columns that have no name of their own."""
    counts = Counter(names)
    return {at for at, name in enumerate(names) if not name or counts[name] > 1}


def _is_grouped(upper: Row, lower: Row) -> bool:
    """Whether the lower row names columns that the upper one leaves blank or alike."""
    return any(lower[at] for at in _lacking(upper))


def _joined(headings: Row, names: Row) -> Row:
    """A heading holds for the columns to its right, up to the next heading."""
    joined, heading = [], ""
    for own, name in zip(headings, names, strict=True):
        heading = own or (heading if name else "")
        joined.append(name if heading == name else f"{heading} {name}".strip())
    return joined


def _helps(headings: Row, names: Row, joined: Row) -> bool:
    """Whether a row above gives more columns a name of their own, as a title would not."""
    fills = any(heading and not name for heading, name in zip(headings, names, strict=True))
    separates = len(set(joined) - {""}) - len(set(names) - {""}) > 0
    return separates and (is_worded(headings) or not fills)
