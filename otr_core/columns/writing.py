"""Tables as downloads in which no cell becomes a spreadsheet formula."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa

from otr_core.basics.errors import InputError
from otr_core.columns.cells import cell_text, matches

FORMULA = r"^[\s\p{Z}\p{Cf}]*[=+\-@＝＋－＠]|^[\t\r]"
HARMLESS = r"^ *([+-]?[$€£]?(\d[\d.,\p{Zs}]*|[.,]\d+)([eE][+-]?\d+)?[%$€£]?|[+-]+) *$"
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767  # Excel's own limits


def _as_text(column: pd.Series) -> pd.Series:
    """Put an apostrophe, the spreadsheets' mark of text, before what could run as a formula."""
    if column.dtype.kind in "iufbM":
        return column
    column = column.astype("str")
    text = pa.array(column.array)
    risky = matches(text, FORMULA) & ~matches(text, HARMLESS)
    return column.mask(risky, "'" + column)


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 without the index. A BOM, which Excel needs, leads only text that is not ASCII."""
    safe = pd.DataFrame(
        {at: _as_text(column).array for at, (_, column) in enumerate(table.items())}
    )
    header = _as_text(pd.Series([cell_text(name) for name in table.columns], dtype="str"))
    text = safe.to_csv(index=False, header=header.tolist(), lineterminator="\r\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def to_xlsx(table: pd.DataFrame) -> bytes:
    """One sheet without the index, built in memory. Text is stored as text, so stays unchanged."""
    import xlsxwriter  # slow to import, and most runs never need it

    if len(table) >= SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
        raise InputError("The table is too large for an Excel sheet. Save it as CSV.")
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for at, (name, column) in enumerate(table.items()):
            sheet.write_string(0, at, cell_text(name))
            present = np.flatnonzero(column.notna())
            for row, value in zip(present + 1, column.iloc[present].tolist(), strict=True):
                if isinstance(value, bool):
                    sheet.write_boolean(row, at, value)
                elif isinstance(value, int | float) and abs(value) < 1e15:  # Excel keeps 15 digits
                    sheet.write_number(row, at, value)
                else:
                    sheet.write_string(row, at, cell_text(value)[:CELL_CHARACTERS])
    return output.getvalue()
