"""Gives every value of a treatment, outcome or event column a role, or asks for it."""

import re
from collections.abc import Iterator
from itertools import compress

import msgspec
import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Bools
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label, Spec
from otr_core.columns import yes_no
from otr_core.columns.cells import cell_text
from otr_core.columns.labels import NO_ANSWER, label_counts
from otr_core.findings import Answer, Question
from otr_core.findings.doubts import Doubt, OpenBlanks, OpenEvent, OpenValue, Role
from otr_core.tables.further import spec_of
from otr_core.tables.outcome import competing_levels, event_levels
from otr_core.tables.questions.asking import Recoding, where
from otr_core.tables.questions.numbers import codes, odd_numbers, unreadable
from otr_core.tables.source import Source
from otr_core.tables.treatment import NO_PROGRAM, SMALLEST_ARM

TICKS = ("x", "✓", "✔", "√", "☑")
LETTER_GRADE = re.compile(r"([A-DF])([-+−]?)")
MOST_VALUES = 8  # offered or asked about one by one
# In an event column named like this, 1 may well mean that there was no event.
MARKS_NO_EVENT = re.compile("censor|cnsr|alive|surviv|free", re.IGNORECASE)
RULES_OUT = "It rules the event out, as a death from another cause does"
FEW_BLANKS = 0.05  # up to this share are missing records, whatever else a blank could mean


def treatment_questions(source: Source, spec: Spec) -> Iterator[Question]:
    for number, decision in enumerate(spec.decisions):
        for name in decision.treatments:
            yield from _treatment(source, source.name(name), is_first=number == 0)


def outcome_questions(source: Source, spec: Spec) -> Iterator[Question]:
    treatment, outcome = spec.decisions[0].treatments[0], source.name(spec.outcome)
    if spec.event is not None:
        yield from _time_to_event(source, spec, outcome, source.name(spec.event), treatment)
    elif spec.event_value is not None or source.kind(outcome) == "category":
        yield from _marker(source, spec, outcome, "outcome", treatment)
    else:
        yield from _amount(source, outcome, treatment)
    for index, further in enumerate(spec.also):
        for question in outcome_questions(source, spec_of(further, spec)):
            answers = tuple(_about_further(answer, spec, index) for answer in question.answers)
            yield replace(question, answers=answers)


def _about_further(answer: Answer, spec: Spec, index: int) -> Answer:
    """A further outcome keeps its event in its own entry of `also`."""
    if "event_value" not in answer.settings:
        return answer
    also = list(msgspec.to_builtins(spec.also))
    also[index] |= answer.settings
    wanted = "more" if spec.also[index].better == "higher" else "less"
    return Answer(f"{answer.label} ({wanted} of that is better)", {"also": also})


def _treatment(source: Source, name: str, is_first: bool) -> Iterator[Question]:
    recoding, labels = Recoding(source, name), source.labels(name)
    levels, blank = list(labels.categories), recoding.open_blanks()
    says_no = False in map(yes_no, levels[:MOST_VALUES])
    # At a later decision, a blank beside several arms is someone who never came to it.
    many = is_first and blank.mean() >= (1 / 3 if says_no else 0.1)
    if levels and blank.sum() >= SMALLEST_ARM and (many or len(levels) == 1):
        answers = (
            _blank_is_no(recoding, levels, "They got none"),
            recoding.missing("", "It is not known what they got: leave them out"),
        )
        yield Question(OpenBlanks(name, "treatment", where(source, blank)), answers)
    if len(levels) > 2 * MOST_VALUES:
        return
    counts = label_counts(labels)
    doubts: dict[str, Doubt] = {level: "no_answer" for level in levels if NO_ANSWER.search(level)}
    if all(re.fullmatch(r"-?\d+", level) for level in levels):
        numbers = np.array(levels, dtype=float)
        for sign in (1, -1):
            found = sign * codes((sign * numbers)[::sign], counts[::sign], sign)
            doubts |= {levels[at]: "code" for at in np.flatnonzero(np.isin(numbers, found))}
    for level, why in doubts.items():
        who = np.array(labels == level)
        if who.sum() >= SMALLEST_ARM and not recoding.states([level])[0]:
            answers = (
                recoding.missing(level, "It is not known what they got: leave them out"),
                recoding.becomes("It is a treatment", {level: level}),
            )
            yield Question(OpenValue(name, "treatment", level, where(source, who), why), answers)


def _blank_is_no(recoding: Recoding, levels: list[str], label: str) -> Answer:
    """In the column's own word for no, if it has one."""
    if no := [level for level in levels if yes_no(level) is False]:
        return recoding.becomes(label, {"": no[0]})
    if len(levels) == 1 and levels[0].casefold() in TICKS:
        return recoding.becomes(label, {"": "No", levels[0]: "Yes"})
    if all(level.isdigit() for level in levels):
        return recoding.becomes(label, {"": 0})
    return recoding.becomes(label, {"": "No" if all(map(yes_no, levels)) else NO_PROGRAM})


def _amount(source: Source, name: str, treatment: str) -> Iterator[Question]:
    if words := list(unreadable(source, name, "outcome")):
        yield from words
        return
    recoding, values = Recoding(source, name), source.numbers(name)
    known = values[~np.isnan(values)]
    if not len(known):
        raise InputError(f"The outcome “{name}” is blank in every row.")
    # Ticks and counts are often left empty where they would be 0.
    counts_from_one = known.min() == 1 and (known % 1 == 0).all() and (known == 1).mean() > 0.4
    if counts_from_one and (blank := recoding.open_blanks()).mean() > (0.2 if np.ptp(known) else 0):
        answers = recoding.becomes("It is 0", {"": 0}), recoding.missing("")
        yield Question(OpenBlanks(name, "outcome", where(source, blank, treatment)), answers)
    elif odd := list(odd_numbers(source, name, "outcome", values, treatment)):
        yield from odd
    elif name not in source.kinds and np.array_equal(np.unique(known), [1, 2]):
        amounts = Answer("Neither: they are amounts", {"kinds": {name: "number"}})
        yield Question(OpenEvent(name, ("1", "2")), (*_events(["1", "2"]), amounts))


def _events(levels: list[str]) -> list[Answer]:
    answers = (Answer(f"“{level}”", {"event_value": level}) for level in levels[:MOST_VALUES])
    return [replace(a, how=f"{a.instruction}; `better` is then said of that") for a in answers]


def scorings(source: Source, name: str) -> list[Answer]:
    """The ways in which a column of labels could be read as a score."""
    levels, found = list(source.labels(name).categories), []
    grades = {level: match for level in levels if (match := LETTER_GRADE.fullmatch(level))}
    if len(grades) >= max(3, len(levels) / 2):
        steps = {"": 0, "+": 0.3, "-": -0.3, "−": -0.3}
        points: dict[str, Label | None] = {
            level: min(round("FDCBA".index(grade[1]) + steps[grade[2]], 1), 4.0)
            for level, grade in grades.items()
        }
        label = "They are letter grades: score A as 4, B+ as 3.3, down to F as 0"
        found.append(Recoding(source, name).becomes(label, points))
    if name in source.table.origin.value_labels:
        kinds = {name: "number, value codes"}
        found.append(Answer("The numbers behind the labels are a score", {"kinds": kinds}))
    return found


def _marker(
    source: Source, spec: Spec, name: str, role: Role, treatment: str
) -> Iterator[Question]:
    """A column in which some values are the event, and the rest need not all be its absence."""
    recoding, labels = Recoding(source, name), source.labels(name)
    levels, blank = list(labels.categories), recoding.open_blanks()
    if not levels:
        raise InputError(f"The {role} “{name}” is blank in every row.")
    if len(levels) == 1 and blank.any():
        no = _blank_is_no(recoding, levels, "The event did not happen")
        if spec.event_value is not None and not yes_no(levels[0]):
            no = recoding.becomes(no.label, {"": "No"})
        yield Question(
            OpenBlanks(name, role, where(source, blank, treatment)), (no, recoding.missing(""))
        )
        return
    is_event = event_levels(levels, name, spec)
    if is_event is None or (spec.event_value is None and _may_mark_survivors(source, spec, name)):
        scores = scorings(source, name) if role == "outcome" else []
        yield Question(OpenEvent(name, tuple(levels)), (*scores, *_events(levels)))
        return
    events = [level for level, marked in zip(levels, is_event, strict=True) if marked]
    competing = list(compress(levels, competing_levels(levels, name, spec)))
    others = [level for level in levels if level not in events + competing]
    # With a recorded time, a blank may well be a follow-up that ended without the event.
    if (
        role == "event"
        and others
        and (timed := blank & ~source.blanks(spec.outcome)).mean() > FEW_BLANKS
    ):
        meanings = recoding.becomes("No event", {"": others[0]}), recoding.missing("")
        yield Question(OpenBlanks(name, role, where(source, timed, treatment)), meanings)
    if role == "outcome" and _is_cut_scale(levels, is_event):
        return
    unstated = [
        level
        for level, stated in zip(others, recoding.states(others), strict=True)
        if not stated
        and yes_no(level) is not False
        and (len(others) > 1 or NO_ANSWER.search(level))
    ]
    no_event = (
        "No event"
        if role == "outcome"
        else "Follow-up ended there, for reasons unrelated to the event"
    )
    for level in unstated:
        answers = [
            recoding.becomes(no_event, {level: level}),
            Answer("It counts as the event too", {"event_value": [*events, level]}),
        ]
        if role == "outcome":  # beside a time, an unknown status is a follow-up that ended
            answers.insert(0, recoding.missing(level))
        else:
            answers.append(Answer(RULES_OUT, {"competing_value": [*competing, level]}))
        if len(unstated) > 2 and level == unstated[0]:
            rest: dict[str, Label | None] = {each: each for each in unstated}
            answers.append(recoding.becomes(f"All {len(rest)} open values mean no event", rest))
        found = where(source, np.array(labels == level), treatment)
        yield Question(OpenValue(name, role, level, found, "neither"), tuple(answers))


def _is_cut_scale(levels: list[str], is_event: Bools) -> bool:
    """Whether the event is one end of a scale of four steps or more, which leaves nothing open."""
    if len(levels) < 4 or not all(re.fullmatch(r"-?\d+", level) for level in levels):
        return False
    steps = np.diff(np.array(levels, dtype=np.int64))
    return bool((steps == 1).all() and np.count_nonzero(np.diff(is_event)) == 1)


def _may_mark_survivors(source: Source, spec: Spec, name: str) -> bool:
    """A study's end leaves many people at the longest time, and they did not have the event."""
    if spec.event is None:
        return False
    time, labels = source.numbers(spec.outcome), source.labels(name)
    yes = np.array([*map(yes_no, labels.categories), False], bool)[labels.codes]
    last = time == np.nanmax(time, initial=0)
    piled = last.sum() >= 10 and yes[last].mean() > 0.9 and yes[~last].mean() < 0.5
    return bool(piled or MARKS_NO_EVENT.search(name))


def _time_to_event(
    source: Source, spec: Spec, name: str, event: str, treatment: str
) -> Iterator[Question]:
    if first := list(unreadable(source, name, "time")) or list(
        _marker(source, spec, event, "event", treatment)
    ):
        yield from first
        return
    recoding, time, labels = Recoding(source, name), source.numbers(name), source.labels(event)
    yield from odd_numbers(source, name, "time", time, treatment)
    is_event = event_levels(list(labels.categories), event, spec)
    assert is_event is not None
    had_it = np.append(is_event, False)[labels.codes]
    had_none = ~had_it & (labels.codes >= 0)
    blank = recoding.open_blanks()
    if any((blank & who).sum() > FEW_BLANKS * who.sum() for who in (had_it, had_none)):
        answers = [recoding.missing("", "It is missing: nothing is known of their follow-up")]
        if not (blank & had_it).any():
            end = cell_text(max(spec.horizon or 0, np.nanmax(time, initial=0)))
            answers.insert(0, recoding.becomes(f"They were followed up to {end}", {"": end}))
        yield Question(OpenBlanks(name, "time", where(source, blank, treatment)), tuple(answers))
