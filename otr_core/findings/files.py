"""What the reader did with a file, and what its cells leave open."""

from typing import Self

from msgspec.structs import replace

from otr_core.findings.base import Finding
from otr_core.findings.questions import Answer, Question

MOST_ROWS_NAMED = 8


class _AboutRows(Finding, frozen=True):
    severity = "info"
    rows: tuple[int, ...]  # as numbered in the file

    @property
    def named(self) -> str:
        *first, last = map(str, self.rows[:MOST_ROWS_NAMED])
        if len(self.rows) > MOST_ROWS_NAMED:
            first, last = [*first, last], f"{len(self.rows) - MOST_ROWS_NAMED:,} more"
        return f"rows {', '.join(first)} and {last}" if first else f"row {last}"


class TotalsRows(_AboutRows, frozen=True):
    code = "totals_rows"

    @property
    def message(self) -> str:
        return f"Left out as totals or other summaries of the people: {self.named}."


class HeaderRows(_AboutRows, frozen=True):
    code = "header_rows"

    @property
    def message(self) -> str:
        return f"Read as the header, not as people: {self.named}."


class CommentRows(_AboutRows, frozen=True):
    code = "comment_rows"

    @property
    def message(self) -> str:
        return f"Left out as comments that begin with #: {self.named}."


class HiddenAdvised(_AboutRows, frozen=True):
    code = "hidden_rows_advised"

    @property
    def message(self) -> str:
        return f"Hidden or filtered out in the sheet, but advised like the others: {self.named}."


class Unadvised(_AboutRows, frozen=True):
    code = "unadvised"

    @property
    def message(self) -> str:
        return f"No advice for {self.named}: a cell cannot be read. The flags name its column."


class SheetChosen(Finding, frozen=True):
    code = "sheet_chosen"
    severity = "info"
    sheet: str | None

    @property
    def message(self) -> str:
        which = "A later sheet" if self.sheet is None else f"The sheet “{self.sheet}”"
        return f"{which} was read, since the workbook's first table is a summary or a preface."

    def shareable(self) -> Self:
        return replace(self, sheet=None)


class TwoReadings(Finding, frozen=True):
    """A column that fits either of two kinds, shown by one of its cells."""

    column: str
    cell: str
    row: int

    @property
    def doubt(self) -> str:
        """The two readings."""
        raise NotImplementedError

    @property
    def remedy(self) -> str:
        """How to write the cells so that they leave no doubt."""
        raise NotImplementedError

    @property
    def kinds(self) -> dict[str, str]:
        """Each kind that settles it, with the words of its answer."""
        raise NotImplementedError

    @property
    def statement(self) -> str:
        return (
            f"Column “{self.column}” has “{self.cell}” in row {self.row}, which can be read two "
            f"ways: {self.doubt}."
        )

    @property
    def message(self) -> str:
        return f"{self.statement} Which is meant?"

    @property
    def question(self) -> Question:
        settled = self.kinds.items()
        return Question(
            self, tuple(Answer(words, {"kinds": {self.column: kind}}) for kind, words in settled)
        )


class OpenDecimalMark(TwoReadings, frozen=True):
    code = "decimal_mark"

    @property
    def doubt(self) -> str:
        return "the file may use a decimal point or a decimal comma"

    @property
    def remedy(self) -> str:
        return "Write the numbers with a decimal point and without thousands separators."

    @property
    def kinds(self) -> dict[str, str]:
        return {
            "number, decimal point": "A decimal point: 1,234 is over a thousand",
            "number, decimal comma": "A decimal comma: 1.234 is over a thousand",
        }


class OpenDateOrder(TwoReadings, frozen=True):
    code = "date_order"

    @property
    def doubt(self) -> str:
        return "day first or month first"

    @property
    def remedy(self) -> str:
        return "Write dates like 2024-12-31."

    @property
    def kinds(self) -> dict[str, str]:
        return {
            "date, day first": "Day first: 01/02 is in February",
            "date, month first": "Month first: 01/02 is in January",
        }


class OpenChoiceList(TwoReadings, frozen=True):
    code = "choice_list"

    @property
    def doubt(self) -> str:
        return "as a list of choices, or as a number with a decimal comma"

    @property
    def remedy(self) -> str:
        return "Write numbers with a decimal point, and lists with semicolons."

    @property
    def kinds(self) -> dict[str, str]:
        return {"category": "A list of choices", "number, decimal comma": "A number"}
