"""What an export needs in order to read a cell as the rule does."""

import math
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from otr_core.columns import yes_no
from otr_core.columns.cells import cell_text
from otr_core.columns.labels import NO, YES, case_twins
from otr_core.columns.recoding import BLANK
from otr_core.rules.encoder import Input

TYPOGRAPHY = str.maketrans("‘’‐–—−", "''----")
ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


class Spellings(NamedTuple):
    """What a cell stands for: a level, a number, or None for a blank."""

    kind: str  # "category", "number" or "date"
    words: dict[str, str | float | None]  # to be matched whatever the spaces; "" is a blank
    numbers: dict[float, float | None]  # those that the user recoded
    keeps_case: bool  # where it tells levels apart, as in AA and Aa


def spellings_of(column: Input) -> Spellings:
    keeps_case = bool(case_twins(column.levels).any())
    words = _levels(column.levels, keeps_case)
    found = Spellings(column.kind.split(",")[0], {**words}, {}, keeps_case)
    if found.kind == "number" and column.whole and (column.low, column.high) == (0, 1):
        found.words.update(ANSWERS)
    for old in column.recode:
        new = float(column.encode(pd.Series([old], name=column.name, dtype=str))[0][0])
        meaning = None if math.isnan(new) else new
        if old == BLANK and meaning is None:
            continue
        if column.is_category:
            level = None if meaning is None else column.show(new)
            found.words.update(dict.fromkeys([old, *_variants(old)], level))
        elif (number := _number(old)) is not None:
            found.numbers[number] = meaning
        else:
            found.words[old] = meaning
    return found


def _levels(levels: tuple[str, ...], keeps_case: bool) -> dict[str, str]:
    """Each level under its own name, and under any other that fits no second level."""
    pairs = {(variant, level) for level in levels for variant in _variants(level)}
    if keeps_case:
        cases = (str.lower, str.upper, str.capitalize)
        pairs |= {(case(variant), level) for variant, level in pairs for case in cases}
    if len(levels) == 2 and {yes_no(level) for level in levels} == {True, False}:
        pairs |= {(word, level) for level in levels for word in (YES if yes_no(level) else NO)}
    uses = Counter(variant for variant, _ in pairs)
    others = {variant: level for variant, level in sorted(pairs) if uses[variant] == 1}
    return others | dict(zip(levels, levels, strict=True))


def _variants(label: str) -> list[str]:
    number = _number(label)
    return [
        label.translate(TYPOGRAPHY),
        *([] if number is None else [cell_text(number), str(number)]),
    ]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return None
