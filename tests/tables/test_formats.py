"""A value means the same in whichever format it was saved."""

import datetime
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from otr_core.basics.errors import InputError
from otr_core.columns import HAND_BUILT, Table, as_labels, certain_kind, infer_kind
from otr_core.findings import OpenQuestions
from otr_core.rules.encoder import Encoder, Input
from otr_core.tables.reading import read_table
from tests.tables.files import csv_of, noted, numbers, workbook_of


def days(date):
    return (pd.Timestamp(date) - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)


def kind_of(table, name):
    table = Table.of(table)
    return certain_kind(table.column(name), table.origin)


def test_a_label_never_blanks_a_score(tmp_path):
    labels = {"change": {-2: "Declined a lot", 2: "Improved a lot", 9: "Refused"}}
    pyreadstat.write_sav(
        pd.DataFrame({"change": [-2.0, 0, 2, 9]}),
        tmp_path / "study.sav",
        variable_value_labels=labels,
        missing_ranges={"change": [9]},
    )
    table = read_table(tmp_path / "study.sav")
    np.testing.assert_array_equal(table["change"], [-2, 0, 2, np.nan])
    assert Table.of(table).origin.value_labels["change"]["-2"] == "Declined a lot"


@pytest.mark.parametrize(
    ("learned", "codes", "expected"),
    [
        (Input("pain", "category", ("None at all", "Worst")), [0, 10, 4], [0, 1, np.nan]),
        (Input("pain", "category", ("0", "4", "10")), [0, 10], [0, 2]),
        (Input("pain", "number"), [0, 10], [0, 10]),
    ],
)
def test_advice_does_not_turn_on_whether_every_value_has_a_label(
    learned, codes, expected, tmp_path
):
    labels = {"pain": {0: "None at all", 10: "Worst"}}
    pyreadstat.write_sav(
        pd.DataFrame({"pain": codes}), tmp_path / "x", variable_value_labels=labels
    )
    coded = Encoder((learned,)).encode(read_table(tmp_path / "x"))
    np.testing.assert_array_equal(coded.values[:, 0], expected)


def test_single_precision_keeps_its_decimals():
    single, stata = pd.DataFrame({"gpa": np.float32([2.3, 0.1, np.nan, 1.5e10])}), io.BytesIO()
    single.to_stata(stata, write_index=False)
    tables = [read_table(stata.getvalue()), read_table(single.to_parquet())]
    for table in [*tables, single, single.astype("Float32"), single.astype("float[pyarrow]")]:
        np.testing.assert_array_equal(numbers(table, "gpa"), [2.3, 0.1, np.nan, 1.5e10])


@pytest.mark.parametrize(
    ("extension", "shown_as", "stored", "date"),
    [
        ("dta", "%td", 23406, "2024-01-31"),
        ("dta", "%tdDD/NN/CCYY", 23406, "2024-01-31"),
        ("dta", "%-dD_m_Y", -1, "1959-12-31"),
        ("dta", "%tcCCYY.NN.DD_HH:MM", 23406.5 * 86_400_000, "2024-01-31 12:00"),
        ("dta", "%tw", 64 * 52 + 2, "2024-01-15"),
        ("dta", "%tmMon_CCYY", 64 * 12 + 2, "2024-03-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("dta", "%th", 129, "2024-07-01"),
        ("xport", "MONYY7", 23406, "2024-01-31"),
        ("xport", "WORDDATE18", 23406, "2024-01-31"),
        ("xport", "DTDATE9", 23406 * 86_400, "2024-01-31"),
        ("xport", "E8601DZ20", 23406.25 * 86_400, "2024-01-31 06:00"),
        ("sav", "MOYR8", 161_151 * 86_400, "2024-01-01"),
        ("sav", "ADATE10", 161_151 * 86_400, "2024-01-01"),
    ],
)
def test_a_date_format_makes_a_date(extension, shown_as, stored, date, tmp_path):
    write, path = getattr(pyreadstat, f"write_{extension}"), tmp_path / "study"
    cells = pd.DataFrame({"seen": [stored, np.nan], "age": [1.0, 2]})
    write(cells, path, variable_format={"seen": shown_as})
    table = read_table(path)
    assert kind_of(table, "seen") == "date"
    np.testing.assert_array_equal(numbers(table, "seen", "date"), [days(date), np.nan])
    learned_as_number = Encoder((Input("seen", "number"),))
    np.testing.assert_array_equal(learned_as_number.encode(table).values[:, 0], [stored, np.nan])


def test_a_time_of_day_and_a_year_are_no_dates(tmp_path):
    cells = pd.DataFrame({"at": [34_200_000.0], "year": [2024.0]})
    formats = {"at": "%tcHH:MM", "year": "%ty"}
    pyreadstat.write_dta(cells, tmp_path / "study", variable_format=formats)
    assert read_table(tmp_path / "study").to_dict("list") == {"at": ["09:30:00"], "year": [2024]}


def test_a_percent_cell_reads_as_it_shows():
    def show_percent(book):
        for row in book.active["A2:C4"]:
            for cell, shown_as in zip(row, ["0%", "0.0%;[Red]-0.0%", '0"%"'], strict=True):
                cell.number_format = shown_as

    rows = [["a", "b", "c"], [0.44, 0.07, 44], [1, 0.575, 7], [None, "n/a", 1]]
    table = read_table(workbook_of(show_percent, Data=rows))
    expected = [[44, 7, 44], [100, 57.5, 7], [np.nan, np.nan, 1]]
    np.testing.assert_array_equal(table, expected)
    assert Table.of(table).origin.percent_columns == ("a", "b")


@pytest.mark.parametrize(("epoch", "serial"), [(None, 45322), (CALENDAR_MAC_1904, 43860)])
def test_serial_dates_among_dates(epoch, serial):
    rows = [["id", "seen"], [1, serial], [2, datetime.date(2024, 1, 5)], [3, serial + 1.5]]
    table = read_table(
        workbook_of(lambda book: setattr(book, "epoch", epoch or book.epoch), Data=rows)
    )
    assert kind_of(table, "seen") == "date"
    expected = [days("2024-01-31"), days("2024-01-05"), days("2024-02-01 12:00")]
    assert numbers(table, "seen", "date").tolist() == expected


def test_serial_dates_alone_are_dates_only_where_a_date_is_expected():
    table = read_table(b"seen\n45322\n")
    assert kind_of(table, "seen") == "number"
    assert Encoder((Input("seen", "date"),)).encode(table).values[0, 0] == days("2024-01-31")
    with pytest.raises(InputError, match="not a date"):
        numbers(read_table(b"seen\n2024\n"), "seen", "date")


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#WERT!"])
def test_an_error_value_is_blank(error):
    table = read_table(csv_of(["bmi", "sex"], [21.5, error], [error, "F"]))
    assert table.isna().to_numpy().tolist() == [[False, True], [True, False]]


def with_formulas(results):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["age", "twice"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=2*A{row + 1}-2", value=result)
    return output.getvalue()


@pytest.mark.parametrize(
    "data",
    [with_formulas([0, 0]), workbook_of(Data=[["age", "twice"], [1, "=2*A2"], [2, "=2*A3"]])],
    ids=["stored as 0", "not stored"],
)
def test_formulas_without_results_are_named_if_used(data):
    table = read_table(data)
    assert numbers(table, "age").tolist() == [1, 2]
    for read in (lambda: numbers(table, "twice"), lambda: as_labels(table["twice"])):
        with pytest.raises(InputError, match="“twice” has formulas that were never calculated"):
            read()


def test_a_calculated_zero_is_a_zero():
    assert read_table(with_formulas([0, 2]))["twice"].tolist() == [0, 2]


def test_hidden_rows_are_read_and_listed():
    def hide(book):
        for row in (1, 4, 9):
            book.active.row_dimensions[row].hidden = True

    table = read_table(workbook_of(hide, Data=[["Title"], ["a", "b"], [1, 2], [3, 4], [5, 7]]))
    assert table["a"].tolist() == [1, 3, 5]
    assert Table.of(table).origin.hidden_rows == (4,)
    assert noted(table) == {}


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_with_any_encoding_and_with_lists(encoding):
    cells = {"arm": ["new", "usual"] * 1500, "codes": [["a"], []] * 1500, "y": range(3000)}
    output = io.BytesIO()
    pyarrow.parquet.write_table(
        pa.table(cells), output, use_dictionary=False, column_encoding={"arm": encoding}
    )
    table = read_table(output.getvalue())
    assert table["arm"].tolist() == cells["arm"]
    assert table["y"].tolist() == list(cells["y"])
    with pytest.raises(InputError, match="“codes” holds lists"):
        as_labels(table["codes"])


def test_the_origin_survives_parquet_and_slicing():
    table = read_table(b"Title\n\na;b\n1;0,5\n2;x\n")
    again = pd.read_parquet(io.BytesIO(table.iloc[1:].to_parquet()))
    assert Table.of(again).origin == Table.of(table).origin
    assert Table.of(again).row_numbers(np.array([0])).tolist() == [5]


@pytest.mark.parametrize(
    ("cells", "beside", "meaning"),
    [
        (["1", "1,3", "3"], "0.5", "lists"),
        (["1", "1,2,3", "2"], "0,5", "lists"),
        (["1", "1,2", "1,3", "2,3", "3"], "x", "lists"),
        (["1", "1,3", "3"], "0,5", "open"),
        (["1", "1,3", "3"], "x", "open"),
        (["1", "1,3", "2,3", "3,3"], "x", "numbers"),
        (["1,0", "1,3", "3"], "x", "numbers"),
        (["1", "1,5", "2,5", "5"], "x", "numbers"),
    ],
)
def test_a_comma_between_digits(cells, beside, meaning):
    rows = ([f'"{cell}"', f'"{beside}"'] for cell in cells)
    table = read_table(csv_of(["q", "other"], *rows, delimiter=";" if "," in beside else ","))
    if meaning == "numbers":
        assert table["q"].tolist() == [float(cell.replace(",", ".")) for cell in cells]
        return
    assert table["q"].tolist() == cells
    if meaning == "lists":
        assert kind_of(table, "q") == "category"
        return
    with pytest.raises(OpenQuestions, match="“1,3” in row 3") as raised:
        kind_of(table, "q")
    kinds = [answer.settings["kinds"]["q"] for answer in raised.value.questions[0].answers]
    assert kinds == ["category", "number, decimal comma"]
    assert numbers(table, "q", kinds[1]).tolist() == [1, 1.3, 3]


@pytest.mark.parametrize(
    ("cell", "kind", "readings"),
    [("1,234", "number", [1234, 1.234]), ("01/02/1970", "date", [31, 1])],
)
def test_each_answer_settles_a_cell_with_two_readings(cell, kind, readings):
    table = pd.DataFrame({"x": [cell]})
    with pytest.raises(OpenQuestions) as raised:
        numbers(table, "x", kind)
    kinds = [answer.settings["kinds"]["x"] for answer in raised.value.questions[0].answers]
    assert [numbers(table, "x", chosen)[0] for chosen in kinds] == readings


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["75", ">90", "≥ 90", "60"], [75, 90, 90, 60]),
        (["0.013", "<0.01", "<=0.01"], [0.013, 0.01, 0.01]),
        (["<0,5", "0,80", "1,125"], [0.5, 0.8, 1.125]),
        (["0", "1", "2", "3+"], [0, 1, 2, 3]),
        (["12"] * 200 + ["90+"], [12] * 200 + [90]),
        (["<1%", "5%", ">99%"], [1, 5, 99]),
    ],
)
def test_a_bound_counts_as_itself_and_stays_as_typed(cells, expected):
    table = read_table(csv_of(["x", "sex"], *([cell, "F"] for cell in cells), delimiter=";"))
    assert table["x"].tolist() == cells
    assert kind_of(table, "x") == "number"
    assert numbers(table, "x").tolist() == expected


@pytest.mark.parametrize(
    "cells", ["NO <30 >30", "0 <30 >30", "<18 18-64 65+", "0 1 2-4 5+", "0 trace 1+ 2+ 3+"]
)
def test_bands_stay_categories(cells):
    assert infer_kind(pd.Series(cells.split()), HAND_BUILT) == "category"
