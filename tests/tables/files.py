"""Small files, made in memory."""

import io

import openpyxl

from otr_core.columns import Table, as_numbers


def csv_of(*rows, delimiter=","):
    lines = (delimiter.join("" if cell is None else str(cell) for cell in row) for row in rows)
    return "\n".join(lines).encode()


def workbook_of(change=lambda book: None, **sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(output)
    return output.getvalue()


def numbers(table, name, kind="number"):
    table = Table.of(table)
    return as_numbers(table.column(name), kind, table.origin)


def noted(table):
    return {finding.code: getattr(finding, "rows", None) for finding in Table.of(table).findings}
