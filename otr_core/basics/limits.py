"""The most that is accepted. Anything larger is refused before the work begins."""

from otr_core.basics.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_ARMS = 64
MAX_CELLS = 250_000_000  # rows times columns: 2 GB as numbers
MAX_BYTES = 2_000_000_000  # of a file, and of what a compressed one expands to
MAX_WORKBOOK_CELLS = 25_000_000  # a sheet's cells cost many times what a CSV file's do
MAX_LINE_BYTES = 8_000_000

LONG_LINE = (
    f"A row is longer than the limit of {MAX_LINE_BYTES / 1e6:.0f} MB. "
    "Look for a quotation mark that is never closed."
)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file holds more than the limit of {MAX_BYTES / 1e6:,.0f} MB (counted after "
            "unpacking). Leave out the columns that you do not need."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is known to have at least this many rows and columns."""
    for count, limit, unit in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells (rows times columns)"),
    ]:
        if count > limit:
            raise InputError(
                f"The table has more than the limit of {limit:,} {unit}. "
                "Leave out what you do not need."
            )


def check_sheet(rows: int, columns: int) -> None:
    check_shape(rows, columns)
    if rows * columns > MAX_WORKBOOK_CELLS:
        raise InputError(
            f"A sheet reaches to row {rows:,} and column {columns:,}, past the limit of "
            f"{MAX_WORKBOOK_CELLS:,} cells for a workbook. Clear stray cells, or save it as CSV."
        )
