"""Questions about which rows count: repeated people, and rows that a sheet hides."""

import msgspec
import numpy as np

from otr_core.basics.arrays import Bools
from otr_core.basics.spec import Condition, Spec
from otr_core.basics.steps import Keep, Summarize, Summary
from otr_core.findings import Answer, Question
from otr_core.findings.doubts import HiddenRows, RepeatedPeople
from otr_core.findings.words import listed
from otr_core.tables.joining import Shape, conflicting
from otr_core.tables.people import Column, People, pairs
from otr_core.tables.questions.asking import where
from otr_core.tables.source import Source

MOST_VISITS = 8


def hidden_question(source: Source, hidden: Bools) -> Question:
    answers = (
        Answer("Yes: use every row", {"hidden_rows": "use"}),
        Answer("No: leave them out", {"hidden_rows": "skip"}),
    )
    return Question(HiddenRows(where(source, hidden)), answers)


def repeats_question(people: People, shape: Shape, source: Source, spec: Spec) -> Question:
    named = {} if people.key is None else {"id": people.key}
    answers = []
    if shape != "visits":
        answers.append(Answer("Join each person's rows into one", named | {"repeats": "join"}))
    else:
        answers += _one_visit(people, source, spec)
    if shape in ("visits", "copies"):
        can_cluster = people.key is not None and spec.cluster is None
        together = {"cluster": people.key} if can_cluster else {"repeats": "together"}
        answers.append(Answer("Use all rows, with each person as the cluster", together))
    if spec.id is None:
        answers.append(Answer("They are different people", {"repeats": "different_people"}))
    repeated = np.bincount(people.person)[people.person] > 1
    first = source.table.row_number(source.rows[people.repeats.argmax()])
    count = int((repeated & ~people.repeats).sum())
    doubt = RepeatedPeople(people.key, int(repeated.sum()), count, first, shape)
    return Question(doubt, tuple(answers))


def _one_visit(people: People, source: Source, spec: Spec) -> list[Answer]:
    """A filter for each value of the first column that tells a person's rows apart."""
    arms = (name for stage in spec.decisions for name in stage.treatments)
    taken = {source.name(name) for name in (*arms, spec.outcome, spec.event) if name}
    for name, cells in source.table.frame.items():
        column = Column(str(name), cells.iloc[source.rows])
        if column.name in taken or not 1 < len(column.shares) <= MOST_VISITS:
            continue
        if not len(pairs(people.person * (MOST_VISITS + 1) + column.codes + 1)[0]):
            if by_steps := _gathering(people, column.name, source, spec):
                return by_steps
            earlier = list(msgspec.to_builtins(spec.where))
            return [
                Answer(
                    f"Use only the rows where “{name}” is “{visit}”",
                    {"where": [*earlier, {"column": column.name, "test": "in", "value": [visit]}]},
                )
                for visit in source.labels(column.name).categories
            ]
    return []


def _gathering(people: People, visit: str, source: Source, spec: Spec) -> list[Answer]:
    """Where no visit holds the arm and the outcome alone, a step that takes each from its own."""
    labels = source.labels(visit)
    treated = ~source.blanks(spec.decisions[0].treatments[0]) & (labels.codes >= 0)
    measured = np.unique(labels.codes[~source.blanks(spec.outcome) & (labels.codes >= 0)])
    is_apart = treated.any() and not np.isin(measured, labels.codes[treated]).all()
    if people.key is None or not is_apart:
        return []
    start = labels.categories[np.bincount(labels.codes[treated]).argmax()]
    ends = {source.name(name) for name in (spec.outcome, spec.event) if name}
    names, table = (
        conflicting(people, source, spec),
        spec.prepare[-1].table if spec.prepare else None,
    )
    early, late = [n for n in names if n not in ends], [n for n in names if n in ends]
    filters = [Keep(table=table, when=spec.where)] if spec.where else []

    def answer(end: str) -> Answer:
        values = [
            Summary("only", n, n, (Condition(visit, "in", (start,)),), when="before") for n in early
        ]
        values += [
            Summary("only", n, n, (Condition(visit, "in", (end,)),), when="after") for n in late
        ]
        step = Summarize(table=table, on=people.key or "", values=tuple(values))
        parts = (f"{listed(n, 3)} from “{at}”" for n, at in ((late, end), (early, start)) if n)
        steps = msgspec.to_builtins([*spec.prepare, *filters, step])
        return Answer(
            f"Take {', and '.join(parts)}", {"prepare": steps} | ({"where": []} if filters else {})
        )

    later = [end for end in labels.categories[measured] if end != start]
    return list(map(answer, later if late else later[:1]))
