"""From a file's cells to a DataFrame: plain numbers become numbers, and the rest stays text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.errors import InputError
from otr_core.basics.limits import MAX_ARMS
from otr_core.columns.cells import (
    BLANKS,
    BLANKS_AMONG_NUMBERS,
    DAY_FIRST,
    DECIMAL_MARK,
    Cells,
    among,
    flags,
    matches,
    trimmed,
)
from otr_core.columns.dates import date_readings
from otr_core.columns.numbers import CURRENCY, PLAIN, is_number, number_readings, read_numbers

SAMPLE_CELLS = 30_000
EXACT_BELOW = 2.0**53
PADDED = r"^-?0\d"
SIGNED = rf"^\+|%|{CURRENCY}"


def conventions(columns: list[pa.ChunkedArray], delimiter: str) -> dict[str, object]:
    """The decimal mark and the date order that the top of a delimited file proves, if it does.

    They settle the columns that could be read two ways on their own.
    """
    tops = [column[: SAMPLE_CELLS // len(columns)] for column in columns]
    text = trimmed(pa.concat_arrays([top.combine_chunks() for top in tops]).drop_null().unique())
    found: dict[str, object] = {}

    point, comma = (~np.isnan(reading) for reading in number_readings(text))
    has_points, has_commas = (point & ~comma).any(), (comma & ~point).any()
    if has_points != has_commas and not (has_commas and delimiter == ","):
        found[DECIMAL_MARK] = "." if has_points else ","
    elif delimiter == ";" or (has_commas and not has_points):
        found[DECIMAL_MARK] = "unclear"  # semicolons are what decimal-comma countries export

    month, day = (~np.isnan(reading) for reading in date_readings(text))
    if (month & ~day).any() != (day & ~month).any():
        found[DAY_FIRST] = bool((day & ~month).any())
    return found


def typed(column: pa.ChunkedArray, attrs: dict[str, object]) -> pd.Series:
    """One column as numbers if nothing is lost by that, else as trimmed text."""
    if not pa.types.is_string(column.type):
        return column.to_pandas(date_as_object=False)
    text = column.combine_chunks()
    numbers = _plain_numbers(text, attrs.get(DECIMAL_MARK))
    if numbers is None:
        text = trimmed(text)
        text = pc.if_else(pa.array(among(text, BLANKS)), None, text)
        words = pd.Series(pd.array(text, dtype="str"))
        words.attrs = dict(attrs.items())
        top = text[:100].drop_null()
        if not (is_number(top) | among(top, BLANKS_AMONG_NUMBERS)).all():
            return words
        numbers = _written_numbers(words)
        if numbers is None:
            return words
    whole = not matches(text[:100], "[.,]0$").any() and (numbers == np.floor(numbers)).all()
    return pd.Series(numbers.astype(np.int64) if whole else numbers, copy=False)


def _plain_numbers(text: pa.Array, mark: object) -> np.ndarray | None:
    """The quick way, for the many columns that hold only numbers as a program writes them."""
    if mark in (",", "unclear") and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    top = text[:100].drop_null()
    spelled_blank = flags(pc.equal(top, "NA"))
    if not len(top) or spelled_blank.all() or not (matches(top, PLAIN) | spelled_blank).all():
        return None
    if spelled_blank.any():
        text = pc.if_else(pc.equal(text, "NA"), None, text)
    try:
        numbers = text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None
    zero_led = pc.and_not(pc.starts_with(text, "0"), pc.starts_with(text, "0."))
    padded = pc.and_(zero_led, pc.greater(pc.binary_length(text), 1))
    if pc.any(pc.or_(padded, pc.starts_with(text, "+"))).as_py():
        return None
    return None if (np.abs(numbers) >= EXACT_BELOW).any() else numbers


def _written_numbers(words: pd.Series) -> np.ndarray | None:
    cells = Cells.of(words)
    if not len(cells.text):
        return np.full(len(words), np.nan)
    cells = cells.without(among(cells.text, BLANKS_AMONG_NUMBERS))
    if not len(cells.text) or matches(cells.text, PADDED).any():
        return None
    # A few values that repeat, such as 5% and 10%, may be the names of arms.
    repeats = len(cells.text) <= min(MAX_ARMS, len(words) / 2)
    if repeats and matches(cells.text, SIGNED).any():
        return None
    try:
        numbers = read_numbers(cells)
    except InputError:
        return None  # raised again, if and when the column is used
    return None if (np.abs(numbers) >= EXACT_BELOW).any() else cells.spread(numbers)
