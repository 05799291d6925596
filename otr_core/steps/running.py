"""tables + steps → one table, which carries the record of how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, get_args

import msgspec
import pandas as pd
from msgspec import Struct, structs

from otr_core.basics import steps as kinds
from otr_core.basics.errors import InputError
from otr_core.basics.limits import check_shape
from otr_core.basics.spec import as_steps
from otr_core.basics.steps import Step
from otr_core.columns import HAND_BUILT, Table
from otr_core.columns.cells import cell_text, quoted
from otr_core.columns.table import ORIGIN
from otr_core.findings import Answer, OpenQuestions, Question
from otr_core.findings.steps import HiddenUsed, StepFinding
from otr_core.findings.words import listed
from otr_core.steps import combining, deriving, periods, summarizing
from otr_core.steps.applied import Applied, Unsettled
from otr_core.steps.cells import holds
from otr_core.steps.lineage import other_table, reduces, tables_named
from otr_core.steps.privacy import Screen, shareable
from otr_core.steps.spelling import respelled

Tables: TypeAlias = pd.DataFrame | Table | Mapping[str, pd.DataFrame | Table]

ONLY_TABLE = "table"  # the name of one that is given alone
PREPARATION = "otr_steps"  # the key in `DataFrame.attrs`


class Preparation(Struct, frozen=True):
    asked: tuple[Step, ...] = ()
    settled: tuple[Step, ...] = ()
    shareable: tuple[Step, ...] = ()
    findings: tuple[StepFinding, ...] = ()

    @classmethod
    def of(cls, table: Tables) -> "Preparation":
        """The empty one, for a table that no step has made."""
        frame = table.frame if isinstance(table, Table) else table
        record = getattr(frame, "attrs", {}).get(PREPARATION)
        return cls() if record is None else msgspec.json.decode(record, type=cls)


def prepare(tables: Tables, steps: Sequence[Step | Mapping[str, Any]]) -> pd.DataFrame:
    """The table that `fit(tables, prepare=steps, …)` learns from. It changes no input."""
    return prepared(tables, as_steps(steps)).frame


def prepared(tables: Tables, steps: tuple[Step, ...]) -> Table:
    """Steps that have made this table already are not done again."""
    if not isinstance(tables, Mapping):
        done = Preparation.of(tables).asked
        if steps in ((), done):
            return Table.of(tables)
        if done and steps[: len(done)] == done:
            return Worked.resumed(Table.of(tables)).through(steps[len(done) :]).table
    if not steps and len(given := named(tables)) > 1:
        raise InputError(f"Say in `prepare` how to join or stack the tables {listed(list(given))}.")
    return Worked.of(tables, steps).table


@dataclass(frozen=True, eq=False)
class Worked:
    """Tables with some steps done. A further step gives a new one, so a failure loses nothing."""

    tables: dict[str, Table]  # as they now stand
    steps: tuple[Step, ...] = ()  # as they were asked for
    applied: tuple[Applied, ...] = ()
    shared: tuple[Step, ...] = ()  # as others may see them
    earlier: "Worked | None" = None

    @classmethod
    def start(cls, tables: Tables, steps: Sequence[Step] = ()) -> "Worked":
        return cls(_as_steps_name_them(named(tables), steps))

    @classmethod
    def of(cls, tables: Tables, steps: Sequence[Step]) -> "Worked":
        return cls.start(tables, steps).through(steps)

    @classmethod
    def resumed(cls, table: Table) -> "Worked":
        """From what some steps have made. The raw tables are gone, so none can be undone."""
        record = Preparation.of(table)
        *earlier, last = record.settled
        applied = (*(Applied(table, s) for s in earlier), Applied(table, last, record.findings))
        return cls({last.table or ONLY_TABLE: table}, record.asked, applied, record.shareable)

    def through(self, steps: Sequence[Step]) -> "Worked":
        worked = self
        for at, step in enumerate(steps):
            worked = worked.then(step, steps[at + 1 :])
        return worked

    @property
    def name(self) -> str:
        """Of the study's table: the one that the last step changed."""
        return (self.applied[-1].step.table if self.applied else None) or next(iter(self.tables))

    @cached_property
    def table(self) -> Table:
        if not self.steps:
            return self.tables[self.name]
        settled = tuple(applied.step for applied in self.applied)
        findings = tuple(finding for applied in self.applied for finding in applied.findings)
        record = Preparation(self.steps, settled, self.shared, findings)
        return with_record(self.tables[self.name], record)

    def then(self, asked: Step, following: Sequence[Step] = ()) -> "Worked":
        """An answer to a question lists all steps, so it needs those `following` too."""
        steps, at = (*self.steps, asked, *following), len(self.steps)
        step = structs.replace(asked, table=asked.table or next(iter(self.tables)))
        try:
            if lacking := [name for name in tables_named(step) if name not in self.tables]:
                raise InputError(
                    f"It needs a table named {quoted(lacking[0])}, "
                    f"and has only {listed(list(self.tables))}."
                )
            applied, source = apply(step, self.tables), other_table(step) or step.table or ""
            shared = shareable(applied.step, Screen(self.tables[source], _person_columns(steps)))
        except Unsettled as doubt:
            raise OpenQuestions([_about_step(doubt, steps, at)]) from None
        except OpenQuestions as error:
            raise _about_cells(error.questions[0], steps, at, step, self.tables) from None
        except InputError as error:
            raise InputError(f"Step {at + 1} cannot be done. {error}") from None
        tables = self.tables | {step.table or "": applied.table}
        return Worked(
            tables, steps[: at + 1], (*self.applied, applied), (*self.shared, shared), self
        )


def _person_columns(steps: Sequence[Step]) -> list[str]:
    people = [step.person for step in steps if isinstance(step, kinds.OverPeriods)]
    keyed = (step for step in steps if isinstance(step, kinds.Matching))
    return people + [name for step in keyed for name in (step.own_key[0], step.other_key[0])]


def named(tables: Tables) -> dict[str, Table]:
    given = tables if isinstance(tables, Mapping) else {ONLY_TABLE: tables}
    if not given:
        raise InputError("No table was given.")
    return {str(name): Table.of(table) for name, table in given.items()}


def with_record(table: Table, record: Preparation) -> Table:
    """Its frame alone says as much: the origin, the rows' numbers and the steps."""
    frame = table.frame.copy(deep=False)
    frame.attrs = {PREPARATION: msgspec.json.encode(record).decode()}
    if table.origin is not HAND_BUILT or not table.places.equals(pd.RangeIndex(len(frame))):
        frame.index = table.places
        frame.attrs[ORIGIN] = msgspec.json.encode(table.origin).decode()
    return replace(table, frame=frame)


def apply(step: Step, tables: Mapping[str, Table], replaying: bool = False) -> Applied:
    """One step, whose tables are all named."""
    names = [name for name in tables_named(step) if name in tables]
    for name in names:
        if not len(tables[name]) and not (replaying and name != step.table):
            raise InputError(f"The table {quoted(name)} has no rows.")
        check_shape(*tables[name].frame.shape)
    table, other = (_plain(tables[n or ""]) for n in (step.table, other_table(step) or step.table))
    step = step if replaying else respelled(step, table, other)
    applied = _dispatched(step, table, other, {name: tables[name] for name in names[1:]}, replaying)
    # Only the rows of the study's own table can be asked about later.
    blended = names if reduces(step) or isinstance(step, kinds.Stack) else names[1:]
    hidden = (HiddenUsed(name) for name in blended if tables[name].origin.hidden_rows)
    return replace(applied, findings=(*applied.findings, *hidden))


def _dispatched(
    step: Step, table: Table, other: Table, others: Mapping[str, Table], replaying: bool
) -> Applied:
    match step:
        case kinds.Join():
            return combining.join(step, table, other)
        case kinds.Stack():
            return combining.stack(step, table, others, replaying)
        case kinds.Summarize(other=None):
            return summarizing.reduce_rows(step, table)
        case kinds.Summarize():
            return summarizing.summarize_other(step, table, other, replaying)
        case kinds.Score():
            return deriving.score(step, table, replaying)
    return _ON_ONE_TABLE[type(step)](step, table)


_ON_ONE_TABLE: dict[type, Any] = {
    kinds.Calculate: deriving.calculate,
    kinds.Bands: deriving.bands,
    kinds.Flag: deriving.flag,
    kinds.Split: deriving.split,
    kinds.Elapsed: deriving.elapsed,
    kinds.TimeToEvent: deriving.time_to_event,
    kinds.Previous: periods.previous,
    kinds.AppearsNext: periods.appears_next,
    kinds.Keep: deriving.keep,
    kinds.Replace: deriving.replace_values,
    kinds.Rename: deriving.rename,
    kinds.Read: deriving.read,
}


def _plain(table: Table) -> Table:
    """With text for names, and without `attrs`, which pandas would copy at every turn."""
    frame = table.frame.set_axis(list(map(cell_text, table.frame.columns)), axis=1)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {quoted(twice)}. Rename one.")
    frame.attrs = {}
    return replace(table, frame=frame)


def _as_steps_name_them(given: dict[str, Table], steps: Sequence[Step]) -> dict[str, Table]:
    """Where one name is left over on each side, as with next year's file, they are the same."""
    wanted = list(dict.fromkeys(name for step in steps for name in tables_named(step)))
    lacking = [name for name in wanted if name not in given]
    spare = [name for name in given if name not in wanted]
    uses_first = any(step.table is None for step in steps)
    if len(given) > 1 and uses_first:
        spare = [name for name in spare if name != next(iter(given))]
    if len(lacking) == len(spare) == 1 and not (uses_first and len(given) == 1):
        return {lacking[0] if name == spare[0] else name: table for name, table in given.items()}
    return given


def _about_step(doubt: Unsettled, steps: Sequence[Step], at: int) -> Question:
    answers = []
    for label, fields in doubt.answers.items():
        changed = [*steps[:at], structs.replace(steps[at], **fields), *steps[at + 1 :]]
        how = f"in step {at + 1}, {Answer('', fields).instruction}"
        answers.append(Answer(label, {"prepare": msgspec.to_builtins(changed)}, how))
    return Question(doubt.finding, tuple(answers))


def _about_cells(
    question: Question, steps: Sequence[Step], at: int, step: Step, tables: Mapping[str, Table]
) -> InputError:
    """Cells with two readings. `kinds` would come too late, so each answer is an earlier step."""
    column, answers = question.finding.columns[0], []
    home = next(name for name in reversed(tables_named(step)) if holds(tables[name], column))
    for answer in question.answers:
        kind = answer.settings.get("kinds", {}).get(column)
        if kind in get_args(kinds.ReadAs):
            read = kinds.Read(table=home, column=column, kind=kind)
            how = f"before step {at + 1}, add {msgspec.json.encode(read).decode()}"
            changed = msgspec.to_builtins([*steps[:at], read, *steps[at:]])
            answers.append(Answer(answer.label, {"prepare": changed}, how))
    return OpenQuestions([Question(question.finding, tuple(answers))])
