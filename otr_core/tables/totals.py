"""Rows that sum up other rows: totals, subtotals and means, wherever they stand.

A label alone proves nothing, since "Total" can be an operation and "Average" a rating. Labels and
very large numbers only say where to look; `summaries` weighs the row against those it would cover.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns.cells import flags, matches
from otr_core.tables.summaries import STATISTICS, Label, Ledger

SUM_WORDS = r"(?:sub|zwischen|sous)?[- ]?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt\w*)"
# For each statistic, the cells that may name it: "Total", "Subtotal north", "All sites", "Mean".
PATTERNS = {
    "sum": rf"^\W*((.{{1,40}}\W)?{SUM_WORDS}(\W.{{0,40}})?|(overall|all|everyone)(\W.{{0,20}})?)$",
    **{name: rf"^\W*(.{{1,20}}\W)?({words})\W*$" for name, (words, _) in STATISTICS.items()},
}
ANY_LABEL = "(?i)" + "|".join(PATTERNS.values())
SAMPLE_ROWS = 200
GIANT = 3  # times a typical value; a sum of five or more people is beyond it
SEARCHED_COLUMNS = 12  # for unlabelled sums; all columns then weigh in
EDGE_ROWS = 10  # at either end, where a total of each arm may stand
TRIES = 3  # a label whose first so many rows are people is an ordinary value
MOST_FAILURES = 300


@np.errstate(all="ignore")  # sums of absurd numbers overflow, and then match nothing
def totals_rows(frame: pd.DataFrame) -> Bools:
    """Which rows are certainly not people, but totals or other summaries of them."""
    if len(frame) < 3:
        return np.zeros(len(frame), bool)
    labels = list(_labels(frame))
    ledger = Ledger(frame, labels)
    failures = 0
    # Totals come first, since a statistic may be known by standing next to one.
    for label in sorted(labels, key=lambda label: list(PATTERNS).index(label.statistic)):
        alone = label.statistic not in ("sum", "mean", "median") and not ledger.found.any()
        if failures < MOST_FAILURES and not alone:
            failures += not _mark_labelled(ledger, label)
    numeric = [column for _, column in frame.items() if column.dtype.kind in "iuf"]
    for column in numeric[:SEARCHED_COLUMNS]:
        _mark_unlabelled(ledger, column.to_numpy(np.float64, na_value=np.nan))
    return ledger.found


def is_total_label(cell: str) -> bool:
    return bool(re.fullmatch(rf"(grand |overall )?{SUM_WORDS}\b[ :]*(\(.*\))?", cell, re.I))


def _labels(frame: pd.DataFrame) -> Iterator[Label]:
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "OUT":
            continue
        with suppress(InputError, pa.ArrowException, UnicodeError):  # lists, records or bytes
            text = pa.chunked_array(pa.array(column.astype("str").array))
            distinct = text.unique()
            words = distinct.filter(pa.array(matches(distinct, ANY_LABEL)))
            if not len(words):
                continue
            which = np.array(pc.index_in(text, words).fill_null(-1))
            rows = np.flatnonzero(which >= 0)
            by_word = pd.Series(rows).groupby(which[rows]).indices
            statistic = np.array(
                [matches(words, f"(?i){pattern}") for pattern in PATTERNS.values()]
            )
            is_foreign = _holds_no_words(
                distinct, flags(pc.is_in(distinct, words)), len(rows), text
            )
            for word, own in by_word.items():
                if len(own) <= max(len(frame) / 3, 1):
                    name = list(PATTERNS)[statistic[:, word].argmax()]
                    yield Label(at, rows[own], name, is_foreign)


def _holds_no_words(
    distinct: pa.Array, labels: Bools, labelled: int, text: pa.ChunkedArray
) -> bool:
    """Whether the column's other cells are numbers, dates or IDs, among which a word is foreign."""
    others = distinct.filter(pa.array(~labels)).drop_null()
    return labelled < len(text) / 2 and bool(matches(others[:SAMPLE_ROWS], r"\d").all())


def _mark_labelled(ledger: Ledger, label: Label) -> bool:
    """A label marks totals only if most of its rows prove it. If not, they are people after all."""
    proven, recurs = [], label.statistic == "sum" and len(label.rows) > TRIES
    for tried, row in enumerate(label.rows.tolist(), 1):
        if ledger.proves(row, label) or (recurs and ledger.adds_up(row, label)):
            proven.append(row)
        elif tried >= TRIES and len(proven) < tried / 2:
            break
    if len(proven) <= len(label.rows) / 2:
        return False
    # The others cover too few people to prove anything, as the subtotal of a site of one does.
    unproven = np.setdiff1d(label.rows, proven).tolist()
    ledger.mark(proven + [row for row in unproven if ledger.fits(row, label)])
    return True


def _mark_unlabelled(ledger: Ledger, values: Floats) -> None:
    sample = np.abs(values[:: len(values) // SAMPLE_ROWS + 1])
    if not (sample := sample[sample > 0]).size:
        return
    is_giant = np.abs(values) > GIANT * np.median(sample)
    if not (is_giant & ~ledger.found).any():
        return
    values = np.nan_to_num(values, posinf=0, neginf=0)
    giants = np.flatnonzero(is_giant)
    for order in (slice(None), slice(None, None, -1)):  # totals below their people, then above
        _mark_blocks(ledger, values[order], is_giant[order], np.arange(len(values))[order])
    at_edge = (giants < EDGE_ROWS) | (giants >= len(values) - EDGE_ROWS)
    largest = giants[np.argsort(np.abs(values[giants]))[-EDGE_ROWS:]]
    people = np.abs(np.delete(values, largest)).max(initial=0)
    suspects = largest[np.abs(values[largest]) > GIANT * people]
    suspects = np.union1d(suspects, giants[at_edge & (np.abs(values[giants]) > people)])
    ledger.mark([row for row in suspects.tolist() if ledger.proves_unlabelled(row, suspects)])


def _mark_blocks(ledger: Ledger, values: Floats, is_giant: Bools, rows: Ints) -> None:
    """Walk along the column, and try each giant that equals the sum since the last total."""
    running, in_order = np.cumsum(values), is_giant[rows]
    giants = np.flatnonzero(is_giant)
    opening = running[giants] - 2 * values[giants]  # the running sum at which its block would start
    start, base, failures = 0, 0.0, 0
    while failures < TRIES:
        later = giants >= start + 2
        fits = later & (np.abs(opening - base) <= 1e-4 * np.abs(values[giants]))
        if not fits.any():
            return
        at = int(giants[fits.argmax()])
        if ledger.found[rows[at]] or ledger.sums_up(int(rows[at]), rows[start:at], in_order):
            ledger.mark([int(rows[at])])
            start, base = at + 1, running[at]
        else:
            opening[fits.argmax()], failures = np.inf, failures + 1
