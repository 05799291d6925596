"""What kind of values a column holds, and its values as numbers."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.errors import InputError
from otr_core.columns.cells import Cells, Fault, Reading, cell_text, flags, matches
from otr_core.columns.choices import commas_mean
from otr_core.columns.clocks import to_counts
from otr_core.columns.dates import SERIAL, is_date, read_dates
from otr_core.columns.labels import answers, as_labels
from otr_core.columns.numbers import (
    BOUND,
    INFINITE,
    IS_INFINITE,
    ZERO_PADDED,
    at_bounds,
    has_digits,
    is_number,
    number_readings,
    read_numbers,
    widened,
)
from otr_core.columns.origin import HAND_BUILT, Origin
from otr_core.columns.table import Table
from otr_core.findings.files import OpenChoiceList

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
FEW_CELLS = 12  # distinct ones, as bands or grades have
DAY_LEADS = {"date, day first": True, "date, month first": False}


def infer_kind(column: pd.Series, origin: Origin = HAND_BUILT) -> Kind:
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
    if not has_digits(text):
        return "category"

    def most(chosen: Bools) -> bool:
        return bool(chosen.mean() > 0.5 or counts[chosen].sum() > counts.sum() / 2)

    numbers = is_number(text)
    if numbers.any() and not numbers.all() and _are_dates_and_serials(text, numbers):
        return "date"
    if step == 1 and commas_mean(text, origin.decimal_mark) == "lists":
        return "category"
    if numbers.any() and most(numbers | matches(text, f"{BOUND}|{INFINITE}")):
        has_words_for_answers = not numbers.all() and not np.isnan(answers(text)).any()
        are_labels = has_words_for_answers or _are_codes(cells) or _are_bands(text, numbers)
        return "category" if are_labels else "number"
    if most(is_date(text)):
        return "date"
    # Weights such as "72 kg" must not pass for dozens of unrelated labels.
    return "number" if matches(text, WITH_UNIT).sum() > max(20, len(text) / 2) else "category"


def certain_kind(column: pd.Series, origin: Origin) -> Kind:
    """As `infer_kind`, but asks where a comma may separate decimals or choices."""
    kind = infer_kind(column, origin)
    if kind == "number" and column.dtype.kind not in "iufm":
        cells = Cells.of(column).measured()
        if commas_mean(cells.text, origin.decimal_mark) == "open":
            raise cells.faults(matches(cells.text, ","), OpenChoiceList)[0].error(column, origin)
    return kind


def _are_dates_and_serials(text: pa.Array, numbers: Bools) -> bool:
    """A column of dates in which some cells, even most, have lost their format."""
    serials = matches(text, SERIAL)
    if not serials[numbers].all():
        return False
    return bool(is_date(text.filter(pa.array(~numbers))).mean() > 0.5)


def _are_bands(text: pa.Array, numbers: Bools) -> bool:
    """A few values whose bounds are not the ends of a scale: 0, 1-2, 3+ or 0, <30, >30."""
    bounds = matches(text, BOUND)
    if len(text) > FEW_CELLS or not bounds.any():
        return False
    sizes, is_upper = np.fmin(*number_readings(at_bounds(text))), matches(text, "^[<≤]")
    meet = sizes[bounds & is_upper].max(initial=-np.inf) >= sizes[bounds & ~is_upper].min(
        initial=np.inf
    )
    return bool(meet or not (numbers | bounds).all())


def _are_codes(cells: Cells) -> bool:
    """Whole numbers with leading zeros, such as IDs and postal codes."""
    return bool(
        matches(cells.text, ZERO_PADDED).any() and not matches(cells.text, r"\d[.,]\d").any()
    )


def as_numbers(column: pd.Series, kind: Kind = "number", origin: Origin = HAND_BUILT) -> Floats:
    """(rows,) finite numbers, NaN for a blank. Dates and durations count days, dates from 1970."""
    values, faults = _read(column, kind, origin)
    if faults:
        raise faults[0].error(column, origin)
    return values


def numbers_or_faults(column: pd.Series, kind: Kind, origin: Origin) -> tuple[Floats, Bools]:
    """As `as_numbers`, but a cell with no reading, or with two, is NaN and is marked."""
    values, faults = _read(column, kind, origin)
    unreadable = np.zeros(len(column), bool)
    for fault in faults:
        unreadable |= fault.rows
    return np.where(unreadable, np.nan, values) if faults else values, unreadable


def as_learned(column: pd.Series, kind: Kind, known: Collection[str], origin: Origin) -> pd.Series:
    """A column in the form in which a rule learned it, where its file allows for two.

    Dates may have been learned as the numbers that the file stores. Value labels replace their
    codes only if every value has one, which can differ between files. The rule knows the labels
    in `known`.
    """
    name = cell_text(column.name)
    if name in origin.clocks and column.dtype.kind == "M" and kind.startswith("number"):
        return pd.Series(to_counts(column, origin.clocks[name]), column.index, name=column.name)
    labels = origin.value_labels.get(name, {})
    if not labels or kind.startswith("date"):
        return column
    holds_codes, knows_labels = (
        column.dtype.kind in "if",
        not set(known).isdisjoint(labels.values()),
    )
    if holds_codes and knows_labels and kind == "category":
        return column.map(cell_text, na_action="ignore").astype("str").replace(labels)
    if not holds_codes and not knows_labels and (kind == "category" or _are_words(labels)):
        return column.replace({label: code for code, label in labels.items()})
    return column


def _are_words(labels: dict[str, str]) -> bool:
    """Whether no label reads as a number by itself, as "10" and "yes" do."""
    text = pa.array(labels.values(), pa.large_string())
    return not is_number(at_bounds(text)).any() and bool(np.isnan(answers(text)).all())


def _read(column: pd.Series, kind: Kind, origin: Origin) -> Reading:
    stored, day = column.dtype.kind, np.timedelta64(1, "D")
    if kind.startswith("date"):
        if stored == "M":
            moments = pd.DatetimeIndex(column)
            moments = moments.tz_convert(None) if moments.tz else moments
            return Reading((moments.to_numpy() - np.datetime64(0, "s")) / day, [])
        return read_dates(Cells.of(column).measured(), origin, DAY_LEADS.get(kind))
    if stored == "m":
        return Reading(pd.TimedeltaIndex(column).to_numpy() / day, [])
    if stored in "iufb":
        values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
        if str(column.dtype).lower() in ("float32", "float[pyarrow]"):
            values = np.array(widened(pa.array(values.astype(np.float32))))
        infinite = np.isinf(values)
        return Reading(values, [Fault(infinite, IS_INFINITE)] if infinite.any() else [])
    labels = origin.value_labels.get(cell_text(column.name))
    if labels and kind == "number, value codes":
        codes = {label: code for code, label in labels.items()}
        return _read(column.replace(codes), "number, decimal point", origin)
    cells = Cells.of(column).measured()
    if len(cells.text) < 100 and not np.isnan(answer := answers(cells.text)).any():
        return Reading(cells.spread(answer), [])
    values, faults = read_numbers(cells, origin, DECIMAL_COMMA.get(kind))
    if labels:
        faults[:0] = cells.faults(
            flags(pc.is_in(cells.text, pa.array(labels.values(), cells.text.type)))
            & ~is_number(cells.text),
            "is a value label. For the numbers behind the labels, set the column's kind to "
            "“number, value codes”.",
        )
    return Reading(values, faults)


def describe_columns(
    table: pd.DataFrame | Table, kinds: dict[str, Kind] | None = None
) -> pd.DataFrame:
    """A row per column: its kind, blanks, distinct values, examples as read, and any problem."""
    table = Table.of(table)
    rows = []
    for name, column in table.frame.set_axis(table.places).items():
        kind, problem = (kinds or {}).get(cell_text(name)), ""
        try:
            kind = kind or infer_kind(column, table.origin)
            values = pd.Series(
                as_labels(column) if kind == "category" else as_numbers(column, kind, table.origin)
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
