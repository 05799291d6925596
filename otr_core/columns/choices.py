"""Whether 1,3 is a number, or a survey's list of the choices that a person ticked."""

from typing import Literal

import pyarrow as pa

from otr_core.columns.cells import matches
from otr_core.columns.origin import DecimalMark

CHOICES = r"^\d\d?(,\d\d?)*$"
FRACTIONS = {5, 25, 75}
ENOUGH_LISTS = 3  # distinct ones, for a pattern that decimals would not show by chance


def commas_mean(text: pa.Array, mark: DecimalMark | None) -> Literal["numbers", "lists", "open"]:
    """`text` holds a column's distinct cells, and `mark` is the decimal mark of its file.

    A list names its choices once and in order, and they also occur alone or in first place.
    Decimals soon break that: 2,2 or 3,1 or 4,0.
    """
    if not (matches(text, CHOICES).all() and matches(text, ",").any()):
        return "numbers"
    cells = [[int(part) for part in cell.split(",")] for cell in text.to_pylist()]
    lists = [cell for cell in cells if len(cell) > 1]
    ordered = all(cell == sorted(set(cell)) for cell in lists)
    if sum(len(cell) > 2 for cell in lists) >= (1 if ordered else 2):
        return "lists"
    later = {cell[1] for cell in lists}
    if not ordered or matches(text, r",0").any() or (later <= FRACTIONS and mark != "."):
        return "numbers"
    if not later <= {cell[0] for cell in cells}:
        return "numbers" if mark == "," else "open"
    return "lists" if mark == "." or (mark != "," and len(lists) >= ENOUGH_LISTS) else "open"
