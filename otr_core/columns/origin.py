"""What only the whole file can tell about a table's cells and rows."""

from typing import Literal

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Ints
from otr_core.columns.clocks import Clock
from otr_core.findings import Finding
from otr_core.findings.files import CommentRows, HeaderRows, SheetChosen, TotalsRows

DecimalMark = Literal[".", ",", "unclear"]
ABOUT_ROWS = {"totals_rows": TotalsRows, "header_rows": HeaderRows, "comment_rows": CommentRows}


class ReaderNote(Struct, frozen=True):
    """Something that the reader did, beyond reading cells."""

    code: Literal["totals_rows", "header_rows", "comment_rows", "sheet_chosen"]
    rows: tuple[int, ...] = ()  # as numbered in the file, from 1


class Origin(Struct, frozen=True, omit_defaults=True):
    """The defaults describe a table that was built by hand."""

    skipped_rows: tuple[int, ...] = ()  # titles, header, gaps: as numbered in the file, from 1
    sheet: str | None = None  # only where there was a choice
    decimal_mark: DecimalMark | None = None
    day_first: bool | None = None
    # Column, code, label. A column holds the labels if every value has one, and else the codes.
    value_labels: dict[str, dict[str, str]] = {}
    column_labels: dict[str, str] = {}  # SPSS, Stata and SAS call them variable labels
    hidden_rows: tuple[int, ...] = ()  # read like the others; as numbered in the file, from 1
    hides_unknown_rows: bool = False  # the frame has lost the index that told which
    percent_columns: tuple[str, ...] = ()  # stored as 0.44, shown as 44%, and read as 44
    clocks: dict[str, Clock] = {}  # for each column of dates, how the file stores them
    dates_from_1904: bool = False  # a workbook's serial dates; they usually count from 1900
    other_names: dict[str, str] = {}  # for a column, what the header's other rows call it
    notes: tuple[ReaderNote, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(
            ABOUT_ROWS[note.code](note.rows) if note.rows else SheetChosen(self.sheet)
            for note in self.notes
        )

    def row_numbers(self, places: Ints) -> Ints:
        """From places among the rows that were read, from 0, to a spreadsheet's row numbers."""
        skipped = np.array(self.skipped_rows, dtype=np.int64) - 1
        return places + 1 + np.searchsorted(skipped - np.arange(len(skipped)), places, side="right")


HAND_BUILT = Origin()
