import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from otr_core.basics.errors import InputError
from otr_core.columns import (
    as_labels,
    as_numbers,
    describe_columns,
    find_column,
    infer_kind,
    match_labels,
    yes_no,
)

NAN = np.nan


def column(*cells, name="x", dtype=None):
    return pd.Series(
        list(cells), name=name, dtype=dtype, index=[f"p{n}" for n in range(len(cells))]
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (column("1", " 2.5 ", "", None, "NA", "None", "-"), [1, 2.5, NAN, NAN, NAN, NAN, NAN]),
        (column("1,234", "5,5"), [1.234, 5.5]),
        (column("1,234", "5.5"), [1234, 5.5]),
        (column("1.234", "1.234.567"), [1234, 1234567]),
        (column("0,123"), [0.123]),
        (column("$1,234", "-$5", "($2.50)"), [1234, -5, -2.5]),
        (column("12,34,567", "−3", "1.5-", "+2", "1e3", ".5"), [1234567, -3, -1.5, 2, 1000, 0.5]),
        (column("12 %", "15"), [12, 15]),
        (column("Yes", "n", "1", "NA"), [1, 0, 1, NAN]),
        (column(1, "2", Decimal("2.5"), None, pd.NA), [1, 2, 2.5, NAN, NAN]),
        (column(1, None, dtype="Int64"), [1, NAN]),
        (column(True, None, dtype="boolean"), [1, NAN]),
        (column("3", "4", dtype="category"), [3, 4]),
        (column(pd.Timedelta(hours=36), pd.NaT), [1.5, NAN]),
        (column(), []),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(as_numbers(cells), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (column("1970-01-02 12:00", "2 Jan 1970 12:00 AM", ""), [1.5, 1, NAN]),
        (column("1970-01-02T01:30:00+01:30", "1970-01-01T23:30:00-00:30"), [1, 1]),
        (column("01/02/70", "13/02/70"), [31, 43]),
        (column("01/01/1970"), [0]),
        (column(19700103), [2]),
        (column(datetime.date(1970, 1, 3), None), [2, NAN]),
        (column(pd.Timestamp("1970-01-03 01:00", tz="Europe/Paris"), pd.NaT), [2, NAN]),
        (column(None, None, dtype=float), [NAN, NAN]),
    ],
)
def test_dates(cells, expected):
    np.testing.assert_array_equal(as_numbers(cells, "date"), expected)


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        (("1", "high", "2"), "number", "not a number"),
        (("1", "-Inf", "2"), "number", "infinite"),
        (("1", "1e999", "2"), "number", "infinite"),
        ((1, np.inf, 2), "number", "infinite"),
        (("1", "1,234", "2"), "number", "two ways.*decimal comma"),
        (("1.5", "1,5", "2.5"), "number", "another decimal mark"),
        (("$1", "€5", "$2"), "number", "another unit"),
        (("10%", "0.2", "30%"), "number", "two ways"),
        (("1", "1,23,4", "2"), "number", "not a number"),
        (("0", "F", "1"), "number", "not a number"),
        (("2024-01-01", "01/02/2024"), "date", "two ways.*day first"),
        (("13/01/2024", "01/13/2024", "14/01/2024"), "date", "another order"),
        (("2024-01-01", "2023-02-29", "2024-01-02"), "date", "not a date"),
    ],
)
def test_a_doubtful_cell_is_named_with_its_row_and_cause(cells, kind, cause):
    doubtful = column(*cells)
    assert infer_kind(doubtful) == kind
    with pytest.raises(
        InputError, match=f"Column “x” has “.+” in row 2, which .*{cause}"
    ) as raised:
        as_numbers(doubtful, kind)
    assert str(cells[1]) in str(raised.value)


@pytest.mark.parametrize(
    ("cell", "kind", "expected"),
    [
        ("1,234", "number, decimal point", 1234),
        ("1,234", "number, decimal comma", 1.234),
        ("1.5", "number, decimal comma", 1.5),
        ("01/02/1970", "date, day first", 31),
        ("01/02/1970", "date, month first", 1),
    ],
)
def test_a_chosen_kind_settles_only_what_is_open(cell, kind, expected):
    assert as_numbers(column(cell), kind) == [expected]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (column("007", "12"), "category"),
        (column("yes", "1", "0"), "category"),
        (column("0", "1"), "number"),
        (column("<30", "30-50", ">50"), "category"),
        (column("<5", "<5", "<5", "7"), "number"),
        (column("10 mg", "20 mg"), "category"),
        (column(*[f"{weight} kg" for weight in range(50, 90)]), "number"),
        (column(1, 2, dtype="category"), "category"),
        (column(True, False), "category"),
        (column("May", "June"), "category"),
        (column(None, ""), "number"),
    ],
)
def test_kinds(cells, kind):
    assert infer_kind(cells) == kind


@pytest.mark.parametrize(
    ("cells", "labels", "order"),
    [
        (column(1000.0, 0.0, 200.0, NAN), ["1000", "0", "200", ""], ["0", "200", "1000"]),
        (column(0.1, dtype="float32"), ["0.1"], ["0.1"]),
        (column("007", "7", "None"), ["007", "7", "None"], ["007", "7", "None"]),
        (column("Drug A", "drug  a", "Drug A "), ["Drug A"] * 3, ["Drug A"]),
        (column("week 10", "Week 2"), ["week 10", "Week 2"], ["Week 2", "week 10"]),
        (column("Y", "Yes", "Yes", "no", "NA"), ["Yes", "Yes", "Yes", "no", ""], ["no", "Yes"]),
        (column("Y", "N", "F"), ["Y", "N", "F"], ["F", "N", "Y"]),
        (column("+", "-", "N/A"), ["+", "-", ""], ["+", "-"]),
        (column("NA", "EU"), ["NA", "EU"], ["EU", "NA"]),
        (column("NA", "EMEA", "APAC"), ["NA", "EMEA", "APAC"], ["APAC", "EMEA", "NA"]),
        (column("AA", "Aa", "aa"), ["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (column("A", "a"), ["A", "a"], ["A", "a"]),
        (column("F", "f", "F", "M"), ["F", "F", "F", "M"], ["F", "M"]),
        (column("NA", "Drug", "Placebo"), ["", "Drug", "Placebo"], ["Drug", "Placebo"]),
        (column("é", "e\u0301", "é"), ["é"] * 3, ["é"]),
    ],
)
def test_labels(cells, labels, order):
    read = as_labels(cells)
    assert pd.Series(read).astype("str").fillna("").tolist() == labels
    assert list(read.categories) == order


def test_a_level_from_training_is_never_a_blank():
    assert list(as_labels(column("NA", "Asia"), known=["Asia", "EU", "NA"])) == ["NA", "Asia"]
    assert list(as_labels(column("-"), known=["+", "-"])) == ["-"]


@pytest.mark.parametrize(
    ("labels", "known", "expected"),
    [
        (["b", " DRUG a", "c"], ["Drug A", "b"], [1, 0, -1]),
        (["a", "A"], ["A", "a"], [1, 0]),
        (["1.0", "0.50", "10"], ["0.5", "1", "10%"], [1, 0, 2]),
        (["yes", "FALSE"], ["0", "1"], [1, 0]),
        (["1", "n"], ["No", "Unknown", "Yes"], [2, 0]),
        (["yes"], ["0", "1", "2"], [-1]),
        (["F"], ["0", "1"], [-1]),
        (["7", "07"], ["007", "7"], [1, -1]),
        (["12345678901234567891"], ["12345678901234567892"], [-1]),
        ([], ["a"], []),
        (["a"], [], [-1]),
    ],
)
def test_matching_labels(labels, known, expected):
    assert match_labels(labels, known).tolist() == expected


def test_yes_no():
    assert [yes_no(label) for label in ["Yes", " FALSE", "1.0", "None"]] == [
        True,
        False,
        True,
        None,
    ]


def test_finding_a_column():
    table = pd.DataFrame([[1, 2, 3, 4]], columns=["Blood pressure", "age", "Age", 2024])
    assert find_column(table, "blood_pressure ").name == "Blood pressure"
    assert find_column(table, "Age").tolist() == [3]
    assert find_column(table, "2024").tolist() == [4]
    with pytest.raises(InputError, match="“AGE”: “age”, “Age”"):
        find_column(table, "AGE")
    with pytest.raises(InputError, match=r"no column “Blood presure”.*“Blood pressure”"):
        find_column(table, "Blood presure")


def test_the_description_shows_values_as_read_and_follows_corrections():
    table = pd.DataFrame({"seen": ["01/02/2024", None], "cost": ["$1,200", "$3"]})
    assert "two ways" in describe_columns(table)["problem"][0]
    assert describe_columns(table, {"seen": "date, day first"}).to_numpy().tolist() == [
        ["seen", "date, day first", 1, 1, "2024-02-01", ""],
        ["cost", "number", 0, 2, "1200, 3", ""],
    ]
