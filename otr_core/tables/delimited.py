"""CSV and TSV files. Every cell is read as text, so that no library guesses at its meaning."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from otr_core.basics import limits
from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.columns.cells import matches, quoted
from otr_core.columns.tidy import conventions
from otr_core.tables.headers import MOST_HEADER_ROWS, TOP_ROWS, find_header, is_worded, stripped
from otr_core.tables.layout import COMMENT, NOTE, NOTE_ROWS, Columns, Grid, empty_rows, is_note

DELIMITERS = ",;\t|"
# Given a free choice, chardet takes a short Windows-1252 file for Baltic or Icelandic.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SAMPLE_CHARACTERS = 4_000
PIECE_BYTES = 1 << 18
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
LINE_ENDS = re.compile("[\r\n]+")
DECLARED = re.compile(rb'"?sep=([,;\t|: ])"?[,;\t]*(?:\r\n?|\n)', re.I)


class Heading(NamedTuple):
    row: int  # the header's last, in the file, from 0
    names: list[str]
    delimiter: str

    def fits(self, cells: list[str]) -> bool:
        """Whether a row has the header's length, give or take trailing delimiters."""
        return not any(cells[len(self.names) :]) and not any(self.names[len(cells) :])

    def ragged(self, rows_below: int, cells: list[str]) -> InputError:
        return InputError(
            f"Row {self.row + rows_below + 2} is ragged: it has {len(cells)} "
            f"cell{'s' if len(cells) > 1 else ''}, but the header has {len(self.names)}. It reads "
            f"{quoted(self.delimiter.join(cells))}. Look for a missing or extra separator or "
            "quotation mark there, and delete totals and remarks."
        )


def read_delimited(data: bytes, header_row: int | None = None) -> Grid:
    data = _as_utf8(data)
    declared = DECLARED.match(data)  # Excel obeys this line, and does not count it as a row
    data = data[declared.end() :] if declared else data
    data, comments = (data, []) if header_row else _without_opening_comments(data)
    opening = data[: limits.MAX_LINE_BYTES]
    above = itertools.islice(LINE.finditer(opening), (header_row or 1) - 1)
    from_header = opening[max((line.end() for line in above), default=0) :]
    delimiter = declared[1].decode() if declared else _delimiter(from_header)

    top = list(_top_rows(opening, delimiter, (header_row or 0) - MOST_HEADER_ROWS))
    found = find_header({number: cells for number, _, cells in top}, header_row)
    at = [number for number, _, _ in top].index(found.rows[-1])
    (row, start, _), names = top[at], found.names
    header = Heading(row, names, delimiter)
    widths = Counter(len(cells) for _, _, cells in top[at + 1 :] if header.fits(cells))
    width = widths.most_common(1)[0][0] if widths else len(names)

    lines = count_lines(data) + (not data.endswith((b"\r", b"\n"))) - row - 1
    limits.check_shape(lines, width)
    if f"{delimiter} ".encode() in data[:start]:
        # PyArrow lets a quotation mark open a cell only right after the delimiter.
        body = data[start:].replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode())
        data = data[:start] + body
    columns, rows, remarks = _parse(memoryview(data)[start:], header, width, b'"' in data)
    if len(rows) < lines:
        _refuse_swallowed_rows(columns, rows, delimiter)
    found = found._replace(names=(names + [""] * width)[:width])
    return Grid(found, columns, rows, conventions(columns, delimiter), comments=comments + remarks)


def _without_opening_comments(data: bytes) -> tuple[bytes, list[int]]:
    """Empty the opening lines that begin with #, and say which. The header may be the last one."""
    lines = []
    for line in LINE.finditer(data, 0, limits.MAX_LINE_BYTES):
        if line[0].strip() and not line[0].startswith((b"#", b'"#')):
            break
        lines.append(line[0])
    else:
        return data, []
    if not any(map(bytes.strip, lines)):
        return data, []
    rest = data[line.start() : line.start() + limits.MAX_LINE_BYTES]
    delimiter = _delimiter(rest)
    _, _, below = next(_top_rows(rest, delimiter), (0, 0, []))
    for text in reversed(lines[:]):
        cells = next(
            csv.reader(
                [text[: csv.field_size_limit()].decode(errors="ignore")], delimiter=delimiter
            ),
            [],
        )
        if len(cells) != len(below) or (is_worded(below) and cells[0].strip() != "#"):
            break
        below = stripped(cells)
        lines.pop()
    comments = [number for number, text in enumerate(lines) if text.strip()]
    return b"\n" * len(lines) + data[sum(map(len, lines)) :], comments


def count_lines(data: bytes) -> int:
    """How many line ends there are, of any kind."""
    count, octets = 0, np.frombuffer(data, np.uint8)
    has_returns = b"\r" in data
    for start in range(0, len(octets), PIECE_BYTES):
        piece = octets[start : start + PIECE_BYTES + 1]
        feeds = piece == ord("\n")
        count += int(np.count_nonzero(feeds[:PIECE_BYTES]))
        if has_returns:
            count += int(np.count_nonzero((piece[:-1] == ord("\r")) & ~feeds[1:]))
    return count + data.endswith(b"\r")


def _as_utf8(data: bytes) -> bytes:
    import chardet

    encoding = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            "The file is not a table in a known format. Save it as CSV in UTF-8, Excel (.xlsx), "
            "Parquet, SPSS, Stata or SAS."
        )
    return (
        data if encoding in ("ascii", "utf-8") else data.decode(encoding, errors="replace").encode()
    )


def _delimiter(opening: bytes) -> str:
    text = opening[:100_000].decode(errors="ignore").replace("\0", "").strip()
    lines = LINE_ENDS.split(text, TOP_ROWS)[:TOP_ROWS]
    ends = np.cumsum([len(line) for line in lines])
    sample = "\n".join(lines[: max(int(np.searchsorted(ends, SAMPLE_CHARACTERS)), 8)])
    present = [delimiter for delimiter in DELIMITERS if delimiter in sample]
    if len(present) < 2:
        return (present or ",")[0]
    import clevercsv  # slow to import, so only where there is a choice

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    if dialect is None:
        raise InputError(
            "It is unclear what separates the columns. Add a first line that says so: "
            "“sep=,” or “sep=;”."
        )
    return dialect.delimiter or ","


def _top_rows(
    opening: bytes, delimiter: str, first: int = 0
) -> Iterator[tuple[int, int, list[str]]]:
    """The first rows that hold anything: each one's number from 0, its last byte, its cells."""
    end, found, number = 0, 0, -1

    def lines() -> Iterator[str]:
        nonlocal end
        for line in LINE.finditer(opening):
            end = line.end()
            yield line[0].decode(errors="ignore")

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=delimiter != " ")
    try:
        for number, cells in enumerate(itertools.islice(reader, max(first, 0) + 100 * TOP_ROWS)):
            limits.check_shape(0, len(cells) - 1)
            if number >= first and any(cells := stripped(cells)):
                yield number, end, cells
                if (found := found + 1) == TOP_ROWS:
                    return
    except csv.Error:
        raise InputError(
            f"Row {number + 2} has a cell of more than {csv.field_size_limit():,} characters. "
            "Look for a quotation mark that is never closed."
        ) from None


def _parse(
    body: memoryview, header: Heading, width: int, has_quotes: bool
) -> tuple[Columns, Ints, list[int]]:
    """The rows below the header, where each stands in the file, and where comments did."""
    comments: list[int] = []
    empty: list[int] = []
    uneven: dict[int, list[str]] = {}  # rows that differ only in their trailing delimiters
    odd: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        line = io.StringIO(row.text[: csv.field_size_limit()], newline="")
        cells = stripped(next(csv.reader(line, delimiter=header.delimiter)))
        if not any(cells):
            empty.append(row.number - 1)
        elif re.match(COMMENT, row.text) or (len(cells) == 1 and re.match(r"#(?!\s*\d)", row.text)):
            comments.append(row.number - 1)
        else:
            (uneven if header.fits(cells) else odd)[row.number - 1] = cells
        return "skip" if len(odd) <= NOTE_ROWS else "error"

    keys = [str(at) for at in range(width)]
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            # Rows are numbered only when they are read in one thread.
            pyarrow.csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=limits.MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        if odd:
            raise header.ragged(*next(iter(odd.items()))) from None
        raise InputError(f"{limits.LONG_LINE} Or else the file is cut short.") from None

    aside = [*empty, *comments, *uneven, *odd]
    rows = np.delete(np.arange(len(columns[0]) + len(aside)), aside)
    if uneven:
        columns, rows = _with_uneven_rows(columns, rows, uneven, header)
    if odd:
        last = rows[~empty_rows(columns)].max(initial=-1)
        for at, cells in odd.items():
            if at < last or not (NOTE.match(cells[0]) or is_note(cells, set_apart=True)):
                raise header.ragged(at, cells)
    return columns, rows + header.row + 1, [at + header.row + 1 for at in comments]


def _with_uneven_rows(
    columns: Columns, rows: Ints, uneven: dict[int, list[str]], header: Heading
) -> tuple[Columns, Ints]:
    """Put them in their places, unless a blank last cell could mean that cells have shifted."""
    added = (
        pa.array([cells[at] if at < len(cells) else None for cells in uneven.values()], pa.string())
        for at in range(len(columns))
    )
    rows = np.r_[rows, list(uneven)]
    order = np.argsort(rows)
    columns = [
        pa.chunked_array([*column.chunks, more]).take(order)
        for column, more in zip(columns, added, strict=True)
    ]
    last_named = max(at for at, name in enumerate(header.names) if name)
    if (empty_rows([columns[last_named]]) & ~empty_rows(columns)).any():
        raise header.ragged(*next(iter(uneven.items())))
    return columns, rows[order]


def _refuse_swallowed_rows(columns: Columns, rows: Ints, delimiter: str) -> None:
    """A stray quotation mark turns the rows that follow it into one cell.

    Unlike a note of several lines, that cell has a row's worth of bare delimiters to each line.
    """
    for column in columns:
        broken = np.flatnonzero(matches(column, "[\r\n]"))
        breaks, delimiters = (
            np.array(pc.count_substring_regex(column.take(broken), pattern))
            for pattern in ("[\r\n]+", f"[{delimiter}]")
        )
        if delimiter in ",;":
            delimiters = delimiters - np.array(
                pc.count_substring(column.take(broken), f"{delimiter} ")
            )
        swallowed = delimiters >= np.maximum(breaks - 1, 1) * max(len(columns) - 1, 1)
        if swallowed.any():
            raise InputError(
                f"Row {rows[broken[swallowed.argmax()]] + 1} has a quotation mark that is not "
                "closed, so the rows below it run into one cell. Remove or close it."
            )
