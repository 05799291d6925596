"""What only the whole file can tell about a table's cells and rows."""

from typing import Literal

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Ints

DecimalMark = Literal[".", ",", "unclear"]


class Note(Struct, frozen=True):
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
    hidden_rows: tuple[int, ...] = ()  # read like the others; as numbered in the file, from 1
    percent_columns: tuple[str, ...] = ()  # stored as 0.44, shown as 44%, and read as 44
    notes: tuple[Note, ...] = ()

    def row_numbers(self, places: Ints) -> Ints:
        """From places among the rows that were read, from 0, to a spreadsheet's row numbers."""
        skipped = np.array(self.skipped_rows, dtype=np.int64) - 1
        return places + 1 + np.searchsorted(skipped - np.arange(len(skipped)), places, side="right")


HAND_BUILT = Origin()
