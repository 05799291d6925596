"""What an export needs in order to read a cell as the rule does."""

import math
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple, TypeVar

import pandas as pd

from otr_core.columns import yes_no
from otr_core.columns.cells import cell_text
from otr_core.columns.labels import NO, YES
from otr_core.columns.recoding import BLANK
from otr_core.rules.encoder import Input

TYPOGRAPHY = str.maketrans("‘’‐–—−", "''----")
ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}

Meaning = float | None  # a number, a level's place among the levels, or None for a blank
Key = TypeVar("Key", str, float)


class Spellings(NamedTuple):
    """What the cells of one column stand for."""

    kind: str  # "category", "number" or "date"
    words: dict[str, Meaning]  # to be matched whatever the spaces
    numbers: dict[float, Meaning]  # those that are codes, or that the user recoded
    keeps_case: bool  # where it tells levels apart, as in AA and Aa
    blank: Meaning  # a recoding can give it one


def spellings_of(column: Input) -> Spellings:
    kind, recoded = column.kind.split(",")[0], _recoded(column)
    blank = recoded.pop(BLANK, None)
    if column.is_category:
        own = {level: float(code) for code, level in enumerate(column.levels)} | recoded
        meanings = {(word.lower(), meaning) for word, meaning in own.items()}
        keeps_case = len(meanings) > len({word for word, _ in meanings})
        words = _other_spellings(own, keeps_case, [list(column.levels), list(recoded)]) | own
        codes = [(_code(word), meaning) for word, meaning in words.items()]
        numbers = _unambiguous({(code, meaning) for code, meaning in codes if code is not None})
        return Spellings(kind, words, numbers, keeps_case, blank)
    is_yes_no = kind == "number" and column.whole and (column.low, column.high) == (0, 1)
    found = Spellings(kind, {**ANSWERS} if is_yes_no else {}, {}, False, blank)
    for old, meaning in recoded.items():
        if (number := _number(old)) is None:
            found.words[old] = meaning
        else:
            found.numbers[number] = meaning
    return found


def _recoded(column: Input) -> dict[str, Meaning]:
    """By the rule's own reading. What becomes a level that it never learned stays unknown."""
    meanings: dict[str, Meaning] = {}
    for old in column.recode:
        (new,), (unfamiliar,), _ = column.encode(pd.Series([old], name=column.name, dtype=str))
        if not (column.is_category and unfamiliar):
            meanings[old] = None if math.isnan(new) else float(new)
    return meanings


def _other_spellings(
    own: dict[str, Meaning], keeps_case: bool, groups: list[list[str]]
) -> dict[str, Meaning]:
    pairs = {(variant, meaning) for word, meaning in own.items() for variant in _variants(word)}
    for group in groups:
        if len(group) == 2 and {yes_no(word) for word in group} == {True, False}:
            pairs |= {
                (alike, own[word]) for word in group for alike in (YES if yes_no(word) else NO)
            }
    if keeps_case:
        cases = (str.lower, str.upper, str.capitalize)
        pairs |= {(case(variant), meaning) for variant, meaning in pairs for case in cases}
    return {word: meaning for word, meaning in _unambiguous(pairs).items() if word not in own}


def _unambiguous(pairs: set[tuple[Key, Meaning]]) -> dict[Key, Meaning]:
    meanings = defaultdict(list)
    for key, meaning in pairs:
        meanings[key].append(meaning)
    return {key: meanings[key][0] for key in sorted(meanings) if len(meanings[key]) == 1}


def _code(label: str) -> float | None:
    """The number that a label spells, if a float can tell it from its neighbours."""
    number = _number(label)
    return number if number is not None and abs(number) < 2.0**53 else None


def _variants(label: str) -> list[str]:
    number = _code(label)
    return [
        label.translate(TYPOGRAPHY),
        *([] if number is None else [cell_text(number), str(number)]),
    ]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)) and "_" not in text:
            return number
    return None
