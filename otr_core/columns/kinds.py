"""What kind of values a column holds, and its values as numbers."""

import json
from typing import Literal, get_args

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.errors import InputError
from otr_core.columns.cells import VALUE_CODES, Cells, cell_error, cell_text, matches
from otr_core.columns.dates import is_date, read_dates
from otr_core.columns.labels import answers, as_labels
from otr_core.columns.numbers import (
    BOUND,
    INFINITE,
    IS_INFINITE,
    ZERO_PADDED,
    is_number,
    read_numbers,
)

# The longer forms are never inferred: a user picks one to settle 1,234 or 01/02/2024, or to get
# the codes behind the value labels of an SPSS or Stata file.
Kind = Literal[
    "number",
    "category",
    "date",
    "number, decimal point",
    "number, decimal comma",
    "number, value codes",
    "date, day first",
    "date, month first",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
DECIMAL_COMMA = {"number, decimal point": False, "number, decimal comma": True}
ENOUGH_CELLS = 20_000  # distinct ones, to tell what most of a column holds
WITH_UNIT = r"^[-+]?\d[\d.,]* ?\D{1,8}2?$"
DAY_LEADS = {"date, day first": True, "date, month first": False}


def infer_kind(column: pd.Series) -> Kind:
    """Number or date if most cells are, so that a stray word is reported rather than absorbed."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return "category"
    if column.dtype.kind in "iufmM":
        return "date" if column.dtype.kind == "M" else "number"
    cells = Cells.of(column).measured()
    step = len(cells.text) // ENOUGH_CELLS + 1
    text, counts = cells.text[::step], cells.counts()[::step]
    if not len(text):
        return "number" if as_labels(column).isna().all() else "category"

    def most(chosen: Bools) -> bool:
        return bool(chosen.mean() > 0.5 or counts[chosen].sum() > counts.sum() / 2)

    numbers = is_number(text)
    if numbers.any() and most(numbers | matches(text, f"{BOUND}|{INFINITE}")):
        has_words_for_answers = not numbers.all() and not np.isnan(answers(text)).any()
        return "category" if has_words_for_answers or _are_codes(cells) else "number"
    if most(is_date(text)):
        return "date"
    # Weights such as "72 kg" must not pass for dozens of unrelated labels.
    return "number" if matches(text, WITH_UNIT).sum() > max(20, len(text) / 2) else "category"


def _are_codes(cells: Cells) -> bool:
    """Whole numbers with leading zeros, such as IDs and postal codes."""
    return bool(
        matches(cells.text, ZERO_PADDED).any() and not matches(cells.text, r"\d[.,]\d").any()
    )


def as_numbers(column: pd.Series, kind: Kind = "number") -> Floats:
    """(rows,) finite numbers, NaN for a blank. Dates and durations count days, dates from 1970."""
    stored = column.dtype.kind
    if kind.startswith("date"):
        if stored == "M":
            moments = pd.DatetimeIndex(column)
            moments = moments.tz_convert(None) if moments.tz else moments
            return (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
        cells = Cells.of(column).measured()
        return cells.spread(read_dates(cells, DAY_LEADS.get(kind)))
    if stored == "m":
        return pd.TimedeltaIndex(column).to_numpy() / np.timedelta64(1, "D")
    if stored in "iufb":
        values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
        if np.isinf(values).any():
            raise cell_error(column, np.isinf(values), IS_INFINITE)
        return values
    codes = json.loads(column.attrs.get(VALUE_CODES, "{}")).get(column.name)
    if codes and kind == "number, value codes":
        return as_numbers(column.replace(codes))
    cells = Cells.of(column).measured()
    if len(cells.text) < 100 and not np.isnan(answer := answers(cells.text)).any():
        return cells.spread(answer)
    if codes:
        cells.refuse(
            ~is_number(cells.text),
            "is a value label. For the numbers behind the labels, set the column's kind to "
            "“number, value codes”.",
        )
    return cells.spread(read_numbers(cells, DECIMAL_COMMA.get(kind)))


def describe_columns(table: pd.DataFrame, kinds: dict[str, Kind] | None = None) -> pd.DataFrame:
    """A row per column: its kind, blanks, distinct values, examples as read, and any problem."""
    rows = []
    for name, column in table.items():
        kind, problem = (kinds or {}).get(cell_text(name)), ""
        try:
            kind = kind or infer_kind(column)
            values = pd.Series(
                as_labels(column) if kind == "category" else as_numbers(column, kind)
            )
        except InputError as error:
            kind, problem = kind or "category", str(error)
            values = column.map(cell_text, na_action="ignore")
        distinct = values.dropna().unique()
        examples = distinct[:4]
        if kind.startswith("date") and not problem:
            examples = np.round(examples * 86400).astype("datetime64[s]").tolist()
        shown = ", ".join(cell_text(example)[:40] for example in examples)
        rows.append(
            (cell_text(name), kind, int(values.isna().sum()), len(distinct), shown, problem)
        )
    return pd.DataFrame(
        rows, columns=["column", "kind", "blanks", "distinct", "examples", "problem"]
    )
