"""Every usual way to save a table gives the same table, and every doubtful one a message."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from otr_core.basics.errors import InputError
from otr_core.columns import Table, as_labels, as_numbers, describe_columns, find_column, infer_kind
from otr_core.tables.reading import read_table, sheet_names

HEADER = ["id", "name", "arm", "region", "age", "income", "share", "smoker", "visit"]
ROWS = [
    ["007", "Muñoz", "None", "NA", "34", "1250.5", "12.5", "yes", "2024-01-31"],
    ["008", "Lee, Ann", "Drug", "EU", "51", "48000", "40", "no", "2024-02-01"],
    ["010", "O'Neil", "Drug", "NA", "", "1203400.25", "7.25", "no", "2023-12-05"],
    ["011", "Müller", "None", "EU", "67", "", "99", "", ""],
    ["012", "", "Drug", "EU", "29", "-3100", "0.5", "yes", "2024-11-13"],
]
EXPECTED = {
    "id": ["007", "008", "010", "011", "012"],
    "name": ["Muñoz", "Lee, Ann", "O'Neil", "Müller", None],
    "arm": ["None", "Drug", "Drug", "None", "Drug"],
    "region": ["NA", "EU", "NA", "EU", "EU"],
    "age": [34, 51, None, 67, 29],
    "income": [1250.5, 48000, 1203400.25, None, -3100],
    "share": [12.5, 40, 7.25, 99, 0.5],
    "smoker": [1, 0, 0, None, 1],
    "visit": [19753, 19754, 19696, None, 20040],
}


def numbers(table, name, kind="number"):
    table = Table.of(table)
    return as_numbers(table.column(name), kind, table.origin)


def meaning(table):
    values = {}
    for name in HEADER:
        column = find_column(table, name)
        kind = "number" if name == "smoker" else infer_kind(column)
        read = as_labels(column) if kind == "category" else numbers(table, name, kind)
        values[name] = [None if pd.isna(value) else value for value in read]
    return values


def saved(rows=ROWS, header=HEADER, above=(), encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([*above, header, *rows])
    return text.getvalue().encode(encoding)


def respelled(names, spell):
    chosen = [HEADER.index(name) for name in names.split()]
    return [
        [spell(cell) if cell and at in chosen else cell for at, cell in enumerate(row)]
        for row in ROWS
    ]


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return respelled("income share", lambda cell: f"{float(cell):,.2f}".translate(marks))


def dated(pattern):
    return saved(respelled("visit", lambda cell: pd.Timestamp(cell).strftime(pattern)))


def blanked(word):
    return saved([[cell or word for cell in row] for row in ROWS])


def workbook(**sheets):
    output = io.BytesIO()
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(output)
    return output.getvalue()


def native():
    table = pd.DataFrame(EXPECTED)
    return table.assign(visit=pd.to_datetime(table["visit"], unit="D"))


NATIVE_ROWS = [HEADER, *native().to_numpy().tolist()]
GAP = [""] * len(HEADER)
FORMS = {
    "clean": saved(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "gzip": gzip.compress(saved()),
    "gzipped tabs": gzip.compress(saved(delimiter="\t")),
    "sep line": b"sep=;\r\n" + saved(delimiter=";"),
    "sep line after a BOM": b"\xef\xbb\xbfsep=;\n" + saved(delimiter=";"),
    "decimal commas": saved(grouped("", ","), delimiter=";"),
    "quoted decimal commas": saved(grouped("", ",")),
    "thousands commas": saved(grouped(",", ".")),
    "thousands points": saved(grouped(".", ","), delimiter=";"),
    "thousands spaces": saved(grouped("\u202f", ","), delimiter=";"),
    "thousands apostrophes": saved(grouped("'", "."), delimiter=";"),
    "dollars": saved(respelled("income", lambda cell: f"${float(cell):,.2f}")),
    "euros": saved(respelled("income", lambda cell: cell + " €"), encoding="cp1252"),
    "percent": saved(respelled("share", lambda cell: cell + "%")),
    **{name: saved(encoding=name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]},
    "Excel's Unicode text": saved(encoding="utf-16", delimiter="\t", lineterminator="\r\n"),
    **{repr(end): saved(lineterminator=end) for end in ["\r\n", "\r", "\r\r\n"]},
    "mixed line ends": saved().replace(b"\n", b"\r\n", 2),
    "no last line end": saved().rstrip(),
    "title": saved(above=[["Trial results"], []]),
    "padded title": saved(above=[["Trial results", *GAP[1:]], GAP]),
    "title with commas": b"Results, by site, 2024\n" + saved(delimiter=";"),
    "export details": saved(above=[["Exported", "2024-03-01"], ["Rows", "5"]]),
    "group headings": saved(above=[["Person", "", "Study", *GAP[3:]]]),
    "dashes for units": saved([["", "", "", "", "-", "-", "-", "", ""], *ROWS]),
    "notes below": saved([*ROWS, [], ["Data as of March"], ["Source: registry", " 2024"]]),
    "padded notes below": saved([*ROWS, GAP, ["Data as of March", *GAP[1:]]]),
    "empty rows": saved([[], *ROWS[:2], GAP, ["  "], *ROWS[2:], GAP, []], above=[[]]),
    "empty columns": saved([["", *row, "", ""] for row in ROWS], ["", *HEADER, "", ""]),
    "trailing delimiters in rows": saved([[*row, ""] for row in ROWS]),
    "trailing delimiter in the header": saved(header=[*HEADER, ""]),
    "spaces after delimiters": saved(delimiter="\t", quoting=csv.QUOTE_ALL).replace(b"\t", b", "),
    "spaces in cells": saved([[f" {cell}\u00a0" for cell in row] for row in ROWS]),
    "spaces and case in the header": saved(header=[f" {name.upper()} " for name in HEADER]),
    "case in labels": saved([*ROWS[:4], [cell.replace("Drug", "DRUG") for cell in ROWS[4]]]),
    **{
        f"blank as {word}": blanked(word) for word in ["NA", "N/A", "NULL", "NaN", ".", "#N/A", "-"]
    },
    **{
        f"{yes} and {no}": saved(respelled("smoker", {"yes": yes, "no": no}.get))
        for yes, no in [("Y", "N"), ("TRUE", "FALSE"), ("1", "0"), ("Checked", "Unchecked"), "tf"]
    },
    **{
        pattern: dated(pattern)
        for pattern in [
            *["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%y", "%d%b%Y"],
            *["%B %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"],
        ]
    },
    "workbook": workbook(Data=NATIVE_ROWS),
    "workbook of text": workbook(Data=[HEADER, *ROWS]),
    "workbook with a title": workbook(Data=[["Trial"], [], *[["", *row] for row in NATIVE_ROWS]]),
    "workbook with a cover": workbook(Cover=[["About"], ["A trial"]], Data=NATIVE_ROWS),
    "Parquet": native().to_parquet(),
    "Parquet with categories": native()
    .astype({"arm": "category"})
    .iloc[[0, 1, 2, 3, 4]]
    .to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_means_the_same(form):
    table = read_table(FORMS[form])
    assert meaning(table) == EXPECTED
    assert table.shape == (5, 9)
    assert find_column(table, "income").dtype == float
    assert table.index.equals(pd.RangeIndex(5))


def test_paths_bytes_and_open_files_are_read_alike(tmp_path):
    path = tmp_path / "wrongly named.xlsx"
    path.write_bytes(saved())
    for source in (path, str(path), io.BytesIO(saved())):
        assert meaning(read_table(source)) == EXPECTED
    with pytest.raises(InputError, match=r"“absent\.csv” does not exist"):
        read_table(tmp_path / "absent.csv")


def test_a_sheet_can_be_chosen():
    data = workbook(First=[["a", "b"], [1, 2]], Second=NATIVE_ROWS)
    assert sheet_names(data) == ["First", "Second"]
    assert sheet_names(saved()) == []
    assert meaning(read_table(data, sheet="Second")) == EXPECTED
    with pytest.raises(InputError, match="sheet that was read is “First”"):
        meaning(read_table(data))
    with pytest.raises(InputError, match=r"no sheet “Third”.*“First”, “Second”"):
        read_table(data, sheet="Third")


def test_a_cell_merged_down_a_column_holds_for_each_of_its_rows():
    book, output = openpyxl.load_workbook(io.BytesIO(workbook(Data=NATIVE_ROWS))), io.BytesIO()
    book.active.merge_cells("C3:C4")
    book.save(output)
    assert meaning(read_table(output.getvalue())) == EXPECTED


@pytest.mark.parametrize("extension", ["sav", "dta", "xport"])
def test_statistical_files_mean_the_same(extension, tmp_path):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{extension}")
    write(native(), tmp_path / "study")
    assert meaning(read_table((tmp_path / "study").read_bytes())) == EXPECTED


def test_a_file_that_crashes_its_library_gets_a_message(tmp_path):
    path, table = tmp_path / "study.sav", pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    pytest.importorskip("pyreadstat").write_sav(table, path, variable_value_labels={"a": {1: "A"}})
    # The record that gives the labels to column 1 now gives them to a column 0.
    damaged = path.read_bytes().replace(
        np.int32([4, 1, 1]).tobytes(), np.int32([4, 1, 0]).tobytes()
    )
    with pytest.raises(InputError, match="damaged"):
        read_table(damaged)


def test_value_labels_and_missing_codes_are_applied(tmp_path):
    table = pd.DataFrame(
        {"arm": [1, 2, 9], "age": [40, -1, 999], "pain": [0, 4, 10], "mood": [3, 1, 8]}, dtype=float
    )
    labels = {
        "arm": {1: "None", 2: "Drug"},
        "age": {999: "Refused"},
        "pain": {0: "No pain", 10: "Worst"},
        "mood": {1: "Low", 3: "High", 8: "Don't know"},
    }
    pytest.importorskip("pyreadstat").write_sav(
        table,
        tmp_path / "study.sav",
        variable_value_labels=labels,
        missing_ranges={"arm": [9], "age": [-1]},
    )
    read = read_table(tmp_path / "study.sav")
    assert read["arm"].fillna("").tolist() == ["None", "Drug", ""]
    np.testing.assert_array_equal(read["age"], [40, np.nan, 999])
    np.testing.assert_array_equal(read["pain"], [0, 4, 10])
    with pytest.raises(InputError, match="number, value codes"):
        numbers(read, "mood")
    np.testing.assert_array_equal(numbers(read, "mood", "number, value codes"), [3, 1, 8])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\n \n,,\n", "empty"),
        (b"a,b\n", "empty apart from its header"),
        (b"Title\n\na,b,c\n1,2,3\n\n4,5\n6,7,8\n", "Row 6 is ragged"),
        (b"a,b\n" + b"1,2\n" * 99 + b"3,4,5\n", "Row 101 is ragged"),
        (b"a,b\n1,2,3\n4,5,6\n", "Row 2 is ragged"),
        (b"a,b,c\n1,2,3\n4,5,6\n7", "Row 4 is ragged"),
        (b"a,b,c\n1,2,3\n4,5,\n6,7,8\n6,7,5,\n", "Row 5 is ragged"),
        (b'a,b\n1,x\n2,"y\n3,z\n4,w\n', "Row 3 has a quotation mark"),
        (b'a,b\n1,x\n2,"y\n3,z', "Row 3 has a quotation mark"),
        (b'a,b,c\n1,"x,2\n3,y,4\n5,z",6\n7,w,8\n', "Row 2 has a quotation mark"),
        (workbook(Data=[]), "empty"),
        (FORMS["workbook"][:-50], "damaged"),
        (FORMS["gzip"][:-9], "damaged"),
        (FORMS["Parquet"][:-9], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), r"old \.xls"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_gets_a_message(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"op,age\nPartial,60\nTotal,70\n", {"op": ["Partial", "Total"], "age": [60, 70]}),
        (b"a,b\nGood,1\nPoor,4\nAverage,2\n", {"a": ["Good", "Poor", "Average"], "b": [1, 4, 2]}),
        (b"a,b\n1,1\n2,2\n3,3\n", {"a": [1, 2, 3], "b": [1, 2, 3]}),
        (b"a,b\n1,x,\n2,y\n\n3,z\n4,w,,\n", {"a": [1, 2, 3, 4], "b": list("xyzw")}),
        (b'a,b\n1,"one\ntwo, three"\n2,x\n', {"a": [1, 2], "b": ["one\ntwo, three", "x"]}),
        (b"sex\nF\nF\n", {"sex": ["F", "F"]}),
        (b"region,age\nNA,50\n", {"region": ["NA"], "age": [50]}),
        (b"id\n12345678901234567891\n1\n", {"id": ["12345678901234567891", "1"]}),
        (b"arm\n5%\n10%\n5%\n10%\n", {"arm": ["5%", "10%", "5%", "10%"]}),
        (b"arm\nNone\n10\n20\n", {"arm": ["None", "10", "20"]}),
        (b",0,1\n0,5,6\n1,7,8\n", {"Unnamed column 1": [0, 1], "0": [5, 7], "1": [6, 8]}),
        (b"a;b\n1,234;0,5\n", {"a": [1.234], "b": [0.5]}),
        (b"a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        (b'a,b\n"1,234",0.5\n', {"a": [1234], "b": [0.5]}),
        (b"a,b\n1.234,5\n", {"a": [1.234], "b": [5]}),
        ("name,age\nPeña,3\n".encode("cp1252"), {"name": ["Peña"], "age": [3]}),
    ],
)
def test_what_only_looks_odd_is_kept(data, expected):
    assert read_table(data).to_dict("list") == expected


def test_an_accent_far_down_the_file_is_read():
    table = read_table(b"name,y\n" + b"Ann,1\n" * 50_000 + "Muñoz,2\n".encode("cp1252"))
    assert table["name"].iloc[-1] == "Muñoz"


@pytest.mark.parametrize("data", [b"a;b\n1.234;5\n", b"a;b\n1,234;5\n", b'a,b\n"1,234",5\n'])
def test_a_number_that_the_file_leaves_open_is_not_guessed(data):
    with pytest.raises(InputError, match=r"“a” has “1.234” in row 2.*two ways"):
        numbers(read_table(data), "a")


def test_text_cells_of_a_workbook_settle_its_decimal_mark_without_touching_its_numbers():
    table = read_table(workbook(Data=[["a", "b", "c"], ["0,5", "1.234", 1.234]]))
    assert table.to_numpy().tolist() == [[0.5, 1234, 1.234]]


def test_one_column_of_dates_settles_the_order_in_another():
    table = read_table(b"born,seen\n31/01/1970,01/02/1970\n")
    assert numbers(table, "seen", "date") == [31]


def test_messages_give_the_row_in_the_file_even_after_filtering():
    table = read_table(b"Title\n\nsite,y\nA,1\n\nB,2\nB,high\nA,4\n")
    for some in (table, table[table["site"] == "B"], table.iloc[1:]):
        with pytest.raises(InputError, match="“high” in row 7"):
            numbers(some, "y")


def test_part_of_a_hand_built_table_keeps_its_row_numbers():
    table = Table.of(pd.DataFrame({"y": ["1", "2", "high"]}, index=[70, 50, 60]))
    with pytest.raises(InputError, match="“high” in row 3"):
        numbers(table.take(np.array([2, 0])), "y")


def test_every_public_study_opens_as_it_is(shared_data):
    for path in sorted(shared_data.glob("*.csv*")):
        table = read_table(path)
        plain = pd.read_csv(path, encoding_errors="replace", low_memory=False)
        assert table.shape == plain.shape
        for (_, ours), (_, theirs) in zip(table.items(), plain.items(), strict=True):
            if theirs.dtype.kind in "if":
                np.testing.assert_allclose(as_numbers(ours), theirs, rtol=1e-12)
        problems = describe_columns(table).query("problem != ''")["column"]
        assert set(problems) <= {"NCCODE"}  # codes such as 11 and 11A
