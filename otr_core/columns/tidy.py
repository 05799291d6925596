"""From a file's cells to a DataFrame: plain numbers become numbers, and the rest stays text."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from otr_core.basics.arrays import Floats
from otr_core.basics.limits import MAX_ARMS
from otr_core.columns.cells import (
    BLANKS,
    BLANKS_AMONG_NUMBERS,
    UNCALCULATED,
    Cells,
    among,
    matches,
    trimmed,
)
from otr_core.columns.choices import CHOICES, commas_mean
from otr_core.columns.dates import date_readings
from otr_core.columns.numbers import (
    BOUND,
    CURRENCY,
    ZERO_PADDED,
    is_number,
    number_readings,
    read_numbers,
)
from otr_core.columns.origin import DecimalMark, Origin

Values: TypeAlias = np.ndarray | ExtensionArray

USUAL_BLANKS = ["NaN", "NaT", "Null", *BLANKS, *(blank.upper() for blank in BLANKS)]
TOP = 100  # cells that are tried before the whole column is
SAMPLE_CELLS = 30_000
EXACT_BELOW = 2.0**53
SIGNED = rf"^\+|%|{CURRENCY}"


def conventions(columns: list[pa.ChunkedArray], delimiter: str) -> Origin:
    """The decimal mark and the date order that the top of a file proves, if it does.

    They settle the columns that could be read two ways on their own.
    """
    tops = [column[: SAMPLE_CELLS // len(columns)] for column in columns]
    text = trimmed(pa.concat_arrays([top.combine_chunks() for top in tops]).drop_null().unique())
    mark: DecimalMark | None = None

    point, comma = (~np.isnan(reading) for reading in number_readings(text))
    has_points, has_commas = (point & ~comma).any(), (comma & ~point).any()
    if has_points and delimiter != ";":  # beside decimal points, 1,3 is a list of choices
        has_commas = (comma & ~point & ~matches(text, CHOICES)).any()
    if has_points != has_commas and not (has_commas and delimiter == ","):
        mark = "." if has_points else ","
    elif delimiter == ";" or (has_commas and not has_points):
        mark = "unclear"  # semicolons are what decimal-comma countries export

    month, day = (~np.isnan(reading) for reading in date_readings(text))
    month_leads, day_leads = bool((month & ~day).any()), bool((day & ~month).any())
    return Origin(decimal_mark=mark, day_first=None if month_leads == day_leads else day_leads)


def typed(column: pa.ChunkedArray, origin: Origin) -> Values:
    """One column as numbers if nothing is lost by that, else as trimmed text."""
    if not pa.types.is_string(column.type):
        return column.to_pandas(date_as_object=False).array
    text = column.combine_chunks()
    listed = origin.decimal_mark == "," and _may_be_lists(text, origin)
    numbers = None if listed else _plain_numbers(text, origin.decimal_mark)
    if numbers is None:
        text = trimmed(text)
        blank = pc.is_in(text, pa.array(USUAL_BLANKS))
        text = pc.if_else(blank, None, text) if blank.true_count else text
        words, top = pd.array(text, dtype="str"), text[:TOP].drop_null()
        if not (is_number(top) | among(top, BLANKS_AMONG_NUMBERS)).all():
            return words
        if (numbers := _written_numbers(words, origin)) is None:
            return words
    is_whole = _are_whole(numbers[:TOP]) and _are_whole(numbers)
    return (
        numbers.astype(np.int64) if is_whole and not matches(text[:1], "[.,]0+$").any() else numbers
    )


def _may_be_lists(text: pa.Array, origin: Origin) -> bool:
    """The top of a column rules it out at little cost."""
    for part in (text[: 10 * TOP], text):
        cells = trimmed(part.unique().drop_null())
        cells = cells.filter(pa.array(~among(cells, BLANKS_AMONG_NUMBERS)))
        if commas_mean(cells, origin.decimal_mark) == "numbers":
            return False
    return True


def _are_whole(numbers: Floats) -> bool:
    return bool((numbers == np.floor(numbers)).all())


def _plain_numbers(text: pa.Array, mark: DecimalMark | None) -> Floats | None:
    """The quick way, for the many columns that hold only numbers as a program writes them.

    It works on the column's bytes, which is several times faster than PyArrow's text functions.
    """
    validity, offsets, contents = text.buffers()
    if text.null_count == len(text) or not contents:
        return None
    edges = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    octets = np.frombuffer(contents, np.uint8, edges[-1])
    if mark in (",", "unclear") and (octets == ord(".")).any():
        return None
    if mark == ",":
        octets = octets + (octets == ord(",")) * np.uint8(ord(".") - ord(","))
        buffers = [validity, offsets, pa.py_buffer(octets)]
        text = pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)
    if (octets == ord("N")).any():  # as R writes a blank
        text = pc.if_else(pc.equal(text, "NA"), None, text)
    try:
        text[:TOP].cast(pa.float64())  # a failure takes long on a whole column
        numbers = text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None
    if not np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) < EXACT_BELOW:
        return None
    if (np.abs(np.modf(numbers[:TOP])[0]) > 0).any():
        return numbers
    # Among whole numbers, 007 and +1 may be labels.
    starts = edges[:-1][np.diff(edges) > 1]
    first = octets[starts]
    padded = octets[starts[first == ord("0")] + 1] != ord(".")
    return None if padded.any() or (first == ord("+")).any() else numbers


def _written_numbers(text: ExtensionArray, origin: Origin) -> Floats | None:
    words = pd.Series(text)
    if (words == UNCALCULATED).any():
        return None
    cells = Cells.of(words)
    if not len(cells.text):
        return np.full(len(words), np.nan)
    cells = cells.without(among(cells.text, BLANKS_AMONG_NUMBERS))
    if not len(cells.text) or matches(cells.text, f"{ZERO_PADDED}|{BOUND}").any():
        return None
    if commas_mean(cells.text, origin.decimal_mark) != "numbers":
        return None
    # A few values that repeat, such as 5% and 10%, may be the names of arms.
    repeats = len(cells.text) <= min(MAX_ARMS, len(words) / 2)
    if repeats and matches(cells.text, SIGNED).any():
        return None
    numbers, faults = read_numbers(cells, origin)  # reported if and when the column is used
    return None if faults or (np.abs(numbers) >= EXACT_BELOW).any() else numbers
