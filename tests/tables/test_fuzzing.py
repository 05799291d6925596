"""Any input ends in a result or an InputError. For a longer run, set OTR_FUZZ=20 or more."""

import contextlib
import csv
import gzip
import io
import os
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from otr_core.basics.errors import InputError
from otr_core.columns import KINDS, Table, as_labels, as_numbers, describe_columns, match_labels
from otr_core.columns.writing import to_csv, to_xlsx
from otr_core.tables.reading import read_table

EFFORT = int(os.environ.get("OTR_FUZZ", "1"))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30 * EFFORT)

PIECES = [
    *"0123456789.,;-+%$€()<eE/: \t\"'|\n\r",
    "NA",
    "yes",
    "inf",
    "Total",
    "Jan",
    "2024",
    "007",
]
PIECES += ["1e999", "\0", "ñ", "\ufeff", "sep=;\n", "None", "1,234", "13/01/2024", "T10:00", "#"]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=5)
values = st.one_of(
    *(texts, st.none(), st.floats(), st.integers(), st.booleans(), st.decimals(allow_nan=False)),
    *(st.dates(), st.datetimes(), st.timedeltas(), st.binary(max_size=3), st.lists(st.none())),
)


@seeded
@given(st.lists(texts, max_size=6) | st.lists(values, max_size=4))
@example([0.0, 0.0, b"\x80"])
def test_any_column_is_read_or_refused(cells):
    column = pd.Series(cells, dtype=object, name="x")
    with contextlib.suppress(OverflowError):
        column = column.infer_objects()
    assert len(describe_columns(column.to_frame())) == 1
    for kind in KINDS:
        with contextlib.suppress(InputError):
            numbers = as_numbers(column, kind)
            assert numbers.shape == (len(cells),)
            assert not np.isinf(numbers).any()


@seeded
@given(st.lists(texts, max_size=8), st.randoms(use_true_random=False))
def test_labels_do_not_depend_on_row_order_and_match_themselves(cells, rng):
    column = pd.Series(cells, dtype=object)
    order = rng.sample(range(len(cells)), len(cells))
    labels, shuffled = as_labels(column), as_labels(column.iloc[order])
    levels = list(labels.categories)
    assert levels == list(shuffled.categories)
    assert labels.codes[order].tolist() == shuffled.codes.tolist()
    present = labels.codes >= 0
    assert match_labels(list(column[present]), levels).tolist() == labels.codes[present].tolist()


@seeded
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    st.integers(0, 4),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("", ",")]),
    st.sampled_from(["{}", "{} €", "{}%"]),
)
def test_a_written_number_is_read_right_or_refused(units, places, marks, frame):
    numbers = [unit / 10**places for unit in units]
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [frame.format(f"{number:,.{places}f}".translate(spelling)) for number in numbers]
    table = read_table("".join(f"{cell};x\n" for cell in ["n", *rows]).encode())
    try:
        assert as_numbers(table["n"], "number", Table.of(table).origin).tolist() == numbers
    except InputError as error:
        assert "two ways" in str(error)
        assert places in (0, 3)


@seeded
@given(
    st.lists(st.dates(pd.Timestamp("1900").date(), pd.Timestamp("2100").date()), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y"]),
)
def test_a_written_date_is_read_right_or_refused(dates, spelling):
    column = pd.Series([date.strftime(spelling) for date in dates])
    try:
        assert as_numbers(column, "date").tolist() == [date.toordinal() - 719163 for date in dates]
    except InputError as error:
        assert "two ways" in str(error)
        assert "/" in spelling
        assert max(date.day for date in dates) <= 12


@seeded
@given(st.lists(texts, min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_no_row_is_lost_whatever_its_text(notes, delimiter):
    text = io.StringIO()
    rows = [(1000 + at, note, at % 2) for at, note in enumerate(notes)]
    csv.writer(text, delimiter=delimiter).writerows([("id", "note", "y"), *rows])
    with contextlib.suppress(InputError):
        table = read_table(text.getvalue().encode())
        assert table["id"].tolist() == [row[0] for row in rows]
        assert table["y"].tolist() == [row[2] for row in rows]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(data) + 1)
        new = rng.choice([b"", rng.randbytes(1), rng.choice(PIECES).encode(), data[:start][-20:]])
        data[start : start + rng.choice([0, 1, len(new), len(new), 30])] = new
    return bytes(data)


SAMPLE = pd.DataFrame(
    {
        "id": ["007", "008", "009"],
        "arm": ["None", "Drug, high", "Peña"],
        "y": [1.5, None, 1234.0],
        "seen": ["13/01/2024", "01/02/2024", "NA"],
    }
)
FILES = {
    "commas": to_csv(SAMPLE),
    "semicolons": b"Title\n\n" + SAMPLE.to_csv(sep=";", decimal=",").encode("cp1252"),
    "one column": b"y\n1\n2\n",
    "UTF-16": SAMPLE.to_csv(sep="\t").encode("utf-16"),
    "gzip": gzip.compress(to_csv(SAMPLE), mtime=0),
    "workbook": to_xlsx(SAMPLE),
    "Parquet": SAMPLE.to_parquet(compression=None),
}


@pytest.mark.parametrize("form", FILES)
def test_a_mutated_file_is_read_or_refused(form):
    rng = random.Random(form)
    for _ in range(15 * EFFORT):
        try:
            table = read_table(mutated(FILES[form], rng))
        except InputError as error:
            assert str(error).endswith(".")
        else:
            assert len(table) > 0
            assert len(describe_columns(table)) == table.shape[1] > 0
