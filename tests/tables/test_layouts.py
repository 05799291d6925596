"""The table is found among headings, comments and other sheets, or where the user says."""

import pytest

from otr_core.basics.errors import InputError
from otr_core.columns import Table, find_column
from otr_core.tables.reading import read_table
from tests.tables.files import csv_of, noted, workbook_of

PEOPLE = [
    [f"P{n}", ["new", "usual"][n % 2], 40 + n % 7, 60.5 + n % 5, 70 + n % 3] for n in range(30)
]
NAMES = ["id", "arm", "age", "before", "after"]
FORMS = {"CSV": lambda rows: csv_of(*rows), "workbook": lambda rows: workbook_of(Data=rows)}


def assert_people(table, names=NAMES):
    assert list(table) == names
    assert table.to_numpy().tolist() == PEOPLE


def test_a_repeated_name_is_an_error_only_if_it_is_used():
    table = read_table(b"done,age,done,done (1)\nyes,40,no,x\n")
    assert table.to_dict("records") == [
        {"done (2)": "yes", "age": 40, "done (3)": "no", "done (1)": "x"}
    ]
    with pytest.raises(InputError, match=r"2 columns are named “Done”.*“done \(1\)”, “done \(2\)”"):
        find_column(read_table(b"done,age,done\nyes,40,no\n"), "Done")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            [["id", "arm", "age", "Score", ""], ["", "", "", "before", "after"]],
            NAMES,
        ),
        (
            [["", "", "", "Before", "After"], ["id", "arm", "age", "Score", "Score"]],
            ["id", "arm", "age", "Before Score", "After Score"],
        ),
        (
            [["id", "arm", "Before", "", "After"], ["", "", "Age", "Score", "Score"]],
            ["id", "arm", "Age", "Before Score", "After Score"],
        ),
        (
            [["id", "arm", "age", "Score", "Score"], ["", "", "", "before", "after"]],
            NAMES,
        ),
        ([NAMES, ["", "", "years", "kg", "kg"]], NAMES),
        ([NAMES, ["Who?", "arm", "How old?", "Weight then", "Weight now"]], NAMES),
        ([NAMES, ["a", "b", "c", "d", "e"], ['{"ImportId":"QID1"}'] * 5], NAMES),
    ],
)
def test_a_header_of_several_rows(header, names, form):
    table = read_table(FORMS[form]([["A trial"], [], *header, *PEOPLE]))
    assert_people(table, names)
    assert noted(table) == {"header_rows": tuple(range(3, 3 + len(header)))}


def test_merged_headings_are_joined_and_either_name_finds_a_column():
    def merge(book):
        for cells in ("A1:A2", "B1:B2", "C1:D1"):
            book.active.merge_cells(cells)

    header = [["id", "arm", "Before", "", "After"], ["", "", "Age", "Score", "Score"]]
    table = read_table(workbook_of(merge, Data=[*header, *PEOPLE]))
    assert_people(table, ["id", "arm", "Age", "Before Score", "After Score"])
    assert find_column(table, "Before Age").name == "Age"


@pytest.mark.parametrize(
    "first",
    [
        ["P", "new", "unknown", "refused", "lost"],
        ["P", "", "unknown", "", ""],
        ["P", "x", "NA", "-", "."],
    ],
)
def test_a_first_person_without_numbers_is_no_header(first):
    assert len(read_table(csv_of(NAMES, first, *PEOPLE))) == len(PEOPLE) + 1


@pytest.mark.parametrize(
    "comments",
    [
        ["# Exported today"],
        ["#one, two, three, four, five, six; seven", "", '# a stray, "mark'],
        ["# as, many, cells, as the, table"],
        ["## setting=1"] * 100,
    ],
)
def test_comment_lines_are_left_out(comments):
    opening = [[line] for line in comments]
    table = read_table(csv_of(*opening, NAMES, *PEOPLE[:5], ["# site B, east"], *PEOPLE[5:]))
    assert_people(table)
    rows = [number for number, line in enumerate(comments, 1) if line]
    assert noted(table) == {"comment_rows": (*rows, len(comments) + 7)}


@pytest.mark.parametrize("name", ["#", "# of record", "#id"])
def test_a_hash_can_begin_a_name_and_an_id(name):
    rows = [[f"#{n}", *person[1:]] for n, person in enumerate(PEOPLE)]
    table = read_table(csv_of([name, *NAMES[1:]], *rows[:-1], ["#N/A", *rows[-1][1:]]))
    assert (table.shape, table.columns[0]) == ((30, 5), name)


def test_a_column_of_remarks_needs_no_name():
    rows = [["MF"[n % 2], ["new", "usual"][n % 3 % 2], f"call {n}" * (n % 2)] for n in range(20)]
    table = read_table(csv_of(["sex", "arm", ""], *rows))
    assert (len(table), list(table)) == (20, ["sex", "arm", "Unnamed column 3"])


def test_a_header_that_comes_again_is_no_person():
    table = read_table(csv_of(NAMES, *PEOPLE[:9], NAMES, *PEOPLE[9:]))
    assert_people(table)
    assert noted(table) == {"header_rows": (1, 11)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("above", [1, 200])
def test_the_user_picks_the_header_row(form, above):
    data = FORMS[form]([*[["a;b", "c;d", "e;f", "g;h", "i;j"]] * above, NAMES, *PEOPLE])
    table = read_table(data, header_row=above + 1)
    assert_people(table)
    assert Table.of(table).row_number(0) == above + 2


@pytest.mark.parametrize("row", [0, -1, 1.5, "2", 2, 99])
def test_a_header_row_that_cannot_be_is_refused(row):
    with pytest.raises(InputError, match="header"):
        read_table(csv_of(["Title"], [], NAMES, *PEOPLE), header_row=row)


@pytest.mark.parametrize(
    "preface",
    [
        [["Arm", "Women", "Men", "Total"], ["new", 7, 8, 15], ["usual", 6, 9, 15]],
        [["arm", "age"], ["new", 43.1], ["usual", 42.9]],
        [
            ["Variable", "Meaning"],
            *([name, "Its meaning"] for name in [*NAMES, *"abcdefghijklmnopqrstuvwxyz"]),
        ],
    ],
)
def test_the_sheet_of_people_is_found_behind_a_preface(preface):
    data = workbook_of(Overview=preface, People=[NAMES, *PEOPLE])
    table = read_table(data)
    assert_people(table)
    assert "“People” was read" in Table.of(table).findings[0].message
    assert list(read_table(data, sheet="Overview")) == preface[0]


@pytest.mark.parametrize(
    "later", [[NAMES, *PEOPLE], [["code", "place"], *[[n, "x"] for n in range(99)]]]
)
def test_a_few_people_on_the_first_sheet_are_not_passed_over(later):
    assert len(read_table(workbook_of(New=[NAMES, *PEOPLE[:3]], Other=later))) == 3
