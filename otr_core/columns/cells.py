"""A column as its distinct cells in text, and messages that point at one of them."""

import datetime
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError

# In lower case. The first set is blank anywhere; the others can be a label: a region, a test
# result, an arm.
BLANKS = (
    *("", ".", "..", "?", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat"),
    *("null", "(null)", "#null!", "\\n", "(blank)"),
)
DASHES = ("-", "--", "---", "–", "—")
BLANKS_AMONG_NUMBERS = (*BLANKS, *DASHES, "na", "missing")
INVISIBLE = "\0\ufeff\u200b\u200e\u200f\u2060"
SPACES = " \t\r\n\v\f\u00a0\u2007\u2009\u202f\u3000"

# Keys of `DataFrame.attrs`, in which `read_table` notes what only the whole file can tell.
SKIPPED_ROWS = "skipped_rows"  # as one string, because pandas deep-copies attrs at every step
DECIMAL_MARK = "decimal_mark"
DAY_FIRST = "day_first"
VALUE_CODES = "value_codes"  # JSON: for each labelled column, the code of each label
SHEET = "sheet"  # only where there was a choice


def cell_text(value: object) -> str:
    """A cell as a person would write it: 1.0 is "1", and midnight is left off a date."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 1e16 else str(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def quoted(value: object) -> str:
    """A name or cell for a message: on one line, and short."""
    text = " ".join(cell_text(value).split())
    return f"“{text if len(text) <= 80 else text[:79] + '…'}”"


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, SPACES + INVISIBLE)


def flags(answers: pa.Array) -> Bools:
    return np.array(answers.fill_null(False), dtype=bool)


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def among(text: pa.Array, words: tuple[str, ...]) -> Bools:
    """Which cells are one of these lower-case words, in any case."""
    return flags(pc.is_in(pc.utf8_lower(text), pa.array(words, text.type)))


def row_numbers(positions: Ints, table: pd.DataFrame | pd.Series) -> Ints:
    """The rows at these positions as a spreadsheet numbers them in the user's file.

    A table that did not come from `read_table` counts its rows from 1.
    """
    index = table.index
    if SKIPPED_ROWS not in table.attrs or index.dtype.kind != "i":
        return positions + 1
    skipped = np.array(table.attrs[SKIPPED_ROWS].split(), dtype=np.int64)
    kept = index[positions].to_numpy()
    return kept + 1 + np.searchsorted(skipped - np.arange(len(skipped)), kept, side="right")


def row_number(position: int, table: pd.DataFrame | pd.Series) -> int:
    return int(row_numbers(np.array([position]), table)[0])


def cell_error(column: pd.Series, faulty: Bools, cause: str) -> InputError:
    """Name the first faulty row, with its value; `cause` continues the sentence after "which"."""
    first, count = int(faulty.argmax()), int(faulty.sum())
    others = f" ({count:,} rows are affected.)" if count > 1 else ""
    return InputError(
        f"Column {quoted(column.name)} has {quoted(column.iloc[first])} in row "
        f"{row_number(first, column)}, which {cause}{others}"
    )


@dataclass(frozen=True, eq=False)
class Cells:
    """A column's distinct cells, so that each spelling is examined once."""

    column: pd.Series
    text: pa.Array  # (distinct,) trimmed
    codes: Ints  # (rows,) index into `text`; -1 for a blank

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError):
            raise InputError(
                f"Column {quoted(column.name)} holds lists or records. Give one value per cell."
            ) from None
        if isinstance(values.dtype, pd.StringDtype) or values.dtype.kind in "iu":
            text = pa.chunked_array(pa.array(values.array)).cast(pa.large_string()).combine_chunks()
        else:
            text = pa.array([cell_text(value) for value in values.array], pa.large_string())
        return cls(column, trimmed(text), codes.astype(np.int64))

    def without(self, blank: Bools) -> "Cells":
        """The same column with these distinct cells made blank."""
        renumbered = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)
        return Cells(self.column, self.text.filter(pa.array(~blank)), renumbered[self.codes])

    def measured(self) -> "Cells":
        """Without what stands for a blank among numbers or dates."""
        return self.without(among(self.text, (*BLANKS_AMONG_NUMBERS, "none")))

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    def spread(self, values: Floats) -> Floats:
        """From a value per distinct cell to a value per row."""
        return np.append(values, np.nan)[self.codes]

    def refuse(self, faulty: Bools, cause: str) -> None:
        """Raise if any distinct cell is faulty."""
        if faulty.any():
            raise cell_error(self.column, np.append(faulty, False)[self.codes], cause)

    def choose(
        self, usual: Floats, other: Floats, prefer_other: bool | None, mixed: str, unclear: str
    ) -> Floats:
        """Pick between two readings of the distinct cells, each NaN where it is impossible.

        One cell that allows a single reading settles the column. Failing that the preference
        does, and without one a cell that the readings disagree on is refused.
        """
        needs_usual, needs_other = np.isnan(other), np.isnan(usual)
        if needs_usual.any() and needs_other.any():
            counts = self.counts()
            rarer = min(needs_other, needs_usual, key=lambda cells: counts[cells].sum())
            self.refuse(rarer, mixed)
        if needs_usual.any() or needs_other.any():
            return other if needs_other.any() else usual
        if prefer_other is None:
            self.refuse(usual != other, unclear)
        return other if prefer_other else usual
