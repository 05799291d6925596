"""Summary rows are left out wherever they stand, and people never are."""

import numpy as np
import pandas as pd
import pytest

from otr_core.tables.reading import read_table
from otr_core.tables.totals import totals_rows
from tests.tables.files import csv_of, noted, workbook_of

NUMBERS = ["age", "visits", "cost"]


def people(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"P{number}" for number in range(rows)],
            "arm": rng.choice(["new", "usual"], rows),
            "age": rng.integers(20, 90, rows),
            "visits": rng.poisson(2, rows),
            "cost": rng.lognormal(5, 1, rows).round(2),
        }
    )


def summary(group, how="sum", **labels):
    return pd.DataFrame([{**group[NUMBERS].agg(how).round(2), **labels, "is_summary": True}])


ALL = people()
ARMS = dict(list(ALL.groupby("arm")))
LAYOUTS = {
    "last": [ALL, summary(ALL, id="Total")],
    "first": [summary(ALL, id="TOTAL:"), ALL],
    "in the middle": [ALL[:25], summary(ALL, arm="Grand total"), ALL[25:]],
    "unlabelled, last": [ALL, summary(ALL)],
    "unlabelled, first": [summary(ALL), ALL],
    "unlabelled, in the middle": [ALL[:25], summary(ALL), ALL[25:]],
    "in another language": [ALL, summary(ALL, id="Yhteensä", arm="kaikki")],
    "out of date": [ALL, summary(ALL[:50], id="Total")],
    "below each arm": [
        *(part for arm, own in ARMS.items() for part in (own, summary(own, arm=f"{arm} Total"))),
        summary(ALL, arm="Grand Total"),
    ],
    "above each arm": [
        part for arm, own in ARMS.items() for part in (summary(own, id="Subtotal", arm=arm), own)
    ],
    "unlabelled, below each arm": [
        *(part for arm, own in ARMS.items() for part in (own, summary(own, arm=arm))),
        summary(ALL),
    ],
    "unlabelled, below each page": [
        part for at in range(0, 60, 10) for part in (ALL[at : at + 10], summary(ALL[at : at + 10]))
    ],
    "each arm, at the end": [
        ALL,
        *(summary(own, id="Total", arm=arm) for arm, own in ARMS.items()),
    ],
    "unlabelled, each arm, at the end": [
        ALL,
        *(summary(own, arm=arm) for arm, own in ARMS.items()),
    ],
    "means of each arm": [
        ALL,
        *(summary(own, "mean", id="Mean", arm=arm) for arm, own in ARMS.items()),
    ],
    "below each few, in small numbers": [
        part.drop(columns=["id", "age", "cost"], errors="ignore")
        for at in range(0, 60, 4)
        for part in (ALL[at : at + 4], summary(ALL[at : at + 4], arm="Subtotal"))
    ],
    "statistics": [
        ALL,
        *(summary(ALL, how, id=how.title()) for how in ["mean", "std", "median", "min", "max"]),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_summaries_are_found_in_a_frame_and_left_out_of_a_file(layout):
    frame = pd.concat(LAYOUTS[layout], ignore_index=True)
    expected = frame.pop("is_summary").notna().to_numpy()
    assert totals_rows(frame).tolist() == expected.tolist()
    table = read_table(frame.to_csv(index=False).encode())
    assert sorted(table["visits"]) == sorted(ALL["visits"])
    assert noted(table) == {"totals_rows": tuple(np.flatnonzero(expected) + 2)}


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (b"id,arm,y\n1,A,2\n2,B,3\nTotal,,5\n", (4,)),
        (b"arm,y\nA,2\nB,3\nGrand Total,5\n", (4,)),
        (b"arm,y\n" + b"A,2\nB,5\n" * 4 + b"Mean,3.5\nSD,1.6\n", (10, 11)),
        (b"arm,y\n" + b"A,2\n" * 9 + b",18\n", (11,)),
        (b"arm,y\n" + b"A,600\n" * 2 + b'Total,"1,200"\n', (4,)),
        (workbook_of(Data=[["arm", "y"], ["A", 2], ["B", 3], [], ["TOTAL", 5]]), (5,)),
        (workbook_of(Data=[["arm", "y"], ["A", 2], ["B", 3], ["Total", "=SUM(B2:B3)"]]), (4,)),
    ],
    ids=range(7),
)
def test_the_columns_are_typed_without_the_totals(data, rows):
    table = read_table(data)
    assert noted(table) == {"totals_rows": rows}
    assert table["y"].dtype == np.int64


@pytest.mark.parametrize("seed", range(100))
def test_no_person_is_taken_for_a_summary(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([12, 40, 300]))
    rare = [0.88, 0.04, 0.04, 0.04]
    frame = people(rows, seed).assign(
        operation=rng.choice(["Partial", "Total", "Subtotal", "Total hip"], rows, p=rare),
        rating=rng.choice(["Good", "Average", "All", "SD"], rows, p=rare),
        stays=rng.zipf(1.7, rows),
        coded=np.where(rng.random(rows) < 0.05, 99, rng.integers(0, 2, rows)),
    )
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.01, 0.1]))
    assert not totals_rows(frame.sample(int(rng.integers(3, 10)), axis=1, random_state=seed)).any()


def test_a_running_sum_is_no_total():
    assert len(read_table(csv_of(["a", "b"], *([2**n, n] for n in range(30))))) == 30
