"""The findings behind questions. Each ends by asking, and none reaches a shared file."""

from typing import Literal, NamedTuple

from otr_core.findings.base import Finding
from otr_core.findings.words import listed

Role = Literal["treatment", "outcome", "event", "time", "covariate"]
Doubt = Literal["neither", "code", "far", "no_answer"]


class Where(NamedTuple):
    """The rows that hold a value."""

    rows: int
    first_row: int
    by_arm: dict[str, int]

    def __str__(self) -> str:
        if self.rows == 1:
            return f"row {self.first_row}"
        arms = ", ".join(f"{count:,} on “{arm}”" for arm, count in self.by_arm.items())
        return f"{self.rows:,} rows ({arms + '; ' if arms else ''}first in row {self.first_row})"


class OpenBlanks(Finding, frozen=True):
    code = "open_blanks"
    column: str
    role: Role
    where: Where

    @property
    def message(self) -> str:
        return f"The {self.role} “{self.column}” is blank in {self.where}. What does a blank mean?"


class OpenValue(Finding, frozen=True):
    code = "open_value"
    column: str
    role: Role
    value: str
    where: Where
    why: Doubt
    label: str | None = None  # that the file gives to the value

    @property
    def message(self) -> str:
        why = {
            "neither": "It is not the event, but it need not mean that there was none",
            "code": "It lies apart from the other values, as a code for “missing” would",
            "far": "It lies far outside the other values, as a typing error or a total would",
            "no_answer": "It reads like a missing answer, though the file does not declare it one",
        }[self.why]
        labelled = "" if self.label is None else f", labelled “{self.label}”,"
        return (
            f"The {self.role} “{self.column}” holds “{self.value}”{labelled} in {self.where}. "
            f"{why}. What does it mean?"
        )


class Unreadable(Finding, frozen=True):
    code = "unreadable_cells"
    column: str
    cause: str  # the reader's own words, which name the cell

    @property
    def message(self) -> str:
        return f"{self.cause} What does it mean?"


class OpenEvent(Finding, frozen=True):
    code = "open_event"
    column: str
    values: tuple[str, ...]

    @property
    def message(self) -> str:
        return f"“{self.column}” holds {listed(self.values, 8)}. Which counts as the event?"


class OpenCodes(Finding, frozen=True):
    code = "open_codes"
    column: str
    values: int

    @property
    def message(self) -> str:
        return (
            f"The covariate “{self.column}” holds {self.values:,} different whole numbers, and "
            "people with neighbouring ones are not alike, as with codes for sites or schools. "
            "Are they codes or amounts?"
        )


class OpenCounter(Finding, frozen=True):
    code = "open_counter"
    column: str

    @property
    def message(self) -> str:
        return (
            f"The covariate “{self.column}” numbers the rows, as an ID would, yet it goes with the "
            "treatment or the outcome. Is it an ID, or a measurement such as a rank?"
        )


class RepeatedPeople(Finding, frozen=True):
    code = "repeated_people"
    key: str | None  # None where only their covariates tell people apart
    rows: int
    people: int
    first_row: int
    shape: Literal["copies", "parts", "visits", "intervals"]

    @property
    def message(self) -> str:
        sign = "the same covariates" if self.key is None else f"the same “{self.key}”"
        shape = {
            "copies": "They are duplicates, as a faulty join would leave",
            "parts": "Each holds a part of the record, as in an export with a row per visit",
            "visits": "Their values differ, as at several visits",
            "intervals": "They are start and stop intervals of one follow-up, not a cluster",
        }[self.shape]
        return (
            f"People seem to be repeated: {self.rows:,} rows belong to {self.people:,} people with "
            f"{sign}, and row {self.first_row} is the first repeat. {shape}. How should they count?"
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.key is None else (self.key,)


class HiddenRows(Finding, frozen=True):
    code = "hidden_rows"
    where: Where

    @property
    def message(self) -> str:
        return f"The sheet hides or filters out {self.where}. Do hidden rows take part?"
