"""What preparing a table brings to light, and what it leaves open."""

from typing import Self

from msgspec.structs import replace

from otr_core.findings.base import Finding
from otr_core.findings.study import LeftOut
from otr_core.findings.words import listed, rows_are


class Unmatched(Finding, frozen=True, tag=True):
    code = "unmatched_rows"
    table: str
    other: str
    count: int | None
    effect: str  # what such a row gets

    @property
    def message(self) -> str:
        rows = rows_are(self.count).lower()
        return f"In “{self.table}”, {rows} not found in “{self.other}”: {self.effect}."

    def shareable(self) -> Self:
        return replace(self, count=None)


class LeftBehind(Finding, frozen=True, tag=True):
    code = "columns_left_behind"
    severity = "info"
    names: tuple[str, ...]

    @property
    def message(self) -> str:
        return (
            "These columns differ between one person's rows, and are left out until a step says "
            f"which value counts: {listed(self.names, 8)}."
        )


class HiddenUsed(Finding, frozen=True, tag=True):
    code = "hidden_rows_used"
    table: str

    @property
    def message(self) -> str:
        return f"The sheet of “{self.table}” hides some rows. They are used like the others."


class SmallPeriod(Finding, frozen=True, tag=True):
    code = "small_period"
    column: str

    @property
    def message(self) -> str:
        return (
            f"A period in “{self.column}” has under a third of the rows of the one before it, so "
            "most people count as not appearing next. If it is a summer term, or is not yet "
            "complete, leave it out in an earlier step."
        )


class FilterLapsed(Finding, frozen=True, tag=True):
    code = "filter_lapsed"
    column: str

    @property
    def message(self) -> str:
        return (
            f"The rule was learned with a filter on “{self.column}” that none of these rows meets. "
            "The filter is left off here."
        )


StepFinding = Unmatched | LeftBehind | HiddenUsed | SmallPeriod | FilterLapsed


class NotKnowable(LeftOut, frozen=True):
    severity = "info"
    column: str

    @property
    def reason(self) -> str:
        return f"“{self.column}” cannot be known for them"


class LaterPeriods(Finding, frozen=True):
    code = "later_periods"
    severity = "info"
    column: str

    @property
    def message(self) -> str:
        return (
            f"The rule was learned with a filter on “{self.column}”. It is checked on the rows "
            "that come after those in the filter."
        )


class LaterFilter(Finding, frozen=True):
    code = "later_filter"
    column: str

    @property
    def message(self) -> str:
        return (
            f"Rows are chosen by “{self.column}”, which comes after the decision. If the treatment "
            "sways it, the arms are no longer comparable, even in a randomized trial."
        )


class OpenLaterFilter(LaterFilter, frozen=True):
    code = "open_later_filter"

    @property
    def message(self) -> str:
        return f"{super().message} Remove the filter, or keep it all the same?"


class OpenTiming(Finding, frozen=True):
    code = "open_timing"
    column: str
    use: str

    @property
    def message(self) -> str:
        return (
            f"The steps do not show when “{self.column}” came about, and {self.use} depends on it. "
            "Was all of it known before the decision?"
        )


class LateCorrection(Finding, frozen=True):
    code = "late_correction"
    column: str
    heir: str

    @property
    def message(self) -> str:
        return (
            f"Values of “{self.column}” are replaced only after a step has made “{self.heir}” from "
            "the old ones. Replace them before it?"
        )


class ValuesWithheld(Finding, frozen=True):
    code = "step_values_withheld"
    number: int

    @property
    def message(self) -> str:
        return (
            f"Step {self.number} names values that only a few people hold. The rule file and the "
            "report leave them out, so in new files the step will not know those values."
        )


class OpenKeys(Finding, frozen=True):
    code = "open_keys"
    other: str
    own_key: str
    other_key: str

    @property
    def statement(self) -> str:
        return (
            f"Some keys match those in “{self.other}” only if leading zeros and case are ignored, "
            f"such as “{self.own_key}” and “{self.other_key}”."
        )

    @property
    def message(self) -> str:
        return f"{self.statement} Are they the same?"


class OpenTermOrder(Finding, frozen=True):
    code = "open_term_order"
    column: str

    @property
    def message(self) -> str:
        return (
            f"People's terms in “{self.column}” follow one another best if a year's fall comes "
            "before its spring, as in an academic year. Which comes first?"
        )
