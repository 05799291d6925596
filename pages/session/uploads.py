"""A file from the visitor's computer. It is held in memory and never written to disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from otr_core.basics.errors import InputError

if TYPE_CHECKING:
    from otr_core.columns import Table

CASES, MORE_CASES = "cases", "more cases"  # the Data page's two places for files


@dataclass(eq=False)
class Upload:
    name: str
    data: bytes = b""  # kept, to be read again with another sheet or header row
    table: Table | None = None
    problem: str = ""
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None  # the user's choices
    header_row: int | None = None

    def read(self) -> None:
        from otr_core.tables.reading import read_file, sheet_names

        self.table, self.problem = None, ""
        try:
            self.sheets = sheet_names(self.data, name=self.name)
            self.table = read_file(
                self.data, name=self.name, sheet=self.sheet, header_row=self.header_row
            )
        except InputError as error:
            self.problem = error.plain
