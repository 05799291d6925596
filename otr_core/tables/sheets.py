"""Which sheet of a workbook holds the people."""

from typing import NamedTuple

from otr_core.tables.headers import Row, find_header, is_worded
from otr_core.tables.totals import is_total_label

FEW_ROWS = 20  # too few to learn from
MANY_TIMES = 3


class Outline(NamedTuple):
    """A sheet of more than one row and column."""

    name: str
    height: int
    top: dict[int, Row]  # its first rows that hold anything

    @property
    def names(self) -> set[str]:
        return {name.casefold() for name in find_header(self.top).names if name}

    @property
    def cells(self) -> set[str]:
        return {cell.casefold() for row in self.top.values() for cell in row if cell}


def may_be_a_preface(first: Outline) -> bool:
    """Whether the later sheets are worth opening."""
    rows = list(first.top.values())
    return len(rows) <= FEW_ROWS or sum(is_worded(row[:2]) for row in rows) > len(rows) / 2


def is_preface(first: Outline, later: Outline) -> bool:
    """Whether the first sheet is plainly a summary, a cover or a codebook of the later one."""
    own, theirs = first.names, later.names
    if len(own & theirs) >= 0.8 * max(len(own), len(theirs)):
        return False  # both hold people: this term's few, say, and all the past ones
    if len(theirs) > 2 and len(theirs & (first.cells - own)) >= 0.8 * len(theirs):
        return True  # its rows describe the other's columns
    if len(first.top) > FEW_ROWS or later.height < max(FEW_ROWS, MANY_TIMES * len(first.top)):
        return False
    return len(theirs) >= min(len(own), 4) or any(map(is_total_label, first.cells))
