import csv
import io

import openpyxl
import pandas as pd

from otr_core.columns.writing import to_csv, to_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
LABELS = ["-1", "+2", "-0.5", "007", "-", "https://example.org"]
TABLE = pd.DataFrame({"=name": FORMULAS, "label": pd.Categorical(LABELS), "n": [-1.5] * 5 + [None]})


def test_csv_marks_formulas_as_text_and_changes_nothing_else():
    header, *rows = csv.reader(io.StringIO(to_csv(TABLE).decode()))
    names, labels, numbers = zip(*rows, strict=True)
    assert header == ["'=name", "label", "n"]
    assert list(names) == ["'" + formula for formula in FORMULAS]
    assert list(labels) == LABELS
    assert list(numbers) == ["-1.5"] * 5 + [""]


def test_csv_with_accents_has_the_mark_that_excel_needs():
    assert to_csv(pd.DataFrame({"name": ["Muñoz"]})) == "name\r\nMuñoz\r\n".encode("utf-8-sig")


def test_a_workbook_holds_text_and_numbers_but_no_formula_or_link():
    names, labels, numbers = openpyxl.load_workbook(io.BytesIO(to_xlsx(TABLE))).active.columns
    assert [cell.value for cell in names] == ["=name", *FORMULAS]
    assert [cell.value for cell in labels[1:]] == LABELS
    assert {(cell.data_type, cell.hyperlink) for cell in names + labels} == {("s", None)}
    assert [cell.value for cell in numbers[1:]] == [-1.5] * 5 + [None]
