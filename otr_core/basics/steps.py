"""The steps that prepare a table. They are data, never code. See docs/preparing.md."""

from pathlib import PurePath
from typing import Annotated, Literal

from msgspec import Meta

from otr_core.basics.settings import Condition, Label, Names, Settings

MOST_STEPS = 200

Name = Annotated[str, Meta(min_length=1)]
Key = Name | Annotated[Names, Meta(min_length=1)]
Conditions = tuple[Condition, ...]
Unit = Literal["days", "weeks", "months", "years"]
Timing = Literal["before", "after", "after, filter anyway"]
ReadAs = Literal[
    "number, decimal point",
    "number, decimal comma",
    "number, value codes",
    "date, day first",
    "date, month first",
]
How = Literal["only", "first", "last", "nearest", "any", "count", "sum", "mean", "min", "max"]


def names_of(key: str | Names) -> Names:
    return (key,) if isinstance(key, str) else key


def table_name(file_name: str) -> str:
    """What steps call a file's table, unless the user names it."""
    return PurePath(file_name.removesuffix(".gz")).stem


class OnTable(Settings, frozen=True, kw_only=True, tag_field="step"):
    table: str | None = None  # the one that the step changes; the first by default


class Matching(OnTable, frozen=True, kw_only=True):
    on: Key
    other_on: Key | None = None  # the key's names in the other table, where they differ
    keys: Literal["exact", "loose"] | None = None  # loose: up to case and leading zeros

    @property
    def own_key(self) -> Names:
        return names_of(self.on)

    @property
    def other_key(self) -> Names:
        return names_of(self.other_on or self.on)


class Join(Matching, frozen=True, kw_only=True, tag="join"):
    """Adds another table's columns. It neither drops a row nor repeats one."""

    other: str
    columns: Names | dict[str, str] | None = None  # or their new names; all by default


class Stack(OnTable, frozen=True, kw_only=True, tag="stack"):
    others: Annotated[Names, Meta(min_length=1)]
    name: Name | None = None  # of a column that says which table a row is from


class Summary(Settings, frozen=True):
    """One value from a group of rows."""

    how: How
    column: str | None = None  # without one, "any" and "count" are about the rows themselves
    name: Name | None = None
    where: Conditions = ()
    each: str | None = None  # makes a column for each value of this one
    when: Literal["before", "after"] | None = None  # the decision
    offset: float = 0.0  # for "nearest": the target, in days from the decision
    within: Annotated[float, Meta(ge=0)] | None = None  # days from the target


class Summarize(Matching, frozen=True, kw_only=True, tag="summarize"):
    """One row per key; or with `other`, that table's rows summed up for each row of this one."""

    other: str | None = None
    values: tuple[Summary, ...] = ()
    order: str | None = None  # the rows' date, term or visit number
    decision: str | None = None  # the decision's, on the same scale; `when` then picks the rows
    rest: bool = True  # without `other`: keep each further column that has one value per key


class Calculate(OnTable, frozen=True, kw_only=True, tag="calculate"):
    name: Name
    how: Literal["difference", "ratio", "percent_change", "sum", "mean", "product"]
    columns: Annotated[Names, Meta(min_length=2)]


class Bands(OnTable, frozen=True, kw_only=True, tag="bands"):
    name: Name
    column: str
    cuts: Annotated[tuple[float, ...], Meta(min_length=1)]  # each starts a band
    labels: Names = ()


class Flag(OnTable, frozen=True, kw_only=True, tag="flag"):
    name: Name
    when: Annotated[Conditions, Meta(min_length=1)]
    need: Literal["all", "any"] = "all"


class Score(OnTable, frozen=True, kw_only=True, tag="score"):
    name: Name
    column: str
    scores: dict[str, float | None]


class Split(OnTable, frozen=True, kw_only=True, tag="split"):
    """A multi-select as a yes/no column per choice."""

    column: str
    separator: Name = ","
    choices: Names | None = None  # all that occur, by default
    blank: Literal["unknown", "none chosen"] = "unknown"


class Elapsed(OnTable, frozen=True, kw_only=True, tag="elapsed"):
    name: Name
    start: str
    end: str
    unit: Unit | Literal["age"] = "days"  # an age counts completed years


class TimeToEvent(OnTable, frozen=True, kw_only=True, tag="time_to_event"):
    name: Name
    event: Name  # the yes/no column that is made beside the time
    start: str
    dates: Key  # of the event; of several, the earliest counts
    last_seen: str
    unit: Unit = "days"


class OverPeriods(OnTable, frozen=True, kw_only=True):
    name: Name
    person: str
    period: str
    order: Names = ()  # of the periods, where their labels do not show it
    year_starts: Literal["spring", "fall"] | None = None


class Previous(OverPeriods, frozen=True, kw_only=True, tag="previous"):
    """The value in the last earlier period in which the person has a row."""

    column: str


class AppearsNext(OverPeriods, frozen=True, kw_only=True, tag="appears_next"):
    """1 or 0. Blank in the last period, and for those who meet `unless`."""

    unless: Conditions = ()


class Keep(OnTable, frozen=True, kw_only=True, tag="keep"):
    when: Annotated[Conditions, Meta(min_length=1)]


class Replace(OnTable, frozen=True, kw_only=True, tag="replace"):
    values: dict[str, dict[str, Label | None]]  # by column, as in `recode`


class Rename(OnTable, frozen=True, kw_only=True, tag="rename"):
    names: dict[str, Name]


class Read(OnTable, frozen=True, kw_only=True, tag="read"):
    """Settles a column that could be read two ways."""

    column: str
    kind: ReadAs


Step = (
    Join
    | Stack
    | Summarize
    | Calculate
    | Bands
    | Flag
    | Score
    | Split
    | Elapsed
    | TimeToEvent
    | Previous
    | AppearsNext
    | Keep
    | Replace
    | Rename
    | Read
)
Steps = Annotated[tuple[Step, ...], Meta(max_length=MOST_STEPS)]
