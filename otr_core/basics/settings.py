"""The parts of which a Spec and its steps are both made."""

from typing import Literal

from msgspec import Struct

Label = str | int | float | bool  # matched against the labels in the table
Names = tuple[str, ...]
Test = Literal["<", "<=", ">", ">=", "in", "not in"]


class Settings(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Condition(Settings, frozen=True):
    """A test of one column. It is data, never evaluated as code."""

    column: str
    test: Test
    value: Label | tuple[Label, ...]
    or_blank: bool | None = None  # unless stated, a blank meets a ban and fails a row filter

    @property
    def values(self) -> tuple[Label, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)
