"""A column as its distinct cells in text, and messages that point at one of them."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns.origin import Origin
from otr_core.findings import OpenQuestions
from otr_core.findings.files import TwoReadings

# A spreadsheet's error values, as Excel saves them to CSV in English, German, French and Spanish.
ERROR_VALUES = (
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!", "#getting_data"),
    *("#field!", "#connect!", "#blocked!", "#busy!", "#unknown!", "#python!", "#error!"),
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!"),
    *("#n/d", "#¡div/0!", "#¡valor!", "#¡ref!", "#¡num!", "#¿nombre?"),
)
# In lower case. The first set is blank anywhere; the others can be a label: a region, a test
# result, an arm.
BLANKS = (
    *("", ".", "..", "?", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat"),
    *("null", "(null)", "#null!", "\\n", "(blank)"),
    *ERROR_VALUES,
)
DASHES = ("-", "--", "---", "–", "—")
BLANKS_AMONG_NUMBERS = (*BLANKS, *DASHES, "na", "missing")
INVISIBLE = "\0\ufeff\u200b\u200e\u200f\u2060"
SPACES = " \t\r\n\v\f\u00a0\u2007\u2009\u202f\u3000"
UNCALCULATED = "(formula never calculated)"  # in place of the result that a workbook lacks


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


class Fault(NamedTuple):
    """Cells of a column that cannot be read, for one cause."""

    rows: Bools
    cause: str | type[TwoReadings]  # continues the sentence after "which", or else asks

    def error(self, column: pd.Series, origin: Origin) -> InputError:
        """Name the first faulty row, with its value."""
        first, count = int(self.rows.argmax()), int(self.rows.sum())
        row = row_number(column, first, origin)
        if not isinstance(self.cause, str):
            doubt = self.cause(cell_text(column.name), cell_text(column.iloc[first]).strip(), row)
            return OpenQuestions([doubt.question])
        others = f" ({count:,} rows are affected.)" if count > 1 else ""
        return InputError(
            f"Column {quoted(column.name)} has {quoted(column.iloc[first])} in row "
            f"{row}, which {self.cause}{others}"
        )


class Reading(NamedTuple):
    values: Floats  # (rows,) NaN for a blank; of no meaning in a faulty row
    faults: list[Fault]


def row_number(column: pd.Series, position: int, origin: Origin) -> int:
    """A `Table` indexes its columns by place; any other column counts its rows from 1."""
    place = column.index[position] if column.index.dtype.kind == "i" else position
    return int(origin.row_numbers(np.array([place]))[0])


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
        if pc.equal(text, UNCALCULATED).true_count:
            raise InputError(
                f"Column {quoted(column.name)} has formulas that were never calculated, so the "
                "file lacks their results. Open the workbook in Excel, and save it again."
            )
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

    def faults(self, faulty: Bools, cause: str | type[TwoReadings]) -> list[Fault]:
        """The rows that hold these distinct cells, if there are any."""
        return [Fault(np.append(faulty, False)[self.codes], cause)] if faulty.any() else []

    def settle(self, usual: Floats, other: Floats) -> tuple[bool | None, Bools]:
        """Whether the cells call for the other of two readings, and those that defy the rest.

        Each reading is NaN where it is impossible. None means that every cell allows both.
        """
        needs_usual = np.isnan(other) & ~np.isnan(usual)
        needs_other = np.isnan(usual) & ~np.isnan(other)
        if not (needs_usual.any() and needs_other.any()):
            proven = bool(needs_other.any()) if (needs_usual | needs_other).any() else None
            return proven, np.zeros(len(usual), bool)
        counts = self.counts()
        if counts[needs_other].sum() > counts[needs_usual].sum():
            return True, needs_usual
        return False, needs_other
