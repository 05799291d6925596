"""A finding, and the form in which files keep one."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from otr_core.findings.words import listed

Severity = Literal["info", "warning", "serious"]

LEAST_COUNT = 11  # no shared file shows a smaller group of people, by count or by name


class Note(Struct, frozen=True):
    """A finding in words, as rule files and summaries hold it."""

    code: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()


class Finding(Struct, frozen=True, kw_only=True):
    """Something the user should know. A serious finding rules out a causal verdict."""

    code: ClassVar[str]
    severity: ClassVar[Severity] = "warning"
    labels: tuple[str, ...] = ()  # what the user calls its `columns`, if that differs

    @property
    def message(self) -> str:
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it is about: its field `column` or `treatment`."""
        column = getattr(self, "column", None)
        return getattr(self, "treatment", ()) if column is None else (column,)

    @property
    def subject(self) -> str:
        """Its columns, for the message."""
        return listed(self.labels or self.columns)

    def labelled(self, labels: Mapping[str, str]) -> Self:
        called = tuple(labels.get(name, name) for name in self.columns)
        return self if called == self.columns else replace(self, labels=called)

    @property
    def note(self) -> Note:
        return Note(self.code, self.severity, self.message, self.columns)

    def shareable(self) -> Self:
        """For other people's eyes: any field that could point to a few people is emptied."""
        return self
