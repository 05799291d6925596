"""What a report is made of, whether it ends as a web page, a Word file or a tab of the app.

Every string in a block is plain text.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from otr_core.report.figures.theme import Exhibit


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    status: str = ""  # of a check, with `badge` as its words
    badge: str = ""
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "quiet", "strong", "code"] = "plain"


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Notice:
    tone: str
    title: str
    text: str = ""
    question: str = ""  # that the title answers


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]  # may be empty
    rows: Sequence[Sequence[str]]
    caption: str = ""
    indented: Collection[int] = ()  # rows
    is_counts: bool = False
    widest: int = 6  # columns beside the first that fit on a page

    @classmethod
    def of(cls, frame: pd.DataFrame, caption: str = "", widest: int = 5) -> "Grid":
        rows = [[str(cell) for cell in row] for row in frame.to_numpy()]
        return cls([str(name) for name in frame.columns], rows, caption, widest=widest)

    def parts(self) -> Iterator["Grid"]:
        """A wide table is cut into several, each led by the first column."""
        width = max(map(len, [self.header, *self.rows]))
        for start in range(1, width, self.widest):
            header, *rows = (
                [*row[:1], *row[start : start + self.widest]] for row in (self.header, *self.rows)
            )
            yield replace(
                self, header=header, rows=rows, caption=self.caption if start == 1 else ""
            )


Block = Heading | Paragraph | Bullets | Notice | Grid | Exhibit


def as_lines(block: Block) -> list[str]:
    """For a terminal, which shows no figures."""
    match block:
        case Heading() | Paragraph():
            return [block.text]
        case Bullets():
            return list(block.lines)
        case Notice():
            return [f"{block.question} {block.title}. {block.text}".strip()]
        case Grid():
            table = [row for row in (block.header, *block.rows) if row]
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
            return [*filter(None, [block.caption]), *lines]
    return []
