"""Numbers that may not be what they seem: codes for “missing”, typing errors, and words."""

from collections.abc import Collection, Iterator

import numpy as np

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.columns import as_numbers, numbers_or_faults
from otr_core.columns.cells import cell_text
from otr_core.columns.labels import NO_ANSWER
from otr_core.columns.recoding import NUMBER
from otr_core.findings import Answer, OpenQuestions, Question
from otr_core.findings.doubts import Doubt, OpenValue, Role, Unreadable
from otr_core.steps.privacy import CODE
from otr_core.tables.questions.asking import Recoding, where
from otr_core.tables.source import Source

# 7 to 9, 77, 88, 98, 999.9, 9998, −1, −99 and the like.
MOST_CODES = 5
MOST_WORDS = 6
COMMON = 0.01  # a share of the rows
LIGHT_TAILS = 7  # a normal sample spans fewer interquartile ranges than this


def is_code(number: float) -> bool:
    return bool(CODE.fullmatch(cell_text(number)))


def unreadable(source: Source, name: str, role: Role) -> Iterator[Question]:
    """Words among numbers. If there are many, no answer would mend the column."""
    column, origin = source.column(name), source.table.origin
    kind = source.kind(name) if role == "covariate" else source.number_kind(name)
    if kind == "category":
        return
    faulty = numbers_or_faults(column, kind, origin)[1]
    if not faulty.any():
        return
    try:
        as_numbers(column, kind, origin)
    except OpenQuestions:
        raise
    except InputError as error:
        name, words = source.name(name), [cell_text(cell) for cell in column[faulty].unique()]
        answers = []
        if len(words) <= MOST_WORDS:
            label = f"Missing: {', '.join(words)}"
            answers.append(Recoding(source, name).becomes(label, dict.fromkeys(words)))
        if role == "covariate":
            answers.append(Answer("The column holds categories", {"kinds": {name: "category"}}))
        if not answers:
            raise
        yield Question(Unreadable(name, str(error)), tuple(answers))


def odd_numbers(
    source: Source, name: str, role: Role, values: Floats, treatment: str
) -> Iterator[Question]:
    """`values` are the column's, for the source's rows."""
    recoding, labels = Recoding(source, name), source.table.origin.value_labels.get(name, {})
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    labelled = {float(code): label for code, label in labels.items() if NUMBER.fullmatch(code)}
    doubts: dict[float, Doubt] = {
        code: "no_answer"
        for code, label in labelled.items()
        if NO_ANSWER.search(label) and code in distinct
    }
    for sign in (1, -1):
        outward, sizes = (sign * distinct)[::sign], counts[::sign]
        if role == "outcome":
            doubts |= dict.fromkeys((sign * far_values(outward, sizes)).tolist(), "far")
        found = codes(outward, sizes, sign, labelled, only_far=role == "covariate")
        doubts |= dict.fromkeys((sign * found).tolist(), "code")
    for number, why in sorted(doubts.items()):
        who = values == number
        written = cell_text(source.column(name).iloc[who.argmax()])
        if not recoding.states([written, cell_text(number)]).any():
            rows = where(source, who, treatment)
            doubt = OpenValue(name, role, written, rows, why, labelled.get(number))
            real = recoding.becomes("It is a real value", {written: written})
            yield Question(doubt, (recoding.missing(written), real))


def codes(
    outward: Floats,
    counts: Ints,
    sign: int,
    labelled: Collection[float] = (),
    only_far: bool = False,
) -> Floats:
    """The last of the ascending distinct values, if they look like codes and stand apart.

    `outward` is the values times `sign`, so that either end can be examined. A code near a
    covariate's other values hardly moves a fit, and is as often real: `only_far` passes over it.
    """
    found = outward[:0]
    for size in range(1, min(MOST_CODES, len(outward) - 2) + 1):
        rest, tail, held = outward[:-size], outward[-size:], counts[-size:].sum()
        if not (is_code(sign * tail[0]) or sign * tail[0] in labelled):
            break
        gap, span = tail[0] - rest[-1], rest[-1] - rest[0]
        is_scale = span == len(rest) - 1  # whole steps with none left out
        if abs(tail[0]) < 10 and sign > 0 and not is_scale:
            continue  # 8 after 2 and 4 is a dose
        far = gap > max(span * (1 if held > 1 else 3), 1, abs(tail[0]) / 10)
        # A scale that is well used up to its end does not go on after a gap.
        after_scale = is_scale and gap > 1 and min(counts[-size - 1], held) >= 5
        heaped = held >= 5 and abs(tail[0]) >= 97 and gap > span / 10 and len(rest) > 15
        only_negative = sign < 0 and rest[-1] <= 0 < tail[0] and held >= 3
        near = after_scale or heaped or (only_negative and (gap > 1 or len(rest) > 15))
        is_common = held >= COMMON * counts.sum()
        if only_far:
            far, near = far and (is_common or abs(tail[0]) > 9), near and gap > span / 2
        if far or (near and is_common):
            found = tail
    return found


def far_values(outward: Floats, counts: Ints) -> Floats:
    """The last few distinct values, if the gap before them dwarfs the range of the rest.

    Costs and incomes thin out by themselves, so a heavy tail needs a wider gap.
    """
    below = counts.cumsum()
    most = min(max(MOST_CODES, int(counts.sum()) // 200), len(outward) - 3)
    for size in range(most, 0, -1):
        last = len(outward) - size - 1
        gap, span = outward[last + 1] - outward[last], outward[last] - outward[0]
        if gap > 2 * span and below[last] > 0.7 * below[-1]:
            low, high = outward[np.searchsorted(below, below[last] * np.array([0.25, 0.75]))]
            if span <= LIGHT_TAILS * (high - low) or gap > 8 * span:
                return outward[-size:]
    return outward[:0]
